"""Each action's delay, as a posterior over a fixed set of laws.

Successes arrive at the rate p Σ f(age), summed over the open decisions, where p is the action's rate and f the density
of its delay. With a Gamma(1, n₀) prior on p, a law has the weight

    Π f(age of each success) / (n₀ + matured decisions + Σ F(age of each open decision)) ^ (1 + successes).

For a success that names no decision, f is summed over those that it may belong to.
"""

import math

import numpy as np

from sidebandit.model.arrays import Floats

_EVEN_BINS = 16  # of a window; the first is halved again and again
_HALVINGS = 10
_STRAY = 0.02  # the share of delays that follow no law


class DelayLaws:
    """Ages are binned, the oldest bin first. Every law ends with the window.

    Attributes:
        edges: The ages at the bins' ends, from the window down to 0.
        densities: By law and bin, f.
        arrived: By law and bin, F: the share of a decision's successes that have come by that age.
    """

    def __init__(self, window: float, is_whole: bool) -> None:
        shares = np.r_[0.0, 0.5 ** np.arange(_HALVINGS, 0, -1), np.arange(1, _EVEN_BINS + 1)] / _EVEN_BINS
        edges = np.unique(np.ceil(window * shares) if is_whole else window * shares)
        widths = np.diff(edges)
        masses = np.diff(_distributions(edges / window))
        masses += _STRAY * masses.sum(axis=1, keepdims=True) * (widths / window + 1 / len(widths)) / 2
        masses /= masses.sum(axis=1, keepdims=True)
        arrived = masses.cumsum(axis=1) - masses * (widths - is_whole) / (2 * widths)  # in the middle of the bin
        self.edges = edges[::-1].copy()
        self.densities = (masses / widths)[:, ::-1].copy()
        self.arrived = arrived[:, ::-1].copy()

    def bin_of(self, age: float) -> int:
        return int(np.count_nonzero(self.edges[1:-1] > age))


def posterior(log_likelihoods: Floats, successes: Floats, exposures: Floats) -> Floats:
    """Each law's chance, along the last axis. `exposures` is the sum in the denominator above."""
    scores = log_likelihoods - (1 + successes) * np.log(exposures)
    weights = np.exp(scores - scores.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def _distributions(ages: Floats) -> Floats:
    """A row for each law. Ages are in windows."""
    scales = 2.0 ** np.arange(-13, 0.1, 0.5)[:, None]
    exponential = -np.expm1(-ages / scales)
    partly_at_once = exponential[-9::2] + exponential[4]
    wide = _lognormal(ages, scales[::2], 1.5)
    moderate = _lognormal(ages, scales[-13::2], 0.7)
    narrow = _lognormal(ages, np.r_[scales[2:-4], np.arange(5, 11)[:, None] / 10], 0.12)
    return np.vstack([exponential, partly_at_once, wide, moderate, narrow])


def _lognormal(ages: Floats, medians: Floats, sigma: float) -> Floats:
    scores = np.log(np.maximum(ages, 1e-300) / medians) / sigma
    return np.asarray(np.vectorize(math.erfc)(-scores / math.sqrt(2)) / 2)
