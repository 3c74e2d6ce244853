"""One step of track-and-stop: price the evidence on each action, and buy it where a play brings the most."""

import math
from typing import NamedTuple

from numpy.random import Generator

from sidebandit.estimation.audit import Audit, delivery
from sidebandit.estimation.stopping import (
    FEWEST_READINGS,
    Rule,
    Summary,
    compare_with_best,
    half_width,
    is_settled,
    summarise,
)
from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import hypot, squared
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.block import Block, is_empty
from sidebandit.solvers.covering import ROUNDING

_GROWTH = 0.04  # a block adds at most this share to the evidence on an action that it is meant to read
_LEAST_SQUARE = 12.0  # no usual confidence settles at fewer squared standard errors
_SURPRISE = 1 / 3  # its usual share of that square
_FEW, _NEARLY = 32, 0.7  # beyond a few actions, all that are nearly as useful as the best join its block
_LEAST_WAIT = 256  # rounds before a missing answer can count as lost
_WIDEST = 1e6  # times a gap


class Scratch(NamedTuple):
    counts: Floats  # with the answers that are on their way
    rises: Floats  # how far each rival's mean may lie above its estimate
    doubts: Floats  # per rival: the width of its gap's interval over the gap; below 1 it is beaten
    prices: Floats  # what it is worth to double the evidence on each action


class State(NamedTuple):
    tolerance: float
    forced: Integers  # per action: the plays that were forced in order to read it
    overdue: Integers  # per action: the fewest plays that were pending in the last epoch, and in this one
    epoch_end: Integers
    scratch: Scratch
    rule: Rule


class Supply(NamedTuple):
    """What a play brings. Kernels that take the whole view are much slower to compile."""

    starts: Integers
    seen: Integers
    weights: Floats
    plays: Integers
    audit: Audit


@kernel
def plan_track_and_stop(view: View, state: State, block: Block, rng: Generator) -> None:
    evidence, scratch, now = view.evidence, state.scratch, view.round()
    supply = Supply(view.links.starts, view.links.seen, view.links.weights, evidence.plays, evidence.audit)
    _expect_counts(supply, evidence.counts, view.pending, now, state)
    look = view.first_look()
    if look >= 0:
        block.add(look)
        return
    compare_with_best(evidence, view.available, state.rule)
    is_done = is_settled(state.rule, state.tolerance)
    # Keep √(t / K) readings of each action, so that no unlucky start is final. Forced plays are counted too, so that
    # readings which never come cannot take all the rounds.
    least = max(math.sqrt(now / len(view.order)), FEWEST_READINGS if len(evidence.learnt.spans) > 0 else 0.0)
    is_forcing = not is_done or _is_any_overdue(state)  # a status settles only once readings outweigh those
    for j in view.order:
        if is_forcing and view.available[j] and max(scratch.counts[j], state.forced[j]) < least:
            observer, plays = view.observer(j), max(1, int(_GROWTH * least))
            if observer >= 0:
                block.add(observer, plays)
                state.forced[j] += plays
                _expect(supply, scratch.counts, observer, plays)
    if is_empty(block) and is_done:
        block.add(view.leader(), max(1, int(_GROWTH * now)))
    elif is_empty(block):
        leader = view.leader()
        _price_evidence(summarise(evidence, state.rule.excess), view.available, leader, state.tolerance, now, scratch)
        _buy_evidence(supply, view.available, view.order, leader, now, scratch, block)


@kernel
def _is_any_overdue(state: State) -> bool:
    overdue = 0
    for action in range(len(state.forced)):
        overdue += state.overdue[0, action]
    return overdue > 0


