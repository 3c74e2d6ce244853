"""A log as a table, and the way back from such a table to the log's events."""

import json
import math
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import groupby
from typing import Any, NamedTuple

import pandas as pd

from sidebandit.errors import InputError, listing, number
from sidebandit.live.events import KINDS, log_id
from sidebandit.live.storage.log import Event
from sidebandit.model.actions import Name
from sidebandit.tables.cells import as_label
from sidebandit.tables.labels import plain_label
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Source, Table

VERSION = 2  # in the first row's details. Version 1 has no such mark, and no exact names
_COLUMNS = [
    "event",
    "time",
    "kind",
    "decision",
    "key",
    "policy",
    "policy_version",
    "action",
    "seen",
    "value",
    "details",
    "chance",
]
NEEDED_COLUMNS = ["event", "kind", "decision", "action", "seen", "value", "details"]
_WITH_ANSWERS = frozenset({"observe", "insert", "revise", "tell", "correct", "convert"})
_AS_WRITTEN = re.compile(r"|-?(inf|[0-9]+(\.[0-9]+)?([eE][-+]?[0-9]+)?)")


class _Line(NamedTuple):
    """One row of an export. An empty cell is None, or an empty text."""

    event: Any
    kind: str
    decision: float | None
    key: str
    action: Any  # a text; in a scenario, a level
    seen: str
    value: float | None
    details: str
    chance: float | None


class Spellings:
    """Finds actions by what a table leaves of their names: no outer spaces, any case, 7.0 for 7, 2,5 for 2.5.

    With `has_exact_names`, a text that could be any of several actions is taken as it is. Otherwise it is refused.
    """

    def __init__(self, actions: Iterable[Name], source: object, has_exact_names: bool = False) -> None:
        self._source = source
        self._has_exact_names = has_exact_names
        self._as_read: dict[str | None, list[Name]] = defaultdict(list)
        self._in_any_case: dict[str, list[Name]] = defaultdict(list)
        for name in actions:
            self._as_read[_as_read(name)].append(name)
            self._in_any_case[plain_label(_as_read(name))].append(name)

    def meant_by(self, text: str) -> Name:
        """The text itself if it is no action's."""
        names = (
            self._as_read.get(text)
            or self._in_any_case.get(plain_label(text))
            or self._as_read.get(name_text(written_number(text)), [text])
        )
        if len(names) == 1:
            return names[0]
        if self._has_exact_names:
            return text
        raise InputError(
            f"{self._source}: A table cannot tell the actions {listing(map(repr, names))} apart. If it is an exported "
            "log, export it again. Otherwise add those rounds with observe_many, in Python."
        )


