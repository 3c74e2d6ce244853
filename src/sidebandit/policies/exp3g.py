"""Exp3.G (Alon, Cesa-Bianchi, Dekel and Koren 2015), adapted to Gaussian readings."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.errors import between
from sidebandit.estimation.evidence import delivery_rate
from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.block import Block
from sidebandit.model.links import find_link
from sidebandit.policies.contract import CompiledPolicy
from sidebandit.theory import graphs

_MARGIN = 1.0  # noise levels beyond the bounds, at which a reading is clipped


class Exp3GScratch(NamedTuple):
    expected: Floats  # per action that the last play saw: its weight to be expected, on that round's graph; else 0


class Exp3GState(NamedTuple):
    rate: float
    is_weak: bool
    hardness: float  # the size of a dominating set if the feedback is weak, and else of an independent set
    explorers: Mask  # U
    losses: Floats  # the importance-weighted sums
    chances: Floats  # p, as last played
    counts: Floats  # the evidence that `losses` holds already
    estimates: Floats
    scratch: Exp3GScratch


@kernel
def plan_exp3g(view: View, state: Exp3GState, block: Block, rng: Generator) -> None:
    size = len(view.available)
    _add_losses(view, state)
    horizon = view.horizon if view.rounds_left() > 0 else view.round()
    if state.is_weak:
        gamma = min(0.5, (state.hardness * math.log(size) / horizon) ** (1 / 3))
        eta = state.rate * squared(gamma) / state.hardness
    else:
        gamma = min(0.5, 1 / math.sqrt(state.hardness * horizon))
        eta = state.rate * 2 * gamma
    least = math.inf
    total = 0.0
    explorers = 0
    for action in range(size):
        least = min(least, state.losses[action]) if view.available[action] else least
        explorers += view.available[action] and state.explorers[action]
    for action in range(size):
        state.chances[action] = math.exp(eta * (least - state.losses[action])) if view.available[action] else 0.0
        total += state.chances[action]
    gamma = gamma if explorers else 0.0
    draw = rng.random()
    chosen = -1
    for action in range(size):
        state.chances[action] *= (1 - gamma) / total
        if view.available[action] and state.explorers[action]:
            state.chances[action] += gamma / explorers
        if draw >= 0 and state.chances[action] > 0:
            chosen = action
            draw = draw - state.chances[action]
    for link in range(view.links.starts[chosen], view.links.starts[chosen + 1]):
        state.scratch.expected[view.links.seen[link]] = _expected_weight(view, state, view.links.seen[link])
    block.add(chosen)


@kernel
def _expected_weight(view: View, state: Exp3GState, seen: int) -> float:
    links = view.links
    delivery = view.evidence.delivery
    expected = 0.0
    is_lossy = delivery.misses[0] > 0
    for link in range(links.observer_starts[seen], links.observer_starts[seen + 1]):
        action = links.observers[link]
        weight = min(1.0, links.observer_weights[link])
        if is_lossy:
            weight *= delivery_rate(delivery, find_link(links, action, seen), view.evidence.plays[action])
        expected += state.chances[action] * weight
    return expected


@kernel
def _add_losses(view: View, state: Exp3GState) -> None:
    """Count the readings since the last round: each by its weight, over the weight that was expected."""
    evidence = view.evidence
    margin = _margin(view)
    for j in range(len(state.losses)):
        fresh = evidence.counts[j] - state.counts[j] if state.counts[j] < math.inf else 0.0
        estimate = evidence.estimates[j]
        if evidence.counts[j] == math.inf:
            state.losses[j] += _loss(view, estimate, margin)
        elif fresh > 0:
            reading = (
                estimate + (estimate - state.estimates[j]) * state.counts[j] / fresh if state.counts[j] else estimate
            )
            expected = state.scratch.expected[j] or _expected_weight(view, state, j)
            # Late or unasked readings can outnumber the rounds that they stand for.
            state.losses[j] += _loss(view, reading, margin) * fresh / max(expected, fresh / view.round())
        state.counts[j] = evidence.counts[j]
        state.estimates[j] = estimate
        state.scratch.expected[j] = 0.0


@kernel
def _margin(view: View) -> float:
    widest = 0.0
    for j in range(len(view.available)):
        widest = max(widest, view.evidence.noise[j])
    return _MARGIN * widest


@kernel
def _loss(view: View, reading: float, margin: float) -> float:
    return min(1.0, max(0.0, (view.high + margin - reading) / (view.high - view.low + 2 * margin)))


@dataclass(frozen=True)
class Exp3G(CompiledPolicy):
    """Exponential weights, mixed with exploration on a dominating set, or on all actions if the feedback is strong.

    It was made for losses in [0, 1]: a reading is clipped one noise level outside the bounds and scaled to that
    range, and counts by its precision. The sets behind γ and η are found greedily. Where readings go missing, it
    weights those that come by each edge's rate of delivery so far.

    Args:
        rate: A factor on the learning rate: 1 is the authors' value, and the default is tuned.
    """

    name = "exp3g"
    rule = plan_exp3g
    needs_fixed_means = True
    stored_names = ("explorers", "losses", "chances", "counts", "estimates")
    needs_bounds = True
    needs_readings = True

    rate: float = 8.0

    def __post_init__(self) -> None:
        between(self.rate, "rate")

    def start(self, view: View) -> Exp3GState:
        graph = graphs.graph_of(view.links)
        weak = graphs.weak_actions(view.links)
        evidence = view.evidence
        is_weak = bool(weak.any())
        if is_weak:
            chosen = graphs.greedy_dominating_set(graph[:, weak])
        else:
            chosen = graphs.greedy_independent_set(graphs.undirected(graph), ~weak)
        explorers = np.isin(np.arange(len(weak)), chosen) | (not is_weak)
        # After a restart, each action is charged its mean loss for every round so far; an unread one, the leader's.
        means = np.where(evidence.counts > 0, evidence.estimates, np.nan_to_num(evidence.estimates[view.leader()]))
        losses = view.clock[0] * np.array([_loss(view, mean, _margin(view)) for mean in means])
        counted = np.zeros(len(weak)), evidence.counts.copy(), evidence.estimates.copy()
        scratch = Exp3GScratch(np.zeros(len(weak)))
        return Exp3GState(float(self.rate), is_weak, float(len(chosen)), explorers, losses, *counted, scratch)
