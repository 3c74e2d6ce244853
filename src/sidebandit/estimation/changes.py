"""Whether data that are taken to stand still have clearly moved.

The rounds are cut into a few dozen blocks, and each stretch of blocks is compared with the rest. A difference counts
only if it is far beyond both the readings' noise and the scatter from one block to the next, which takes in skew,
patterns and short spells.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats

FIRST_BLOCK = 7  # rounds; and then twice as many each time, so that a block of days is whole weeks
MOST_BLOCKS = 32
_FEWEST_BLOCKS = 6
_RISK = 1e-4  # of a false alarm at one look, if all tests were apart and exact
_LENIENCE = 30.0  # for the second test, whose few blocks leave it little power
_ROUGH = 0.7  # in log-odds: what lumping the levels of one cell together may pass for
_FEWEST_READINGS = 5.0  # on each side of a comparison, or outcomes' worth of variance


class BlockSums(NamedTuple):
    """By block and series. Under no change, a block's sum has a mean and a variance in proportion to its weight."""

    weights: Floats
    sums: Floats
    squares: Floats  # the sum's variance by the block's own readings, which one outlier cannot outgrow
    variances: Floats  # per series: that of a sum of weight 1
    least: float = 0.0  # the smallest difference that counts


def outcome_sums(blocks: Floats, has_hidden: bool, is_rough: bool) -> BlockSums:
    """From each block's life table, Mantel and Haenszel's sums: observed less expected, level by level.

    They are for passing the level in force and, unless some outcomes stayed hidden short of it, for the hazards: all
    of them, those below the median, and those above it. Which levels were played does not bias them, unless the
    table `is_rough`, and lumps different levels together.
    """
    at_risk, events, tried, passed = blocks.transpose(1, 0, 2)
    is_lower = np.cumsum(events.sum(axis=0)) <= events.sum() / 2
    strata = [(tried, passed)]
    if not has_hidden:
        strata += [(at_risk[:, cells], events[:, cells]) for cells in (slice(None), is_lower, ~is_lower)]
    weights, sums, squares = np.zeros((3, len(blocks), len(strata)))
    for column, (trials, hits) in enumerate(strata):
        chances = hits.sum(axis=0) / trials.sum(axis=0).clip(1e-300)
        weights[:, column] = trials @ (chances * (1 - chances))
        sums[:, column] = (hits - trials * chances).sum(axis=1)
        squares[:, column] = hits @ (1 - chances) ** 2 + (trials - hits) @ chances**2
    return BlockSums(weights, sums, squares, np.ones(len(strata)), _ROUGH if is_rough else 0.0)


def first_moved(series: BlockSums) -> int | None:
    """The block with which the clearest change begins, if it is clear."""
    found = []
    for column, weights in enumerate(series.weights.T):
        read = np.flatnonzero(weights > 1e-9)
        if len(read) >= _FEWEST_BLOCKS:
            sums = series.sums[read, column]
            squares = series.squares[read, column]
            chance, block = _clearest(weights[read], sums, squares, series.variances[column], series.least)
            found.append((chance, int(read[block])))
    return min(found)[1] if found and min(found)[0] * len(found) < _RISK else None


def _clearest(weights: Floats, sums: Floats, squares: Floats, variance: float, least: float) -> tuple[float, int]:
    """Of the stretch that differs most from the rest: the chance of that by luck, and where it last changed."""
    from scipy.special import ndtr, stdtr

    size = len(weights)
    total = weights.sum()
    means = sums / weights - sums.sum() / total
    starts, ends = np.array(np.triu_indices(size, 1)) + 1
    running = np.cumsum([weights, weights * means, squares], axis=1)
    inside, excess, own = running[:, ends - 1] - running[:, starts - 1]
    share = inside / total
    weight = inside * (1 - share)  # of the difference
    counts = (np.minimum(inside, total - inside) >= _FEWEST_READINGS) & (np.abs(excess) > least * weight)
    if not counts.any():
        return 1.0, 0
    best = np.argmax(np.divide(excess**2, weight, out=np.zeros(len(weight)), where=counts))
    noise = max(
        variance * weight[best], own[best] * (1 - share[best]) ** 2 + (squares.sum() - own[best]) * share[best] ** 2
    )
    scatter = weight[best] * _scatter(weights, means, [edge for edge in (starts[best], ends[best]) if edge < size])
    by_noise, by_scatter = abs(excess[best]) / np.sqrt(np.maximum([noise, scatter], 1e-20 * excess[best] ** 2))
    chance = len(weight) * max(ndtr(-by_noise), stdtr(size, -by_scatter) / _LENIENCE)
    return chance, int(starts[best] if ends[best] >= size - 1 else ends[best])


def _scatter(weights: Floats, means: Floats, edges: list[int]) -> float:
    """The variance for a weight of 1, by the steps from block to block. A change inside a block makes two steps."""
    steps = np.diff(means) ** 2 / (1 / weights[1:] + 1 / weights[:-1])
    near = {step for edge in edges for step in range(max(0, edge - 2), min(edge + 1, len(steps)))}
    return float(np.delete(steps, sorted(near, key=lambda step: -steps[step])[: 2 * len(edges)]).mean())


def reading_sums(totals: Floats, noise: Floats) -> BlockSums:
    """From the averages' counts, means and squares at the end of each block."""
    counts, means, squares = totals.transpose(1, 0, 2)
    is_exact = np.isinf(counts[-1])  # its estimate is its last reading, of which each block has one
    deviations = np.nan_to_num(means - means[-1])
    counts = np.where(is_exact, 0.0, counts)
    running = counts, counts * deviations, np.where(is_exact, 0.0, squares) + counts * deviations**2
    weights, sums, squares = np.diff(running, axis=1, prepend=0.0)
    weights[:, is_exact] = _FEWEST_READINGS * np.isinf(totals[:, 0, is_exact])
    sums[:, is_exact] = weights[:, is_exact] * deviations[:, is_exact]
    return BlockSums(weights, sums, squares, np.where(is_exact, 0.0, noise**2))
