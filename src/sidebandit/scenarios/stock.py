"""How much to stock, when what is not sold is wasted or sold off."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sidebandit.errors import LARGEST, InputError, between, number
from sidebandit.model.arrays import Floats
from sidebandit.scenarios.built_in import Priced


class Stock(Priced):
    """Stocking q costs `cost` · q; each unit sold earns `price`, and each one left over `salvage`.

    The outcome is the day's sales, which tell what every lower stock would have earned and, unless
    it sold out, every higher one too.

    Args:
        levels: The stocks to choose from; None lets `replay` choose them, and a `Planner` order any whole number.
        price: What a unit sells for. For a `Planner`, this and the next two may each name a column.
        cost: What a unit costs.
        salvage: What a unit that is left over is worth.
        step: For a `Planner` without levels: stocks are multiples of this, such as 6 for trays of six. By default
            whole units, or tenths of what is sold by weight.
        service_level: For a `Planner`, in place of the prices: the share of days on which to meet all demand. If no
            price is given, that is a price of 1 and a cost of 1 − this.

    >>> Stock([10, 20], price=3, cost=1).payoffs([15]).tolist()
    [[20.0, 25.0]]
    """

    kind = "stock"

    step: float = 1.0
    has_step = False
    service_level: float | None = None

    def __init__(
        self,
        levels: Iterable[float] | None = None,
        price: float | str | None = None,
        cost: float | str | None = None,
        salvage: float | str = 0.0,
        *,
        step: float | None = None,
        service_level: float | None = None,
    ) -> None:
        if service_level is not None:
            self.service_level = between(service_level, "service_level", high=1)
            if price is None and cost is None:
                price, cost = 1.0, 1 - self.service_level
        given = {"price": price, "cost": cost, "salvage": salvage}
        # Only a planner, which needs no levels, has a table in which to look a column up.
        columns = {role: name for role, name in given.items() if isinstance(name, str) and levels is None}
        stand_ins: dict[str, Any] = given | {role: LARGEST if role == "price" else 0.0 for role in columns}
        super().__init__(levels, stand_ins["price"], stand_ins["cost"], self._earnings)
        self.salvage = number(stand_ins["salvage"], "salvage")
        self.has_step = step is not None
        self.step = 1.0 if step is None else between(step, "step")
        if not 1e-6 < self.step < 1e12:
            raise InputError(f"step is {self.step:g}. Count in another unit, so that a batch is nearer to 1.")
        if self.salvage >= self.price:
            salvage, price = (str(each).removesuffix(".0") for each in (salvage, price))
            raise InputError(f"salvage is {salvage}, and price {price}. Give a salvage value below the price.")
        if levels is not None and self.step != 1:
            raise InputError("Give the levels or a step, not both.")
        vars(self).update(columns)

    def _set_levels(self, levels: Iterable[float] | None) -> None:
        if self.step != 1 or any(isinstance(vars(self).get(role), str) for role in ("price", "cost", "salvage")):
            raise InputError(
                "A step, and prices from columns, are for a Planner. Give the levels, and prices as numbers."
            )
        super()._set_levels(levels)

    def _earnings(self, level: Floats, demand: Floats) -> Floats:
        return (self.price - self.salvage) * np.minimum(demand, level) - (self.cost - self.salvage) * level

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        if (oversold := (played < outcomes) & (outcomes < np.inf)).any():
            day = oversold.argmax()
            raise InputError(
                f"{outcomes[day]:g} were sold, but only {played[day]:g} stocked. "
                "Correct the sales, or give the real stock."
            )
