import json

import numpy as np
import pandas as pd
import pytest
from support import assert_within_sampling_error, suite_path

import sidebandit as sb
from sidebandit.environments import (
    Bernoulli,
    ContextualMeans,
    Environment,
    FreshProblem,
    JumpingMeans,
    LossyEdges,
    PayoffSequence,
    RandomGraphs,
    TrueNoise,
    WanderingMeans,
)
from sidebandit.policies.contract import CompiledPolicy
from sidebandit.simulation.python_loop import learner_seed

PAIR = sb.Problem([1.0, 0.0], sb.Feedback.full(2, 0.5), (0, 1))
OPEN = sb.Problem(None, sb.Feedback.full(2, 0.5))
SWAPS = [[1.0, 0.0], [0.0, 1.0]]


class First(CompiledPolicy):
    """Always plays action 0, in long blocks, and notes what `look` finds in the view."""

    def __init__(self, look=lambda view: 0):
        self.look, self.found = look, []

    def start(self, view):
        return {}

    def plan(self, view, state, block, rng):
        self.found.append(self.look(view))
        block.add(0, 700)


def regrets(environment, horizon, runs=1, problem=PAIR, **options):
    return sb.simulate(problem, {"": First()}, horizon, runs, environment=environment, **options)[""].regret


@pytest.mark.parametrize("drift", [False, True])
@pytest.mark.parametrize("jumps", [JumpingMeans(300), JumpingMeans(300, means=SWAPS)])
def test_regret_is_against_each_rounds_best(jumps, drift):
    results = sb.simulate(PAIR, {"": First()}, 2500, 2, environment=jumps, drift=drift)
    expected = np.cumsum(np.arange(2500) // 300 % 2)[results.rounds - 1]
    assert results[""].curve.tolist() == [expected.tolist()] * 2
    assert results.best is None
    assert np.isnan(results.means).all()


def test_random_jumps_are_a_markov_chain():
    behind = (1 - (1 - 2 / 20) ** np.arange(30)) / 2
    assert_within_sampling_error(regrets(JumpingMeans(20, at_random=True), 30, 1000), behind.sum())


def test_a_free_walk_spreads_with_the_root_of_time():
    gaps = 0.1 * np.sqrt(2 * np.arange(1500)) / np.sqrt(2 * np.pi)  # E max(0, X) for the difference of two walks
    assert_within_sampling_error(regrets(WanderingMeans(0.1), 1500, 400, sb.Problem([0, 0], OPEN.feedback)), gaps.sum())


def test_a_reflected_walk_is_uniform_in_the_long_run():
    assert_within_sampling_error(regrets([WanderingMeans(5), Bernoulli()], 601, 50), 600 / 6)


def test_contexts_come_in_the_order_that_is_asked_for():
    table = pd.DataFrame({"x": np.arange(2000) % 4})
    by_function = {"contexts": table, "means": lambda row: [0, row["x"]]}
    assert regrets(ContextualMeans(**by_function, order="given"), 1502, problem=OPEN) == 375 * 6 + 1
    assert (regrets(ContextualMeans(**by_function, order="shuffled"), 2000, 3, OPEN) == 3000).all()
    drawn = regrets(ContextualMeans(table, np.c_[0 * table, table]), 50, 300, OPEN)
    assert_within_sampling_error(drawn, 75)
    assert_within_sampling_error((drawn - 75) ** 2, 50 * 1.25)


def test_all_policies_meet_the_same_means_with_or_without_drift():
    environment = [FreshProblem(), WanderingMeans(0.05)]
    assert regrets(environment, 200, 3, drift=True) == pytest.approx(regrets(environment, 200, 3, jobs=2))


def test_a_run_with_drift_is_a_learners():
    rows = np.random.default_rng(0).normal(np.repeat(SWAPS, 100, axis=0), 0.5)
    problem = sb.Problem(None, sb.Feedback.bandit(2, 0.5))
    found = sb.simulate(problem, "thompson", 200, 2, seed=3, environment=PayoffSequence(rows), drift=True)["thompson"]
    learner, earned = sb.Learner(problem.feedback, "thompson", 200, seed=learner_seed(3, 1), drift=True), 0.0
    for row in rows:
        action = learner.ask()
        learner.tell(action, {action: row[action]})
        earned += row[action]
    assert found.plays[1].tolist() == learner.estimates()["plays"].tolist()
    assert found.regret[1] == pytest.approx(rows.sum(axis=0).max() - earned)


def test_drift_pays_where_the_means_jump():
    options = {"horizon": 1200, "runs": 3, "environment": JumpingMeans(300)}
    plain, drifting = (sb.simulate(PAIR, "thompson", drift=drift, **options)["thompson"] for drift in (False, True))
    assert drifting.regret_mean < plain.regret_mean / 4


def test_a_run_with_features_is_a_learners():
    table = pd.DataFrame({"unused": 0, "side": np.random.default_rng(0).choice(["left", "right"], 200)})
    means = np.c_[table["side"] == "left", table["side"] == "right"].astype(float)
    environment = [ContextualMeans(table, means, "given"), TrueNoise(0)]
    found = sb.simulate(OPEN, "thompson", 200, 1, environment=environment, features=["side"])["thompson"]
    learner, mistakes = sb.Learner(OPEN.feedback, "thompson", 200, seed=learner_seed(0, 0), features=["side"]), 0
    for side, row in zip(table["side"], means, strict=True):
        action = learner.ask(context={"side": side})
        learner.tell(action, dict(enumerate(row)), context={"side": side})
        mistakes += 1 - row[action]
    assert found.regret[0] == mistakes < 25


def test_a_learner_gets_the_readings_that_the_environment_gives(monkeypatch):
    told = []
    monkeypatch.setattr("sidebandit.learning.state.State.apply", lambda _, round_: told.append(round_.readings))
    problem = sb.Problem([0.7, 0.2], PAIR.feedback)
    regrets([Bernoulli(), LossyEdges(0.5), RandomGraphs(0.4, shown=False, up_to=0.8)], 1500, 1, problem, drift=True)
    assert_within_sampling_error(np.array([1 in each for each in told], float), 0.5 * 0.6)
    assert_within_sampling_error(np.array([each[0] == 1 for each in told], float), 0.7)
    told.clear()
    regrets(TrueNoise([3, 0]), 500, 1, problem, drift=True)
    assert_within_sampling_error(np.array([(each[0] - 0.7) ** 2 for each in told]), 9)
    assert {each[1] for each in told} == {0.2}


def test_a_learner_plans_on_a_shown_graph():
    policy = First(lambda view: view.links.starts[-1])
    sb.simulate(PAIR, policy, 200, 1, environment=RandomGraphs(0.25), drift=True)
    assert set(policy.found) == {2, 4}
    assert_within_sampling_error(np.array(policy.found, float), 2.5)


def test_a_learner_runs_in_an_environment_of_ones_own():
    class Rising(Environment):
        def step(self, state, t, action, rng):
            return [0, t - 3], [0, np.nan]

    assert regrets(Rising(), 10, drift=True) == sum(range(-2, 8))


@pytest.mark.parametrize(
    ("environment", "options", "cause"),
    [
        ([JumpingMeans(5), WanderingMeans(1)], {}, "both set"),
        ([JumpingMeans(5), PayoffSequence(SWAPS)], {}, "both set the means"),
        ([ContextualMeans([1, 2], SWAPS), FreshProblem()], {}, "both set the means"),
        ([WanderingMeans(1), Environment()], {}, "both set the means"),
        (JumpingMeans(5, means=[[0, 2]]), {}, "past the bounds"),
        (JumpingMeans(5, means=[[0, 1, 1]]), {}, "a column for each of the 2"),
        (ContextualMeans([1, 2], SWAPS, "given"), {}, "2 rows, for 10 rounds"),
        (ContextualMeans(lambda rng: 1, lambda x: x), {}, "returned 1"),
        (ContextualMeans(pd.DataFrame({"x": [1, 2]}), SWAPS), {"features": ["y"]}, "no column y"),
        (ContextualMeans([1, 2], SWAPS), {"features": 2}, "1 values, for 2 features"),
        (None, {"features": 2}, "ContextualMeans"),
        (None, {"drift": "yes"}, "True or False"),
        (None, {"drift": True, "horizon": 10**10}, "fewer runs or a shorter horizon"),
        (WanderingMeans(1), {"horizon": 10**14}, "fewer runs or a shorter horizon"),
    ],
)
def test_what_cannot_be_simulated_is_refused(environment, options, cause):
    with pytest.raises(sb.InputError, match=cause):
        regrets(environment, **{"horizon": 10} | options)


def test_identify_refuses_means_that_change():
    with pytest.raises(sb.InputError, match="own means in every round"):
        sb.identify(PAIR, "ucb", environment=WanderingMeans(0.1))


def test_the_command_and_a_sweep_give_the_librarys_runs(cli, tmp_path):
    path, environment = suite_path("bandit"), [JumpingMeans(20, at_random=True), TrueNoise(factor=0.5)]
    expected = sb.simulate(sb.load_problem(path), "thompson", 60, 3, environment=environment, drift=True)["thompson"]
    command = ["simulate", path, "--policy", "thompson", "--horizon", 60, "--runs", 3, "--drift"]
    command += ["--environment", "jumping-means:every=20,at_random=true", "--environment", "true-noise:factor=0.5"]
    assert json.loads(cli(*command, "--json"))["policies"]["thompson"]["regret_mean"] == expected.regret_mean
    assert "each round's best" in " ".join(cli(*command).split())

    entries = [{"name": "jumping-means", "every": 20, "at_random": True}, {"name": "true-noise", "factor": 0.5}]
    grid = {"problems": [str(path)], "policies": ["thompson"], "horizons": [60], "runs": 3, "environment": entries}
    (file := tmp_path / "grid.json").write_text(json.dumps(grid | {"drift": True}))
    assert pd.read_parquet(sb.sweep(file).output)["regret"].tolist() == expected.regret.tolist()
    file.write_text(json.dumps(grid))
    with pytest.raises(sb.InputError, match="other drift"):
        sb.sweep(file)
