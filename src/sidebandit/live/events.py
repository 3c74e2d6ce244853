"""What the log holds. An event's data are plain JSON, with actions by name."""

import json
from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import InputError
from sidebandit.learning.state import Agent
from sidebandit.model.actions import Name

LONGEST_TEXT = 200  # of an experiment's name or a request's key
# At these the policy starts afresh from the evidence, so what it did before them need not be played again.
RESTARTS = frozenset({"create", "add", "retire", "restore", "correct", "policy"})


class Event(NamedTuple):
    """The data by kind. An answer is `played`, with `readings` (name and value pairs) or `outcome`.

    create, add, policy: `definition`, as it stands after the event; add also has `action`
    ask: `action`, and `available` if the choice was limited
    tell: an answer, and `asked` unless the decision had expired
    correct, observe: an answer
    expire: `asked`
    retire, restore: `action`
    """

    number: int
    kind: str
    decision: int | None
    data: dict[str, Any]


def answer_data(agent: Agent, played: Any, readings: Any) -> dict[str, Any]:
    """Check an answer, and write it so that equal answers have equal data."""
    position, _, outcome = agent.reader.read(played, readings)
    if outcome:
        return {"played": float(outcome.played), "outcome": np.asarray(outcome.outcome).tolist()}
    values = {agent.position(name): float(value) for name, value in readings.items() if value is not None}
    return {"played": agent.actions[position], "readings": [[agent.actions[j], values[j]] for j in sorted(values)]}


def answer_of(data: dict[str, Any]) -> tuple[Name, Any]:
    return data["played"], data["outcome"] if "outcome" in data else dict(data["readings"])


def as_request(key: object) -> str | None:
    return None if key is None else json.dumps(checked_text(str(key), "The key"))


def checked_text(text: object, what: str) -> str:
    if isinstance(text, str) and 0 < len(text) <= LONGEST_TEXT and text.isprintable():
        return text
    raise InputError(f"{what} is {text!r:.60}. Give text of 1 to {LONGEST_TEXT} printable characters.")
