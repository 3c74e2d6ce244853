"""From an experiment's table, in memory or exported, to its events."""

import json
from collections.abc import Iterable
from typing import Any, NamedTuple

import pandas as pd

from sidebandit.errors import InputError, listing, number, one_of
from sidebandit.live.events import KINDS
from sidebandit.tables.cells import as_label
from sidebandit.tables.history import Source
from sidebandit.tables.table import Dialect, Table

_COLUMNS = ["event", "kind", "decision", "action", "seen", "value", "details"]
_KINDS = sorted(KINDS)
_WHAT_TO_GIVE = "Give an experiment's to_frame(), or a file from `sidebandit experiment export`."


class Event(NamedTuple):
    kind: str
    decision: int | None
    action: str  # empty if there is none
    chance: float | None
    details: dict[str, Any]
    values: dict[str, float]  # by the seen action's text, which is empty for a scenario's outcome


def read_events(source: Source, dialect: Dialect) -> dict[int, Event]:
    """By number, in order."""
    columns = _frame_columns(source) if isinstance(source, pd.DataFrame) else _file_columns(source, dialect)
    events: dict[int, Event] = {}
    for event, kind, decision, action, seen, value, details, chance in zip(*columns, strict=True):
        try:
            place = int(_number(event))
            document = json.loads(details or "{}")
            exact = document.get("exact", {})  # names that a file would blur
            action = exact.get("action", action)
            seen = exact.get("seen", seen)
            if place not in events:
                ask = int(_number(decision)) if decision else None
                odds = _number(chance) if chance else None
                events[place] = Event(one_of(kind, "kind", _KINDS), ask, action, odds, document, {})
            if value:
                events[place].values[seen] = number(_number(value), "A reading") if seen else _number(value)
        except ValueError as error:
            raise InputError(
                f"Event {event:.20} of the log was edited or is damaged: export it again. ({error})"
            ) from None
    return dict(sorted(events.items()))


def _frame_columns(frame: pd.DataFrame) -> list[list[str]]:
    if absent := [name for name in _COLUMNS if name not in frame]:
        raise InputError(f"The log lacks the columns {listing(absent)}. {_WHAT_TO_GIVE}")
    cells = frame.reindex(columns=[*_COLUMNS, "chance"]).astype(object)
    return [_texts(column.where(column.notna(), "")) for _, column in cells.items()]


def _texts(cells: Iterable[object]) -> list[str]:
    return [cell if isinstance(cell, str) else as_label(cell) for cell in cells]


def _file_columns(source: Source, dialect: Dialect) -> list[list[str]]:
    try:
        table = Table(source, _COLUMNS, dialect)
    except InputError as error:
        raise InputError(f"{error} {_WHAT_TO_GIVE}") from None
    names = [*_COLUMNS, "chance"] if table.has("chance") else _COLUMNS
    table.read(names[:2], names[2:], names_in=["action", "seen"], has_totals=False)
    columns = [[texts[code] for code in codes.tolist()] for texts, codes in map(table.labels, names)]
    return columns if table.has("chance") else [*columns, [""] * len(table.rows)]


def _number(text: str) -> float:
    """A spreadsheet may have saved it again with decimal commas; we never write thousands marks."""
    return float(text.replace(",", "."))
