"""When a table's rows happened, and the groups and features that its columns, or the calendar, give them."""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.errors import InputError, listing, unknown
from sidebandit.estimation.context.features import Value, as_features
from sidebandit.messages import Message
from sidebandit.model.arrays import Integers
from sidebandit.tables.dates import Times, day_numbers, weekday_of
from sidebandit.tables.features import FROM_DATES, from_dates, read_feature
from sidebandit.tables.guessing import date_columns
from sidebandit.tables.labels import (
    CALENDAR,
    Key,
    Labels,
    combinations,
    days_as_written,
    joint_codes,
    natural_order,
    plain_label,
    ranks,
)
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Table

By = str | Sequence[str] | None
MOST_GROUPS = 10_000
_MOST_PARTS = 10  # between the commas of one title


class Dates(NamedTuple):
    times: Times | None = None  # of each row, if just one column gives them, and in one way
    days: Integers | None = None  # a number that the rows of one day share; -1 for no date
    fault: str | None = None  # why a table with dates has no `times`
    written: NDArray[np.object_] | None = None  # in that case each row's text, if there is one column


class Grouping:
    """Made before the table is read, since it names `required` and `optional` columns; asked afterwards."""

    def __init__(self, table: Table, by: By, features: By = None) -> None:
        self._table = table
        self.date_titles = date_columns(table)
        self.by = self._names(by)
        self._features = self._names(features)
        if features:
            as_features(self._features)  # too many are refused before they are read
        self.required = [self._source(name, CALENDAR, "Groups") for name in self.by]
        self.featured = [self._source(name, FROM_DATES, "Features") for name in self._features]
        self.optional = [*self.date_titles, *self.featured]

    def features(self, results: Sequence[str]) -> dict[str, list[Value]]:
        """Each one's value in every row. `results` are the columns that tell how a round went."""
        for name in self._features:
            if folded(name) in map(folded, results):
                raise self._table.error(
                    f"{name!r} tells how the round went, so it cannot be a feature. "
                    "Name only what is known before the decision."
                )
        return {name: self._feature(name) for name in self._features}

    def groups(self) -> tuple[dict[str, Integers], dict[str, Key]]:
        """By each group's label: the indices of its rows, and its value in each column."""
        if not self.by:
            return {}, {}
        keys, codes = combinations([self._in_order(name) for name in self.by], len(self._table.rows))
        if len(keys) > MOST_GROUPS:
            fault = Message("`by` gives {count:,} groups; the limit is {most:,}.", count=len(keys), most=MOST_GROUPS)
            raise self._table.error(fault + " Use coarser ones.")
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        labels = list(map(_label, keys))
        return dict(zip(labels, members, strict=True)), dict(zip(labels, keys, strict=True))

    def dates(self) -> Dates:
        """None of several columns is guessed: an import must know a row by the same date in tomorrow's file."""
        found = [self._dates_in(name) for name in self.date_titles]
        dated = [each for each in found if each.days is not None]
        if len(dated) <= 1:
            return dated[0] if dated else Dates()
        days = np.array([each.days for each in dated])
        shared = np.where(days.max(axis=0) < 0, -1, ranks(joint_codes(*(days + 1))))
        fault = f"Several columns hold dates: {listing(self.date_titles)}. " + Message("Name one with `date_column`.")
        return Dates(None, shared, fault)

    def _dates_in(self, name: str) -> Dates:
        """Dates that cannot be read stop nothing here: their texts still tell which rows share a day."""
        table = self._table
        try:
            times = table.times(name)
        except InputError as error:
            if folded(name) == "day" and name not in table.date_titles():  # it may hold weekdays
                return Dates()
            return Dates(None, days_as_written(table.labels(name)), str(error), np.array(table.texts(name), object))
        return Dates(times, np.where(np.isnat(times), -1, ranks(day_numbers(times))))

    def _feature(self, name: str) -> list[Value]:
        table = self._table
        if not table.has(name):
            return from_dates(table.times(self.date_titles[0]), name)
        if folded(name) in map(folded, table.date_titles()):
            raise table.error(
                f"The feature {name!r} holds dates, which do not come again. Name weekday, month or hour as a feature "
                + Message("instead; or set `drift=True` to follow the passing of time.")
            )
        return read_feature(table, name, may_mix=True).values(str.casefold)

    def _names(self, given: By) -> list[str]:
        texts = [given] if isinstance(given, str) else given or []
        return list({folded(name): name for text in texts for name in self._split(text)}.values())

    def _split(self, text: str) -> list[str]:
        """Names between commas; but a column's own name may hold one."""
        parts = text.split(",")
        names = []
        while parts:
            lengths = range(min(len(parts), _MOST_PARTS), 1, -1)
            length = next((n for n in lengths if self._table.has(",".join(parts[:n]))), 1)
            names.append(",".join(parts[:length]).strip())
            parts = parts[length:]
        return names

    def _source(self, name: str, derived: Collection[str], what: str) -> str:
        """The column so named, or the dates for one of those that can be `derived` from them."""
        table = self._table
        if name and table.has(name):
            return name
        if folded(name) not in derived:
            raise table.error(str(unknown("column", name, [*filter(None, table.header), *derived])))
        if len(self.date_titles) != 1:
            found = f"there are several: {listing(self.date_titles)}" if self.date_titles else "none was found"
            remedy = Message("Name it with `date_column`.")
            raise table.error(f"{what} by {name} need a column of dates, and {found}. " + remedy)
        return self.date_titles[0]

    def _in_order(self, name: str) -> Labels:
        """In their natural order, with each name in its first spelling."""
        if self._table.has(name):
            texts, codes = self._table.labels(name)
            spellings = {plain_label(text): text for text in reversed(texts)}
            ordered = sorted(spellings.values(), key=natural_order)
            places = {plain_label(label): place for place, label in enumerate(ordered)}
            return ordered, np.array([places[plain_label(text)] for text in texts])[codes]
        times = self._table.times(self.date_titles[0])
        if folded(name) == "weekday":
            return CALENDAR["weekday"], weekday_of(day_numbers(times))
        return CALENDAR["month"], times.astype("datetime64[M]").astype(np.int64) % 12


def is_calendar(name: str) -> bool:
    return folded(name) in CALENDAR


def _label(key: Key) -> str:
    return " / ".join(repr(part) if len(key) > 1 and "/" in part else part for part in key)
