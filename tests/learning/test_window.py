"""A learner with a window: only successes are told, late, and mostly without saying whose they are."""

import pickle
from collections import defaultdict
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest
from support import STOCK, assert_within_sampling_error

import sidebandit as sb
from sidebandit.environments import Bernoulli, Delays, LossyEdges
from sidebandit.policies.catalog import BUILT_IN

ADS = sb.Feedback.bandit(2)


class Traffic:
    """`rate` and `delay` are functions of the seen action; `rate` also of the context and the round."""

    def __init__(self, rate, delay, seed=0, named=False, contexts=None, sees=lambda action: [action]):
        self.rate = rate
        self.delay = delay
        self.named = named
        self.contexts = contexts
        self.sees = sees
        self.rng = np.random.default_rng(seed)
        self.due = defaultdict(list)

    def play(self, learner, rounds, available=None):
        played = []
        for _ in range(rounds):
            context = self.contexts and [self.contexts(self.rng)]
            action = learner.ask(available, context=context)
            t = learner.asked
            for seen in self.sees(action):
                if self.rng.random() < self.rate(seen, context and context[0], t):
                    self.due[t + int(self.delay(seen, self.rng))].append((action, seen, context, t))
            for asked, seen, where, id in self.due.pop(t, ()):
                learner.tell(asked, {seen: 1}, context=where, decision=id if self.named else None)
            played.append(action)
        return np.array(played)


def slow_is_better(**options):
    return Traffic(lambda j, x, t: (0.2, 0.3)[j], lambda j, rng: rng.exponential((10, 250)[j]), **options)


def test_silence_counts_as_0_once_the_window_has_passed():
    learner = sb.Learner(ADS, window=10)
    learner.ask_many(10, [0])
    learner.tell(0, {0: 6})
    learner.tell(0, {0: 0})
    assert learner.pending == 8
    assert learner.estimates()["high"][0] == np.inf
    learner.expire(0)
    learner.ask_many(10, [1])
    status = learner.status()
    assert (status.asked, status.told, status.pending, status.expired) == (20, 9, 10, 1)
    assert status.estimates["mean"][0] == pytest.approx(6 / 9)


def test_a_success_after_the_window_takes_the_place_of_a_zero_and_many_are_noted():
    learner = sb.Learner(ADS, window=10)
    learner.ask_many(30, [0])
    for id in range(1, 7):
        learner.tell(0, {0: 1}, decision=id)
    learner.ask_many(10, [1])
    status = learner.status()
    assert status.estimates["mean"][0] == pytest.approx(6 / 30)
    assert status.estimates["plays"][0] == 30
    assert any("longer `window`" in note for note in status.notes)


@pytest.mark.parametrize("named", [False, True])
def test_young_decisions_count_by_the_delay_that_was_learnt(named):
    """No decision has matured, and only 57% of the successes have come."""
    found = []
    for seed in range(8):
        learner = sb.Learner(ADS, "greedy", window=5000)
        Traffic(lambda j, x, t: 0.4, lambda j, rng: rng.exponential(400), seed, named).play(learner, 800, [0])
        found.append(learner.estimates()["mean"][0])
    assert_within_sampling_error(found, 0.4)
    assert np.mean(found) == pytest.approx(0.4, abs=0.08)


@pytest.mark.parametrize("named", [False, True])
def test_the_slow_better_action_wins_and_the_intervals_cover_on_the_way(named):
    for seed in range(3):
        learner = sb.Learner(ADS, window=1500)
        traffic = slow_is_better(seed=seed, named=named)
        for _ in range(10):
            played = traffic.play(learner, 500)
            status = learner.status()
            assert status.estimates["low"].le([0.2, 0.3]).all()
            assert status.estimates["high"].ge([0.2, 0.3]).all()
            assert not any("moved" in note for note in status.notes)
            assert status.best == 1 or not status.settled
        assert played.mean() > 0.5


