"""The default policy: buy information where it is cheapest, for as long as it repays its price."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.errors import flag
from sidebandit.estimation.beliefs import Beliefs, blank_beliefs, information, weigh_independent
from sidebandit.estimation.outcomes.beliefs import weigh_outcomes
from sidebandit.estimation.paired_beliefs import weigh_paired
from sidebandit.estimation.view import View, look_gain
from sidebandit.jit import kernel
from sidebandit.model.arrays import Integers
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy

# Chosen on benchmarks/generated.py, where halving or doubling one of them moves the regret by a few percent.
_PER_ROUND_LEFT, _PER_ROUND_PLAYED = 0.2, 1.5  # the rounds in which information is taken to pay off
_HASTE = 0.4
_GROWTH = 0.05  # a block adds at most this share to the evidence on any action
_FEW, _GROUP = 256, 64  # beyond a few actions, each group adds an explorer to a block: decisions do not grow with K
_LEAST_WAIT = 256  # rounds before a missing answer can count as lost


class State(NamedTuple):
    anytime: bool
    lost: Integers  # per action: the pending plays that stayed unanswered through the whole last epoch
    fewest_pending: Integers  # in this epoch
    epoch_end: Integers
    beliefs: Beliefs


@kernel
def plan_ids(view: View, state: State, block: Block, rng: Generator) -> None:
    beliefs = state.beliefs
    _note_lost_answers(view, state)
    knows_outcomes = view.evidence.life.in_use[0]
    is_paired = knows_outcomes or len(view.evidence.pairs.order) > 0
    if not is_paired and view.first_look() >= 0:
        _plan_first_looks(view, beliefs, block)
        return
    is_endless = state.anytime or view.rounds_left() == 0
    if knows_outcomes:
        leader, doubt = weigh_outcomes(view, beliefs)
    else:
        leader, doubt = weigh_paired(view, beliefs) if is_paired else weigh_independent(view, beliefs, is_endless)
    payoff_rounds = _PER_ROUND_PLAYED * view.round() if is_endless else _PER_ROUND_LEFT * view.rounds_left()
    # The price of a round spent in doubt. It rises with the rounds at stake, or a cheap contest between two
    # near-equals would put off, for ages, a dearer look at an action that is better than both.
    delay = _HASTE * doubt * math.sqrt(payoff_rounds / view.round())
    size = len(view.available)
    best = _best_buy(view, beliefs, leader, delay, payoff_rounds, 0, size)
    block.add(best, _stretch(view, beliefs, best))
    if size <= _FEW or is_paired:
        return
    _claim(view, beliefs, best)
    beliefs.information[leader] = 0.0  # the others need not wait for the leader, or compete with it
    for first in range(0, size, _GROUP):
        other = _best_buy(view, beliefs, leader, delay, payoff_rounds, first, min(size, first + _GROUP))
        if other != leader and information(view, beliefs, other) > 0.7 * beliefs.information[other]:
            block.add(other, _stretch(view, beliefs, other))
            _claim(view, beliefs, other)


@kernel
def _best_buy(view: View, beliefs: Beliefs, leader: int, delay: float, rounds: float, first: int, last: int) -> int:
    """Of the leader and the actions whose extra information repays their gap: the most information per regret."""
    best, best_cost, free = leader, delay, beliefs.information[leader]
    for action in range(first, last):
        gap, gain = beliefs.means[leader] - beliefs.means[action], beliefs.information[action]
        cost = gap + delay
        if (
            view.available[action]
            and rounds * (gain - free) > gap
            and gain / cost > beliefs.information[best] / best_cost
        ):
            best, best_cost = action, cost
    return best


@kernel
def _stretch(view: View, beliefs: Beliefs, action: int) -> int:
    plays = float(view.round())
    for link in range(view.links.starts[action], view.links.starts[action + 1]):
        seen = view.links.seen[link]
        if beliefs.variances[seen] > 0:
            plays = min(plays, beliefs.counts[seen] / view.links.weights[link])
    return max(1, int(_GROWTH * plays))


@kernel
def _claim(view: View, beliefs: Beliefs, action: int) -> None:
    """What this action shows is no reason for another to join the block."""
    for link in range(view.links.starts[action], view.links.starts[action + 1]):
        beliefs.worth[view.links.seen[link]] = 0.0
        beliefs.counts[view.links.seen[link]] += view.links.weights[link]


@kernel
def _plan_first_looks(view: View, beliefs: Beliefs, block: Block) -> None:
    """The best first look, and every action that is nearly as good on what is then still unread."""
    for j in range(len(beliefs.counts)):
        beliefs.counts[j] = view.evidence.counts[j]
    best = view.first_look()
    enough = 0.7 * look_gain(view, best, beliefs.counts)
    block.add(best)
    _claim(view, beliefs, best)
    for action in view.order:
        if look_gain(view, action, beliefs.counts) > enough:
            block.add(action)
            _claim(view, beliefs, action)


@kernel
def _note_lost_answers(view: View, state: State) -> None:
    """Answers on their way count as evidence to come. Lost ones must not, or exploring would stop for good."""
    epoch_over = view.round() >= state.epoch_end[0]
    for action in range(len(state.lost)):
        state.fewest_pending[action] = min(state.fewest_pending[action], view.pending[action])
        if epoch_over:
            state.lost[action], state.fewest_pending[action] = state.fewest_pending[action], view.pending[action]
        state.beliefs.pending[action] = max(0, view.pending[action] - state.lost[action])
    if epoch_over:
        state.epoch_end[0] = view.round() + max(_LEAST_WAIT, view.round() // 8)


@dataclass(frozen=True)
class IDS(CompiledPolicy):
    """Information-directed play in blocks, after Russo and Van Roy. It is measured, not proved.

    An action's information is the regret per round that one play of it would save. Of the actions whose
    information, over the rounds to come, repays what they cost now, play the one with the most per unit of
    regret; if there is none, play the leader.

    Args:
        anytime: Ignore the horizon.
    """

    name = "ids"
    rule = plan_ids
    stored_names = ("lost", "fewest_pending", "epoch_end")
    uses_pairs = True

    anytime: bool = False

    def __post_init__(self) -> None:
        flag(self.anytime, "anytime")

    def start(self, view: View) -> State:
        size = len(view.available)
        lost, fewest_pending, epoch_end = (np.zeros(length, np.int64) for length in (size, size, 1))
        return State(bool(self.anytime), lost, fewest_pending, epoch_end, blank_beliefs(size))
