"""UCB-LP (Buccapatnam, Eryilmaz and Shroff 2014), the rival that the paper's Remark 11 names."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.errors import between
from sidebandit.estimation.view import View, can_see, expect_counts
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared, sum_of
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy
from sidebandit.policies.elimination import eliminate, leader_among, seen_by
from sidebandit.solvers.covering import cover

_LONGEST_PHASE = 1e15


class UCBLPScratch(NamedTuple):
    solved_for: Mask  # the actions that were available
    shares: Floats  # z*: the fractional cover of all actions
    missing: Floats  # the observations that each contender lacks in this phase


class UCBLPState(NamedTuple):
    exploration: float
    active: Mask
    tolerance: Floats  # one number: Δ̃, as a share of the bounds' width
    scratch: UCBLPScratch


@kernel
def plan_ucb_lp(view: View, state: UCBLPState, block: Block, rng: Generator) -> None:
    shares = state.scratch.shares
    missing = state.scratch.missing
    size = len(state.active)
    for j in range(size):
        if state.scratch.solved_for[j] != view.available[j]:
            return
    most = _note_missing(view, state)
    if most == 0:
        # By the whole errors, for which the phase's length and the tuned width were chosen.
        eliminate(view, view.evidence.errors, state.active, math.sqrt(2 * _log_term(view, state)))
        state.tolerance[0] = max(state.tolerance[0] / 2, 1 / _LONGEST_PHASE)
        most = _note_missing(view, state)
    leader, contenders = leader_among(view, state.active)
    if contenders <= 1 or most == 0:
        block.add(leader, max(1, view.round() - 1) if contenders <= 1 else 1)
        return
    by_cover = sum_of(shares) <= 2 * contenders * state.tolerance[0]
    for action in view.order:
        if by_cover:
            block.add(action, math.ceil(shares[action] * _most_missing_among_seen(view, missing, action)))
        elif missing[action] > 0:
            _plan_own_reading(view, block, action, missing[action])


@kernel
def _log_term(view: View, state: UCBLPState) -> float:
    horizon = float(view.horizon) if view.rounds_left() > 0 else squared(1000.0 + view.round())
    return state.exploration * max(1.0, math.log(horizon * squared(state.tolerance[0])))


@kernel
def _note_missing(view: View, state: UCBLPState) -> float:
    """A phase ends when every radius is below Δ̃ / 2."""
    missing = state.scratch.missing
    most = 0.0
    expect_counts(view, view.pending, missing)
    per_variance = 8 * _log_term(view, state) / squared(state.tolerance[0] * (view.high - view.low))
    for j in range(len(missing)):
        wanted = 1.0
        if not view.links.exact[j]:
            wanted = min(_LONGEST_PHASE, max(1.0, per_variance * squared(view.evidence.noise[j])))
        matters = state.active[j] and view.available[j] and can_see(view, j)
        missing[j] = max(0.0, wanted - missing[j]) if matters else 0.0
        most = max(most, missing[j])
    return most


@kernel
def _most_missing_among_seen(view: View, missing: Floats, action: int) -> float:
    most = 0.0
    for link in range(view.links.starts[action], view.links.starts[action + 1]):
        most = max(most, missing[view.links.seen[link]])
    return most


@kernel
def _plan_own_reading(view: View, block: Block, seen: int, missing: float) -> None:
    """Play the action itself or, if it does not see itself, its best observer."""
    player = view.observer(seen)
    weight = 1.0
    for link in range(view.links.observer_starts[seen], view.links.observer_starts[seen + 1]):
        if view.links.observers[link] == seen:
            player = seen
            weight = min(1.0, view.links.observer_weights[link])
    slot = block.slots[player]
    planned = block.counts[slot] if slot < block.size[0] and block.actions[slot] == player else 0
    block.add(player, math.ceil(min(_LONGEST_PHASE, missing / weight)) - planned)


@dataclass(frozen=True)
class UCBLP(CompiledPolicy):
    """Halve a tolerance Δ̃ each phase, and drop the actions that are worse by more than it.

    A phase samples by the fractional cover z* while Σ z* ≤ 2 Δ̃ · (the contenders), and else plays the contenders.

    Args:
        exploration: A factor on log(T Δ̃²): 1 is the authors' value, and the default is tuned.
    """

    name = "ucb-lp"
    rule = plan_ucb_lp
    needs_fixed_means = True
    stored_names = ("active", "tolerance")
    needs_bounds = True

    exploration: float = 0.12

    def __post_init__(self) -> None:
        between(self.exploration, "exploration")

    def start(self, view: View) -> UCBLPState:
        size = len(view.available)
        scratch = UCBLPScratch(np.zeros(size, bool), np.zeros(size), np.zeros(size))
        return UCBLPState(float(self.exploration), np.ones(size, bool), np.ones(1), scratch)

    def solve(self, view: View, state: UCBLPState) -> None:
        need = (view.available & seen_by(view, view.available)).astype(float)
        state.scratch.shares[:] = cover(view.links, np.ones(len(need)), need, view.available).plays
        state.scratch.solved_for[:] = view.available
