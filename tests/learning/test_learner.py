import math
import pickle
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from types import MappingProxyType

import numpy as np
import pandas as pd
import pytest
from support import POLICIES, EpsilonGreedy, draw, play

import sidebandit as sb
from sidebandit.learning import snapshot

FEEDBACK = sb.Feedback([[1, 2, None], [None, 1, None], [None, 0, 1]], ["tea", "coffee", 24], exact=True)
EASY = sb.Problem([0.2, 0.7, 0.4], sb.Feedback.one_sided(["a", "b", "c"], 0.1), (0, 1))
every_policy = pytest.mark.parametrize("policy", [*POLICIES, EpsilonGreedy()])


def easy_learner(policy, **options):
    return sb.Learner(EASY.feedback, policy, bounds=(0, 1), **options)


def state_of(learner):
    return snapshot.take(learner._state).to_bytes()


def test_readings_are_weighted_by_precision_and_an_exact_one_settles_it():
    learner = sb.Learner(FEEDBACK)
    learner.tell("tea", {"coffee": 6.0, "tea": None})
    learner.tell("coffee", {"coffee": 1.0})
    assert learner.estimates().loc["coffee", ["mean", "se"]].tolist() == pytest.approx([2.0, 1.25**-0.5])
    learner.tell("24", {"coffee": 3.0})
    learner.tell("coffee", {"coffee": 100.0})
    assert learner.estimates().loc["coffee", ["mean", "se", "low"]].tolist() == [3.0, 0.0, 3.0]
    assert math.isnan(learner.estimates().loc["tea", "mean"])


@every_policy
@pytest.mark.parametrize(
    ("action", "readings", "message"),
    [
        ("b", {"a": 1.0, "b": np.nan}, "'b' is nan"),
        ("a", {"a": np.inf}, "'a' is inf"),
        ("a", {"a": 1e308}, "'a' is 1e"),
        ("a", {"a": "1"}, "finite number"),
        ("a", 0.5, "Give a dict"),
        ("a", {"a": 1.0, "b": 1.0}, "does not see 'b'"),
        ("bb", {}, "Did you mean 'b'"),
        ("a", {"A": 1.0}, "Did you mean 'a'"),
    ],
)
def test_a_bad_answer_is_refused_and_changes_nothing(policy, action, readings, message):
    learner = easy_learner(policy)
    for known in "ab":  # the quick way is taken only for an action that was told before, and is pending
        learner.tell(learner.ask([known]), {})
        learner.ask([known])
    before = state_of(learner)
    for report in (
        learner.tell,
        learner.observe,
        lambda *pair: learner.observe_many(*zip(("a", {"a": 1}), pair, strict=True)),
    ):
        with pytest.raises(sb.InputError, match=message):
            report(action, readings)
    assert state_of(learner) == before


@pytest.mark.parametrize("minimize", [False, True])
def test_a_dict_of_floats_counts_as_any_other_mapping(minimize):
    quick, usual = (easy_learner("ids", minimize=minimize) for _ in range(2))
    rng = np.random.default_rng(0)
    for _ in range(300):
        action = quick.ask()
        assert usual.ask() == action
        action = action if rng.random() < 0.9 else "c"
        readings = {name: rng.normal(0.5, 0.1) for name in EASY.feedback.sees(action) if rng.random() < 0.8}
        quick.tell(action, readings)
        usual.tell(action, MappingProxyType(readings))
    assert pickle.dumps(quick) == pickle.dumps(usual)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda learner: learner.ask(available=[]), "No action is available"),
        (lambda learner: learner.ask(available="a"), "Give a list"),
        (lambda learner: learner.ask_many(-1), "count is -1"),
        (lambda learner: learner.expire("c"), "No play of action 'c' is pending"),
        (lambda learner: learner.tell("a", {}, instead_of="c"), "No play of action 'c' is pending"),
        (lambda learner: learner.add_action("a"), "repeated"),
        (lambda learner: learner.add_action("d", sees=["a"]), "Nothing sees action 'd'"),
        (lambda learner: learner.add_action("d", sees={"d": -1}), "above 0"),
        (lambda learner: learner.add_action("\ud800"), "not valid Unicode"),
        (lambda learner: learner.observe_many(["a"], 3), "Give a list"),
        (lambda learner: learner.estimates(95), "`confidence` is 95"),
        (lambda learner: sb.Learner(FEEDBACK, "elimination"), "needs bounds"),
        (lambda learner: sb.Learner(FEEDBACK, "gradient"), "needs the stock scenario"),
        (lambda learner: sb.Learner(FEEDBACK).add_action("d"), "noise levels differ"),
        (lambda learner: sb.Learner(sb.Feedback.bandit(1)).retire_action(0), "the last one"),
    ],
)
def test_other_bad_calls(call, message):
    learner = easy_learner("ids")
    before = state_of(learner)
    with pytest.raises(sb.InputError, match=message):
        call(learner)
    assert state_of(learner) == before


