"""One outcome, such as a day's demand, decides what every level would have earned."""

from collections.abc import Callable, Iterable
from copy import copy
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import LARGEST, InputError, flag, number, unknown
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import Feedback
from sidebandit.model.round import NO_ACTION
from sidebandit.model.sense import Sense

MOST_LEVELS = 1_000
AnyScenario = TypeVar("AnyScenario", bound="Scenario")


class Scenario:
    """Levels to choose from, and `payoff(level, outcome)`. Playing one reveals every "lower" or "higher" level too.

    So the payoffs of the revealed levels must follow from what a play shows. Where it shows only that the outcome
    lay beyond the level, report `math.inf` (or `-math.inf`) as the outcome. An outcome may be a tuple of numbers.

    Args:
        levels: The numbers to choose from; at most 1,000.
        payoff: What a level earns, as a function of the level and the outcome.
        reveals: "lower" or "higher": the levels whose payoffs a play shows, besides its own.
        typical: Outcomes that span what can happen; by default, the levels and the points around them.
        concave: A promise that the mean payoff is concave in the level (for costs, convex), so that only
            neighbours need comparing.

    >>> bid = Scenario([1, 2, 3], lambda bid, rival: (4 - bid) * (bid > rival), reveals="higher")
    >>> bid.payoffs([1.5]).tolist()
    [[0.0, 2.0, 1.0]]
    """

    def __init__(
        self,
        levels: Iterable[float],
        payoff: Callable[[Any, Any], Any],
        reveals: str = "lower",
        *,
        typical: ArrayLike | None = None,
        concave: bool = False,
    ) -> None:
        if reveals not in ("lower", "higher"):
            raise unknown("direction", reveals, ["lower", "higher"])
        if not callable(payoff):
            raise InputError(f"payoff is {payoff!r}. Give a function of a level and an outcome.")
        self._payoff, self.reveals, self.concave = payoff, reveals, flag(concave, "concave")
        self._typical = None if typical is None else as_floats(typical, "typical")
        if self._typical is not None and (self._typical.ndim not in (1, 2) or len(self._typical) < 2):
            raise InputError("typical must list two outcomes or more, from the lowest that can happen to the highest.")
        self._outcome_shape = () if self._typical is None else self._typical.shape[1:]
        self._set_levels(levels)

    def payoffs(self, outcomes: ArrayLike) -> Floats:
        """What each level would have earned.

        Args:
            outcomes: A list of outcomes.

        Returns:
            An array with a row per outcome and a column per level.
        """
        return self._finite_table(self._checked(outcomes), self._values)

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        heights = levels.tolist()
        rows = [[self._payoff(level, outcome) for level in heights] for outcome in outcomes.tolist()]
        return as_floats(rows, "The payoffs").reshape(len(outcomes), len(levels))

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        """Refuse an outcome that its play cannot have shown."""

    def _check_sense(self, sense: Sense) -> None:
        """Refuse to minimise what is known to be a profit."""

    def _checked(self, outcomes: ArrayLike) -> Floats:
        outcomes = as_floats(outcomes, "An outcome")
        shape = self._outcome_shape
        if outcomes.ndim == 0 or outcomes.shape[1:] != shape:
            each = f"{shape[0]} numbers" if shape else "one number (for more, give the scenario `typical` outcomes)"
            raise InputError(f"The outcomes have the shape {outcomes.shape}. Give a list, in which each is {each}.")
        if (is_odd := ~((np.abs(outcomes) <= LARGEST) | np.isinf(outcomes))).any():
            number(float(outcomes[is_odd][0]), "An outcome")
        return outcomes

    def _finite_table(self, outcomes: Floats, levels: Floats) -> Floats:
        table = self._table(outcomes, levels)
        if (is_odd := ~(np.abs(table) <= LARGEST)).any():
            row, column = np.argwhere(is_odd)[0]
            number(float(table[row, column]), f"The payoff of level {levels[column]:g} at the outcome {outcomes[row]}")
        return table

    def _set_levels(self, levels: Iterable[float]) -> None:
        if not isinstance(levels, Iterable):
            raise InputError(f"levels is {levels!r}. Give a list of numbers, such as range(4, 49, 4).")
        self.levels: tuple[Name, ...] = Actions(levels).names
        if len(self.levels) > MOST_LEVELS:
            raise InputError(f"There are {len(self.levels):,} levels; the limit is {MOST_LEVELS:,}. Use a larger step.")
        self._values = np.array([number(level, "A level") for level in self.levels])


def with_levels(scenario: AnyScenario, levels: Iterable[Any]) -> AnyScenario:
    other = copy(scenario)
    other._set_levels(levels)
    return other


def feedback_in(scenario: Scenario) -> Feedback:
    return Feedback.one_sided(scenario.levels, "learn", scenario.reveals)


def outcome_shape(scenario: Scenario) -> tuple[int, ...]:
    return scenario._outcome_shape


def check_plays(scenario: Scenario, levels: Floats, outcomes: Floats) -> None:
    scenario._check_plays(levels, outcomes)


def check_sense(scenario: Scenario, sense: Sense) -> None:
    scenario._check_sense(sense)


def revealed(scenario: Scenario, level: float, outcome: Any) -> tuple[int, Floats]:
    """The furthest level that a play at this height reveals, or NO_ACTION; and the payoffs of those revealed."""
    outcomes, values = scenario._checked([outcome]), scenario._values
    scenario._check_plays(np.array([level]), outcomes)
    direction = 1 if scenario.reveals == "lower" else -1
    shown, row = direction * values <= direction * level, np.zeros(len(values))
    row[shown] = scenario._finite_table(outcomes, values[shown])[0]
    return int(np.where(shown, direction * values, -np.inf).argmax()) if shown.any() else NO_ACTION, row


def typical_payoffs(scenario: Scenario) -> Floats:
    """A row for each of some outcomes that span what can happen."""
    if scenario._typical is not None:
        return scenario.payoffs(scenario._typical)
    levels = np.sort(scenario._values)
    step = np.ptp(levels) / (len(levels) - 1) if len(levels) > 1 else abs(levels[0]) or 1.0
    edges = np.r_[levels[0] - step, levels, levels[-1] + step]
    edges = edges.clip(0.0) if levels[0] >= 0 else edges
    return scenario.payoffs(np.r_[edges[0], (edges[:-1] + edges[1:]) / 2, edges[-1]])
