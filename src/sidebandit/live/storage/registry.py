"""Which experiments a database has, and removing one.

A draft, which is still taking in its history, and a deleted experiment each have a name that no user can give. The
deleted one keeps its bare row, or SQLite would give its id to the next, into which an open handle would then write.
"""

import json
import time
import uuid
from typing import Any

import sqlalchemy as sa

from sidebandit.live.storage.database import ROWS_IN_BATCH, Database
from sidebandit.live.storage.schema import events, experiments, states

_HIDDEN = "\t"
_DRAFT = _HIDDEN + "draft "
_DELETED = _HIDDEN + "deleted "
_ABANDONED = 24 * 3600  # seconds, after which a draft's author is taken for dead


def names(connection: sa.Connection) -> list[str]:
    return sorted(name for name in connection.scalars(sa.select(experiments.c.name)) if not name.startswith(_HIDDEN))


def draft_name() -> str:
    return f"{_DRAFT}{time.time():.0f} {uuid.uuid4().hex}"


def is_deleted(name: str | None) -> bool:
    return name is not None and name.startswith(_DELETED)


def overview(connection: sa.Connection) -> list[dict[str, Any]]:
    """By name: each one's definition and counts, when it was `created` and last `changed`, and if it `has_history`.

    That last is looked up only before the first decision, while the log is short or begins with history.
    """

    def time_of(number: Any) -> Any:
        event = (events.c.experiment == experiments.c.id) & (events.c.number == number)
        return sa.select(events.c.time).where(event).correlate(experiments, states).scalar_subquery()

    has_history = sa.exists().where(events.c.experiment == experiments.c.id, events.c.kind == "observe")
    query = sa.select(
        *experiments.c["name", "definition"],
        *states.c["asked", "told", "expired"],
        sa.case((states.c.asked == 0, has_history)).label("has_history"),
        time_of(1).label("created"),
        time_of(states.c.events).label("changed"),
    ).join_from(experiments, states)
    rows = [row._asdict() for row in connection.execute(query) if not row.name.startswith(_HIDDEN)]
    return [row | {"definition": json.loads(row["definition"])} for row in sorted(rows, key=lambda row: row["name"])]


def mark_deleted(connection: sa.Connection, id: int) -> None:
    """It is gone once this commits. `sweep` then erases its log."""
    connection.execute(states.delete().where(states.c.experiment == id))
    # One who may not erase the log is refused here, with nothing changed.
    connection.execute(events.delete().where(events.c.experiment == id, events.c.number == 1))
    bare = {"name": f"{_DELETED}{id}", "definition": "{}", "model": None}
    connection.execute(experiments.update().where(experiments.c.id == id), bare)


def sweep(database: Database) -> None:
    """Erase the logs of deleted experiments, with whatever a killed deletion or creation has left."""
    with database.transaction(write=True) as connection:
        for id, name in connection.execute(sa.select(*experiments.c["id", "name"])).all():
            if name.startswith(_DRAFT) and float(name.split()[1]) < time.time() - _ABANDONED:
                mark_deleted(connection, id)
        has_log = sa.exists().where(events.c.experiment == experiments.c.id)
        left = connection.scalars(sa.select(experiments.c.id).where(experiments.c.name.startswith(_DELETED), has_log))
        ids = left.all()
    for id in ids:
        erase(database, id)


def erase(database: Database, id: int, first: int = 1, last: int = 2**62) -> None:
    """Remove these events, a batch at a time."""
    wanted = sa.select(events.c.number).where(events.c.experiment == id, events.c.number.between(first, last))
    batch = events.delete().where(events.c.experiment == id, events.c.number.in_(wanted.limit(ROWS_IN_BATCH)))
    count = ROWS_IN_BATCH
    while count == ROWS_IN_BATCH:
        with database.batch() as connection:
            count = connection.execute(batch).rowcount