@every_policy
def test_an_action_that_earlier_data_miss_gets_tried(policy):
    learner = sb.Learner(sb.Feedback.bandit(3, 0.1), policy, bounds=(0, 1))
    learner.observe_many([0, 1] * 200, [{0: 0.9}, {1: 0.8}] * 200)
    assert 2 in play(learner, sb.Problem([0.9, 0.8, 0.1], sb.Feedback.bandit(3, 0.1)), 20)


@every_policy
def test_a_better_action_added_late_wins_and_the_evidence_stays(policy):
    learner = easy_learner(policy)
    play(learner, EASY, 1000)
    before = learner.estimates()[["plays", "mean", "se"]]
    learner.add_action("d", sees={"d": 0.1, "a": 0.05})
    pd.testing.assert_frame_equal(learner.estimates()[["plays", "mean", "se"]].iloc[:3], before)
    sigma = np.pad(EASY.feedback.sigma, (0, 1), constant_values=np.inf)
    sigma[3] = [0.05, np.inf, np.inf, 0.1]
    grown = sb.Problem([*EASY.means, 0.95], sb.Feedback(sigma, learner.actions))
    assert play(learner, grown, 1500)[-300:].count("d") > 250


def test_old_readings_keep_their_weight_beside_a_sharper_new_observer():
    learner = sb.Learner(sb.Feedback.bandit(["a"], 2.0))
    learner.observe("a", {"a": 5.0})
    learner.add_action("b", sees={"a": 1.0, "b": 1.0})
    learner.observe("b", {"a": 0.0})
    assert learner.estimates().loc["a", ["mean", "se"]].tolist() == pytest.approx([1.0, 1.25**-0.5])


@every_policy
def test_an_unavailable_or_retired_action_is_not_returned(policy):
    learner = easy_learner(policy)
    play(learner, EASY, 600)
    assert "b" not in learner.ask_many(5, available=["a", "c"])
    assert play(learner, EASY, 50).count("b") > 25
    learner.retire_action("b")
    assert "b" not in play(learner, EASY, 300)
    assert learner.best == "c"
    learner.add_action("b")
    assert play(learner, EASY, 400)[-100:].count("b") > 50


@every_policy
def test_it_learns_while_the_available_actions_keep_changing(policy):
    problem, rng = sb.Problem([0.1, 0.2, 0.9, 0.3], sb.Feedback.bandit(4, 0.05)), np.random.default_rng(0)
    learner = sb.Learner(problem.feedback, policy, bounds=(0, 1))
    for round_ in range(400):
        action = learner.ask(available=range(3 + round_ % 2))
        learner.tell(action, draw(problem, action, rng))
    assert learner.best == 2


