"""The options that the page for orders last used, for each layout of a sales file."""

import json
import time
from contextlib import closing
from typing import Any

import sqlalchemy as sa

from sidebandit.live.storage.database import Database
from sidebandit.live.storage.schema import order_settings

VERSION = 2  # version 1's options are the same, without "marks"
MOST_RECALLED = 200
_TIMEOUT = 5.0  # seconds

# One statement, since two first saves may race. Both databases spell it alike.
_SAVE = sa.text(
    "INSERT INTO sidebandit_order_settings (layout, version, time, options) "
    "VALUES (:layout, :version, :time, :options) "
    "ON CONFLICT (layout) DO UPDATE SET version = excluded.version, time = excluded.time, options = excluded.options"
)


def recall(database: str) -> dict[str, dict[str, Any]]:
    """By layout, the latest first."""
    known = order_settings.select().where(order_settings.c.version <= VERSION)
    with closing(Database(database, _TIMEOUT)) as opened, opened.transaction(write=False) as connection:
        rows = connection.execute(known.order_by(order_settings.c.time.desc()).limit(MOST_RECALLED)).all()
    return {row.layout: json.loads(row.options) for row in rows}


def remember(database: str, layout: str, options: dict[str, Any]) -> None:
    row = {"layout": layout, "version": VERSION, "time": time.time(), "options": json.dumps(options)}
    with closing(Database(database, _TIMEOUT)) as opened, opened.transaction(write=True) as connection:
        connection.execute(_SAVE, row)
