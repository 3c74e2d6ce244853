"""A sheet's days so far, and the plans that follow from them. `Planner` and the workflows both work through this."""

import math
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing, whole
from sidebandit.model.arrays import Floats
from sidebandit.planning import doubts, weights
from sidebandit.planning.chain import Chain, Outlier, Setup, on_one_thread
from sidebandit.planning.demand.arrays import widened
from sidebandit.planning.demand.recurring import has_recurred
from sidebandit.planning.ordering import Ordering
from sidebandit.planning.orders import COLUMNS, copy_of, orders_for, paths_for
from sidebandit.planning.public_holidays import Holidays
from sidebandit.planning.schedule import open_rows
from sidebandit.planning.sheets import overlaps
from sidebandit.planning.sheets.columns import Columns
from sidebandit.planning.sheets.days import check_clock_options, day_from
from sidebandit.planning.sheets.future import read_asked, read_future
from sidebandit.planning.sheets.layout import Layout, constant_names, lay_out
from sidebandit.planning.sheets.rows import NO_ROWS, Rows, date_of, joined
from sidebandit.planning.sheets.sales import Sales, read_sales
from sidebandit.planning.sheets.series import Series
from sidebandit.scenarios import Stock
from sidebandit.tables.groups import natural_order
from sidebandit.tables.history import Source
from sidebandit.tables.table import Dialect

MOST_DAYS, MOST_ORDERS = 366, 2_000_000
_LONGEST_WAIT = 731  # days from the last sales to the start of a plan
_SEASON = 60  # days without a row, which are more than a vacation
_MOST_SLIPS = 40  # that are looked into
_MOST_DRAWS = 50_000_000
_LATE = 7  # days after a plan, for which a past row of the future may still have been meant


class Plan(NamedTuple):
    orders: pd.DataFrame  # `date`, the columns of `by` as text, and `orders.COLUMNS`
    notes: list[str]

    @property
    def by(self) -> list[str]:
        return list(self.orders.columns[1 : -len(COLUMNS)])


class Reader:
    """Reads the tables of one business. The first settles which columns name its series."""

    def __init__(self, stock: Stock, columns: Columns, holidays: str | None, dialect: Dialect) -> None:
        check_clock_options(columns)
        calendar = None if holidays is None else Holidays(holidays)
        self.setup = Setup(_series(columns), Ordering(stock), calendar, columns.lines)
        self.columns, self.dialect = columns, dialect
        self.constants: dict[str, str] = {}  # see `constant_names`
        self.shows_sell_outs = False

    def read(self, source: Source, last_day: object = None) -> Sales:
        last = None if last_day is None else day_from(last_day, "--last-day", self.dialect.date_order)
        layout = lay_out(source, self.columns, list(self.setup.ordering.columns.values()), self.dialect)
        is_first = not len(self.setup.series)
        setup = self.setup._replace(series=_series(layout.columns), fills_zeros=layout.columns.lines)
        if not is_first:
            self._refuse_other_series(layout)
            setup = self.setup
        sales = read_sales(layout, setup.ordering, setup.series, last)
        if is_first:
            self.setup, self.constants = setup, constant_names(layout)
            self.columns = self.columns._replace(by=layout.by_in_sheet, lines=layout.columns.lines)
        self.shows_sell_outs |= bool(layout.columns.stock)
        return sales

    def _refuse_other_series(self, layout: Layout) -> None:
        by, earlier = list(layout.columns.by), self.setup.series.by
        if by != earlier:
            raise InputError(
                f"{layout.table.path}: Its series are named by {listing(by) or 'nothing'}, and those of the earlier "
                f"sales by {listing(earlier) or 'nothing'}. Name the columns with --by, from the first table on."
            )


def _series(columns: Columns) -> Series:
    for name in columns.by:
        if name in ("date", *COLUMNS):
            raise InputError(f"An order sheet has its own column {name!r}. Rename the one in --by.")
    return Series(columns.by)


def _off_season(days: Collection[int], first: int) -> str | None:
    """The long closure, in words, that had begun a year ago, or began within a week."""
    before = max((day for day in days if day < first - 365 + 7), default=first)
    after = min((day for day in days if day > before), default=before)
    is_off = after - before > _SEASON and after > first - 365 + _SEASON / 2
    return f"between {date_of(before)} and {date_of(after)}" if is_off else None


