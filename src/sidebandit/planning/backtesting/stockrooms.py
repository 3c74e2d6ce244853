"""Each method's own shelf in a backtest, and the shop's as its records give it. Amounts are by series, in units."""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.shelf.ages import Shelf
from sidebandit.planning.shelf.records import ShelfRecords
from sidebandit.planning.shelf.terms import Terms


class Course(NamedTuple):
    """A period on a shelf, if demand was what the history sold; and the least that it can have been."""

    stock: Floats  # in the morning, after the delivery
    stock_low: Floats
    waste: Floats
    waste_low: Floats
    kept: Floats  # overnight
    kept_low: Floats


class Stockroom:
    """With the same deliveries, more demand never leaves more units of any age. So two shelves bound all others.

    Attributes:
        shelf: The one that the method sees, from which customers take what the history sold.
        on_order: By day of arrival, with NaN where nothing was decided.
    """

    def __init__(self, size: int) -> None:
        self.shelf = Shelf(size)
        self.on_order: dict[int, Floats] = {}
        self._emptied = Shelf(size)  # on each day on which the history sold out
        self._none = np.full(size, np.nan)

    def arriving(self, day: int) -> Floats:
        return self.on_order.get(day, self._none)

    def order(self, day: int, amounts: Floats, chosen: Mask) -> None:
        self.on_order[day] = np.where(chosen, amounts, self.arriving(day))

    def here_and_coming(self, before: int) -> Floats:
        coming = [amounts for day, amounts in self.on_order.items() if day < before]
        return np.asarray(np.nansum([self.shelf.total, *coming], axis=0))

    def run(self, day: int, sold: Floats, may_be_more: Mask, terms: Terms) -> Course:
        """Through a period. `sold` is the history's, and 0 where it was closed."""
        delivered = np.nan_to_num(self.on_order.pop(day, self._none))
        stock, waste, kept = _period(self.shelf, delivered, sold, terms)
        stock_low, waste_low, kept_low = _period(self._emptied, delivered, np.where(may_be_more, np.inf, sold), terms)
        return Course(stock, stock_low, waste, waste_low, kept, kept_low)


def _period(shelf: Shelf, delivered: Floats, demand: Floats, terms: Terms) -> tuple[Floats, Floats, Floats]:
    shelf.receive(delivered)
    stock = shelf.total
    shelf.sell(demand, terms)
    waste = shelf.age(terms)
    return stock, waste, shelf.total


class ShopStockroom:
    """Units that a count misses may have been thrown away, or stolen as any method's would. They are waste at most."""

    def __init__(self, size: int, period: int) -> None:
        self._period = period
        self._kept = np.zeros(size)
        self._records = ShelfRecords()
        self._records.grow(size)
        self._has_deliveries = np.zeros(size, bool)
        self._was_counted = np.zeros(size, bool)  # when it was last open

    def run(self, day: int, delivered: Floats, sold: Floats, left_over: Floats, terms: Terms) -> tuple[Course, Mask]:
        """Through a period, with NaN for what is not given. Also returns where the shelf was empty at closing.

        The stock is NaN where the records do not give it.
        """
        sales = np.nan_to_num(sold)
        is_counted = ~np.isnan(left_over)
        expected = np.maximum(0.0, self._kept + np.nan_to_num(delivered) - sales)
        left = np.where(is_counted, left_over, expected)
        missing = np.maximum(0.0, expected - left) * terms.keeps
        is_empty = self._records.note(day, self._period, terms, delivered, sold, left_over)
        kept = self._records.next_morning(terms).total
        self._kept = kept

        self._has_deliveries = ~np.isnan(delivered) | (self._has_deliveries & terms.keeps)
        is_known = self._has_deliveries | (is_counted & (self._was_counted | ~terms.keeps))
        self._was_counted = is_counted | (self._was_counted & np.isnan(sold))
        stock = np.where(is_known, sales + left, np.nan)
        return Course(stock, stock, left - kept + missing, left - kept, kept, kept), is_empty
