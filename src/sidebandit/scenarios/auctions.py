"""What to bid, and what reserve price to set."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, between
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.scenarios.built_in import BuiltIn
from sidebandit.scenarios.scenario import Scenario


class _Auction(BuiltIn):
    """A level shows the prices above it. One that is shown though it lies below is taken at its word."""

    kind = "auction"
    _is_finite_exact = True

    def __init__(self, levels: Iterable[float] | None, payoff: Callable[[Any, Any], Any]) -> None:
        super().__init__(levels, payoff, "higher")  # type: ignore[arg-type]


class Bid(_Auction):
    """A bid b in a first-price auction earns `value` − b if it is above the best rival's, and else nothing.

    The outcome is the best rival's price. Where that stayed hidden, report `-math.inf` for a win (it was lower) and
    `math.inf` for a loss.

    Args:
        levels: The bids to choose from; None lets `replay` choose them from the history.
        value: What winning is worth.

    >>> Bid([2, 6], value=10).payoffs([1, 4, 6]).tolist()
    [[8.0, 4.0], [0.0, 4.0], [0.0, 0.0]]
    """

    kind = "bid"

    def __init__(self, levels: Iterable[float] | None = None, value: float | None = None) -> None:
        super().__init__(levels, self._earnings)
        self.value = between(value, "value")

    def _earnings(self, bid: Floats, rival: Floats) -> Floats:
        return np.where(bid > rival, self.value - bid, 0.0)

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        if (np.isinf(played) & np.isinf(outcomes)).any():
            raise InputError("A win or a loss says nothing without the bid that was made. Give the bids too.")


class Reserve(_Auction):
    """A reserve r sells if the highest bid is at least r, and earns the larger of r and the second bid.

    The outcome is the pair (highest, second), with `-math.inf` for a bid that stayed hidden below the reserve. One
    number is the highest bid where the buyer pays the reserve itself, as with a posted price; `math.inf` then means
    only that it sold, and `-math.inf` that it did not.

    Args:
        levels: The reserves to choose from; None lets `replay` choose them from the history.

    >>> Reserve([2, 6]).payoffs([(7, 4), (5, 0)]).tolist()
    [[4.0, 6.0], [2.0, 0.0]]
    """

    kind = "reserve"

    def __init__(self, levels: Iterable[float] | None = None) -> None:
        super().__init__(levels, _reserve_paid)
        self._outcome_shape = (2,)

    def _table(self, outcomes: Floats, levels: Floats) -> Floats:
        return _reserve_paid(levels, outcomes[:, :1]) + _paid_above(levels, outcomes[:, 1:])

    def _parts(self) -> list[Scenario]:
        return [_Auction(self._values.tolist(), payoff) for payoff in (_reserve_paid, _paid_above)]

    def _checked(self, outcomes: ArrayLike) -> Floats:
        bids = as_floats(outcomes, "An outcome")
        if bids.ndim == 1:  # no second bid; or, if the highest stayed hidden, a hidden one
            bids = np.c_[bids, np.where(bids == -np.inf, bids, 0.0)]
        bids = super()._checked(bids)
        if (is_odd := (bids[:, 1] > bids[:, 0]) | (bids[:, 1] == np.inf)).any():
            raise InputError(f"The bids are {bids[is_odd][0].tolist()}. Give the highest, and then the second.")
        return bids

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        if (np.isinf(played) & (outcomes[:, 0] == np.inf)).any():
            raise InputError("A sale says nothing without the reserve that was set. Give the reserves too.")


def _reserve_paid(reserve: Floats, highest: Floats) -> Floats:
    return np.where(highest >= reserve, reserve, 0.0)


def _paid_above(reserve: Floats, second: Floats) -> Floats:
    return np.maximum(second - reserve, 0.0)
