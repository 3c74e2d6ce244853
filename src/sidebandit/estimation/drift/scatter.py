"""The readings' noise, told apart from the movement of their means.

For three readings in a row, (y₂ − y₁)(y₂ − y₃) has the noise's variance as its mean, even if the mean jumped or took
random steps between them. A lone outlier counts in full.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.noise import least_share
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats

_MEMORY = 2_000.0  # products
_POOLED = 4.0  # products' worth of weight for the other actions'
_YOUNG = 10.0  # products; until then, any difference between readings may be noise
_TOLERATED = 1.5  # times the stated variance
_CLEAR = 3.0  # standard errors beyond that


class Scatter(NamedTuple):
    """The last row of `sums` is for all actions together. With stated noise, the products are in units of it."""

    is_stated: bool
    stated: Floats  # per action: the standard deviation of a reading of weight 1, if it is
    spans: Floats  # per action: how far apart its readings can lie, if that is known beforehand; else 0
    recent: Floats  # per action: its last reading but one, its last, that one's weight, and their number
    sums: Floats  # per action: the products' number, their sum, and the sum of their squares
    extent: Floats  # the lowest reading, the highest, and the furthest that one stood out from both its neighbours


def blank_scatter(noise: Floats, spans: Floats, is_stated: bool) -> Scatter:
    size = len(noise)
    extent = np.array([np.inf, -np.inf, 0.0])
    return Scatter(is_stated, noise.copy(), spans.copy(), np.zeros((size, 4)), np.zeros((size + 1, 3)), extent)


@kernel
def add_reading(scatter: Scatter, seen: int, value: float, weight: float) -> None:
    recent = scatter.recent
    extent = scatter.extent
    extent[0] = min(extent[0], value)
    extent[1] = max(extent[1], value)
    unit = scatter.stated[seen] if scatter.is_stated else 1.0
    if recent[seen, 3] >= 2 and recent[seen, 2] < math.inf and unit > 0:
        rise = (recent[seen, 1] - recent[seen, 0]) / unit
        fall = (recent[seen, 1] - value) / unit
        _add_product(scatter.sums, seen, rise * fall * recent[seen, 2])
        _add_product(scatter.sums, len(recent), rise * fall * recent[seen, 2])
        if rise * fall > 0:
            extent[2] = max(extent[2], min(abs(rise), abs(fall)))
    recent[seen, 0] = recent[seen, 1]
    recent[seen, 1] = value
    recent[seen, 2] = weight
    recent[seen, 3] += 1


@kernel
def noise_variance(scatter: Scatter, seen: int) -> float:
    """Of a reading of weight 1. It is 0 if all are exact, or while no two readings differ."""
    if scatter.is_stated:
        return float(squared(scatter.stated[seen]) * excess(scatter))
    sums = scatter.sums
    extent = scatter.extent
    everyone = len(scatter.recent)
    pooled = sums[everyone, 1] / max(1.0, sums[everyone, 0])
    own = max(sums[seen, 1], math.sqrt(sums[seen, 2]))  # a sum within its own error of 0 proves no quiet
    young = max(0.0, extent[1] - extent[0]) * _YOUNG / (_YOUNG + sums[everyone, 0])
    span = max(scatter.spans[seen], max(extent[2], young))
    floor = least_share(scatter.recent[seen, 3]) * span * span
    return float(max((own + _POOLED * pooled) / (sums[seen, 0] + _POOLED), floor))


@kernel
def excess(scatter: Scatter) -> float:
    """The variance over the stated one: 1, until the readings refute the statement."""
    sums = scatter.sums
    everyone = len(scatter.recent)
    is_refuted = sums[everyone, 1] - _CLEAR * math.sqrt(sums[everyone, 2]) > _TOLERATED * sums[everyone, 0]
    return float(sums[everyone, 1] / sums[everyone, 0]) if is_refuted else 1.0


@kernel
def _add_product(sums: Floats, row: int, product: float) -> None:
    kept = 1 - 1 / _MEMORY
    sums[row, 0] = kept * sums[row, 0] + 1
    sums[row, 1] = kept * sums[row, 1] + product
    sums[row, 2] = kept * kept * sums[row, 2] + product * product
