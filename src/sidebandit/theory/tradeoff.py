"""Corollary 4 and Remark 5: the paper's minimax bounds, and the instances that prove them (appendix A.3)."""

import math
from dataclasses import dataclass

import numpy as np

from sidebandit.errors import between, whole
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import Bounds, Problem, known_bounds
from sidebandit.notebook import ShownByField
from sidebandit.theory.conditions import extremes_refused, finite, short_horizon, uneven_noise
from sidebandit.theory.graphs import graph_of, scattered_set, weak_actions
from sidebandit.theory.structure import Structure, structure

_BALANCED_ALPHA = {"strong": 1 / (8 * math.sqrt(math.e)), "weak": 1 / 73}


@dataclass(frozen=True)
class Tradeoff(ShownByField):
    """An algorithm whose worst case is within `budget` has a regret of at least `value` on `problem`.

    Attributes:
        budget: alpha times the minimax rate; None where Corollary 4 does not apply.
        value: The lower bound; None where `budget` is.
        problem: The paper's hard instance; None where `budget` is, or where the instance cannot be built.
        notes: The reason for each None.
    """

    budget: float | None
    value: float | None
    problem: Problem | None
    notes: tuple[str, ...]


def minimax_tradeoff(feedback: Feedback, horizon: int, bounds: Bounds, alpha: float | None = None) -> Tradeoff:
    """Corollary 4: what an algorithm must lose on a hard instance, if its worst case is `alpha` times the minimax rate.

    The rate is σ √(κT) under strong observability, and (ρD)^⅓ (σT / log K)^⅔ under weak, where D is the width of the
    bounds. The corollary needs uniform noise, an unseen entry and a long enough horizon.

    Args:
        feedback: Who sees whom, with known noise levels.
        horizon: The number of rounds, T.
        bounds: The (low, high) range in which any mean lies.
        alpha: The budget, in units of the rate. By default that of Remark 5, at which the value meets the budget
            and so bounds every worst case.

    Returns:
        A `Tradeoff`, with the budget, the bound and the instance.

    >>> round(minimax_tradeoff(Feedback.bandit(4), 10_000, (0, 1)).value, 2)
    15.16
    """
    bounds = known_bounds(Problem(None, feedback, bounds), "A minimax bound")
    alpha = None if alpha is None else between(alpha, "alpha")
    horizon = whole(horizon, "horizon")
    with extremes_refused(Problem(None, feedback, bounds), alpha=alpha):
        return tradeoff(feedback, horizon, bounds, structure(feedback), alpha)


def tradeoff(feedback: Feedback, horizon: int, bounds: Bounds, shape: Structure, alpha: float | None) -> Tradeoff:
    alpha = alpha or _BALANCED_ALPHA[shape.observability]
    sigma = float(matrix_of(feedback).sigma.max())
    span = bounds[1] - bounds[0]
    size = len(feedback)
    # Where a number is not settled, the end of its range that claims less stands in for it.
    if shape.observability == "strong":
        kappa = shape.independence_range[0]
        rate = sigma * math.sqrt(kappa * horizon)
        value = rate / (64 * math.e * alpha)
        least = (8 * math.e * alpha * sigma / span) ** 2 * kappa**3
    else:
        fewest, most = shape.weak_domination_range
        rate = (fewest * span) ** (1 / 3) * (sigma * horizon / math.log(size)) ** (2 / 3)
        value = rate / (51200 * (math.e * alpha) ** 2)
        least = (32 * math.e * alpha) ** 3 * most * (sigma / (span * math.log(size))) ** 2
    failed = uneven_noise(feedback) or short_horizon(horizon, least)
    if len(matrix_of(feedback).sigma) == size**2:
        failed = ["It needs an unseen entry, and every action sees every action."]
    if failed:
        return Tradeoff(None, None, None, tuple(f"Corollary 4 does not apply. {cause}" for cause in failed))
    value = finite(value)
    gap = 8 * math.e * alpha * rate / horizon
    if gap > span / 4:
        return Tradeoff(alpha * rate, value, None, ("The paper's hard instance does not fit within the bounds.",))
    best, rivals = hard_pattern(feedback, shape)
    if _has_large_rho(feedback, shape) and 1 + len(rivals) < shape.weak_domination_range[0] / (50 * math.log(size)):
        return Tradeoff(alpha * rate, value, None, ("The random search for the paper's hard instance failed.",))
    means = np.full(size, bounds[0])
    means[rivals] = bounds[0] + span / 2 - gap
    means[best] = bounds[0] + span / 2
    if gap < 1e6 * np.spacing(abs(means[best])):
        return Tradeoff(alpha * rate, value, None, ("The gap of the paper's hard instance is lost in rounding.",))
    return Tradeoff(alpha * rate, value, Problem(means, feedback, bounds), ())


def hard_pattern(feedback: Feedback, shape: Structure) -> tuple[int, list[int]]:
    """The best action of the paper's instance, and the actions just below it. All others lie at the low bound."""
    position = matrix_of(feedback).names.position
    size = len(feedback)
    if _has_large_rho(feedback, shape):
        links = matrix_of(feedback).links
        best, *rivals = scattered_set(graph_of(links), weak_actions(links), shape.weak_domination_range[0]).tolist()
        return best, rivals
    if shape.weak_actions:
        weak = position(shape.weak_actions[0])
        sees_it = graph_of(matrix_of(feedback).links)[:, [weak]].toarray().ravel()
        return next(i for i in range(size) if i != weak and not sees_it[i]), [weak]
    if len(shape.independent_set) > 1:
        best, *rivals = map(position, shape.independent_set)
        return best, rivals
    return int(np.diff(matrix_of(feedback).links.starts).argmin()), list(range(size))


def _has_large_rho(feedback: Feedback, shape: Structure) -> bool:
    """By the low end of ρ's range, for which the value is claimed."""
    return bool(shape.weak_actions) and shape.weak_domination_range[0] >= 100 * math.log(len(feedback))
