"""A day that was both told and imported counts once, in either order."""

import datetime
import math
import time

import numpy as np
import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.errors import ConflictError
from sidebandit.live import checkpoints

STOCK = sb.scenarios.Stock([10, 15, 20, 25], 1, 0.4)
SOLD = [23, 14, 20, 17, 16, 21, 12, 19]  # from 20 to 27 December


@pytest.fixture
def shop(tmp_path):
    with sb.Experiment.create(tmp_path / "shop.db", "shop", STOCK, "greedy") as experiment:
        yield experiment


@pytest.fixture
def on(monkeypatch):
    """Sets the clock to a day of December 2026."""
    return lambda day: monkeypatch.setattr(time, "time", datetime.datetime(2026, 12, day, 18).timestamp)


def sheet(sold=SOLD, first=20, **columns):
    return pd.DataFrame({"date": pd.date_range(f"2026-12-{first}", periods=len(sold)), "sold": sold, **columns})


def assert_holds(experiment, sold):
    status = experiment.status()
    assert status.imported + status.told == len(sold)
    assert status.estimates["mean"].tolist() == pytest.approx(STOCK.payoffs(sold).mean(axis=0))
    assert experiment.rebuild()


@pytest.mark.parametrize("steps", ["import ask tell", "ask import tell", "ask tell import", "ask expire import tell"])
@pytest.mark.parametrize(
    ("naming", "told"), [({}, 19), ({}, 9), ({"key": "27/12/2026"}, 9), ({"date": "2026-12-27", "key": "order 5"}, 19)]
)
def test_in_any_order_the_told_answer_counts_in_place_of_the_row(shop, on, steps, naming, told):
    on(29 if naming else 27)
    calls = {
        "import": lambda: shop.import_table(sheet()),
        "ask": lambda: shop.ask(**naming),
        "expire": shop.expire,
        "tell": lambda: shop.tell(1, told, played=25),
    }
    for step in steps.split():
        calls[step]()
    assert_holds(shop, [*SOLD[:-1], told])
    assert (shop.import_table(sheet()).id, shop.status().told) == (None, 1)
    shop.withdraw(1)
    assert_holds(shop, SOLD)
    shop.tell(1, 8, played=25)
    shop.undo_import()
    assert_holds(shop, [8])


def test_a_date_is_found_in_a_key_however_it_is_written(database):
    keys = ["20.12.2026", "12/21/26", "22 Dec 2026", "steak-20261223", "December 24, 2026", "2026/12/25 08:00"]
    keys += [("north", datetime.date(2026, 12, 26)), pd.Timestamp("2026-12-27")]
    with sb.Experiment.create(database, "shop", STOCK, "greedy") as shop:
        shop.import_table(sheet())
        for key in keys:
            sb.Experiment.open(database, "shop").tell(shop.ask(key=key), 5, played=25)
        shop.tell(shop.ask(key="visit 120261227"), 6, played=25)
        assert_holds(shop, [5] * 8 + [6])


@pytest.mark.parametrize(("asked", "told"), [(-1, 0), (0, 0), (0, 1), (1, 1)])
@pytest.mark.parametrize("every", [1, 9])
def test_a_shop_that_gives_no_dates_and_imports_now_and_then(shop, on, asked, told, every):
    sold = [12, 12, 14, 12, 14, 14, 14, 12, 12, 9]  # equal neighbours invite a wrong pairing
    shop.import_table(sheet(sold[:1], 10))
    for day in range(1, 10):
        on(10 + day + asked)
        decision = shop.ask()
        on(10 + day + told)
        shop.tell(decision, sold[day], played=25)
        if day % every == 0:
            shop.import_table(sheet(sold[: day + 1], 10))
    assert_holds(shop, sold)


def test_tomorrows_decision_does_not_replace_todays_row(shop, on):
    on(27)
    shop.import_table(sheet())
    shop.ask()
    on(28)
    shop.tell(1, 19, played=25)
    assert_holds(shop, [*SOLD, 19])


def test_a_decision_that_may_be_for_either_of_two_days_needs_its_date(shop, on):
    on(26)
    shop.ask()
    on(27)
    shop.tell(1, 9, played=25)
    with pytest.raises(sb.InputError, match=r"Decision 1 .* 2026-12-26, 2026-12-27.*`date`"):
        shop.import_table(sheet())
    shop.set_date(1, "26.12.2026")
    assert shop.import_table(sheet())[:3] == (7, 1, 0)
    assert_holds(shop, [*SOLD[:-2], 9, 19])
    shop.tell(1, 9, played=25, date=datetime.date(2026, 12, 28))
    assert_holds(shop, [*SOLD, 9])


