"""For each series, four Kalman filters on log μ = x · θ, which differ in how fast they let θ change.

θ has a level, a shock that fades, seven weekday terms, the strength of that weekly pattern, a yearly wave, and a
coefficient for each term of a feature. In the still filter nothing changes, and there is no shock and no season.

Arrays are by term, filter and series, in that order.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.errors import Errors
from sidebandit.planning.demand.panel import SINGLE, PerSeries

LEVEL = 0
SHOCK = 1
WEEK = slice(2, 9)
STRENGTH = 9
SEASON = slice(10, 12)
FEATURES = slice(12, None)
STILL, SLOW, MIDDLE, FAST = FILTERS = range(4)
_LARGEST_SHOCK = 0.2  # the rest of a slow seller's noise is only the luck of counting
_LARGEST_LOG = 35.0


class FilterPrediction(NamedTuple):
    means: Floats  # exp(x · θ + offset), by filter and series
    variances: Floats  # x P x
    gains: Floats  # P x, by term, filter and series


class Filters(PerSeries):
    """`state` is θ. `covariance` has the lower triangle of P, row after row."""

    def __init__(self) -> None:
        self.feature_variances: list[float] = []
        self.state = np.zeros((FEATURES.start, len(FILTERS), 0), SINGLE)
        self.covariance = np.zeros((FEATURES.start * (FEATURES.start + 1) // 2, len(FILTERS), 0), SINGLE)

    def add_term(self, variance: float) -> None:
        terms = len(self.state)
        self.feature_variances.append(variance)
        self.state = np.pad(self.state, [(0, 1), (0, 0), (0, 0)])
        self.covariance = np.pad(self.covariance, [(0, terms + 1), (0, 0), (0, 0)])
        self.covariance[-1] = variance

    def variance(self, term: int) -> Floats:
        """A view of P[term, term], by filter and series."""
        return np.asarray(self.covariance[_place(term, term)])

    def start(self, chosen: Integers, state: Floats) -> None:
        """θ ← state and P ← the prior's."""
        prior = np.zeros((len(self.state), len(FILTERS)))
        prior[LEVEL] = constants.LEVEL_VARIANCE
        prior[WEEK] = constants.WEEKDAY_VARIANCE
        prior[SEASON, SLOW:] = constants.SEASON_VARIANCE
        prior[FEATURES] = np.array(self.feature_variances)[:, None]
        covariance = np.zeros(self.covariance.shape[:2])
        covariance[_columns(len(prior)).diagonal()] = prior
        self.covariance[..., chosen] = covariance[..., None]
        self.state[..., chosen] = state[:, None] * (prior > 0)[..., None]

    def advance(self, days: float, unread: float, noise: Floats, pace: Floats | float = 1.0) -> None:
        """θ ← F θ and P ← F P F + Q, where F only fades the shock.

        Args:
            days: How far to go. A weekly sheet's weeks count as days.
            unread: The days that have gone by already since the last reading.
            noise: A day's variance of log demand.
            pace: How many times as fast as usual the level drifts.
        """
        fading = shock_kept()
        kept = fading**days
        self.state[SHOCK] *= kept
        for place in _columns(len(self.state))[SHOCK]:
            self.covariance[place] *= kept
        self.variance(SHOCK)[:] *= kept
        size = np.array([[0], [constants.SHOCK_SIZE], [constants.SHOCK_SIZE], [1]], SINGLE)
        self.variance(SHOCK)[:] += size * (1 - kept**2) / (1 - fading**2) * np.minimum(noise, _LARGEST_SHOCK)
        # What changes fast soon changes back, so over h days its variance grows by a power of h below 1.
        powers = np.array([[1], [1], [constants.REVERSION**0.5], [constants.REVERSION]], SINGLE)
        steps = SINGLE(unread + days) ** powers - SINGLE(unread) ** powers
        steps *= np.array([[0], [constants.SLOW_DRIFT], [1], [constants.FAST_DRIFT]], SINGLE)
        self.variance(LEVEL)[:] += constants.LEVEL_DRIFT * steps * pace
        self.variance(STRENGTH)[:] += constants.LEVEL_DRIFT * steps
        for term in range(WEEK.start, WEEK.stop):
            self.variance(term)[:] += constants.WEEKDAY_DRIFT * steps

    def predict(self, x: Floats, offset: Floats) -> FilterPrediction:
        """μ = exp(x · θ + offset) and q = x P x."""
        gains = self._covariance_times(x)
        logs = np.einsum("tfs,ts->fs", self.state, x) + offset
        variances = np.einsum("tfs,ts->fs", gains, x)
        return FilterPrediction(np.exp(logs.clip(-9, _LARGEST_LOG)), variances.clip(1e-9, np.inf), gains)

    def _covariance_times(self, x: Floats) -> Floats:
        """P x. The terms whose x is the same in all series take one sparse product, which reads P only once."""
        columns = _columns(len(x))
        is_shared = (x == x[:, :1]).all(axis=1)
        shared = np.flatnonzero(is_shared & (x[:, 0] != 0))
        row_starts = len(shared) * np.arange(len(x) + 1)
        entries = (np.tile(x[shared, 0], len(x)), columns[:, shared].ravel(), row_starts)
        matrix = csr_array(entries, shape=(len(x), len(self.covariance)))
        product = (matrix @ self.covariance.reshape(len(self.covariance), -1)).reshape(self.state.shape)
        for term in np.flatnonzero(~is_shared):
            column = self.covariance[columns[term]]
            column *= x[term]
            product += column
        return np.asarray(product)

    def update(self, prediction: FilterPrediction, errors: Errors, dispersions: Floats) -> None:
        """θ ← θ + P x δ / q and P ← P − i P x x P / (q + D / μ′), where δ is the move of log μ to its mode μ′.

        D is the dispersion of the noise, and i the reading's information, by which its error is scaled too.
        """
        means, variances, gains = prediction
        demand = means + errors.information * (errors.demand - means)
        signal_to_noise = variances / dispersions
        # δ solves δ = q (y − μ exp δ) / D. The gamma prior's answer is near, and a Newton step mends it.
        ratio = (1 + signal_to_noise * demand) / (1 + signal_to_noise * means)
        guess = np.log(ratio)
        moved = means * ratio
        step = guess + (signal_to_noise * (demand - moved) - guess) / (1 + signal_to_noise * moved)
        self.state += gains * (step / variances)
        scaled = gains * np.sqrt(errors.information * moved / dispersions / (1 + signal_to_noise * moved))
        for term, gain in enumerate(scaled):
            self.covariance[_place(0, term) : _place(term, term) + 1] -= scaled[: term + 1] * gain


def shock_kept() -> Floats:
    """By filter, the share of a shock that lasts another day."""
    fading = constants.SHOCK_FADING
    return np.array([[0], [1 - fading], [1 - fading], [1 - fading**2]], SINGLE)


def _place(row: int, column: int) -> int:
    """Of an entry of P among those that are kept."""
    high = max(row, column)
    return high * (high + 1) // 2 + min(row, column)


@cache
def _columns(terms: int) -> Integers:
    """The places of all entries of P, as a symmetric matrix."""
    return np.array([[_place(row, column) for row in range(terms)] for column in range(terms)])
