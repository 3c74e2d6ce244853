import pickle

import numpy as np
import pytest
from support import POLICIES, STEAK, STOCK

import sidebandit as sb

F = sb.Feedback


def clicks(action, successes, plays):
    return [{action: float(play * successes % plays < successes)} for play in range(plays)]


def with_history(player, context=None, sign=1):
    """So far action 0 has a rate of 30%, and action 1 of 5%."""
    pairs = zip(clicks(0, 120, 400), clicks(1, 20, 400), strict=True)
    readings = [{action: sign * value} for pair in pairs for each in pair for action, value in each.items()]
    player.observe_many([0, 1] * 400, readings, context and [context] * 800)
    return player


@pytest.mark.parametrize("policy", POLICIES)
def test_nothing_is_settled_that_pending_successes_could_overturn(policy):
    learner = with_history(sb.Learner(F.bandit(2), policy, bounds=(0, 1)))
    learner.ask_many(3, [1])
    assert learner.status().settled
    learner.ask_many(150, [1])  # 173 of 553 would be 31%
    status = learner.status()
    assert (status.best, status.settled, status.rivals) == (0, False, (1,))
    assert "pending answers could still overturn" in status.notes[-1]


@pytest.mark.parametrize(
    ("sigma", "options", "context"),
    [
        (0.35, {}, None),
        (None, {"minimize": True}, None),
        (None, {"drift": True}, None),
        (None, {"features": ["shop"]}, {"shop": "north"}),
    ],
)
@pytest.mark.parametrize("action", [0, 1])
def test_it_holds_for_either_action_and_any_model_until_the_answers_are_given_up(sigma, options, context, action):
    learner = with_history(sb.Learner(F.bandit(2, sigma), **options), context, -1 if "minimize" in options else 1)
    learner.ask([action], context=context)
    assert learner.status(0.1, context=context).settled
    count = 400 if action else 3000
    learner.ask_many(count, [action], context=context)
    assert not learner.status(0.0, context=context).settled
    for _ in range(count):
        learner.expire(action)
    assert learner.status(0.1, context=context).settled


def test_the_shortfall_grows_by_what_the_worst_answers_would_move_the_means():
    learner = sb.Learner(F.bandit(2))
    learner.observe_many([0] * 100 + [1] * 100, clicks(0, 30, 100) + clicks(1, 20, 100))
    before = learner.status().shortfall
    learner.ask_many(50, [0])
    learner.ask_many(25, [1])
    assert learner.status().shortfall - before == pytest.approx((30 / 100 - 30 / 150) + (45 / 125 - 20 / 100))


@pytest.mark.parametrize("options", [{}, {"drift": True}, {"features": ["shop"]}])
def test_a_scenario_settles_with_tomorrows_order_pending_but_not_with_years_of_them(options):
    learner = sb.Learner(STOCK, **options)
    context = {"shop": "north"} if "features" in options else None
    learner.observe_many(None, np.random.default_rng(0).permutation(STEAK)[:300], context and [context] * 300)
    tolerance = learner.status(context=context).shortfall + 0.5
    learner.ask([28], context=context)
    assert learner.status(tolerance, context=context).settled
    learner.ask_many(600, [28], context=context)
    assert not learner.status(tolerance, context=context).settled


def serve(learner, rounds, rates, is_answered):
    rng = np.random.default_rng(0)
    for round_ in range(rounds):
        action = learner.ask([round_ % 2])
        value = float(rng.random() < rates[action])
        if is_answered(action, value, rng):
            learner.tell(action, {action: value})
    return learner


@pytest.mark.parametrize("drift", [False, True])
def test_a_service_that_loses_a_fifth_of_its_answers_settles_but_not_over_a_new_batch(drift):
    learner = serve(sb.Learner(F.bandit(2), drift=drift), 3000, [0.5, 0.3], lambda *each: each[2].random() > 0.2)
    learner = pickle.loads(pickle.dumps(learner))
    assert learner.status().settled  # though 300 failures and 300 successes would overturn it
    learner.ask_many(500, [0])
    learner.ask_many(500, [1])
    assert not learner.status().settled


def test_successes_that_stay_away_from_one_action_are_not_taken_for_lost_answers():
    learner = serve(sb.Learner(F.bandit(2)), 6000, [0.02, 0.03], lambda action, value, _: not (action and value))
    assert learner.estimates()["gap_low"][1] > -0.01
    assert (learner.best, learner.status().settled) == (0, False)
    for _ in range(learner.pending):
        learner.expire(1)
    assert learner.status().settled


def test_an_experiment_agrees_with_a_learner_in_any_process(tmp_path):
    learner = with_history(sb.Learner(F.bandit(2)))
    with with_history(sb.Experiment.create(tmp_path / "x.db", "x", F.bandit(2))) as experiment:
        for player in (learner, experiment):
            player.ask_many(150, [1])
    with sb.Experiment.open(tmp_path / "x.db", "x") as experiment:
        assert 0 < experiment.status().shortfall == pytest.approx(learner.status().shortfall)
        assert experiment.rebuild()
        experiment.expire(older_than=0)
        assert experiment.status().settled


def test_track_and_stop_reads_on_until_a_few_lost_answers_cannot_matter():
    learner, rng = sb.Learner(F.bandit(2, 0.1), "track-and-stop"), np.random.default_rng(0)
    learner.ask_many(20, [1])
    for _ in range(1500):
        learner.tell(action := learner.ask(), {action: rng.normal(1 - action, 0.1)})
    assert (learner.status().settled, learner.pending) == (True, 20)
