"""The fewest plays that tell the best action from every other.

The program is: minimise Σ c_i where v_best + v_j ≤ limit_j for every other j, and 1 / v_j = Σ_i c_i / σ_ij².
Once v_best is fixed it is a covering program, whose cost is convex in v_best. The prices of each solution bound that
cost from below at every v_best, so a few solutions close in on the least.
"""

import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from sidebandit.errors import SolverError
from sidebandit.model.arrays import Floats
from sidebandit.model.links import Links, played_of
from sidebandit.solvers.covering import cover, topped_up

_ACCURACY = 1e-8
_ACCEPTED = 1e-5
_MOST_PROGRAMS = 60
_LOG_ODDS = 40.0  # of the best action's part in the tightest limit, at most


class Separation(NamedTuple):
    plays: Floats  # they meet every limit
    needs: Floats  # the observations of each action that they were chosen to give
    least: float  # no fewer plays do; their sum, unless the time ran out

    @property
    def is_optimal(self) -> bool:
        return bool(self.plays.sum() <= self.least * (1 + _ACCEPTED))


def separate(links: Links, best: int, limits: Floats, deadline: float) -> Separation:
    """An action that can be read exactly needs nothing. `limits[best]` is ignored."""
    size = len(limits)
    is_best = np.arange(len(limits)) == best
    variances = np.where(links.exact, 0.0, links.noise**2)
    tightest = limits[~is_best].min(initial=np.inf)
    if size == 1 or not variances.any():
        return Separation(np.zeros(size), np.zeros(size), 0.0)
    ones = np.ones(size)
    spare = limits - tightest
    played = played_of(links)

    def needs_at(log_odds: float) -> Floats:
        own = tightest / (1 + np.exp(-log_odds))
        rest = tightest / (1 + np.exp(log_odds))
        return np.asarray(variances / np.where(is_best, own, spare + rest))

    def floor_at(log_odds: float) -> float:
        needs = needs_at(log_odds)
        return float(max(needs.max(), (cuts @ needs).max(initial=0.0)))  # a play gives one observation at most

    cuts = np.zeros((0, size))
    found = Separation(np.full(size, np.inf), ones, 0.0)
    log_odds = -_LOG_ODDS if links.exact[best] else 0.0
    for _ in range(_MOST_PROGRAMS):
        needs = needs_at(log_odds)
        solution = cover(links, ones, needs, np.ones(size, bool))
        plays = topped_up(links, ones, needs, solution.plays)
        if plays.sum() < found.plays.sum():
            found = found._replace(plays=plays, needs=needs)
        worth = np.bincount(played, solution.prices[links.seen] * links.shares, size)
        cuts = np.vstack([cuts, solution.prices / max(1.0, worth.max())])
        log_odds = _lowest_point(floor_at)
        found = found._replace(least=min(floor_at(log_odds), float(found.plays.sum())))
        if found.plays.sum() <= found.least * (1 + _ACCURACY) or time.monotonic() > deadline:
            return found
    if not found.is_optimal:
        raise SolverError("HiGHS missed the optimum: the gaps or noise levels span too many orders of magnitude.")
    return found


def _lowest_point(function: Callable[[float], float]) -> float:
    """By ternary search, since the function falls and then rises."""
    low = -_LOG_ODDS
    high = _LOG_ODDS
    while high - low > 1e-10:
        left = low + 0.45 * (high - low)
        right = low + 0.55 * (high - low)
        if function(left) < function(right):
            high = right
        else:
            low = left
    return (low + high) / 2
