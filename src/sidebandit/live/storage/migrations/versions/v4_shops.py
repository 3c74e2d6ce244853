"""Shops and their logs. Each business whose settings the page for orders had saved becomes a shop without sales."""

import json
import re
import uuid
from collections.abc import Collection
from itertools import count
from pathlib import PurePosixPath
from typing import Any

import sqlalchemy as sa
from alembic import op

from sidebandit.files.numbers import parse_levels, parse_number
from sidebandit.words import printable

revision = "4"
down_revision = "3"

_SETTINGS = "sidebandit_order_settings"
_NO_OPTIONS = ("price", "cost", "salvage", "service_level", "step", "levels", "days", "marks", "source")
_LIKE_A_NUMBER = re.compile(r"[-+\d.,'\s$€£¥%]*([eE][-+]?\d+)?")  # any other price was a column's title


def upgrade() -> None:
    shops = op.create_table(
        "sidebandit_shops",
        sa.Column("id", sa.Text, primary_key=True),
        sa.Column("name", sa.Text, nullable=False, unique=True),
        sa.Column("events", sa.BigInteger, nullable=False),
    )
    events = op.create_table(
        "sidebandit_shop_events",
        sa.Column("shop", sa.Text, sa.ForeignKey("sidebandit_shops.id"), primary_key=True),
        sa.Column("number", sa.BigInteger, primary_key=True),
        sa.Column("time", sa.Double, nullable=False),
        sa.Column("kind", sa.Text, nullable=False),
        sa.Column("data", sa.Text, nullable=False),
        sa.Column("amounts", sa.LargeBinary, nullable=False),
        sa.Column("lines", sa.LargeBinary, nullable=False),
    )
    _move_settings(shops, events)


def _move_settings(shops: sa.Table, events: sa.Table) -> None:
    """A damaged row must not lock anyone out of the experiments, so it stays where it is, and its table with it."""
    connection = op.get_bind()
    saved = sa.table(_SETTINGS, *map(sa.column, ("layout", "version", "time", "options")))
    rows = connection.execute(saved.select().order_by(saved.c.time.desc(), saved.c.layout)).all()
    names: set[str] = set()
    for row in rows:
        if row.version > 2:
            continue
        try:
            options = json.loads(row.options)
            data = _first_event(options)
        except (ValueError, TypeError, AttributeError):
            continue
        name = _name(str(options.get("source") or ""), names)
        names.add(name)
        shop = uuid.uuid4().hex
        data["migrated"] = row._asdict()
        event = {"shop": shop, "number": 1, "time": row.time, "kind": "settings", "amounts": b"", "lines": b""}
        connection.execute(shops.insert(), {"id": shop, "name": name, "events": 1})
        connection.execute(events.insert(), event | {"data": json.dumps(data)})
        connection.execute(saved.delete().where(saved.c.layout == row.layout))
    if len(names) == len(rows):
        op.drop_table(_SETTINGS)


def _first_event(saved: dict[str, Any]) -> dict[str, Any]:
    """Amounts were saved as they were typed. Version 1 had just one column of sales."""
    given = {name: value for name, value in saved.items() if value not in (None, "", [], {}) and value is not False}
    stock = {
        "levels": [float(level) for level in parse_levels(given["levels"])] if "levels" in given else None,
        "price": _amount(given.get("price")),
        "cost": _amount(given.get("cost")),
        "salvage": _amount(given.get("salvage")) or 0.0,
        "step": given.get("step"),
        "service_level": given.get("service_level"),
    }
    options = {name: value for name, value in given.items() if name not in _NO_OPTIONS}
    if isinstance(options.get("column"), str):
        options["column"] = [options["column"]]
    summary = "created the shop from the settings that the page had saved"
    return {"stock": stock, "options": options, "summary": summary, "key": None, "request": None}


def _amount(typed: Any) -> Any:
    return parse_number(typed, "An amount") if isinstance(typed, str) and _LIKE_A_NUMBER.fullmatch(typed) else typed


def _name(file: str, taken: Collection[str]) -> str:
    stem = " ".join(printable(PurePosixPath(file).stem).split())[:100].strip(". ") or "shop"
    numbered = (f"{stem} {number}" if number > 1 else stem for number in count(1))
    return next(name for name in numbered if name not in taken)
