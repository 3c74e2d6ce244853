"""The rounds per log(1 / δ) that no algorithm avoids if it names the best action with confidence 1 − δ."""

import math
from dataclasses import dataclass

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem, known_means
from sidebandit.notebook import ShownByField
from sidebandit.solvers.covering import cover
from sidebandit.solvers.separation import Separation, separate
from sidebandit.theory.conditions import extremes_refused


@dataclass(frozen=True)
class IdentificationBound(ShownByField):
    """The characteristic time of a problem.

    Attributes:
        value: T*(θ), the coefficient of log(1 / δ).
        allocation: w*(θ), each action's share of the rounds. They sum to 1.
        notes: What the value leaves out.
    """

    value: float
    allocation: Floats
    notes: tuple[str, ...] = ()


def identification_bound(problem: Problem) -> IdentificationBound:
    """1 / T*(θ) = max over shares w of min over a ≠ best of d_a² / (2 (1 / m_best + 1 / m_a)).

    Here d holds the gaps, and m_j = Σ_i w_i / σ_ij². An algorithm that names the best action with confidence 1 − δ,
    whatever the means, takes at least T*(θ) (1 − 2δ) log((1 − δ) / δ) rounds on average on these.

    Args:
        problem: A problem with means. A tie for best leaves no action to find, and raises `InputError`.

    Returns:
        An `IdentificationBound`, with T*(θ) and the shares that attain it.

    >>> from sidebandit import Feedback
    >>> bound = identification_bound(Problem([1.0, 0.5], Feedback.bandit(2)))
    >>> round(bound.value, 6), bound.allocation.round(3).tolist()
    (32.0, [0.5, 0.5])
    """
    known_means(problem)
    best = np.flatnonzero(problem.gaps == 0)
    if len(best) > 1:
        raise InputError(
            f"The identification bound is undefined in a tie for best, as between actions "
            f"{listing(repr(problem.feedback.actions[j]) for j in best)}. identify takes a tie if it has a tolerance."
        )
    return bound_from(problem, separation(problem, 0.0, math.inf))


def separation(problem: Problem, tolerance: float, deadline: float) -> Separation:
    """The plays per log(1 / δ) that show that no action beats the best by more than the tolerance."""
    links = matrix_of(problem.feedback).links
    gaps = problem.gaps
    with extremes_refused(problem, tolerance=tolerance):
        return separate(links, int(gaps.argmin()), (gaps + tolerance) ** 2 / 2, deadline)


def bound_from(problem: Problem, found: Separation) -> IdentificationBound:
    links = matrix_of(problem.feedback).links
    plays = found.plays
    notes = []
    if links.exact.any():
        notes.append("The identification bound leaves out exact readings: they take a play each, whatever δ is.")
    if not plays.any():
        ones = np.ones(len(plays))
        plays = cover(links, ones, ones, np.ones(len(plays), bool)).plays
    if not found.is_optimal:
        notes.append(
            f"The identification bound ran out of time: it lies between {found.least:.4g} and {plays.sum():.4g}."
        )
    return IdentificationBound(found.least, plays / plays.sum(), tuple(notes))
