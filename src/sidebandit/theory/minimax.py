"""The worst-case regret that no algorithm avoids, certified through Theorem 1."""

import math
import time
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from sidebandit.errors import SolverError, between, whole
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import Bounds, Problem, known_bounds
from sidebandit.notebook import ShownByField
from sidebandit.theory.conditions import extremes_refused
from sidebandit.theory.general import MOST_ACTIONS, cutting_planes
from sidebandit.theory.graphs import graph_of, greedy_independent_set, undirected, weak_actions
from sidebandit.theory.relaxed import corollary_3
from sidebandit.theory.structure import Structure, structure
from sidebandit.theory.tradeoff import hard_pattern, tradeoff

Pattern = tuple[int, list[int]]  # the best action, and its rivals
_GAPS = (4.0, 3.0, 2.2, 6.0, 10.0, 22.0)  # in units of B / T
_RESOLUTION = 1.005


@dataclass(frozen=True)
class MinimaxBound(ShownByField):
    """A lower bound on every algorithm's worst-case regret.

    Attributes:
        value: Every algorithm loses at least this on some means within the bounds.
        problem: Its proof: on these means no algorithm keeps within a budget of `value`. None if `value` is 0, or is
            `paper` and has no `paper_problem`.
        paper: Remark 5's value; None where it does not apply.
        paper_problem: The paper's hard instance, as `minimax_tradeoff` gives it, or None.
        notes: Why the paper's value or instance is missing, and whether the search was cut short.
    """

    value: float
    problem: Problem | None
    paper: float | None
    paper_problem: Problem | None
    notes: tuple[str, ...]


def minimax_bound(feedback: Feedback, horizon: int, bounds: Bounds, time_limit: float = 30.0) -> MinimaxBound:
    """The largest budget B found for which some means have b(θ, B) > B in Theorem 1, or Remark 5's value if larger.

    No algorithm's worst case is below it. It holds for any noise matrix.

    Args:
        feedback: Who sees whom, with known noise levels.
        horizon: The number of rounds, T.
        bounds: The (low, high) range in which any mean lies.
        time_limit: The seconds for the search. One that is stopped still gives a valid bound.

    Returns:
        A `MinimaxBound`, with the value and the means that prove it.
    """
    bounds = known_bounds(Problem(None, feedback, bounds), "A minimax bound")
    horizon = whole(horizon, "horizon")
    seconds = max(between(time_limit, "time_limit"), 1e-9)
    with extremes_refused(Problem(None, feedback, bounds), horizon=horizon):
        return certify(feedback, horizon, bounds, structure(feedback, seconds / 3), seconds * 2 / 3)


def certify(feedback: Feedback, horizon: int, bounds: Bounds, shape: Structure, seconds: float) -> MinimaxBound:
    paper = tradeoff(feedback, horizon, bounds, shape, None)
    deadline = time.monotonic() + seconds
    value = paper.budget or 0.0
    proof = paper.problem
    notes = list(paper.notes)
    patterns = list(_patterns(feedback, shape))
    ceiling = horizon * (bounds[1] - bounds[0])
    floor = min(1e-9 * ceiling, 1e-3 * matrix_of(feedback).links.noise.max())
    # The relaxed bound goes first: it is weaker, but quick, and takes any number of actions.
    trials = [(pattern, _GAPS[-1], False) for pattern in patterns]
    if len(feedback) <= MOST_ACTIONS:
        trials += [(pattern, gap, True) for gap in _GAPS for pattern in patterns]
    for pattern, gap, thorough in trials if len(feedback) > 1 and floor > 0 else []:
        low = max(value, floor)
        high = ceiling
        budget = max(value, floor) * _RESOLUTION**2
        while high > low * _RESOLUTION and time.monotonic() < deadline:
            problem = _instance(feedback, bounds, pattern, gap * budget / horizon)
            try:
                unmet = _is_unmet(problem, horizon, budget, deadline if thorough else None)
            except (SolverError, FloatingPointError) as error:
                unmet = False
                notes.append(f"Some instances went unused: {error}")
            if unmet:
                low = budget
                value = budget
                proof = problem
            else:
                high = budget
            budget = min(math.sqrt(low) * math.sqrt(high), low * (2 if thorough else math.inf))
    if time.monotonic() >= deadline:
        notes.append("The search stopped at its time limit. The bound is valid, and a longer search may raise it.")
    return MinimaxBound(value, proof, paper.budget, paper.problem, tuple(dict.fromkeys(notes)))


def _is_unmet(problem: Problem, horizon: int, budget: float, deadline: float | None) -> bool:
    if deadline is None:
        return corollary_3(problem, horizon, budget).value > budget
    return cutting_planes(problem, horizon, budget, deadline, tolerance=1e-3).value > budget


def _patterns(feedback: Feedback, shape: Structure) -> Iterator[Pattern]:
    """The paper's pattern; then groups of rivals that are costly to tell apart, led by the one that sees least."""
    links = matrix_of(feedback).links
    size = len(feedback)
    weak = weak_actions(matrix_of(feedback).links)
    groups = [np.arange(size)]
    if weak.any():
        groups += [greedy_independent_set(undirected(graph_of(links)), weak), np.flatnonzero(weak)]
    if links.noise.min() < links.noise.max():
        groups.append(np.flatnonzero(links.noise >= links.noise.max() / 2))
    found = [hard_pattern(feedback, shape)]
    for group in groups:
        shown = np.bincount(matrix_of(feedback).played, links.shares * np.isin(links.seen, group), size)
        candidates = group if len(group) > 1 else np.setdiff1d(np.arange(size), group)
        found += [(int(candidates[shown[candidates].argmin()]), group.tolist())] if candidates.size else []
    yield from {(best, frozenset([best, *rivals])): (best, rivals) for best, rivals in found}.values()


def _instance(feedback: Feedback, bounds: Bounds, pattern: Pattern, gap: float) -> Problem:
    """The contenders stand high, so that the others cost much, but leave room for a rival to come out on top."""
    (low, high) = bounds
    (best, rivals) = pattern
    top = max(low + (high - low) / 2, high - 4 * gap)
    means = np.full(len(feedback), low)
    means[rivals] = max(low, top - gap)
    means[best] = top
    return Problem(means, feedback, bounds)
