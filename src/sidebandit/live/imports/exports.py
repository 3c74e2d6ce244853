"""From an exported log back to the rounds that count in it."""

import json
import math
import re
from itertools import groupby
from typing import Any

import pandas as pd

from sidebandit.errors import InputError, listing
from sidebandit.estimation.context.features import as_features
from sidebandit.learning.definition import Definition
from sidebandit.live.events import KINDS
from sidebandit.live.imports.names import Spellings
from sidebandit.live.imports.rows import Row, log_id, rows_in
from sidebandit.live.storage.log import Event
from sidebandit.model.actions import Name
from sidebandit.tables.history import Source
from sidebandit.tables.table import Dialect, Table

_REQUIRED, _OPTIONAL = ["event", "kind"], ["time", "decision", "key", "action", "seen", "value", "details"]
_AS_WRITTEN = re.compile(r"|-?(inf|[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?)")
_ANSWERS = ("observe", "insert", "revise", "tell", "correct")


def open_export(source: Source, dialect: Dialect) -> Table | None:
    """None for any other table. A fault in that is for its own reader to name."""
    try:
        return Table(source, _REQUIRED + _OPTIONAL, dialect)
    except InputError:
        return None


def exported_rows(table: Table, definition: Definition) -> list[Row]:
    """With corrections applied, and without undone imports and unanswered decisions. Answers are not yet checked."""
    table.read(_REQUIRED, _OPTIONAL, names_in=["action", "seen"], has_totals=False)
    columns = {name: _texts(table, name) for name in _REQUIRED + _OPTIONAL}
    columns["value"] = _values(table, columns["value"])
    columns["kind"] = [kind.lower() for kind in columns["kind"]]
    _check_cells(table, columns)
    lines = [dict(zip(columns, line, strict=True)) for line in zip(*columns.values(), strict=True)]
    try:
        lines.sort(key=lambda line: float(line["event"]))
        version = json.loads(lines[0]["details"] or "{}").get("export", 1)
        names = Spellings(definition.feedback.actions, table.path, has_exact_names=version > 1)
        events = [_event(list(same), names) for _, same in groupby(lines, lambda line: line["event"])]
        if events[0].kind != "create" or events[-1].number != len(events):
            raise InputError(f"{table.path}: The exported log lacks some events. Export it again, and leave it whole.")
        created = events[0].data
        _check_kind(table, created["definition"], definition.document())
        rows = _counting(events, created.get("log") or log_id(pd.Timestamp(lines[0]["time"]).timestamp()))
        _check_fit(table, created["definition"], rows, definition)
    except InputError:
        raise
    except (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{table.path}: The exported log was edited or is damaged. Export it again.") from None
    return [Row(_fitted(row.answer, definition), **row.labels) for row in rows]


def _counting(events: list[Event], log: str) -> list[Row]:
    """A decision takes over what the row that is tied to it was known by."""
    rows, ties = rows_in(events, log)
    tied = {ties[row.event]: row.labels for row in rows if row.event in ties}
    return [
        row._replace(**tied.get(row.asking.decision, {}))._replace(origin=row.origin) if row.asking else row
        for row in rows
        if row.event not in ties
    ]


def _fitted(answer: dict[str, Any], definition: Definition) -> dict[str, Any]:
    """Without features, contexts are left behind."""
    return answer if definition.features else {name: part for name, part in answer.items() if name != "context"}


def _texts(table: Table, name: str) -> list[str]:
    texts, codes = table.labels(name)
    return [texts[code] for code in codes.tolist()]


def _values(table: Table, texts: list[str]) -> list[str]:
    """As we wrote them. A spreadsheet may have saved them again with its own marks."""
    if all(map(_AS_WRITTEN.fullmatch, texts)):
        return texts
    numbers = table.numbers(["value"], may_be_blank=True, may_be_infinite=True)[:, 0].tolist()
    return ["" if math.isnan(number) else repr(number) for number in numbers]


def _check_cells(table: Table, columns: dict[str, list[str]]) -> None:
    """Either slip would lose a round or a reading without a trace."""
    for index, (kind, seen, value) in enumerate(zip(columns["kind"], columns["seen"], columns["value"], strict=True)):
        if kind not in KINDS or (seen and not value):
            place = table.place(index, "value" if kind in KINDS else "kind")
            raise InputError(f"{table.path}: {place}. The exported log was edited or is damaged. Export it again.")


def _event(lines: list[dict[str, str]], names: Spellings) -> Event:
    """One event, which has a line for each reading."""
    first = lines[0]
    data = json.loads(first["details"] or "{}")
    exact = data.pop("exact", {})
    if not all(isinstance(label, str) for label in data.get("row", {}).values()):
        raise TypeError
    if first["kind"] in _ANSWERS:
        values = [(line, float(line["value"])) for line in lines if line["value"]]
        if "outcome" in data or (values and not (first["seen"] or "seen" in exact)):
            data = {"played": first["action"] or None, "outcome": values[0][1] if values else None} | data
        else:
            data["played"] = _name(first, "action", names)
            data["readings"] = [[_name(line, "seen", names), value] for line, value in values]
            if len({str(name) for name, _ in data["readings"]}) < len(values):
                raise ValueError
    decision = int(float(first["decision"])) if first["decision"] else None
    key = exact.get("key", first["key"]) or None
    return Event(int(float(first["event"])), first["kind"], decision, data, key=key)


def _name(line: dict[str, str], column: str, names: Spellings) -> Name:
    exact = json.loads(line["details"]).get("exact", {}) if '"exact"' in line["details"] else {}
    return exact[column] if column in exact else names.meant_by(line[column])


def _check_fit(table: Table, theirs: dict[str, Any], rows: list[Row], ours: Definition) -> None:
    logged = features.names if (features := as_features(theirs.get("features"))) else ()
    if ours.features and (absent := [name for name in ours.features.names if name not in logged]):
        raise InputError(
            f"{table.path}: The log lacks the features {listing(map(repr, absent))}. Import it into an experiment "
            "without them, or import a table that has a column for each."
        )
    has_own_noise = any("shows" in row.answer for row in rows)
    if has_own_noise and (theirs["feedback"]["sigma"] == "learn") != ours.feedback.learns_noise:
        raise InputError(
            f"{table.path}: Some rounds in the log have their own feedback, and only one of the two experiments "
            "learns its noise. Import it into one that treats noise as it did."
        )


def _check_kind(table: Table, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
    """The same numbers mean something else in another scenario."""
    there, here = (
        f"the {each['scenario']['kind'] or 'custom'} scenario" if "scenario" in each else "no scenario"
        for each in (theirs, ours)
    )
    if there != here:
        raise InputError(
            f"{table.path}: The log is of an experiment with {there}, but this one has {here}. "
            "Import it into one of its own kind."
        )
