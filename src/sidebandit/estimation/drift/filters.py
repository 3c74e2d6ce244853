"""A bank of filters for means that move, each with its own idea of how, and how fast.

In one kind each mean *wanders* about the centre of all of them. In the others it *jumps* to a new draw from among
them: by itself, or mostly when the others do. A filter's belief about a mean is a mixture of a few normals, by the time
of its last jump. The filters are weighted by how well they predicted the readings of all actions.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.drift.scatter import Scatter, add_reading, noise_variance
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
WEIGHT, MEAN, VARIANCE, SINCE = range(4)
_PARTS = 3  # of a mixture
_EXACT = 1e-8  # an exact reading's variance, in its action's unit
_SURE = 0.8  # the chance at which a jump counts as seen
_FURTHEST_BEHIND = 12.0  # in log-likelihood, so that a filter can catch up when the pace changes
_NEGLIGIBLE = 1e-4


class FilterConstants(NamedTuple):
    """benchmarks/drift.py measures how the regret depends on these."""

    unseen: float = 0.02  # jumps to allow for in a time as long as all so far, however still that was
    least_spread: float = 0.1  # the means' variance, over that of a reading
    lifetime: float = 12.0  # over the rate of change
    caution: float = 2.0  # times the variance of where a jump lands, in a forecast


class Bank(NamedTuple):
    constants: FilterConstants
    paces: Floats
    scatter: Scatter
    clock: Floats  # one number: the rounds so far
    scores: Floats  # per filter: its log-likelihood, less the best one's
    weights: Floats  # per filter: its weight
    jumps: Floats  # per filter: how many it has seen, and the time at which it saw the last
    # By action, filter and part, oldest first: the weight, the mean, the variance in the action's unit, and the
    # earliest time of the last jump. All are as of the action's last reading.
    parts: Floats
    jumps_then: Floats  # by action and filter: the jumps seen up to that reading
    read_at: Floats  # per action: the time of that reading; 0 if there was none
    levels: Floats  # per action: its mean then, by all filters
    population: Floats  # the centre of those means, their variance, and the usual variance of late
    room: Floats  # for one mixture with a part more


def blank_bank(scatter: Scatter, constants: FilterConstants) -> Bank:
    size = len(scatter.recent)
    filters = len(PACES)
    return Bank(
        constants=constants,
        paces=PACES,
        scatter=scatter,
        clock=np.zeros(1),
        scores=np.zeros(filters),
        weights=np.full(filters, 1 / filters),
        jumps=np.zeros((filters, 2)),
        parts=np.zeros((size, filters, _PARTS, 4)),
        jumps_then=np.zeros((size, filters)),
        read_at=np.zeros(size),
        levels=np.zeros(size),
        population=np.zeros(3),
        room=np.zeros((_PARTS + 1, 4)),
    )


@kernel
def read(bank: Bank, seen: int, value: float, weight: float) -> None:
    """Take in a reading of the round that `clock` counts."""
    add_reading(bank.scatter, seen, value, weight)
    noise = max(_EXACT, 1 / weight)
    level = 0.0
    unit, spread = _scales(bank, seen, squared(value - bank.population[0]))
    for model in range(len(bank.paces)):
        if bank.read_at[seen] == 0:
            for part in range(_PARTS):
                _set(bank.parts[seen, model], part, 1 / _PARTS, value, noise, 0.0)
        else:
            _predict(bank, seen, model, spread)
            bank.scores[model] += math.log(_update(bank.room, value, noise, unit))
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
def forecast(bank: Bank, seen: int) -> tuple[float, float, float]:
    """For the next round: an action's mean, its variance, and the action's unit of variance."""
    unit, spread = _scales(bank, seen, 0.0)
    total = 0.0
    first = 0.0
    second = 0.0
    level = bank.levels[seen]
    to_centre = bank.population[0] - level
    for model in range(len(bank.paces)):
        if bank.weights[model] > _NEGLIGIBLE:
            kept, stays = _persistence(bank, seen, model, bank.clock[0] + 1)
            parts = bank.parts[seen, model]
            weight = bank.weights[model]
            for part in range(_PARTS):
                mean = kept * (parts[part, MEAN] - level) + (1 - kept) * to_centre
                variance = unit * (kept * kept * parts[part, VARIANCE] + (1 - kept * kept) * spread)
                share = weight * stays * parts[part, WEIGHT]
                first = first + share * mean
                second = second + share * (variance + mean * mean)
            share = weight * (1 - stays)
            total = total + weight
            first += share * to_centre
            second += share * (bank.constants.caution * unit * spread + to_centre * to_centre)
    return level + first / total, max(_EXACT * unit, second / total - squared(first / total)), unit


@kernel
def rate_of_change(bank: Bank) -> float:
    """Per round, by all filters."""
    rate = bank.constants.unseen / (bank.clock[0] + 1)
    for model in range(len(bank.paces)):
        shared = bank.paces[model, CONTAGION] * bank.jumps[model, 0] / (bank.clock[0] + 1)
        rate += bank.weights[model] * (2 * bank.paces[model, WANDER] + bank.paces[model, HAZARD] + shared)
    return float(rate)


@kernel
def _scales(bank: Bank, seen: int, fallback: float) -> tuple[float, float]:
    """An action's unit of variance, which is its noise if it has any; and the means' variance in that unit."""
    noise = noise_variance(bank.scatter, seen)
    spread = max(bank.population[1], bank.population[2])
    if noise > 0:
        return noise, max(spread / noise, bank.constants.least_spread)
    is_alone = spread == 0 and fallback > 0
    return fallback if is_alone else spread if spread > 0 else 1.0, 1.0


@kernel
def _persistence(bank: Bank, seen: int, model: int, now: float) -> tuple[float, float]:
    """Since an action was read: the share of its distance from the centre that is left, and the chance of no jump."""
    rounds = now - bank.read_at[seen]
    others = bank.jumps[model, 0] - bank.jumps_then[seen, model]
    stays = 1 / (1 + rounds * (bank.paces[model, HAZARD] + bank.constants.unseen / now))
    if others > 0:
        stays *= (1 - bank.paces[model, CONTAGION]) ** float(others)
    return 1 / (1 + rounds * bank.paces[model, WANDER]), stays


@kernel
def _predict(bank: Bank, seen: int, model: int, spread: float) -> None:
    """Into `room`: m ← c + k (m − c) and v ← k² v + (1 − k²) τ², and a new part N(c, τ²) for a jump."""
    parts = bank.parts[seen, model]
    centre = bank.population[0]
    kept, stays = _persistence(bank, seen, model, bank.clock[0])
    for part in range(_PARTS):
        mean = parts[part, MEAN] + (1 - kept) * (centre - parts[part, MEAN])
        variance = kept * kept * parts[part, VARIANCE] + (1 - kept * kept) * spread
        _set(bank.room, part, stays * parts[part, WEIGHT], mean, variance, parts[part, SINCE])
    _set(bank.room, _PARTS, 1 - stays, centre, spread, bank.read_at[seen])


@kernel
def _update(room: Floats, value: float, noise: float, unit: float) -> float:
    """Kalman's step for each part, which is weighed by Student's density so that one outlier proves little.

    Returns the reading's likelihood.
    """
    total = 0.0
    for part in range(len(room)):
        error = value - room[part, MEAN]
        square = error * error / unit
        if part == _PARTS:  # a jump may go far beyond the means so far
            room[part, VARIANCE] = max(room[part, VARIANCE], square / 4 - 2 * noise)
        precision = 1 / (room[part, VARIANCE] + noise)
        tail = 1 / (1 + min(square * precision, 1e12) / 15)
        room[part, WEIGHT] *= math.sqrt(precision) * squared(squared(squared(tail)))
        room[part, MEAN] += error * room[part, VARIANCE] * precision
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
        source = part + (part > joined)
        _set(parts, part, room[source, WEIGHT], room[source, MEAN], room[source, VARIANCE], room[source, SINCE])
    weight = room[joined, WEIGHT] + room[joined + 1, WEIGHT]
    share = room[joined + 1, WEIGHT] / weight
    step = room[joined + 1, MEAN] - room[joined, MEAN]
    variance = (1 - share) * (room[joined, VARIANCE] + share * step * step / unit) + share * room[joined + 1, VARIANCE]
    _set(parts, joined, weight, room[joined, MEAN] + share * step, variance, room[joined + (share > 0.5), SINCE])


@kernel
def _set(parts: Floats, part: int, weight: float, mean: float, variance: float, since: float) -> None:
    parts[part, WEIGHT] = weight
    parts[part, MEAN] = mean
    parts[part, VARIANCE] = variance
    parts[part, SINCE] = since
