"""The imports that stand and their rows, found without reading the rest of the log."""

from bisect import bisect
from collections.abc import Sequence
from typing import NamedTuple

from sidebandit.live.amendments import Amendments
from sidebandit.live.days import day_of
from sidebandit.live.imports.rows import UNLABELLED_IMPORT, Row
from sidebandit.live.journal import Journal
from sidebandit.live.status import Import
from sidebandit.live.storage.log import Event


class Summary(NamedTuple):
    """As an import's last event holds it."""

    first: int  # of its events
    last: int
    source: str
    new: int
    changed: int
    rows: int  # that it logged: the new ones, and those that were tied to decisions
    days: Sequence[str] = ()  # the first and the last of its rows' days
    whole_days: Sequence[str] = ()  # the same for the days that are one row each
    is_watched: bool = False  # releases before schema 3 did not look for a move
    moved: str | None = None  # the day around which all the history up to it clearly moved


class Imports:
    """Make one inside a journal's `reading` or `writing`."""

    def __init__(self, journal: Journal) -> None:
        self._log = journal.log
        filed = journal.filed()
        self._amendments = Amendments(filed)
        self._summaries = [_summary(event) for event in filed if "import" in event.data]
        self.ties = self._amendments.ties

    def numbered(self) -> dict[int, Summary]:
        """By their ids, with those that were undone."""
        found = list(self._summaries)
        for event in self._log.of_requests_between("import 0", "import g"):
            if event.kind == "observe" and UNLABELLED_IMPORT.fullmatch(event.key or ""):
                size = event.data.get("batch", 1)
                found.append(Summary(event.number, event.number + size - 1, "a file", size, 0, size))
        return dict(enumerate(sorted(found), 1))

    def standing(self) -> dict[int, Summary]:
        return {id: each for id, each in self.numbered().items() if self._amendments.stands(each.first)}

    def listed(self) -> list[Import]:
        return [Import(id, each.source, each.new, each.changed) for id, each in self.standing().items()]

    def rounds(self) -> int:
        """The imported rows that count."""
        standing = self.standing().values()
        edges = [edge for each in standing for edge in (each.first, each.last + 1)]
        tied = sum(bisect(edges, row) % 2 for row in self.ties)  # any others were observed, and dated by an import
        return sum(each.rows for each in standing) - tied

    def labelled(self) -> list[Summary]:
        """Those standing whose rows may have dates."""
        return [each for each in self._summaries if self._amendments.stands(each.first)]

    def rows_of(self, imports: list[Summary]) -> list[Row]:
        rows = {}
        for each in imports:
            for event in self._log.between(each.first, each.last):
                if "row" in event.data:
                    number = event.data.get("of", event.number)
                    rows[number] = Row.of(event, event=number)
        return list(rows.values())


def _summary(event: Event) -> Summary:
    summary = event.data["import"]
    if "rows" not in summary:  # before schema 3
        until_then = "", day_of(event.time)
        summary = summary | {"rows": summary["new"], "days": until_then, "whole_days": until_then}
    return Summary(last=event.number, **summary)
