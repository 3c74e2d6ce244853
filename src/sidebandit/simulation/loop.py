"""The compiled loop: plan a block, play it, note the regret."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.estimation.contract import Estimator
from sidebandit.estimation.recorder import Recorder
from sidebandit.estimation.view import View, bare
from sidebandit.jit import call_linked, kernel
from sidebandit.learning.kernels import next_play
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.block import Block, empty_block, end_with_last_play, is_empty, take_first
from sidebandit.policies.compiling import bind_plan
from sidebandit.policies.contract import Policy, compiled_part, hand_back, plan_nothing, view_for_python
from sidebandit.simulation.environments import Environment, answer_from_table, answer_gaussian, play

FINISHED, PAUSED, HANDED_BACK = range(3)
_WORK_BETWEEN_PAUSES = 10_000_000  # links and cells touched: well under a second


class Tally(NamedTuple):
    checkpoints: Integers  # rounds, ending with the last
    curve: Floats  # the regret at each
    reached: Integers  # one number: how many checkpoints have passed
    regret: Floats  # one number


class Stage:
    """One thread's arrays for the runs of one policy. Resetting them costs a tenth of what making them does."""

    def __init__(
        self, policy: Policy, estimator: Estimator, view: View, environment: Environment, checkpoints: Integers
    ) -> None:
        from sidebandit.jit.compiler import bind, link

        self._policy, self.view, self._block = policy, view, empty_block(len(view.available))
        self._recorder = estimator.recorder
        self.tally = Tally(checkpoints, np.zeros(len(checkpoints)), np.zeros(1, np.int64), np.zeros(1))
        # Separate streams let every policy meet the same outcomes, which sharpens comparisons.
        self._rng, self._nature = (Generator(np.random.SFC64(0)) for _ in range(2))
        self._python_view = view_for_python(policy, view)
        self._state = policy.start(self._python_view)
        rule, own_view, state = compiled_part(policy, view, self._state)
        own_plan = bind_plan(policy, self._python_view, self._state, self._block, self._rng)
        self._plan = own_plan or bind(next_play, rule, own_view, state, self._block, self._rng)
        self._is_in_python = rule is plan_nothing and own_plan is None
        self._initial: list[tuple[Any, Any]] = []
        self._reset_each_run(
            self._recorder.averages,
            self._recorder.model,
            view.evidence,
            view.clock,
            view.looks,
            view.last_played,
            self._block.size,
        )
        self._reset_each_run(self.tally.reached, self.tally.regret, () if self._is_in_python else self._state)
        self._advance = self._bound_loop(link(self._plan), environment)
        work = estimator.size + environment.table.size
        self._decisions = 1 + _WORK_BETWEEN_PAUSES // work

    def play(self, seed: int, run: int) -> Iterator[None]:
        """Play one run into `view` and `tally`. It yields often, so that the caller can report progress or stop."""
        for array, initial in self._initial:
            array[...] = initial
        words = np.random.SeedSequence(seed, spawn_key=(run,)).generate_state(8, np.uint64)
        for rng, state in ((self._rng, words[:4]), (self._nature, words[4:])):
            rng.bit_generator.state = {
                "bit_generator": "SFC64",
                "state": {"state": state},
                "has_uint32": 0,
                "uinteger": 0,
            }
        if self._is_in_python:
            self._state = self._policy.start(self._python_view)
        while (status := self._advance(self._decisions)) != FINISHED:
            self._resume(status)
            yield

    def _bound_loop(self, plan: Any, environment: Environment) -> Callable[[int], int]:
        from sidebandit.jit.compiler import bind

        answer = answer_from_table if len(environment.table) else answer_gaussian
        return bind(
            _advance, plan, answer, bare(self.view), self._recorder, self._block, environment, self._nature, self.tally
        )

    def _resume(self, status: int) -> None:
        """Do what compiled code stopped for."""
        if status == HANDED_BACK:
            hand_back(self._policy, self._python_view, self._state, self._block, self._rng)

    def _reset_each_run(self, *records: Any) -> None:
        distinct = {id(array): array for array in _arrays_in(records) if array.size}
        self._initial += [(array, array.copy()) for array in distinct.values()]


def _arrays_in(record: Any) -> list[Any]:
    if isinstance(record, tuple | Mapping):
        members = record.values() if isinstance(record, Mapping) else record
        return [array for member in members for array in _arrays_in(member)]
    return [record] if isinstance(record, np.ndarray) else []


def _advance(bundle: Any, decisions: int) -> int:
    """It reaches the policy by a link, so it is compiled once for all of them."""
    plan, answer, view, recorder, block, environment, nature, tally = bundle.parts
    for _ in range(decisions):
        if not has_plan(plan, recorder, block):
            return HANDED_BACK
        if _play_block(answer, view, recorder, block, environment, nature, tally):
            return FINISHED
    return PAUSED


@kernel
def has_plan(plan: Any, recorder: Recorder, block: Block) -> bool:
    """Have the linked policy fill an empty block; false if it leaves that to Python."""
    if is_empty(block):
        recorder.refresh(recorder)
        call_linked(plan, 0)
    return not is_empty(block)


@kernel
def _play_block(
    answer: Any, view: View, recorder: Recorder, block: Block, environment: Environment, nature: Generator, tally: Tally
) -> bool:
    """Play the block, or as much of it as the run has left; true at the end of the run."""
    finished = note_checkpoints(view.clock[0], block, environment.gaps, tally)
    if view.keeps_last_round and not finished:
        end_with_last_play(block)
    for slot in range(block.size[0]):
        action, plays = block.actions[slot], block.done[slot] if finished else block.counts[slot]
        if plays > 0:
            play(answer, environment, view, recorder, action, plays, nature)
            tally.regret[0] += plays * environment.gaps[action]
            view.clock[0] += plays
    block.size[0] = 0
    return bool(finished)


@kernel
def note_checkpoints(start: int, block: Block, gaps: Floats, tally: Tally) -> bool:
    """Note the regret at the checkpoints inside the block; true if the last is among them."""
    length = 0
    for slot in range(block.size[0]):
        length += block.counts[slot]
    while tally.checkpoints[tally.reached[0]] <= start + length:
        take_first(block, tally.checkpoints[tally.reached[0]] - start, length)
        regret = tally.regret[0]
        for slot in range(block.size[0]):
            regret += block.done[slot] * gaps[block.actions[slot]]
        tally.curve[tally.reached[0]] = regret
        tally.reached[0] += 1
        if tally.reached[0] == len(tally.checkpoints):
            return True
    return False
