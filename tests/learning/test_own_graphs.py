"""A graph for one decision, and readings with their own noise."""

import pickle

import numpy as np
import pytest
from recording import use_recorder

import sidebandit as sb

NAMES = ["a", "b", "c"]
BANDIT = sb.Feedback.bandit(NAMES, 2.0)


def spy(name, sigma):
    """Only this action sees the others."""
    return sb.Feedback([[sigma if name == i else 2.0 if i == j else None for j in NAMES] for i in NAMES], NAMES)


def test_estimates_are_weighed_by_each_reading_s_precision():
    rng, learner, rows = np.random.default_rng(0), sb.Learner(BANDIT), []
    for _ in range(60):
        levels = np.where((rng.random((3, 3)) < 0.5) | np.eye(3, dtype=bool), rng.uniform(0.5, 5, (3, 3)), np.inf)
        feedback = sb.Feedback(levels, rng.permutation(NAMES).tolist())
        action = learner.ask(feedback=feedback)
        noise, own = feedback.sees(action), {action: 7.0} if rng.random() < 0.3 else None
        readings = {name: rng.normal(0, 0.1) for name in noise}
        learner.tell(action, readings, sigma=own)
        rows += [(name, value, (noise | (own or {}))[name] ** -2) for name, value in readings.items()]
    for name, found in learner.estimates().iterrows():
        values, precisions = np.array([row[1:] for row in rows if row[0] == name]).T
        assert found["mean"] == pytest.approx(np.average(values, weights=precisions))
        assert found["se"] == pytest.approx(precisions.sum() ** -0.5)
    assert not learner.status().notes


@pytest.mark.parametrize("name", NAMES)
def test_the_policy_explores_along_this_round_s_links(name):
    assert sb.Learner(BANDIT).ask(feedback=spy(name, 0.1)) == name


def test_only_promised_readings_can_be_missed():
    kept, broken = sb.Learner(sb.Feedback.full(NAMES, 1)), sb.Learner(sb.Feedback.full(NAMES, 1))
    for _ in range(25):
        kept.tell(kept.ask(["a"], feedback=BANDIT), {"a": 0.0})
        broken.tell(broken.ask(["a"], feedback=spy("a", 3.0)), {"a": 0.0, "c": 0.0})
    assert not any("fail to come" in note for note in kept.status().notes)
    assert any("to come: a showed b in 0 of 25 plays." in note for note in broken.status().notes)


def test_late_answers_find_their_graphs_after_a_save():
    learner = sb.Learner(BANDIT)
    for feedback in (spy("a", 0.5), None, spy("a", 4.0)):
        learner.ask(["a"], feedback=feedback)
    learner = pickle.loads(pickle.dumps(learner))
    with pytest.raises(sb.InputError, match=r"differ in the noise.*feedback="):
        learner.tell("a", {"b": 1.0})
    learner.tell("a", {"b": 1.0}, feedback=spy("a", 4.0))
    learner.tell("a", {"c": 1.0})
    with pytest.raises(sb.InputError, match="does not see"):
        learner.tell("a", {"c": 1.0})
    learner.tell("a", {"a": 1.0})
    assert (learner.estimates()["se"].tolist(), learner.pending) == ([2.0, 4.0, 0.5], 0)


def test_an_overruled_decision_shows_what_its_graph_gives_the_play():
    learner = sb.Learner(BANDIT)
    learner.ask(["a"], feedback=spy("b", 0.5))
    learner.tell("b", {"a": 1.0, "c": 1.0})
    assert learner.estimates()["se"].tolist() == [0.5, np.inf, 0.5]


def test_an_estimator_is_given_the_weights(monkeypatch):
    use_recorder(monkeypatch)
    seeing, blind = sb.Learner(BANDIT, drift=True), sb.Learner(BANDIT, "blind-thompson", drift=True)
    for learner in (seeing, blind):
        learner.tell(learner.ask(["a"], feedback=spy("a", 1.0)), {"a": 5.0, "b": 6.0}, sigma={"b": 4.0})
    assert seeing._state.estimator.rows[:, :3].tolist() == [[0, 5, 4], [1, 6, 0.25]]
    assert blind._state.estimator.rows[:, :3].tolist() == [[0, 5, 4]]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda it: it.ask(feedback=[[1]]), "Give a Feedback"),
        (lambda it: it.ask(feedback=sb.Feedback.full(["a", "b"])), "lacks 'c'"),
        (lambda it: it.ask(feedback=sb.Feedback.full([*NAMES, "d"])), "'d'"),
        (lambda it: it.ask(feedback=sb.Feedback.full(NAMES, "learn")), "noise was stated"),
        (lambda it: it.tell("a", {"a": 1}, sigma=0), "above 0"),
        (lambda it: it.tell("a", {"a": 1}, sigma={"a": np.nan}), "sigma for 'a'"),
        (lambda it: it.tell("a", {"a": 1}, sigma=1e-90), "cannot be weighed"),
        (lambda it: it.tell("a", {"b": 1}, sigma=1), "does not see 'b'"),
        (lambda it: it.ask(context={"hour": 1}), "no features"),
        (lambda it: it.tell("a", {"a": 1}, context=[1]), "no features"),
        (lambda it: it.observe_many(["a"], [{"a": 1}], [[1]]), "no features"),
        (lambda _: sb.Learner(BANDIT, "lp-tracking").ask(feedback=BANDIT), "one graph for many rounds"),
        (lambda _: sb.Learner(sb.Feedback.full(2, "learn")).tell(0, {0: 1}, sigma=2), "being learnt"),
        (lambda _: sb.Learner(sb.scenarios.Stock([1, 2], 1, 0.5)).tell(1, 1, sigma=2), "Leave out sigma"),
    ],
)
def test_a_refusal_changes_nothing(call, message):
    learner = sb.Learner(BANDIT)
    before = learner.__getstate__()
    with pytest.raises(sb.InputError, match=message):
        call(learner)
    assert learner.__getstate__() == before
