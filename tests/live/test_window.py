"""An experiment with a window: silence counts as 0 once it has passed, and the log stays the truth."""

import time
from datetime import timedelta

import numpy as np
import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.live.experiment import definition_of

HOUR = 3600.0
ADS = sb.Feedback.bandit(["a", "b"])


class Clock:
    now = 1.7e9

    def wait(self, hours):
        self.now += hours * HOUR


@pytest.fixture
def clock(monkeypatch):
    clock = Clock()
    monkeypatch.setattr(time, "time", lambda: clock.now)
    return clock


@pytest.fixture
def create(tmp_path, clock):
    def create(feedback=ADS, name="ads", window="10h", **options):
        return sb.Experiment.create(tmp_path / "ads.db", name, feedback, window=window, **options)

    return create


def means(experiment, **options):
    return experiment.status(**options).estimates["mean"].tolist()


@pytest.mark.parametrize(
    "window",
    [timedelta(hours=36), pd.Timedelta("36h"), np.timedelta64(36, "h"), 129_600, "129600", "1.5d", "1 Day 12 hours"],
)
def test_a_window_is_a_time_in_any_spelling(create, window):
    assert definition_of(create(window=window)).window.length == 36 * HOUR


@pytest.mark.parametrize("window", [0, -1, True, np.nan, np.inf, "", "d", "7x", "1M", "-7d", "7,5d", "9999w", [7]])
def test_a_bad_window_is_refused(create, window):
    with pytest.raises(sb.InputError, match=r"`window` is .* such as 7d"):
        create(window=window)


def test_silence_counts_once_the_window_has_passed_with_no_call_between(create, clock):
    experiment = create()
    experiment.ask_many(10, ["a"])
    experiment.tell(3, {"a": 5})
    status = experiment.status()
    assert (status.told, status.pending, len(status.pending_decisions)) == (1, 9, 9)
    assert status.estimates["high"]["a"] == np.inf
    clock.wait(10)
    status = experiment.status()
    assert (status.told, status.pending, status.expired, status.pending_decisions) == (10, 0, 0, ())
    assert status.estimates["mean"]["a"] == pytest.approx(0.5)
    assert experiment.rebuild()


def test_amendments_and_late_answers_give_the_plain_average(create, clock):
    experiment = create(sb.Feedback.full(["a", "b"]))
    experiment.ask_many(11)
    experiment.tell(1, {"a": 0})
    experiment.tell(2, {"a": 2})
    experiment.tell(3, {"a": 100})
    experiment.tell(4, {"a": 100})
    experiment.expire(11)
    clock.wait(5)
    experiment.tell(1, {"a": 1})
    experiment.tell(2, {"b": 7})
    experiment.tell(2, {"a": 2})  # a retry
    with pytest.raises(sb.InputError, match="already has the answer"):
        experiment.tell(2, {"a": 3})
    clock.wait(6)
    assert means(experiment) == pytest.approx([20.3, 0.7])
    experiment.tell(3, {"a": 4}, correct=True)
    experiment.withdraw(4)
    experiment.tell(2, {"a": 2, "b": 3}, correct=True)
    assert means(experiment) == pytest.approx([0.7, 0.3])
    experiment.tell(5, {"a": 8})  # after its window
    experiment.ask_many(10)
    clock.wait(11)
    assert means(experiment) == pytest.approx([15 / 20, 3 / 20])
    assert experiment.status().expired == 1
    assert experiment.rebuild()


def test_the_silent_cannot_be_expired_in_bulk_or_once_they_count(create, clock):
    experiment = create()
    experiment.ask()
    clock.wait(11)
    with pytest.raises(sb.InputError, match="only the successes"):
        experiment.expire(older_than=0)
    with pytest.raises(sb.InputError, match="counts as 0"):
        experiment.expire(1)


@pytest.mark.parametrize("options", [{}, {"drift": True}, {"features": ["side"], "explore": 0.2}], ids=str)
def test_processes_that_take_turns_decide_as_one_and_a_later_rebuild_agrees(
    create, clock, tmp_path, options, monkeypatch
):
    monkeypatch.setattr("sidebandit.live.checkpoints.EVENTS_APART", 25)
    alone = create(name="alone", **options)
    shared = [create(**options), sb.Experiment.open(tmp_path / "ads.db", "ads")]
    rng = np.random.default_rng(0)
    due = {}
    for t in range(70):
        clock.wait(rng.uniform(-0.1, 1))  # machines' clocks disagree
        context = {"side": "lr"[t % 2]} if "features" in options else None
        decision = alone.ask(context=context)
        assert shared[rng.integers(2)].ask(context=context) == decision
        if rng.random() < 0.4:
            due.setdefault(t + rng.integers(30), []).append(decision)
        for id, action in due.pop(t, ()):
            alone.tell(id, {action: 1})
            shared[rng.integers(2)].tell(id, {action: 1})
        if t % 20 == 0:
            shared[0].status()
    clock.wait(100)
    expected = alone.status().estimates
    pd.testing.assert_frame_equal(sb.Experiment.open(tmp_path / "ads.db", "ads").status().estimates, expected)
    assert shared[1].rebuild()
    pd.testing.assert_frame_equal(shared[0].status().estimates, expected)


def test_earlier_decisions_say_nothing_of_an_action_that_is_added(create, clock):
    experiment = create()
    experiment.ask_many(6, ["a"])
    experiment.add_action("c", seen_by=["a"])
    last = experiment.ask_many(4, ["a"])[-1]
    experiment.tell(last, {"c": 1})
    clock.wait(11)
    assert means(experiment)[2] == pytest.approx(0.25)
    assert experiment.rebuild()


def test_an_export_holds_the_silence_and_no_young_success(create, clock, tmp_path):
    experiment = create(explore=0.5)
    old = experiment.ask_many(60)
    for id, action in old[::4]:
        experiment.tell(id, {action: 1})
    clock.wait(11)
    for id, action in experiment.ask_many(5):
        experiment.tell(id, {action: 100})
    expected = [np.mean([id % 4 == 1 for id, action in old if action == name]) for name in "ab"]
    path = tmp_path / "log.csv"
    experiment.to_frame().to_csv(path, index=False)

    for window in (None, "1d"):
        other = create(name=f"copy {window}", window=window)
        assert other.import_table(path).new == 60
        assert means(other) == pytest.approx(expected)
        other.undo_import()
        assert np.isnan(means(other)).all()
    assert experiment.import_table(path).new == 0
    for log in (experiment, path):
        found = sb.evaluate(log, None, "a")
        assert 0 < found.value < 1
        assert "last 5 decisions" in " ".join(found.notes)


def test_a_blank_in_history_is_silence(create):
    experiment = create()
    experiment.import_table(pd.DataFrame({"action": ["a"] * 4, "a": [1, None, None, None]}))
    experiment.observe_many(["b", "b"], [{"b": 1}, {}])
    assert means(experiment) == pytest.approx([0.25, 0.5])
