"""How much to stock, when what is not sold is wasted or sold off."""

from collections.abc import Iterable

import numpy as np

from sidebandit.errors import InputError, number
from sidebandit.model.arrays import Floats
from sidebandit.scenarios.built_in import Priced


class Stock(Priced):
    """Stocking q costs `cost` · q; each unit sold earns `price`, and each one left over `salvage`.

    The outcome is the day's sales, which tell what every lower stock would have earned and, unless
    it sold out, every higher one too.

    Args:
        levels: The stocks to choose from; None lets `replay` choose them from the history.
        price: What a unit sells for.
        cost: What a unit costs.
        salvage: What a unit that is left over is worth.

    >>> Stock([10, 20], price=3, cost=1).payoffs([15]).tolist()
    [[20.0, 25.0]]
    """

    kind = "stock"

    def __init__(
        self,
        levels: Iterable[float] | None = None,
        price: float | None = None,
        cost: float | None = None,
        salvage: float = 0.0,
    ) -> None:
        super().__init__(levels, price, cost, self._earnings)
        self.salvage = number(salvage, "salvage")
        if self.salvage >= self.price:
            raise InputError(f"salvage is {salvage}, and price {price}. Give a salvage value below the price.")

    def _earnings(self, level: Floats, demand: Floats) -> Floats:
        return (self.price - self.salvage) * np.minimum(demand, level) - (self.cost - self.salvage) * level

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        if (oversold := (played < outcomes) & (outcomes < np.inf)).any():
            day = oversold.argmax()
            raise InputError(
                f"{outcomes[day]:g} were sold, but only {played[day]:g} stocked. "
                "Correct the sales, or give the real stock."
            )
