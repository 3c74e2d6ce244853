import json
import math

import numpy as np
import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.learning.state import State
from sidebandit.scenarios import Bid, Cap, Reserve, Stock
from sidebandit.simulation.python_loop import learner_seed
from sidebandit.simulation.replay import gain
from sidebandit.simulation.results import PolicyResult, reference_of
from sidebandit.tables.history import HistoryFile, read_history

CAP = Cap([1, 2, 4, 8], price=1, cost=0.05)
NEEDS = np.random.default_rng(0).uniform(0.5, 1, 400) * np.repeat([1, 4], 200)
JOBS = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=400), "need": NEEDS})
COMMAND = ["--scenario", "cap", "--levels", "1,2,4,8", "--price", 1, "--cost", 0.05, "--column", "need", "--runs", 1]


def test_each_run_is_a_learner_that_sees_only_what_its_cap_shows():
    found = sb.replay(NEEDS, CAP, runs=1, seed=5, drift=True)
    assert list(found) == ["ids", "ids without drift"]
    for label, drift in zip(found, [True, False], strict=True):
        learner, earned = sb.Learner(CAP, horizon=400, seed=learner_seed(5, 0), drift=drift), 0.0
        cut_off = 0
        for need in NEEDS:
            cap = learner.ask()
            learner.tell(cap, need if need <= cap else math.inf)
            earned += (need <= cap) - 0.05 * cap
            cut_off += need > cap
        assert found.mean_payoffs[label] == pytest.approx(earned / 400)
        assert reference_of(found).cut_off[label] == cut_off / 400
        assert found[label].regret == pytest.approx(0.8 * 400 - earned)
    assert found.best == 4
    assert found.means == pytest.approx([0.45, 0.4, 0.8, 0.6])


@pytest.mark.parametrize(
    ("scenario", "outcome", "shown"),
    [
        (Stock([2, 4, 6], 1, 0.4), 4, {2: math.inf, 4: math.inf, 6: 4}),
        (Cap([2, 4, 6], 1, 0.1), 4, {2: math.inf, 4: 4, 6: 4}),
        (Bid([2, 4, 6], 10), 4, {2: 4, 4: 4, 6: -math.inf}),
        (Reserve([2, 4, 6]), (5, 3), {2: (5, 3), 4: (5, -math.inf), 6: (-math.inf, -math.inf)}),
    ],
)
def test_nothing_beyond_the_played_level_reaches_the_learner(scenario, outcome, shown, monkeypatch):
    told, plays = {}, iter([0, 1, 2] * 2)
    monkeypatch.setattr(State, "ask", lambda *_, **__: next(plays))
    monkeypatch.setattr(State, "apply", lambda _, round_: told.update([round_.outcome]))
    sb.replay([outcome] * 3, scenario, runs=1, drift=True)
    assert told == shown


def test_costs_in_a_table_are_minimised():
    costs = np.repeat([[1.0, 2.0], [5.0, 2.0]], 150, axis=0) + np.random.default_rng(0).normal(0, 0.1, (300, 2))
    found = sb.replay(costs, sb.Feedback.full(2), "thompson", runs=1, minimize=True, drift=True)
    assert found.best == 1
    assert found.means == pytest.approx(costs.mean(axis=0))
    assert 1.49 < found.mean_payoffs["thompson"] < 1.6 < found.mean_payoffs["thompson without drift"]


def test_rows_are_played_in_the_order_of_their_dates():
    expected = sb.replay(NEEDS, CAP, runs=1, drift=True)["ids"].curve
    for frame in (JOBS[::-1], JOBS.sample(frac=1, random_state=0).set_index("date")["need"]):
        with pytest.warns(UserWarning, match="order of their dates"):
            found = sb.replay(frame, CAP, runs=1, column="need", drift=True)
        assert (found["ids"].curve == expected).all()


def test_features_pay_whether_they_are_columns_or_values():
    jobs = JOBS.assign(kind=np.repeat(["small", "large"], 200)).drop(columns="date").sample(frac=1, random_state=0)
    found = sb.replay(jobs, CAP, runs=1, column="need", features=["kind"])
    assert 0.85 < found.mean_payoffs["ids"] <= (0.95 + 0.8) / 2
    assert gain(found, "ids", "ids without features").low > 0
    for values in (jobs["kind"].sort_index(), jobs["kind"].tolist(), jobs[["kind"]].to_numpy()):
        assert sb.replay(jobs["need"], CAP, runs=1, features=values).mean_payoffs == found.mean_payoffs


def test_each_group_is_played_by_itself():
    found = sb.replay(JOBS.assign(queue=[7, 8] * 200), CAP, runs=1, column="need", by="queue", drift=True)
    assert (found[8]["ids"].curve == sb.replay(NEEDS[1::2], CAP, runs=1, drift=True)["ids"].curve).all()


