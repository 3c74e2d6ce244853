"""Ask and tell on a database."""

from __future__ import annotations

import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

from sidebandit.errors import ConflictError, InputError, NotFoundError, listing, number, whole
from sidebandit.estimation.outcomes.foresight import check_rounds
from sidebandit.learning.definition import Definition, define
from sidebandit.learning.rounds.answers import check_cut_offs_marked
from sidebandit.learning.rounds.graphs import MOST_LINKS, Graph
from sidebandit.learning.state import State
from sidebandit.learning.status import Decision, Status, status_of
from sidebandit.live import answers
from sidebandit.live.answers import Record
from sidebandit.live.days import checked_date
from sidebandit.live.events import as_request, checked_text, context_data, data_of, draw_data
from sidebandit.live.imports import ledger
from sidebandit.live.imports.moves import note_on_move
from sidebandit.live.imports.rows import Sheet
from sidebandit.live.imports.standing import Imports
from sidebandit.live.journal import Journal
from sidebandit.live.status import Import, Imported
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.log import Event, Log, names
from sidebandit.model.actions import Name, as_name
from sidebandit.model.feedback import Feedback
from sidebandit.model.matrix import Neighbours
from sidebandit.model.problem import Bounds
from sidebandit.model.round import unanswered
from sidebandit.policies.catalog import as_policy
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

if TYPE_CHECKING:
    import pandas as pd

    from sidebandit.files.documents import PathLike

MOST_AT_ONCE, _MOST_LISTED = 100_000, 100


