"""Theorem 1, as a program in K unknowns that is solved by cutting planes. docs/paper.md derives it."""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import minimize_scalar
from scipy.special import expit

from sidebandit.errors import LARGEST, InputError, between, whole
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem, known_bounds, known_means
from sidebandit.notebook import ShownByField
from sidebandit.solvers.allocation import AllocationProgram
from sidebandit.theory.alternatives import Search, search_with_best
from sidebandit.theory.conditions import extremes_refused
from sidebandit.theory.relaxed import UNMET_BUDGET, needed_precision

MOST_ACTIONS = 1_000  # a cut is a dense row, and a round of search costs K²
_MOST_ROUNDS = 200
_MOST_ALTERNATIVE_MEANS = 10_000_000
_RESOLUTION = 1e-13  # of the search, as a share of the width of the bounds


class Cut(NamedTuple):
    """The constraint Σ_i c_i [I_i(θ, θ′) − log(1 − u + u T d_i(θ′) / B) / T] ≥ 0.

    Attributes:
        means: The alternative means θ′.
        u: A number in [0, 1).
    """

    means: Floats
    u: float


@dataclass(frozen=True)
class GeneralBound(ShownByField):
    """The solution of min ⟨c, d⟩ over c ≥ 0 with Σ c_i = T, ⟨c, d⟩ ≤ B, Σ_i c_i / σ_ij² ≥ precision_j and the cuts.

    Attributes:
        value: At most b(θ, B), and equal to it if the search converged; infinite if no algorithm meets B.
        allocation: The plays of each action, which sum to the horizon; None if `value` is infinite.
        precision: The m_j of `relaxed_bound`; zeros if `alternatives` were given.
        cuts: The constraints that the search added.
        converged: False if the search stopped at its limit of time, of rounds or of precision.
        notes: Why the search stopped early, or that no algorithm meets the budget.
    """

    value: float
    allocation: Floats | None
    precision: Floats
    cuts: tuple[Cut, ...]
    converged: bool
    notes: tuple[str, ...]


def general_bound(
    problem: Problem, horizon: int, budget: float, *, alternatives: ArrayLike | None = None, time_limit: float = 60.0
) -> GeneralBound:
    """Theorem 1: b(θ, B), the regret on this problem that no algorithm within the budget avoids.

    Args:
        problem: A problem with means and up to 1,000 actions. It needs bounds, unless `alternatives` are given.
        horizon: The number of rounds, T.
        budget: B, the most regret that the algorithm may have on any means within the bounds.
        alternatives: Rows of means. If given, the budget need hold only on these and on the problem's own.
        time_limit: The seconds for the search. One that is stopped still gives a valid bound.

    Returns:
        A `GeneralBound`, with the value, the plays that attain it, and the constraints that prove it.
    """
    horizon = whole(horizon, "horizon")
    budget = between(budget, "budget")
    deadline = time.monotonic() + between(time_limit, "time_limit")
    size = len(known_means(problem))
    if size > MOST_ACTIONS:
        raise InputError(f"general_bound takes up to {MOST_ACTIONS:,} actions, not {size:,}. Use relaxed_bound.")
    if alternatives is not None:
        alternatives = as_floats(alternatives, "alternatives", _MOST_ALTERNATIVE_MEANS)
        if alternatives.ndim != 2 or alternatives.shape[1] != size or not (abs(alternatives) <= LARGEST).all():
            raise InputError(f"alternatives must be rows of {size} finite means each, between -1e100 and 1e100.")
    farthest = None if alternatives is None else float(abs(alternatives).max(initial=0.0))
    with extremes_refused(problem, horizon=horizon, budget=budget, alternatives=farthest):
        if alternatives is None:
            return theorem_1(problem, horizon, budget, deadline)
        return cutting_planes(problem, horizon, budget, deadline, 1e-8, alternatives)


