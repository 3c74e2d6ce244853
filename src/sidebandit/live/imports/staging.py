"""An import that leaves other writers their turns, and is still all or nothing.

It is planned from one moment's log, without a lock. A "stage" event then sets numbers aside for its events, which are
written in batches, and which no reader sees. The state with them is gathered aside, and kept up with the decisions that
go on meanwhile. One short transaction at last stores that state with a "commit" event, from which on the rows count.
"""

import time
from collections import defaultdict
from contextlib import closing, suppress
from itertools import islice
from typing import Any

from sidebandit.errors import InputError, StorageError
from sidebandit.live.amendments import AMENDMENTS
from sidebandit.live.answers import DecisionEvents
from sidebandit.live.checkpoints import Checkpoint
from sidebandit.live.imports import importing
from sidebandit.live.imports.duplicates import Duplicates, searched_days
from sidebandit.live.imports.importing import Plan
from sidebandit.live.imports.rows import ImportedTable, Row, dated, told_row
from sidebandit.live.imports.summaries import Imported, ImportIndex
from sidebandit.live.journal import Journal
from sidebandit.live.storage.log import OF_IMPORTS, Event, Span

MOST_AT_ONCE = 1_000  # events of the log and rows of the table, which one transaction takes in soon enough
_ATTEMPTS = 3  # after which an import that others keep overtaking makes them wait
_ROUNDS = 10  # of catching up
_FEW = 200  # events, which are caught up with under the lock


class _OvertakenError(Exception):
    """Another import, an undoing or a new definition came first, so the plan no longer holds."""


def add(journal: Journal, sheet: ImportedTable) -> Imported:
    """Call it outside `reading` and `writing`."""
    with journal.reading():
        is_long = journal.counts.events + len(sheet.rows) > MOST_AT_ONCE
    for _ in range(_ATTEMPTS if is_long else 0):
        # With a connection of its own, since the threads that share a journal take turns at that one's.
        own = Journal(journal.log.twin(), journal.own_policy, journal.own_scenario)
        with closing(own.log.database), suppress(_OvertakenError):
            return _StagedImport(own, sheet).run()
    with journal.writing():
        return importing.write(journal, importing.plan(journal, sheet))


class _StagedImport:
    def __init__(self, journal: Journal, sheet: ImportedTable) -> None:
        self._journal = journal
        with journal.reading():
            self._plan: Plan = importing.plan(journal, sheet)
            self._premises = _premises(journal)
        self._seen = self._plan.first - 1  # the last event that was allowed for
        self._checkpoints: list[Checkpoint] = []  # of the state with the import
        self._told: dict[int, Row] = {}  # the decisions answered meanwhile that may be for an imported day
        self._loosened: set[int] = set()  # those that were withdrawn or given another date meanwhile
        self._by_day: dict[str | None, list[Row]] = defaultdict(list)
        for row in dated(self._plan.history):
            self._by_day[row.day].append(row)

    def run(self) -> Imported:
        if not self._plan.events:
            return self._plan.result(None)
        log = self._journal.log
        self._span = self._stage()
        try:
            log.write_staged(self._events())
            id, abandoned = self._catch_up_and_commit()
        except (_OvertakenError, InputError):
            self._erase([self._span])
            raise
        self._erase(abandoned)
        return self._plan.result(id)

    def _stage(self) -> Span:
        with self._journal.writing():
            self._check_premises()
            return self._journal.set_aside(len(self._plan.events))

    def _events(self) -> list[Event]:
        """With the numbers that they have now, and not those that were planned."""
        kind, data = self._plan.events[-1]
        data = data | {"import": data["import"] | {"first": self._span.first}}
        if kind == "tie":
            data["rows"] = [(self._moved(row), decision) for row, decision in data["rows"]]
        now = time.time()
        rows = enumerate(self._plan.events[:-1], self._span.first)
        last = Event(self._span.last, kind, OF_IMPORTS, data, now)
        return [*(Event(number, kind, None, data, now) for number, (kind, data) in rows), last]

    def _moved(self, event: int) -> int:
        return event if event < self._plan.first else event - self._plan.first + self._span.first

    def _catch_up_and_commit(self) -> tuple[int, list[Span]]:
        """The import's id, and the other staged imports, none of which can commit after this one."""
        journal = self._journal
        rounds = 0
        while True:
            with journal.reading():
                self._catch_up()
            rounds += 1
            with journal.writing():
                later = list(islice(journal.log.after(self._seen), _FEW))
                if rounds < _ROUNDS and (len(later) == _FEW or any(each.kind in AMENDMENTS for each in later)):
                    continue
                self._catch_up()
                journal.commit_staged(self._span, self._checkpoints)
                self._tie_latecomers()
                return max(ImportIndex(journal).by_id()), journal.log.hidden()

    def _catch_up(self) -> None:
        journal = self._journal
        self._check_premises()
        amended = self._seen + 1
        for event in journal.log.after(self._seen):
            if event.kind == "tie":  # with drift, an inserted row counts before its own event
                rows = [1] if journal.state.definition.drift else [row for row, _ in event.data["rows"]]
                amended = min(amended, *rows)
            elif event.decision and event.kind in AMENDMENTS:
                amended = min(amended, journal.log.of_decision(event.decision)[0].number)
            if event.decision and event.kind not in ("ask", "expire") and self._by_day:
                self._note(event.decision)
            if event.decision and event.kind in ("withdraw", "date"):
                self._loosened.add(event.decision)
        earlier = [each for each in self._checkpoints if each.counts.events < amended]
        self._checkpoints = journal.preview(self._span, earlier)
        self._seen = journal.counts.events

    def _note(self, decision: int) -> None:
        self._told.pop(decision, None)
        found = DecisionEvents(self._journal.log.of_decision(decision))
        if not found.answer:
            return
        row = told_row(found.ask, found.answer)
        assert row.asked
        if row.asked.event >= self._plan.first:  # the table was read before, so the decision comes after all its rows
            row = row._replace(asked=row.asked._replace(event=max(row.asked.event, self._span.last)))
        if row.asked and not self._by_day.keys().isdisjoint(searched_days(row.asked)):
            self._told[decision] = row

    def _tie_latecomers(self) -> None:
        """A day that was told meanwhile counts once too."""
        journal = self._journal
        before = ImportIndex(journal).duplicates
        taken = {row: decision for row, decision in before.items() if decision not in self._loosened}
        tied = set(taken.values())
        told = [row for decision, row in self._told.items() if decision not in tied]
        days = {day for row in told if row.asked for day in searched_days(row.asked)}
        rows = [row._replace(event=self._moved(row.event)) for day in days for row in self._by_day.get(day, ())]
        duplicates = Duplicates(rows, told, taken)
        duplicates.refuse_ambiguous()
        changes = importing.differences(before, duplicates.decisions)
        if changes:
            journal.append("tie", OF_IMPORTS, {"rows": changes})
            journal.amend(1 if journal.state.definition.drift else changes[0][0])

    def _check_premises(self) -> None:
        if _premises(self._journal) != self._premises:
            raise _OvertakenError

    def _erase(self, spans: list[Span]) -> None:
        with suppress(StorageError):  # rows that stay only take up room
            for span in spans:
                self._journal.log.erase(span)


def _premises(journal: Journal) -> tuple[dict[str, Any], list[int]]:
    changes = [event.number for event in journal.import_events() if event.kind == "undo" or "import" in event.data]
    return journal.log.definition(), changes
