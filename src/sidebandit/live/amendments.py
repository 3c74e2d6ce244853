"""The one reader of a log. A log only grows, so later events correct, date, withdraw and undo earlier ones.

The state's rebuild, a decision's history, imports and `evaluate` all take the events from here, as they count now.
"""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

from sidebandit.live.silence import with_silence
from sidebandit.live.storage.log import Event

AMENDMENTS = frozenset({"correct", "withdraw", "revise", "insert", "tie", "undo"})  # they change the evidence
_LAST_ONE_COUNTS = frozenset({"correct", "withdraw", "revise", "date"})
_KEPT_BY_A_ROW = ("batch", "before", "import")  # these say how it was logged, which no revision changes


class Amendments:
    """What some events, oldest first, say of the others.

    Attributes:
        duplicates: By an imported row's event, the decision that is the same round, and counts in its place.
    """

    def __init__(self, events: list[Event]) -> None:
        undone = [event.data for event in events if event.kind == "undo"]
        self._undone_edges = sorted(edge for span in undone for edge in (span["first"], span["last"] + 1))
        self._last: dict[tuple[str, int | None], Event] = {}  # by kind, and by the decision or the event it amends
        self._inserted: dict[int, list[Event]] = defaultdict(list)  # by the event before which they count
        self._matured: int | None = events[0].data.get("matured") if events else None
        ties: dict[int, int | None] = {}
        for event in events:
            if self.is_undone(event.number):
                continue
            if event.kind == "tie":
                ties.update(event.data["rows"])
            elif event.kind == "insert":
                self._inserted[event.data["before"]].append(event)
            elif event.kind == "convert":
                self._last["correct", event.decision] = event
            elif event.kind in _LAST_ONE_COUNTS:
                self._last[event.kind, event.data.get("of", event.decision)] = event
        self.duplicates = {row: decision for row, decision in ties.items() if decision and not self.is_undone(row)}

    def is_undone(self, number: int) -> bool:
        """Whether an event belongs to an import that was undone."""
        return bisect(self._undone_edges, number) % 2 == 1

    def current(self, log: Iterable[Event]) -> Iterator[Event]:
        """The events that were not undone, each with its latest answer or date.

        A tell that was withdrawn has no answer, and is of the kind "withdrawn". For a whole log with a window, the
        answers are as `with_silence` gives them.
        """
        amended = (self._amended(event) for event in log if not self.is_undone(event.number))
        return amended if self._matured is None else with_silence(amended, self._matured)

    def in_effect(self, log: Iterable[Event]) -> Iterator[Event]:
        """As `current`, with each round once and where it counts.

        Duplicates are left out. An inserted row comes before its place, as an observe event with that number.
        """
        counting = self._in_effect(log)
        return counting if self._matured is None else with_silence(counting, self._matured)

    def _in_effect(self, log: Iterable[Event]) -> Iterator[Event]:
        for event in log:
            if event.number in self._inserted:
                for row in sorted(self._inserted[event.number], key=lambda row: row.data["row"]["date"]):
                    if row.number not in self.duplicates:
                        yield self._amended(row)._replace(number=event.number, kind="observe")
            if not self.is_undone(event.number) and event.number not in self.duplicates:
                yield self._amended(event)

    def _amended(self, event: Event) -> Event:
        if event.kind == "tell":
            return self._amended_tell(event)
        if event.kind == "convert":  # a later amendment replaces the whole answer
            latest = max(self._last.get((kind, event.decision), event).number for kind in ("correct", "withdraw"))
            return event._replace(kind="replaced") if latest > event.number else event
        if event.kind == "ask":
            dating = self._last.get(("date", event.decision))
            return event._replace(data=event.data | dating.data) if dating else event
        revision = self._last.get(("revise", event.number))
        if revision is None:
            return event
        answer = {name: value for name, value in revision.data.items() if name not in ("of", *_KEPT_BY_A_ROW)}
        return event._replace(data=answer | _only(event.data, _KEPT_BY_A_ROW))

    def _amended_tell(self, tell: Event) -> Event:
        if self._last.get(("withdraw", tell.decision), tell).number > tell.number:
            return tell._replace(kind="withdrawn", data=_only(tell.data, ["asked"]))
        correction = self._last.get(("correct", tell.decision), tell)
        if correction.number > tell.number:
            answer = {name: value for name, value in correction.data.items() if name != "new"}
            return tell._replace(data=answer | _only(tell.data, ["asked"]))
        return tell


def _only(data: dict[str, Any], names: Iterable[str]) -> dict[str, Any]:
    return {name: data[name] for name in names if name in data}
