import math
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from support import REFERENCE, SMALL, random_problem, suite

import sidebandit as sb
from sidebandit.solvers import allocation, covering


def both(problem, horizon, budget):
    general = sb.general_bound(problem, horizon, budget)
    assert general.converged
    return np.array([sb.relaxed_bound(problem, horizon, budget).value, general.value])


@pytest.mark.parametrize("name", REFERENCE)
def test_bounds_match_the_reference(name):
    expected = REFERENCE[name]
    relaxed, general = both(suite(name), expected["horizon"], expected["budget"])
    assert relaxed == pytest.approx(expected["relaxed_bound"], abs=1e-6)
    assert 0.999 * expected["general_bound"] <= general <= 1.001 * expected["general_bound"]


@pytest.mark.parametrize("seed", range(12))
def test_the_precision_matches_a_grid_search(seed):
    problem, horizon, budget = random_problem(seed, size=4), 1000, (1, 10, 40)[seed % 3]
    means, best = problem.means, problem.means.argmax()
    for j, found in enumerate(sb.relaxed_bound(problem, horizon, budget).precision):
        gap = abs(means[j] - np.delete(means, j).max())
        across, away = (means[j], 1 - means[j]) if j == best else (1 - means[j], means[j])
        moves = np.linspace(gap, across, 200_001)[1:]
        expected = max(0, (np.log(horizon * (moves - gap) / (8 * budget)) / moves**2).max())
        if gap < 4 * budget / horizon:
            moves = np.linspace(0, away, 200_001)[1:]
            expected = min(expected, max(0, (np.log(horizon * (moves + gap) / (8 * budget)) / moves**2).max()))
        assert found == pytest.approx(expected, rel=1e-5)


def test_the_relaxed_bound_tends_to_its_share_of_the_asymptotic_one():
    problem, horizons = SMALL["hub"], [10**6, 10**9, 10**12, 10**15]
    values = np.array([sb.relaxed_bound(problem, horizon, horizon**0.25).value for horizon in horizons])
    limit = sb.asymptotic_bound(problem).value / 2
    assert (np.diff([*(values / np.log(horizons)), (1 - 0.25) * limit]) > 0).all()
    # The limit is in T / B = T^(1 − β), and comes as slowly as log log / log: only a tiny B gets near it.
    near, nearer = (sb.relaxed_bound(problem, 10**15, budget).value for budget in (1e-60, 1e-80))
    assert (nearer - near) / math.log(1e20) == pytest.approx(limit, rel=0.01)


def literal_theorem_1(problem, alternatives, horizon, budget):
    """Distributions over every vector of play counts, as the paper states it."""
    counts = np.array([a for a in product(range(horizon + 1), repeat=len(problem.means)) if sum(a) == horizon])
    q = cp.Variable(len(counts), nonneg=True)
    constraints = [cp.sum(q) == 1, q @ (counts @ problem.gaps) <= budget]
    for means in np.array(alternatives):
        other, information = cp.Variable(len(counts)), problem.feedback.sigma**-2.0 @ (means - problem.means) ** 2 / 2
        constraints += [
            cp.sum(other) == 1,
            other @ (counts @ (means.max() - means)) <= budget,
            cp.sum(cp.rel_entr(q, other)) <= q @ (counts @ information),
        ]
    return cp.Problem(cp.Minimize(q @ (counts @ problem.gaps)), constraints).solve(cp.CLARABEL)


@pytest.mark.parametrize(
    ("means", "sigma", "alternatives", "horizon", "budget"),
    [
        ([0.6, 0.4], [[1, None], [None, 1]], [[0.6, 0.9], [0.2, 0.4]], 40, 5),
        ([0.6, 0.5], [[None, None], [0.5, 0.7]], [[0.3, 0.6], [0.6, 0.8], [0.4, 0.5]], 100, 6),
        ([0.7, 0.5, 0.3], [[0.4, None, 2], [None, 0.5, None], [1, 0.3, 0.4]], [[0.7, 1, 0.3], [0.6, 0.5, 1]], 12, 1.5),
        ([0.5, 0.5, 0.1], [[None] * 3, [None] * 3, [0.2] * 3], [[0.7, 0.3, 0.1], [0.3, 0.7, 0.1]], 15, 1.6),
    ],
)
def test_the_program_in_k_unknowns_equals_theorem_1(means, sigma, alternatives, horizon, budget):
    problem = sb.Problem(means, sb.Feedback(sigma))
    found = sb.general_bound(problem, horizon, budget, alternatives=alternatives).value
    assert 0 < found < budget
    assert found == pytest.approx(literal_theorem_1(problem, alternatives, horizon, budget), rel=1e-5)


