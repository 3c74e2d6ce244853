"""All that cut-off rounds say about their outcome's distribution, in two tables whose size is bounded."""

import numpy as np

from sidebandit.model.arrays import Floats
from sidebandit.scenarios.censoring import Censored

MOST_POINTS = 2_048


class OutcomeCounts:
    """Both tables are sorted by their first column, and count alike in any order of the rounds."""

    def __init__(self) -> None:
        self.exact = np.zeros((0, 2))  # a point; the rounds that showed it
        # A limit; its rounds; those whose outcome lay beyond it; those known only to lie beyond; only short.
        self.limits = np.zeros((0, 5))

    def add(self, rounds: Censored, times: Floats) -> None:
        limits, points, is_beyond, is_short = rounds
        counts = np.c_[np.ones(len(times)), points >= limits, is_beyond, is_short] * times[:, None]
        self.exact = _summed(np.r_[self.exact, np.c_[points, times][~(is_beyond | is_short)]])
        self.limits = _summed(np.r_[self.limits, np.c_[limits, counts]])

    def thin(self, edges: Floats) -> None:
        """Past the limit, merge neighbours. The built-in scenarios' means stay exact unless the limits are many too."""
        if len(self.limits) > MOST_POINTS + 2 * len(edges):
            self.limits = merged(self.limits, edges, MOST_POINTS // 4)
        if len(self.exact) > MOST_POINTS + 2 * len(edges):
            is_few = len(self.limits) <= MOST_POINTS // 4
            self.exact = merged(self.exact, np.r_[edges, self.limits[:, 0]] if is_few else edges, MOST_POINTS // 4)


def merged(table: Floats, edges: Floats, runs: int) -> Floats:
    """Join the rows into about so many runs of equal weight (the second column), none of which spans an edge."""
    points = table[:, 0]
    weights = table[:, 1]
    barriers = np.r_[edges, -np.inf, np.inf]
    even = np.searchsorted(np.cumsum(weights), np.linspace(0, weights.sum(), runs, endpoint=False))
    cuts = [np.searchsorted(points, barriers, side) for side in ("left", "right")]
    starts = np.setdiff1d(np.concatenate([even, *cuts]), len(points))
    joined = np.add.reduceat(table, starts)
    lasts = points[np.r_[starts[1:], len(points)] - 1]
    joined[:, 0] = (np.add.reduceat(points * weights, starts) / joined[:, 1]).clip(points[starts], lasts)
    return joined


def _summed(table: Floats) -> Floats:
    """One row for each distinct first entry, in order."""
    points, places = np.unique(table[:, 0], return_inverse=True)
    return np.column_stack([points, *(np.bincount(places, column, len(points)) for column in table.T[1:])])
