"""Keeps a `State` in step with an experiment's log, which other threads and processes also write."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any

from sidebandit.errors import InputError
from sidebandit.learning import snapshot
from sidebandit.learning.definition import Definition, from_document, policy_document
from sidebandit.learning.state import State
from sidebandit.live import checkpoints, events, models
from sidebandit.live.amendments import AMENDMENTS, Amendments
from sidebandit.live.checkpoints import Checkpoint
from sidebandit.live.storage.log import Counts, Event, Log
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

# An import's last event, undoings and ties are filed under this id, which no decision has, so that an index finds them.
FILED = 0


class Journal:
    """Use `state`, `counts` and `log` only inside `writing` or `reading`."""

    state: State

    def __init__(self, log: Log, policy: Policy | None, scenario: Scenario | None) -> None:
        self.log, self.own_policy, self.own_scenario = log, policy, scenario
        self.counts, self._is_current, self._models = Counts(), False, models.Models(log)
        self._latest: Event | None = None  # the end of the log, if this journal wrote it
        self._is_writing = False
        self._filed: list[Event] = []
        self._filed_until = 0  # the event up to which that list is whole

    def create(self, state: State) -> None:
        with self.log.transaction(write=True):
            self.log.create(document := state.definition.document())
            self._adopt(state)
            self.note("create", None, {"definition": document})
            self._store()

    def open(self) -> None:
        """Look the experiment up. A policy other than the stored one takes over."""
        with self.log.transaction(write=False):
            self.log.find()
            stored, wanted = self.log.definition()["policy"], self.own_policy
            self.own_policy, self.own_scenario = self._definition(wanted).own_code()
        if wanted and policy_document(wanted) | {"version": 0} != stored | {"version": 0}:
            with self.log.transaction(write=True):
                self.counts, _ = self.log.snapshot(lock=True)
                self.redefine("policy", self._definition(wanted))
                self._store()

    @contextmanager
    def writing(self) -> Iterator[State]:
        """Events that are noted inside are stored, with the state after them, or else nothing is.

        One inside another is part of it, so an error inside must end the outer one too.
        """
        with self.log.database.turn():
            if self._is_writing:
                self.log.flush()
                yield self.state
                return
            with self.log.transaction(write=True):
                stored = self._catch_up(lock=True)
                if not self._is_current:
                    self.redefine("policy", self.state.definition)
                self._is_current = False  # until the commit, the state in memory may be ahead of the stored one
                self._is_writing = True
                try:
                    yield self.state
                finally:
                    self._is_writing = False
                if self.counts != stored:
                    self._store()
            self._is_current = True

    @contextmanager
    def reading(self) -> Iterator[State]:
        with self.log.transaction(write=False):
            self._catch_up(lock=False)
            yield self.state

    def note(
        self, kind: str, decision: int | None, data: dict[str, Any], request: str | None = None, batch: int = 1
    ) -> Event:
        """Log what the state has just taken in. An event with a key stands for a batch of so many."""
        data = data | {"batch": batch} if request and batch > 1 else data
        self._latest = event = Event(self.counts.events + 1, kind, decision, data, time.time(), request)
        self.counts, policy = events.counted(self.counts, event), self.state.definition.policy
        self.log.append(event, (policy.name, policy.version) if kind == "ask" else (None, None))
        if decision != FILED and self._filed_until == event.number - 1:
            self._filed_until = event.number
        if kind in events.RESTARTS and kind not in AMENDMENTS:
            events.restart(self.state, event.number)
        return event

    def redefine(self, kind: str, definition: Definition, **data: Any) -> None:
        """Change the actions or the policy. The evidence is gathered again from the log."""
        self._gather(definition)
        self.note(kind, None, data | {"definition": (document := definition.document())})
        self.log.redefine(document)

    def amend(self, first: int = 1) -> None:
        """Follows the noting of amendments to events from number `first` on.

        A reading cannot be subtracted exactly, so all since the last checkpoint before it are gathered again.
        """
        self.log.flush()
        self._gather(self.state.definition, [each for each in self._models.checkpoints() if each.counts.events < first])
        events.restart(self.state, self.counts.events)

    def rebuild(self) -> bool:
        """Replace the state by the one that follows from the log; true if they were the same."""
        before, definition = self._all_that_is_kept(), self.state.definition
        if again := events.play_again(definition, self.log.after(0), self.log.of_kinds(events.RESTARTS)):
            state, self.counts = again
            self._adopt(state)
            self._store()
        else:
            self.redefine("policy", definition)
        return self._all_that_is_kept() == before

    def of_decision(self, decision: int) -> list[Event]:
        if (latest := self._latest) and (latest.kind, latest.decision) == ("ask", decision):
            return [latest]
        return self.log.of_decision(decision)

    def filed(self) -> list[Event]:
        """The events under `FILED`. Every tell needs them, so only new ones are fetched."""
        if self._filed_until < self.counts.events:
            self.log.flush()
            self._filed += self.log.of_decision(FILED, self._filed_until)
            self._filed_until = self.counts.events
        return self._filed

    def _catch_up(self, lock: bool) -> Counts:
        """Bring the state up to the stored one, or just its evidence if another release stored it."""
        stored, content = self.log.snapshot(lock)
        if not self._is_current or stored.events < self.counts.events:
            self._filed = []
            self._filed_until = 0
        if not (self._is_current and stored == self.counts):
            # After a call that failed, even the definition in memory may be one that was never stored.
            if not (self._is_current and stored.defined_at == self.counts.defined_at):
                self._adopt(State(self._definition(None)))
            ours, (model_at, content) = self.counts, models.split(content)
            self._is_current, self._latest, self.counts = False, None, stored
            fits = snapshot.fill_from_bytes(self.state, content)
            self._is_current = fits and self._models.catch_up(self.state, ours, model_at, stored)
            if not self._is_current:
                self._gather(self.state.definition)
        return stored

    def _definition(self, policy: Policy | None) -> Definition:
        stored = self.log.definition()
        policy = policy or (self.own_policy if stored["policy"]["parameters"] is None else None)
        try:
            return from_document(stored, policy, self.own_scenario)
        except InputError as error:
            raise self.log.database.refusal(f"Experiment {self.log.name!r}: {error}") from None

    def _gather(self, definition: Definition, earlier: Iterable[Checkpoint] = ()) -> None:
        """Read the log from the first of these checkpoints, or else from its start, and take new ones on the way."""
        state, kept, end = State(definition), list(earlier), self.counts.events
        if kept and not kept[0].fill(state):
            state, kept = State(definition), []
        counts = kept[0].counts if kept else Counts()
        amendments = Amendments(self.log.of_kinds(AMENDMENTS, counts.events))
        for event in amendments.applied_to(self.log.after(counts.events)):
            if checkpoints.age_class(event.number, end) < checkpoints.age_class(counts.events, end):
                kept.insert(0, checkpoints.take(state, counts))
            events.redo(state, event)
            counts = events.counted(counts, event)
        self.counts = counts
        self._adopt(state, kept)

    def _adopt(self, state: State, earlier: Iterable[Checkpoint] = ()) -> None:
        self.state = state
        self._models.forget(earlier)

    def _all_that_is_kept(self) -> tuple[object, ...]:
        """But for the watch and the backlog, which older releases did not keep."""
        model = self.state.tracker and snapshot.model_to_bytes(self.state)
        return self.counts, snapshot.to_bytes(self.state, has_backlog=False), model

    def _store(self) -> None:
        self.log.store(self.counts, self._models.store(self.state, self.counts) + snapshot.to_bytes(self.state))
