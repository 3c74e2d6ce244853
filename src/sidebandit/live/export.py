"""The log as a table."""

import json
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import pandas as pd

from sidebandit.live.imports.rows import log_id
from sidebandit.model.actions import Name
from sidebandit.tables.cells import as_label
from sidebandit.tables.layout import folded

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


def log_frame(rows: Iterable[Any], actions: Sequence[Name], features: Sequence[str] = ()) -> pd.DataFrame:
    """A row for each event, or for each of its readings. Names are text; `details` is JSON for all the rest."""
    lines, contexts = [], []
    alike = Counter(map(as_read, actions))
    # What a table would change, or take for another name, is spelt out in the details too.
    blurred: set[Name] = {name for name in actions if not isinstance(name, str) and alike[as_read(name)] > 1}
    blurred |= {name for name in actions if isinstance(name, str) and not _is_plain(name)}
    for row in rows:
        data = json.loads(row.data)
        if row.kind == "create":
            data |= {"log": log_id(row.time), "export": VERSION}
        action = (
            data.pop("action", None) if "action" in data else data.pop("played" if "played" in data else "asked", None)
        )
        readings = data.pop("readings", None) or [(None, None)]
        if isinstance(data.get("outcome"), float):
            readings = [(None, data.pop("outcome"))]
        key = row.request and json.loads(row.request)
        exact = {"key": key} if key and not _is_plain(key) else {}
        if action in blurred:
            exact["action"] = str(action)
        head = row.number, row.time, row.kind, row.decision or None, key
        shared = *head, row.policy, row.policy_version, name_text(action)
        chance = data.pop("chance", None)
        details = _details(data, exact)
        for seen, value in readings:
            own = _details(data, exact | {"seen": str(seen)}) if seen in blurred else details
            lines.append((*shared, name_text(seen), value, own, chance))
        contexts += [data.get("context", {})] * len(readings)
    frame = pd.DataFrame(lines, columns=_COLUMNS).astype(
        {"decision": "Int64", "policy_version": "Int64", "value": float, "chance": float}
    )
    frame["time"] = pd.to_datetime(frame["time"], unit="s", utc=True).dt.round("ms")
    columns = {_title(name, features): _feature([each.get(name) for each in contexts]) for name in features}
    return pd.concat([frame, pd.DataFrame(columns)], axis=1) if columns else frame


def as_read(name: Name) -> str:
    """What a table's reader makes of a name."""
    return as_label(str(name_text(name)).strip())


def _is_plain(text: str) -> bool:
    return bool(text) and text.isprintable() and as_read(text) == text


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


def name_text(name: Any) -> str | None:
    if isinstance(name, float):
        return None if abs(name) == float("inf") else repr(name).removesuffix(".0")
    return None if name is None else str(name)
