"""What series learn from each other: a ridge regression of the filters' errors on signals from a series' groups.

Its groups are all series and, where several columns name a series, those that share each, such as its shop and its
product. The weights are fitted as the days come, so series share only as far as that has helped.
"""

from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.arrays import SINGLE, PerSeries, widened
from sidebandit.planning.demand.errors import Errors

_KEPT = 0.999  # of the regression's sums each day: three years
_SWEEPS = 3  # of backfitting


class Groups:
    """Each series' group in each grouping. The first grouping has one group, of all."""

    def __init__(self, numbers: Integers, count: int) -> None:
        self.numbers = numbers
        self.count = count

    def totals(self, values: Floats | Mask) -> Floats:
        """By group."""
        totals = np.zeros(self.count)
        totals[0] = values.sum()
        for numbers in self.numbers[1:]:
            totals += np.bincount(numbers, values, self.count)
        return totals

    def additive_fit(self, values: Floats, is_known: Mask) -> Floats:
        """For each row of values, an effect for each group, summed for each series, as fitted to the known ones."""
        fitted = np.zeros(values.shape)
        for numbers in [*self.numbers] * _SWEEPS:
            counts = np.maximum(1, np.bincount(numbers, is_known))
            fitted += np.array([(np.bincount(numbers, row * is_known) / counts)[numbers] for row in values - fitted])
        return fitted


class OwnPast(PerSeries):
    def __init__(self) -> None:
        self.scores = np.zeros((3, 0), SINGLE)  # the last, and a quick and a slow running mean
        self.weekday_scores = np.zeros((7, 0), SINGLE)
        self.weekday_means = np.zeros((7, 0), SINGLE)  # a running mean of the forecasts


class Pooling:
    """Signals are rows with an entry for each series, in standard deviations of its forecast."""

    def __init__(self) -> None:
        self.own = OwnPast()
        self._scores = np.zeros((2, 0))  # by group: the last day's mean score, and a running mean
        self._weekday_scores = np.zeros((7, 0))
        self._gram: Any = 0.0
        self._moments: Any = 0.0
        self._weights: Floats | None = None

    def shrinkage(self, groups: Groups, effects: Floats, precisions: Floats) -> Floats:
        """The way from the weekday's effect, and from that of the season and the features, to 0 and to its groups'.

        A long way counts for little, since the effect is then the series' own.
        """
        total = groups.totals(precisions) + 1e-9
        to_groups = [(groups.totals(precisions * each) / total)[groups.numbers] - each for each in effects]
        gaps = np.concatenate([-effects, *to_groups], dtype=SINGLE)
        return np.asarray(gaps / (1 + (gaps / constants.APART) ** 2))

    def past_errors(self, weekday: int, groups: Groups) -> Floats:
        """The series' own and its groups': lately, and on this weekday."""
        if groups.count > self._scores.shape[1]:
            self._scores = widened(self._scores, groups.count)
            self._weekday_scores = widened(self._weekday_scores, groups.count)
        of_groups = np.array([*self._scores, self._weekday_scores[weekday]], SINGLE)[:, groups.numbers]
        return np.concatenate([self.own.scores, self.own.weekday_scores[[weekday]], *of_groups])

    def habit(self, weekday: int, mean: Floats) -> Floats:
        """The way from log μ to that of the last weeks on this weekday, since a forecast that strays often returns."""
        usual = self.own.weekday_means[weekday]
        return np.asarray(np.log(np.where(usual > 0, usual / mean, 1)))

    def shift(self, signals: Floats, groups: Groups) -> Floats:
        """s · β. The first signals are those of `shrinkage`, and the next is the season of all series."""
        weights = _prior(len(signals), groups) if self._weights is None else self._weights
        return np.asarray(weights.astype(SINGLE) @ signals)

    def learn(self, weekday: int, groups: Groups, signals: Floats, mean: Floats, errors: Errors, chosen: Mask) -> None:
        """β = (Σ w s s′ + λ I)⁻¹ (Σ w s e + λ β₀), where e is the error before the shift. Large series weigh more."""
        size = np.sqrt(mean) * chosen
        size *= chosen.sum() / (size.sum() + 1e-9)
        self._moments = _KEPT * self._moments + (signals @ (errors.score * size)).astype(float)
        self._gram = _KEPT * self._gram + ((signals * (errors.information * size)) @ signals.T).astype(float)
        ridge = constants.RIDGE * np.sqrt(max(1, chosen.sum()))
        moments = self._moments + ridge * _prior(len(signals), groups)
        self._weights = np.linalg.solve(self._gram + ridge * np.eye(len(signals)), moments)

        rate, own = constants.ERROR_RATE, self.own
        scores = np.clip(errors.score, -3, 3) * chosen
        own.scores += np.array([[1], [rate], [rate / 4]], SINGLE) * (scores - own.scores) * chosen
        own.weekday_scores[weekday] += rate * (scores - own.weekday_scores[weekday]) * chosen
        usual = own.weekday_means[weekday]
        usual += np.where(usual > 0, rate, 1).astype(SINGLE) * (mean - usual) * chosen
        counts = groups.totals(chosen)
        means = groups.totals(scores) / (counts + 1)
        self._scores += np.array([[1], [rate]]) * (means - self._scores) * (counts > 0)
        self._weekday_scores[weekday] += rate * (means - self._weekday_scores[weekday]) * (counts > 0)

    def fade(self, days: int) -> None:
        """As if so many days had gone as predicted."""
        rate = constants.ERROR_RATE
        self.own.scores *= np.array([[0], [1 - rate], [1 - rate / 4]], SINGLE) ** days
        self._scores *= np.array([[0], [1 - rate]]) ** days


def _prior(size: int, groups: Groups) -> Floats:
    """β₀: a doubtful weekday is drawn to 0, any doubtful effect to all series', and their season comes again."""
    prior = np.zeros(size)
    prior[0] = constants.FLATTENING
    prior[[2, 2 + len(groups.numbers)]] = constants.BORROWING
    prior[2 + 2 * len(groups.numbers)] = 1.0
    return prior
