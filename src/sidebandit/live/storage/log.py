"""One experiment's rows: its log, its definition, and the snapshot that spares each call from reading the log."""

import itertools
import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import sqlalchemy as sa

from sidebandit.errors import StorageError, unknown
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.schema import events, experiments, states

_PAGE = 5_000

# The statements that most calls run, built once. The parameter `id` is the experiment's.
_EVENT_COLUMNS = "number", "kind", "decision", "data", "time", "request", "policy", "policy_version"
_EVENTS = sa.select(*events.c[_EVENT_COLUMNS]).where(events.c.experiment == sa.bindparam("id"))
_OF_DECISION = _EVENTS.where(events.c.decision == sa.bindparam("decision"), events.c.number > sa.bindparam("after"))
_OF_REQUEST = _EVENTS.where(events.c.request == sa.bindparam("request"))
_BETWEEN = _EVENTS.where(events.c.number.between(sa.bindparam("first"), sa.bindparam("last"))).order_by(events.c.number)
_NEW_EVENT = events.insert().values({column: sa.bindparam(column.name) for column in events.c})

_STATE_COLUMNS = "events", "defined_at", "asked", "told", "expired", "memory"
_OUR_STATE = states.c.experiment == sa.bindparam("id")
_STATE = sa.select(*states.c[_STATE_COLUMNS]).where(_OUR_STATE)
_LOCKED_STATE = _STATE.with_for_update()
_NEW_STATE = states.update().where(_OUR_STATE).values({name: sa.bindparam(name) for name in _STATE_COLUMNS})
_NEW_EVENT_AND_STATE = _NEW_STATE.add_cte(_NEW_EVENT.cte())  # PostgreSQL alone; it saves a trip to the server


class Event(NamedTuple):
    number: int
    kind: str
    decision: int | None
    data: dict[str, Any]
    time: float = 0.0  # in seconds since 1970
    key: str | None = None
    policy: str | None = None  # the one that made a decision
    policy_version: int | None = None


class LogCounts(NamedTuple):
    """What a log adds up to, in the order of `_STATE_COLUMNS`."""

    events: int = 0
    defined_at: int = 0  # the event that last changed the definition
    asked: int = 0
    told: int = 0
    expired: int = 0

    @property
    def pending(self) -> int:
        return self.asked - self.told - self.expired


