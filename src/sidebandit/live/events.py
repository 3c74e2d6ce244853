"""What the events of a log mean. Their data are plain JSON, with actions by name.

An answer is `played`, with `readings` (name and value pairs) or `outcome`. The data by kind:

    create, add, policy: `definition`, as it stands after the event; add also has `action`
    ask: `action`, and `available` if the choice was limited
    tell: an answer, and `asked` unless the decision had expired
    correct: an answer
    observe: an answer, and `row` (what it is known by) if it was imported
    revise: an answer and `row`, which replace those of the observe event number `of`
    undo: `first` and `last`, the events of an import that no longer count
    expire: `asked`
    retire, restore: `action`

The first of a batch with a key also has `batch`, the batch's size. The last event of an import also has
`import`: its `first` event, its `source`, and how many rounds were `new` and `changed`.
"""

import json
from bisect import bisect
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from sidebandit.errors import InputError
from sidebandit.learning.definition import Definition
from sidebandit.learning.state import State
from sidebandit.live.storage.log import Counts, Event
from sidebandit.model.actions import Name
from sidebandit.model.keys import key_text
from sidebandit.model.round import NO_ACTION, Round, unanswered

LONGEST_TEXT = 200  # of an experiment's name or a request's key
AMENDMENTS = frozenset({"correct", "revise", "undo"})  # these change what earlier events mean
# At these the policy starts afresh from the evidence, so what it did before them need not be played again.
RESTARTS = AMENDMENTS | {"create", "add", "retire", "restore", "policy"}


def data_of(round_: Round, actions: tuple[Name, ...]) -> dict[str, Any]:
    """Equal rounds have equal data."""
    data: dict[str, Any] = {}
    if round_.outcome:
        data = {"played": round_.outcome.level, "outcome": np.asarray(round_.outcome.value).tolist()}
    elif round_.played != NO_ACTION:
        readings = [[actions[j], float(round_.readings[j])] for j in sorted(round_.readings)]
        data = {"played": actions[round_.played], "readings": readings}
    return data if round_.asked == NO_ACTION else data | {"asked": actions[round_.asked]}


def round_of(event: Event, state: State) -> Round:
    asked = state.names.position(event.data["asked"]) if "asked" in event.data else NO_ACTION
    if event.kind == "expire":
        return unanswered(asked)
    return state.reader.read(*answer_of(event.data))._replace(asked=asked, is_history=event.kind == "observe")


def answer_of(data: dict[str, Any]) -> tuple[Name, Any]:
    return data["played"], data["outcome"] if "outcome" in data else dict(data["readings"])


def counted(counts: Counts, event: Event) -> Counts:
    """The counts after one more event."""
    _, defined_at, asked, told, expired = counts
    if event.kind == "ask":
        asked += 1
    elif event.kind == "expire":
        expired += 1
    elif event.kind == "tell":
        told, expired = told + 1, expired if "asked" in event.data else expired - 1
    return Counts(event.number, event.number if "definition" in event.data else defined_at, asked, told, expired)


def restart(state: State, event_number: int) -> None:
    state.restart(np.random.default_rng([state.definition.seed, event_number]))


def gather_evidence(definition: Definition, log: Iterable[Event], amendments: list[Event]) -> tuple[State, Counts]:
    """The state after the whole log, for a policy that is about to start afresh."""
    state, counts = State(definition), Counts()
    for event in amended(log, amendments):
        _redo(state, event)
        counts = counted(counts, event)
    return state, counts


def play_again(definition: Definition, log: Iterable[Event], restarts: list[Event]) -> tuple[State, Counts] | None:
    """As `gather_evidence`, but the policy decides again from its last restart on. None if it decides otherwise."""
    state, counts = State(definition), Counts()
    for event in amended(log, restarts):
        if event.kind != "ask" or event.number < restarts[-1].number:
            _redo(state, event)
        elif state.actions[state.ask(state.mask(event.data.get("available")))] != event.data["action"]:
            return None
        if event.number == restarts[-1].number:
            restart(state, event.number)
        counts = counted(counts, event)
    return state, counts


def as_request(key: object) -> str | None:
    return None if key is None else json.dumps(checked_text(key_text(key), "The key"))


def checked_text(text: object, what: str) -> str:
    if isinstance(text, str) and 0 < len(text) <= LONGEST_TEXT and text.isprintable():
        return text
    raise InputError(f"{what} is {text!r:.60}. Give text of 1 to {LONGEST_TEXT} printable characters.")


def amended(log: Iterable[Event], later: list[Event]) -> Iterator[Event]:
    """The log as it counts now: with the latest answers in the place of the first, and without undone imports."""
    edges = sorted(
        edge for each in later if each.kind == "undo" for edge in (each.data["first"], each.data["last"] + 1)
    )

    def counts(event: Event) -> bool:
        return bisect(edges, event.number) % 2 == 0

    answers = {each.decision: each.data for each in later if each.kind == "correct"}
    revisions = {each.data["of"]: each.data for each in later if each.kind == "revise" and counts(each)}
    for event in filter(counts, log):
        if event.kind == "tell" and event.decision in answers:
            yield event._replace(data=event.data | answers[event.decision])
        elif event.number in revisions:
            yield event._replace(data=revisions[event.number])
        else:
            yield event


def _redo(state: State, event: Event) -> None:
    if event.kind in ("tell", "observe", "expire"):
        state.apply(round_of(event, state))
    elif event.kind == "ask":
        state.count_decision(state.names.position(event.data["action"]))
    elif event.kind in ("retire", "restore"):
        state.retired[state.names.position(event.data["action"])] = event.kind == "retire"
