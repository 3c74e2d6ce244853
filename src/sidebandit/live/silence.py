"""A log with a window, as one in which every matured decision was answered at once. Imports and `evaluate` read it."""

from collections.abc import Iterable, Iterator

from sidebandit.learning.definition import from_document
from sidebandit.live.storage.log import Event


def with_silence(log: Iterable[Event], matured: int) -> Iterator[Event]:
    """The first so many decisions are each followed by a tell, with 0 for silence, unless they expired.

    The others have none, since only their successes are in. A tell takes its ask's number and time, which never change.
    """
    events = list(log)
    told = {event.decision: event for event in events if event.kind == "tell"}
    expired = {event.decision for event in events if event.kind == "expire"}
    for event in events:
        if "definition" in event.data:
            feedback = from_document(event.data["definition"], "ids", None).feedback
        if event.kind != "tell":
            yield event
        if event.kind != "ask" or (event.decision or 0) > matured:
            continue
        if event.decision in told:
            yield told[event.decision]._replace(number=event.number, time=event.time)
        elif event.decision not in expired:
            action = event.data["action"]
            answer = {"played": action, "readings": [[seen, 0.0] for seen in feedback.sees(action)]}
            context = {"context": event.data["context"]} if "context" in event.data else {}
            yield event._replace(kind="tell", data=answer | context | {"asked": action}, key=None)
