"""What the filters would take for outliers for ever, or follow too slowly: jumps, dips and large regular effects."""

import numpy as np

from sidebandit.estimation.recursions import cusum
from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.errors import Errors
from sidebandit.planning.demand.filters import FILTERS
from sidebandit.planning.demand.panel import SINGLE, PerSeries

_DIP_KEPT = 0.9  # each day, of the chance that a fall ends
_DIP_OVER = 0.02  # the chance below which the fall is taken to last


class Jumps(PerSeries):
    """Page's CUSUM on the errors, upwards and downwards, and the chance of the present run of sell-outs."""

    def __init__(self) -> None:
        self._cusums = np.zeros((2, 0), SINGLE)
        self._runs = np.zeros(0, SINGLE)

    @property
    def is_falling(self) -> Mask:
        return np.asarray(self._cusums[1] > 0)

    def watch(self, errors: Errors, chosen: Mask) -> Mask:
        """S ← max(0, S ± z − slack). Returns which series have jumped; the alarm goes on while the run does."""
        slack = constants.CUSUM_SLACK
        is_censored = errors.tail < 1
        distance = errors.distance.clip(-2 * slack, 2 * slack)
        distance *= ~is_censored | (distance > 0)  # a sell-out is no sign of a fall
        np.copyto(self._cusums, cusum(self._cusums, np.array([distance, -distance]), slack), where=chosen)
        np.copyto(self._runs, (self._runs - np.log(errors.tail)) * is_censored, where=chosen)
        is_alarm = (self._cusums > constants.CUSUM_ALARM).any(axis=0) | (self._runs > constants.RUN_ALARM)
        if is_alarm.any():
            self._cusums[:, is_alarm] = cusum(self._cusums[:, is_alarm], 0.0, slack)
            self._runs[is_alarm] -= slack
        return np.asarray(is_alarm & chosen)


class Dips(PerSeries):
    """A fall may last only a long weekend, and the low orders that follow it would sell out and hide its end.

    So the level before it is kept for some days, with the odds that the sell-outs since then mean a return to it.
    """

    def __init__(self) -> None:
        self._levels = np.zeros((len(FILTERS), 0), SINGLE)
        self._chance = np.zeros(0, SINGLE)  # that the fall ends today
        self._odds = np.zeros(0, SINGLE)

    def watch(self, levels: Floats, is_falling: Mask, has_jumped: Mask, errors: Errors, chosen: Mask) -> Floats:
        """Shiryaev's odds: R ← (R + chance) / P(sell-out). Returns by how much each filter's level should go back."""
        np.copyto(self._odds, (self._odds + self._chance) / errors.tail * (errors.tail < 1), where=chosen)
        chance = np.where(is_falling & has_jumped, constants.DIP_END, _DIP_KEPT * self._chance)
        np.copyto(self._chance, chance * (chance > _DIP_OVER), where=chosen)
        rise = (self._levels - levels).clip(0, np.inf) * SINGLE((self._odds > 1) & (self._chance > 0))
        np.copyto(self._levels, levels, where=~is_falling & (self._chance == 0))
        self._odds *= self._odds <= 1
        return np.asarray(rise)


class Repeats(PerSeries):
    """Outliers in a row on one weekday, or under one flag, are its effect: a weekly special, or a large offer.

    It takes three, since Christmas and New Year make two; or two, if there has not yet been an ordinary day.
    """

    def __init__(self) -> None:
        # By term: the least gap of log demand in the run of outliers, the run's length, and the ordinary days so far.
        self._runs = np.zeros((0, 3, 0), SINGLE)

    def watch(self, term: int, gaps: Floats, chosen: Mask) -> Floats:
        """Take in a day on which the term was at work in the chosen series; return the gap that a full run shares."""
        if term >= len(self._runs):
            self._runs = np.pad(self._runs, [(0, term + 1 - len(self._runs)), (0, 0), (0, 0)])
        earlier, length, ordinary = self._runs[term]
        goes_on = earlier * gaps > 0
        least = np.where(goes_on & (np.abs(earlier) < np.abs(gaps)), earlier, gaps)
        np.copyto(length, length * goes_on + 1, where=chosen)
        ordinary += chosen & (gaps == 0)
        is_full = chosen & (length >= 2 + (ordinary > 0))
        np.copyto(earlier, least * ~is_full, where=chosen)
        return np.asarray(least * is_full)
