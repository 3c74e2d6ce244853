"""How noisy each series is, and what shape the errors have."""

import numpy as np
from scipy.special import stdtr

from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.filters import widened

SPREAD = 0.05  # on the root scale, beyond the ¼ of variance that Poisson counts have there
LEAST_FACTOR = 0.1  # a series that has never varied must still be able to move
KEPT, KIN_DAYS, KIN_WEEKS = 0.98, 8.0, 15.0  # of past errors; the weight of all series' noise, and of their weekday's
SHAPE_KEPT, SHAPE_PRIOR = 0.99, 200.0  # a day; errors
EDGES = np.linspace(-6, 6, 97)
_USUAL_SHAPE = np.diff(stdtr(8, EDGES / 0.9))
_OPEN_AND_CLOSE = np.array([[1.0], [-1.0]])


class Noise:
    """The variance of a root m is (¼ + (SPREAD m)²) times a factor for the series and one for its weekday."""

    def __init__(self) -> None:
        self._sums, self._counts, self._factors = np.zeros((3, 8, 0))  # a row per weekday, and last one for all days

    def grow(self, series: int) -> None:
        self._sums, self._counts = widened(self._sums, series), widened(self._counts, series)
        self._factors = np.array([self._factor(row) for row in (*range(7), -1)])

    def variance(self, roots: Floats, weekday: int | None = None) -> Floats:
        factor = self._factors[-1] if weekday is None else self._factors[-1] * self._factors[weekday]
        return np.asarray(factor * (0.25 + (SPREAD * roots) ** 2))

    def learn(self, weekday: int, squares: Floats, weights: Floats) -> None:
        """`squares` are the errors squared over their predicted variance. A weight of 0 leaves a series alone."""
        kept = np.where(weights > 0, KEPT, 1.0)
        for row in (-1, weekday):
            self._sums[row] = kept * self._sums[row] + weights * squares * self._factors[row]
            self._counts[row] = kept * self._counts[row] + weights
            self._factors[row] = self._factor(row)

    def _factor(self, row: int) -> Floats:
        sums, counts = self._sums[row], self._counts[row]
        imagined, kin = (1.0, KIN_DAYS) if row < 0 else (KIN_WEEKS, KIN_WEEKS)
        usual = (sums.sum() + imagined) / (counts.sum() + imagined)
        return np.asarray(np.maximum(LEAST_FACTOR, (sums + kin * usual) / (counts + kin)))


class Shape:
    """The distribution of the errors in standard deviations, over all series: a histogram that starts as Student's."""

    def __init__(self) -> None:
        self._counts = np.zeros(len(_USUAL_SHAPE))
        self.cumulative = self._summed()  # at each of EDGES

    def learn(self, ends: Floats) -> None:
        """Share each error among the bins between its low and its high end, by their present chances."""
        bins = len(self._counts)
        places = np.minimum(np.maximum((ends - EDGES[0]) / (EDGES[1] - EDGES[0]), 0.0), bins - 0.02)
        places[1] = np.maximum(places[1], places[0] + 0.01)
        below = np.interp(places, np.arange(bins + 1), self.cumulative)
        weights, whole = (_OPEN_AND_CLOSE / (below[1] - below[0])).ravel(), places.astype(np.int64).ravel()
        covered = np.bincount(whole, weights, bins).cumsum() - np.bincount(
            whole, weights * (places.ravel() - whole), bins
        )
        self._counts = SHAPE_KEPT * self._counts + (self.cumulative[1:] - self.cumulative[:-1]) * np.maximum(
            0.0, covered
        )
        self.cumulative = self._summed()

    def _summed(self) -> Floats:
        total = np.concatenate([[0.0], (self._counts + SHAPE_PRIOR * _USUAL_SHAPE).cumsum()])
        return np.asarray(total / total[-1])
