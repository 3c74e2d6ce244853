"""Corollary 3: the finite-time bound that moves one mean at a time."""

import math
from dataclasses import dataclass

import numpy as np
from scipy.special import lambertw

from sidebandit.errors import between, whole
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem, known_bounds, known_means
from sidebandit.notebook import ShownByField
from sidebandit.solvers.covering import cover_within, topped_up
from sidebandit.theory.asymptotic import margins
from sidebandit.theory.conditions import extremes_refused

UNMET_BUDGET = "No algorithm keeps its worst-case regret within this budget. Raise the budget."


@dataclass(frozen=True)
class RelaxedBound(ShownByField):
    """The solution of Corollary 3's program.

    Attributes:
        value: b′(θ, B); infinite if no allocation gathers the precision.
        allocation: The plays of each action, which sum to the horizon; None if `value` is infinite.
        precision: m_j, the Σ_i c_i / σ_ij² that any algorithm within the budget must gather on each action j.
        notes: A warning if `value` exceeds the budget, which no algorithm then meets.
    """

    value: float
    allocation: Floats | None
    precision: Floats
    notes: tuple[str, ...]


def relaxed_bound(problem: Problem, horizon: int, budget: float) -> RelaxedBound:
    """Corollary 3: b′ = min ⟨c, d⟩ over c ≥ 0 with Σ c_i = T and Σ_i c_i / σ_ij² ≥ m_j for every j.

    An algorithm that keeps within the budget has a regret of at least b′ on this problem. The bound is weaker than
    `general_bound`, but takes one linear program and any number of actions.

    Args:
        problem: A problem with means and bounds.
        horizon: The number of rounds, T.
        budget: B, the most regret that the algorithm may have on any means within the bounds.

    Returns:
        A `RelaxedBound`, with b′ and the plays that attain it.

    >>> from sidebandit import Feedback
    >>> problem = Problem([0.6, 0.4], Feedback.bandit(2), bounds=(0, 1))
    >>> 0 < relaxed_bound(problem, horizon=10_000, budget=100).value < 100
    True
    """
    horizon = whole(horizon, "horizon")
    budget = between(budget, "budget")
    known_means(problem)
    with extremes_refused(problem, horizon=horizon, budget=budget):
        return corollary_3(problem, horizon, budget)


def corollary_3(problem: Problem, horizon: int, budget: float) -> RelaxedBound:
    precision = needed_precision(problem, horizon, budget)
    links = matrix_of(problem.feedback).links
    gaps = problem.gaps
    need = precision * links.noise**2
    plays = cover_within(links, gaps, need, horizon)
    if plays is None:
        return RelaxedBound(math.inf, None, precision, (UNMET_BUDGET,))
    plays = topped_up(links, gaps, need, plays)
    plays[gaps.argmin()] += max(0.0, horizon - plays.sum())
    value = float(plays @ gaps)
    return RelaxedBound(value, plays, precision, (UNMET_BUDGET,) if value > budget else ())


def needed_precision(problem: Problem, horizon: int, budget: float) -> Floats:
    """m_j, from the hardest move of θ_j: across the best of the other means, or away from it."""
    means = known_means(problem)
    (low, high) = known_bounds(problem, "A finite-time bound")
    if len(means) == 1:
        return np.zeros(1)
    # In units of 8B / T, the function to maximise is log(ε ∓ g) / ε².
    unit = 8 * budget / horizon
    best = means.argmax()
    gaps = margins(means) / unit
    beyond = np.full(len(means), high - means[best]) / unit
    behind = (means - low) / unit
    beyond[best] = (np.sort(means)[-2] - low) / unit
    behind[best] = (high - means[best]) / unit
    crossing = np.minimum(beyond, _peak(gaps))
    precision = _log_over_square(crossing, crossing + gaps)
    close = gaps < 0.5
    away = np.minimum(behind[close], _peak(-gaps[close]) - gaps[close])
    precision[close] = np.minimum(precision[close], _log_over_square(away + gaps[close], away))
    return np.where(matrix_of(problem.feedback).links.exact, 0.0, precision / unit / unit)


def _peak(shift: Floats) -> Floats:
    """The x that maximises log(x) / (x + shift)² (Lemmas 12 and 13)."""
    return np.asarray(np.exp(0.5 + lambertw(shift / (2 * math.sqrt(math.e))).real))


def _log_over_square(argument: Floats, move: Floats) -> Floats:
    """Where the logarithm would be negative, 0."""
    divisor = np.where(argument > 1, move, 1.0)
    return np.log(np.maximum(argument, 1.0)) / divisor / divisor
