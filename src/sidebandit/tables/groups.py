"""When a table's rows happened, and the groups and features that its columns, or the calendar, give them."""

import calendar
import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.errors import InputError, listing, unknown
from sidebandit.estimation.context.features import Value, as_features
from sidebandit.model.arrays import Integers
from sidebandit.tables.features import FROM_DATES, from_dates, read_feature
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Table

By = str | Sequence[str] | None
MOST_GROUPS = 10_000
_CALENDAR = {"weekday": list(calendar.day_name), "month": list(calendar.month_name)[1:]}
_WIDTHS_AND_LIGATURES = re.compile("[\uff00-\uffef\ufb00-\ufb06]+")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_TIME_OF_DAY = re.compile(r"[ T,]+\d{1,2}:\d\d.*")


class Dates(NamedTuple):
    times: NDArray[np.datetime64] | None = None  # of each row, if one column gives them beyond doubt
    days: Integers | None = None  # a number that the rows of one day share; -1 for no date
    fault: str | None = None  # why a table with dates has no `times`
    written: NDArray[np.object_] | None = None  # in that case each row's text, if there is one column


class Grouping:
    """Made before the table is read, since it names `required` and `optional` columns; asked afterwards."""

    def __init__(self, table: Table, by: By, features: By = None) -> None:
        self._table, self._dated = table, date_columns(table)
        self.by, self._features = self._names(by), self._names(features)
        if features:
            as_features(self._features)  # too many are refused before they are read
        self.required = [self._source(name, _CALENDAR, "Groups") for name in self.by]
        self.featured = [self._source(name, FROM_DATES, "Features") for name in self._features]
        self.optional = [*self._dated, *self.featured]

    def features(self, results: Sequence[str]) -> dict[str, list[Value]]:
        """Each one's value in every row. `results` are the columns that tell how a round went."""
        table = self._table
        if leaked := [name for name in self._features if folded(name) in map(folded, results)]:
            raise InputError(
                f"{table.path}: {leaked[0]!r} tells how the round went, so it cannot be a feature. "
                "Name only what is known before the decision."
            )
        return {
            name: read_feature(table, name) if table.has(name) else from_dates(table.times(self._dated[0]), name)
            for name in self._features
        }

    def groups(self) -> tuple[dict[str, Integers], dict[str, tuple[str, ...]]]:
        """By each group's label: the indices of its rows, and its value in each column."""
        if not self.by:
            return {}, {}
        columns = [self._ranked(name) for name in self.by]
        codes = _combined([ranks for _, ranks in columns])
        if (count := codes.max() + 1) > MOST_GROUPS:
            raise InputError(
                f"{self._table.path}: --by gives {count:,} groups; the limit is {MOST_GROUPS:,}. Use coarser ones."
            )
        members = np.split(np.argsort(codes, kind="stable"), np.cumsum(np.bincount(codes))[:-1])
        keys = [tuple(order[ranks[rows[0]]] for order, ranks in columns) for rows in members]
        labels = list(map(_label, keys))
        return dict(zip(labels, members, strict=True)), dict(zip(labels, keys, strict=True))

    def dates(self) -> Dates:
        """Dates that cannot be read stop nothing here: their texts still tell which rows share a day."""
        times, days, fault, written = [], [], None, None
        for name in self._dated:
            try:
                times.append(self._table.times(name))
                days.append(np.where(np.isnat(times[-1]), -1, _codes(times[-1].astype("datetime64[D]"))))
            except InputError as error:
                if folded(name) != "day" or name in self._table.date_titles():  # else it may hold weekdays
                    texts, codes = self._table.labels(name)
                    bare = np.array([_TIME_OF_DAY.sub("", text) for text in texts], object)
                    days.append(np.where(bare == "", -1, _codes(bare))[codes])
                    fault, written = str(error), np.array(texts, object)[codes]
        if not days:
            return Dates()
        if len(days) > 1:
            shared = np.where(np.max(days, axis=0) < 0, -1, _combined([each + 1 for each in days]))
            return Dates(
                None, shared, f"Several columns hold dates: {listing(self._dated)}. Name one with --date-column."
            )
        return Dates(None if fault else times[0], days[0], fault, written)

    def _names(self, given: By) -> list[str]:
        texts = [given] if isinstance(given, str) else given or []
        return list({folded(name): name for text in texts for name in self._split(text)}.values())

    def _split(self, text: str) -> list[str]:
        """Names between commas; but a column's own name may hold one."""
        parts, names = text.split(","), []
        while parts:
            length = next((n for n in range(min(len(parts), 10), 1, -1) if self._table.has(",".join(parts[:n]))), 1)
            names.append(",".join(parts[:length]).strip())
            parts = parts[length:]
        return names

    def _source(self, name: str, derived: Collection[str], what: str) -> str:
        """The column so named, or the dates for one of those that can be `derived` from them."""
        table = self._table
        if name and table.has(name):
            return name
        if folded(name) not in derived:
            raise InputError(f"{table.path}: {unknown('column', name, [*filter(None, table.header), *derived])}")
        if len(self._dated) != 1:
            found = f"there are several: {listing(self._dated)}" if self._dated else "none was found"
            raise InputError(
                f"{table.path}: {what} by {name} need a column of dates, and {found}. Name it with --date-column."
            )
        return self._dated[0]

    def _ranked(self, name: str) -> tuple[list[str], Integers]:
        """The labels in order, and each row's place among them."""
        if self._table.has(name):
            texts, codes = self._table.labels(name)
            spelling = {plain_label(text): text for text in reversed(texts)}
            order = sorted(spelling.values(), key=natural_order)
            places = {plain_label(label): place for place, label in enumerate(order)}
            return order, np.array([places[plain_label(text)] for text in texts])[codes]
        times = self._table.times(self._dated[0])
        if folded(name) == "weekday":  # day 0, 1 January 1970, was a Thursday
            return _CALENDAR["weekday"], (times.astype("datetime64[D]").astype(np.int64) + calendar.THURSDAY) % 7
        return _CALENDAR["month"], times.astype("datetime64[M]").astype(np.int64) % 12


