"""The shelf along paths of demand, for series with the same shelf life and picking.

`Shelf` holds every age, which is too slow for hundreds of paths. The total is enough, given what was delivered when.
Let R be the deliveries so far, X be R less the demand so far, and m the shelf life. After night t there remain

    oldest first:    min(closing stock, R(t) − R(t − m + 1)), since what is left is the freshest;
    freshest first:  the largest X(t) − X(j) for j > t − m, since fresh units sell as if there were no older ones.
"""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats


class Period(NamedTuple):
    lost: Floats
    closing: Floats  # the stock, with what expires that night
    kept: Floats  # and without


@dataclass
class Run:
    """Arrays end in the axes of series and paths, and broadcast."""

    stock: Floats  # in the morning of the period `now`, before its delivery
    lasting: Floats  # by night, how much of the first morning's stock would outlast it
    life: float
    is_freshest: bool
    now: int = 0
    sums: list[Floats] = field(default_factory=list)  # R or X, by period

    def branch(self) -> "Run":
        """One that goes on by itself."""
        return Run(self.stock, self.lasting, self.life, self.is_freshest, self.now, self.sums.copy())

    def part(self, series: Any, paths: slice) -> "Run":
        sums = [each[series, paths] for each in self.sums]
        return replace(self, stock=self.stock[series, paths], lasting=self.lasting[:, series], sums=sums)

    def step(self, delivered: Floats | None, demand: Floats) -> Period:
        offered = self.stock if delivered is None else self.stock + delivered
        sold = np.minimum(offered, demand)
        closing = offered - sold
        self.stock = closing if self.life == np.inf else np.minimum(closing, self._good(delivered, demand))
        self.now += 1
        return Period(demand - sold, closing, self.stock)

    def _good(self, delivered: Floats | None, demand: Floats) -> Any:
        """The most that can outlast this night."""
        total = self.sums[-1] if self.sums else np.zeros_like(self.stock)
        if delivered is not None:
            total = total + delivered
        if self.is_freshest:
            total = total - demand
        self.sums.append(total)
        expiring = self.now + 1 - int(self.life)  # the period in which that arrived
        floor = self.sums[expiring] if expiring >= 0 else -self.lasting[self.now]
        if self.is_freshest:
            floor = reduce(np.minimum, self.sums[max(0, expiring + 1) :], floor)
        return total - floor