@pytest.mark.parametrize("delay", [0, 199])
def test_intervals_cover_whatever_decisions_the_guesses_chose(delay, monkeypatch):
    """The guesses are made to go by the opposite delay."""
    learner = sb.Learner(ADS, window=200)
    laws = learner._state.late.window.laws
    laws.densities[:] = 1e-12
    laws.densities[:, -1 if delay else 0] = 1
    traffic = Traffic(lambda j, x, t: 0.5, lambda j, rng: delay)
    for _ in range(8):
        traffic.play(learner, 100, [0])
        found = learner.estimates().loc[0]
        assert found["low"] < 0.5 < found["high"]
    assert found["high"] - found["low"] < 0.4


def test_prompt_zeros_change_no_estimate():
    silent = sb.Learner(ADS, window=50)
    told = sb.Learner(ADS, window=50)
    for t in range(120):
        for learner in (silent, told):
            learner.ask([0])
            if t % 5 == 0 and t >= 20:
                learner.tell(0, {0: 1})
        if t % 5:
            told.tell(0, {0: 0})
    pd.testing.assert_frame_equal(*(each.estimates().drop(columns="plays") for each in (silent, told)))
    assert told.pending < silent.pending / 2


def test_costs_mirror_gains():
    gains = sb.Learner(ADS, window=100)
    costs = sb.Learner(ADS, window=100, minimize=True)
    for action in (0, 1):
        for learner in (gains, costs):
            Traffic(lambda j, x, t: (0.1, 0.6)[j], lambda j, rng: 0, action).play(learner, 300, [action])
    columns = ["mean", "low", "high"]
    pd.testing.assert_frame_equal(gains.estimates()[columns], costs.estimates()[columns], atol=0.02)
    assert (gains.status().best, costs.status().best) == (1, 0)
    assert costs.status().settled


def test_side_observations_each_have_their_own_delay():
    learner = sb.Learner(sb.Feedback.full(2), window=1500)
    slow_is_better(sees=lambda action: [0, 1]).play(learner, 3000)
    assert learner.estimates()["mean"].tolist() == pytest.approx([0.2, 0.3], abs=0.035)
    assert learner.status().notes == ()


def test_with_features_young_decisions_teach_their_own_context():
    learner = sb.Learner(ADS, window=5000, features=["side"])
    traffic = Traffic(
        lambda j, x, t: 0.5 if j == (x == "r") else 0.1,
        lambda j, rng: rng.exponential(20),
        contexts=lambda rng: rng.choice(["l", "r"]),
    )
    traffic.play(learner, 800)
    assert [learner.status(context=[side]).best for side in "lr"] == [0, 1]


def test_with_drift_the_policy_follows_a_jump_and_without_it_the_jump_is_noted():
    def traffic():
        return Traffic(lambda j, x, t: 0.6 if j == (t > 1500) else 0.2, lambda j, rng: rng.exponential(20))

    assert traffic().play(sb.Learner(ADS, window=150, drift=True), 2500)[-500:].mean() > 0.8
    still = sb.Learner(ADS, window=150)
    traffic().play(still, 2500, [0])
    assert any("moved" in note for note in still.status().notes)


@pytest.mark.parametrize("options", [{}, {"drift": True}, {"features": 1, "explore": 0.1}], ids=str)
def test_a_saved_learner_goes_on_exactly_and_looking_changes_nothing(options, tmp_path):
    contexts = (lambda rng: rng.choice([0.5, 2.0])) if "features" in options else None
    whole = sb.Learner(ADS, "thompson", window=60, **options)
    expected = slow_is_better(contexts=contexts).play(whole, 200)
    learner = sb.Learner(ADS, "thompson", window=60, **options)
    traffic = slow_is_better(contexts=contexts)
    for played in expected.reshape(4, -1):
        assert traffic.play(learner, 50).tolist() == played.tolist()
        learner.status()
        learner.save(tmp_path / "learner.json")
        learner = pickle.loads(pickle.dumps(sb.Learner.load(tmp_path / "learner.json")))
    pd.testing.assert_frame_equal(learner.estimates(), whole.estimates())


def test_memory_does_not_grow_with_the_rounds():
    learner = sb.Learner(ADS, window=500)
    traffic = slow_is_better()
    traffic.play(learner, 8000)
    queue = learner._state.late.window.open
    assert len(queue._times) < 2000
    assert sum(len(each.ids) for each in queue._cohorts.values()) < 2000
    assert len(queue.successes) < 500


