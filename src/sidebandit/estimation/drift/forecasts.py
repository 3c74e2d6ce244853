"""What the bank in `filters` says of the next round: its weighted forecast, and how far its filters disagree."""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.drift.filters import EXACT, EXCESS, MEAN, VARIANCE, WEIGHT, Bank, persistence, scales
from sidebandit.estimation.drift.tails import credibility, excess_slope, extra_variance, usual_excess
from sidebandit.estimation.evidence import Evidence
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats

_NEGLIGIBLE = 1e-4  # of the filters' weight
_TOWARDS = 2 / 3  # of the way to the leader: with the variance there, a normal tail is about as heavy as a coin's


class Extremes(NamedTuple):
    """By action, the forecasts whose intervals reach lowest (row 0) and highest (row 1). Nothing in them is capped."""

    means: Floats
    errors: Floats
    readings: Floats  # how many each is worth
    weighted_errors: Floats  # one row: those of the weighted forecast


def blank_extremes(size: int) -> Extremes:
    return Extremes(np.full((2, size), np.nan), np.full((2, size), np.inf), np.zeros((2, size)), np.full(size, np.inf))


@kernel
def write_forecasts(bank: Bank, evidence: Evidence) -> None:
    """An action's mean excess is drawn towards the usual one, so that one large purchase does not make it the best."""
    unread = 0
    highest = -math.inf
    for seen in range(len(bank.levels)):
        if bank.read_at[seen] > 0:
            highest = max(highest, bank.levels[seen])
    for seen in range(len(bank.levels)):
        if bank.read_at[seen] == 0:
            unread += 1
            continue
        towards = bank.levels[seen] + _TOWARDS * (highest - bank.levels[seen])
        unit, spread = scales(bank, seen, towards, 0.0)
        mean, variance, excess = _by_all_filters(bank, seen, unit, spread)
        readings = unit / variance
        usual = usual_excess(bank.tails, bank.scatter, mean)
        extra = extra_variance(bank.tails, bank.scatter, seen, towards)
        share = credibility(excess, usual, extra / readings)
        loading = squared(1 + (1 - share) * excess_slope(bank.tails, bank.scatter, mean))
        evidence.estimates[seen] = mean + usual + share * (excess - usual)
        evidence.errors[seen] = math.sqrt(loading * variance + share * extra / readings)
        evidence.noise[seen] = math.sqrt(loading * unit + share * extra)
        evidence.counts[seen] = readings
    evidence.unread[0] = unread


@kernel
def write_extremes(bank: Bank, extremes: Extremes) -> None:
    """A slow drift biases the filters that deny it long before it refutes them, so any that is plausible counts.

    As in a profile likelihood, a filter's interval shrinks to nothing as its log-likelihood falls `doubt` behind.
    """
    doubt = bank.constants.doubt
    for seen in range(len(bank.levels)):
        if bank.read_at[seen] == 0:
            continue
        level = bank.levels[seen]
        unit, spread = scales(bank, seen, level, 0.0)
        noise = unit + extra_variance(bank.tails, bank.scatter, seen, level)
        variance = _by_all_filters(bank, seen, unit, spread)[1]
        extremes.weighted_errors[seen] = math.sqrt(variance * noise / unit)
        for end in range(2):
            furthest = -math.inf
            for model in range(len(bank.paces)):
                share = 1 + bank.scores[model] / doubt
                if share <= 0:
                    continue
                shift, square, excess = _by_filter(bank, seen, model, unit, spread)
                readings = unit / max(EXACT * unit, square - shift * shift) / share
                reach = (2 * end - 1) * (shift + excess) + math.sqrt(2 * doubt * noise / readings)
                if reach > furthest:
                    furthest = reach
                    extremes.means[end, seen] = level + shift + excess
                    extremes.errors[end, seen] = math.sqrt(noise / readings)
                    extremes.readings[end, seen] = readings


@kernel
def _by_all_filters(bank: Bank, seen: int, unit: float, spread: float) -> tuple[float, float, float]:
    """The capped readings' mean, its variance, and the mean excess."""
    total = 0.0
    first = 0.0
    second = 0.0
    third = 0.0
    for model in range(len(bank.paces)):
        weight = bank.weights[model]
        if weight > _NEGLIGIBLE:
            shift, square, excess = _by_filter(bank, seen, model, unit, spread)
            total += weight
            first += weight * shift
            second += weight * square
            third += weight * excess
    variance = max(EXACT * unit, second / total - squared(first / total))
    return bank.levels[seen] + first / total, variance, third / total


@kernel
def _by_filter(bank: Bank, seen: int, model: int, unit: float, spread: float) -> tuple[float, float, float]:
    """The first two moments of the capped readings' mean, about the action's level; and the mean excess."""
    kept, stays = persistence(bank, seen, model, bank.clock[0] + 1)
    parts = bank.parts[seen, model]
    level = bank.levels[seen]
    to_centre = bank.population[0] - level
    shift = (1 - stays) * to_centre
    square = (1 - stays) * (bank.constants.caution * unit * spread + to_centre * to_centre)
    excess = (1 - stays * kept) * usual_excess(bank.tails, bank.scatter, bank.population[0])
    for part in range(len(parts)):
        mean = kept * (parts[part, MEAN] - level) + (1 - kept) * to_centre
        variance = unit * (kept * kept * parts[part, VARIANCE] + (1 - kept * kept) * spread)
        share = stays * parts[part, WEIGHT]
        shift += share * mean
        square += share * (variance + mean * mean)
        excess += share * kept * parts[part, EXCESS]
    return shift, square, excess
