import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import ks_2samp
from support import POLICIES, SMALL, STEAK, STEAK_MEANS, STOCK, EpsilonGreedy, assert_within_sampling_error, draw

import sidebandit as sb


class Doubling(sb.Policy):
    """Long blocks of two actions, whose later choices hang on the noise in the earlier ones."""

    def plan(self, view, state, block, rng):
        block.add(view.leader(), 3 * view.round() + 20)
        block.add(len(view.available) - 1, view.round() + 7)


def regret_round_by_round(problem, policy, rounds, seed, readings):
    learner = sb.Learner(problem.feedback, policy, rounds, problem.bounds, seed)
    rng, gaps = np.random.default_rng(seed + 10**6), dict(zip(problem.feedback.actions, problem.gaps, strict=True))
    regret = []
    for _ in range(rounds):
        action = learner.ask()
        learner.tell(action, readings(problem, action, rng))
        regret.append(gaps[action])
    return np.cumsum(regret)


def assert_same_distribution(results, stepped):
    for checkpoint in (len(results.rounds) * 3 // 4, -1):
        blocks, rounds = results[""].curve[:, checkpoint], stepped[:, results.rounds[checkpoint] - 1]
        assert blocks.std() > 0
        assert ks_2samp(blocks.round(6), rounds.round(6), method="asymp").pvalue > 1e-3


@pytest.mark.parametrize(("policy", "sigma"), [(Doubling(), 2.0), ("elimination", 0.12)])
def test_blocks_and_single_rounds_give_the_same_distribution_of_regret(policy, sigma):
    problem = sb.Problem([0.5, 0.7, 0.4], sb.Feedback.one_sided(3, sigma), (0, 1))
    stepped = np.array([regret_round_by_round(problem, policy, 200, seed, draw) for seed in range(400)])
    assert_same_distribution(sb.simulate(problem, {"": policy}, horizon=200, runs=2000), stepped)


def test_replayed_blocks_and_single_rows_give_the_same_distribution_of_regret():
    demand, stock = np.array([1.0, 1, 1, 2, 2, 3, 3, 3, 3]), sb.scenarios.Stock([1, 2, 3], price=1, cost=0.48)
    table = stock.payoffs(demand)
    problem = sb.Problem(table.mean(axis=0), sb.Feedback.one_sided(stock.levels))

    def row(problem, action, rng):
        return dict(zip(range(1, action + 1), rng.choice(table), strict=False))

    stepped = np.array([regret_round_by_round(problem, Doubling(), 200, seed, row) for seed in range(400)])
    assert_same_distribution(sb.replay(demand, stock, {"": Doubling()}, horizon=200, runs=2000), stepped)


def test_the_curve_inside_a_block_follows_the_learners_order():
    problem = sb.Problem([0.5, 0.7, 0.4], sb.Feedback.full(3, 1e-6))
    results = sb.simulate(problem, {"": Doubling()}, horizon=500, runs=1)
    stepped = regret_round_by_round(problem, Doubling(), 500, 0, draw)
    np.testing.assert_allclose(results[""].curve[0], stepped[results.rounds - 1])


def test_a_seed_gives_the_same_results_on_any_number_of_threads():
    policies = [*POLICIES, EpsilonGreedy()]
    one, three, other = (sb.simulate(SMALL["hub"], policies, 500, 7, *rest) for rest in [(5, 1), (5, 3), (6, 1)])
    for label in one:
        np.testing.assert_array_equal(one[label].curve, three[label].curve)
    assert not np.array_equal(one["thompson"].curve, other["thompson"].curve)


def test_results_agree_with_each_other_in_every_form():
    problem, done = SMALL["hub"], []
    policies = {"careful": sb.policies.LPTracking(alpha=3), "_$5$": "ucb"}
    results = sb.simulate(problem, policies, horizon=1e3, runs=4, progress=done.append)
    careful = results["careful"]
    assert done[-1] == 1
    np.testing.assert_allclose(careful.regret, careful.plays @ problem.gaps)
    assert results.to_frame().query("policy == 'careful'")["regret"].tolist() == careful.regret.tolist()
    assert results.to_frame("plays").groupby(["policy", "run"])["plays"].sum().eq(1000).all()
    last = results.to_frame("curve").query("round == 1000")
    assert last["regret"].tolist() == results.to_frame()["regret"].tolist()
    ax = results.plot(Figure().subplots())
    np.testing.assert_allclose(ax.lines[0].get_ydata(), careful.curve.mean(axis=0))
    assert len(ax.collections) == 2
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["careful", r"_\$5\$"]


class AveragingThompson(sb.policies.Thompson):
    """It reads each level's own average, as the reference does."""

    needs_readings = True


@pytest.mark.parametrize(
    ("rounds", "policy", "mean", "error"),
    [
        (760, AveragingThompson(), 383, 9),
        (760, "blind-thompson", 590, 10),
        (10_000, AveragingThompson(), 1009, 26),
        (10_000, "blind-thompson", 1716, 37),
    ],
)
def test_steak_replay_matches_the_reference(rounds, policy, mean, error):
    results = sb.replay(STEAK, STOCK, {"": policy}, rounds, runs=400, sigma="table")
    assert results.means == pytest.approx(STEAK_MEANS, abs=5e-5)
    assert_within_sampling_error(results[""].regret, mean, error)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"horizon": 0}, "horizon is 0"),
        ({"horizon": 1.5}, "whole number"),
        ({"runs": 0}, "runs is 0"),
        ({"runs": 10**10}, "the limit"),
        ({"seed": -1}, "seed is -1"),
        ({"jobs": 0}, "jobs is 0"),
        ({"policies": "thomson"}, "Did you mean 'thompson'"),
        ({"policies": []}, "no policy"),
        ({"policies": ["ucb", "ucb"]}, "given twice"),
        ({"policies": sb.policies.UCB}, r"Write UCB\(\)"),
        ({"policies": "elimination"}, "needs bounds"),
        ({"problem": sb.Problem(None, sb.Feedback.bandit(2))}, "no means"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    usual = {"problem": sb.Problem([1, 0], sb.Feedback.bandit(2)), "policies": "ucb", "horizon": 10}
    with pytest.raises(sb.InputError, match=message):
        sb.simulate(**usual | arguments)
