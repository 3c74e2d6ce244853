"""How noisy each series is, and what shape the errors have."""

import numpy as np
from scipy.special import stdtr

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.panel import SINGLE, PerSeries

EDGES = np.linspace(-6, 6, 97)  # of the errors' histogram, in standard deviations
_ALL_DAYS = 7
_LEAST_FACTOR = 0.1  # a series that has never varied must still be able to move
_PRIOR_SHAPE = 200 * np.diff(stdtr(8, EDGES / 0.9))  # so many errors of Student's law with variance 1


class Noise(PerSeries):
    """The variance of demand is φ μ (1 + κ μ), where φ is a factor for the series times one for its weekday."""

    def __init__(self) -> None:
        self._sums = np.zeros((_ALL_DAYS + 1, 0), SINGLE)  # a row for each weekday, and one for all
        self._counts = np.zeros((_ALL_DAYS + 1, 0), SINGLE)
        self._factor = np.zeros(0, SINGLE)  # the series'

    def select(self, kept: Integers, size: int) -> None:
        super().select(kept, size)
        self._factor = self._series_factor()

    def dispersion(self, means: Floats, weekday: int | None = None) -> Floats:
        """The variance over the mean."""
        factor = self._factor if weekday is None else self._factor * self._weekday_factor(weekday)
        return np.asarray(factor * (1 + constants.OVERDISPERSION * means))

    def learn(self, weekday: int, squares: Floats, weights: Floats) -> None:
        """φ ← the running mean of φ e² / V. A weight of 0 leaves a series alone."""
        found = squares * self._factor
        on_weekday = found * self._weekday_factor(weekday)
        kept = 1 - SINGLE(constants.NOISE_RATE) * (weights > 0)
        for row, each in [(_ALL_DAYS, found), (weekday, on_weekday)]:
            self._sums[row] = kept * self._sums[row] + weights * each
            self._counts[row] = kept * self._counts[row] + weights
        self._factor = self._series_factor()

    def _series_factor(self) -> Floats:
        return _shrunk(self._sums[_ALL_DAYS], self._counts[_ALL_DAYS], constants.NOISE_POOLING, 1.0)

    def _weekday_factor(self, weekday: int) -> Floats:
        pooling = constants.NOISE_POOLING
        return _shrunk(self._sums[weekday] / self._factor, self._counts[weekday], pooling, pooling)


def _shrunk(sums: Floats, counts: Floats, pooling: float, prior: float) -> Floats:
    """Each series' mean, with `pooling` readings at the mean of all series, which has `prior` readings at 1."""
    usual = (sums.sum() + prior) / (counts.sum() + prior)
    return np.asarray((sums + pooling * usual) / (counts + pooling)).clip(_LEAST_FACTOR, np.inf)


class Shape:
    """The distribution of the errors of √demand, over all series: a histogram that starts as Student's."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(_PRIOR_SHAPE))
        self.cumulative = self._summed()  # at each of EDGES

    def learn(self, low: Floats, high: Floats) -> None:
        """An EM step: share each error among the bins between its two ends, by their present chances."""
        bins = len(self._counts)
        width = EDGES[1] - EDGES[0]
        first = np.clip((low - EDGES[0]) / width, 0.0, bins - 0.02)
        last = np.clip((high - EDGES[0]) / width, first + 0.01, bins - 0.01)
        weights = 1 / (self._below(last) - self._below(first))
        covered = _from(first, weights, bins) - _from(last, weights, bins)
        self._counts *= 1 - constants.NOISE_RATE
        self._counts += np.diff(self.cumulative) * np.maximum(0.0, covered)
        self.cumulative = self._summed()

    def _below(self, places: Floats) -> Floats:
        whole = places.astype(np.int64)
        return np.asarray(self.cumulative[whole] + np.diff(self.cumulative)[whole] * (places - whole))

    def _summed(self) -> Floats:
        total = np.concatenate([[0.0], (self._counts + _PRIOR_SHAPE).cumsum()])
        return np.asarray(total / total[-1])


def _from(places: Floats, weights: Floats, bins: int) -> Floats:
    """For each bin, the sum of the weights times the share of the bin that lies above their places."""
    whole = places.astype(np.int64)
    return np.asarray(np.bincount(whole, weights, bins).cumsum() - np.bincount(whole, weights * (places - whole), bins))
