"""Everything that the theory says about one problem."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from sidebandit.errors import between, whole
from sidebandit.messages import Message
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import Problem
from sidebandit.solvers.separation import Separation
from sidebandit.theory.asymptotic import AsymptoticBound, asymptotic_bound
from sidebandit.theory.conditions import extremes_refused
from sidebandit.theory.general import MOST_ACTIONS, GeneralBound, theorem_1
from sidebandit.theory.guarantees import Guarantee, lp_tracking_guarantee, lp_tracking_limit, theorem_8, theorem_9
from sidebandit.theory.identification import IdentificationBound, bound_from, separation
from sidebandit.theory.minimax import MinimaxBound, certify
from sidebandit.theory.relaxed import RelaxedBound, corollary_3
from sidebandit.theory.structure import Structure, structure

BUDGET_FACTOR = 3  # times the certified minimax bound, which good policies exceed by a factor of two or so
_MOST_IDENTIFIED = 2_000  # actions; one linear program of the search cannot be cut short


@dataclass
class Analysis:
    """What cannot be computed is None, and `notes` says why."""

    problem: Problem
    horizon: int
    structure: Structure
    budget: float | None = None
    budget_factor: float | None = None  # if the budget was chosen here: its ratio to the minimax bound
    minimax: MinimaxBound | None = None
    asymptotic: AsymptoticBound | None = None
    bandit: AsymptoticBound | None = None  # the same, if each action saw itself and nothing else
    scouts: tuple[Name, ...] = ()  # played more than their own readings are worth, for what they show of others
    confidence: float = 0.95
    tolerance: float = 0.0
    identification: IdentificationBound | None = None
    separation: Separation | None = None  # the plays per log(1 / δ) for an answer within the tolerance
    relaxed: RelaxedBound | None = None
    general: GeneralBound | None = None
    guarantees: dict[str, Guarantee] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    @property
    def finite_time(self) -> GeneralBound | RelaxedBound | None:
        """The finite-time bound to show: the general one where it was computed."""
        return self.general or self.relaxed


def analyze(
    problem: Problem,
    horizon: int,
    budget: float | None,
    time_limit: float,
    confidence: float = 0.95,
    tolerance: float = 0.0,
) -> Analysis:
    confidence = between(confidence, "confidence", high=1)
    tolerance = tolerance and between(tolerance, "tolerance")
    found = lower_bounds(problem, horizon, budget, time_limit)
    found.confidence = confidence
    found.tolerance = tolerance
    if problem.means is not None:
        _add_identification(found, time_limit / 6)
    with extremes_refused(problem):
        if found.minimax:
            found.guarantees["elimination_worst_case"] = theorem_8(problem, found.horizon, found.structure, None)
        if problem.means is not None:
            found.guarantees["lp_tracking_guarantee"] = lp_tracking_guarantee(problem, found.horizon)
            found.guarantees["lp_tracking_limit"] = lp_tracking_limit(problem)
            if found.minimax:
                found.guarantees["elimination_guarantee"] = theorem_9(problem, found.horizon, found.structure, None)
    return found


def lower_bounds(problem: Problem, horizon: int, budget: float | None, time_limit: float) -> Analysis:
    horizon = whole(horizon, "horizon")
    seconds = max(between(time_limit, "time_limit") / 3, 1e-9)
    budget = None if budget is None else between(budget, "budget")
    with extremes_refused(problem, horizon=horizon, budget=budget):
        return _lower_bounds(problem, horizon, budget, seconds)


def _lower_bounds(problem: Problem, horizon: int, budget: float | None, seconds: float) -> Analysis:
    found = Analysis(problem, horizon, structure(problem.feedback, seconds), budget)
    if problem.feedback.learns_noise:
        found.notes.append('The bounds need noise levels. Give numbers in place of "learn" to get them.')
    elif problem.bounds is None:
        found.notes.append("The finite-time bounds need the range in which any mean lies. Add `bounds` to get them.")
    else:
        found.minimax = certify(problem.feedback, horizon, problem.bounds, found.structure, seconds)
    if problem.means is None:
        found.notes.append("Without `means`, only what depends on the feedback is given.")
        return found
    _add_asymptotic(found)
    if found.minimax:
        _add_finite_time(found, found.minimax.value, seconds)
    return found


def _add_asymptotic(found: Analysis) -> None:
    problem = found.problem
    feedback = found.problem.feedback
    if np.count_nonzero(problem.gaps == 0) > 1:
        found.notes.append("The asymptotic bound is undefined in a tie for best.")
        return
    matrix = matrix_of(feedback)
    links = matrix.links
    own = matrix.played == matrix.seen
    sigma = np.where(links.exact, 0.0, links.noise)
    own_sigma = np.full(len(feedback), np.inf)
    sigma[matrix.seen[own]] = own_sigma[matrix.seen[own]] = matrix.sigma[own]
    found.asymptotic = asymptotic_bound(problem)
    found.bandit = asymptotic_bound(Problem(problem.means, Feedback.bandit(len(feedback), sigma, exact=True)))
    plays = found.asymptotic.allocation
    enough = found.bandit.allocation * (1 + 1e-6)
    scouts = (problem.gaps > 0) & (plays > np.where(np.isfinite(own_sigma), enough, 0.0))
    found.scouts = tuple(feedback.actions[i] for i in np.flatnonzero(scouts))


def _add_identification(found: Analysis, seconds: float) -> None:
    problem = found.problem
    is_tie = np.count_nonzero(found.problem.gaps == 0) > 1
    if len(problem.feedback) > _MOST_IDENTIFIED:
        found.notes.append(
            f"How long an answer takes is left out: that is given for up to {_MOST_IDENTIFIED:,} actions."
        )
        return
    if is_tie and not found.tolerance:
        found.notes.append(Message("No run can settle a tie. With `tolerance`, any of the best will do."))
    if not is_tie:
        found.separation = separation(problem, 0.0, time.monotonic() + seconds)
        found.identification = bound_from(problem, found.separation)
    if found.tolerance:
        found.separation = separation(problem, found.tolerance, time.monotonic() + seconds)


def _usual_worst_case(found: Analysis) -> float:
    """σ √(κT), for problems so large that the search may certify far less than any algorithm loses."""
    feedback = found.problem.feedback
    kappa = found.structure.independence_range[0]
    if len(feedback) <= 100:
        return 0.0
    return float(np.median(matrix_of(feedback).links.noise)) * math.sqrt(kappa * found.horizon)


def _add_finite_time(found: Analysis, minimax: float, seconds: float) -> None:
    problem = found.problem
    horizon = found.horizon
    is_chosen = found.budget is None
    is_small = len(problem.feedback) <= MOST_ACTIONS
    low, high = problem.bounds or (0, 1)
    found.budget = (
        found.budget or max(BUDGET_FACTOR * minimax, _usual_worst_case(found)) or (high - low) * len(problem.feedback)
    )
    while True:
        found.relaxed = corollary_3(problem, horizon, found.budget)
        found.general = theorem_1(problem, horizon, found.budget, time.monotonic() + seconds) if is_small else None
        if not is_chosen or (found.general or found.relaxed).value <= found.budget * (1 + 1e-9):
            break
        found.budget *= 2  # this very problem shows that no algorithm meets it
    if is_chosen:
        found.budget_factor = found.budget / minimax if minimax else math.inf
    if not is_small:
        found.notes.append(f"The general bound is left out: it takes up to {MOST_ACTIONS:,} actions.")
