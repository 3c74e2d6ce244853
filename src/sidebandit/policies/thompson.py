"""Thompson sampling with side observations (TS-N, Liu et al. 2018), with precision weights."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.model.arrays import Integers
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy

_FAR = 1.8  # standard errors
_HAZARD = -math.log1p(-math.erfc(_FAR / math.sqrt(2)) / 2)  # of a draw's lying that far above its estimate


class ThompsonState(NamedTuple):
    last: Integers  # one number: the action played last
    misses: Integers  # one number: how many far actions are still to fall short before one does not; −1 if undrawn


@kernel
def plan_thompson(view: View, state: ThompsonState, block: Block, rng: Generator) -> None:
    """An action far behind wins only with a draw from its tail, so one geometric wait stands for many such draws."""
    look = view.first_look()
    if look >= 0:
        block.add(look)
        return
    estimates = view.evidence.estimates
    errors = view.evidence.contrast_errors
    first = state.last[0]
    best = -1
    highest = -math.inf
    misses = state.misses[0] if state.misses[0] >= 0 else _misses(rng)
    if view.available[first] and errors[first] < math.inf:
        best = first
        highest = estimates[first] + errors[first] * rng.standard_normal()
    for action in range(len(estimates)):
        is_far = estimates[action] + _FAR * errors[action] < highest
        if is_far & (misses > 0):
            misses -= 1
            continue
        draw = estimates[action] + errors[action] * (_tail(rng) if is_far else rng.standard_normal())
        misses = _misses(rng) if is_far else misses
        if view.available[action] & (draw > highest) & (action != first):
            best = action
            highest = draw
    state.last[0] = best if best >= 0 else view.leader()
    state.misses[0] = misses
    block.add(state.last[0])


@kernel
def _misses(rng: Generator) -> int:
    return int(rng.standard_exponential() / _HAZARD)


@kernel
def _tail(rng: Generator) -> float:
    """A standard normal draw, given that it exceeds _FAR (Marsaglia's method)."""
    while True:
        excess = rng.standard_exponential() / _FAR
        if excess * excess <= 2 * rng.standard_exponential():
            return float(_FAR + excess)


@dataclass(frozen=True)
class Thompson(CompiledPolicy):
    """Each round, play the largest of draws from N(θ̂_j, 1 / w_j).

    Where the estimates share their errors, as in a scenario, it draws each one's difference from the best instead.
    """

    name = "thompson"
    rule = plan_thompson
    stored_names = ("last", "misses")

    def start(self, view: View) -> ThompsonState:
        return ThompsonState(np.zeros(1, np.int64), np.array([-1]))


@dataclass(frozen=True)
class BlindThompson(Thompson):
    """`Thompson` with every side observation thrown away."""

    name = "blind-thompson"
    uses_side_observations = False