def test_an_overruled_decision_counts_for_what_was_played_and_an_added_action_starts_blank():
    learner = sb.Learner(ADS, window=10)
    learner.ask_many(4, [0])
    learner.tell(1, {}, instead_of=0)
    learner.tell(1, {1: 3}, instead_of=0, decision=1)
    learner.add_action("new", seen_by=[0])
    learner.ask_many(2, [0])
    learner.tell(0, {"new": 1}, decision=6)
    learner.tell(0, {"new": 1}, decision=6)  # a retry
    learner.add_action("other")
    learner.ask_many(10, ["other"])
    assert learner.estimates()["mean"].tolist()[:3] == pytest.approx([0, 1.5, 0.5])


@pytest.mark.parametrize("policy", sorted(set(BUILT_IN) - {"gradient"}))
def test_every_policy_runs_with_a_window(policy):
    learner = sb.Learner(ADS, policy, 150, (0, 1), window=30)
    Traffic(lambda j, x, t: (0.1, 0.9)[j], lambda j, rng: 5).play(learner, 150)
    assert learner.best == 1


@pytest.mark.parametrize("window", [0, -3, 2.5, True, np.nan, 10**9, "7d", timedelta(7)])
def test_a_bad_window_is_refused(window):
    with pytest.raises(sb.InputError, match="`window` is"):
        sb.Learner(ADS, window=window)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda learner: learner.tell(0, {0: -1}), "above 0"),
        (lambda learner: learner.tell(1, {1: 1}), "never asked for"),
        (lambda learner: learner.tell(0, {0: 1}, decision=3), "from 1 to 2"),
        (lambda learner: learner.tell(0, {0: 2}, decision=1), "already has the success"),
        (lambda learner: learner.tell(0, {0: 1}, sigma=1), "its own sigma"),
        (lambda learner: learner.ask(feedback=ADS), "its own feedback"),
        (lambda learner: sb.Learner(ADS).tell(0, {0: 1}, decision=1), "Without a window"),
        (lambda learner: sb.Learner(STOCK, window=5), "every round has an outcome"),
        (lambda learner: sb.Learner(sb.Feedback.bandit(2, 0.0, exact=True), window=5), "exact readings"),
    ],
)
def test_what_has_no_meaning_is_refused_and_changes_nothing(call, cause):
    learner = sb.Learner(ADS, window=10)
    learner.ask_many(2, [0])
    learner.tell(0, {0: 1}, decision=1)
    before = pickle.dumps(learner)
    with pytest.raises(sb.InputError, match=cause):
        call(learner)
    assert pickle.dumps(learner) == before


PROBLEM = sb.Problem([0.2, 0.5], sb.Feedback.bandit(2, 0.5))


def test_a_simulation_with_a_window_finds_the_slow_action_that_one_without_misses():
    options = {"horizon": 1500, "runs": 3, "sigma": "learn", "environment": [Bernoulli(), Delays([0, 300], "constant")]}
    waiting = sb.simulate(PROBLEM, window=400, **options)["ids"]
    assert waiting.plays.sum(axis=1).tolist() == [1500] * 3
    assert (waiting.plays[:, 1] > 900).all()
    assert waiting.regret_mean < sb.simulate(PROBLEM, **options)["ids"].regret_mean


@pytest.mark.parametrize(("law", "median"), [("exponential", 69.3), ("constant", 100), ("lognormal", 60.7)])
def test_the_delays_follow_their_law(law, median):
    draw = Delays([0, 100], law).modify(sb.environments.world.world_of(PROBLEM, 1)).lateness.draw
    rng = np.random.default_rng(0)
    delays = np.array([draw(1, rng) for _ in range(4000)])
    assert (delays.mean(), np.median(delays)) == pytest.approx((100, median), abs=8)


@pytest.mark.parametrize(
    ("environment", "cause"),
    [
        (None, "Gaussian readings have none"),
        ([Bernoulli(), LossyEdges(0.5)], "would count as 0"),
        (Delays([1] * 3), "2"),
    ],
)
def test_a_simulation_refuses_a_window_that_has_no_meaning(environment, cause):
    with pytest.raises(sb.InputError, match=cause):
        sb.simulate(PROBLEM, environment=environment, window=5)
