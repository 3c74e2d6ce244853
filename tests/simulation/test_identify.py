import math

import numpy as np
import pytest
from support import SMALL, EpsilonGreedy, assert_within_sampling_error, draw, standard_error, suite

import sidebandit as sb
from sidebandit.environments import Bernoulli, LossyEdges, TrueNoise

F = sb.Feedback


def answers(problem, **options):
    return sb.identify(problem, **options)["track-and-stop"]


@pytest.mark.parametrize("name", ["bandit", "apple-tasting-blind-best", "two-probes", "uneven-noise"])
def test_it_stops_between_the_bound_and_three_times_it(name):
    found = answers(suite(name), confidence=1 - 1e-6, runs=10)
    assert found.correct.all()
    assert 1 < found.rounds.mean() / (sb.identification_bound(suite(name)).value * math.log(1e6)) < 3


def test_the_plays_approach_the_bounds_shares():
    problem = sb.Problem(
        [0.5, 0.4, 0.4, 0.3], F([[1, None, None, 2], [None, 2, None, None], [None, 3, 1, None], [None, None, None, 1]])
    )
    plays = answers(problem, confidence=1 - 1e-15, runs=20).plays.sum(axis=0)
    assert plays / plays.sum() == pytest.approx(sb.identification_bound(problem).allocation, abs=0.04)


@pytest.mark.parametrize(
    ("means", "tolerance", "options"),
    [
        ([0, 0.31], 0.3, {}),
        ([0, 0.31], 0.3, {"sigma": "learn"}),
        ([0.01, 0.0205], 0.01, {"sigma": "learn", "environment": Bernoulli()}),
        ([0.99, 0.9795], 0.01, {"sigma": "learn", "environment": Bernoulli()}),
        ([0, 0.62], 0.6, {"environment": TrueNoise(factor=2)}),
    ],
)
def test_it_is_wrong_no_more_often_than_stated_where_the_rival_is_just_outside_the_tolerance(means, tolerance, options):
    found = answers(sb.Problem(means, F.bandit(2)), confidence=0.9, runs=150, tolerance=tolerance, **options)
    assert found.settled.all()
    assert found.wrong.mean() <= 0.1


def test_learning_the_noise_costs_little():
    problem = sb.Problem([0.5, 0, 0, 0, 0], F.bandit(5))
    known, learnt = (answers(problem, runs=60, sigma=sigma).rounds.mean() for sigma in ("known", "learn"))
    assert 500 < known < learnt < 1.5 * known


def test_a_learner_settles_when_identify_does():
    problem, rng, rounds = SMALL["hub"], np.random.default_rng(0), []
    for seed in range(25):
        learner = sb.Learner(problem.feedback, sb.policies.TrackAndStop(0.2), seed=seed)
        while not (status := learner.status(0.2)).settled:
            learner.tell(action := learner.ask(), draw(problem, action, rng))
        rounds.append(status.told)
    simulated = answers(problem, tolerance=0.2).rounds
    assert_within_sampling_error(rounds, simulated.mean(), standard_error(simulated))


def test_it_turns_from_an_observer_whose_readings_are_lost():
    feedback, chances = F([[None, None, 1], [1, 1, None], [1.5, 1.5, None]]), np.ones((3, 3))
    chances[1] = 0.05
    problem = sb.Problem([0.2, 0, -2], feedback)
    sound, lossy = (
        answers(problem, runs=5, environment=each).plays.sum(axis=0) for each in (None, LossyEdges(chances))
    )
    assert sound[1] > 10 * sound[2]
    assert lossy[2] > 10 * lossy[1]


def test_exact_readings_take_one_play_each():
    found = answers(sb.Problem([0.1, 0.3, 0.2], F.bandit(3, 0.0, exact=True)), runs=2)
    assert (found.rounds.tolist(), found.best) == ([3, 3], (1, 1))


def test_any_policy_runs_alike_on_any_number_of_threads():
    policies = {"ours": "track-and-stop", "own": EpsilonGreedy()}
    one, two, other = (sb.identify(SMALL["hub"], policies, 0.9, 4, *rest) for rest in [(5, 1), (5, 2), (6, 1)])
    for label in policies:
        np.testing.assert_array_equal(one[label].plays, two[label].plays)
        assert one[label].rounds.tolist() != other[label].rounds.tolist()
    assert one.to_frame().loc["own", ["rounds", "runs"]].tolist() == [one["own"].rounds.mean(), 4]


def test_a_run_that_meets_the_cap_is_neither_correct_nor_wrong():
    with pytest.warns(UserWarning, match=r"not settled after 777 rounds \(3 of track-and-stop\)"):
        found = sb.identify(suite("bandit"), runs=3, max_rounds=777)
    assert found["track-and-stop"].rounds.tolist() == [777] * 3
    assert not found["track-and-stop"].correct.any()
    assert found.to_frame().loc["track-and-stop", ["wrong", "unsettled"]].tolist() == [0, 3]


def test_a_tie_needs_a_tolerance():
    tie = sb.Problem([0.5, 0.5, 0], F.bandit(3))
    with pytest.raises(sb.InputError, match="0, 1 tie for best"):
        sb.identify(tie)
    assert answers(tie, tolerance=0.2, runs=10).correct.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"confidence": 95}, "confidence is 95"),
        ({"tolerance": -1}, "0 or more"),
        ({"sigma": 1}, "noise levels"),
        ({"max_rounds": 0}, "max_rounds is 0"),
    ],
)
def test_bad_input(options, message):
    with pytest.raises(sb.InputError, match=message):
        sb.identify(SMALL["hub"], **options)


def test_learnt_noise_does_not_know_which_observer_is_sharp():
    feedback = F([[1, 1], [5, 5]])
    known, learnt = (answers(sb.Problem([0, 1], feedback), runs=20, sigma=each).plays for each in ("known", "learn"))
    assert known[:, 1].sum() == 0 < learnt[:, 1].sum()
