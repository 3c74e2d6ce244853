"""Upper confidence bounds with side observations (Caron et al. 2012), with precision weights."""

import math
from dataclasses import dataclass

from numpy.random import Generator

from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy


@kernel
def highest_bound(view: View) -> int:
    """By each action's whole error. That of its contrast with the leader need not shrink when it is played."""
    width = math.sqrt(2 * math.log(view.round()))
    best = -1
    highest = -math.inf
    for action in range(len(view.available)):
        bound = view.evidence.estimates[action] + width * view.evidence.errors[action]
        if bound > highest and view.available[action]:  # in this order it compiles to a branch that is seldom taken
            best = action
            highest = bound
    return best if best >= 0 else view.leader()


@kernel
def plan_ucb(view: View, state: None, block: Block, rng: Generator) -> None:
    look = view.first_look()
    block.add(look if look >= 0 else highest_bound(view))


@dataclass(frozen=True)
class UCB(CompiledPolicy):
    """UCB-N: each round, play the largest θ̂_j + √(2 log t / w_j)."""

    name = "ucb"
    rule = plan_ucb


@dataclass(frozen=True)
class BlindUCB(UCB):
    """`UCB` with every side observation thrown away."""

    name = "blind-ucb"
    uses_side_observations = False


@kernel
def plan_ucb_maxn(view: View, state: None, block: Block, rng: Generator) -> None:
    best = view.first_look()
    highest = -math.inf
    if best < 0:
        best = target = highest_bound(view)
        for link in range(view.links.observer_starts[target], view.links.observer_starts[target + 1]):
            action = view.links.observers[link]
            if view.available[action] and view.evidence.estimates[action] > highest:
                best = action
                highest = view.evidence.estimates[action]
    block.add(best)


@dataclass(frozen=True)
class UCBMaxN(CompiledPolicy):
    """UCB-MaxN: pick an action as `UCB` does, then play its observer with the highest θ̂."""

    name = "ucb-maxn"
    rule = plan_ucb_maxn
