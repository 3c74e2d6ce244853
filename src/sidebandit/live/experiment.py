"""Ask and tell on a database."""

from __future__ import annotations

import time
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from sidebandit.errors import InputError, between, listing, number, whole
from sidebandit.estimation.intervals import as_frame
from sidebandit.files.documents import PathLike
from sidebandit.learning.answers import paired_up
from sidebandit.learning.definition import Definition, define
from sidebandit.live import journal, status
from sidebandit.live.events import Event, answer_data, answer_of, as_request, checked_text
from sidebandit.live.journal import Journal
from sidebandit.live.status import Decision, Status
from sidebandit.live.storage.database import Database
from sidebandit.model.actions import Name, as_name
from sidebandit.model.feedback import Feedback
from sidebandit.model.matrix import Neighbours
from sidebandit.model.problem import Bounds
from sidebandit.policies.catalog import as_policy
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

if TYPE_CHECKING:
    import pandas as pd

MOST_AT_ONCE, _MOST_LISTED = 100_000, 100


class Experiment:
    """A `Learner` whose every call is on disk when it returns. Threads and processes may share one.

    `database` is an SQLite file's path or a PostgreSQL URL. A call waits up to `timeout` seconds for other writers.
    A fault of the database raises `StorageError`.
    """

    def __init__(self, _journal: Journal) -> None:
        """Use `create` or `open`."""
        self._journal, self.name = _journal, _journal.name

    @classmethod
    def create(
        cls,
        database: PathLike,
        name: str,
        feedback: Feedback | Scenario,
        policy: str | Policy = "ids",
        horizon: int | None = None,
        bounds: Bounds | None = None,
        seed: int = 0,
        *,
        minimize: bool = False,
        timeout: float = 60.0,
    ) -> Self:
        """Add an experiment, and the database too if it is a new file. The other arguments are `Learner`'s."""
        definition, name = define(feedback, policy, horizon, bounds, seed, minimize), checked_text(name, "The name")
        new = Journal(Database(database, timeout, create=True), name, *definition.own_code())
        new.create(definition)
        return cls(new)

    @classmethod
    def open(
        cls,
        database: PathLike,
        name: str,
        *,
        policy: str | Policy | None = None,
        scenario: Scenario | None = None,
        timeout: float = 60.0,
    ) -> Self:
        """A policy or a scenario of your own must be given again. Another policy takes over, with the evidence."""
        chosen = None if policy is None else as_policy(policy)
        found = Journal(Database(database, timeout), checked_text(name, "The name"), chosen, scenario)
        found.open()
        return cls(found)

    @staticmethod
    def names(database: PathLike) -> list[str]:
        """The experiments in a database."""
        with Database(database, 60.0).transaction(write=False) as connection:
            return journal.names(connection)

    def ask(self, available: Iterable[Name] | None = None, *, key: object = None) -> Decision:
        """The next decision. A `key` that was asked with before gets the same decision again."""
        return self.ask_many(1, available, key=key)[0]

    def ask_many(self, count: int, available: Iterable[Name] | None = None, *, key: object = None) -> list[Decision]:
        count, request = whole(count, "count", 0, MOST_AT_ONCE), as_request(key)
        with self._journal.writing() as state:
            if earlier := self._repeat(request, "ask", count, count):
                return _decisions(earlier)
            mask, asks = state.agent.mask(available), []
            names = None if mask is None else [state.agent.actions[j] for j in mask.nonzero()[0]]
            for place in range(count):
                asks.append(state.decide(names))
                self._journal.note(asks[-1], None if place else request, count)
            return _decisions(asks)

    def tell(
        self, decision: int | None, readings: Any, *, played: Name | None = None, correct: bool = False
    ) -> Decision:
        """Answer a decision, by its id; None means the only pending one. Give `played` if it was overruled.

        The same answer again counts once. A different one needs `correct=True`, where None means the last decision.
        """
        with self._journal.writing() as state:
            ask, *later = self._history(decision, correct)
            answers = [event.data for event in later if event.kind != "expire"]
            if played is None:
                played = answers[-1]["played"] if answers and correct else ask.data["action"]
            data = answer_data(state.agent, played, readings)
            if not answers:
                self._journal.add("tell", ask.decision, data if later else data | {"asked": ask.data["action"]})
            elif correct and answer_of(answers[-1]) != answer_of(data):
                self._journal.correct(ask.decision, data)
            elif answer_of(data) not in map(answer_of, answers):
                raise InputError(
                    f"Decision {ask.decision} already has the answer {answer_of(answers[-1])[1]!r:.200}. "
                    "To replace it, tell it as a correction: correct=True, or --correct."
                )
            return _decisions([ask])[0]

    def expire(self, decision: int | None = None, *, older_than: float | None = None) -> list[Decision]:
        """Give up on a pending decision, or on all that are older than so many seconds. A late answer still counts."""
        if decision is not None and older_than is not None:
            raise InputError("Give a decision or older_than, not both.")
        with self._journal.writing() as state:
            if older_than is None:
                ask, *later = self._history(decision, False)
                asks = [] if later else [ask]
            else:
                asks = self._journal.latest_asks(state.pending, True, time.time() - number(older_than, "older_than"))
            for ask in asks:
                self._journal.add("expire", ask.decision, {"asked": ask.data["action"]})
            return _decisions(asks)

    def observe(self, action: Name | None, readings: Any, *, key: object = None) -> bool:
        """As `Learner.observe`. It returns false, and adds nothing, if `key` was used before."""
        return self.observe_many([action], [readings], key=key)

    def observe_many(
        self, actions: Iterable[Name | None] | None, readings: Iterable[Any], *, key: object = None
    ) -> bool:
        """Import earlier history, all or nothing."""
        (played, answers), request = paired_up(actions, readings), as_request(key)
        with self._journal.writing() as state:
            if self._repeat(request, "observe", len(answers), 1):
                return False
            state.agent.reader.read_many(played, answers)
            for place, pair in enumerate(zip(played, answers, strict=True)):
                self._journal.add(
                    "observe", None, answer_data(state.agent, *pair), None if place else request, len(answers)
                )
            return True

    def add_action(self, name: Name, sees: Neighbours = None, seen_by: Neighbours = None) -> None:
        """As `Learner.add_action`. It reads the whole log."""
        with self._journal.writing() as state:
            if state.agent.retired_position(name) is not None and sees is None and seen_by is None:
                self._journal.add("restore", None, {"action": as_name(name)})
            else:
                self._journal.redefine(
                    "add", state.agent.definition.with_action(name, sees, seen_by), action=as_name(name)
                )

    def retire_action(self, name: Name) -> None:
        with self._journal.writing() as state:
            if not state.agent.retired[position := state.agent.check_retirement(name)]:
                self._journal.add("retire", None, {"action": state.agent.actions[position]})

    def status(self, tolerance: float = 0.0, confidence: float = 0.95) -> Status:
        """The best action is `settled` when none can be better by more than `tolerance`, in payoff a round.

        However often you look, the chance that this ever says so wrongly is at most 1 − `confidence`.
        """
        confidence, tolerance = between(confidence, "confidence", high=1), tolerance and between(tolerance, "tolerance")
        with self._journal.reading() as state:
            agent, found = state.agent, state.agent.estimates(confidence)
            shortfall = status.shortfall(found, agent)
            return Status(
                asked=state.asked,
                told=state.told,
                pending=state.pending,
                expired=state.expired,
                pending_decisions=tuple(_decisions(self._journal.latest_asks(min(state.pending, _MOST_LISTED), True))),
                best=agent.actions[found.best] if found.best >= 0 else None,
                estimates=as_frame(found, agent.definition, agent.view.evidence, agent.retired),
                shortfall=shortfall,
                settled=shortfall <= (tolerance or 0.0),
                tolerance=float(tolerance or 0.0),
                confidence=confidence,
                assumptions=status.assumptions(agent),
            )

    def to_frame(self) -> pd.DataFrame:
        """The whole log: a row for each event, or for each of its readings."""
        from sidebandit.live.export import log_frame

        with self._journal.reading():
            return log_frame(self._journal.rows())

    def rebuild(self) -> bool:
        """Work the state out again from the log, and store it. True if the stored one was the same."""
        with self._journal.writing():
            return self._journal.rebuild()

    def close(self) -> None:
        """Let go of the connection. The next call opens another."""
        self._journal.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        each, address = self._journal, self._journal.database.address
        where = address.path or address.url.render_as_string(hide_password=False)
        return _reopen, (where, self.name, each.own_policy, each.own_scenario, each.database.timeout)

    def __repr__(self) -> str:
        return f"<Experiment {self.name!r} in {self._journal.database.address.label}>"

    def _repeat(self, request: str | None, kind: str, count: int, wanted: int) -> list[Event]:
        earlier = self._journal.of_request(request, wanted)
        if earlier and (earlier[0].kind, earlier[0].data.get("batch", 1)) != (kind, count):
            raise InputError(f"The key {request} was used for a different request. Give each request its own key.")
        return earlier

    def _history(self, decision: int | None, or_last: bool) -> list[Event]:
        """A decision's events, from its ask on."""
        state = self._journal.state
        if isinstance(decision, Decision):
            decision = decision.id
        elif decision is None and or_last and state.asked and not state.pending:
            decision = state.asked
        elif decision is None:
            ids = [ask.decision for ask in self._journal.latest_asks(min(state.pending, _MOST_LISTED), True)]
            if len(ids) != 1 or or_last:
                found = f"The pending ones are: {listing(ids)}" if ids else "None is pending"
                raise InputError(f"Say which decision, by its id (the last was {state.asked}). {found}.")
            decision = ids[0]
        if not state.asked:
            raise InputError("No decision has been asked for yet. Ask first.")
        return self._journal.of_decision(whole(decision, "The decision's id", most=state.asked))


def definition_of(experiment: Experiment) -> Definition:
    with experiment._journal.reading() as state:
        return state.agent.definition


def _decisions(asks: list[Event]) -> list[Decision]:
    return [Decision(ask.decision or 0, ask.data["action"]) for ask in asks]


def _reopen(
    database: PathLike, name: str, policy: Policy | None, scenario: Scenario | None, timeout: float
) -> Experiment:
    return Experiment.open(database, name, policy=policy, scenario=scenario, timeout=timeout)
