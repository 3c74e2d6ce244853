import math

import numpy as np
import pytest
from support import SMALL, random_problem

import sidebandit as sb
from sidebandit.theory.perturbation import most_plays_perturbed


@pytest.mark.parametrize("horizon", [500, 3_000_000])
def test_theorem_6_on_a_bandit(horizon):
    gaps, epsilon, log = np.array([0, 0.4, 0.8]), 0.1, 4 * 3 * math.log(horizon)
    plays = 2 * 0.25 / (np.array([0.4, 0.4, 0.8]) - 2 * epsilon) ** 2
    misjudged = np.exp(-0.5 * np.arange(horizon + 1) ** 0.5 * epsilon**2 / (2 * 3 * 0.25)).sum()
    expected = 0.8 * (8 + 12 + 12 * misjudged + math.sqrt(log * plays.sum() + 3)) + log * plays @ gaps
    found = sb.lp_tracking_guarantee(SMALL["bandit"], horizon, alpha=3, epsilon=epsilon).value
    assert expected * (1 - 1e-9) <= found <= expected * (1 + 1e-5)


@pytest.mark.parametrize("seed", range(10))
def test_the_bound_on_perturbed_allocations_holds(seed):
    problem, rng = random_problem(seed, uniform=True), np.random.default_rng(seed)
    epsilon = np.sort(problem.gaps)[1] / 5
    most = most_plays_perturbed(problem, epsilon)
    for _ in range(30):
        moved = sb.Problem(problem.means + epsilon * rng.choice([-1, 1], 6), problem.feedback)
        assert (sb.asymptotic_bound(moved).allocation <= most * (1 + 1e-7) + 1e-9).all()


def test_the_bound_on_perturbed_allocations_tends_to_the_allocation():
    expected = sb.asymptotic_bound(SMALL["hub"]).allocation
    assert most_plays_perturbed(SMALL["hub"], 1e-6)[1:] == pytest.approx(expected[1:], abs=1e-2)


def test_corollary_7():
    assert sb.lp_tracking_limit(SMALL["bandit"], alpha=3).value == pytest.approx(12 * 1.875)


def test_theorems_8_and_9_by_hand():
    log, weak = math.log(2 * 4 * 1000 / 0.1), SMALL["revealing"]
    assert sb.elimination_worst_case(weak.feedback, 1000, (0, 1), delta=0.1).value == pytest.approx(
        7 * math.sqrt(6 * log) * 500 ** (2 / 3) + 2000 + 832
    )
    assert sb.elimination_guarantee(weak, 1000, delta=0.1).value == pytest.approx(
        1603 * 0.25 * log**1.5 / 0.09 + 896 + 2000 + 15 * 0.25 ** (1 / 3) * 41.25 * 16 * math.sqrt(log)
    )
    assert sb.elimination_worst_case(sb.Feedback.bandit(4), 1000, (0, 2), delta=0.1).value == pytest.approx(
        16 + 80 * math.sqrt(6 * 4 * 1000 * log * math.log(4))
    )


@pytest.mark.parametrize("name", SMALL)
def test_the_algorithms_stay_within_their_guarantees(name):
    """Each guarantee lies below the loss of settling on any wrong action, and below that of playing at random."""

    def without_learning(problem, horizon):
        return horizon * min(np.sort(problem.gaps)[1], problem.gaps.mean())

    # LP tracking decides every round, so it gets less noise in place of more rounds.
    problem, horizon = SMALL[name], 10**5
    quiet = sb.Problem(problem.means, sb.Feedback(problem.feedback.sigma / 5), problem.bounds)
    regret = sb.simulate(quiet, "lp-tracking", horizon, runs=10)["lp-tracking"].regret_mean
    assert regret < sb.lp_tracking_guarantee(quiet, horizon).value < without_learning(quiet, horizon) / 2

    horizon = 10**12
    regret = sb.simulate(problem, "elimination", horizon, runs=10)["elimination"].regret.max()
    guarantees = [sb.elimination_worst_case(problem.feedback, horizon, problem.bounds)]
    if name == "revealing":
        guarantees.append(sb.elimination_guarantee(problem, horizon))
    for guarantee in guarantees:
        assert regret < guarantee.value < without_learning(problem, horizon) / 10


TWO_PROBES = sb.Feedback([[1, None, None, None], [None] * 4, [None, 1, 1, 1], [None, 1, 1, 1]])


@pytest.mark.parametrize(
    ("find", "cause"),
    [
        (lambda: sb.lp_tracking_guarantee(random_problem(0), 100), "uniform noise"),
        (lambda: sb.lp_tracking_guarantee(sb.Problem([1, 1], sb.Feedback.bandit(2)), 100), "tie"),
        (lambda: sb.lp_tracking_guarantee(SMALL["bandit"], 100, epsilon=0.3), "below 0.2"),
        (lambda: sb.lp_tracking_limit(sb.Problem([1, 0.5, 0, 0], TWO_PROBES)), "several are optimal"),
        (lambda: sb.elimination_worst_case(random_problem(0).feedback, 100, (0, 1)), "uniform noise"),
        (lambda: sb.elimination_guarantee(SMALL["bandit"], 100), "weakly observable"),
    ],
)
def test_a_failed_condition_is_named(find, cause):
    assert find().value is None
    assert cause in find().notes[0]


def test_greedy_stops_losing_when_every_entry_is_finite():
    results = sb.simulate(
        sb.Problem([0.9, 0.6, 0.5], random_problem(1, size=3, density=1).feedback), "greedy", 10**5, 50
    )
    curve = results["greedy"].curve
    assert curve[:, -1].sum() > 0
    assert (curve[:, results.rounds > 5000] == curve[:, -1:]).all()
