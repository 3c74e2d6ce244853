"""A bank of filters for means that move, each with its own idea of how, and how fast.

In one kind each mean *wanders* about the centre of all of them. In the others it *jumps* to a new draw from among
them: by itself, or mostly when the others do. A filter's belief about a mean is a mixture of a few normals, by the time
of its last jump. The filters are weighted by how well they predicted the readings of all actions.

They follow the capped readings of `tails`, and average the excess with the same gains.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.drift.scatter import Scatter, add_reading, noise_variance
from sidebandit.estimation.drift.tails import (
    Tails,
    cap_reading,
    is_sparse,
    sparse_variance,
    typical_step,
    usual_excess,
    usual_lift,
    within,
)
from sidebandit.estimation.noise import least_share
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats

_RATES = 0.02 / 5.0 ** np.arange(7)  # per round
_STILL = 30.0  # the prior weight of the slowest filters, over that of the others
# A row per filter: the rate of wandering, that of jumps, the chance that a mean jumps when another has, and a prior.
PACES = np.array(
    [
        [*pace, _STILL if rate == _RATES[-1] else 1.0]
        for rate in _RATES
        for pace in ([rate / 2, rate / 50, 0.5], [0, rate, 0], [0, rate / 4, 0.8])
    ]
)
WANDER, HAZARD, CONTAGION, PRIOR = range(4)
WEIGHT, MEAN, VARIANCE, SINCE, EXCESS = range(5)
_PARTS = 3  # of a mixture
EXACT = 1e-8  # an exact reading's variance, in its action's unit
_SURE = 0.8  # the chance at which a jump counts as seen
_FURTHEST_BEHIND = 12.0  # in log-likelihood, so that a filter can catch up when the pace changes
_FEWEST_FOR_EXCESS = 30.0  # readings that share an excess, or a jump that it makes likelier would get it all
_LEAST_RATIO = 0.01  # of likelihoods, for one sparse reading


class FilterConstants(NamedTuple):
    """benchmarks/drift.py measures how the regret depends on these."""

    unseen: float = 0.02  # jumps to allow for in a time as long as all so far, however still that was
    least_spread: float = 0.1  # the means' variance, over that of a reading
    lifetime: float = 12.0  # over the rate of change
    least_lift: float = 0.5  # the same for sparse readings, over the square of what their events add to a mean
    caution: float = 2.0  # times the variance of where a jump lands, in a forecast
    doubt: float = 3.0  # the log-likelihood by which a filter may trail the best, and still widen an interval


class Bank(NamedTuple):
    constants: FilterConstants
    paces: Floats
    scatter: Scatter
    tails: Tails
    clock: Floats  # one number: the rounds so far
    scores: Floats  # per filter: its log-likelihood, less the best one's
    weights: Floats  # per filter: its weight
    jumps: Floats  # per filter: how many it has seen, and the time at which it saw the last
    # By action, filter and part, oldest first: the weight, the mean, the variance in the action's unit, the
    # earliest time of the last jump, and the mean excess. All are as of the action's last reading.
    parts: Floats
    jumps_then: Floats  # by action and filter: the jumps seen up to that reading
    read_at: Floats  # per action: the time of that reading; 0 if there was none
    levels: Floats  # per action: its mean then, by all filters
    population: Floats  # the centre of those means, their variance, and the usual variance of late
    room: Floats  # for one mixture with a part more


def blank_bank(scatter: Scatter, tails: Tails, constants: FilterConstants) -> Bank:
    size = len(scatter.recent)
    filters = len(PACES)
    return Bank(
        constants=constants,
        paces=PACES,
        scatter=scatter,
        tails=tails,
        clock=np.zeros(1),
        scores=np.zeros(filters),
        weights=np.full(filters, 1 / filters),
        jumps=np.zeros((filters, 2)),
        parts=np.zeros((size, filters, _PARTS, EXCESS + 1)),
        jumps_then=np.zeros((size, filters)),
        read_at=np.zeros(size),
        levels=np.zeros(size),
        population=np.zeros(3),
        room=np.zeros((_PARTS + 1, EXCESS + 1)),
    )


@kernel
def read(bank: Bank, seen: int, reading: float, weight: float) -> None:
    """Take in a reading of the round that `clock` counts."""
    value = cap_reading(bank.tails, bank.scatter, seen, reading, bank.levels[seen])
    add_reading(bank.scatter, seen, value, weight)
    noise = max(EXACT, 1 / weight)
    level = 0.0
    centre = bank.population[0]
    unit, spread = scales(bank, seen, centre, squared(value - centre))
    usual = usual_excess(bank.tails, bank.scatter, centre)
    most_gain = 1 / min(_FEWEST_FOR_EXCESS, bank.scatter.recent[seen, 3])
    for model in range(len(bank.paces)):
        if bank.read_at[seen] == 0:
            for part in range(_PARTS):
                _set(bank.parts[seen, model], part, 1 / _PARTS, value, noise, 0.0, 0.0)
        else:
            _predict(bank, seen, model, spread, usual)
            if is_sparse(bank.tails):
                _weigh_sparse(bank, seen, value)
            else:
                _weigh(bank.room, value, noise, unit)
            bank.scores[model] += math.log(_update(bank.room, value, noise, reading - value, most_gain))
            _notice_jump(bank, model)
            _merge(bank.room, unit, bank.parts[seen, model])
        bank.jumps_then[seen, model] = bank.jumps[model, 0]
        for part in range(_PARTS):
            parts = bank.parts[seen, model]
            level += bank.weights[model] * parts[part, WEIGHT] * (parts[part, MEAN] - value)
    bank.read_at[seen] = bank.clock[0]
    bank.levels[seen] = value + level


@kernel
def close_round(bank: Bank) -> None:
    """Bring the filters' weights, and what the means have in common, up to date."""
    best = -math.inf
    total = 0.0
    for model in range(len(bank.paces)):
        best = max(best, bank.scores[model])
    for model in range(len(bank.paces)):
        bank.scores[model] = max(bank.scores[model] - best, -_FURTHEST_BEHIND)
        bank.weights[model] = bank.paces[model, PRIOR] * math.exp(bank.scores[model])
        total += bank.weights[model]
    for model in range(len(bank.paces)):
        bank.weights[model] /= total
    count = 0
    centre = 0.0
    squares = 0.0
    for seen in range(len(bank.levels)):
        if bank.read_at[seen] > 0:
            count = count + 1
            step = bank.levels[seen] - centre
            centre += step / count
            squares += step * (bank.levels[seen] - centre)
    population = bank.population
    population[0] = centre
    population[1] = squares / max(1, count - 1)
    population[2] += (population[1] - population[2]) * min(1.0, 4 / bank.clock[0])


