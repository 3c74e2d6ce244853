"""Levels for a scenario that has none, from its history."""

import math

import numpy as np

from sidebandit.files.numbers import plain_level
from sidebandit.model.arrays import Floats
from sidebandit.model.history import History
from sidebandit.model.sense import MAXIMIZE
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.scenario import with_levels
from sidebandit.simulation.history import fit_history

_USUAL_LEVELS = 60
_SEARCHED_AT_ONCE = 500
_MARGIN = 0.2  # of the levels beyond the usual outcomes
_FAR = 5  # times the upper quartile: such outcomes do not stretch the levels


def with_levels_for(scenario: Scenario, history: History) -> Scenario:
    """If the scenario has no levels: round ones over the usual outcomes, and the one that did best in the history."""
    if scenario.levels:
        return scenario
    seen = _amounts(history.values)
    tried = np.zeros(0) if history.stocked is None else _amounts(history.stocked)
    if not len(seen) and 0 < len(np.unique(tried)) <= _USUAL_LEVELS and scenario.reveals == "higher":
        return with_levels(scenario, map(plain_level, np.unique(tried)))  # wins and losses say little in between

    amounts = np.r_[seen, tried]
    scale = _ticks_per_unit(amounts)
    ticks = np.round(amounts * scale, 6)
    distinct = np.unique(ticks)
    below = np.floor(distinct)
    above = below + 1 if scenario.answers.wins_below else np.ceil(distinct)  # a tie is no win
    best = _best_of(np.unique(np.r_[0, below, above]) / scale, scenario, history)
    grid = _round_grid(ticks[: len(seen)] if len(seen) else ticks, round(best * scale)) / scale
    grid = grid[: np.searchsorted(grid, scenario.highest_useful_level) + 1]
    return with_levels(scenario, map(plain_level, grid))


def _ticks_per_unit(amounts: Floats) -> float:
    """Whole numbers for whole data; otherwise a power of ten that resolves a hundredth of the usual spread."""
    if (amounts % 1 == 0).all():
        return 1.0
    low, middle, high = np.quantile(amounts[amounts > 0], [0.25, 0.5, 0.75])
    spread = np.clip(high - low, middle / 1000, middle) if high > low else middle
    decimals = 2 - math.floor(math.log10(max(spread, 1e-100)))
    return 10.0 ** min(max(decimals, 0), 100)


def _best_of(candidates: Floats, scenario: Scenario, history: History) -> float:
    """Too many candidates are searched coarsely, and then between the neighbours of the best."""
    while True:
        places = np.unique(np.linspace(0, len(candidates) - 1, _SEARCHED_AT_ONCE).round().astype(int))
        fits = fit_history(history, with_levels(scenario, candidates[places].tolist()), MAXIMIZE)
        means = np.sum([np.where(fit.estimable, fit.chances @ fit.table, -np.inf) for fit in fits], axis=0)
        best = int(means.argmax())
        if len(places) == len(candidates):
            return float(candidates[best])
        first = places[max(best - 1, 0)]
        last = places[min(best + 1, len(places) - 1)]
        candidates = candidates[first : last + 1]


def _round_grid(ticks: Floats, best: float) -> Floats:
    """It holds `best`, with a level on either side unless that is 0."""
    usual = ticks[ticks <= _FAR * np.quantile(ticks[ticks > 0], 0.75)] if ticks.any() else np.zeros(1)
    low, high = np.quantile(usual, [0.01, 0.99])
    margin = _MARGIN * min(high, 5 * (high - low) or high)
    low = max(min(low, best) - margin, 0)
    high = max(high, best) + margin
    step = _round_step(max((high - low) / _USUAL_LEVELS, 1))
    first = max(min(low // step, math.ceil(best / step) - 1), 0)
    last = max(math.ceil(high / step), best // step + 1)
    return np.unique(np.r_[(first + np.arange(last - first + 1)) * step, best])


def _round_step(least: float) -> float:
    """The smallest of 1, 2 or 5 times a power of ten that is large enough."""
    power = 10.0 ** math.floor(math.log10(least))
    return min(digit * power for digit in (1, 2, 5, 10) if digit * power >= least)


def _amounts(values: Floats) -> Floats:
    """Of each round's first number, those that are finite and not negative."""
    first = values[:, 0] if values.ndim == 2 else values
    return np.asarray(first[np.isfinite(first) & (first >= 0)])
