"""Renaming an experiment, correcting its prices and deleting it, while others have it open."""

import math
import pickle

import pandas as pd
import psycopg
import pytest
import sqlalchemy as sa
from postgres import PASSWORD

import sidebandit as sb
from sidebandit.errors import ConflictError, NotFoundError
from sidebandit.live.experiment import definition_of
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.schema import events

LEVELS = [2, 4, 6, 8]
DEMANDS = [3, 5, 7, 1, 6, 4]


def stocked(database, name="steak", price=1, cost=0.4, **options):
    """Every level is seen on every day."""
    experiment = sb.Experiment.create(database, name, sb.scenarios.Stock(LEVELS, price, cost), **options)
    for demand in DEMANDS:
        experiment.tell(experiment.ask().id, demand, played=8)
    return experiment


def means(experiment):
    return experiment.status().estimates["mean"].tolist()


def stored_events(database):
    with Database(database, 5).transaction(write=False) as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(events))


def test_open_handles_follow_a_rename_and_not_the_name(database):
    steak = stocked(database)
    other = sb.Experiment.open(database, "steak")
    steak.rename("beef")
    steak.rename("beef")
    namesake = stocked(database, cost=0.1)
    assert other.ask().id == 7
    assert (steak.name, other.name, sb.Experiment.names(database)) == ("beef", "beef", ["beef", "steak"])
    assert (namesake.status().asked, steak.status().asked) == (6, 7)
    assert steak.to_frame()["kind"].tolist().count("rename") == 1
    assert steak.rebuild()


def test_a_name_that_is_taken_or_unprintable_is_refused(database):
    steak = stocked(database)
    stocked(database, "fish")
    with pytest.raises(ConflictError, match="'fish' exists"):
        steak.rename("fish")
    with pytest.raises(sb.InputError, match="printable"):
        steak.rename("\tdeleted 1")
    assert (steak.ask().id, steak.name) == (7, "steak")


def test_nobody_writes_into_a_deleted_experiment_or_its_namesake(database):
    steak = stocked(database)
    connected, closed = (sb.Experiment.open(database, "steak") for _ in range(2))
    pickled = pickle.dumps(steak)
    closed.close()
    steak.delete()
    assert (sb.Experiment.names(database), stored_events(database)) == ([], 0)
    namesake = stocked(database)  # with the same counts, so that only its identity differs
    for handle in (steak, connected, closed):
        for call in (handle.ask, handle.status, handle.delete, lambda handle=handle: handle.rename("fish")):
            with pytest.raises(NotFoundError, match="'steak' was deleted"):
                call()
    with pytest.raises(NotFoundError, match="another experiment"):
        pickle.loads(pickled)
    assert (namesake.status().asked, stored_events(database)) == (6, 13)


def test_a_killed_deletion_is_finished_by_the_next(database):
    steak = stocked(database)
    with steak._log.transaction(write=True):
        steak._log.delete()
    assert sb.Experiment.names(database) == []
    stocked(database, "fish").delete()
    assert stored_events(database) == 0


def test_deleting_needs_its_grant_and_nothing_else_does(server):
    owner = server.new_database()
    stocked(owner)
    with psycopg.connect(owner, autocommit=True) as connection:
        connection.execute(f"CREATE USER keeper PASSWORD '{PASSWORD}'")
        connection.execute("GRANT SELECT, INSERT, UPDATE ON ALL TABLES IN SCHEMA public TO keeper")
        steak = sb.Experiment.open(owner.replace("tester", "keeper"), "steak")
        steak.rename("beef")
        steak.correct_prices(cost=0.5)
        steak.import_table(pd.DataFrame({"sold": [2, 8] * 600}))
        connection.execute("GRANT DELETE ON sidebandit_states TO keeper")
        with pytest.raises(sb.StorageError, match="needs DELETE"):
            steak.delete()
        assert (steak.ask().id, steak.status().imported) == (7, 1200)
        connection.execute("GRANT DELETE ON sidebandit_events TO keeper")
    steak.delete()
    assert stored_events(owner) == 0


def test_corrected_prices_value_every_round_for_everyone(database, tmp_path):
    steak = stocked(database, explore=0.5)
    other = sb.Experiment.open(database, "steak")
    pending = other.ask()
    assert steak.correct_prices(price=3, salvage=0.1) == {"price": 3, "cost": 0.4, "salvage": 0.1}
    steak.correct_prices(price=3)
    other.tell(pending.id, 2, played=8)
    demands = [*DEMANDS, 2]
    by_hand = [sum(2.9 * min(each, level) - 0.3 * level for each in demands) / len(demands) for level in LEVELS]
    assert means(other) == means(steak) == pytest.approx(by_hand)
    assert steak.rebuild()
    log = steak.to_frame()
    assert log["kind"].tolist().count("prices") == 1
    copy = sb.Experiment.create(tmp_path / "copy.db", "copy", sb.scenarios.Stock(LEVELS, 3, 0.4, 0.1))
    copy.import_table(log)
    assert means(copy) == pytest.approx(by_hand)


@pytest.mark.parametrize(
    ("prices", "words"),
    [
        ({}, "Give what to correct: `price`, `cost`"),
        ({"cost": 2}, "swapped"),
        ({"price": math.nan}, "finite"),
        ({"price": "list"}, "finite"),
        ({"cut_off": 0.1}, "no use with the stock"),
    ],
)
def test_bad_prices_change_nothing(tmp_path, prices, words):
    steak = stocked(tmp_path / "x.db")
    before = means(steak)
    with pytest.raises(sb.InputError, match=words):
        steak.correct_prices(**prices)
    assert (means(steak), len(steak.to_frame())) == (before, 13)


def test_a_cap_goes_from_prices_to_a_target_and_back(tmp_path):
    cap = sb.Experiment.create(tmp_path / "x.db", "cap", sb.scenarios.Cap(LEVELS, 1, 0.01))
    cap.tell(cap.ask().id, 1.0)
    assert cap.correct_prices(cut_off=0.1) == {"cut_off": 0.1}
    assert definition_of(sb.Experiment.open(tmp_path / "x.db", "cap")).scenario.target == 0.1
    assert cap.correct_prices(price=2, cost=0.1) == {"price": 2, "cost": 0.1}
    assert cap.rebuild()


def test_only_a_built_in_scenario_has_prices(tmp_path):
    with pytest.raises(sb.InputError, match="Only a built-in scenario"):
        sb.Experiment.create(tmp_path / "x.db", "ads", sb.Feedback.bandit(2)).correct_prices(price=1)
