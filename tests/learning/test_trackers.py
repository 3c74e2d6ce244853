"""A learner and an experiment with features or drift, as their users meet them."""

import copy

import numpy as np
import pandas as pd
import pytest
from recording import use_recorder

import sidebandit as sb

NAMES = ["a", "b"]
BANDIT, FULL = sb.Feedback.bandit(NAMES), sb.Feedback.full(NAMES, 0.2)


@pytest.mark.parametrize("policy", ["elimination", "ucb-lp", "lp-tracking", "exp3g", "gradient", "track-and-stop"])
def test_a_policy_that_needs_fixed_means_is_refused(policy, tmp_path):
    with pytest.raises(sb.InputError, match="cannot follow features or drift"):
        sb.Learner(BANDIT, policy, 100, (0, 1), drift=True)
    with pytest.raises(sb.InputError, match="cannot follow"):
        sb.Experiment.create(tmp_path / "x.db", "x", BANDIT, policy, 100, (0, 1), features=2)
    assert not list(tmp_path.iterdir())


def test_history_reaches_the_model_in_order_with_its_contexts(monkeypatch):
    use_recorder(monkeypatch)
    learner = sb.Learner(sb.scenarios.Stock([2, 4], 1, 0.4), features=["hour", "day"])
    sales = pd.Series([1, 3, 1], list("xyz"))
    contexts = pd.DataFrame({"other": 0, "day": ["mon", None, "tue"], "hour": [30, 20, 10]}, list("zyx"))
    for wrong, message in [
        (None, "context is missing"),
        (contexts.drop(columns="day"), "column for each of: 'day'"),
        ([[1, "mon"]], "1 contexts for 3 answers"),
        ([[1, "mon"], [2, "tue"], [np.inf, "wed"]], "Answer 3: The feature 'hour'"),
    ]:
        with pytest.raises(sb.InputError, match=message):
            learner.observe_many(None, sales, wrong)
    learner.observe_many(None, sales, contexts)
    learner.add_action(3)
    assert learner._state.estimator.rows[:, [1, 3]].tolist() == [[1, 10], [3, 20], [1, 30]]


def test_an_estimator_that_refuses_a_new_action_leaves_all_as_it_was(monkeypatch):
    def refuse(*_):
        raise sb.InputError("No.")

    learner = sb.Learner(FULL, drift=True)
    learner.tell(learner.ask(), {"a": 1, "b": 0})
    before = learner.__getstate__()
    monkeypatch.setattr(type(learner._state.estimator), "carry_over", refuse)
    with pytest.raises(sb.InputError, match="No"):
        learner.add_action("c")
    assert learner.__getstate__() == before


def swapped(t, rng):
    """The better action changes at round 240."""
    return dict(zip(NAMES, np.roll([1.0, 0.0], t >= 240) + rng.normal(0, 0.2, 2), strict=True))


def test_with_drift_the_status_is_of_the_present(tmp_path):
    rng, learner = np.random.default_rng(0), sb.Learner(FULL, drift=True)
    for t in range(300):
        learner.tell(learner.ask(), swapped(t, rng))
    learner.save(tmp_path / "saved.json")
    loaded, status = sb.Learner.load(tmp_path / "saved.json"), learner.status()
    assert (status.best, learner.best) == ("b", "b")
    assert status.estimates["mean"].tolist() == pytest.approx([0, 1], abs=0.25)
    assert not any("noisier" in note for note in status.notes)
    assert not any("do not change" in sentence for sentence in status.assumptions)
    for t in range(20):
        readings = swapped(t, rng)
        for each in (learner, loaded):
            each.tell(each.ask(), readings)
    assert loaded.__getstate__() == learner.__getstate__()


@pytest.mark.filterwarnings("ignore:Readings are far noisier")
def test_without_drift_moved_data_are_never_settled(tmp_path):
    """Each of an experiment's handles, new or old, sees what one learner does."""
    rng, learner = np.random.default_rng(0), sb.Learner(FULL)
    handles = [sb.Experiment.create(tmp_path / "x.db", "x", FULL), sb.Experiment.open(tmp_path / "x.db", "x")]
    for t, decision in enumerate(handles[0].ask_many(300, ["a"])):
        assert t != 240 or learner.status().settled
        learner.tell("a", readings := swapped(t, rng))
        handles[t % 5 == 0].tell(decision, readings)
    learner.save(tmp_path / "saved.json")
    expected = learner.status().notes
    assert "clearly moved" in expected[-1]
    for each in (*handles, sb.Experiment.open(tmp_path / "x.db", "x"), sb.Learner.load(tmp_path / "saved.json")):
        assert (each.status().notes, each.status().settled) == (expected, False)


def test_exploring_plays_the_worse_action_as_often_as_was_asked():
    learner, rounds = sb.Learner(BANDIT, explore=0.2), 2_000
    learner.observe_many(NAMES, [{"a": 100}, {"b": 0}])
    assert learner.ask_many(rounds).count("b") == pytest.approx(0.2 * rounds, abs=4 * np.sqrt(0.16 * rounds))
    assert learner.pending == rounds


def test_a_loaded_learner_with_features_goes_on_to_the_last_digit():
    rng, learners = np.random.default_rng(0), [sb.Learner(sb.scenarios.Stock([2, 4, 6, 8], 1, 0.4), features=2)]
    for t in range(60):
        context = [rng.random(), "uv"[t % 2]]
        sales = min(8, rng.poisson(1 + 7 * context[0]))
        for learner in learners:
            learner.observe(8, sales, context)
        if t == 50:
            learners.append(copy.deepcopy(learners[0]))
    assert learners[0].__getstate__() == learners[1].__getstate__()
