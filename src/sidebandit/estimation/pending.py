"""How far the answers that are still pending could move a verdict.

They may be late because of what they show, as a purchase comes later than a bounce. So each may lie at either end of
the readings' range. The exception is a steady share of decisions that is never answered, alike for the two actions
that are compared: if that counted too, a service that loses one answer in twenty could never settle anything.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.links import Links

_FEWEST_ANSWERS = 512  # before any can count as lost
_LOSS_MARGIN = 3.0  # standard errors by which the rate of loss may exceed the measured one
_ALIKE = 2.0  # standard errors by which two actions' pending shares may differ


class Backlog(NamedTuple):
    """The past of the pending plays. An epoch ends each time that the answers have doubled."""

    answers: Integers  # one number
    floors: Integers  # by epoch and action: the fewest plays that were pending, in the last two epochs and this one
    extent: Floats  # the lowest and the highest reading, outside a scenario


def blank_backlog(size: int) -> Backlog:
    return Backlog(np.zeros(1, np.int64), np.zeros((3, size), np.int64), np.array([math.inf, -math.inf]))


@kernel
def note_answer(backlog: Backlog, pending: Integers, action: int) -> None:
    floors = backlog.floors
    floors[2, action] = min(floors[2, action], pending[action])
    backlog.answers[0] += 1
    if backlog.answers[0] & (backlog.answers[0] - 1) == 0:  # a power of two
        for j in range(len(pending)):
            floors[0, j] = floors[1, j]
            floors[1, j] = min(floors[2, j], pending[j])
            floors[2, j] = pending[j]


@kernel
def note_reading(backlog: Backlog, value: float) -> None:
    if value < backlog.extent[0]:
        backlog.extent[0] = value
    if value > backlog.extent[1]:
        backlog.extent[1] = value


def loss_rate(backlog: Backlog, pending: Integers) -> float:
    """The most decisions that can have been lost for each answer.

    Losses raise the floor in every epoch. A batch, a constant delay or one outage does not.
    """
    answers = int(backlog.answers[0])
    if answers < _FEWEST_ANSWERS:
        return 0.0
    epoch_start = 1 << (answers.bit_length() - 1)
    floors = np.minimum(backlog.floors, pending).sum(axis=1)
    growth = np.diff(floors).clip(0)
    lengths = np.array([epoch_start / 4, epoch_start / 2])
    return float(((growth + _LOSS_MARGIN * np.sqrt(growth)) / lengths).min())


def readings_from(links: Links, plays: Integers) -> Floats:
    """Per action, the weight of the readings that so many plays bring. An exact one counts as 1."""
    weights = np.repeat(plays, np.diff(links.starts)) * np.minimum(links.weights, 1.0)
    return np.asarray(np.bincount(links.seen, weights, len(plays)), float)


def pending_shares(waiting: Floats, answered: Floats, behind: Floats, best: int, rate: float) -> tuple[Floats, Floats]:
    """For each action's contest with the best: the weight of the readings to come in its mean, and in the best's.

    `waiting` and `answered` are the readings of the pending plays and of the others, `behind` is how many readings each
    mean is worth, and `rate` is the `loss_rate`.
    """
    odds = _ratio(waiting, answered, math.inf)
    lost_by_both = np.minimum(odds, min(odds[best], rate))
    is_alike = _wait_alike(waiting, answered, best)

    def share(actions: Integers) -> Floats:
        coming = waiting[actions] - lost_by_both * answered[actions]
        # What may be the luck of the losses is spread over all contexts and times. The rest may all be of this one.
        luck = is_alike * np.minimum(coming, (rate - lost_by_both) * answered[actions])
        coming -= luck * (1 - _ratio(behind[actions], answered[actions], 1.0).clip(max=1.0))
        return _ratio(coming.clip(0.0), coming + behind[actions], 0.0)

    return share(np.arange(len(waiting))), share(np.full(len(waiting), best))


def _wait_alike(waiting: Floats, answered: Floats, best: int) -> Mask:
    """The test of two proportions, multiplied through so that an action which was never asked for divides nothing."""
    asked = waiting + answered
    pooled = _ratio(waiting + waiting[best], asked + asked[best], 0.0)
    difference = waiting * asked[best] - waiting[best] * asked
    variance = pooled * (1 - pooled) * asked * asked[best] * (asked + asked[best])
    return np.asarray(difference**2 <= _ALIKE**2 * variance)


def _ratio(above: Floats, below: Floats, otherwise: float) -> Floats:
    return np.asarray(np.divide(above, below, out=np.full(len(above), otherwise), where=below > 0))
