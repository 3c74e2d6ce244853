"""What a whole history, in the order of time, says about drift and about a cap's target."""

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.estimation.changes import FIRST_BLOCK, MOST_BLOCKS, BlockSums, first_moved, outcome_sums
from sidebandit.estimation.outcomes.distribution import Distribution, target_notes
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.sense import MAXIMIZE
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import Censoring, censorings_of
from sidebandit.scenarios.scenario import checked_outcomes


def moved_at(values: Floats, scenario: Scenario | None, stocked: ArrayLike | None = None) -> int | None:
    """About the row at which the data moved; None unless they clearly did. Without a scenario, rows are payoffs."""
    length = FIRST_BLOCK
    while len(values) > length * MOST_BLOCKS:
        length *= 2
    blocks = np.arange(len(values)) // length
    parts = censorings_of(scenario, MAXIMIZE) if scenario else []
    if scenario and parts and parts[0].is_cut_off:
        outcomes = checked_outcomes(scenario, values).reshape(len(values), -1)[:, 0]
        series = _of_outcomes(parts[0], _levels(parts[0], stocked, len(values)), outcomes, blocks)
    else:
        series = _of_payoffs(scenario.payoffs(values) if scenario else np.asarray(values, float), blocks)
    block = first_moved(series)
    return None if block is None else block * length


def target_note(scenario: Scenario, values: Floats, stocked: ArrayLike | None = None) -> str | None:
    """For a scenario with a target: how the best level meets it, or that none does."""
    if scenario.target is None:
        return None
    parts = censorings_of(scenario, MAXIMIZE)
    distribution = Distribution(parts)
    distribution.add_history(_levels(parts[0], stocked, len(values)), values, bool(np.isfinite(values).all()))
    notes = target_notes(scenario, distribution.fits(False)[0], np.ones(len(scenario.levels), bool))
    return notes[0] if notes else None


def _levels(censoring: Censoring, stocked: ArrayLike | None, rounds: int) -> Floats:
    return np.broadcast_to(np.asarray(censoring.direction * np.inf if stocked is None else stocked, float), rounds)


def _of_outcomes(censoring: Censoring, levels: Floats, outcomes: Floats, blocks: Integers) -> BlockSums:
    limits, points, is_beyond, is_short = censoring.censored(levels, outcomes, bool(np.isfinite(outcomes).all()))
    # A round is at risk only in the cells that its limit leaves whole.
    size = len(censoring.edges)
    whole = censoring.cells_of(limits)
    cells = np.where(is_beyond, whole, np.minimum(whole, censoring.cells_of(points)))
    # Each limit is a stratum of its own, since the chance of passing differs even between two near ones.
    distinct, strata = np.unique(limits, return_inverse=True)
    width = max(size + 1, min(len(distinct), 4 * size))

    def count(places: Integers, chosen: ArrayLike) -> Floats:
        flat = np.bincount(blocks * width + places, np.asarray(chosen, float), (blocks[-1] + 1) * width)
        return flat.reshape(-1, width).astype(float)

    events = count(cells, ~is_beyond & ~is_short & (cells < whole))
    reached = np.cumsum(count(cells, ~is_short)[:, ::-1], axis=1)[:, ::-1]
    at_risk = np.c_[reached[:, 1:], np.zeros(len(reached))] + events
    strata = strata * min(width, len(distinct)) // len(distinct)
    tried, passed = (count(strata, (limits < np.inf) & chosen) for chosen in (True, points >= limits))
    return outcome_sums(np.stack([at_risk, events, tried, passed], axis=1), bool(is_short.any()), len(distinct) > width)


def _of_payoffs(table: Floats, blocks: Integers) -> BlockSums:
    starts = np.flatnonzero(np.diff(blocks, prepend=-1))
    centred = table - table.mean(axis=0)
    weights, sums, squares = (np.add.reduceat(centred**power, starts) for power in range(3))
    return BlockSums(weights, sums, squares, centred.var(axis=0))
