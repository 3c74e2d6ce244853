"""The two environments: the paper's Gaussian one, and rows drawn from a table of real payoffs."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.estimation.recorder import NO_CELL, Recorder
from sidebandit.estimation.view import View, open_round
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers


class Environment(NamedTuple):
    """The Gaussian one has no table."""

    means: Floats
    gaps: Floats
    sigma: Floats  # per link
    table: Floats  # a row of payoffs per distinct outcome
    cumulative: Floats  # the chance of each row or an earlier one
    cells: Integers  # per row: the outcome's cell, where a life table is kept


def gaussian_environment(means: Floats, sigma: Floats) -> Environment:
    return Environment(means.copy(), means.max() - means, sigma, np.zeros((0, 0)), np.zeros(0), np.zeros(0, np.int64))


def table_environment(table: Floats, chances: Floats, cells: Integers) -> Environment:
    means, cumulative = chances @ table, np.cumsum(chances)
    return Environment(
        means, means.max() - means, np.zeros(0), np.ascontiguousarray(table), cumulative / cumulative[-1], cells
    )


@kernel
def play(
    answer: Any, environment: Environment, view: View, recorder: Recorder, action: int, plays: int, rng: Generator
) -> None:
    """Add to the evidence what these plays of one action show. For a policy that reads the last, that comes apart."""
    view.evidence.plays[action] += plays
    while plays > 0:
        together = max(1, plays - int(view.keeps_last_round))
        open_round(view, action)
        answer(environment, view, recorder, action, together, rng)
        plays -= together


@kernel
def answer_from_table(
    environment: Environment, view: View, recorder: Recorder, action: int, plays: int, rng: Generator
) -> None:
    """A long block costs one pass over the table: it draws how often each row comes up."""
    by_shares, row = plays > len(environment.table), len(environment.table)
    while plays > 0:
        row, times = row - 1 if by_shares else _draw_row(environment.cumulative, rng), 1
        if by_shares:
            times = (
                rng.binomial(plays, 1 - environment.cumulative[row - 1] / environment.cumulative[row])
                if row > 0
                else plays
            )
        if times > 0:
            cell = environment.cells[row] if len(environment.cells) else NO_CELL
            recorder.add_row(recorder, action, environment.table[row], cell, times)
        plays -= times


@kernel
def answer_gaussian(
    environment: Environment, view: View, recorder: Recorder, action: int, plays: int, rng: Generator
) -> None:
    """The mean of n readings is one draw with 1 / n of the variance, so a block costs what a round does.

    Learnt noise also needs their sum_of_squares, which is χ², and their extremes, which the first few stand in for.
    """
    singles = recorder.singles
    while plays > 0:
        together = 1 if singles > 0 else plays
        shrink = 1.0 if together == 1 else 1 / math.sqrt(together)
        for link in range(view.links.starts[action], view.links.starts[action + 1]):
            seen, sigma = view.links.seen[link], environment.sigma[link]
            if together > 1:
                draw_scatter(recorder, seen, sigma, view.links.weights[link], together, rng)
            mean = environment.means[seen] + sigma * shrink * rng.standard_normal()
            recorder.add_reading(recorder, seen, mean, together * view.links.weights[link])
        plays, singles = plays - together, singles - 1


@kernel
def draw_scatter(recorder: Recorder, seen: int, sigma: float, weight: float, readings: int, rng: Generator) -> None:
    """The squared deviations of several Gaussian readings from their mean, where anything keeps them."""
    if recorder.keeps_scatter and weight < math.inf:
        recorder.add_scatter(recorder, seen, weight * (sigma * sigma * rng.chisquare(readings - 1)), readings - 1)


@kernel
def _draw_row(cumulative: Floats, rng: Generator) -> int:
    draw, low, high = rng.random(), 0, len(cumulative) - 1
    while low < high:
        middle = (low + high) // 2
        low, high = (low, middle) if draw < cumulative[middle] else (middle + 1, high)
    return low
