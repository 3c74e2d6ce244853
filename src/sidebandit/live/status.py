"""Where an experiment stands, and the rule by which its best action counts as settled."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sidebandit.estimation.intervals import Estimates
from sidebandit.learning.state import Agent
from sidebandit.model.actions import Name
from sidebandit.notebook import html_table

if TYPE_CHECKING:
    import pandas as pd


class Decision(NamedTuple):
    id: int
    action: Name


@dataclass(frozen=True)
class Status:
    asked: int
    told: int
    pending: int
    expired: int
    pending_decisions: tuple[Decision, ...]  # the latest 100
    best: Name | None
    estimates: pd.DataFrame  # as from `Learner.estimates`
    shortfall: float  # the most by which another action may be better than `best`
    settled: bool  # whether that is within the tolerance
    tolerance: float
    confidence: float
    assumptions: tuple[str, ...]

    def _repr_html_(self) -> str:
        keys = ["asked", "told", "pending", "expired", "best", "settled"]
        return html_table(keys, [[getattr(self, key) for key in keys]]) + str(self.estimates._repr_html_())


def shortfall(found: Estimates, agent: Agent) -> float:
    return float(np.maximum(0.0, -found.gap_low[~agent.retired].min()))


def assumptions(agent: Agent) -> tuple[str, ...]:
    scenario = agent.definition.scenario
    noise = "Readings are independent and Gaussian, with the given noise levels."
    if agent.definition.feedback.learns_noise:
        noise = "The noise is learnt from the readings, so the confidence is approximate: measured, not proved."
    return (
        "The means do not change over time, and rounds are independent of each other.",
        "Whether an answer comes, or comes late, does not depend on what it shows.",
        noise,
        *["One outcome drives all levels, and they are compared on the rounds that showed both."] * bool(scenario),
        *["The mean payoff is concave in the level."] * bool(scenario and scenario.concave),
    )
