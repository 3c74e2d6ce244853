"""The log only grows. These are the events that change what earlier ones mean."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable, Iterator

from sidebandit.live.storage.log import Event

AMENDMENTS = frozenset({"correct", "withdraw", "revise", "insert", "tie", "undo"})


class Amendments:
    """What some events, oldest first, say of the others."""

    def __init__(self, events: list[Event]) -> None:
        undone = [each.data for each in events if each.kind == "undo"]
        self._edges = sorted(edge for each in undone for edge in (each["first"], each["last"] + 1))
        self._latest: dict[tuple[str, int | None], Event] = {}  # by kind, and by the decision or the event it is of
        self._inserted: dict[int, list[Event]] = defaultdict(list)
        ties: dict[int, int | None] = {}
        for event in events:
            if not self.stands(event.number):
                continue
            if event.kind == "tie":
                ties.update(event.data["rows"])
            elif event.kind == "insert":
                self._inserted[event.data["before"]].append(event)
            elif event.kind in AMENDMENTS:
                self._latest[event.kind, event.data.get("of", event.decision)] = event
        # By an imported row's event, the decision that counts in its place.
        self.ties = {row: decision for row, decision in ties.items() if decision and self.stands(row)}

    def stands(self, number: int) -> bool:
        """False for the events of an import that was undone."""
        return bisect(self._edges, number) % 2 == 0

    def current(self, event: Event) -> Event:
        """With its latest answer. A tell that was withdrawn has none, and is of the kind "withdrawn"."""
        if event.kind != "tell":
            revision = self._latest.get(("revise", event.number))
            return event._replace(data=revision.data) if revision else event
        asked = {"asked": event.data["asked"]} if "asked" in event.data else {}
        if self._latest.get(("withdraw", event.decision), event).number > event.number:
            return event._replace(kind="withdrawn", data=asked)
        correction = self._latest.get(("correct", event.decision), event)
        return event._replace(data=correction.data | asked) if correction.number > event.number else event

    def applied_to(self, log: Iterable[Event]) -> Iterator[Event]:
        """The log as it counts now. An inserted row comes in its place, as an observe event with that number."""
        for event in log:
            if event.number in self._inserted:
                for row in sorted(self._inserted[event.number], key=lambda each: each.data["row"]["date"]):
                    if row.number not in self.ties:
                        yield self.current(row)._replace(number=event.number, kind="observe")
            if self.stands(event.number) and event.number not in self.ties:
                yield self.current(event)
