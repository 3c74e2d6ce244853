"""What the service answers."""

from typing import Annotated, Literal

from pydantic import BaseModel, PlainSerializer, PlainValidator

from sidebandit.messages import spelled
from sidebandit.server.spelling import current_front

Action = str | int | float
# Pydantic's own validator would make a message plain text, before it is known who asks.
Note = Annotated[str, PlainValidator(str), PlainSerializer(lambda note: spelled(note, current_front.get()), str)]


class Reply(BaseModel, use_attribute_docstrings=True):
    pass


class Refusal(Reply):
    error: str
    """The cause and the remedy."""


class Health(Reply):
    status: Literal["ok"]


class Names(Reply):
    experiments: list[str]


class Created(Reply):
    name: str
    actions: list[Action]
    rows: int
    """Of history."""
    notes: list[Note]


class Decision(Reply):
    id: int
    action: Action


class Decisions(Reply):
    decisions: list[Decision]


class Recorded(Decision):
    """A decision's answer as it now stands. What does not apply is left out."""

    played: Action | None = None
    readings: dict[str, float] | None = None
    outcome: float | None = None
    cut_off: bool | None = None
    won: bool | None = None
    lost: bool | None = None
    second: float | None = None
    expired: bool | None = None
    date: str | None = None


class AllRecorded(Reply):
    decisions: list[Recorded]


class Estimate(Reply, extra="allow"):
    """Null stands for a figure that is unknown or unbounded."""

    action: Action
    plays: int
    mean: float | None
    se: float | None
    low: float | None
    high: float | None
    gap: float | None
    """How far it is behind the best."""
    gap_low: float | None
    gap_high: float | None
    retired: bool


class Status(Reply, extra="allow"):
    name: str
    asked: int
    told: int
    pending: int
    expired: int
    pending_decisions: list[Decision]
    """The latest 100."""
    best: Action | None
    estimates: list[Estimate]
    shortfall: float | None
    """The most by which another action may be better than the best; null if there is no bound yet."""
    settled: bool
    tolerance: float
    confidence: float
    assumptions: list[Note]
    imported: int
    rivals: list[Action]
    notes: list[Note]


class Import(Reply):
    id: int
    source: str
    new: int
    changed: int


class Imports(Reply):
    imports: list[Import]
    """Oldest first, without those that were undone."""


class Imported(Reply):
    name: str
    id: int | None
    """By which to undo it; null if it changed nothing."""
    rows: int
    """By how many the experiment's rounds grew."""
    new: int
    known: int
    changed: int
    notes: list[Note]
