"""One experiment's rows: its log, and the stored state that spares each call from reading the log."""

import json
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import sqlalchemy as sa

from sidebandit.errors import InputError, unknown
from sidebandit.learning.definition import Definition, from_document, policy_document
from sidebandit.live.events import RESTARTS, Event
from sidebandit.live.state import COUNTERS, State, rebuilt
from sidebandit.live.storage import statements
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.schema import events, experiments, states
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

_PAGE = 5_000


class Journal:
    """Use `state` and the queries only inside `writing` or `reading`."""

    state: State
    _connection: sa.Connection

    def __init__(self, database: Database, name: str, policy: Policy | None, scenario: Scenario | None) -> None:
        self.database, self.name, self.own_policy, self.own_scenario = database, name, policy, scenario
        self._id, self._is_current, self._unwritten = 0, False, list[dict[str, Any]]()
        self._latest: Event | None = None  # the end of the log, if this journal wrote it

    def create(self, definition: Definition) -> None:
        with self.database.transaction(write=True) as self._connection:
            row = {"name": self.name, "definition": json.dumps(definition.document())}
            try:
                self._id = self._connection.scalar(experiments.insert().returning(experiments.c.id), row)
            except sa.exc.IntegrityError:
                raise self.database.refusal(
                    f"The experiment {self.name!r} exists. Open it, or choose another name."
                ) from None
            self.state = State(definition)
            self.add("create", None, {"definition": definition.document()})
            self._flush()
            self._connection.execute(states.insert(), self._state_row() | {"experiment": self._id})

    def open(self) -> None:
        """Look the experiment up. A policy other than the stored one takes over."""
        with self.database.transaction(write=False) as self._connection:
            found = self._connection.scalar(sa.select(experiments.c.id).where(experiments.c.name == self.name))
            if found is None:
                raise self.database.refusal(str(unknown("experiment", self.name, names(self._connection))))
            self._id, wanted = found, self.own_policy
            stored = self._stored_definition()["policy"]
            self.own_policy, self.own_scenario = self._definition(wanted).own_code()
        if wanted and policy_document(wanted) | {"version": 0} != stored | {"version": 0}:
            with self.database.transaction(write=True) as self._connection:
                self._connection.execute(statements.LOCKED_STATE, {"id": self._id})
                self.redefine("policy", self._definition(wanted))
                self._store()

    @contextmanager
    def writing(self) -> Iterator[State]:
        """Events that are added inside are stored, with the state after them, or else nothing is."""
        with self.database.lock:
            with self.database.transaction(write=True) as self._connection:
                stored_events = self._catch_up(statements.LOCKED_STATE)
                if not self._is_current:
                    self.redefine("policy", self.state.agent.definition)
                self._is_current = False  # until the commit, the state in memory may be ahead of the stored one
                yield self.state
                if self.state.events != stored_events:
                    self._store()
            self._is_current = True

    @contextmanager
    def reading(self) -> Iterator[State]:
        with self.database.transaction(write=False) as self._connection:
            self._catch_up(statements.STATE)
            yield self.state

    def add(
        self, kind: str, decision: int | None, data: dict[str, Any], request: str | None = None, batch: int = 1
    ) -> None:
        event = Event(self.state.events + 1, kind, decision, data)
        self.state.apply(event)
        if kind in RESTARTS:
            self.state.restart()
        self.note(event, request, batch)

    def note(self, event: Event, request: str | None, batch: int) -> None:
        """Queue an event that the state has taken in. One with a key stands for a batch of so many."""
        data = event.data | {"batch": batch} if request and batch > 1 else event.data
        policy = self.state.agent.definition.policy if event.kind == "ask" else None
        self._latest = event
        self._unwritten.append(
            event._asdict()
            | {"experiment": self._id, "time": time.time(), "request": request, "data": json.dumps(data)}
            | {"policy": policy and policy.name, "policy_version": policy and policy.version}
        )
        if len(self._unwritten) >= _PAGE:
            self._flush()

    def redefine(self, kind: str, definition: Definition, **data: Any) -> None:
        """Change the actions or the policy. The evidence is gathered again from the log."""
        document = definition.document()
        self.state = self._evidence(definition)
        self.add(kind, None, data | {"definition": document})
        self._connection.execute(
            experiments.update().where(experiments.c.id == self._id), {"definition": json.dumps(document)}
        )

    def correct(self, decision: int | None, data: dict[str, Any]) -> None:
        """A wrong reading cannot be subtracted exactly, so the evidence is gathered again without it."""
        self.add("correct", decision, data)
        self._flush()
        self.state = self._evidence(self.state.agent.definition)
        self.state.restart()

    def rebuild(self) -> bool:
        """Replace the state by the one that follows from the log; true if they were the same."""
        before, definition, restarts = self._state_row(), self.state.agent.definition, self._restarts()
        if state := rebuilt(definition, self._log(), restarts, restarts[-1].number):
            self.state = state
            self._store()
        else:
            self.redefine("policy", definition)
        return self._state_row() == before

    def of_decision(self, decision: int) -> list[Event]:
        if (latest := self._latest) and (latest.kind, latest.decision) == ("ask", decision):
            return [latest]
        return sorted(map(_event, self.database.run(statements.OF_DECISION, {"id": self._id, "decision": decision})))

    def of_request(self, request: str | None, count: int) -> list[Event]:
        """The event with this key, and those after it up to `count`; empty if the key is new."""
        first = (
            [*map(_event, self.database.run(statements.OF_REQUEST, {"id": self._id, "request": request}))]
            if request
            else []
        )
        if not first or count <= 1:
            return first
        return self._events(
            statements.EVENTS.where(events.c.number >= first[0].number).order_by(events.c.number).limit(count)
        )

    def latest_asks(self, most: int, only_pending: bool, before: float | None = None) -> list[Event]:
        later, query = (
            events.alias(),
            statements.EVENTS.where(events.c.kind == "ask").order_by(events.c.number.desc()).limit(most),
        )
        if only_pending:
            same = (later.c.experiment == events.c.experiment) & (later.c.decision == events.c.decision)
            query = query.where(~sa.exists().where(same & (later.c.kind != "ask")))
        return self._events(query if before is None else query.where(events.c.time < before))[::-1]

    def rows(self) -> Iterator[Any]:
        """Every column of every event, in order, a page at a time."""
        last = 0
        query = (
            sa.select(events)
            .where(statements.OURS, events.c.number > sa.bindparam("last"))
            .order_by(events.c.number)
            .limit(_PAGE)
        )
        while page := self._connection.execute(query, {"id": self._id, "last": last}).all():
            yield from page
            last = page[-1].number

    def _catch_up(self, query: Any) -> int:
        """Bring the state up to the stored one, or just its evidence if another release stored it. Count the events."""
        [(*counts, memory)] = self.database.run(query, {"id": self._id})
        stored: dict[str, int] = dict(zip(COUNTERS, counts, strict=True))
        self._unwritten.clear()
        if not (self._is_current and stored["events"] == self.state.events):
            # After a call that failed, even the definition in memory may be one that was never stored.
            if not (self._is_current and stored["defined_at"] == self.state.defined_at):
                self.state = State(self._definition(None))
            self._is_current, self._latest = False, None
            self._is_current = self.state.recall(stored, memory)
            if not self._is_current:
                self.state = self._evidence(self.state.agent.definition)
        return stored["events"]

    def _definition(self, policy: Policy | None) -> Definition:
        stored = self._stored_definition()
        policy = policy or (self.own_policy if stored["policy"]["parameters"] is None else None)
        try:
            return from_document(stored, policy, self.own_scenario)
        except InputError as error:
            raise self.database.refusal(f"Experiment {self.name!r}: {error}") from None

    def _stored_definition(self) -> dict[str, Any]:
        stored = self._connection.execute(sa.select(experiments.c.definition).where(experiments.c.id == self._id))
        return dict(json.loads(stored.scalar_one()))

    def _evidence(self, definition: Definition) -> State:
        state = rebuilt(definition, self._log(), self._restarts(), None)
        assert state is not None
        return state

    def _restarts(self) -> list[Event]:
        return sorted(self._events(statements.EVENTS.where(events.c.kind.in_(sorted(RESTARTS)))))

    def _log(self) -> Iterator[Event]:
        return (_event((row.number, row.kind, row.decision, row.data)) for row in self.rows())

    def _events(self, query: Any) -> list[Event]:
        return [_event(row) for row in self._connection.execute(query, {"id": self._id})]

    def _store(self) -> None:
        row = self._state_row() | {"id": self._id}
        if len(self._unwritten) == 1 and not self.database.address.path:
            self.database.run(statements.NEW_EVENT_AND_STATE, self._unwritten.pop() | row)
        else:
            self._flush()
            self.database.run(statements.NEW_STATE, row)

    def _state_row(self) -> dict[str, Any]:
        return {**self.state.counters(), "memory": self.state.memory()}

    def _flush(self) -> None:
        if self._unwritten:
            self.database.run(statements.NEW_EVENT, *self._unwritten)
            self._unwritten.clear()


def names(connection: sa.Connection) -> list[str]:
    return sorted(connection.scalars(sa.select(experiments.c.name)))


def _event(row: Any) -> Event:
    number, kind, decision, data = row
    return Event(number, kind, decision, json.loads(data))
