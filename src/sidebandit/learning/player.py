"""One policy at work, a play at a time. It takes positions and checked numbers; `Learner` does the checking."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.random import Generator

from sidebandit.estimation.evidence import absorb, absorb_row
from sidebandit.estimation.view import View, look_gain
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.block import Block, empty_block, is_empty, take_next
from sidebandit.policies.contract import Kernel, Policy, compiled_part, hand_back

Readings = dict[int, float] | Floats  # the values on some links, or a whole row of payoffs by position


class Player:
    def __init__(self, policy: Policy, view: View, rng: Generator) -> None:
        self.policy, self.view, self.rng = policy, view, rng
        self.state, self.block = policy.start(view), empty_block(len(view.available))
        self._link_row, self._row = np.zeros(len(view.available), np.int64), np.zeros(len(view.available))
        # A memoryview reads and writes one number several times faster than an array does.
        self._links, self._values = self._link_row.data, self._row.data
        self.pending, self.clock = view.pending.data, view.clock.data

    @cached_property
    def _next_play(self) -> Callable[[], int]:
        from sidebandit.jit.compiler import bind  # only now, so that looking at estimates needs no compiler

        rule, state = compiled_part(self.policy, self.state)
        return bind(_next_play_of(rule), self.view, state, self.block, self.rng)

    @cached_property
    def _record(self) -> Callable[[int, int, int, bool], None]:
        from sidebandit.jit.compiler import bind

        return bind(record, self.view, self._link_row, self._row)

    def ask(self) -> int:
        while (action := self._next_play()) < 0:
            hand_back(self.policy, self.view, self.state, self.block, self.rng)
        return action

    def record(self, action: int, readings: Readings, times: int = 1, is_play: bool = True) -> None:
        """Add what so many plays of this action showed to the evidence."""
        if isinstance(readings, dict):
            for slot, (link, value) in enumerate(readings.items()):
                self._links[slot], self._values[slot] = link, value  # type: ignore[call-overload]
            self._record(action, len(readings), times, is_play)
        else:
            self._row[:] = readings
            self._record(action, -1, times, is_play)

    def offer(self, available: Mask) -> None:
        if not np.array_equal(available, self.view.available):
            self.view.available[:] = available
            self.drop_block()

    def drop_block(self) -> None:
        self.block.size[0] = 0


@cache
def _next_play_of(rule: Kernel) -> Callable[..., int]:
    def next_play(bundle: Any) -> int:
        view, state, block, rng = bundle.parts
        if is_empty(block):
            rule(view, state, block, rng)
        return -1 if is_empty(block) else hand_out(view, block)

    return next_play


def record(bundle: Any, action: int, count: int, times: int, is_play: int) -> None:
    view, links, values = bundle.parts
    view.evidence.plays[action] += times * is_play
    if count < 0:
        absorb_row(view.evidence, view.links, action, values, times)
    for slot in range(count):
        absorb(view.evidence, view.links.seen[links[slot]], values[slot], times * view.links.weights[links[slot]])


@kernel
def hand_out(view: View, block: Block) -> int:
    action = take_next(block)
    if view.evidence.unread[0] > 0 and look_gain(view, action, view.evidence.counts) > 0:
        view.looks[action] += 1
    view.pending[action] += 1
    view.clock[0] += 1
    return action