def plain_label(label: str) -> str:
    """A name without its letter case, spacing and full stop. Maße and Masse stay apart, and so do m² and m2.

    >>> [plain_label(label) for label in ("RYE  Loaf", "Maße", "m²", "Joe’s")]
    ['rye loaf', 'maße', 'm²', "joe's"]
    """
    if not label.isascii():
        label = _WIDTHS_AND_LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), label)
        label = unicodedata.normalize("NFC", _INVISIBLE.sub("", label)).replace("’", "'")
    return " ".join(label.lower().split()).removesuffix(".") or label


def is_calendar(name: str) -> bool:
    return folded(name) in _CALENDAR


def date_columns(table: Table) -> list[str]:
    if table.dialect.date_column:
        return [table.dialect.date_column]
    dated = table.date_titles() or [title for title in table.header if folded(title) in ("date", "day", "datum")]
    return [title for title in dated if table.header.count(title) == 1] if len(dated) <= 10 else []


def _codes(values: NDArray[np.generic]) -> Integers:
    return np.unique(values, return_inverse=True)[1]


def _combined(columns: list[Integers]) -> Integers:
    """A number from 0 up for each combination, in the order of the first column and then of the next."""
    codes = np.zeros(len(columns[0]), np.int64)
    for column in columns:
        codes = _codes(codes * (int(column.max()) + 1) + column)
    return codes


def _label(key: tuple[str, ...]) -> str:
    return " / ".join(repr(part) if len(key) > 1 and "/" in part else part for part in key)


def natural_order(label: str) -> tuple[int, float, str]:
    """Days and months in the calendar's order, numbers by their value, and the rest alphabetically."""
    for names in _CALENDAR.values():
        for place, name in enumerate(names):
            if len(label) >= 2 and name.casefold().startswith(label.casefold()):
                return 0, place, label
    return (1, float(label), label) if re.fullmatch(r"-?\d+(\.\d+)?", label) else (2, 0, label.casefold())
