"""Where to set a timeout or a token limit, when reserving capacity costs."""

from collections.abc import Iterable

import numpy as np

from sidebandit.errors import InputError, number
from sidebandit.messages import Message, about, mention
from sidebandit.model.arrays import Floats
from sidebandit.scenarios.built_in import BuiltIn, checked_prices
from sidebandit.scenarios.description import AnswerForm, HiddenOutcome, Parameter, Wording

_TIE = 1 + 1e-9  # a cap that meets its target exactly beats the next


class Cap(BuiltIn):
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
    parameters = (
        Parameter("price", "Price", "What a job that finishes is worth.", example=1),
        Parameter("cost", "Cost", "What each unit of the cap costs.", example=0.001),
        Parameter(
            "cut_off",
            "Share to cut off",
            "In place of price and cost: at most this share of jobs, such as 0.01.",
            kind="share",
            replaces=("price", "cost"),
        ),
    )
    wording = Wording("A cap, such as a timeout", level="cap", payoff="mean profit")
    answers = AnswerForm(
        "What the job needed", seen="The job finished", above=HiddenOutcome("cut_off", "The job hit its cap", "cut off")
    )
    is_pass_fail = True
    is_profit = True

    price: float | None = None
    cost: float | None = None
    cut_off: float | None = None

    def __init__(
        self,
        levels: Iterable[float] | None = None,
        price: float | None = None,
        cost: float | None = None,
        *,
        cut_off: float | None = None,
    ) -> None:
        super().__init__(levels, concave=cut_off is not None)
        if cut_off is None:
            self.price, self.cost = checked_prices(price, cost)
            return
        if price is not None or cost is not None:
            raise InputError(
                about(
                    "cut_off",
                    "A cap has either a price and a cost, or a target share to cut off. Give one or the other.",
                )
            )
        self.cut_off = number(cut_off, mention("cut_off"))
        if not 0 < self.cut_off < 1:
            raise InputError(
                Message(
                    "`cut_off` is {share:g}. Give a share between 0 and 1, such as 0.05 for 5% of the jobs.",
                    share=self.cut_off,
                )
            )
        self._fits_at_level = True

    @property
    def target(self) -> float | None:
        """The same as `cut_off`."""
        return self.cut_off

    @property
    def price_warning(self) -> str | None:
        """A sentence, if a cap is free."""
        if self.cost == 0:
            return "Any cap would pay: it costs nothing, so a higher one is never worse. Check the cost."
        return None

    def _earnings(self, level: Floats, need: Floats) -> Floats:
        if self.cut_off is None:
            assert self.price is not None
            assert self.cost is not None
            return np.asarray(self.price * (need <= level) - self.cost * level)
        grid = np.r_[np.sort(self._values), np.inf]
        used = np.minimum(grid[np.searchsorted(grid, need)], level)
        return np.asarray(used - self.cut_off * _TIE * level)