@kernel
def rate_of_change(bank: Bank) -> float:
    """Per round, by all filters."""
    rate = bank.constants.unseen / (bank.clock[0] + 1)
    for model in range(len(bank.paces)):
        shared = bank.paces[model, CONTAGION] * bank.jumps[model, 0] / (bank.clock[0] + 1)
        rate += bank.weights[model] * (2 * bank.paces[model, WANDER] + bank.paces[model, HAZARD] + shared)
    return float(rate)


@kernel
def scales(bank: Bank, seen: int, mean: float, fallback: float) -> tuple[float, float]:
    """An action's unit of variance, which is its noise at this mean if it has any; and the means' variance in it."""
    spread = max(bank.population[1], bank.population[2])
    if is_sparse(bank.tails):
        # Events may have stayed away by chance, so a mean at the end of the range still has some noise.
        hidden = least_share(bank.scatter.recent[seen, 3])
        mean = within(bank.scatter, mean, 2 * hidden * typical_step(bank.tails, seen))
        noise = max(sparse_variance(bank.tails, bank.scatter, seen, mean), hidden * squared(bank.scatter.spans[seen]))
        least = bank.constants.least_lift * squared(usual_lift(bank.tails)) / noise
        return noise, max(spread / noise, min(least, bank.constants.least_spread))
    noise = noise_variance(bank.scatter, seen)
    if noise > 0:
        return noise, max(spread / noise, bank.constants.least_spread)
    is_alone = spread == 0 and fallback > 0
    return fallback if is_alone else spread if spread > 0 else 1.0, 1.0


@kernel
def persistence(bank: Bank, seen: int, model: int, now: float) -> tuple[float, float]:
    """Since an action was read: the share of its distance from the centre that is left, and the chance of no jump."""
    rounds = now - bank.read_at[seen]
    others = bank.jumps[model, 0] - bank.jumps_then[seen, model]
    stays = 1 / (1 + rounds * (bank.paces[model, HAZARD] + bank.constants.unseen / now))
    if others > 0:
        stays *= (1 - bank.paces[model, CONTAGION]) ** float(others)
    return 1 / (1 + rounds * bank.paces[model, WANDER]), stays


@kernel
def _predict(bank: Bank, seen: int, model: int, spread: float, usual: float) -> None:
    """Into `room`: m ← c + k (m − c) and v ← k² v + (1 − k²) τ², and a new part N(c, τ²) for a jump."""
    parts = bank.parts[seen, model]
    centre = bank.population[0]
    kept, stays = persistence(bank, seen, model, bank.clock[0])
    for part in range(_PARTS):
        mean = parts[part, MEAN] + (1 - kept) * (centre - parts[part, MEAN])
        variance = kept * kept * parts[part, VARIANCE] + (1 - kept * kept) * spread
        excess = usual + kept * (parts[part, EXCESS] - usual)
        _set(bank.room, part, stays * parts[part, WEIGHT], mean, variance, parts[part, SINCE], excess)
    _set(bank.room, _PARTS, 1 - stays, centre, spread, bank.read_at[seen], usual)


