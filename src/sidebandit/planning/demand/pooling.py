"""What series learn from each other: a ridge regression of the filters' errors on signals from a series' groups.

Its groups are all series and, where several columns name a series, those that share each, such as its shop and its
product. The weights are fitted as the days come, so series share only as far as that has helped.
"""

from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.errors import Errors
from sidebandit.planning.demand.panel import SINGLE, Panel, PerSeries, widened

_KEPT = 0.999  # of the regression's sums each day: three years
_DAILY_FITS = 56  # after which a large panel's regression is refitted only every few days
_ENOUGH = 500  # series a day, on average
_LONGEST_STRIDE = 6  # days; under a week, so that each weekday has its turn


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
        self._fits = 0

    def is_due(self, day: int, panel: Panel) -> bool:
        """Whether to refit on this day. A few dozen weights need no more than a sample of a large panel's days."""
        stride = min(_LONGEST_STRIDE, len(panel) // _ENOUGH)
        return stride < 2 or self._fits < _DAILY_FITS or day % stride == 0

    def make_room(self, panel: Panel) -> None:
        self._scores = widened(self._scores, panel.group_count)
        self._weekday_scores = widened(self._weekday_scores, panel.group_count)

    def shrinkage(self, panel: Panel, effects: Floats, precisions: Floats) -> Floats:
        """The way from the weekday's effect, and from that of the season and the features, to 0 and to its groups'.

        A long way counts for little, since the effect is then the series' own.
        """
        total = panel.totals(precisions) + 1e-9
        to_groups = [(panel.totals(precisions * each) / total)[panel.groups] - each for each in effects]
        gaps = np.concatenate([-effects, *to_groups], dtype=SINGLE)
        return np.asarray(gaps / (1 + (gaps / constants.APART) ** 2))

    def past_errors(self, weekday: int, panel: Panel) -> Floats:
        """The series' own and its groups': lately, and on this weekday."""
        of_groups = np.array([*self._scores, self._weekday_scores[weekday]], SINGLE).take(panel.groups, axis=1)
        return np.concatenate([self.own.scores, self.own.weekday_scores[[weekday]], *of_groups])

    def reversion(self, weekday: int, mean: Floats) -> Floats:
        """The way from log μ to that of the last weeks on this weekday, since a forecast that strays often returns."""
        usual = self.own.weekday_means[weekday]
        return np.asarray(np.log(np.where(usual > 0, usual / mean, 1)))

    def shift(self, signals: Floats, panel: Panel) -> Floats:
        """s · β. The first signals are those of `shrinkage`, and the next is the season of all series."""
        weights = _prior(len(signals), panel) if self._weights is None else self._weights
        return np.asarray(weights.astype(SINGLE) @ signals)

    def refit(self, panel: Panel, signals: Floats, mean: Floats, errors: Errors, chosen: Mask) -> None:
        """β = (Σ w s s′ + λ I)⁻¹ (Σ w s e + λ β₀), where e is the error before the shift. Large series weigh more."""
        size = np.sqrt(mean) * chosen
        size *= chosen.sum() / (size.sum() + 1e-9)
        self._moments = _KEPT * self._moments + (signals @ (errors.score * size)).astype(float)
        self._gram = _KEPT * self._gram + ((signals * (errors.information * size)) @ signals.T).astype(float)
        ridge = constants.RIDGE * np.sqrt(max(1, chosen.sum()))
        moments = self._moments + ridge * _prior(len(signals), panel)
        self._weights = np.linalg.solve(self._gram + ridge * np.eye(len(signals)), moments)
        self._fits += 1

    def learn(self, weekday: int, panel: Panel, mean: Floats, errors: Errors, chosen: Mask) -> None:
        """Update the running means of the errors and of the forecasts."""
        rate = constants.ERROR_RATE
        own = self.own
        weights = SINGLE(chosen)
        scores = errors.score.clip(-3, 3) * weights
        own.scores += np.array([[1], [rate], [rate / 4]], SINGLE) * (scores - own.scores) * weights
        own.weekday_scores[weekday] += rate * (scores - own.weekday_scores[weekday]) * weights
        usual = own.weekday_means[weekday]
        usual += np.where(usual > 0, SINGLE(rate), 1) * (mean - usual) * weights
        counts = panel.totals(chosen)
        means = panel.totals(scores) / (counts + 1)
        self._scores += np.array([[1], [rate]]) * (means - self._scores) * (counts > 0)
        self._weekday_scores[weekday] += rate * (means - self._weekday_scores[weekday]) * (counts > 0)

    def fade(self, days: float) -> None:
        """As if so many days had gone as predicted."""
        rate = constants.ERROR_RATE
        self.own.scores *= np.array([[0], [1 - rate], [1 - rate / 4]], SINGLE) ** days
        self._scores *= np.array([[0], [1 - rate]]) ** days


def _prior(size: int, panel: Panel) -> Floats:
    """β₀: an uncertain effect is drawn to that of all series, and their season comes again."""
    prior = np.zeros(size)
    prior[[2, 2 + len(panel.groups)]] = constants.BORROWING
    prior[2 + 2 * len(panel.groups)] = 1.0
    return prior