def test_an_unclear_key_is_the_day_near_its_asking_or_the_one_with_its_outcome(shop, on):
    shop.import_table(
        pd.DataFrame({"date": ["2026-01-12", "2026-12-01", "2026-03-04", "2026-04-03"], "sold": SOLD[:4]})
    )
    on(1)
    shop.tell(shop.ask(key="01/12/2026"), 5, played=25)
    shop.ask(key="03/04/2026")
    with pytest.raises(sb.InputError, match="`date`"):
        shop.tell(2, 6, played=25)
    shop.tell(2, 17, played=25)
    assert_holds(shop, [23, 5, 20, 17])
    for date in ("03/04/2026", "soon", 5):
        with pytest.raises(sb.InputError, match="The date"):
            shop.ask(date=date)


def test_a_key_is_for_one_date(shop):
    assert shop.ask(key="a", date="2026-12-27") == shop.ask(key="a", date=datetime.date(2026, 12, 27))
    with pytest.raises(ConflictError, match="another date"):
        shop.ask(key="a", date="2026-12-28")


def test_among_groups_the_key_names_the_row(shop):
    shop.import_table(pd.concat([sheet([11], shop="North"), sheet([12], shop="South")]), by="shop")
    shop.tell(shop.ask(key=("South", "2026-12-20")), 13, played=25)
    assert_holds(shop, [11, 13])


def test_with_many_rounds_a_day_only_those_pending_during_the_import_are_in_it(tmp_path, on):
    on(27)
    jobs = sb.Experiment.create(tmp_path / "x.db", "x", sb.scenarios.Cap([10, 25], 1, 0.01), "greedy")
    jobs.ask()
    jobs.import_table(pd.DataFrame({"date": "2026-12-27", "took": [3, 3, 4]}))
    jobs.tell(1, 3)
    jobs.tell(jobs.ask(), 4)
    assert (jobs.status().imported, jobs.status().told) == (2, 2)


def test_a_table_without_dates_may_end_with_the_told_rounds(shop):
    for sold in SOLD[2:]:
        shop.tell(shop.ask(), sold, played=25)
    assert shop.import_table(pd.DataFrame({"sold": SOLD}))[:3] == (2, 6, 0)
    shop.tell(shop.ask(), 7, played=25)
    shop.tell(1, 18, correct=True)
    assert shop.import_table(pd.DataFrame({"sold": [*SOLD, 7]}))[:3] == (0, 9, 0)
    assert_holds(shop, [23, 14, 18, *SOLD[3:], 7])


def test_an_export_holds_the_day_once_and_knows_it_by_its_date(shop, on, tmp_path):
    on(27)
    shop.import_table(sheet())
    shop.tell(shop.ask(), 19, played=25)
    shop.tell(shop.ask(), math.inf, played=10)
    shop.withdraw(2)
    on(28)
    other = sb.Experiment.create(tmp_path / "shop.db", "other", STOCK, "greedy")
    assert other.import_table(shop.to_frame()).new == 8
    assert other.import_table(sheet()).new == 0
    assert_holds(other, SOLD)


def test_a_withdrawn_answer_counts_as_expired_and_may_be_told_again(shop):
    shop.ask_many(2)
    with pytest.raises(ConflictError, match="no answer"):
        shop.withdraw(1)
    shop.tell(1, 5)
    shop.tell(1, 6, correct=True)
    shop.set_date(2, "2026-12-27")
    for _ in range(2):
        shop.withdraw(1)
        status = shop.status()
        assert (status.told, status.expired, status.best) == (0, 1, None)
        assert [each.id for each in status.pending_decisions] == [2]
    shop.tell(1, 7)
    assert_holds(shop, [7])


@pytest.mark.parametrize("drift", [False, True])
def test_random_steps_agree_with_a_dictionary_of_days(tmp_path, monkeypatch, drift):
    monkeypatch.setattr(checkpoints, "EVENTS_APART", 4)
    rng = np.random.default_rng(1)
    first = sb.Experiment.create(tmp_path / "x.db", "x", STOCK, "greedy", drift=drift)
    handles = [first, sb.Experiment.open(tmp_path / "x.db", "x")]
    versions, told = [{}], {}
    for _ in range(50):
        shop, step = handles[rng.integers(2)], rng.random()
        day, sold = f"2026-11-{rng.integers(10, 18)}", int(rng.integers(5, 9))
        if step < 0.35:
            shop.tell(shop.ask(key=day), sold, played=25, correct=True)
            told[day] = sold
        elif step < 0.5 and day in told:
            shop.withdraw(shop.ask(key=day))
            del told[day]
        elif step < 0.65 and len(versions) > 1:
            shop.undo_import(shop.imports()[-1].id)
            versions.pop()
        elif shop.import_table(pd.DataFrame({"date": [day], "sold": sold})).id:
            versions.append(versions[-1] | {day: sold})
        held = versions[-1] | told
        assert first.status().imported == len(held) - len(told)
        with first._journal.reading() as state:
            assert state.estimator.averages.estimates[-1] == pytest.approx(np.mean([*held.values()]) - 10)
    assert first.rebuild()
