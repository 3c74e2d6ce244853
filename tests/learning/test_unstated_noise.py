import pickle

import networkx as nx
import numpy as np
import pandas as pd
import pytest

import sidebandit as sb

F = sb.Feedback
SHAPES = {
    "bandit": lambda **noise: F.bandit(2, **noise),
    "full": lambda **noise: F.full(2, **noise),
    "one-sided": lambda **noise: F.one_sided(2, **noise),
    "adjacency": lambda **noise: F.from_adjacency([[0, 1], [0, 0]], **noise),
    "graph": lambda **noise: F.from_graph(nx.path_graph(2), **noise),
    "blind": lambda **noise: F.full(2, **noise).blind(),
    "pickled": lambda **noise: pickle.loads(pickle.dumps(F.bandit(2, **noise))),
}
READINGS = np.random.default_rng(0).normal(0, 0.01, 100)


def error_after_readings(player):
    player.observe_many([0] * 100, [{0: each} for each in READINGS])
    return player.status().estimates["se"][0]


@pytest.mark.parametrize("shape", SHAPES)
def test_noise_that_is_left_out_is_learnt_but_is_1_in_a_problem(shape):
    build = SHAPES[shape]
    assert error_after_readings(sb.Learner(build())) == pytest.approx(READINGS.std(ddof=1) / 10)
    assert error_after_readings(sb.Learner(build(sigma=1))) == pytest.approx(0.1)
    np.testing.assert_array_equal(sb.Problem([0, 1], build()).feedback.sigma, build(sigma=1).sigma)


def test_an_experiment_and_a_saved_learner_keep_it_learnt_or_stated(tmp_path):
    for name, feedback, error in [("out", F.bandit(2), READINGS.std(ddof=1) / 10), ("one", F.bandit(2, 1), 0.1)]:
        sb.Experiment.create(tmp_path / "x.db", name, feedback).close()
        sb.Learner(feedback).save(tmp_path / "x.json")
        with sb.Experiment.open(tmp_path / "x.db", name) as experiment:
            assert error_after_readings(experiment) == pytest.approx(error)
        assert error_after_readings(sb.Learner.load(tmp_path / "x.json")) == pytest.approx(error)


def test_a_graph_with_the_noise_of_only_some_edges_has_it_learnt():
    graph = nx.Graph([(0, 1, {"sigma": 3.0})])
    assert error_after_readings(sb.Learner(F.from_graph(graph))) == pytest.approx(READINGS.std(ddof=1) / 10)
    assert F.from_graph(graph).sigma.tolist() == [[1, 3], [3, 1]]
    stated = sb.Learner(F.from_graph(graph, self_loops=False))
    stated.observe(0, {1: 0.0})
    assert stated.estimates()["se"][1] == 3


def test_a_rounds_feedback_that_leaves_the_noise_out_has_the_usual():
    learner = sb.Learner(F([[0.1, None, 0.4], [None, 0.2, None], [None, 0.5, 0.3]]))
    learner.tell(learner.ask([0], feedback=F.full(3)), dict.fromkeys(range(3), 0.0))
    assert learner.estimates()["se"].tolist() == pytest.approx([0.1, 0.5, 0.4])
    learnt = sb.Learner(F.bandit(3))
    learnt.tell(learnt.ask([0], feedback=F.full(3)), {0: 1.0, 2: 2.0})
    assert learnt.best == 2


def test_the_plays_do_not_depend_on_the_unit():
    def plays(unit):
        learner, rng, played = sb.Learner(F.bandit(2)), np.random.default_rng(0), []
        for _ in range(150):
            played.append(action := learner.ask())
            learner.tell(action, {action: unit * rng.normal(action / 2)})
        return played

    assert plays(2.0**-10) == plays(2.0**10)


def test_a_simulation_with_drift_states_the_noise_of_1():
    left_out, stated = (
        sb.simulate(sb.Problem([0, 0.5], feedback), "ids", 60, runs=1, drift=True).to_frame()
        for feedback in (F.bandit(2), F.bandit(2, 1))
    )
    pd.testing.assert_frame_equal(left_out, stated)


def test_a_refuted_noise_is_not_trusted_for_the_action_that_has_sold_nothing_yet():
    """At the other's rate of 5%, 30 visits without a sale happen one time in five."""
    learner = sb.Learner(F.bandit(2, 1))
    learner.observe_many([0] * 2000, [{0: 100.0 * (visit % 20 == 0)} for visit in range(2000)])
    learner.observe_many([1] * 30, [{1: 0.0}] * 30)
    status = learner.status()
    assert not status.settled
    assert status.estimates["high"][1] > 5


def test_a_noise_that_is_far_overstated_is_named():
    learner = sb.Learner(F.bandit(2, 1))
    learner.observe_many([0, 1] * 1000, [{visit % 2: float(visit % 100 < 2)} for visit in range(2000)])
    assert "7.1 times less noisy than stated" in learner.status().notes[0]
