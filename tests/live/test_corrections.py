"""A correction goes back only to a checkpoint, and ends where reading the whole log would."""

import math
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from recording import use_recorder

import sidebandit as sb
from sidebandit.learning import container, snapshot
from sidebandit.live import checkpoints, events
from sidebandit.live.experiment import together

NAMES = ["a", "b", "c"]
SOURCES = {
    "stated": sb.Feedback.full(NAMES, 0.5),
    "learnt": sb.Feedback.full(NAMES, "learn"),
    "exact": sb.Feedback.full(NAMES, 0, exact=True),
    "stock": sb.scenarios.Stock([2, 4, 6], 1, 0.4),
}


@pytest.fixture(autouse=True)
def close_checkpoints(monkeypatch):
    monkeypatch.setattr(checkpoints, "EVENTS_APART", 4)


@pytest.fixture
def redone(monkeypatch):
    """The events that were read again."""
    numbers, redo = [], events.apply_event
    monkeypatch.setattr(events, "apply_event", lambda state, event: (numbers.append(event.number), redo(state, event)))
    return numbers


def answer(source, rng):
    """Some readings fail to come, and some levels are off the grid."""
    if isinstance(source, sb.Feedback):
        return {"readings": {name: rng.normal() for name in NAMES if rng.random() < 0.8}, "played": rng.choice(NAMES)}
    level = int(rng.integers(2, 7))
    return {"readings": min(level, rng.poisson(4)), "played": level}


def grown(database, decisions):
    experiment = sb.Experiment.create(database, "x", sb.Feedback.full(1), "ucb")
    for value in range(1, decisions + 1):
        experiment.tell(experiment.ask(), {0: value})
    return experiment


def state_of(experiment):
    with experiment._journal.reading() as state:
        return snapshot.take(state).to_bytes()


@pytest.mark.parametrize(("name", "drift"), [*((name, False) for name in SOURCES), ("stated", True)])
def test_random_corrections_equal_a_rebuild(name, drift, tmp_path, monkeypatch):
    use_recorder(monkeypatch)
    source, rng, told = SOURCES[name], np.random.default_rng(0), []
    first = sb.Experiment.create(tmp_path / "x.db", "x", source, "ucb", drift=drift)
    handles = [first, sb.Experiment.open(tmp_path / "x.db", "x")]
    for _ in range(3):
        for _ in range(12):
            asker, teller, corrector = rng.choice(handles, 3)
            decisions = asker.ask_many(2)
            if rng.random() < 0.3:
                teller.expire(decisions[0])
            for decision in decisions[::-1]:
                teller.tell(decision, **answer(source, rng))
                told.append(decision)
            if rng.random() < 0.5:
                corrector.tell(told[-min(len(told), rng.geometric(0.15))], **answer(source, rng), correct=True)
        watched = state_of(first)
        assert first.rebuild()
        assert state_of(first) == watched


def test_a_correction_reads_in_proportion_to_the_answer_s_age(database, redone):
    experiment, total = grown(database, 150), 150 * 151 / 2
    for decision in (150, 140, 110, 1, 149, 125):
        redone.clear()
        experiment.tell(decision, {0: 0}, correct=True)
        total -= decision
        assert experiment.status().estimates["mean"].tolist() == pytest.approx([total / 150])
        assert len(redone) <= 4 * (redone[-1] - 2 * decision + checkpoints.EVENTS_APART)


def test_corrections_in_one_transaction_build_on_each_other(database):
    experiment = grown(database, 20)
    with together(experiment):
        for decision in (5, 19):
            experiment.tell(decision, {0: 0}, correct=True)
    assert experiment.status().estimates["mean"].tolist() == pytest.approx([(210 - 5 - 19) / 20])


def test_a_correction_that_is_rolled_back_leaves_nothing_in_the_checkpoints(database):
    def correct_and_fail():
        with together(experiment):
            experiment.tell(5, {0: 0}, correct=True)
            experiment.tell(6, {0: math.nan}, correct=True)

    experiment = grown(database, 20)
    with pytest.raises(sb.InputError):
        correct_and_fail()
    experiment.tell(19, {0: 0}, correct=True)
    assert experiment.status().estimates["mean"].tolist() == pytest.approx([(210 - 19) / 20])


def test_an_undone_import_and_a_new_action_reach_the_checkpoints(tmp_path):
    experiment = grown(tmp_path / "x.db", 5)
    experiment.import_table(pd.DataFrame({"action": [0] * 12, "0": 100.0}))
    for _ in range(5):
        experiment.tell(experiment.ask(), {0: 3})
    experiment.undo_import()
    experiment.tell(10, {0: 13}, correct=True)
    experiment.add_action(1)
    experiment.tell(9, {0: 13}, correct=True)
    assert experiment.status().estimates["mean"].tolist()[0] == pytest.approx(5)
    assert experiment.rebuild()


@pytest.mark.parametrize("size", [0, 70, 2000])
def test_checkpoints_that_are_cut_short_cost_only_time(size, tmp_path):
    grown(tmp_path / "x.db", 20).close()
    with closing(sqlite3.connect(tmp_path / "x.db")) as connection, connection:
        connection.execute("UPDATE sidebandit_experiments SET model = substr(model, 1, ?)", [size])
    experiment = sb.Experiment.open(tmp_path / "x.db", "x")
    experiment.tell(19, {0: 0}, correct=True)
    assert experiment.status().estimates["mean"].tolist() == pytest.approx([(210 - 19) / 20])


def test_large_states_keep_fewer_checkpoints(tmp_path, monkeypatch):
    monkeypatch.setattr(checkpoints, "MOST_BYTES", 0)
    experiment = grown(tmp_path / "x.db", 20)
    with experiment._journal.reading():
        assert len(list(container.split(experiment._log.checkpoints()))) == 1
