"""Notices what the filters would take for outliers for ever, or follow too slowly: jumps, dips and regular effects."""

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand.filters import DRIFT, widened
from sidebandit.planning.demand.readings import Readings, Surprise

SLACK, ALARM = 2.0, 5.0  # in standard deviations; it takes three outliers in a row
FAR = 3.0  # standard deviations
RUN_ALARM = 6.0  # minus the logarithm of the chance of a run of sell-outs
ENDS, ENDS_KEPT, OVER = 0.3, 0.9, 0.02  # the daily chance that a fresh fall ends; its decay; where it is forgotten


class Jumps:
    def __init__(self) -> None:
        self._cusums, self._runs = np.zeros((2, 0)), np.zeros(0)  # Page's sums, upwards and downwards

    def grow(self, series: int) -> None:
        self._cusums, self._runs = widened(self._cusums, series), widened(self._runs, series)

    @property
    def is_falling(self) -> Mask:
        return np.asarray(self._cusums[1] > 0)

    def watch(self, found: Surprise, readings: Readings, chosen: Mask) -> Mask:
        """Take in a day, and say which series have jumped. The alarm goes on while the run does."""
        errors = np.where(found.distance * readings.sides >= 0, found.distance, 0.0).clip(-2 * SLACK, 2 * SLACK)
        np.copyto(self._cusums, np.maximum(0.0, self._cusums + np.array([errors, -errors]) - SLACK), where=chosen)
        np.copyto(self._runs, np.where(readings.sides > 0, self._runs - found.log_likelihood, 0.0), where=chosen)
        is_alarm = (self._cusums > ALARM).any(axis=0) | (self._runs > RUN_ALARM)
        self._cusums, self._runs = np.maximum(0.0, self._cusums - SLACK * is_alarm), self._runs - SLACK * is_alarm
        return np.asarray(is_alarm & chosen)


class Dips:
    """A fall may last only a long weekend, and the low orders that follow it would sell out and hide its end.

    So the level before it is kept for some days, with the odds that the sell-outs since then mean a return to it.
    """

    def __init__(self) -> None:
        self._levels, (self._chance, self._odds) = np.zeros((DRIFT.shape[1], 0)), np.zeros((2, 0))

    def grow(self, series: int) -> None:
        self._levels, self._chance, self._odds = (widened(each, series) for each in vars(self).values())

    def watch(self, levels: Floats, is_falling: Mask, has_jumped: Mask, sell_outs: Floats, chosen: Mask) -> Floats:
        """Take in a day; return by how much each filter's level should go back up.

        `sell_outs` has the chance that the forecast gave to the day's sell-out, and is infinite where there was none.
        """
        np.copyto(self._odds, (self._odds + self._chance) / sell_outs, where=chosen)
        np.copyto(self._chance, np.where(is_falling & has_jumped, ENDS, ENDS_KEPT * self._chance), where=chosen)
        is_back = (self._odds > 1) & (self._chance > OVER)
        rise = np.maximum(0.0, self._levels - levels) * is_back
        np.copyto(self._levels, levels, where=~is_falling & (self._chance <= OVER))
        self._odds *= self._odds <= 1
        return np.asarray(rise)


class Repeats:
    """Outliers in a row on one weekday, or under one flag, are its effect: a weekly special, or a large offer.

    It takes three, since Christmas and New Year make two; or two, if there has not yet been an ordinary day.
    """

    def __init__(self) -> None:
        # By term: the least logarithmic gap in the run of outliers, the run's length, and the ordinary days so far.
        self._runs: dict[int, Floats] = {}

    def grow(self, series: int) -> None:
        self._runs = {term: widened(run, series) for term, run in self._runs.items()}

    def watch(self, term: int, gaps: Floats, chosen: Mask) -> Floats:
        """Take in a day on which the term was at work in the chosen series; return the gap that a full run shares."""
        run = self._runs.setdefault(term, np.zeros((3, len(gaps))))
        goes_on = run[0] * gaps > 0
        least = np.where(goes_on & (np.abs(run[0]) < np.abs(gaps)), run[0], gaps)
        length, ordinary = np.where(goes_on, run[1] + 1, 1), run[2] + (gaps == 0)
        is_full = chosen & (length >= np.where(ordinary > 0, 3, 2))
        np.copyto(run, [least * ~is_full, length, ordinary], where=chosen)
        return np.asarray(least * is_full)