@every_policy
def test_answers_in_reverse_order_and_a_repeat_give_the_same_estimates(policy):
    forward, backward, rng = easy_learner(policy), easy_learner(policy), np.random.default_rng(0)
    answers = [(key, action, draw(EASY, action, rng)) for key, action in enumerate(forward.ask_many(100))]
    assert backward.ask_many(100) == [action for _, action, _ in answers]
    assert backward.pending == 100
    for learner, order in ((forward, answers), (backward, [*answers[::-1], answers[40]])):
        for key, action, readings in order:
            learner.tell(action, readings, key=key)
    pd.testing.assert_frame_equal(forward.estimates(), backward.estimates())
    assert (backward.pending, backward.estimates()["plays"].sum()) == (0, 100)


@every_policy
def test_eight_threads_keep_exact_counts(policy):
    learner = easy_learner(policy)
    with ThreadPoolExecutor(8) as pool:
        played = Counter(
            action for run in pool.map(lambda seed: play(learner, EASY, 1000, seed), range(8)) for action in run
        )
    assert (played.total(), learner.pending) == (8000, 0)
    assert Counter(learner.estimates()["plays"].to_dict()) == played


@every_policy
def test_minimising_costs_mirrors_maximising_payoffs(policy):
    gains, costs = easy_learner(policy), sb.Learner(EASY.feedback, policy, bounds=(-1, 0), minimize=True)
    rng = np.random.default_rng(0)
    for _ in range(200):
        action = gains.ask()
        assert costs.ask() == action
        gains.tell(action, readings := draw(EASY, action, rng))
        costs.tell(action, {name: -value for name, value in readings.items()})
    pd.testing.assert_series_equal(costs.estimates()["low"], -gains.estimates()["high"], check_names=False)
    assert costs.best == gains.best


@pytest.mark.parametrize("policy", ["ids", "thompson", "ucb", "lp-tracking"])
def test_a_reading_that_never_comes_does_not_hold_a_policy_up(policy):
    learner = sb.Learner(sb.Feedback.bandit(3, 0.1), policy)
    for _ in range(1000):
        learner.tell(action := learner.ask(), {action: action / 2} if action else {})
    assert learner.estimates().loc[2, "plays"] > 800


def test_overruling_and_expiring_close_the_right_plays():
    learner = sb.Learner(sb.Feedback.bandit(4))
    assert learner.ask() == 0
    learner.tell(3, {3: 1.0})
    first, second = learner.ask_many(2)
    learner.tell(3, {3: 1.0}, instead_of=second)
    learner.expire(first)
    assert (learner.pending, learner.estimates()["plays"].tolist()) == (0, [0, 0, 0, 2])


def test_learnt_noise_comes_to_the_sample_deviation():
    learner, readings = sb.Learner(sb.Feedback.bandit(1, "learn")), np.random.default_rng(0).normal(1e6, 3, 2000)
    learner.observe_many([0] * 2000, [{0: value} for value in readings])
    assert learner.estimates().loc[0, "se"] == pytest.approx(readings.std(ddof=1) / math.sqrt(2000))


@pytest.mark.parametrize("policy", ["ids", "thompson", "ucb"])
def test_readings_that_are_all_alike_bring_no_certainty(policy):
    learner, rng = sb.Learner(sb.Feedback.bandit(2, "learn"), policy), np.random.default_rng(0)
    for _ in range(20):
        learner.tell(action := learner.ask(), {action: 0.0})
    assert (learner.estimates()["se"] == np.inf).all()
    for round_ in range(3000):
        action = learner.ask()
        learner.tell(action, {action: float(round_ > 30 * action and rng.random() < (0.1, 0.3)[action])})
    assert learner.best == 1


def test_series_are_paired_by_their_index_and_a_frame_of_one_column_is_read():
    stocked, sold = pd.Series([10, 30], ["mon", "tue"]), pd.Series([25, 5], ["tue", "mon"])
    learner = sb.Learner(sb.scenarios.Stock([10, 30], 1, 0))
    learner.observe_many(stocked, sold.to_frame())
    assert learner.estimates()["mean"].tolist() == [7.5, 15]
    with pytest.raises(sb.InputError, match="different indexes"):
        learner.observe_many(stocked, sold.rename({"mon": "wed"}))
