"""Where to set a timeout or a token limit, when reserving capacity costs."""

from collections.abc import Iterable

import numpy as np

from sidebandit.model.arrays import Floats
from sidebandit.scenarios.built_in import Priced


class Cap(Priced):
    """A cap c costs `cost` · c, and earns `price` if the job needs no more than c.

    The outcome is what the job needed, or `math.inf` if it was cut off. A job that finished settles every cap,
    and one that was cut off every lower one.

    Args:
        levels: The caps to choose from; None lets `replay` choose them from the history.
        price: What a job that fits its cap earns.
        cost: What a unit of cap costs.

    >>> Cap([10, 20], price=3, cost=0.1).payoffs([15]).tolist()
    [[-1.0, 1.0]]
    """

    kind = "cap"

    def __init__(
        self, levels: Iterable[float] | None = None, price: float | None = None, cost: float | None = None
    ) -> None:
        super().__init__(levels, price, cost, self._earnings)

    def _earnings(self, level: Floats, need: Floats) -> Floats:
        return np.asarray(self.price * (need <= level) - self.cost * level)
