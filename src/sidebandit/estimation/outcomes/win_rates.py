"""The estimate from rounds that may show only on which side of their level the outcome lay, such as won or lost.

It is the distribution of greatest likelihood (Turnbull's), of which Kaplan and Meier's is the one-sided case.
"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.intervals import Coverage, Widths
from sidebandit.estimation.outcomes.kaplan_meier import OutcomeCounts
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.scenarios.censoring import Censoring

_MOST_STEPS = 2_000
_SETTLED = 1e-9


class WinRates(NamedTuple):
    """As `Sample`, with a row per cell."""

    estimable: Mask
    table: Floats
    chances: Floats
    cells: Integers
    tally: OutcomeCounts
    edges: Floats

    def widths(self, best: int, coverage: Coverage) -> Widths:
        """A mean is a sum over the edges: the step in payoff there, times the chance of falling short of it."""
        shares = np.cumsum(self.chances)[:-1]
        count = int(self.estimable.sum())
        low, high, errors = np.array([self._bounds(edge, coverage, count) for edge in self.edges]).T
        widths = np.maximum(shares - low, high - shares)
        steps = np.diff(self.table, axis=0)
        return Widths(errors @ np.abs(steps), widths @ np.abs(steps), widths @ np.abs(steps - steps[:, [best]]))

    def _bounds(self, edge: float, coverage: Coverage, count: int) -> tuple[float, float, float]:
        """On the chance of falling short of an edge, and about its standard error.

        That chance is at least the one at any lower limit, and at most the one at any higher. So the rounds at the
        nearest 1, 2, 4, ... limits on each side bound it, and so do all rounds whose side of the edge is known.
        """
        (points, events) = self.tally.exact.T
        (limits, rounds, passed, beyond, short) = self.tally.limits.T
        known_short = events[points < edge].sum() + short[limits <= edge].sum()
        known_beyond = events[points >= edge].sum() + beyond[limits >= edge].sum()
        sides = (
            _windows(known_short, rounds.sum(), (rounds - passed)[limits <= edge][::-1], rounds[limits <= edge][::-1]),
            _windows(known_beyond, rounds.sum(), passed[limits >= edge], rounds[limits >= edge]),
        )
        tests = sum(len(trials) for _, trials in sides)
        ends = []
        for hits, trials in sides:
            scores = coverage.shared_by(tests).of_gaps(np.ones(len(trials)), np.zeros(len(trials)), trials, count)
            lows = _wilson_low(hits, trials, scores)
            ends.append((lows.max(), scores[lows.argmax()]))
        (low, low_score), (above, high_score) = ends
        return low, 1 - above, max(0.0, 1 - above - low) / (low_score + high_score)


def win_rates(tally: OutcomeCounts, censoring: Censoring) -> WinRates:
    limits = tally.limits[:, 0]
    edges = censoring.edges
    shares = _self_consistent(tally, edges) if len(tally.exact) else _isotonic(tally, edges)
    ends = np.r_[limits, tally.exact[:, 0]]
    estimable = ((ends.min() <= edges) & (edges <= ends.max()))[np.argsort(censoring.order)]
    chances = np.diff(shares.clip(0.0, 1.0), prepend=0.0, append=1.0)
    return WinRates(estimable, censoring.cell_gains(), chances, np.arange(len(chances)), tally, edges)


def _isotonic(tally: OutcomeCounts, edges: Floats) -> Floats:
    """With no exact outcome, the share that fell short of each limit, made to rise; straight lines between limits."""
    from scipy.optimize import isotonic_regression

    limits, rounds, _, _, short = tally.limits[np.isfinite(tally.limits[:, 0])].T
    return np.asarray(np.interp(edges, limits, isotonic_regression(short / rounds, weights=rounds).x))


def _self_consistent(tally: OutcomeCounts, edges: Floats) -> Floats:
    """Share each hidden outcome among the stretches where it may lie, by their chances, until those settle."""
    (points, events) = tally.exact.T
    (limits, rounds, _, beyond, short) = tally.limits.T
    ends = np.unique(np.r_[limits, edges])
    size = len(ends) + 1
    places = np.searchsorted(ends, limits)
    shown = np.bincount(np.searchsorted(ends, points, "right"), events, size)
    above = np.bincount(places + 1, beyond, size)
    below = np.bincount(places, short, size)
    chances = np.full(size, 1 / size)
    for _ in range(_MOST_STEPS):
        up_to = np.cumsum(chances)
        from_on = np.cumsum(chances[::-1])[::-1]
        claims = np.cumsum(above / from_on.clip(1e-300)) + np.cumsum((below / up_to.clip(1e-300))[::-1])[::-1]
        before = chances
        chances = (shown + chances * claims) / rounds.sum()
        if np.abs(chances - before).max() < _SETTLED:
            break
    return np.cumsum(chances)[np.searchsorted(ends, edges)]


def _windows(all_hits: float, all_trials: float, hits: Floats, trials: Floats) -> tuple[Floats, Floats]:
    lasts = 2 ** np.arange(int(math.log2(len(hits))) + 1 if len(hits) else 0) - 1
    return np.r_[all_hits, np.cumsum(hits)[lasts]], np.r_[all_trials, np.cumsum(trials)[lasts]]


def _wilson_low(hits: Floats, trials: Floats, scores: Floats) -> Floats:
    root = np.sqrt(hits * (trials - hits) / trials + scores**2 / 4)
    return np.asarray((hits + scores**2 / 2 - scores * root) / (trials + scores**2))