@pytest.mark.parametrize("time_limit", [60, 1e-9])
@pytest.mark.parametrize("name", ["ring", "directed-cycle", "two-probes"])
def test_the_cuts_give_the_value_without_the_search(name, time_limit):
    problem, horizon, budget = suite(name), 10**6, REFERENCE[name]["budget"]
    found, per_play = sb.general_bound(problem, horizon, budget, time_limit=time_limit), problem.feedback.sigma**-2.0
    rows, least = [*per_play.T, -problem.gaps], [*found.precision, -budget]
    for means, u in found.cuts:
        assert 0 <= u < 1
        assert 0 <= means.min() <= means.max() <= 1
        evidence = np.log(1 - u + u * horizon * (means.max() - means) / budget)
        rows, least = [*rows, per_play @ (means - problem.means) ** 2 / 2 - evidence / horizon], [*least, 0]
    checked = linprog(problem.gaps, -np.array(rows), -np.array(least), np.ones((1, len(per_play))), [horizon])
    assert found.value == pytest.approx(checked.fun, rel=1e-5)
    assert found.allocation.sum() == pytest.approx(horizon)
    assert found.converged == (time_limit == 60) == (not found.notes)


@pytest.mark.parametrize("seed", range(4))
def test_no_alternative_on_a_grid_beats_the_search(seed):
    problem = random_problem(seed, size=2, noise=0.2)
    grid = list(product(np.linspace(0, 1, 13), repeat=2))
    assert sb.general_bound(problem, 500, 40, alternatives=grid).value <= both(problem, 500, 40)[1] * (1 + 1e-4)


@pytest.mark.parametrize("horizon", [10**3, 10**6, 10**9, 10**12])
@pytest.mark.parametrize("seed", range(8))
def test_properties_on_random_matrices(seed, horizon):
    problem, budget, rng = random_problem(seed, 3 + seed), 3 * horizon ** (2 / 3), np.random.default_rng(seed)
    means, sigma = problem.means, problem.feedback.sigma
    values, close = both(problem, horizon, budget), {"rel": 2e-4, "abs": 1e-7}
    assert values[0] <= values[1] * (1 + 1e-9)

    quieter = np.minimum(sigma * rng.uniform(0.5, 1, sigma.shape), np.where(rng.random(sigma.shape) < 0.1, 3, np.inf))
    assert (both(sb.Problem(means, sb.Feedback(quieter), (0, 1)), horizon, budget) <= values * (1 + 2e-4) + 1e-7).all()

    order = rng.permutation(len(means))
    shuffled = sb.Problem(means[order], sb.Feedback(sigma[np.ix_(order, order)], [f"a{j}" for j in order]), (0, 1))
    assert both(shuffled, horizon, budget) == pytest.approx(values, **close)

    for unit in (1e-6, 1e6):
        scaled = sb.Problem((means - 3) * unit, sb.Feedback(sigma * unit), (-3 * unit, -2 * unit))
        assert both(scaled, horizon, budget * unit) / unit == pytest.approx(values, **close)


def test_a_budget_that_nobody_meets_gives_infinity_and_says_so():
    problem = sb.Problem([0.5, 0.49, 0.49], sb.Feedback.bandit(3), (0, 1))
    for bound in (sb.relaxed_bound, sb.general_bound):
        found = bound(problem, 100, 0.01)
        assert (found.value, found.allocation) == (math.inf, None)
        assert "No algorithm" in found.notes[0]


@pytest.mark.parametrize(
    "problem",
    [
        sb.Problem([0.5], sb.Feedback.bandit(1), (0, 1)),
        sb.Problem([0.5, 0.5], sb.Feedback.bandit(2), (0, 1)),
        sb.Problem([0.6, 0.5], sb.Feedback.bandit(2, 0, exact=True), (0, 1)),
    ],
)
def test_problems_with_nothing_to_lose(problem):
    assert both(problem, 1000, 100).tolist() == [0, 0]


def test_an_exact_reading_acts_as_the_limit_of_little_noise():
    def with_noise(sigma):
        return sb.Problem([0.6, 0.5, 0.4], sb.Feedback.bandit(3, [sigma, 0.5, 0.5], exact=True), (0, 1))

    assert both(with_noise(0), 10**4, 100) == pytest.approx(both(with_noise(1e-3), 10**4, 100), rel=1e-3)


@pytest.mark.parametrize(("module", "bound"), [(covering, sb.relaxed_bound), (allocation, sb.general_bound)])
def test_a_solver_that_fails_gives_no_number(monkeypatch, module, bound):
    load = module.load_program
    monkeypatch.setattr(module, "load_program", lambda *a, **k: load(*a, **k, simplex_iteration_limit=0))
    with pytest.raises(sb.SolverError, match="IterationLimit"):
        bound(suite("ring"), 10**6, 2500)


@pytest.mark.parametrize("bound", [sb.relaxed_bound, sb.general_bound])
def test_bad_input(bound):
    with pytest.raises(sb.InputError, match="needs bounds"):
        bound(sb.Problem([1, 0], sb.Feedback.bandit(2)), 10, 1)
    with pytest.raises(sb.InputError, match="budget is 0"):
        bound(SMALL["hub"], 10, 0)
    with pytest.raises(sb.InputError, match="no means"):
        bound(sb.Problem(None, sb.Feedback.bandit(2), (0, 1)), 10, 1)
