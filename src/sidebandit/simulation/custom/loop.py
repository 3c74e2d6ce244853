"""The loop for environments. It reaches a policy by a link, so it is compiled once for all of them."""

from typing import Any

from numpy.random import Generator

from sidebandit.estimation.recorder import Recorder
from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats
from sidebandit.model.block import Block, end_with_last_play, take_next
from sidebandit.model.links import restrict
from sidebandit.simulation.custom.answers import answer
from sidebandit.simulation.custom.truth import ALWAYS, Graphs, Truth
from sidebandit.simulation.loop import FINISHED, HANDED_BACK, PAUSED, Tally, has_plan, note_checkpoints

ASKS_ENVIRONMENT, NEEDS_MEANS = 3, 4  # beside the plain loop's reasons to stop


def advance(bundle: Any, decisions: int) -> int:
    """Whole blocks where the rounds are alike, and one play at a time where the graph or the means move."""
    plan, view, recorder, block, truth, gaps, rng, tally = bundle.parts
    graphs = truth.graphs
    is_steady = len(graphs.present) == 0 and len(truth.hindsight.shortfalls) == 0
    for _ in range(decisions):
        if view.clock[0] == truth.stretch_end[0]:
            return NEEDS_MEANS
        is_new_round = len(graphs.present) > 0 and graphs.drawn_for[0] != view.round()
        if is_new_round and draw_graph(graphs, view.round(), rng) and graphs.is_shown:
            restrict(view.links, truth.links, graphs.present)
            block.size[0] = 0  # the rest of the block was planned for another graph
        if truth.waiting[0] < 0 and not has_plan(plan, recorder, block):
            return HANDED_BACK
        if is_steady:
            _play_block(view, recorder, block, truth, gaps, rng, tally)
        else:
            action, truth.waiting[0] = truth.waiting[0], -1
            if action < 0:
                action = take_next(block)
                if len(truth.readings) > 0:
                    truth.waiting[0] = action
                    return ASKS_ENVIRONMENT
            _play_round(view, recorder, action, truth, gaps, rng, tally)
        if tally.reached[0] == len(tally.checkpoints):
            return FINISHED
    return PAUSED


@kernel
def _play_block(
    view: View, recorder: Recorder, block: Block, truth: Truth, gaps: Floats, rng: Generator, tally: Tally
) -> None:
    finished = note_checkpoints(view.clock[0], block, gaps, tally)
    if view.keeps_last_round and not finished:
        end_with_last_play(block)
    for slot in range(block.size[0]):
        action, plays = block.actions[slot], block.done[slot] if finished else block.counts[slot]
        answer(truth, view, recorder, action, plays, rng)
        tally.regret[0] += plays * gaps[action]
    block.size[0] = 0


@kernel
def _play_round(
    view: View, recorder: Recorder, action: int, truth: Truth, gaps: Floats, rng: Generator, tally: Tally
) -> None:
    _move_means(truth, view.round())
    answer(truth, view, recorder, action, 1, rng)
    if len(truth.hindsight.shortfalls) > 0:
        tally.regret[0] = _regret_in_hindsight(truth, action, tally.regret[0])
    else:
        tally.regret[0] += gaps[action]
    if view.clock[0] == tally.checkpoints[tally.reached[0]]:
        tally.curve[tally.reached[0]] = tally.regret[0]
        tally.reached[0] += 1


@kernel
def _move_means(truth: Truth, t: int) -> None:
    if len(truth.sequence) > 0:
        row = (t - 1) % len(truth.sequence)
        for j in range(len(truth.means)):
            truth.means[j] = truth.sequence[row, j]


@kernel
def _regret_in_hindsight(truth: Truth, action: int, before: float) -> float:
    shortfalls, gap = truth.hindsight.shortfalls, 0.0
    behind_best = shortfalls[action]
    for j in range(len(shortfalls)):
        shortfalls[j] += truth.means[j] - truth.means[action]
        behind_best, gap = max(behind_best, shortfalls[j]), max(gap, truth.means[j] - truth.means[action])
    return float(before + gap if truth.hindsight.is_dynamic else behind_best)


@kernel
def draw_graph(graphs: Graphs, t: int, rng: Generator) -> bool:
    """True if it differs from the last round's."""
    graphs.drawn_for[0], is_changed = t, False
    chance = graphs.low + (graphs.high - graphs.low) * rng.random() if graphs.low < graphs.high else graphs.low
    row = (t - 1) % max(1, len(graphs.sequence))
    for link in range(len(graphs.present)):
        if len(graphs.sequence) > 0:
            is_present = graphs.sequence[row, link]
        elif graphs.twins[link] == link:
            is_present = rng.random() < chance
        else:
            is_present = graphs.twins[link] == ALWAYS or graphs.present[graphs.twins[link]]
        is_changed |= is_present != graphs.present[link]
        graphs.present[link] = is_present
    return is_changed
