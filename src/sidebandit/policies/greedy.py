"""Greedy, which section 2 of the paper credits with constant regret where every entry is finite."""

from dataclasses import dataclass

from numpy.random import Generator

from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy


@kernel
def plan_greedy(view: View, state: None, block: Block, rng: Generator) -> None:
    look = view.first_look()
    block.add(look if look >= 0 else view.leader())


@dataclass(frozen=True)
class Greedy(CompiledPolicy):
    """Each round, play the largest θ̂_j. It never explores, so it suits only feedback that shows everything."""

    name = "greedy"
    rule = plan_greedy