def theorem_1(problem: Problem, horizon: int, budget: float, deadline: float) -> GeneralBound:
    found = cutting_planes(problem, horizon, budget, deadline, 1e-5)
    low, high = known_bounds(problem, "A finite-time bound")
    if math.isfinite(found.value) and _RESOLUTION * (high - low) > budget / horizon:
        note = "The bounds are too wide for the search to be exact. The bound is valid, and may be too low."
        return replace(found, converged=False, notes=(*found.notes, note))
    return found


def cutting_planes(
    problem: Problem, horizon: int, budget: float, deadline: float, tolerance: float, alternatives: Floats | None = None
) -> GeneralBound:
    """Add cuts until none is violated by more than the share `tolerance` of its size."""
    means = known_means(problem)
    gaps = problem.gaps
    exact = matrix_of(problem.feedback).links.exact
    per_play = np.where(exact, np.inf, problem.feedback.sigma) ** -2.0
    if alternatives is None:
        precision = needed_precision(problem, horizon, budget)
        propose = _among_all_means(problem, per_play, horizon, budget)
    else:
        # One play tells apart an alternative that moves an exactly read mean, so it constrains nothing.
        precision = np.zeros(len(means))
        propose = _among(alternatives[(alternatives == means)[:, exact].all(axis=1)], horizon, budget)
    program = AllocationProgram(problem, horizon, budget)
    program.require(per_play.T[precision > 0], precision[precision > 0])
    cuts: list[Cut] = []
    for _ in range(_MOST_ROUNDS):
        plays = program.solve()
        if plays is None:
            return GeneralBound(math.inf, None, precision, tuple(cuts), True, (UNMET_BUDGET,))
        rows = []
        stopped = False
        for cut in propose(plays):
            stopped = time.monotonic() > deadline
            if stopped:
                break
            information = per_play @ (means - cut.means) ** 2 / 2
            evidence = _evidence(cut, horizon, budget)
            if plays @ (evidence / horizon - information) > tolerance * (plays @ information) + 1e-9:
                cuts.append(cut)
                rows.append(information - evidence / horizon)
        if not rows:
            break
        program.require(np.array(rows), np.zeros(len(rows)))
    else:
        del cuts[-len(rows) :]  # the allocation has not met them
        stopped = True
    assert plays is not None
    note = "The search stopped before it converged. The bound is valid, and a longer search may raise it."
    return GeneralBound(float(plays @ gaps), plays, precision, tuple(cuts), not stopped, (note,) if stopped else ())


def _evidence(cut: Cut, horizon: int, budget: float) -> Floats:
    """Per action: log(1 − u + u T d_i(θ′) / B)."""
    return np.asarray(np.log(1 - cut.u + cut.u * horizon / budget * (cut.means.max() - cut.means)))


def _among_all_means(
    problem: Problem, per_play: Floats, horizon: int, budget: float
) -> Callable[[Floats], Iterator[Cut]]:
    from sidebandit.jit.compiler import bind

    means = known_means(problem)
    (low, high) = known_bounds(problem, "A finite-time bound")
    span = high - low
    exact = matrix_of(problem.feedback).links.exact
    shares, precision, alternative = (np.zeros(len(means)) for _ in range(3))
    pressure = horizon * span / budget
    search = Search(
        (means - low) / span, exact, shares, precision, pressure, math.log(horizon), alternative, np.zeros(1)
    )
    with_best = bind(search_with_best, search)

    def propose(plays: Floats) -> Iterator[Cut]:
        shares[:] = plays / horizon
        precision[:] = plays @ per_play * span * span
        for best in range(len(means)):
            with_best(best)
            yield Cut(np.where(exact, means, (low + span * alternative).clip(low, high)), float(search.u[0]))

    return propose


def _among(alternatives: Floats, horizon: int, budget: float) -> Callable[[Floats], Iterator[Cut]]:
    def shortfall(logit: float, means: Floats, plays: Floats) -> Any:
        return -plays @ _evidence(Cut(means, expit(logit)), horizon, budget)

    def propose(plays: Floats) -> Iterator[Cut]:
        for means in alternatives:
            found = minimize_scalar(shortfall, bounds=(-20, 36), args=(means, plays), options={"xatol": 1e-7})
            yield Cut(means, float(expit(found.x)))

    return propose
