"""The shelf along paths of demand, for series with the same shelf life and picking.

`Shelf` holds every age, which is too slow for hundreds of paths. The total is enough, given what was delivered when.
Let R be the deliveries so far, X be R less the demand so far, and m the shelf life. After night t there remain

    oldest first:    min(closing stock, R(t) − R(t − m + 1)), since what is left is the freshest;
    freshest first:  the largest X(t) − X(j) for j > t − m, since fresh units sell as if there were no older ones.
"""

from copy import copy
from functools import reduce
from typing import Any, NamedTuple, Self

import numpy as np

from sidebandit.model.arrays import Floats


class Period(NamedTuple):
    lost: Floats
    closing: Floats  # the stock, with what expires that night
    kept: Floats  # and without


class Run:
    """Arrays end in the axes of series and paths, and broadcast.

    Attributes:
        stock: In the morning of the period `now`, before its delivery.
    """

    def __init__(self, stock: Floats, lasting: Floats, life: float, is_freshest: bool) -> None:
        """`lasting` says for each coming night how much of `stock` would outlast it."""
        self.stock = stock
        self.now = 0
        self._lasting = lasting
        self._life = life
        self._is_freshest = is_freshest
        self._sums: list[Any] = []  # R or X, by period

    def branch(self, thinning: int = 1) -> Self:
        """One that goes on by itself, along every so many of the paths."""
        other = copy(self)
        other._sums = self._sums.copy()
        if thinning > 1:
            other.stock = self.stock[..., ::thinning]
            other._sums = [each[..., ::thinning] for each in self._sums]
        return other

    def step(self, delivered: Floats | None, demand: Floats) -> Period:
        offered = self.stock if delivered is None else self.stock + delivered
        sold = np.minimum(offered, demand)
        closing = offered - sold
        self.stock = closing if self._life == np.inf else np.minimum(closing, self._good(delivered, demand))
        self.now += 1
        return Period(demand - sold, closing, self.stock)

    def _good(self, delivered: Floats | None, demand: Floats) -> Any:
        """The most that can outlast this night."""
        total = self._sums[-1] if self._sums else np.zeros_like(self.stock)
        if delivered is not None:
            total = total + delivered
        if self._is_freshest:
            total = total - demand
        self._sums.append(total)
        expiring = self.now + 1 - int(self._life)  # the period in which that arrived
        floor = self._sums[expiring] if expiring >= 0 else -self._lasting[self.now]
        if self._is_freshest:
            floor = reduce(np.minimum, self._sums[max(0, expiring + 1) :], floor)
        return total - floor
