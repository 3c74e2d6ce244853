"""What to bid, and what reserve price to set."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, between
from sidebandit.messages import mention
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.scenarios.built_in import BuiltIn
from sidebandit.scenarios.description import AnswerForm, HiddenOutcome, HistoryColumns, Parameter, Wording
from sidebandit.scenarios.scenario import Scenario


class _Auction(BuiltIn):
    """A level shows the prices above it. One that is shown though it lies below is taken at its word."""

    _is_finite_exact = True

    def __init__(self, levels: Iterable[float] | None) -> None:
        super().__init__(levels, "higher")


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
    parameters = (Parameter("value", "Value", "What winning is worth.", example=100),)
    wording = Wording("A bid", level="bid", payoff="mean profit")
    answers = AnswerForm(
        "Best rival's price",
        seen="A price was shown",
        below=HiddenOutcome("won", "Won, with no price shown", "won"),
        above=HiddenOutcome("lost", "Lost, with no price shown", "lost"),
    )
    columns = HistoryColumns(may_be_negative=False, winning_rule="A bid wins if it is above the price")
    is_profit = True

    def __init__(self, levels: Iterable[float] | None = None, value: float | None = None) -> None:
        super().__init__(levels)
        self.value = between(value, mention("value"))

    @property
    def highest_useful_level(self) -> float:
        """A bid above the value loses by winning."""
        return self.value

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
    wording = Wording("A reserve price", level="reserve", payoff="mean revenue")
    answers = AnswerForm(
        "Highest bid",
        seen="The highest bid was shown",
        above=HiddenOutcome("won", "Sold, with the highest bid hidden", "sold"),
        below=HiddenOutcome("lost", "Did not sell", "not sold"),
        second="Second bid",
    )
    columns = HistoryColumns(may_be_negative=False, winning_rule="It sells if the highest bid reaches the reserve")

    def __init__(self, levels: Iterable[float] | None = None) -> None:
        super().__init__(levels)
        self._outcome_shape = (2,)

    def _earnings(self, reserve: Floats, bids: Floats) -> Floats:
        return _reserve_paid(reserve, bids[..., 0]) + _paid_above(reserve, bids[..., 1])

    def _parts(self) -> list[Scenario]:
        return [_HighestBid(self._values.tolist()), _SecondBid(self._values.tolist())]

    def _checked(self, outcomes: ArrayLike) -> Floats:
        bids = as_floats(outcomes, "An outcome")
        if bids.ndim == 1:  # no second bid; or, if the highest stayed hidden, a hidden one
            bids = np.c_[bids, np.where(bids == -np.inf, bids, 0.0)]
        bids = super()._checked(bids)
        is_odd = (bids[:, 1] > bids[:, 0]) | (bids[:, 1] == np.inf)
        if is_odd.any():
            raise InputError(f"The bids are {bids[is_odd][0].tolist()}. Give the highest, and then the second.")
        return bids

    def _check_plays(self, played: Floats, outcomes: Floats) -> None:
        if (np.isinf(played) & (outcomes[:, 0] == np.inf)).any():
            raise InputError("A sale says nothing without the reserve that was set. Give the reserves too.")


class _HighestBid(_Auction):
    """The part of a reserve's revenue that the highest bid decides."""

    wording = Reserve.wording

    def _earnings(self, reserve: Floats, highest: Floats) -> Floats:
        return _reserve_paid(reserve, highest)


class _SecondBid(_Auction):
    """The rest of it."""

    def _earnings(self, reserve: Floats, second: Floats) -> Floats:
        return _paid_above(reserve, second)


def _reserve_paid(reserve: Floats, highest: Floats) -> Floats:
    return np.where(highest >= reserve, reserve, 0.0)


def _paid_above(reserve: Floats, second: Floats) -> Floats:
    return np.maximum(second - reserve, 0.0)
