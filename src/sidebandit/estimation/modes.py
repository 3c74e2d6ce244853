"""The value that most of an action's readings take, wherever it lies, by Boyer and Moore's majority vote.

Ties from before a value took the lead are not counted. Where most readings tie, those are few.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats

# The leading value; its lead in the vote; its ties; whether it has come twice; the readings' summed distance from it.
VALUE, LEAD, TIES, HAS_RECURRED, DISTANCES = range(5)
# The ties of all values that have come twice; the latest such value; whether an action with one has had others too.
ALL_TIES, COMMON, IS_MIXED = range(3)


class Modes(NamedTuple):
    table: Floats  # a column for each action
    overall: Floats


def blank_modes(size: int) -> Modes:
    return Modes(np.zeros((DISTANCES + 1, size)), np.zeros(IS_MIXED + 1))


@kernel
def vote(modes: Modes, j: int, value: float, weight: float, total: float, readings: float) -> None:
    """Count a reading of action j, whose `readings` now add up to `total`.

    A value must come twice to count, since one reading of a large weight may be the mean of many that differ.
    """
    table = modes.table
    overall = modes.overall
    overall[ALL_TIES] -= table[TIES, j] * table[HAS_RECURRED, j]
    if value == table[VALUE, j] and table[TIES, j] > 0:
        table[LEAD, j] += weight
        table[TIES, j] += weight
        table[HAS_RECURRED, j] = 1.0
        overall[COMMON] = value
    elif weight <= table[LEAD, j]:
        table[LEAD, j] -= weight
        table[DISTANCES, j] += weight * abs(value - table[VALUE, j])
    else:
        table[VALUE, j] = value
        table[LEAD, j] = weight - table[LEAD, j]
        table[TIES, j] = weight
        table[HAS_RECURRED, j] = 0.0
        table[DISTANCES, j] = abs(total - readings * value) if readings > weight else 0.0
    overall[ALL_TIES] += table[TIES, j] * table[HAS_RECURRED, j]
    if table[HAS_RECURRED, j] > 0 and table[DISTANCES, j] > 0:
        overall[IS_MIXED] = 1.0


@kernel
def mode_of(modes: Modes, j: int) -> tuple[float, float, float]:
    """Action j's, with its ties and the summed distances. Until one of its own has come twice, it is the others'."""
    table = modes.table
    if table[HAS_RECURRED, j] > 0 or table[VALUE, j] == modes.overall[COMMON]:
        return table[VALUE, j], table[TIES, j], table[DISTANCES, j]
    return modes.overall[COMMON], 0.0, 0.0
