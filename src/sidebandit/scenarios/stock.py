"""How much to stock, when what is not sold is wasted or sold off."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np

from sidebandit.errors import LARGEST, InputError, between, number
from sidebandit.messages import Message, about, mention
from sidebandit.model.arrays import Floats
from sidebandit.scenarios.built_in import BuiltIn, checked_prices
from sidebandit.scenarios.description import AnswerForm, HiddenOutcome, HistoryColumns, Parameter, Wording


class Stock(BuiltIn):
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
    parameters = (
        Parameter("price", "Price", "What a unit sells for.", example=1),
        Parameter("cost", "Cost", "What a unit costs you.", example=0.4),
        Parameter("salvage", "Salvage", "What a unit left over brings, if anything.", kind="number"),
    )
    wording = Wording("How much to stock", level="stock", payoff="mean profit")
    answers = AnswerForm("Units sold", seen="Some were left", above=HiddenOutcome("cut_off", "It sold out", "sold out"))
    columns = HistoryColumns(
        may_exceed_level=False,
        may_be_negative=False,
        level_help="What was stocked. Without it, a day that sold out looks like a slow one.",
    )
    is_daily = True
    is_profit = True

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
            self.service_level = between(service_level, mention("service_level"), high=1)
            if price is None and cost is None:
                price = 1.0
                cost = 1 - self.service_level
        given = {"price": price, "cost": cost, "salvage": salvage}
        # Only a planner, which needs no levels, has a table in which to look a column up.
        columns = {role: name for role, name in given.items() if isinstance(name, str) and levels is None}
        stand_ins: dict[str, Any] = given | {role: LARGEST if role == "price" else 0.0 for role in columns}
        super().__init__(levels, concave=True)
        self.price, self.cost = checked_prices(stand_ins["price"], stand_ins["cost"])
        self.salvage = number(stand_ins["salvage"], mention("salvage"))
        self.has_step = step is not None
        self.step = 1.0 if step is None else between(step, mention("step"))
        if not 1e-6 < self.step < 1e12:
            raise InputError(
                Message("`step` is {step:g}. Count in another unit, so that a batch is nearer to 1.", step=self.step)
            )
        if self.salvage >= self.price:
            typed = {role: str(value).removesuffix(".0") for role, value in given.items()}
            raise InputError(
                Message("`salvage` is {salvage}, and price {price}. Give a salvage value below the price.", **typed)
            )
        if levels is not None and self.step != 1:
            raise InputError(about("levels", "Give the levels or a step, not both."))
        vars(self).update(columns)

    @property
    def critical_ratio(self) -> float:
        """The share of days on which the best stock meets all demand."""
        return (self.price - self.cost) / (self.price - self.salvage)

    @property
    def price_warning(self) -> str | None:
        """A sentence, if no stock pays or any does."""
        if self.cost >= self.price:
            return (
                f"No stock pays: a unit costs {self.cost:g} and sells for {self.price:g}, so nothing earns more "
                "than stocking 0. Check the price and the cost."
            )
        if self.salvage >= self.cost:
            return (
                f"Any stock would pay: a unit costs {self.cost:g} and is still worth {self.salvage:g} if left "
                "over, so more is never worse. Check the cost and the salvage value."
            )
        return None

    def _earnings(self, level: Floats, demand: Floats) -> Floats:
        return (self.price - self.salvage) * np.minimum(demand, level) - (self.cost - self.salvage) * level

    def _set_levels(self, levels: Iterable[float] | None) -> None:
        self._refuse_planning_options()
        super()._set_levels(levels)

    def _refuse_planning_options(self) -> None:
        if self.step != 1 or any(isinstance(vars(self).get(each.name), str) for each in self.parameters):
            raise InputError(
                "A step, and prices from columns, are for a Planner. Give the levels, and prices as numbers."
            )

    def _check_prices(self) -> None:
        self._refuse_planning_options()
        if self.cost >= self.price:
            fault = f"No stock pays: a unit costs {self.cost:g} and sells for {self.price:g}."
            raise InputError(about("price", f"{fault} Give a price above the cost. Are they swapped?"))
        if self.salvage > self.cost:
            fault = f"a unit costs {self.cost:g} and is still worth {self.salvage:g} if left over."
            raise InputError(about("salvage", f"Any stock would pay: {fault} Give a salvage value below the cost."))
        if self.service_level is not None and not math.isclose(self.service_level, self.critical_ratio):
            raise InputError("A replay goes by the prices or by a service level. Give one or the other.")

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        is_oversold = (played < outcomes) & (outcomes < np.inf)
        if is_oversold.any():
            day = is_oversold.argmax()
            raise InputError(
                f"{outcomes[day]:g} were sold, but only {played[day]:g} stocked. "
                "Correct the sales, or give the real stock."
            )