def log_frame(events: Iterable[Event], actions: Sequence[Name], features: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each event, or for each of its readings. Names are text; `details` is JSON for all the rest."""
    lines = []
    contexts = []
    alike = Counter(map(_as_read, actions))
    # What a table would change, or take for another name, is spelt out in the details too.
    blurred: set[Name] = {name for name in actions if not isinstance(name, str) and alike[_as_read(name)] > 1}
    blurred |= {name for name in actions if isinstance(name, str) and not _is_plain(name)}
    for event in events:
        data = dict(event.data)
        if event.kind == "create":
            data |= {"log": log_id(event.time), "export": VERSION}
        action = data.pop(_action_field(event.kind), None)
        chance = data.pop("chance", None)
        readings = data.pop("readings", None) or [(None, None)]
        if isinstance(data.get("outcome"), float):
            readings = [(None, data.pop("outcome"))]
        exact = {"key": event.key} if event.key and not _is_plain(event.key) else {}
        if action in blurred:
            exact["action"] = str(action)
        head = event.number, event.time, event.kind, event.decision or None, event.key
        shared = *head, event.policy, event.policy_version, name_text(action)
        details = _details(data, exact)
        for seen, value in readings:
            own = _details(data, exact | {"seen": str(seen)}) if seen in blurred else details
            lines.append((*shared, name_text(seen), value, own, chance))
        contexts += [data.get("context", {})] * len(readings)
    types = {"decision": "Int64", "policy_version": "Int64", "value": float, "chance": float}
    frame = pd.DataFrame(lines, columns=_COLUMNS).astype(types)
    frame["time"] = pd.to_datetime(frame["time"], unit="s", utc=True).dt.round("ms")
    columns = {_title(name, features): _feature([each.get(name) for each in contexts]) for name in features}
    return pd.concat([frame, pd.DataFrame(columns)], axis=1) if columns else frame


def open_export(source: Source, dialect: Dialect) -> Table | None:
    """None for any other table. A fault in that is for its own reader to name."""
    try:
        return Table(source, NEEDED_COLUMNS, dialect)
    except InputError:
        return None


def read_export(table: Table, actions: Iterable[Name] | None = None) -> list[Event]:
    """The events that `log_frame` was given, in order, without their times and policies. Some may have been left out.

    Names are read as those of `actions`; by default, as the log's own. An infinite level comes back as None.
    """
    optional = [name for name in ("key", "chance") if table.has(name)]
    table.read(NEEDED_COLUMNS[:2], NEEDED_COLUMNS[2:] + optional, names_in=["action", "seen"], has_totals=False)
    with refusing_damage(f"{table.path}: The exported log"):
        lines = _read_lines(table)
        lines.sort(key=lambda line: line.event)
        defining = [json.loads(line.details) for line in lines if line.kind in ("create", "add")]
        own = defining[-1]["definition"]["actions"] if defining else ()
        has_exact_names = bool(defining) and defining[0].get("export", 1) > 1
        spellings = Spellings(own if actions is None else actions, table.path, has_exact_names)
        events = [_event(list(same), spellings) for _, same in groupby(lines, lambda line: line.event)]
        if events[0].kind == "create" and "log" not in events[0].data:  # as release 0.1 exported it
            table.include(["time"])
            created = _texts(table, "time")[_numbers(table, "event").index(events[0].number)]
            events[0].data["log"] = log_id(pd.Timestamp(created).timestamp())
        return events


@contextmanager
def refusing_damage(log: str) -> Iterator[None]:
    """Around code that trusts a log's data, which may have come through a user's editor."""
    try:
        yield
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        raise InputError(f"{log} was edited or is damaged. Export it again.") from None


def name_text(name: Any) -> str | None:
    if isinstance(name, float):
        return None if math.isinf(name) else repr(name).removesuffix(".0")
    return None if name is None else str(name)


def written_number(text: str) -> float | None:
    """A comma is a decimal mark, except where it may be a thousands mark."""
    with suppress(ValueError):
        return float(text if re.search(r"[1-9]\d*,\d{3}$", text) else text.replace(",", "."))
    return None


def _action_field(kind: str) -> str:
    """The part of an event's data that is in the column "action"."""
    if kind in _WITH_ANSWERS:
        return "played"
    return "asked" if kind == "expire" else "action"


def _as_read(name: Name) -> str:
    """What a table's reader makes of a name."""
    return as_label(str(name_text(name)).strip())


def _is_plain(text: str) -> bool:
    return bool(text) and text.isprintable() and _as_read(text) == text


def _details(data: dict[str, Any], exact: dict[str, str]) -> str | None:
    data = data | {"exact": exact} if exact else data
    if not data:
        return None
    text = json.dumps(data, ensure_ascii=False)
    return text if text.isprintable() and unicodedata.is_normalized("NFC", text) else json.dumps(data)


def _title(feature: str, features: Sequence[str]) -> str:
    """Its name, unless that could be taken for one of the log's own columns."""
    title = feature
    while folded(title) in map(folded, _COLUMNS) or (title != feature and title in features):
        title = f"context.{title}"
    return title


def _feature(values: list[Any]) -> pd.Series:
    """Numbers; or text throughout if any value is a category, since a file's column has one type."""
    if any(isinstance(value, str) for value in values):
        return pd.Series(list(map(name_text, values)))
    return pd.Series(values, dtype=float)


def _read_lines(table: Table) -> list[_Line]:
    kinds = [kind[:1].lower() + kind[1:] for kind in _texts(table, "kind")]  # a spreadsheet may capitalise a word
    details = _texts(table, "details")
    is_scenario = "create" in kinds and "scenario" in json.loads(details[kinds.index("create")])["definition"]
    columns = (
        _numbers(table, "event"),
        kinds,
        _numbers(table, "decision"),
        _texts(table, "key"),
        _numbers(table, "action") if is_scenario else _texts(table, "action"),
        _texts(table, "seen"),
        _numbers(table, "value"),
        details,
        _numbers(table, "chance"),
    )
    lines = list(map(_Line._make, zip(*columns, strict=True)))
    for index, line in enumerate(lines):
        # Either slip would lose a round or a reading without a trace.
        if line.kind not in KINDS or (line.seen and line.value is None):
            place = table.place(index, "value" if line.kind in KINDS else "kind")
            raise InputError(
                f"{table.path}: {place}. Event {line.event:.0f} of the log was edited or is damaged. Export it again."
            )
    return lines


def _texts(table: Table, name: str) -> list[str]:
    return table.texts(name) if table.has(name) else [""] * len(table.rows)


def _numbers(table: Table, name: str) -> list[float | None]:
    """As we wrote them, unless a spreadsheet has saved them again with its own marks."""
    texts = _texts(table, name)
    if all(map(_AS_WRITTEN.fullmatch, set(texts))):
        return [float(text) if text else None for text in texts]
    numbers = table.numbers([name], may_be_blank=True, may_be_infinite=True)[:, 0].tolist()
    return [None if math.isnan(each) else each for each in numbers]


def _event(lines: list[_Line], spellings: Spellings) -> Event:
    """One event, which has a line for each reading."""
    first = lines[0]
    data = json.loads(first.details or "{}")
    exact = data.pop("exact", {})
    if not all(isinstance(label, str) for label in data.get("row", {}).values()):
        raise TypeError
    is_scenario = not isinstance(first.action, str)
    action = first.action if is_scenario else exact.get("action", spellings.meant_by(first.action))
    if first.kind in _WITH_ANSWERS:
        outcome = {"outcome": data.get("outcome", first.value)}
        data = {"played": action} | (outcome if is_scenario else {"readings": _readings(lines, spellings)}) | data
    elif first.action not in ("", None) or "action" in exact:
        data[_action_field(first.kind)] = action
    if first.chance is not None:
        data["chance"] = first.chance
    decision = None if first.decision is None else int(first.decision)
    return Event(int(first.event), first.kind, decision, data, key=exact.get("key", first.key) or None)


def _readings(lines: list[_Line], spellings: Spellings) -> list[list[Any]]:
    readings = []
    for line in lines:
        if line.value is not None:
            exact = json.loads(line.details).get("exact", {}) if '"exact"' in line.details else {}
            seen = exact["seen"] if "seen" in exact else spellings.meant_by(line.seen)
            readings.append([seen, number(line.value, f"A reading of event {line.event:.0f}")])
    if len({str(seen) for seen, _ in readings}) < len(readings):
        raise ValueError
    return readings