class Log:
    """Use every other method only inside `transaction`."""

    _connection: sa.Connection

    def __init__(self, database: Database, name: str) -> None:
        self.database = database
        self.name = name
        self._id = 0
        self._unwritten: list[dict[str, Any]] = []
        self._created: float | None = None
        self._checked: sa.Connection | None = None

    @contextmanager
    def transaction(self, write: bool) -> Iterator[None]:
        with self.database.transaction(write) as self._connection:
            self._unwritten.clear()
            if self._id and self._checked is not self._connection:
                self._check_is_same()
            yield

    def create(self, definition: dict[str, Any]) -> None:
        row = {"name": self.name, "definition": json.dumps(definition)}
        try:
            self._id = self._connection.scalar(experiments.insert().returning(experiments.c.id), row)
        except sa.exc.IntegrityError:
            raise self.database.refusal(
                f"The experiment {self.name!r} exists. Open it, or choose another name."
            ) from None
        self._connection.execute(states.insert(), _state_row(LogCounts(), b"") | {"experiment": self._id})

    def find(self) -> None:
        found = self._connection.scalar(sa.select(experiments.c.id).where(experiments.c.name == self.name))
        if found is None:
            raise self.database.refusal(str(unknown("experiment", self.name, names(self._connection))))
        self._id = found
        self._created = self._time_of_creation()
        self._checked = self._connection

    def definition(self) -> dict[str, Any]:
        stored = self._connection.execute(sa.select(experiments.c.definition).where(experiments.c.id == self._id))
        return dict(json.loads(stored.scalar_one()))

    def redefine(self, definition: dict[str, Any]) -> None:
        update = experiments.update().where(experiments.c.id == self._id)
        self._connection.execute(update, {"definition": json.dumps(definition)})

    def checkpoints(self) -> bytes:
        stored = self._connection.execute(sa.select(experiments.c.model).where(experiments.c.id == self._id))
        return bytes(stored.scalar_one() or b"")

    def store_checkpoints(self, content: bytes) -> None:
        self._connection.execute(experiments.update().where(experiments.c.id == self._id), {"model": content})

    def snapshot(self, lock: bool) -> tuple[LogCounts, bytes]:
        """With `lock`, other writers wait until the transaction ends."""
        [(*counts, content)] = self.database.run(_LOCKED_STATE if lock else _STATE, {"id": self._id})
        return LogCounts(*counts), content

    def append(self, event: Event) -> None:
        if event.number == 1:
            self._created = event.time
        self._unwritten.append(
            {
                "experiment": self._id,
                "number": event.number,
                "time": event.time,
                "kind": event.kind,
                "decision": event.decision,
                "request": event.key and json.dumps(event.key),
                "policy": event.policy,
                "policy_version": event.policy_version,
                "data": json.dumps(event.data),
            }
        )
        if len(self._unwritten) >= _PAGE:
            self.flush()

    def flush(self) -> None:
        """Let the queries see what was appended."""
        if self._unwritten:
            self.database.run(_NEW_EVENT, *self._unwritten)
            self._unwritten.clear()

    def store(self, counts: LogCounts, snapshot: bytes) -> None:
        """Write what was appended, and the state after it."""
        row = _state_row(counts, snapshot) | {"id": self._id}
        if len(self._unwritten) == 1 and not self.database.address.path:
            self.database.run(_NEW_EVENT_AND_STATE, self._unwritten.pop() | row)
        else:
            self.flush()
            self.database.run(_NEW_STATE, row)

    def after(self, number: int) -> Iterator[Event]:
        """In order, a page at a time."""
        for first in itertools.count(number + 1, _PAGE):
            page = self.between(first, first + _PAGE - 1)
            yield from page
            if len(page) < _PAGE:  # the numbers have no gaps
                return

    def between(self, first: int, last: int) -> list[Event]:
        return [*map(_event, self.database.run(_BETWEEN, {"id": self._id, "first": first, "last": last}))]

    def of_decision(self, decision: int, after: int = 0) -> list[Event]:
        wanted = {"id": self._id, "decision": decision, "after": after}
        return sorted(map(_event, self.database.run(_OF_DECISION, wanted)))

    def of_request(self, key: str, count: int) -> list[Event]:
        """The event with this key, and those after it up to `count`; empty if the key is new."""
        request = json.dumps(key)
        first = [*map(_event, self.database.run(_OF_REQUEST, {"id": self._id, "request": request}))]
        if not first or count <= 1:
            return first
        later = _EVENTS.where(events.c.number >= first[0].number)
        return self._events(later.order_by(events.c.number).limit(count))

    def of_requests_between(self, low: str, high: str) -> list[Event]:
        """The events with keys in a range. The database's own collation decides what lies between."""
        return self._events(_EVENTS.where(events.c.request.between(json.dumps(low), json.dumps(high))))

    def of_kinds(self, kinds: Iterable[str], after: int = 0) -> list[Event]:
        return sorted(self._events(_EVENTS.where(events.c.kind.in_(sorted(kinds)), events.c.number > after)))

    def pending_asks(self, most: int, before: float | None = None) -> list[Event]:
        """The latest ones, oldest first."""
        later = events.alias()
        same = (later.c.experiment == events.c.experiment) & (later.c.decision == events.c.decision)
        is_ended = sa.exists().where(same, later.c.kind.in_(["tell", "expire"]))
        query = _EVENTS.where(events.c.kind == "ask", ~is_ended)
        if before is not None:
            query = query.where(events.c.time < before)
        return self._events(query.order_by(events.c.number.desc()).limit(most))[::-1]

    def _time_of_creation(self) -> float | None:
        return next((event.time for event in self.between(1, 1)), None)

    def _check_is_same(self) -> None:
        """A new connection may lead to another database, in which our id is another experiment's."""
        if self._time_of_creation() != self._created:
            raise StorageError(
                f"{self.database.address.label}: The database was replaced by one without this experiment. Nothing "
                "was changed; put it back, or open the experiment again."
            )
        self._checked = self._connection

    def _events(self, query: Any) -> list[Event]:
        return [_event(row) for row in self._connection.execute(query, {"id": self._id})]


def names(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(experiments.c.name)))


def _state_row(counts: LogCounts, snapshot: bytes) -> dict[str, Any]:
    return dict(zip(_STATE_COLUMNS, (*counts, snapshot), strict=True))


def _event(row: Any) -> Event:
    number, kind, decision, data, time, request, policy, version = row
    return Event(number, kind, decision, json.loads(data), time, request and json.loads(request), policy, version)
