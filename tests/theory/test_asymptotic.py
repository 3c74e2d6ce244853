import numpy as np
import pytest
from scipy.optimize import linprog
from support import REFERENCE, SMALL, random_problem, suite

import sidebandit as sb
from sidebandit.model.feedback import matrix_of
from sidebandit.solvers.covering import cover


@pytest.mark.parametrize("name", REFERENCE)
def test_matches_the_reference(name):
    assert sb.asymptotic_bound(suite(name)).value == pytest.approx(REFERENCE[name]["asymptotic_bound"], abs=1e-6)


def test_closed_forms():
    assert [sb.asymptotic_bound(p).value for p in SMALL.values()] == pytest.approx([1.875, 40 / 9, 5 / 3])
    assert sb.asymptotic_bound(SMALL["bandit"]).allocation == pytest.approx([3.125, 3.125, 0.78125])


@pytest.mark.parametrize("seed", range(30))
def test_allocation_is_feasible_and_plays_the_best_action_least(seed):
    # Means on a coarse grid make optima tie, which is where the second objective matters.
    feedback, rng = random_problem(seed, uniform=True).feedback, np.random.default_rng(seed)
    problem = sb.Problem([1.0, *rng.choice([0.0, 0.5], 5)], feedback)
    bound, gaps, shows = sb.asymptotic_bound(problem), problem.gaps, 1 / feedback.sigma.T**2
    need = 2 / np.array([gaps[1:].min(), *gaps[1:]]) ** 2
    assert (shows @ bound.allocation >= need - 1e-9).all()
    assert bound.value == pytest.approx(linprog(gaps, -shows, -need).fun)
    least = linprog(np.eye(6)[0], np.vstack([-shows, gaps]), [*-need, bound.value + 1e-9]).fun
    assert bound.allocation[0] == pytest.approx(least, abs=1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_the_cover_and_its_dual_meet(seed):
    links, (cost, need) = matrix_of(random_problem(seed).feedback).links, np.random.default_rng(seed).random((2, 6))
    solved = cover(links, cost, need, np.ones(6, bool))
    assert solved.plays @ cost == pytest.approx(solved.prices @ need)


def test_edge_cases():
    assert sb.asymptotic_bound(sb.Problem([0.3], sb.Feedback.bandit(1))).value == 0
    exact = sb.Feedback.bandit(3, [1, 0, 1], exact=True)
    assert sb.asymptotic_bound(sb.Problem([1, 0.9, 0.5], exact)).value == pytest.approx(4)
    assert "may do better" in sb.asymptotic_bound(sb.Problem([1, 0.5], sb.Feedback.bandit(2), (0, 1))).notes[0]
    with pytest.raises(sb.InputError, match="tie for best"):
        sb.asymptotic_bound(sb.Problem([1, 1], sb.Feedback.bandit(2)))
