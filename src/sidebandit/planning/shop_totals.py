"""Each shop's sales of a day beside their forecast, to tell a slow day from a part of one."""

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand.panel import widened

_MOST = 0.8  # of the forecast: a day above this misleads too little to matter
_DEVIATIONS = 2.5  # passing over a day that was only slow costs little, and only until the next
_DEVIATIONS_OF_A_TILL = 1.5  # which is often read before it closes
_MEMORY = 40  # days


class ShopTotals:
    """Follows the variance of the logarithm of each shop's total over its forecast."""

    def __init__(self, is_till: bool) -> None:
        self._deviations = _DEVIATIONS_OF_A_TILL if is_till else _DEVIATIONS
        self._variance = np.zeros(0)
        self._days = np.zeros(0)

    def compare(self, sold: Floats, expected: Floats) -> tuple[Floats, Mask]:
        """For each shop: its share of the expected sales, and whether that is far short. Learns from it."""
        self._variance = widened(self._variance, len(sold))
        self._days = widened(self._days, len(sold))
        shares = (sold + 0.5) / (expected + 0.5)
        errors = np.log(shares)
        variance = np.maximum(self._variance, 1 / (expected + 0.5))  # counts vary at least as Poisson's do
        is_short = (shares < _MOST) & (errors < -self._deviations * np.sqrt(variance))
        is_read = expected > 0
        self._days += is_read
        squares = np.minimum(errors**2, 9 * variance)
        self._variance += is_read * (squares - self._variance) / self._days.clip(1, _MEMORY)
        return shares, is_short
