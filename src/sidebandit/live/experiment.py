"""Ask and tell on a database."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from sidebandit.errors import InputError, number, whole
from sidebandit.learning.definition import Definition, define
from sidebandit.learning.state import State
from sidebandit.learning.status import Decision, Status, status_of
from sidebandit.live import decisions
from sidebandit.live.days import checked_date
from sidebandit.live.decisions import as_decision
from sidebandit.live.events import as_request, checked_text
from sidebandit.live.imports import importing
from sidebandit.live.imports.rows import ImportedTable
from sidebandit.live.imports.summaries import Import, Imported, Imports
from sidebandit.live.journal import Journal
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.log import Event, Log, names
from sidebandit.messages import Message, mention
from sidebandit.model.actions import Name, as_name
from sidebandit.model.feedback import Feedback
from sidebandit.model.matrix import Neighbours
from sidebandit.model.problem import Bounds
from sidebandit.policies.catalog import as_policy
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

if TYPE_CHECKING:
    import pandas as pd

    from sidebandit.files.documents import PathLike

MOST_AT_ONCE = 100_000


class Experiment:
    """A `Learner` whose every call is on disk when it returns. Threads and processes may share one.

    Get one from `create` or `open`. A fault of the database raises `StorageError`.
    """

    def __init__(self, _journal: Journal) -> None:
        self._journal = _journal
        self._log = _journal.log
        self.name = _journal.log.name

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
        features: Iterable[str] | int | None = None,
        drift: bool = False,
        explore: float = 0.0,
    ) -> Self:
        """Add an experiment, and the database too if it is a new file.

        Args:
            database: An SQLite file's path, or a PostgreSQL URL.
            name: The experiment's name there.
            feedback: As in `Learner`.
            policy: As in `Learner`.
            horizon: As in `Learner`.
            bounds: As in `Learner`.
            seed: As in `Learner`.
            minimize: As in `Learner`.
            timeout: The seconds that a call waits for other writers.
            features: As in `Learner`.
            drift: As in `Learner`.
            explore: As in `Learner`. Each decision's chance is logged, which `evaluate` needs.

        Returns:
            The new experiment.
        """
        definition = define(feedback, policy, horizon, bounds, seed, minimize, features, drift, explore)
        state = State(definition)
        name = checked_text(name, "name")
        new = Journal(Log(Database(database, timeout, create=True), name), *definition.own_code())
        with _closing_on_error(new):
            new.create(state)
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
        """Go on with an experiment. Code is never stored, so a policy or a scenario of your own is given again.

        Args:
            database: An SQLite file's path, or a PostgreSQL URL.
            name: The experiment's name there.
            policy: Your own policy; or another one, which takes over with the evidence.
            scenario: Your own scenario.
            timeout: The seconds that a call waits for other writers.

        Returns:
            The experiment.
        """
        chosen = None if policy is None else as_policy(policy)
        found = Journal(Log(Database(database, timeout), checked_text(name, "name")), chosen, scenario)
        with _closing_on_error(found):
            found.open()
        return cls(found)

    @staticmethod
    def names(database: PathLike) -> list[str]:
        """List the experiments in a database.

        Args:
            database: An SQLite file's path, or a PostgreSQL URL.

        Returns:
            Their names, sorted.
        """
        with Database(database, 60.0).transaction(write=False) as connection:
            return names(connection)

    def ask(
        self,
        available: Iterable[Name] | None = None,
        *,
        key: object = None,
        context: Any = None,
        feedback: Feedback | None = None,
        date: object = None,
    ) -> Decision:
        """Decide what to play next.

        Args:
            available: The actions to choose among; by default, all that are not retired.
            key: A key that was asked with before gets the same decision again: text, a number, a date, a UUID, or a
                tuple of those. With another context, feedback or date, it is refused.
            context: As in `Learner.ask`. It is stored with the decision.
            feedback: As in `Learner.ask`. It is stored too.
            date: The day that it is for, as a date or as text. An imported row of that day counts as the same round.
                By default, any date in the key.

        Returns:
            The decision's id and its action.
        """
        return self.ask_many(1, available, key=key, context=context, feedback=feedback, date=date)[0]

    def ask_many(
        self,
        count: int,
        available: Iterable[Name] | None = None,
        *,
        key: object = None,
        context: Any = None,
        feedback: Feedback | None = None,
        date: object = None,
    ) -> list[Decision]:
        """Decide a batch of plays, all or nothing.

        Args:
            count: How many; at most 100,000.
            available: As in `ask`.
            key: As in `ask`, for the whole batch.
            context: As in `ask`, for the whole batch.
            feedback: As in `ask`, for the whole batch.
            date: As in `ask`, for the whole batch.

        Returns:
            The decisions, in order.
        """
        count = whole(count, "count", 0, MOST_AT_ONCE)
        request = as_request(key)
        day = checked_date(date)
        with self._journal.writing():
            asks = decisions.ask(self._journal, count, available, request, context, feedback, day)
            return list(map(as_decision, asks))

    def tell(
        self,
        decision: int | None,
        readings: Any,
        *,
        played: Name | None = None,
        correct: bool = False,
        sigma: float | Mapping[Any, float] | None = None,
        date: object = None,
    ) -> Decision:
        """Answer a decision, whose context and feedback are on record. The same answer again counts once.

        Args:
            decision: Its id. None means the only pending one or, with `correct`, the last.
            readings: As in `Learner.tell`.
            played: What was really played, if the decision was overruled.
            correct: Replace an earlier answer. Without it, a different answer is refused.
            sigma: As in `Learner.tell`. A correction keeps the earlier answer's, unless it gives its own.
            date: As in `ask`. It replaces the decision's date.

        Returns:
            The decision that was answered.
        """
        day = checked_date(date)
        with self._journal.writing():
            found = decisions.find(self._journal, decision, correct)
            decisions.tell(self._journal, found, readings, played, correct, sigma, day)
            return as_decision(found.ask)

    def withdraw(self, decision: int) -> Decision:
        """Take back a decision's answer. It then counts as expired, and may be told again. A retry changes nothing.

        Args:
            decision: Its id.

        Returns:
            The decision.
        """
        with self._journal.writing():
            found = decisions.find(self._journal, decision, is_correction=True)
            decisions.withdraw(self._journal, found)
            return as_decision(found.ask)

    def set_date(self, decision: int | None, date: object) -> Decision:
        """Give a decision its date, or another one, whether or not it has an answer.

        Args:
            decision: Its id. None means the only pending one.
            date: As in `ask`.

        Returns:
            The decision.
        """
        day = checked_date("" if date is None else date)
        with self._journal.writing():
            found = decisions.find(self._journal, decision)
            decisions.set_date(self._journal, found, day)
            return as_decision(found.ask)

    def expire(self, decision: int | None = None, *, older_than: float | None = None) -> list[Decision]:
        """Give up on pending decisions. An answer that comes after all still counts.

        Args:
            decision: One decision's id; None means the only pending one.
            older_than: In place of that: all that were asked for more than so many seconds ago.

        Returns:
            The decisions that expired.
        """
        if decision is not None and older_than is not None:
            raise InputError(Message("Give a decision or `older_than`, not both."))
        if older_than is not None and number(older_than, "older_than") < 0:
            raise InputError(mention("older_than") + f" is {older_than!r}. Give the seconds as a number of 0 or more.")
        with self._journal.writing():
            if older_than is None:
                found = decisions.find(self._journal, decision)
                asks = [] if found.later else [found.ask]
            else:
                before = time.time() - number(older_than, "older_than")
                asks = self._log.pending_asks(self._journal.counts.pending, before)
            decisions.expire(self._journal, asks)
            return list(map(as_decision, asks))

    def observe(self, action: Name | None, readings: Any, context: Any = None, *, key: object = None) -> bool:
        """Add data that was never asked for.

        Args:
            action: As in `Learner.observe`.
            readings: As in `Learner.tell`.
            context: As in `Learner.tell`.
            key: With a key that was used before, nothing is added.

        Returns:
            Whether it was added.
        """
        return self.observe_many([action], [readings], None if context is None else [context], key=key)

    def observe_many(
        self,
        actions: Iterable[Name | None] | None,
        readings: Iterable[Any],
        contexts: Any = None,
        *,
        key: object = None,
    ) -> bool:
        """Add earlier history, all or nothing.

        Args:
            actions: As in `Learner.observe_many`.
            readings: What each round showed. With drift, the oldest comes first.
            contexts: As in `Learner.observe_many`.
            key: With a key that was used before, nothing is added.

        Returns:
            Whether it was added.
        """
        request = as_request(key)
        with self._journal.writing() as state:
            return importing.observe(self._journal, state.reader.read_history(actions, readings, contexts), request)

    def import_table(
        self,
        table: pd.DataFrame | PathLike,
        *,
        column: str | None = None,
        stocked: str | None = None,
        won: str | None = None,
        second: str | None = None,
        played: str | None = None,
        date_column: str | None = None,
        by: str | Sequence[str] | None = None,
        date_order: str | None = None,
    ) -> Imported:
        """Add a table of past rounds, all or nothing. A row that was imported before counts once, as it is now.

        Rows are known by their date and group or, without dates, by their order. This reads the whole log. With
        features, the table has a column for each.

        Args:
            table: A DataFrame or a file, with a row per round; or another experiment's `to_frame` or export.
            column: In a scenario, the column of outcomes; by default, the only one that can be.
            stocked: In a scenario, the column of the level in force.
            won: In an auction, the column that says whether it was won, or sold.
            second: For a reserve, the column of the second bid.
            played: Without a scenario, the column of the action played; by default, "action". The readings are in
                columns that are named after the actions.
            date_column: The column of dates; by default, the only one.
            by: The columns that tell apart rows of one date, such as the shop. All groups feed the one experiment.
            date_order: "dmy", "mdy" or "ymd", if the dates leave it open.

        Returns:
            How many rows were new, known and changed, what was assumed, and the import's id.
        """
        from sidebandit.live.imports.sheets import SheetFile, read_sheet
        from sidebandit.tables.history_file import HistoryFile
        from sidebandit.tables.table import Dialect

        history = HistoryFile(
            table, column, stocked, Dialect(date_column=date_column, date_order=date_order), won, second
        )
        return import_sheet(self, read_sheet(SheetFile(history, played, by), definition_of(self)))

    def imports(self) -> list[Import]:
        """List the imports that have not been undone.

        Returns:
            Each one's id, source and counts, oldest first.
        """
        with self._journal.reading():
            return Imports(self._journal).listed()

    def undo_import(self, id: int | None = None) -> Imported:
        """Take back an import, after any later ones. The log keeps both. A retry changes nothing.

        Args:
            id: From `import_table` or `imports`. None means the latest, and is refused once that is undone.

        Returns:
            How many rounds were removed (`new`), and how many have their earlier values again (`changed`).
        """
        with self._journal.writing():
            return importing.undo(self._journal, id)

    def add_action(self, name: Name, sees: Neighbours = None, seen_by: Neighbours = None) -> None:
        """Add an action, or bring back a retired one. Adding one reads the whole log.

        Args:
            name: The action's name.
            sees: As in `Learner.add_action`.
            seen_by: As in `Learner.add_action`.
        """
        with self._journal.writing() as state:
            position = state.retired_position(name)
            if position is not None and sees is None and seen_by is None:
                state.retired[position] = False
                self._journal.append("restore", None, {"action": as_name(name)})
            else:
                self._journal.redefine("add", state.definition.with_action(name, sees, seen_by), action=as_name(name))

    def retire_action(self, name: Name) -> None:
        """Never ask for an action again. Its evidence stays, and late answers still count.

        Args:
            name: The action's name.
        """
        with self._journal.writing() as state:
            position = state.check_retirement(name)
            if not state.retired[position]:
                state.retired[position] = True
                self._journal.append("retire", None, {"action": state.actions[position]})

    def status(self, tolerance: float = 0.0, confidence: float = 0.95, *, context: Any = None) -> Status:
        """Say which action is best so far, and whether that is settled.

        Args:
            tolerance: The best action is settled when none can be better by more than this, in payoff a round.
            confidence: However often you look, the chance that it is ever wrongly settled is at most 1 − this.
            context: As in `Learner.status`.

        Returns:
            The counts, the estimates, the verdict, and notes on what the readings say against its assumptions.
        """
        with self._journal.reading() as state:
            counts = self._journal.counts
            imports = Imports(self._journal)
            status = status_of(state, tolerance, confidence, context)
            warning = imports.drift_warning(state.definition)
            if warning:
                status = replace(status, settled=False, notes=(warning, *status.notes))
            return replace(
                status,
                asked=counts.asked,
                told=counts.told,
                pending=counts.pending,
                expired=counts.expired,
                pending_decisions=tuple(map(as_decision, decisions.latest_pending(self._journal))),
                imported=imports.rounds(),
            )

    def to_frame(self) -> pd.DataFrame:
        """Read the whole log.

        Returns:
            A row for each event, or for each of its readings. With features, there is a column for each.
        """
        from sidebandit.live.export import log_frame

        with self._journal.reading() as state:
            features = state.definition.features
            return log_frame(self._log.after(0), state.actions, features.names if features else ())

    def rebuild(self) -> bool:
        """Work the state out again from the log, and store it.

        Returns:
            Whether the stored one was the same.
        """
        with self._journal.writing():
            return self._journal.rebuild()

    def close(self) -> None:
        """Let go of the connection. The next call opens another."""
        self._log.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        journal = self._journal
        address = self._log.database.address
        where = address.path or address.url.render_as_string(hide_password=False)
        return _reopen, (where, self.name, journal.own_policy, journal.own_scenario, self._log.database.timeout)

    def __repr__(self) -> str:
        return f"<Experiment {self.name!r} in {self._log.database.address.label}>"


def definition_of(experiment: Experiment) -> Definition:
    with experiment._journal.reading() as state:
        return state.definition


def played_in(experiment: Experiment, decision: int) -> Name:
    """By the decision's latest answer, which it must have."""
    with experiment._journal.reading():
        answer = decisions.find(experiment._journal, decision).answer
        assert answer
        played: Name = answer.data["played"]
        return played


