"""Rounds as an import compares them, from a sheet or from a log."""

import re
from collections.abc import Hashable
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.live.amendments import Amendments
from sidebandit.live.days import day_of, days_between, stated_days
from sidebandit.live.storage.log import Event

UNLABELLED_IMPORT = re.compile(r"import [0-9a-f]{24}")  # the first release's key for a file, whose rows had no dates
_ANSWER: tuple[str, ...] = ("played", "outcome", "readings", "shows", "context")
_LABELS = ("date", "instant", "group", "sheet", "origin", "written")


class DecisionDays(NamedTuple):
    """When a decision was asked for, and what day it is for."""

    decision: int
    event: int
    key: str
    days: tuple[str, ...]  # those that it may be for, in order
    is_stated: bool  # by its date or its key; or else they run from its ask to its answer


class Row(NamedTuple):
    """An answer, as in an event's data, and what it is known by."""

    answer: dict[str, Any]
    date: str | None = None  # ISO, by the table's clock; with the time to the second, unless that is midnight
    instant: str | None = None  # the same in full, with any offset from UTC. Releases before schema 3 kept none
    group: str | None = None
    sheet: str | None = None  # shared by the rows without dates that came from one growing file
    origin: str | None = None  # the log and the event that first held it, which an export keeps
    written: str | None = None  # in place of `date`, a text that could be read in more than one order
    # Only in a log:
    event: int = 0
    place: int = 0  # the event at which it counts; earlier than its own if it was inserted
    asked: DecisionDays | None = None  # None for history
    ends_import: bool = False

    @classmethod
    def of(cls, event: Event, /, **fields: Any) -> "Row":
        answer = {name: event.data[name] for name in _ANSWER if name in event.data}
        return cls(answer, **(fields | event.data.get("row", {})))

    @property
    def day(self) -> str | None:
        return self.date and self.date[:10]

    @property
    def when(self) -> str | None:
        return self.date or self.written

    @property
    def moment(self) -> datetime | None:
        """Two with offsets are equal if they are one instant."""
        return datetime.fromisoformat(self.instant) if self.instant else None

    @property
    def labels(self) -> dict[str, Any]:
        return {name: value for name in _LABELS if (value := getattr(self, name))}

    @property
    def content(self) -> Hashable:
        """Equal for equal answers, though a workbook drops a number's last digits."""
        return _rounded(list(self.answer.values()))


class ImportedTable(NamedTuple):
    """A table's checked rows, ready to be added to a log."""

    source: str  # in words, such as the file's name
    rows: list[Row]
    notes: list[str]
    date_fault: str | None = None  # why its rows have no dates, though the table has


def date_labels(times: NDArray[np.datetime64]) -> list[str | None]:
    texts = np.datetime_as_string(times.astype("datetime64[s]")).tolist()
    return [None if text == "NaT" else text.removesuffix("T00:00:00").replace("T", " ") for text in texts]


def in_each_date_order(rows: list[Row]) -> list[list[Row]]:
    """Rows with `written` dates, as each order that fits them would date them."""
    if not rows:
        return []
    from sidebandit.tables.dates import in_each_order  # only now, so that opening an experiment needs no pandas

    return [
        [row._replace(date=label) for row, label in zip(rows, date_labels(times), strict=True)]
        for times in in_each_order([row.written or "" for row in rows]).values()
    ]


def dated(rows: list[Row]) -> list[Row]:
    """Those with a date, and a copy for each reading of an unclear one."""
    readings = in_each_date_order([row for row in rows if row.written and not row.date])
    copies = {(row.event, row.date): row for each in readings for row in each}
    return [row for row in (*rows, *copies.values()) if row.date]


def told_row(ask: Event, tell: Event) -> Row:
    stated = stated_days(ask)
    days = stated or days_between(day_of(ask.time), day_of(tell.time))
    asked = DecisionDays(ask.decision or 0, ask.number, ask.key or "", days, bool(stated))
    date = stated[0] if len(stated) == 1 else None
    return Row.of(tell, date=date, event=tell.number, place=tell.number, asked=asked)


def rows_in(events: list[Event], log: str) -> tuple[list[Row], dict[int, int]]:
    """The history and the answered decisions as they count now, in order; and `Amendments.duplicates`."""
    amendments = Amendments(events)
    rows = []
    asks: dict[int | None, Event] = {}
    sheet = None
    sheet_ends = 0
    for event in amendments.current(events):
        origin = f"{log}/{event.number}"
        if event.kind == "ask":
            asks[event.decision] = event
        elif event.kind == "tell":
            rows.append(told_row(asks[event.decision], event)._replace(origin=origin))
        elif event.kind in ("observe", "insert"):
            if event.key and UNLABELLED_IMPORT.fullmatch(event.key):
                sheet = origin
                sheet_ends = event.number + event.data.get("batch", 1) - 1
            row = Row.of(event, origin=origin, event=event.number, place=event.data.get("before", event.number))
            if event.number <= sheet_ends and "row" not in event.data:
                row = row._replace(sheet=sheet)
            rows.append(row._replace(ends_import="import" in event.data or event.number == sheet_ends))
    return sorted(rows, key=lambda row: (row.place, row.place == row.event, row.date or "")), amendments.duplicates


def _rounded(value: Any) -> Hashable:
    if isinstance(value, dict):
        return tuple((name, _rounded(each)) for name, each in sorted(value.items()))
    if isinstance(value, list):
        return tuple(map(_rounded, value))
    return float(f"{value:.13g}") if isinstance(value, float) else value