@kernel
def _weigh(room: Floats, value: float, noise: float, unit: float) -> None:
    """Multiply each part's weight by Student's density, so that one outlier proves little."""
    for part in range(len(room)):
        square = squared(value - room[part, MEAN]) / unit
        if part == _PARTS:  # a jump may go far beyond the means so far
            room[part, VARIANCE] = max(room[part, VARIANCE], square / 4 - 2 * noise)
        precision = 1 / (room[part, VARIANCE] + noise)
        tail = 1 / (1 + min(square * precision, 1e12) / 15)
        room[part, WEIGHT] *= math.sqrt(precision) * squared(squared(squared(tail)))


@kernel
def _weigh_sparse(bank: Bank, seen: int, value: float) -> None:
    """Multiply each part's weight by 1 + (m − μ)(y − μ) / V(μ), for its mean m and the action's level μ.

    For two values, that is Bernoulli's likelihood of m over that of μ. For any others its mean is still 1 if μ is
    right, and it grows only in proportion to an event's size. A mean counts as at least half an event.
    """
    room = bank.room
    half = typical_step(bank.tails, seen) / 2
    level = within(bank.scatter, bank.levels[seen], half / bank.scatter.recent[seen, 3])
    slope = (value - level) / sparse_variance(bank.tails, bank.scatter, seen, level)
    for part in range(len(room)):
        mean = within(bank.scatter, room[part, MEAN], half * room[part, VARIANCE] / (1 + room[part, VARIANCE]))
        room[part, WEIGHT] *= max(_LEAST_RATIO, 1 + (mean - level) * slope)


@kernel
def _update(room: Floats, value: float, noise: float, excess: float, most_gain: float) -> float:
    """Kalman's step for each part, which for two values is also Bayes's for a beta prior. Returns the weights' sum."""
    total = 0.0
    for part in range(len(room)):
        precision = 1 / (room[part, VARIANCE] + noise)
        room[part, MEAN] += (value - room[part, MEAN]) * room[part, VARIANCE] * precision
        room[part, EXCESS] += (excess - room[part, EXCESS]) * min(room[part, VARIANCE] * precision, most_gain)
        room[part, VARIANCE] *= noise * precision
        total += room[part, WEIGHT]
    for part in range(len(room)):
        room[part, WEIGHT] = max(room[part, WEIGHT] / total, 1e-100)
    return total


@kernel
def _notice_jump(bank: Bank, model: int) -> None:
    """Count a jump that came after the last one seen, which makes the other actions' means less certain."""
    chance = 0.0
    for part in range(_PARTS + 1):
        if bank.room[part, SINCE] > bank.jumps[model, 1]:
            chance += bank.room[part, WEIGHT]
    if chance > _SURE:
        bank.jumps[model, 0] += 1
        bank.jumps[model, 1] = bank.clock[0]


@kernel
def _merge(room: Floats, unit: float, parts: Floats) -> None:
    """Join the two neighbours whose difference matters least, keeping their mean and variance."""
    joined = 0
    least = math.inf
    for part in range(_PARTS):
        old = room[part, VARIANCE]
        new = room[part + 1, VARIANCE]
        divergence = squared(old - new) + (old + new) * squared(room[part, MEAN] - room[part + 1, MEAN]) / unit
        loss = min(room[part, WEIGHT], room[part + 1, WEIGHT]) * divergence / (old * new)
        if loss < least:
            joined = part
            least = loss
    for part in range(_PARTS):
        for column in range(EXCESS + 1):
            parts[part, column] = room[part + (part > joined), column]
    weight = room[joined, WEIGHT] + room[joined + 1, WEIGHT]
    share = room[joined + 1, WEIGHT] / weight
    step = room[joined + 1, MEAN] - room[joined, MEAN]
    variance = (1 - share) * (room[joined, VARIANCE] + share * step * step / unit) + share * room[joined + 1, VARIANCE]
    since = room[joined + (share > 0.5), SINCE]
    excess = (1 - share) * room[joined, EXCESS] + share * room[joined + 1, EXCESS]
    _set(parts, joined, weight, room[joined, MEAN] + share * step, variance, since, excess)


@kernel
def _set(parts: Floats, part: int, weight: float, mean: float, variance: float, since: float, excess: float) -> None:
    parts[part, WEIGHT] = weight
    parts[part, MEAN] = mean
    parts[part, VARIANCE] = variance
    parts[part, SINCE] = since
    parts[part, EXCESS] = excess
