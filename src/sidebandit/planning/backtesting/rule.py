"""The spreadsheet rule that a backtest compares with, which goes by the last eight open same weekdays.

It stocks their quantile. For goods that keep, it orders up to their mean and a safety stock.
"""

import numpy as np
from scipy.special import ndtri

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.shelf.terms import Terms

WEEKS = 8
SELL_OUT_FACTOR = 1.2
_SUREST = 0.999


class SpreadsheetRule:
    def __init__(self, series: int) -> None:
        self._recent = np.full((8, WEEKS, series), np.nan)  # by weekday, and last for any day

    def quantile(self, weekday: int, share: Floats) -> Floats:
        """Rounded. A series that has not yet seen this weekday goes by its last days; a new one has NaN."""
        series = np.arange(len(share))
        ordered = np.sort(self._sales_on(weekday), axis=0)
        place = share * np.maximum(0, (~np.isnan(ordered)).sum(axis=0) - 1)
        below = ordered[np.floor(place).astype(int), series]
        above = ordered[np.ceil(place).astype(int), series]
        return np.asarray(np.round(below + (above - below) * (place % 1)))

    def up_to(self, periods: Floats, share: Floats) -> Floats:
        """The stock that meets the demand of so many `periods`, by weekday and series, with this chance.

        It takes them to be independent and normal.
        """
        mean = np.zeros(len(share))
        variance = np.zeros(len(share))
        for weekday in np.flatnonzero(periods.any(axis=1)).tolist():
            sales = self._sales_on(weekday)
            count = (~np.isnan(sales)).sum(axis=0)
            usual = np.nansum(sales, axis=0) / np.maximum(1, count)
            mean += periods[weekday] * usual
            variance += periods[weekday] * np.nansum((sales - usual) ** 2, axis=0) / np.maximum(1, count - 1)
        return np.asarray(np.round(mean + ndtri(share.clip(1 - _SUREST, _SUREST)) * np.sqrt(variance)))

    def learn(self, weekday: int, sold: Floats, sold_out: Mask) -> None:
        """A day that sold out counts as a fifth more than its stock, and at least one more."""
        counted = np.where(sold_out, np.maximum(SELL_OUT_FACTOR * sold, sold + 1), sold)
        is_open = ~np.isnan(sold)
        for recent in (self._recent[weekday], self._recent[-1]):
            np.copyto(recent, np.concatenate([recent[1:], counted[None]]), where=is_open)

    def _sales_on(self, weekday: int) -> Floats:
        same = self._recent[weekday]
        return np.asarray(np.where(np.isnan(same[-1]), self._recent[-1], same))


def share_when_kept(prices: Floats, terms: Terms, cycle: Floats) -> Floats:
    """The critical ratio, if a spare unit is held for the `cycle` between deliveries.

    It is taken to spoil with the share of its life that this uses up, squared if it is then the first to be sold.
    """
    price, cost, salvage = prices
    spoils = np.minimum(1, cycle / terms.shelf_life) ** np.where(terms.is_freshest, 1, 2)
    spare = terms.holding * cycle + (cost - salvage) * spoils
    return np.asarray(np.divide(price - cost, price - cost + spare, out=np.zeros(len(price)), where=price > cost))
