"""The log as a table."""

import json
from collections.abc import Iterable
from typing import Any

import pandas as pd

from sidebandit.live.imports.rows import log_id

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
]


def log_frame(rows: Iterable[Any]) -> pd.DataFrame:
    """A row for each event, or for each of its readings. Names are text; `details` is JSON for all the rest."""
    lines = []
    for row in rows:
        data = json.loads(row.data)
        if row.kind == "create":
            data["log"] = log_id(row.time)
        action = (
            data.pop("action", None) if "action" in data else data.pop("played" if "played" in data else "asked", None)
        )
        readings = data.pop("readings", None) or [(None, None)]
        if isinstance(data.get("outcome"), float):
            readings = [(None, data.pop("outcome"))]
        head = row.number, row.time, row.kind, row.decision or None, row.request and json.loads(row.request)
        shared = *head, row.policy, row.policy_version, name_text(action)
        lines += [
            (*shared, name_text(seen), value, json.dumps(data, ensure_ascii=False) if data else None)
            for seen, value in readings
        ]
    frame = pd.DataFrame(lines, columns=_COLUMNS).astype(
        {"decision": "Int64", "policy_version": "Int64", "value": float}
    )
    return frame.assign(time=pd.to_datetime(frame["time"], unit="s", utc=True).dt.round("ms"))


def name_text(name: Any) -> str | None:
    if isinstance(name, float):
        return None if abs(name) == float("inf") else repr(name).removesuffix(".0")
    return None if name is None else str(name)
