"""What an experiment returns: its decisions, and where it stands."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from sidebandit.learning.definition import Definition
from sidebandit.model.actions import Name
from sidebandit.notebook import html_table

if TYPE_CHECKING:
    import pandas as pd


class Decision(NamedTuple):
    """What an experiment asks for.

    Attributes:
        id: The number by which to answer it, from 1.
        action: What to play.
    """

    id: int
    action: Name


class Imported(NamedTuple):
    """What an import did with a table's rows.

    Attributes:
        new: The rows that were added as rounds.
        known: Those that the experiment had already.
        changed: Those that replaced an earlier row's values.
        notes: What was changed, skipped or assumed, in words.
    """

    new: int
    known: int
    changed: int
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Status:
    """Where an experiment stands.

    Attributes:
        asked: The decisions so far.
        told: Those that were answered.
        pending: Those that wait for an answer.
        expired: Those that were given up on.
        pending_decisions: The latest 100 pending ones.
        best: The action with the best estimate; None until one has been read.
        estimates: As from `Learner.estimates`.
        shortfall: The most by which another action may be better than `best`.
        settled: Whether that is within the tolerance.
        tolerance: As asked for.
        confidence: As asked for.
        assumptions: What the verdict rests on, in words.
        imported: The rounds that came from tables, without those that were undone.
    """

    asked: int
    told: int
    pending: int
    expired: int
    pending_decisions: tuple[Decision, ...]
    best: Name | None
    estimates: pd.DataFrame
    shortfall: float
    settled: bool
    tolerance: float
    confidence: float
    assumptions: tuple[str, ...]
    imported: int = 0

    def _repr_html_(self) -> str:
        keys = ["asked", "told", "pending", "expired", "imported", "best", "settled"]
        return html_table(keys, [[getattr(self, key) for key in keys]]) + str(self.estimates._repr_html_())


def assumptions(definition: Definition) -> tuple[str, ...]:
    sentences = [
        "The means do not change over time, and rounds are independent of each other.",
        "Whether an answer comes, or comes late, does not depend on what it shows.",
        "The noise is learnt from the readings, so the confidence is approximate: measured, not proved."
        if definition.feedback.learns_noise
        else "Readings are independent and Gaussian, with the given noise levels.",
    ]
    if definition.scenario:
        sentences += [
            "Every level's mean follows from the outcome's distribution.",
            "The level in force was chosen without foresight of that round's outcome.",
        ]
        if definition.scenario.concave:
            sentences.append("The mean payoff is concave in the level.")
    return tuple(sentences)
