"""Upper confidence bounds with side observations (Caron et al. 2012), with precision weights."""

import math
from dataclasses import dataclass

from numpy.random import Generator

from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy


@kernel
def most_hopeful(view: View) -> int:
    width = math.sqrt(2 * math.log(view.round()))
    best, highest = -1, -math.inf
    for action in range(len(view.available)):
        hope = view.evidence.estimates[action] + width * view.evidence.errors[action]
        if hope > highest and view.available[action]:  # in this order it compiles to a branch that is seldom taken
            best, highest = action, hope
    return best if best >= 0 else view.leader()


@kernel
def plan_ucb(view: View, state: None, block: Block, rng: Generator) -> None:
    look = view.first_look()
    block.add(look if look >= 0 else most_hopeful(view))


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
    best, highest = view.first_look(), -math.inf
    if best < 0:
        best = hopeful = most_hopeful(view)
        for link in range(view.links.observer_starts[hopeful], view.links.observer_starts[hopeful + 1]):
            action = view.links.observers[link]
            if view.available[action] and view.evidence.estimates[action] > highest:
                best, highest = action, view.evidence.estimates[action]
    block.add(best)


@dataclass(frozen=True)
class UCBMaxN(CompiledPolicy):
    """UCB-MaxN: pick an action as `UCB` does, then play its observer with the highest θ̂."""

    name = "ucb-maxn"
    rule = plan_ucb_maxn
