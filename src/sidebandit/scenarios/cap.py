"""Where to set a timeout or a token limit, when reserving capacity costs."""

from collections.abc import Iterable

import numpy as np

from sidebandit.errors import InputError, number
from sidebandit.model.arrays import Floats
from sidebandit.scenarios.built_in import BuiltIn, Priced

_TIE = 1 + 1e-9  # a cap that meets its target exactly beats the next


class Cap(Priced):
    """A cap c costs `cost` · c, and earns `price` if the job needs no more than c.

    The outcome is what the job needed, or `math.inf` if it was cut off. A job that finished settles every cap,
    and one that was cut off every lower one.

    With a target in place of the prices, the best cap is the smallest that cuts off no more than that share. A cap's
    payoff is then the part of it that the job used, rounded up to a level, less `cut_off` · c. Its mean rises from one
    level to the next just as long as the lower one misses the target.

    Args:
        levels: The caps to choose from; None lets `replay` choose them from the history.
        price: What a job that fits its cap earns.
        cost: What a unit of cap costs.
        cut_off: In place of the prices: the largest share of jobs to cut off, such as 0.01.

    >>> Cap([10, 20], price=3, cost=0.1).payoffs([15]).tolist()
    [[-1.0, 1.0]]
    >>> Cap([10, 20, 30], cut_off=0.25).payoffs([5, 15, 15, 25]).mean(axis=0).round(2).tolist()
    [7.5, 12.5, 12.5]
    """

    kind = "cap"

    cut_off: float | None = None

    def __init__(
        self,
        levels: Iterable[float] | None = None,
        price: float | None = None,
        cost: float | None = None,
        *,
        cut_off: float | None = None,
    ) -> None:
        if cut_off is None:
            super().__init__(levels, price, cost, self._earnings)
            return
        if price is not None or cost is not None:
            raise InputError(
                "A cap has either a price and a cost, or a target share to cut off. Give one or the other."
            )
        BuiltIn.__init__(self, levels, self._earnings, concave=True)  # type: ignore[arg-type]
        self.cut_off = number(cut_off, "cut_off")
        if not 0 < self.cut_off < 1:
            raise InputError(
                f"cut_off is {self.cut_off:g}. Give a share between 0 and 1, such as 0.05 for 5% of the jobs."
            )
        self._fits_at_level = True
        vars(self).update(price=None, cost=None)

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        if self.cut_off is None:
            return super()._table(outcomes, levels)
        grid = np.r_[np.sort(self._values), np.inf]
        used = np.minimum(grid[np.searchsorted(grid, outcomes), None], levels)
        return np.asarray(used - self.cut_off * _TIE * levels)

    def _earnings(self, level: Floats, need: Floats) -> Floats:
        return np.asarray(self.price * (need <= level) - self.cost * level)
