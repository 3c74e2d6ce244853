"""Holds a forecast near the highest sales while nearly every day sells out.

The filters then know only a lower limit, and what they make of it rests on their priors. Going up in steps costs a few
days; a leap can waste half the order.
"""

import numpy as np

from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.filters import widened
from sidebandit.planning.demand.readings import Readings, from_root, to_root

MOSTLY, RATE = 0.7, 0.1  # the running share of days that sell out; how fast it moves
STEP, KEPT = 1.35, 0.99  # over the highest sales; the share of that which counts a day later


class Ceiling:
    def __init__(self) -> None:
        self._sell_outs, self._days, self._highest = np.zeros((3, 0))

    def grow(self, series: int) -> None:
        self._sell_outs, self._days, self._highest = (widened(each, series) for each in vars(self).values())

    def held(self, centre: Floats, scale: Floats, noise: Floats) -> tuple[Floats, Floats]:
        if not (is_held := (self._sell_outs > MOSTLY * self._days) & (self._days > 3 * RATE)).any():
            return centre, scale
        lower, narrower = np.minimum(centre, to_root(STEP * self._highest + 1)), np.minimum(scale, 1.5 * np.sqrt(noise))
        return np.where(is_held, lower, centre), np.where(is_held, narrower, scale)

    def learn(self, readings: Readings) -> None:
        rates = RATE * readings.is_read
        self._sell_outs += rates * ((readings.sides > 0) - self._sell_outs)
        self._days += rates * (1 - self._days)
        np.copyto(self._highest, np.maximum(KEPT * self._highest, from_root(readings.roots)), where=readings.is_read)