@kernel
def _price_evidence(summary: Summary, rivals: Mask, leader: int, tolerance: float, now: int, scratch: Scratch) -> None:
    """The gradient of a soft maximum of the rivals' doubts. It hardens with time, to the bound's own maximum."""
    counts, rises, doubts, prices = scratch.counts, scratch.rises, scratch.doubts, scratch.prices
    # The confidence is not known here, so aim at the one which the evidence has reached.
    square, worst = math.inf, 0.0
    for j in range(len(counts)):
        prices[j], doubts[j] = 0.0, 0.0
        if j != leader and rivals[j] and summary.counts[j] > 0:
            error = hypot(_error(summary, counts, leader), _error(summary, counts, j))
            if error > 0:
                doubts[j] = 1.0
                square = min(square, squared((summary.means[leader] - summary.means[j] + tolerance) / error))
    if square == math.inf:
        return
    square = max(_LEAST_SQUARE, square)
    fall = _half_width(summary, counts, leader, -1.0, square)
    for j in range(len(counts)):
        if doubts[j] > 0:
            rises[j] = _half_width(summary, counts, j, 1.0, square)
            width, margin = hypot(fall, rises[j]), summary.means[leader] - summary.means[j] + tolerance
            doubts[j] = width / max(margin, width / _WIDEST) if width > 0 else 0.0
            worst = max(worst, doubts[j])
    hardness = 4 * math.log(now + 1)
    for j in range(len(counts)):
        if doubts[j] > 0:
            weight, own = (doubts[j] / worst) ** hardness, squared(rises[j] / hypot(fall, rises[j]))
            prices[j] = weight * own
            prices[leader] += weight * (1 - own)


@kernel
def _error(summary: Summary, counts: Floats, j: int) -> float:
    return float(summary.noise[j] * math.sqrt(summary.excess[j] / counts[j]))


@kernel
def _half_width(summary: Summary, counts: Floats, j: int, direction: float, square: float) -> float:
    """The stopping rule's own, except where that is still infinite."""
    width = half_width(summary, j, direction, counts[j], square, _SURPRISE * square)
    return width if width < math.inf else _error(summary, counts, j) * math.sqrt(square)


@kernel
def _buy_evidence(
    supply: Supply, available: Mask, order: Integers, leader: int, now: int, scratch: Scratch, block: Block
) -> None:
    best, most = leader, 0.0
    for action in order:
        gain = _gain(supply, scratch, action) if available[action] else 0.0
        if gain > most * (1 + ROUNDING):
            best, most = action, gain
    block.add(best, _claim(supply, scratch, best, most, now))
    if len(order) > _FEW:
        for action in order:
            gain = _gain(supply, scratch, action) if available[action] else 0.0
            if gain > _NEARLY * most:
                block.add(action, _claim(supply, scratch, action, gain, now))


@kernel
def _gain(supply: Supply, scratch: Scratch, action: int) -> float:
    gain = 0.0
    for link in range(supply.starts[action], supply.starts[action + 1]):
        seen, weight = supply.seen[link], supply.weights[link]
        if scratch.prices[seen] > 0:
            share = 1.0 if weight == math.inf else weight / (scratch.counts[seen] + weight)
            gain += scratch.prices[seen] * share * delivery(supply.audit, link, supply.plays[action])
    return gain


@kernel
def _claim(supply: Supply, scratch: Scratch, action: int, gain: float, now: int) -> int:
    """How many plays to give an action. What it shows is then no reason for another to join the block."""
    doubling, first, last = float(now), supply.starts[action], supply.starts[action + 1]
    for link in range(first, last):
        seen = supply.seen[link]
        if scratch.prices[seen] > 0:
            plays = scratch.counts[seen] / supply.weights[link]
            if scratch.prices[seen] / (1 + plays) >= gain / (2 * (last - first)):  # this link matters
                doubling = min(doubling, plays)
            scratch.prices[seen] = 0.0
    return max(1, int(_GROWTH * doubling))


@kernel
def _expect_counts(supply: Supply, counts: Floats, pending: Integers, now: int, state: State) -> None:
    """Answers on their way count as evidence to come, unless they have stayed away for a whole epoch."""
    overdue, is_epoch_over = state.overdue, now >= state.epoch_end[0]
    for j in range(len(counts)):
        state.scratch.counts[j] = counts[j]
    for action in range(len(counts)):
        overdue[1, action] = min(overdue[1, action], pending[action])
        if is_epoch_over:
            overdue[0, action], overdue[1, action] = overdue[1, action], pending[action]
        if pending[action] > overdue[0, action]:
            _expect(supply, state.scratch.counts, action, pending[action] - overdue[0, action])
    if is_epoch_over:
        state.epoch_end[0] = now + max(_LEAST_WAIT, now // 4)


@kernel
def _expect(supply: Supply, counts: Floats, action: int, plays: int) -> None:
    """An exact reading is not counted on before it comes."""
    for link in range(supply.starts[action], supply.starts[action + 1]):
        weight = supply.weights[link] if supply.weights[link] < math.inf else 1.0
        counts[supply.seen[link]] += plays * weight * delivery(supply.audit, link, supply.plays[action])
