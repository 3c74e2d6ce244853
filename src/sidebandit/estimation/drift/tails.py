"""Readings that are far from normal, so that one click or one large purchase must not pass for a change.

Each reading is split into a *capped* part, which alone says when the mean has moved, and the *excess* beyond the cap.
Readings are *sparse* if many repeat the one before. Their variance is then quasi-binomial: in proportion to
(mean − lowest)(highest − mean), which is exact for two values. All is learnt from the steps between an action's
readings, which hardly depend on how its mean moves.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.drift.scatter import Scatter
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats

# The number of steps, and of those that are not 0; then sums over the steps, of the root of the size, of the capped
# readings' midpoint, of the excess, of half the capped square, and of what the whole square adds to that.
STEPS, CHANGES, ROOTS, MIDPOINTS, EXCESS, SQUARES, EXTRA = range(7)
_EVERYONE = -1
_MEMORY = 1_000.0  # changes
_POOLED = 10.0  # changes' worth of weight for the other actions'
_CAP = 3.0  # typical steps; about one in eight lognormal purchases is larger
_SPARSE = 2 / 3  # the share of steps that are changes; with two values it is at most a half
_EXCESS_DIFFERS = 0.25  # the variance of an action's mean excess, over its square


class Tails(NamedTuple):
    is_learnt: bool  # if not, the noise or the readings' range is known, and nothing is capped
    last: Floats  # per action: its last reading, uncapped
    sums: Floats  # a row per action, and a last one for all together
    largest: Floats  # one number: the largest excess, either way


def blank_tails(size: int, is_learnt: bool) -> Tails:
    return Tails(is_learnt, np.zeros(size), np.zeros((size + 1, EXTRA + 1)), np.zeros(1))


@kernel
def cap_reading(tails: Tails, scatter: Scatter, seen: int, value: float, level: float) -> float:
    """Count a reading that `scatter` has not yet had, and return its capped part. One that recurs is believed."""
    last = tails.last[seen]
    tails.last[seen] = value
    if not tails.is_learnt or scatter.recent[seen, 3] == 0:
        return value
    capped = value
    if tails.sums[_EVERYONE, CHANGES] > 0:
        cap = _CAP * typical_step(tails, seen)
        capped = min(max(value, min(level, last) - cap), max(level, last) + cap)
        tails.largest[0] = max(tails.largest[0], abs(value - capped))
    _add_step(tails.sums, seen, last, value, scatter.recent[seen, 1], capped)
    _add_step(tails.sums, _EVERYONE, last, value, scatter.recent[seen, 1], capped)
    return capped


@kernel
def is_sparse(tails: Tails) -> bool:
    return bool(0 < tails.sums[_EVERYONE, CHANGES] < _SPARSE * tails.sums[_EVERYONE, STEPS])


@kernel
def typical_step(tails: Tails, seen: int) -> float:
    """Between readings that differ. It is a mean of roots, which one outlier hardly moves."""
    return squared(_pooled(tails, seen, ROOTS) / _pooled(tails, seen, CHANGES))


@kernel
def usual_lift(tails: Tails) -> float:
    """About how far the events move the mean of sparse readings. Each event makes two changes."""
    sums = tails.sums
    return float(typical_step(tails, _EVERYONE) * sums[_EVERYONE, CHANGES] / (2 * sums[_EVERYONE, STEPS]))


@kernel
def within(scatter: Scatter, mean: float, margin: float) -> float:
    """The nearest mean that is so far from both ends of the capped readings' range."""
    margin = min(margin, (scatter.extent[1] - scatter.extent[0]) / 2)
    return float(min(max(mean, scatter.extent[0] + margin), scatter.extent[1] - margin))


@kernel
def sparse_variance(tails: Tails, scatter: Scatter, seen: int, mean: float) -> float:
    """That of a capped reading with this mean, which must lie inside their range."""
    return _pooled(tails, seen, SQUARES) / _exposure(tails, scatter, seen) * _shape(tails, scatter, mean)


@kernel
def extra_variance(tails: Tails, scatter: Scatter, seen: int, mean: float) -> float:
    """What the excess adds to the variance of a reading whose capped part has this mean."""
    if tails.sums[_EVERYONE, EXTRA] <= 0:
        return 0.0
    return max(0.0, _pooled(tails, seen, EXTRA)) / _exposure(tails, scatter, seen) * _shape(tails, scatter, mean)


@kernel
def usual_excess(tails: Tails, scatter: Scatter, mean: float) -> float:
    """The mean excess to expect, by all actions' readings, where the capped parts have this mean."""
    if tails.sums[_EVERYONE, EXCESS] == 0:
        return 0.0
    return float(
        tails.sums[_EVERYONE, EXCESS] / _own_exposure(tails, scatter, _EVERYONE) * _shape(tails, scatter, mean)
    )


@kernel
def excess_slope(tails: Tails, scatter: Scatter, mean: float) -> float:
    """The derivative of `usual_excess`: more events bring more large ones."""
    if tails.sums[_EVERYONE, EXCESS] == 0 or not is_sparse(tails):
        return 0.0
    slope = scatter.extent[0] + scatter.extent[1] - 2 * mean
    return float(max(0.0, tails.sums[_EVERYONE, EXCESS] / _own_exposure(tails, scatter, _EVERYONE) * slope))


@kernel
def credibility(own: float, usual: float, variance: float) -> float:
    """The weight of an action's own mean excess, which has this variance, against the usual one."""
    between = _EXCESS_DIFFERS * max(own * own, usual * usual)
    return between / (between + variance) if between > 0 else 0.0


@kernel
def _add_step(sums: Floats, row: int, last: float, value: float, last_capped: float, capped: float) -> None:
    if value != last:
        for column in range(EXTRA + 1):
            sums[row, column] *= 1 - 1 / _MEMORY
    sums[row, STEPS] += 1
    sums[row, CHANGES] += value != last
    sums[row, ROOTS] += math.sqrt(abs(value - last))
    sums[row, MIDPOINTS] += (capped + last_capped) / 2
    sums[row, EXCESS] += value - capped
    sums[row, SQUARES] += squared(capped - last_capped) / 2
    sums[row, EXTRA] += (squared(value - last) - squared(capped - last_capped)) / 2


@kernel
def _pooled(tails: Tails, seen: int, column: int) -> float:
    """An action's own sum, with a few changes' worth of everyone's."""
    sums = tails.sums
    return float(sums[seen, column] + _POOLED * sums[_EVERYONE, column] / sums[_EVERYONE, CHANGES])


@kernel
def _exposure(tails: Tails, scatter: Scatter, seen: int) -> float:
    """The sum of `_shape` over the readings behind `_pooled`."""
    others = _own_exposure(tails, scatter, _EVERYONE) / tails.sums[_EVERYONE, CHANGES]
    return float(_own_exposure(tails, scatter, seen) + _POOLED * others)


@kernel
def _own_exposure(tails: Tails, scatter: Scatter, row: int) -> float:
    steps = tails.sums[row, STEPS]
    if steps == 0:
        return 0.0
    mean = within(scatter, tails.sums[row, MIDPOINTS] / steps, 1e-9 * typical_step(tails, row))
    return float(steps * _shape(tails, scatter, mean))


@kernel
def _shape(tails: Tails, scatter: Scatter, mean: float) -> float:
    """How a reading's variance depends on its mean, but for a factor."""
    if not is_sparse(tails):
        return 1.0
    return float(max(0.0, (mean - scatter.extent[0]) * (scatter.extent[1] - mean)))
