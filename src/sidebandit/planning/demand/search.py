"""The search for demand that has never been seen, because every day sold out.

Sell-outs alone would drive a filter as high as its prior lets it, and wash out the weekly pattern. So while demand is
hidden, it is taken to lie a step above each weekday's own stock, with a wide variance. The order goes beyond what
would earn most that day, as far as seeing the demand sooner repays.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.errors import Readings
from sidebandit.planning.demand.panel import SINGLE, PerSeries

_ALL_DAYS = 7
_RATE = 0.06  # of the running share of sell-outs
_WEEKDAY_RATE = 0.25  # and of that on one weekday
_ITERATIONS = 30
_FEWEST = 5  # readings
_KEPT = 0.95  # of the highest sales on a weekday, a week later
_DRIFTED = 1.15  # times the highest sales: a forecast below this says that the stock is just right


class HiddenDemand(NamedTuple):
    """By series, for one day."""

    is_hidden: Mask
    highest: Floats  # the most that such a day sold lately
    limit: Floats  # of an order, while this weekday's demand has yet to be seen; else infinite

    def moments(self, mean: Floats, variance: Floats) -> tuple[Floats, Floats]:
        """A forecast's, with the guess in place of those that are hidden."""
        if not self.is_hidden.any():
            return mean, variance
        guess = (1 + constants.SEARCH_STEP) * self.highest + 0.5
        of_guess = constants.SEARCH_VARIANCE * guess**2 + guess / 2
        return np.where(self.is_hidden, guess, mean), np.where(self.is_hidden, of_guess, variance)

    def guessed(self, readings: Readings) -> Readings:
        """With the guess as an exact reading, where demand stayed hidden."""
        is_guess = self.is_hidden & readings.is_censored
        guess = (1 + constants.SEARCH_STEP) * np.maximum(readings.sold, self.highest)
        return Readings(readings.is_read, np.where(is_guess, guess, readings.sold), readings.is_censored & ~is_guess)


def searching_share(share: Floats) -> Floats:
    """The chance of meeting a hidden demand that loses least until it is found. `share` is the newsvendor's, 1 − c.

    Let demand lie an exponential distance above the stock, with mean 1, and let the order be u above. It sells out with
    the chance p = exp(−u), and since that law has no memory, the search then starts anew. So the loss until demand is
    seen is (c (u − 1 + p) + (1 − c) p) / (1 − p). That is least where exp(u) = 1 / c + u; one day alone asks for 1 / c.
    """
    step = np.zeros_like(share)
    for _ in range(_ITERATIONS):
        step = np.log(1 / (1 - share) + step)
    return -np.expm1(-step)


class DemandSearch(PerSeries):
    def __init__(self) -> None:
        self._sell_outs = np.zeros((_ALL_DAYS + 1, 0), SINGLE)  # running shares, for each weekday and for all
        self._days = np.zeros((_ALL_DAYS + 1, 0), SINGLE)  # what those would be if every day had sold out
        self._seen = np.zeros(0, SINGLE)  # days that did not sell out
        self._is_untried = np.zeros((_ALL_DAYS, 0), bool)  # since demand was found on another weekday
        self._highest = np.zeros((_ALL_DAYS, 0), SINGLE)  # without the effects of features and recurring days

    def hidden(self, weekday: int, mean: Floats, factor: Floats) -> HiddenDemand:
        """Demand is hidden if nearly all recent days sold out, or all of this weekday, and it is not known to be near.

        `mean` is the filters' forecast, and `factor` what features and recurring days multiply the day's demand by.
        """
        highest = self._highest[weekday] * factor
        is_hidden = (self._sells_out(_ALL_DAYS) | self._sells_out(weekday)) & (highest > 0)
        is_hidden &= (mean > _DRIFTED * highest) | (self._seen < _FEWEST)
        most = np.maximum(np.floor((1 + constants.LONGEST_STEP) * highest), np.ceil(highest) + 1)
        is_limited = is_hidden | (self._is_untried[weekday] & (highest > 0))
        return HiddenDemand(is_hidden, highest, np.where(is_limited, most, np.inf))

    def learn(self, weekday: int, readings: Readings, factor: Floats) -> None:
        is_seen = readings.is_read & ~readings.is_censored
        is_found = self._sells_out(_ALL_DAYS) & is_seen
        self._seen += is_seen
        for row, rate in [(_ALL_DAYS, _RATE), (weekday, _WEEKDAY_RATE)]:
            rates = SINGLE(rate) * readings.is_read
            self._sell_outs[row] += rates * (readings.is_censored - self._sell_outs[row])
            self._days[row] += rates * (1 - self._days[row])
        if is_found.any():  # one day's demand gives the others', by the pattern of their stocks
            self._sell_outs[:, is_found] = self._days[:, is_found] / 2
            self._is_untried[:, is_found] = True
        self._is_untried[weekday] &= ~readings.is_read
        highest = np.maximum(_KEPT * self._highest[weekday], readings.sold / factor)
        np.copyto(self._highest[weekday], highest, where=readings.is_read)

    def _sells_out(self, row: int) -> Mask:
        enough = 1 - (1 - (_RATE if row == _ALL_DAYS else _WEEKDAY_RATE)) ** (_FEWEST - 0.5)
        days = self._days[row]
        return np.asarray((self._sell_outs[row] > constants.HIDDEN_SHARE * days) & (days > enough))
