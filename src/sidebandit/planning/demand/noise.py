"""How noisy each series is, and what shape the errors have."""

import numpy as np
from scipy.special import stdtr

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand.filters import widened

SPREAD = 0.05  # on the root scale, beyond the ¼ of variance that Poisson counts have there
KEPT, KIN_DAYS, KIN_WEEKS = 0.98, 8.0, 15.0  # of past errors; the weight of all series' noise, and of their weekday's
SHAPE_KEPT, SHAPE_PRIOR = 0.99, 200.0  # a day; errors
EDGES = np.linspace(-6, 6, 97)
_USUAL_SHAPE = np.diff(stdtr(8, EDGES / 0.9))


class Noise:
    """The variance of a root m is (¼ + (SPREAD m)²) times a factor for the series and one for its weekday."""

    def __init__(self) -> None:
        self.sums, self.counts = np.zeros((8, 0)), np.zeros((8, 0))  # a row per weekday, and last one for all days

    def grow(self, series: int) -> None:
        self.sums, self.counts = widened(self.sums, series), widened(self.counts, series)

    def variance(self, roots: Floats, weekday: int | None = None) -> Floats:
        factor = self._factor(-1, KIN_DAYS) * (1.0 if weekday is None else self._factor(weekday, KIN_WEEKS))
        return factor * (0.25 + (SPREAD * roots) ** 2)

    def learn(self, weekday: int, squares: Floats, weights: Floats) -> None:
        """`squares` are the errors squared over their predicted variance. A weight of 0 leaves a series alone."""
        kept, factors = np.where(weights > 0, KEPT, 1.0), (self._factor(-1, KIN_DAYS), self._factor(weekday, KIN_WEEKS))
        for row, factor in zip((-1, weekday), factors, strict=True):
            self.sums[row] = kept * self.sums[row] + weights * squares * factor
            self.counts[row] = kept * self.counts[row] + weights

    def _factor(self, row: int, kin_weight: float) -> Floats:
        imagined = 1.0 if row < 0 else kin_weight
        usual = (self.sums[row].sum() + imagined) / (self.counts[row].sum() + imagined)
        return np.asarray(np.maximum(1e-3, (self.sums[row] + kin_weight * usual) / (self.counts[row] + kin_weight)))


class Shape:
    """The distribution of the errors in standard deviations, over all series: a histogram that starts as Student's."""

    def __init__(self) -> None:
        self.counts = np.zeros(len(_USUAL_SHAPE))

    @property
    def cumulative(self) -> Floats:
        """At each of EDGES."""
        total = np.r_[0.0, np.cumsum(self.counts + SHAPE_PRIOR * _USUAL_SHAPE)]
        return np.asarray(total / total[-1])

    def learn(self, low: Floats, high: Floats, chosen: Mask) -> None:
        """Share each error among the bins between its two ends, by their present chances."""
        cumulative, bins = self.cumulative, len(self.counts)
        first, last = ((ends[chosen] - EDGES[0]) / (EDGES[1] - EDGES[0]) for ends in (low, high))
        first = first.clip(0, bins - 0.02)
        last = last.clip(first + 0.01, bins - 0.01)
        weights = 1 / np.subtract(*(np.interp(ends, np.arange(bins + 1), cumulative) for ends in (last, first)))

        def from_here_on(ends: Floats) -> Floats:
            whole = ends.astype(np.int64)
            passed = np.bincount(whole, weights * (ends - whole), bins)
            return np.asarray(np.cumsum(np.bincount(whole, weights, bins)) - passed, float)

        covered = np.maximum(0.0, from_here_on(first) - from_here_on(last))
        self.counts = SHAPE_KEPT * self.counts + np.diff(cumulative) * covered
