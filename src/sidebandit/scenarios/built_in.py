"""What the built-in scenarios share."""

from abc import ABC, abstractmethod
from collections.abc import Iterable
from typing import ClassVar

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, number
from sidebandit.messages import Message, about, mention
from sidebandit.model.arrays import Floats
from sidebandit.model.sense import Sense
from sidebandit.scenarios.description import HistoryColumns, Parameter
from sidebandit.scenarios.scenario import Scenario


class BuiltIn(Scenario, ABC):
    """Levels and outcomes are amounts, and the payoff is a gain. The levels may be left open.

    A subclass's constructor takes the levels and then its `parameters` by name, and keeps each as an attribute. That is
    all that is stored of it. Its entry in `catalog.py` then puts it wherever a scenario can be named.
    """

    kind: ClassVar[str]  # in options, files and stored data, so it never changes
    parameters: ClassVar[tuple[Parameter, ...]] = ()
    columns = HistoryColumns(may_be_negative=False)

    def __init__(self, levels: Iterable[float] | None, reveals: str = "lower", *, concave: bool = False) -> None:
        super().__init__(levels, self._earnings, reveals, concave=concave)  # type: ignore[arg-type]

    @abstractmethod
    def _earnings(self, level: Floats, outcome: Floats, /) -> Floats:
        """The payoff, for arrays that broadcast."""

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        return np.asarray(self._earnings(levels, outcomes[:, None]))

    def _check_sense(self, sense: Sense) -> None:
        if sense.minimize:
            raise InputError(
                Message(
                    "The {kind} scenario gives profits, which are not to be minimised. Leave out `minimize`.",
                    kind=self.wording.level,
                )
            )

    def _checked(self, outcomes: ArrayLike) -> Floats:
        outcomes = super()._checked(outcomes)
        amounts = outcomes if self.reveals == "lower" else outcomes[np.isfinite(outcomes)]
        if (amounts < 0).any():
            raise InputError(f"An outcome is {amounts.min():g}. Give an amount of 0 or more.")
        return outcomes

    def _set_levels(self, levels: Iterable[float] | None) -> None:
        if levels is None:
            self.levels = ()
            self._values = np.zeros(0)
            return
        super()._set_levels(levels)
        if self._values.min() < 0:
            raise InputError(about("levels", f"A level is {self._values.min():g}. Give levels of 0 or more."))


def checked_prices(price: object, cost: object) -> tuple[float, float]:
    price = number(price, mention("price"))
    cost = number(cost, mention("cost"))
    if price <= 0:
        raise InputError(Message("`price` is {price:g}. Give a price above 0.", price=price))
    if cost < 0:
        raise InputError(Message("`cost` is {cost:g}. Give a cost of 0 or more.", cost=cost))
    return price, cost
