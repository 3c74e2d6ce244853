"""The list of experiments, and pages of decisions and imports."""

import time
from datetime import date

import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.live import browsing
from sidebandit.live.storage import log

ADS = sb.Feedback.bandit(["a", "b"])
STOCK = sb.scenarios.Stock([2, 4], 1, 0.4)


def test_each_experiment_is_listed_with_its_kind_and_state(database):
    start = time.time()
    sb.Experiment.create(database, "new", sb.scenarios.Scenario([1, 2], min))
    sb.Experiment.create(database, "history", STOCK).import_table(pd.DataFrame({"sold": [1, 3]}))
    sb.Experiment.create(database, "asked", ADS, features=["hour"]).ask_many(3, context={"hour": 1})
    sb.Experiment.create(database, "window", ADS, window="1h").ask()
    sb.Experiment.create(database, "gone", ADS).delete()
    found = browsing.summaries(database)
    assert [(each.name, each.kind, each.state, each.pending, each.features) for each in found] == [
        ("asked", "actions", "waiting", 3, ["hour"]),
        ("history", "stock", "imported", 0, []),
        ("new", "own scenario", "new", 0, []),
        ("window", "actions", "running", None, []),
    ]
    assert start <= found[0].created < found[0].changed <= found[3].created
    assert found[0].id == browsing.id_of(sb.Experiment.open(database, "asked"))


def test_decisions_are_found_page_by_page(database, monkeypatch):
    monkeypatch.setattr(log, "_PAGE_OF_SEARCH", 2)
    ads = sb.Experiment.create(database, "ads", ADS)
    ads.ask(date="2024-05-01")
    ads.ask(key="Köln 1 May 2024")
    ads.ask(key="2024-05-11")
    ads.ask_many(3, key="100%_sure")
    ads.set_date(ads.ask(date="2024-05-01").id, "2024-05-02")
    ads.tell(ads.ask(key="100 of 20240501").id, {})
    ads.set_date(ads.ask().id, "2024-05-01")

    def ids(**search):
        pages = [browsing.find_decisions(ads, limit=2, **search)]
        while pages[-1].next:
            pages.append(browsing.find_decisions(ads, limit=2, before=pages[-1].next, **search))
        return [events[0].decision for page in pages for events in page.items]

    assert ids() == [9, 8, 7, 6, 5, 4, 3, 2, 1]
    assert ids(pending=True) == [9, 7, 6, 5, 4, 3, 2, 1]
    assert ids(date="2024-05-01") == [9, 8, 2, 1]
    assert ids(date="2024-05-02") == [7]
    assert ids(date=date.today()) == [6, 5, 4]
    assert ids(key="0%_") == [6, 5, 4]
    assert ids(key="köln") == [2]
    assert ids(key="100", date="2024-05-01") == [8]
    assert ids(key="none") == ids(date="2001-01-01") == []
    for search in ({"date": "soon"}, {"limit": 0}, {"before": -1}, {"key": "\0"}):
        with pytest.raises(sb.InputError):
            browsing.find_decisions(ads, **search)


def test_imports_are_found_with_those_undone(database, tmp_path):
    steak = sb.Experiment.create(database, "steak", STOCK)
    for month in ("March", "April"):
        days = pd.date_range(f"1 {month} 2024", periods=3)
        pd.DataFrame({"date": days, "sold": [1, 3, 2]}).to_csv(tmp_path / f"{month}.csv", index=False)
        steak.import_table(tmp_path / f"{month}.csv")
    steak.undo_import()

    def found(**search):
        return [(each.id, each.first_day, each.undone) for each in browsing.find_imports(steak, **search).items]

    march, april = (1, "2024-03-01", False), (2, "2024-04-01", True)
    assert found() == found(date=date.today()) == [april, march]
    assert found(date="2024-03-02") == found(key="march.") == [march]
    assert found(before=browsing.find_imports(steak, limit=1).next) == [march]


def test_sqlite_finds_a_decision_without_walking_the_log(tmp_path):
    def steps(history):
        ads = sb.Experiment.create(tmp_path / "x.db", str(history), ADS)
        first, _ = ads.ask_many(2)
        ads.observe_many(["a"] * history, [{"a": 1.0}] * history)
        counted = []
        ads._log.database._cursor.connection.set_progress_handler(lambda: counted.append(1), 1)
        ads.tell(first.id, {first.action: 1.0})
        browsing.find_decisions(ads)
        return len(counted)

    assert steps(400) < 1.2 * steps(10)
