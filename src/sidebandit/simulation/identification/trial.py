"""One run, until the stopping rule is met."""

import threading
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.estimation.evidence import Evidence
from sidebandit.estimation.stopping import StoppingRule, compare_with_best, is_settled, stopping_rule
from sidebandit.estimation.view import bare
from sidebandit.jit import kernel
from sidebandit.learning import kernels
from sidebandit.model.arrays import Integers, Mask
from sidebandit.model.block import empty_block, is_empty, take_first
from sidebandit.policies.contract import Prepared, compiled_part, hand_back, view_for_python
from sidebandit.simulation.custom.answers import answer
from sidebandit.simulation.custom.truth import Truth

_PLAYING, _SETTLED, _CAPPED = range(3)
_LOOK_EVERY = 100  # the rule is checked whenever the rounds have grown by one part in so many


class Goal(NamedTuple):
    confidence: float
    tolerance: float
    max_rounds: int


class Trial(NamedTuple):
    is_settled: bool
    best: int  # −1 if nothing was read
    plays: Integers


class _Progress(NamedTuple):
    next_look: Integers  # one number: a round
    best: Integers  # one number
    answered: Integers  # per slot of the block


def run_trial(
    prepared: Prepared, truth: Truth, goal: Goal, seed: np.random.SeedSequence, stop: threading.Event
) -> Trial:
    from sidebandit.jit.compiler import bind

    policy = prepared.policy
    estimator, view = prepared.start(None)
    size, python_view = len(view.available), view_for_python(policy, view)
    rng, nature = (Generator(np.random.SFC64(each)) for each in seed.spawn(2))
    state, block, rule = policy.start(python_view), empty_block(size), stopping_rule(view.links, goal.confidence)
    progress = _Progress(np.ones(1, np.int64), np.full(1, -1), np.zeros(size, np.int64))
    plan = bind(kernels.next_play, *compiled_part(policy, view, state), block, rng)
    # The view's links weigh the readings: the true ones would give away noise that is to be learnt.
    play = bind(
        _play, bare(view), estimator.recorder, block, truth._replace(links=view.links), nature, rule, goal, progress
    )
    status = _PLAYING
    while status == _PLAYING and not stop.is_set():
        plan(0)
        if is_empty(block):
            hand_back(policy, python_view, state, block, rng)
        else:
            status = play()
    return Trial(status == _SETTLED, int(progress.best[0]), view.evidence.plays)


def _play(bundle: Any) -> int:
    """Answer the whole block, in pieces from one look to the next."""
    view, recorder, block, truth, nature, rule, goal, progress = bundle.parts
    start, length = view.clock[0], 0
    for slot in range(block.size[0]):
        progress.answered[slot], length = 0, length + block.counts[slot]
    while view.clock[0] < start + length:
        take_first(block, min(length, progress.next_look[0] - start), length)
        for slot in range(block.size[0]):
            more = block.done[slot] - progress.answered[slot]
            if more > 0:
                answer(truth, view, recorder, block.actions[slot], more, nature)
                progress.answered[slot] += more
        if view.clock[0] == progress.next_look[0]:
            status = _look(view.evidence, view.available, view.clock[0], rule, goal, progress)
            if status != _PLAYING:
                return status
    block.size[0] = 0
    return _PLAYING


@kernel
def _look(evidence: Evidence, actions: Mask, rounds: int, rule: StoppingRule, goal: Goal, progress: _Progress) -> int:
    progress.best[0] = compare_with_best(evidence, actions, rule)
    progress.next_look[0] = min(goal.max_rounds, rounds + 1 + rounds // _LOOK_EVERY)
    if is_settled(rule, goal.tolerance):
        return _SETTLED
    return _CAPPED if rounds == goal.max_rounds else _PLAYING
