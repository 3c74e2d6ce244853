"""Where a learner or an experiment stands."""

from __future__ import annotations

from dataclasses import dataclass
from html import escape
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from sidebandit.errors import between
from sidebandit.estimation.intervals import as_frame
from sidebandit.estimation.stopping import checked_tolerance
from sidebandit.learning.definition import Definition
from sidebandit.learning.notes import notes_on
from sidebandit.learning.state import State
from sidebandit.learning.verdict import advantages_of
from sidebandit.messages import mention
from sidebandit.model.actions import Name
from sidebandit.notebook import html_table
from sidebandit.policies.contract import Policy
from sidebandit.policies.track_and_stop import TrackAndStop

if TYPE_CHECKING:
    import pandas as pd

_OVER_CONTEXTS = (
    "The means are averages over the contexts so far, and no one action is settled for them all. Give a context to "
    "see which is best there."
)
_AWAITING_ANSWERS = (
    "The pending answers could still overturn the estimates, which are of the answers so far. Wait for them, or expire "
    "the decisions that will never be answered."
)


class Decision(NamedTuple):
    """What an experiment asks for.

    Attributes:
        id: The number by which to answer it, from 1.
        action: What to play.
    """

    id: int
    action: Name


@dataclass(frozen=True)
class Status:
    """Where a learner or an experiment stands.

    Attributes:
        asked: The decisions so far.
        told: Those that were answered; with a window, by silence too.
        pending: Those that wait for an answer.
        expired: Those that were given up on.
        pending_decisions: The latest 100 pending ones. A `Learner` keeps no ids, and lists none.
        best: The action with the best estimate; None until one has been read.
        estimates: As from `Learner.estimates`.
        shortfall: The most by which another action may be better than `best`, whatever the pending answers show.
        settled: Whether that is within the tolerance, and the data have not clearly moved.
        tolerance: As asked for.
        confidence: As asked for.
        assumptions: What the verdict rests on, in words.
        imported: The rounds that came from tables, without those that were undone.
        rivals: The actions that may be better than `best` by more than the tolerance, the most threatening first.
        notes: What the readings say against the assumptions, with the remedy.
        context: The features' values that the verdict is for; None if it is an average, or there are no features.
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
    rivals: tuple[Name, ...] = ()
    notes: tuple[str, ...] = ()
    context: dict[str, float | str | None] | None = None

    def _repr_html_(self) -> str:
        keys = ["asked", "told", "pending", "expired", "imported", "best", "settled"]
        if self.context is not None:
            keys.append("context")
        notes = "".join(f'<p class="tex2jax_ignore mathjax_ignore">{escape(note)}</p>' for note in self.notes)
        return html_table(keys, [[getattr(self, key) for key in keys]]) + notes + str(self.estimates._repr_html_())


def status_of(state: State, tolerance: float, confidence: float, context: Any = None) -> Status:
    """With the counts as the state has them. An experiment's log knows more."""
    confidence = between(confidence, mention("confidence"), high=1)
    tolerance = checked_tolerance(tolerance or 0.0)
    view = state.view
    where = state.verdict_context(context)
    in_gains = state.estimates_in_gains(confidence, where.row)
    found = state.as_told(in_gains)
    notes = where.notes + notes_on(state)
    if state.definition.features and context is None:  # any other action may be far better in some context
        advantages = np.where(state.retired | (np.arange(len(state.actions)) == found.best), 0.0, np.inf)
        notes += (_OVER_CONTEXTS,)
    else:
        answered, advantages = advantages_of(state, in_gains, confidence, where.row)
        if (answered <= tolerance).all() and (advantages > tolerance).any():
            notes += (_AWAITING_ANSWERS,)
    asked = int(view.clock[0])
    plays = state.plays()
    told = int(plays.sum())
    pending = int(view.pending.sum())
    rivals = np.argsort(-advantages, kind="stable")[: np.count_nonzero(~(advantages <= tolerance))]
    return Status(
        asked=asked,
        told=told,
        pending=pending,
        expired=max(0, asked - told - pending),
        pending_decisions=(),
        best=state.actions[found.best] if found.best >= 0 else None,
        estimates=as_frame(found, state.actions, plays, state.retired),
        shortfall=float(advantages.max(initial=0.0)),
        settled=not rivals.size and not state.estimator.has_moved(),
        tolerance=tolerance,
        confidence=confidence,
        assumptions=assumptions(state.definition),
        rivals=tuple(state.actions[j] for j in rivals),
        notes=notes + (_on_lesser_goal(state.policy, tolerance, confidence) if rivals.size else ()),
        context=where.values,
    )


def _on_lesser_goal(policy: Policy, tolerance: float, confidence: float) -> tuple[str, ...]:
    if not isinstance(policy, TrackAndStop) or (policy.tolerance <= tolerance and policy.confidence >= confidence):
        return ()
    return (
        f"The policy stops exploring at a tolerance of {policy.tolerance:g} and a confidence of {policy.confidence}. "
        "This status asks for more, and may never be settled: give it the same.",
    )


def assumptions(definition: Definition) -> tuple[str, ...]:
    sentences = [
        "The means move no faster than they have so far, and the estimates are of the present. A change that no "
        "reading has shown yet is not allowed for."
        if definition.drift
        else "The means do not change over time, and rounds are independent of each other.",
        "A pending answer may lie anywhere in the range of those so far. One that never comes is like those that do: "
        "that is, one that expired, or one of a steady share that the actions lose alike.",
        "The noise is learnt from the readings, so the confidence is approximate: measured, not proved."
        if definition.feedback.learns_noise
        else "Readings are independent and Gaussian, with the given noise levels.",
    ]
    if definition.window:
        sentences[1] = (
            f"Successes come within {definition.window}, and silence then counts as 0. The intervals and the verdict "
            "rest on the decisions that are so old, whatever the delays are."
        )
    if definition.features:
        sentences.append("The means depend on the round only through the features, and vary smoothly with numbers.")
    if definition.is_tracked:
        sentences.append("The intervals come from a fitted model, so the confidence is approximate.")
    if definition.scenario:
        sentences += [
            "Every level's mean follows from the outcome's distribution.",
            "The level in force was chosen without foresight of that round's outcome.",
        ]
        if definition.scenario.concave:
            sentences.append("The mean payoff is concave in the level.")
    elif definition.feedback.learns_noise:
        sentences.append("Readings of one round do not move against each other.")
        if not definition.bounds:
            sentences.append(
                "No rare reading lies far beyond all those so far. If one may, give bounds that include it."
            )
    return tuple(sentences)