def whole_log(experiment: Experiment) -> list[Event]:
    with experiment._journal.reading():
        return list(experiment._log.after(0))


@contextmanager
def together(experiment: Experiment) -> Iterator[Definition]:
    """The asks, tells and expiries inside are one transaction. An error from any of them must end it."""
    with experiment._journal.writing() as state:
        yield state.definition


def events_of(experiment: Experiment, decision: int) -> list[Event]:
    """From its ask on, which has its latest date. Call it inside `together`."""
    experiment._log.flush()
    found = decisions.find(experiment._journal, decision)
    return [found.ask, *found.later]


def decision_events(experiment: Experiment, decision: int) -> list[Event]:
    """As `events_of`, by itself and without holding up writers."""
    with experiment._journal.reading():
        return events_of(experiment, decision)


def import_sheet(experiment: Experiment, sheet: ImportedTable) -> Imported:
    with experiment._journal.writing():
        return importing.add(experiment._journal, sheet)


@contextmanager
def _closing_on_error(journal: Journal) -> Iterator[None]:
    """Or the error's traceback would keep the connection open."""
    try:
        yield
    except BaseException:
        journal.log.database.close()
        raise


def _reopen(
    database: PathLike, name: str, policy: Policy | None, scenario: Scenario | None, timeout: float
) -> Experiment:
    return Experiment.open(database, name, policy=policy, scenario=scenario, timeout=timeout)
