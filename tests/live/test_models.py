"""Contexts, graphs and chances in an experiment's log, and the model that follows from it."""

import json

import numpy as np
import pandas as pd
import pytest
from recording import use_recorder

import sidebandit as sb
from sidebandit.live import checkpoints
from sidebandit.live.storage.log import Log
from sidebandit.tables.writing import write_table

NAMES, FEATURES = ["a", "b", "c"], ["hour", "action"]
BANDIT, FULL = sb.Feedback.bandit(NAMES, 1), sb.Feedback.full(NAMES, 0.5)
STOCK = sb.scenarios.Stock([2, 4, 6], 1, 0.4)


@pytest.fixture(autouse=True)
def recorder(monkeypatch):
    use_recorder(monkeypatch)
    monkeypatch.setattr(checkpoints, "EVENTS_APART", 10)


def learnt(experiment):
    with experiment._journal.reading() as state:
        return state.estimator.rows


def play(handles, rounds):
    """Each call on another handle. Returns the actions."""
    rng, actions = np.random.default_rng(1), []
    for t in range(rounds):
        context = {"hour": t, "action": ["=1+1", "007", None, 2.5][t % 4]}
        feedback, sigma = FULL if t % 3 == 0 else None, 3.0 if t % 5 == 0 else None
        asker, teller = handles[t % len(handles)], handles[t // 2 % len(handles)]
        asked = asker.ask(context=context, feedback=feedback)
        actions.append(action := getattr(asked, "action", asked))
        readings = {name: round(rng.normal(0, 0.3), 3) for name in (feedback or BANDIT).sees(action)}
        teller.tell(asked, readings, sigma=sigma, **{"context": context} if isinstance(teller, sb.Learner) else {})
    return actions


def test_several_handles_decide_and_learn_as_one_learner(database, monkeypatch):
    stores, store = [], Log.store_checkpoints
    monkeypatch.setattr(Log, "store_checkpoints", lambda *given: stores.append(store(*given)))
    first = sb.Experiment.create(database, "x", BANDIT, features=FEATURES, explore=0.3)
    handles = [first, sb.Experiment.open(database, "x"), sb.Experiment.open(database, "x")]
    learner = sb.Learner(BANDIT, features=FEATURES, explore=0.3)
    learner._state.restart(np.random.default_rng([0, 1]))
    assert play(handles, 32) == play([learner], 32)
    for handle in [*handles, sb.Experiment.open(database, "x")]:
        np.testing.assert_array_equal(learnt(handle), learner._state.estimator.rows)
    assert len(stores) == 7  # at the first of 65 events, and at every tenth after it
    assert first.rebuild()

    asks = first.to_frame().query("kind == 'ask'")
    was_drawn = ["proposed" in json.loads(text) for text in asks["details"]]
    assert any(was_drawn)
    assert asks["chance"].tolist() == [1 if t % 3 == 0 else 0.15 if was_drawn[t] else 0.7 for t in range(32)]


def test_corrections_expiry_and_new_actions_reach_every_handle(database):
    one = sb.Experiment.create(database, "x", BANDIT, features=1)
    other = sb.Experiment.open(database, "x")
    first, second = one.ask(["a"], context=[1]), one.ask(["b"], context=[2], feedback=FULL)
    one.tell(first, {"a": 5}, sigma=2)
    one.expire(second)
    other.tell(second, {"c": 6})
    with pytest.raises(sb.InputError, match="with other noise"):
        other.tell(first, {"a": 5})
    other.tell(first, {"a": 7}, correct=True)
    assert learnt(one).tolist() == [[0, 7, 0.25, 1], [2, 6, 4, 2]]
    other.tell(first, {"a": 7}, correct=True, sigma=1)
    other.add_action("d", sees={"d": 1, "c": 0.25})  # which changes the unit of c's weights
    one.observe("d", {"d": 8}, [3])
    np.testing.assert_array_equal(learnt(other), [[0, 7, np.nan, 1], [2, 6, 0.25, 2], [3, 8, np.nan, 3]])
    assert one.status().estimates["se"].tolist() == [1, np.inf, 0.5, 1]
    assert one.rebuild()


def test_a_key_is_for_one_context(tmp_path):
    experiment = sb.Experiment.create(tmp_path / "x.db", "x", BANDIT, features=["hour", "day"])
    decision = experiment.ask(key="k", context={"hour": 1, "day": np.nan})
    assert experiment.ask(key="k", context={"day": None, "hour": 1.0}) == decision
    for other in ({"context": [2, None]}, {"context": [1, None], "feedback": FULL}):
        with pytest.raises(sb.InputError, match="another context or feedback"):
            experiment.ask(key="k", **other)
    with pytest.raises(sb.InputError, match="context is missing"):
        experiment.ask()
    assert experiment.status().asked == 1


@pytest.mark.parametrize("ending", ["", ".csv", ".xlsx", ".parquet"])
def test_an_export_comes_back_whole(ending, tmp_path):
    first, second = (sb.Experiment.create(tmp_path / "x.db", name, BANDIT, features=FEATURES) for name in "xy")
    play([first], 8)
    table = log = first.to_frame()
    asks = log[log["kind"] == "ask"]
    assert asks["hour"].tolist() == list(range(8))
    assert asks["context.action"].fillna("").tolist() == ["=1+1", "007", "", "2.5"] * 2
    if ending:
        write_table(log, table := tmp_path / f"log{ending}")
    assert (second.import_table(table).new, second.import_table(table).known) == (8, 8)
    np.testing.assert_array_equal(learnt(second), learnt(first))
    assert second.to_frame()["context.action"].dropna().unique().tolist() == ["=1+1", "007", "2.5"]


def test_a_table_s_feature_columns_are_imported(tmp_path):
    experiment = sb.Experiment.create(tmp_path / "x.db", "x", STOCK, features=["warmth", "sky"], drift=True)
    (file := tmp_path / "sales.csv").write_text(
        "Date;Sold;Warmth;Sky\n2024-05-04;3;20,5;sun\n2024-05-03;;9;fog\n\n2024-05-02;4;;\n2024-05-01;5;n/a;rain\n"
    )
    assert experiment.import_table(file, column="sold").new == 3
    np.testing.assert_array_equal(learnt(experiment)[:, [1, 3]], [[5, np.nan], [4, np.nan], [3, 20.5]])  # oldest first
    assert experiment.to_frame()["sky"].fillna("").tolist() == ["", "rain", "", "sun"]

    frame = pd.DataFrame(
        {"date": ["2024-05-04", "2024-04-01"], "sold": [3, 1], "warmth": [21, 2], "sky": ["sun", "07"]}
    )
    done = experiment.import_table(frame, column="sold")
    assert (done.new, done.changed) == (1, 1)
    np.testing.assert_array_equal(learnt(experiment)[[0, 3]][:, [1, 3]], [[1, 2], [3, 21]])  # by date
    assert "07" in experiment.to_frame()["sky"].tolist()
    with pytest.raises(sb.InputError, match="warmth"):
        experiment.import_table(frame.drop(columns="warmth"), column="sold")
