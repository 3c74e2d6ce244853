"""What the built-in scenarios share."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, number
from sidebandit.model.arrays import Floats
from sidebandit.model.sense import Sense
from sidebandit.scenarios.scenario import Scenario


class BuiltIn(Scenario):
    """Levels and outcomes are amounts, and the payoff is computed for many at once. The levels may be left open."""

    kind: str

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        return np.asarray(self._payoff(levels, outcomes[:, None]))

    def _check_sense(self, sense: Sense) -> None:
        if sense.minimize:
            raise InputError(
                f"The {self.kind} scenario gives profits, which are not to be minimised. Leave out minimize."
            )

    def _checked(self, outcomes: ArrayLike) -> Floats:
        outcomes = super()._checked(outcomes)
        amounts = outcomes if self.reveals == "lower" else outcomes[np.isfinite(outcomes)]
        if (amounts < 0).any():
            raise InputError(f"An outcome is {amounts.min():g}. Give an amount of 0 or more.")
        return outcomes

    def _set_levels(self, levels: Iterable[float] | None) -> None:
        if levels is None:
            self.levels, self._values = (), np.zeros(0)
            return
        super()._set_levels(levels)
        if self._values.min() < 0:
            raise InputError(f"A level is {self._values.min():g}. Give levels of 0 or more.")


class Priced(BuiltIn):
    def __init__(
        self, levels: Iterable[float] | None, price: float | None, cost: float | None, payoff: Callable[[Any, Any], Any]
    ) -> None:
        super().__init__(levels, payoff, concave=self.kind == "stock")  # type: ignore[arg-type]
        self.price, self.cost = number(price, "price"), number(cost, "cost")
        if self.price <= 0:
            raise InputError(f"price is {self.price:g}. Give a price above 0.")
        if self.cost < 0:
            raise InputError(f"cost is {self.cost:g}. Give a cost of 0 or more.")
