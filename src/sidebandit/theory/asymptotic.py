"""Equation (1): the regret per log T that no consistent algorithm avoids."""

from dataclasses import dataclass

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem, known_means
from sidebandit.notebook import ShownByField
from sidebandit.solvers.covering import check_optimal, cover_with_free_action, topped_up
from sidebandit.theory.conditions import extremes_refused


@dataclass(frozen=True)
class AsymptoticBound(ShownByField):
    """The solution of equation (1).

    Attributes:
        value: C(θ), the coefficient of log T.
        allocation: c(θ), the plays of each action per log T. The best action's are those needed for its readings.
        notes: The conditions of the theorem that this problem does not meet.
    """

    value: float
    allocation: Floats
    notes: tuple[str, ...] = ()


def asymptotic_bound(problem: Problem) -> AsymptoticBound:
    """Equation (1): C(θ) = min ⟨c, d⟩ over c ≥ 0 with Σ_i c_i / σ_ij² ≥ 2 / g_j² for every j.

    Here d holds the gaps, and g is d except that the best action takes its lead over the runner-up. Every consistent
    algorithm has liminf R_T / log T ≥ C(θ). That is a limit, not a bound at a finite T.

    Args:
        problem: A problem with means. A tie for best leaves the bound undefined, and raises `InputError`.

    Returns:
        An `AsymptoticBound`, with C(θ) and the plays that attain it.

    >>> from sidebandit import Feedback
    >>> asymptotic_bound(Problem([1.0, 0.5], Feedback.bandit(2))).value
    4.0
    """
    means = known_means(problem)
    links = matrix_of(problem.feedback).links
    gaps = problem.gaps
    best = np.flatnonzero(gaps == 0)
    if len(best) > 1:
        raise InputError(
            f"The asymptotic bound is undefined in a tie for best, as between actions "
            f"{listing(repr(problem.feedback.actions[j]) for j in best)}. relaxed_bound and general_bound still apply."
        )
    with extremes_refused(problem):
        with np.errstate(under="raise"):
            need = 2 * (np.where(links.exact, 0.0, links.noise) / margins(means)) ** 2
        cover = cover_with_free_action(links, gaps, need, np.ones(len(gaps), bool), int(best[0]))
        plays = topped_up(links, gaps, need, cover.plays)
        check_optimal(links, gaps, need, plays, cover.prices)
        return AsymptoticBound(float(plays @ gaps), plays, _edge_notes(problem))


def margins(means: Floats) -> Floats:
    """g_j: the gap, except that the best action takes its lead over the runner-up."""
    gaps: Floats = means.max() - means
    best = means.argmax()
    gaps[best] = np.delete(gaps, best).min(initial=np.inf)
    return gaps


def _edge_notes(problem: Problem) -> tuple[str, ...]:
    ranked = np.sort(known_means(problem))
    if problem.bounds and len(ranked) > 1 and (ranked[-1] == problem.bounds[1] or ranked[-2] == problem.bounds[0]):
        return (
            "The best mean is at the high bound or the runner-up's is at the low one, "
            "so a learner that knows the bounds may do better than the asymptotic bound.",
        )
    return ()
