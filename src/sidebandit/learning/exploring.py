"""Leaves a share of the decisions to chance, so that every available action may be seen.

The policy proposes an action. With the chance `explore`, one from a cover of what the proposal does not see is played
in its place, each as likely as the next. Chances are conditional on the proposal, which is made before the round's
payoffs, so they are exact whatever the policy.
"""

import heapq
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.model.arrays import Integers, Mask
from sidebandit.model.links import Links


class Draw(NamedTuple):
    action: int
    proposed: int
    chance: float  # of this action, given the proposal


def draw(links: Links, available: Mask, proposed: int, explore: float, rng: Generator) -> Draw:
    """The action to play. This takes one number from `rng`."""
    # The low bits: a simulated world with the same seed draws its payoffs from the same numbers' high bits.
    luck = rng.random() * 2**16 % 1
    unseen = _unseen(links, available, proposed).nonzero()[0]
    if not any(available[observers_of(links, int(action))].any() for action in unseen):
        return Draw(proposed, proposed, 1.0)
    if luck >= explore:
        return Draw(proposed, proposed, 1 - explore)
    others = cover(links, available, proposed)
    return Draw(others[int(luck / explore * len(others))], proposed, explore / len(others))


def cover(links: Links, available: Mask, proposed: int) -> list[int]:
    """A few available actions that see all the available ones that the proposal does not, as far as any can.

    Each in turn is the one that sees the most of what is left, and the first of those. Logs do not hold the cover, so
    this rule is part of their format and must not change.
    """
    unseen = _unseen(links, available, proposed)
    gains = np.diff(np.r_[0, np.cumsum(unseen[links.seen])][links.starts]) * available
    queue = [(-gain, action) for action, gain in enumerate(gains.tolist()) if gain]
    heapq.heapify(queue)
    chosen = []
    left = np.count_nonzero(unseen)
    while queue and left:
        promised, action = heapq.heappop(queue)
        seen = _seen_by(links, action)
        gain = np.count_nonzero(unseen[seen])
        if gain == -promised:  # gains only fall, so no other can be ahead
            chosen.append(action)
            unseen[seen] = False
            left = left - gain
        elif gain:
            heapq.heappush(queue, (-int(gain), action))
    return chosen


def _seen_by(links: Links, played: int) -> Integers:
    return links.seen[links.starts[played] : links.starts[played + 1]]


def observers_of(links: Links, seen: int) -> Integers:
    return links.observers[links.observer_starts[seen] : links.observer_starts[seen + 1]]


def _unseen(links: Links, available: Mask, proposed: int) -> Mask:
    unseen = available.copy()
    unseen[_seen_by(links, proposed)] = False
    return unseen