def test_only_levels_that_every_round_settles_take_part():
    needs = np.r_[NEEDS[:200], 4, 4]  # the last two were cut off
    with pytest.warns(UserWarning, match="Left out the levels 8"):
        found = sb.replay(needs, CAP, runs=1, stocked=4, drift=True)
    assert found.means == pytest.approx([200 / 202 - cost for cost in (0.05, 0.1, 0.2)] + [np.nan], nan_ok=True)
    assert found["ids"].plays[0, 3] == 0
    caps = np.r_[np.full(399, 8), 2]
    with pytest.raises(sb.InputError, match="no level beyond 2 has a known payoff"):
        sb.replay(np.where(caps < NEEDS, np.inf, NEEDS), CAP, stocked=caps, drift=True)
    with pytest.raises(sb.InputError, match="only on which side"):
        sb.replay([np.inf, -np.inf] * 5, Bid([2, 4], 10), stocked=[2, 4] * 5, drift=True)


def test_features_are_read_as_they_come(tmp_path):
    rows = ["when;size;kind;need", "2024-01-01 07:00;1,5;Big;1", "2024-02-06 09:30;n/a;big;2", ";;;6"]
    rows += ["2024-01-08 23:00;huge;NA;4", "2024-01-09 00:00;1.200,5;small;5"]
    (path := tmp_path / "jobs.csv").write_text("\n".join(rows))
    past = read_history(HistoryFile(path, "need"), CAP, None, ["size,Kind", "weekday,month,hour"])
    assert past.features == {
        "size": [1.5, None, None, "huge", 1200.5],
        "Kind": ["big", "big", None, "na", "small"],
        "weekday": ["monday", "tuesday", None, "monday", "tuesday"],
        "month": [1, 2, None, 1, 1],
        "hour": [7, 9, None, 23, 0],
    }


@pytest.mark.parametrize(
    ("history", "options", "cause"),
    [
        (JOBS, {"features": ["need"]}, "cannot be a feature"),
        (JOBS, {"features": ["date"]}, "weekday, month or hour"),
        (JOBS, {"features": ["weekdy"]}, "Did you mean 'weekday'"),
        (NEEDS, {"features": ["size"]}, "no columns to name"),
        (NEEDS, {"features": np.zeros((5, 2))}, "one for each round"),
        (NEEDS, {"features": 3}, "names of columns, or values"),
        (NEEDS, {"drift": True, "horizon": 401}, "each is played once"),
        (NEEDS, {"drift": True, "runs": 10**7}, "fewer runs"),
        (NEEDS, {"drift": True, "sigma": "table"}, "learn"),
    ],
)
def test_what_cannot_be_replayed_is_refused(history, options, cause):
    with pytest.raises(sb.InputError, match=cause):
        sb.replay(history, CAP, column="need" if history is JOBS else None, **options)


def test_the_interval_for_a_gain_covers_where_nearby_rounds_are_alike():
    class Two(dict):
        rounds = np.arange(1, 1001)

    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        curve = np.cumsum(0.1 + np.repeat(rng.standard_normal(50), 20))[None]
        found = gain(Two(a=PolicyResult(0 * curve, None), b=PolicyResult(curve, None)), "a", "b")
        covered += found.low < 0.1 < found.high
    assert covered / 400 == pytest.approx(0.95, abs=3 * math.sqrt(0.95 * 0.05 / 400))


def test_the_command_says_that_the_data_moved_and_whether_drift_pays(cli, tmp_path):
    JOBS[::-1].to_csv(path := tmp_path / "jobs.csv", index=False)
    plain = json.loads(cli("replay", path, *COMMAND, "--policy", "thompson", "--json"))
    assert "clearly moved at about row 20" in plain["notes"][0]
    assert "--drift" in plain["notes"][0]
    with pytest.warns(UserWarning, match="clearly moved.*`drift`"):
        sb.replay(NEEDS, CAP, "thompson", runs=1)
    found, expected = (
        json.loads(cli("replay", path, *COMMAND, "--drift", "--json")),
        sb.replay(NEEDS, CAP, runs=1, drift=True),
    )
    assert {label: each["mean_payoff"] for label, each in found["policies"].items()} == expected.mean_payoffs
    text = " ".join(cli("replay", path, *COMMAND, "--drift", "--report", tmp_path / "page.html").split())
    assert "Mean regret over the runs" in (tmp_path / "page.html").read_text()
    assert "without drift" in text
    assert "best fixed cap in hindsight, 4, has a mean payoff of 0.8" in text


@pytest.mark.parametrize(("runs", "expected"), [(200, 200), (None, 10)])
def test_the_runs_that_were_asked_for_are_made(runs, expected):
    assert len(sb.replay(NEEDS[:2], CAP, runs=runs, drift=True)["ids"].regret) == expected


def test_a_horizon_is_not_cut_to_fit_a_group():
    with pytest.raises(sb.InputError, match="fewer than 150: 8"):
        sb.replay(JOBS.assign(queue=[7, 7, 7, 8] * 100), CAP, horizon=150, column="need", by="queue", drift=True)