class Experiment:
    """A `Learner` whose every call is on disk when it returns. Threads and processes may share one.

    Get one from `create` or `open`. A fault of the database raises `StorageError`.
    """

    def __init__(self, _journal: Journal) -> None:
        self._journal, self._log, self.name = _journal, _journal.log, _journal.log.name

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
        state, name = State(definition), checked_text(name, "The name")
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
        found = Journal(Log(Database(database, timeout), checked_text(name, "The name")), chosen, scenario)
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
        count, request, journal = whole(count, "count", 0, MOST_AT_ONCE), as_request(key), self._journal
        day = checked_date(date)
        with journal.writing() as state:
            values, graph = state.reader.values(context), state.reader.graph(feedback)
            given = context_data(values, state.definition) | _graph_data(graph, count, state)
            if day:
                given["date"] = day
            if earlier := self._repeat(request, "ask", count, count):
                if any(earlier[0].data.get(part) != given.get(part) for part in ("context", "feedback", "date")):
                    raise ConflictError(
                        f'The key "{request}" was used with another context or feedback, or for another date. '
                        "Give each request its own key."
                    )
                return _decisions(earlier)
            row = state.reader.context(values)
            mask, asks = state.mask(available), []
            limit = {} if mask is None else {"available": [state.actions[j] for j in mask.nonzero()[0]]}
            for place in range(count):
                data = draw_data(state.draw(mask, row, graph), state) | limit | given
                asks.append(journal.note("ask", journal.counts.asked + 1, data, None if place else request, count))
            return _decisions(asks)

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
            record = self._history(decision, correct)
            answers.tell(self._journal, record, readings, played, correct, sigma, day)
            return _decisions([record.ask])[0]

    def withdraw(self, decision: int) -> Decision:
        """Take back a decision's answer. It then counts as expired, and may be told again. A retry changes nothing.

        Args:
            decision: Its id.

        Returns:
            The decision.
        """
        with self._journal.writing():
            record = self._history(decision, True)
            answers.withdraw(self._journal, record)
            return _decisions([record.ask])[0]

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
            record = self._history(decision, False)
            answers.set_date(self._journal, record, day)
            return _decisions([record.ask])[0]

    def expire(self, decision: int | None = None, *, older_than: float | None = None) -> list[Decision]:
        """Give up on pending decisions. An answer that comes after all still counts.

        Args:
            decision: One decision's id; None means the only pending one.
            older_than: In place of that: all that were asked for more than so many seconds ago.

        Returns:
            The decisions that expired.
        """
        if decision is not None and older_than is not None:
            raise InputError("Give a decision or older_than, not both.")
        if older_than is not None and number(older_than, "older_than") < 0:
            raise InputError(f"older_than is {older_than!r}. Give the seconds as a number of 0 or more.")
        with self._journal.writing() as state:
            if older_than is None:
                ask, later = self._history(decision, False)
                asks = [] if later else [ask]
            else:
                before = time.time() - number(older_than, "older_than")
                asks = self._log.pending_asks(self._journal.counts.pending, before)
            for ask in asks:
                state.apply(round_ := unanswered(state.names.position(ask.data["action"])))
                self._journal.note("expire", ask.decision, data_of(round_, state.definition))
            return _decisions(asks)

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
            rounds = state.reader.read_history(actions, readings, contexts)
            check_cut_offs_marked(state.definition.scenario, rounds)
            if self._repeat(request, "observe", len(rounds), 1):
                return False
            check_rounds(state.definition.censorings, rounds, state.definition.drift)
            for place, round_ in enumerate(rounds):
                state.apply(round_)
                data = data_of(round_, state.definition)
                self._journal.note("observe", None, data, None if place else request, len(rounds))
            return True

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
            return ledger.undo(self._journal, id)

    def add_action(self, name: Name, sees: Neighbours = None, seen_by: Neighbours = None) -> None:
        """Add an action, or bring back a retired one. Adding one reads the whole log.

        Args:
            name: The action's name.
            sees: As in `Learner.add_action`.
            seen_by: As in `Learner.add_action`.
        """
        with self._journal.writing() as state:
            if (position := state.retired_position(name)) is not None and sees is None and seen_by is None:
                state.retired[position] = False
                self._journal.note("restore", None, {"action": as_name(name)})
            else:
                self._journal.redefine("add", state.definition.with_action(name, sees, seen_by), action=as_name(name))

    def retire_action(self, name: Name) -> None:
        """Never ask for an action again. Its evidence stays, and late answers still count.

        Args:
            name: The action's name.
        """
        with self._journal.writing() as state:
            if not state.retired[position := state.check_retirement(name)]:
                state.retired[position] = True
                self._journal.note("retire", None, {"action": state.actions[position]})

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
            moved = note_on_move(imports, state.definition)
            return replace(
                replace(status, settled=False, notes=(moved, *status.notes)) if moved else status,
                asked=counts.asked,
                told=counts.told,
                pending=counts.pending,
                expired=counts.expired,
                pending_decisions=tuple(_decisions(self._latest_pending())),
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
            return log_frame(self._log.rows(), state.actions, features.names if features else ())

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
        each, address = self._journal, self._log.database.address
        where = address.path or address.url.render_as_string(hide_password=False)
        return _reopen, (where, self.name, each.own_policy, each.own_scenario, self._log.database.timeout)

    def __repr__(self) -> str:
        return f"<Experiment {self.name!r} in {self._log.database.address.label}>"

    def _repeat(self, request: str | None, kind: str, count: int, wanted: int) -> list[Event]:
        earlier = self._log.of_request(request, wanted) if request else []
        if earlier and (earlier[0].kind, earlier[0].data.get("batch", 1)) != (kind, count):
            raise ConflictError(f'The key "{request}" was used for a different request. Give each request its own key.')
        return earlier

    def _latest_pending(self) -> list[Event]:
        return self._log.pending_asks(min(self._journal.counts.pending, _MOST_LISTED))

    def _history(self, decision: int | None, or_last: bool) -> Record:
        counts = self._journal.counts
        if isinstance(decision, Decision):
            decision = decision.id
        elif decision is None and or_last and counts.asked and not counts.pending:
            decision = counts.asked
        elif decision is None:
            ids = [ask.decision for ask in self._latest_pending()]
            if len(ids) != 1 or or_last:
                found = f"The pending ones are: {listing(ids)}" if ids else "None is pending"
                raise InputError(f"Say which decision, by its id (the last was {counts.asked}). {found}.")
            decision = ids[0]
        if not counts.asked:
            raise NotFoundError("No decision has been asked for yet. Ask first.")
        try:
            checked = whole(decision, "The decision's id", most=counts.asked)
        except InputError as error:
            raise NotFoundError(error) from None
        return Record.of(self._journal.of_decision(checked))


def definition_of(experiment: Experiment) -> Definition:
    with experiment._journal.reading() as state:
        return state.definition


def played_in(experiment: Experiment, decision: int) -> Name:
    """By the decision's latest answer."""
    with experiment._journal.reading():
        played: Name = experiment._history(decision, False).answers[-1].data["played"]
        return played


@contextmanager
def together(experiment: Experiment) -> Iterator[Definition]:
    """The asks, tells and expiries inside are one transaction. An error from any of them must end it."""
    with experiment._journal.writing() as state:
        yield state.definition


def events_of(experiment: Experiment, decision: int) -> list[Event]:
    """From its ask on, which has its latest date. Call it inside `together`."""
    experiment._log.flush()
    ask, later = experiment._history(decision, False)
    return [ask, *later]


def decision_events(experiment: Experiment, decision: int) -> list[Event]:
    """As `events_of`, by itself and without holding up writers."""
    with experiment._journal.reading():
        return events_of(experiment, decision)


def import_sheet(experiment: Experiment, sheet: Sheet) -> Imported:
    with experiment._journal.writing():
        return ledger.add(experiment._journal, sheet)


@contextmanager
def _closing_on_error(journal: Journal) -> Iterator[None]:
    """Or the error's traceback would keep the connection open."""
    try:
        yield
    except BaseException:
        journal.log.database.close()
        raise


def _graph_data(graph: Graph | None, count: int, state: State) -> dict[str, Any]:
    if graph and count * len(graph.seen) > MOST_LINKS:
        raise InputError(
            f"Each of the {count:,} decisions would store {len(graph.seen):,} links; the limit is {MOST_LINKS:,} in "
            "all. Ask for fewer at a time."
        )
    return {"feedback": graph.edges(state.actions)} if graph else {}


def _decisions(asks: list[Event]) -> list[Decision]:
    return [Decision(ask.decision or 0, ask.data["action"]) for ask in asks]


def _reopen(
    database: PathLike, name: str, policy: Policy | None, scenario: Scenario | None, timeout: float
) -> Experiment:
    """Pickles name this function, so it stays here under this name."""
    return Experiment.open(database, name, policy=policy, scenario=scenario, timeout=timeout)