class Ledger:
    """Days after the last cost the same however many came before. A change to an earlier one starts again."""

    def __init__(self, reader: Reader) -> None:
        self.reader = reader
        self._days: dict[int, Rows] = {}
        self._last: int | None = None
        self._features: set[str] = set()  # with one for each label
        self._tallies = np.zeros((3, 0))  # see `weights.tally`
        # The last day's rows may come in parts, so the state before it is kept too.
        self._before_last = self.chain = Chain(reader.setup, np.zeros(0))

    @property
    def setup(self) -> Setup:
        return self.reader.setup

    def observe(
        self, source: Source, last_day: object = None, progress: Callable[[float], None] | None = None
    ) -> list[str]:
        """Returns notes on the table. After the first, it may be empty, as a closed day's is."""
        if self._days and isinstance(source, pd.DataFrame) and source.empty:
            return []
        with self._passing_series():
            sales = self.reader.read(source, last_day)
            if sales.cut_day in self._days:
                raise InputError(
                    f"The table begins after midnight, within the business day {date_of(sales.cut_day)}, whose evening "
                    "was observed before. Give all of a night's lines in one table, or set --day-ends to 00:00."
                )
            return [*sales.notes, *self._learn(sales.rows, progress)]

    def plan_next(self, days: int, future: Source | None, start: object = None) -> Plan:
        """For the open series on so many days, from the next on which any is open, or the first from `start` on."""
        last, series = self._last_day(), self.setup.series
        days = whole(days, "days", most=MOST_DAYS)
        if days * len(series) > MOST_ORDERS:
            raise InputError(f"That would be over {MOST_ORDERS:,} orders, which is the limit. Plan fewer days.")
        first = self._first_day(start)
        with self._passing_series():
            known, notes = (NO_ROWS, []) if future is None else self._future(future, range(first, first + days + _LATE))
            off_season = None if start else _off_season(self._days, first)
            coming = known.days[known.days >= first]
            if off_season and len(coming):
                first = int(coming.min())
            elif off_season:
                notes.append(f"A year ago there were no sales {off_season}. To plan for a later day, give --start.")
            chain = self._scratch_chain()
            rows, closures = open_rows(chain, first, days, known)
            if not len(rows.days):
                raise InputError(" ".join(["Nothing is left to order: no series is open and still sold.", *closures]))
            keys = series.keys
            ranks = np.argsort(sorted(range(len(keys)), key=lambda j: list(map(natural_order, keys[j]))))
            rows = rows.take(np.lexsort((ranks[rows.series], rows.days)))
            labels = {name: [keys[j][place] for j in rows.series.tolist()] for place, name in enumerate(series.by)}
            orders = pd.DataFrame({"date": date_of(rows.days).astype("datetime64[s]"), **labels})
            orders = orders.join(orders_for(chain, self._familiar(rows)))
        if future is not None:
            notes += doubts.on_coverage(known, rows, first, self.reader.columns.features)
        return Plan(orders, [*notes, *closures, *doubts.on_history(self.chain, last), *self._on_features(rows)])

    def plan_rows(self, source: pd.DataFrame) -> tuple[pd.DataFrame, list[str]]:
        """The figures for just these rows, whether they are usually open or not; and notes."""
        with self._asked(source) as (chain, rows, notes):
            return orders_for(chain, rows), notes

    def paths(self, source: pd.DataFrame, count: int, seed: int) -> tuple[Floats, list[str]]:
        """For each of these rows, its demand on so many joint paths; and notes."""
        count, rng = whole(count, "count"), np.random.default_rng(whole(seed, "seed", least=0, most=math.inf))
        with self._asked(source) as (chain, rows, notes):
            days = len(np.unique(rows.days))
            if days > MOST_DAYS or len(self.setup.series) * days * max(count, days) > _MOST_DRAWS:
                raise InputError(
                    f"Series × days × paths is over {_MOST_DRAWS:,}, or there are over {MOST_DAYS} days. Ask for fewer."
                )
            return paths_for(chain, rows, count, rng), notes

    @contextmanager
    def _asked(self, source: pd.DataFrame) -> Iterator[tuple[Chain, Rows, list[str]]]:
        """A chain to change, the rows of the table, and notes on them."""
        self._last_day()
        reader, series = self.reader, self.setup.series
        asked = read_asked(source, reader.columns, self.setup.ordering.columns, reader.dialect, series)
        if len(asked.rows.days) < len(source):
            raise InputError(f"Each row to plan needs its date and its series. {' '.join(asked.notes)}")
        overlaps.refuse_faults(asked, overlaps.unknown_words(asked, self._features))
        with self._passing_series():
            rows = asked.rows._replace(series=series.numbers(asked.keys)[asked.rows.series])
            chain = self._scratch_chain()
            yield (
                chain,
                self._familiar(rows),
                [*asked.notes, *doubts.on_hindsight(chain, rows), *self._on_features(rows)],
            )

    def last_days(self, days: int) -> Rows:
        """What was observed in so many calendar days, up to the last."""
        return joined([self._days[day] for day in sorted(self._days) if day > self._last_day() - days])

    def _learn(self, rows: Rows, progress: Callable[[float], None] | None) -> list[str]:
        changed = {}
        for day, new in rows.by_day():
            old = self._days.get(day)
            merged = new if old is None else new.over(old)
            if old is None or not merged.is_like(old):
                changed[day] = merged
        if not changed:
            return []
        size = len(self.setup.series)
        tallies = widened(self._tallies, size)
        for day, new in changed.items():
            tallies = tallies + weights.tally(new, size) - weights.tally(self._days.get(day, NO_ROWS), size)
        chain, waiting = self._to_go_on_from(changed, weights.resolutions(tallies))
        *earlier, last = sorted(waiting)
        for done, day in enumerate(earlier, 1):
            chain.step(day, waiting[day])
            if progress:
                progress(done / len(waiting))
        before_last = copy_of(chain)
        chain.step(last, waiting[last], may_be_unfinished=True)
        self._days |= changed
        self._features |= rows.features.keys()
        self._before_last, self.chain, self._last, self._tallies = before_last, chain, last, tallies
        outliers = sorted((each for each in chain.outliers if each.day in changed), key=Outlier.closeness)[:_MOST_SLIPS]
        outliers = [each for each in outliers if not self._has_lasted(each)]
        outliers = [each for each in outliers if not has_recurred(each.day, chain.model.history, each.series)]
        before_last.outliers, chain.outliers = [], []
        return doubts.on_outliers(outliers, self.setup.series)

    def _to_go_on_from(self, changed: dict[int, Rows], resolutions: np.ndarray) -> tuple[Chain, dict[int, Rows]]:
        """The latest state that these changes leave standing, and the days that it has yet to learn."""
        earlier = self.chain.resolutions
        if self._last is None or min(changed) < self._last or (resolutions[: len(earlier)] != earlier).any():
            return Chain(self.setup, resolutions), self._days | changed
        is_last_final = min(changed) > self._last and not self.chain.unfinished
        chain = copy_of(self.chain if is_last_final else self._before_last)
        chain.resolutions = resolutions
        return chain, changed if is_last_final else {self._last: self._days[self._last]} | changed

    def _has_lasted(self, outlier: Outlier) -> bool:
        """Whether the next week went on like it, as when a season starts."""
        week = [self._days[day] for day in range(outlier.day + 1, outlier.day + 8) if day in self._days]
        sold = [each for rows in week for each in rows.numbers["sold"][rows.series == outlier.series]]
        return len(sold) > 2 and bool(np.median(sold) > max(outlier.sold / 4, 2 * outlier.usual))

    def _first_day(self, start: object) -> int:
        last = self._last_day()
        first = last + 1 if start is None else day_from(start, "--start", self.reader.dialect.date_order)
        if first <= last:
            raise InputError(
                f"--start is {date_of(first)}, but the sales reach {date_of(last)}. Give a later day; or, to plan as "
                "on an earlier evening, give that as --last-day."
            )
        if first > last + _LONGEST_WAIT:
            raise InputError(f"--start is {date_of(first)}, over two years after the last sales. Check the year.")
        return first

    def _future(self, source: Source, planned: range) -> tuple[Rows, list[str]]:
        reader, series = self.reader, self.setup.series
        dialect = replace(reader.dialect, sheet=None, delimiter=None)
        read = read_future(source, reader.columns, self.setup.ordering.columns, dialect, series, reader.constants)
        if not read.keys:
            return NO_ROWS, []
        past = overlaps.past_rows(read, series, self._last_day(), planned, lambda day: self._days.get(day, NO_ROWS))
        words = overlaps.unknown_words(read, self._features)
        overlaps.refuse_faults(read, [*overlaps.unknown_names(read, series), *past, *words])
        return overlaps.for_each_series(read, series), [f"In the future: {note}" for note in read.notes]

    @contextmanager
    def _passing_series(self) -> Iterator[None]:
        """Series that only a plan or a refused table names are forgotten afterwards."""
        try:
            with on_one_thread():
                yield
        finally:
            self.setup.series.keep_first(len(self.chain.activity.is_known))

    def _familiar(self, rows: Rows) -> Rows:
        """Without the labels that the sales never had, and with only 0 or 1 where they had nothing else."""
        features = {name: each for name, each in rows.features.items() if name in self._features}
        flags = {name: features[name].clip(0, 1).round() for name in self._flags() & features.keys()}
        return rows._replace(features=features | flags)

    def _on_features(self, planned: Rows) -> list[str]:
        return doubts.on_features(planned, self.reader.columns.features, self._features, self._flags())

    def _flags(self) -> set[str]:
        terms = self.chain.model.features.terms
        return {name for name, kind in terms if kind == "flag" and (name, "number") not in terms}

    def _scratch_chain(self) -> Chain:
        chain = copy_of(self.chain)
        chain.grow()
        return chain

    def _last_day(self) -> int:
        if self._last is None:
            raise InputError("There are no sales to plan from. Call observe first.")
        return self._last
