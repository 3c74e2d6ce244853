"""A sheet's days so far, and the plans that follow from them. `Planner` and the workflows both work through this."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing, whole
from sidebandit.planning.chain import Chain, Outlier, Setup
from sidebandit.planning.ordering import Ordering
from sidebandit.planning.orders import COLUMNS, copy_of, open_rows, orders_for
from sidebandit.planning.public_holidays import Holidays
from sidebandit.planning.sheets.columns import Columns
from sidebandit.planning.sheets.future import for_each_series, read_future
from sidebandit.planning.sheets.rows import Rows, date_of
from sidebandit.planning.sheets.sales import read_sales
from sidebandit.planning.sheets.series import Series
from sidebandit.scenarios import Stock
from sidebandit.tables.groups import natural_order
from sidebandit.tables.history import Source
from sidebandit.tables.table import Dialect

MOST_DAYS, MOST_ORDERS = 366, 2_000_000


class Plan(NamedTuple):
    orders: pd.DataFrame  # `date`, the columns of `by` as text, and `orders.COLUMNS`
    notes: list[str]


def set_up(stock: Stock, columns: Columns, holidays: str | None) -> Setup:
    if taken := [name for name in columns.by if name in ("date", *COLUMNS)]:
        raise InputError(f"An order sheet has its own column {taken[0]!r}. Rename the one in --by.")
    return Setup(Series(columns.by), Ordering(stock), None if holidays is None else Holidays(holidays), columns.lines)


class Ledger:
    """Days after the last cost the same however many came before. A change to an earlier one starts again."""

    def __init__(self, stock: Stock, columns: Columns, holidays: str | None, dialect: Dialect) -> None:
        self.setup, self._columns, self._dialect = set_up(stock, columns, holidays), columns, dialect
        self._days: dict[int, Rows] = {}
        self._last: int | None = None
        # The last day's rows may come in parts, so the state before it is kept too.
        self._before_last = self.chain = Chain(self.setup)

    def observe(self, source: Source, progress: Callable[[float], None] | None = None) -> list[str]:
        """Returns notes on the table."""
        rows, notes = read_sales(source, self._columns, self.setup.ordering.columns, self._dialect, self.setup.series)
        changed = {}
        for day, new in rows.by_day():
            if (old := self._days.get(day)) is None:
                changed[day] = new
            elif not (merged := new.over(old)).is_like(old):
                changed[day] = merged
        if not changed:
            return notes
        if self._last is None or min(changed) < self._last:
            chain, waiting = Chain(self.setup), self._days | changed
        else:
            chain, waiting = copy_of(self.chain if min(changed) > self._last else self._before_last), changed
        *earlier, last = sorted(waiting)
        for done, day in enumerate(earlier):
            chain.step(day, waiting[day])
            if progress:
                progress(done / len(waiting))
        before_last = copy_of(chain)
        chain.step(last, waiting[last])
        self._days |= changed
        self._before_last, self.chain, self._last = before_last, chain, last
        outliers = [each for each in chain.outliers if each.day in changed]
        before_last.outliers, chain.outliers = [], []
        return [*notes, self._named(outliers)] if outliers else notes

    def plan_next(self, days: int, future: Source | None) -> Plan:
        """For the open series on so many days, from the next on which any is open."""
        last, series, known, notes = self._last_day(), self.setup.series, None, []
        if (days := whole(days, "days", most=MOST_DAYS)) * len(series) > MOST_ORDERS:
            raise InputError(f"That would be over {MOST_ORDERS:,} orders, which is the limit. Plan fewer days.")
        if future is not None:
            dialect = Dialect(decimal=self._dialect.decimal, date_order=self._dialect.date_order)
            read = read_future(future, self._columns, self.setup.ordering.columns, dialect, is_asked=False)
            known, notes = for_each_series(read, series), read.notes
            if read.unused:
                notes.append(
                    f"The future's columns {listing(read.unused)} have no use. It may have those of --by and "
                    "--features, prices, 'closed' and 'preorders'."
                )
        rows, closures = open_rows(self.chain, last + 1, days, known)
        if not len(rows.days):
            raise InputError(" ".join(["Nothing is left to order: no series has sold lately.", *closures]))
        if known and not np.isin(known.days, rows.days).any() and not known.numbers.get("closed", np.zeros(1)).any():
            notes.append(f"The future has no row from {date_of(rows.days[0])} on that is planned. Check --days.")
        keys = series.keys
        ranks = np.argsort(sorted(range(len(keys)), key=lambda j: list(map(natural_order, keys[j]))))
        rows = rows.take(np.lexsort((ranks[rows.series], rows.days)))
        labels = {name: [keys[j][place] for j in rows.series.tolist()] for place, name in enumerate(series.by)}
        orders = pd.DataFrame({"date": date_of(rows.days).astype("datetime64[s]"), **labels}).join(
            orders_for(self.chain, rows)
        )
        return Plan(orders, [*notes, *closures, *self._doubts(), *self._missing(rows)])

    def plan_rows(self, source: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The figures for just these rows, whether they are usually open or not; and notes."""
        self._last_day()
        asked = read_future(source, self._columns, self.setup.ordering.columns, self._dialect, is_asked=True)
        if len(asked.rows.days) < len(source):
            raise InputError(f"Each row to plan needs its date and its series. {' '.join(asked.notes)}")
        rows = asked.rows._replace(series=self.setup.series.numbers(asked.keys)[asked.rows.series])
        return orders_for(self.chain, rows), [*asked.notes, *self._missing(rows)]

    def _last_day(self) -> int:
        if self._last is None:
            raise InputError("There are no sales to plan from. Call observe first.")
        return self._last

    def _named(self, outliers: list[Outlier]) -> str:
        def words(each: Outlier) -> str:
            where = f" for {self.setup.series.name(each.series)}" if self._columns.by else ""
            return f"{each.sold:g} on {date_of(each.day)}{where} (usually {each.usual:.0f})"

        furthest = sorted(outliers, key=lambda each: -each.sold / (1 + each.usual))
        return f"Far above the usual, and given little weight: {listing(map(words, furthest), 5)}. Check for a slip."

    def _doubts(self) -> list[str]:
        if self._columns.lines or not (gappy := np.flatnonzero(self.chain.activity.has_unlisted_zeros()).tolist()):
            return []
        return [
            f"These often have no row while their shop is open, and those days count as not offered: "
            f"{listing(map(self.setup.series.name, gappy), 5)}. If they were offered and did not sell, add --lines."
        ]

    def _missing(self, rows: Rows) -> list[str]:
        names: Sequence[str] = [name for name in self._columns.features if name not in rows.features]
        return (
            [f"No value of {listing(names)} is given for the planned days, so they count as ordinary ones."]
            if names
            else []
        )
