"""One outcome, such as a day's demand, decides what every level would have earned."""

from collections.abc import Callable, Iterable
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import LARGEST, InputError, flag, number, unknown
from sidebandit.estimation.pairs import MOST_PAIRED
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import Feedback


class Scenario:
    """Levels to choose from, and `payoff(level, outcome)`. Playing one reveals every "lower" or "higher" level too.

    So the payoffs of the revealed levels must follow from what a play shows. Where it shows only that the outcome
    lay beyond the level, report `math.inf` (or `-math.inf`) as the outcome. An outcome may be a tuple of numbers.
    `typical` lists outcomes that span what can happen; by default they are the levels and the points around them.
    `concave=True` promises that the mean payoff is concave in the level, so that only neighbours need comparing.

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
        self._payoff, self.reveals, self.concave, self._sign = payoff, reveals, flag(concave, "concave"), 1.0
        self._typical = None if typical is None else as_floats(typical, "typical")
        if self._typical is not None and (self._typical.ndim not in (1, 2) or len(self._typical) < 2):
            raise InputError("typical must list two outcomes or more, from the lowest that can happen to the highest.")
        self._outcome_shape = () if self._typical is None else self._typical.shape[1:]
        self._set_levels(levels)

    def payoffs(self, outcomes: ArrayLike) -> Floats:
        """A row per outcome and a column per level."""
        outcomes = self._checked(outcomes)
        return self._finite(self._table(outcomes, self._values), outcomes, self._values)

    @cached_property
    def _feedback(self) -> Feedback:
        return Feedback.one_sided(self.levels, "learn", self.reveals)

    def _with_levels(self, levels: Iterable[float]) -> Self:
        other = copy(self)
        for cached in ("_feedback", "_typical_payoffs"):
            vars(other).pop(cached, None)
        other._set_levels(levels)
        return other

    def _negated(self) -> Self:
        """For a payoff function that gives costs; `concave` then promises that they are convex."""
        other = self._with_levels(self._values.tolist())
        other._sign = -self._sign
        return other

    def _revealed(self, played: float, outcome: Any) -> tuple[int, Floats]:
        """The furthest level that a play at this height reveals (−1 if none), and the payoffs of those revealed."""
        outcomes, direction = self._checked([outcome]), 1 if self.reveals == "lower" else -1
        self._check_plays(np.array([played]), outcomes)
        shown, row = direction * self._values <= direction * played, np.zeros(len(self._values))
        row[shown] = self._finite(self._table(outcomes, self._values[shown]), outcomes, self._values[shown])[0]
        return int(np.where(shown, direction * self._values, -np.inf).argmax()) if shown.any() else -1, row

    @cached_property
    def _typical_payoffs(self) -> Floats:
        if self._typical is not None:
            return self.payoffs(self._typical)
        levels = np.sort(self._values)
        reach = np.ptp(levels) / (len(levels) - 1) if len(levels) > 1 else abs(levels[0]) or 1.0
        edges = np.r_[levels[0] - reach, levels, levels[-1] + reach]
        edges = edges.clip(0.0) if levels[0] >= 0 else edges
        return self.payoffs(np.r_[edges[0], (edges[:-1] + edges[1:]) / 2, edges[-1]])

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        heights = levels.tolist()
        rows = [[self._payoff(level, outcome) for level in heights] for outcome in outcomes.tolist()]
        return self._sign * as_floats(rows, "The payoffs").reshape(len(outcomes), len(levels))

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        """Refuse an outcome that its play cannot have shown."""

    def _checked(self, outcomes: ArrayLike) -> Floats:
        outcomes = as_floats(outcomes, "An outcome")
        shape = self._outcome_shape
        if outcomes.ndim == 0 or outcomes.shape[1:] != shape:
            each = f"{shape[0]} numbers" if shape else "one number (for more, give the scenario `typical` outcomes)"
            raise InputError(f"The outcomes have the shape {outcomes.shape}. Give a list, in which each is {each}.")
        for odd in outcomes[~((np.abs(outcomes) <= LARGEST) | np.isinf(outcomes))][:1]:
            number(float(odd), "An outcome")
        return outcomes

    def _finite(self, table: Floats, outcomes: Floats, levels: Floats) -> Floats:
        for row, column in np.argwhere(~(np.abs(table) <= LARGEST))[:1]:
            number(float(table[row, column]), f"The payoff of level {levels[column]:g} at the outcome {outcomes[row]}")
        return table

    def _set_levels(self, levels: Iterable[float]) -> None:
        if not isinstance(levels, Iterable):
            raise InputError(f"levels is {levels!r}. Give a list of numbers, such as range(4, 49, 4).")
        self.levels: tuple[Name, ...] = Actions(levels).names
        if len(self.levels) > MOST_PAIRED:
            raise InputError(f"There are {len(self.levels):,} levels; the limit is {MOST_PAIRED:,}. Use a larger step.")
        self._values = np.array([number(level, "A level") for level in self.levels])


class Priced(Scenario):
    """A built-in scenario: levels and outcomes are amounts, and the payoff is computed for many at once."""

    kind: str

    def __init__(self, levels: Iterable[float], price: float, cost: float, payoff: Callable[[Any, Any], Any]) -> None:
        super().__init__(levels, payoff, concave=self.kind == "stock")
        self.price, self.cost = number(price, "price"), number(cost, "cost")
        if self.price <= 0 or self.cost < 0:
            raise InputError(f"price is {price} and cost is {cost}. Give a price above 0 and a cost of 0 or more.")

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        return np.asarray(self._payoff(levels, outcomes[:, None]))

    def _negated(self) -> Self:
        raise InputError(f"The {self.kind} scenario gives profits, which are not to be minimised. Leave out minimize.")

    def _parameters(self) -> dict[str, float]:
        return {"price": self.price, "cost": self.cost}

    def _checked(self, outcomes: ArrayLike) -> Floats:
        outcomes = super()._checked(outcomes)
        if (outcomes < 0).any():
            raise InputError(f"An outcome is {outcomes.min():g}. Give an amount of 0 or more.")
        return outcomes

    def _set_levels(self, levels: Iterable[float]) -> None:
        super()._set_levels(levels)
        if self._values.min() < 0:
            raise InputError(f"A level is {self._values.min():g}. Give levels of 0 or more.")
