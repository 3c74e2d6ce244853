"""For each series, three Kalman filters that differ in how fast they let things change.

    root = exp(x · θ) + noise

The state θ has a level, a shock that fades, seven weekday terms, the strength of that weekly pattern, two yearly
harmonics, and a coefficient for each term of a feature. All act on the logarithm, so that they multiply, and mean the
same in a large series as in a small one.
"""

from typing import Any, NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand.readings import SINGLE, Readings, surprise

LEVEL, SHOCK, WEEK, STRENGTH, SEASON, FEATURES = 0, 1, slice(2, 9), 9, slice(10, 14), slice(14, None)
# Variances: at the start, and added each day in the slow, the middle and the fast filter.
PRIOR = np.array([0.05, 0.0, *[0.03] * 7, 0.0, 1e-3, 1e-3, 5e-4, 5e-4])
DRIFT = np.array(
    [[3e-6, 2e-4, 3e-3], [0, 0, 0], *[[1e-6, 1e-5, 5e-5]] * 7, [1e-4, 1e-3, 3e-3], *[[1e-8] * 3] * 4], float
)
FEATURE_DRIFT = 6e-5  # of a coefficient's prior variance
# By filter: the share of a shock that lasts another day, and its daily variance over the noise's.
SHOCK_KEPT, SHOCK_SIZE = np.array([[0.5], [0.5], [0.75]], SINGLE), np.array([[0.15], [0.15], [1.0]], SINGLE)
SCORE_RATE, TRUST, POOLING = 0.05, 0.3, 0.3  # of forgetting log-likelihoods; their weight; that of the other series'
_CACHE = 60_000  # numbers; working on so many at once keeps them in the processor's cache
_MOST_NOISE = 0.04  # that sizes a shock; the rest of a rare seller's noise is only the luck of counting
_LONGEST_GAP = 200  # days, after which the level is as good as unknown


class Prediction(NamedTuple):
    logs: Floats  # x · θ, by filter and series
    variances: Floats  # x P x
    gains: Floats  # P x, by term, filter and series


class Filters:
    """Arrays are by term, filter and series, in that order."""

    def __init__(self) -> None:
        self.prior, self.drift = PRIOR, DRIFT
        self.state, self.covariance = (
            np.zeros((*DRIFT.shape, 0), SINGLE),
            np.zeros((len(PRIOR), *DRIFT.shape, 0), SINGLE),
        )
        self.scores = np.zeros((DRIFT.shape[1], 0))

    def grow(self, series: int) -> None:
        self.state, self.covariance, self.scores = (
            widened(each, series) for each in (self.state, self.covariance, self.scores)
        )

    def add_term(self, variance: float) -> None:
        self.prior = np.r_[self.prior, variance]
        self.drift = np.r_[self.drift, np.full((1, DRIFT.shape[1]), FEATURE_DRIFT * variance)]
        self.state = np.pad(self.state, [(0, 1), (0, 0), (0, 0)])
        self.covariance = np.pad(self.covariance, [(0, 1), (0, 1), (0, 0), (0, 0)])
        self.covariance[-1, -1] = variance

    def start(self, chosen: Mask, state: Floats) -> None:
        self.state[..., chosen] = state[:, None]
        self.covariance[..., chosen] = np.diag(self.prior)[..., None, None]

    def advance(self, days: int, noise: Floats) -> None:
        """θ ← F θ and P ← F P F + Q, where F only fades the shock. `noise` is a day's variance on the log scale."""
        kept, terms = SHOCK_KEPT**days, np.arange(len(self.prior))
        self.state[SHOCK] *= kept
        self.covariance[SHOCK] *= kept
        self.covariance[:, SHOCK] *= kept
        self.covariance[terms, terms] += min(days, _LONGEST_GAP) * self.drift[..., None].astype(SINGLE)
        self.covariance[SHOCK, SHOCK] += (
            SHOCK_SIZE * np.minimum(noise, _MOST_NOISE) * (1 - kept**2) / (1 - SHOCK_KEPT**2)
        )

    def predict(self, x: Floats) -> Prediction:
        gains = np.zeros_like(self.state)
        for term in np.flatnonzero(x.any(axis=1)):
            gains += self.covariance[term] * x[term]
        logs, variances = (np.einsum("tfs,ts->fs", each, x) for each in (self.state, gains))
        return Prediction(logs, np.maximum(0.0, variances), gains)

    def update(self, prediction: Prediction, readings: Readings, noise: Floats) -> None:
        """θ ← θ + P x h e / v and P ← P − P x x P h² / v, with e the innovation, v its variance, h the slope of exp.

        The slope is that of the chord to where the prediction will move, since the tangent's overshoots a large step.
        That is the logarithmic mean of the two roots, here as ⅔ of the geometric and ⅓ of the arithmetic.
        """
        roots, noise = np.exp(prediction.logs), noise.astype(SINGLE)
        variance = prediction.variances * roots**2 + noise
        found = surprise(readings, roots, variance)
        innovation = found.score * np.sqrt(variance)
        move = np.maximum(-0.8, roots * prediction.variances * innovation / variance)
        slope = roots * (2 * np.sqrt(1 + move) + 1 + move / 2) / 3
        variance = prediction.variances * slope**2 + noise
        self.state += prediction.gains * (slope * innovation / variance)
        scaled = prediction.gains * (slope * np.sqrt(found.information / variance))
        step = max(1, _CACHE // scaled.size)
        for rows in (slice(first, first + step) for first in range(0, len(scaled), step)):
            self.covariance[rows] -= scaled[rows, None] * scaled
        # A day that says little, such as a sure sell-out, pushes little of the past out.
        self.scores = self.scores * (1 - SCORE_RATE * found.information[0]) + found.log_likelihood

    def weights(self, is_known: Mask) -> Floats:
        """Each filter's say: by how well it predicted this series lately, and the others."""
        pooled = self.scores.sum(axis=1, keepdims=True) / np.sqrt(max(1, is_known.sum()))
        scores = TRUST * (self.scores + POOLING * pooled)
        weights = np.exp(scores - scores.max(axis=0))
        return np.asarray(weights / weights.sum(axis=0))


def widened(array: Any, size: int, fill: float = 0) -> Any:
    """With its last axis filled up to this size."""
    return np.pad(array, [(0, 0)] * (array.ndim - 1) + [(0, size - array.shape[-1])], constant_values=fill)
