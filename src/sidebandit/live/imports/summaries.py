"""What each import did, found without reading the rest of the log."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from sidebandit.learning.definition import Definition
from sidebandit.learning.state import State
from sidebandit.live.amendments import Amendments
from sidebandit.live.days import day_of
from sidebandit.live.events import read_rounds
from sidebandit.live.imports.rows import UNLABELLED_IMPORT, Row
from sidebandit.live.journal import Journal
from sidebandit.live.storage.log import Event
from sidebandit.messages import Message


class _RowCounts(NamedTuple):
    new: int
    known: int
    changed: int
    notes: tuple[str, ...]


class Imported(_RowCounts):
    """What an import did with a table's rows. It unpacks into the first four.

    Attributes:
        new: The rows that were added as rounds.
        known: Those that the experiment had already.
        changed: Those that replaced an earlier row's values.
        notes: What was changed, skipped or assumed, in words.
        id: The number by which to undo it; None if it changed nothing.
    """

    id: int | None = None


class Import(NamedTuple):
    """An import that has not been undone.

    Attributes:
        id: The number by which to undo it, from 1.
        source: Its file's name.
        new: The rows that it added as rounds.
        changed: Those that replaced an earlier row's values.
    """

    id: int
    source: str
    new: int
    changed: int


class ImportSummary(NamedTuple):
    """As an import's last event holds it."""

    first: int  # of its events
    last: int
    source: str
    new: int
    changed: int
    rows: int  # that it logged: the new ones, and the duplicates of decisions
    days: Sequence[str] = ()  # the first and the last of its rows' days
    whole_days: Sequence[str] = ()  # the same for the days that are one row each
    is_watched: bool = False  # releases before schema 3 did not look for a change point
    moved: str | None = None  # the day around which all the history up to it clearly moved


class ImportIndex:
    """An experiment's imports. Make one inside a journal's `reading` or `writing`."""

    def __init__(self, journal: Journal) -> None:
        events = journal.import_events()
        self._log = journal.log
        self._amendments = Amendments(events)
        self._summaries = [_summary(event) for event in events if "import" in event.data]
        self.duplicates = self._amendments.duplicates

    def by_id(self) -> dict[int, ImportSummary]:
        """With those that were undone."""
        found = list(self._summaries)
        for event in self._log.of_requests_between("import 0", "import g"):
            if event.kind == "observe" and UNLABELLED_IMPORT.fullmatch(event.key or ""):
                size = event.data.get("batch", 1)
                found.append(ImportSummary(event.number, event.number + size - 1, "a file", size, 0, size))
        return dict(enumerate(sorted(found), 1))

    def active(self) -> dict[int, ImportSummary]:
        """By their ids, those that were not undone."""
        return {id: each for id, each in self.by_id().items() if not self._amendments.is_undone(each.first)}

    def labelled(self) -> list[ImportSummary]:
        """The active ones whose rows may have dates."""
        return [each for each in self._summaries if not self._amendments.is_undone(each.first)]

    def listed(self) -> list[Import]:
        return [Import(id, each.source, each.new, each.changed) for id, each in self.active().items()]

    def rounds(self) -> int:
        """The imported rows that count."""
        active = self.active().values()
        edges = [edge for each in active for edge in (each.first, each.last + 1)]
        # Any other duplicates were observed, and only dated by an import.
        duplicates = sum(bisect(edges, row) % 2 for row in self.duplicates)
        return sum(each.rows for each in active) - duplicates

    def rows_of(self, imports: list[ImportSummary]) -> list[Row]:
        rows = {}
        for each in imports:
            for event in self._log.between(each.first, each.last):
                if "row" in event.data:
                    number = event.data.get("of", event.number)
                    rows[number] = Row.of(event, event=number)
        return list(rows.values())

    def drift_warning(self, definition: Definition) -> str | None:
        labelled = self.labelled()
        if not labelled or definition.is_tracked:
            return None
        day = labelled[-1].moved if labelled[-1].is_watched else change_point(definition, self.rows_of(labelled))
        return day and Message(
            "The imported data have clearly moved, roughly on {day}. The estimates mix the rounds before and since, so "
            "the best action may be another by now, and nothing is settled. Start again and set `drift=True`, which "
            "learns how fast to forget.",
            day=day,
        )


def change_point(definition: Definition, history: list[Row]) -> str | None:
    """The day around which the history clearly moved, in the order of its dates, however it was imported.

    With drift a move is followed, and with features their model looks for one.
    """
    rows = sorted((row for row in history if row.date), key=lambda row: (row.date, row.group or ""))
    if definition.is_tracked or not rows:
        return None
    state = State(definition)
    for round_ in read_rounds((row.answer for row in rows), state.reader):
        state.apply(round_._replace(is_history=False))  # only answers are watched
    since = state.estimator.rounds_since_move()
    return None if since is None else rows[-since].day


def _summary(event: Event) -> ImportSummary:
    summary = event.data["import"]
    if "rows" not in summary:  # before schema 3
        until_then = "", day_of(event.time)
        summary = summary | {"rows": summary["new"], "days": until_then, "whole_days": until_then}
    return ImportSummary(last=event.number, **summary)
