"""A row counts once, as it is now, however often and in whatever form its sheet is imported."""

import datetime
import math
import re
import uuid

import numpy as np
import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.live.storage.log import Log
from sidebandit.simulation.replay import history_estimates
from sidebandit.tables.writing import write_table

STOCK = sb.scenarios.Stock([10, 15, 20, 25], 1, 0.4)
CAP = sb.scenarios.Cap([10, 15, 20, 25], 1, 0.01)
WEEK = [23, 14, 180, 17, 16, 21, 17]
FORTNIGHT = [23, 14, 20, 17, 16, 21, 17, 20, 16, 15, 22, 18, 21, 21]
OLD_KEY = "import 0123456789abcdef0123456"


@pytest.fixture
def fresh(tmp_path):
    def create(source=STOCK):
        return sb.Experiment.create(tmp_path / "shop.db", uuid.uuid4().hex, source, "greedy")

    return create


def dated(sold, start="2024-03-04", **columns):
    return pd.DataFrame({"date": pd.date_range(start, periods=len(sold)), "sold": sold, **columns})


def undated(sold):
    return pd.DataFrame({"sold": sold})


def assert_holds(experiment, sold, scenario=STOCK):
    assert experiment.status().estimates["mean"].tolist() == pytest.approx(scenario.payoffs(sold).mean(axis=0))
    assert experiment.rebuild()


def said(result):
    return " ".join(result.notes)


def test_a_grown_and_corrected_sheet_and_its_undoing(database):
    with sb.Experiment.create(database, "shop", STOCK, "greedy") as shop:
        assert shop.import_table(dated(WEEK))[:3] == (7, 0, 0)
        shop.tell(shop.ask().id, 3)
        second = shop.import_table(dated(FORTNIGHT))
        assert second[:3] == (7, 6, 1)
        assert "2024-03-06 from 180 to 20" in said(second)
        assert shop.import_table(dated(FORTNIGHT)[::-1])[:3] == (0, 14, 0)
        shop.observe_many(None, [5, 6], key=OLD_KEY + "f")
        assert shop.status().imported == 16
        assert_holds(shop, [*FORTNIGHT, 3, 5, 6])
        for removed, left in ((2, FORTNIGHT), (7, WEEK), (7, [])):
            assert shop.undo_import().new == removed
            assert shop.status().imported == len(left)
            assert_holds(shop, [*left, 3])
        with pytest.raises(sb.InputError, match="no import to undo"):
            shop.undo_import()
        assert shop.import_table(dated(FORTNIGHT))[:3] == (14, 0, 0)
        shop.ask()
        assert_holds(shop, [*FORTNIGHT, 3])


def test_random_imports_and_undoings_agree_with_a_dictionary(fresh):
    rng, shop, versions = np.random.default_rng(0), fresh(), [{}]
    shop.observe(None, 12)
    for _ in range(30):
        if len(versions) > 1 and rng.random() < 0.3:
            shop.undo_import()
            versions.pop()
        else:
            keys = [(f"2024-03-0{1 + n // 2}", "ab"[n % 2]) for n in rng.choice(12, 4, replace=False)]
            rows = dict(zip(keys, rng.choice([8, 18, 28], 4).tolist(), strict=True))
            frame = pd.DataFrame([(*key, sold) for key, sold in rows.items()], columns=["date", "shop", "sold"])
            new, known = len(rows.keys() - versions[-1].keys()), len(rows.items() & versions[-1].items())
            assert shop.import_table(frame, by="shop")[:3] == (new, known, 4 - new - known)
            versions += [versions[-1] | rows] if known < 4 else []
        assert shop.status().imported == len(versions[-1])
        assert_holds(shop, [12, *versions[-1].values()])


def test_a_stocks_repeated_dates_need_groups_in_any_order_or_spelling(fresh):
    shop, both = fresh(), pd.concat([dated(WEEK, shop=name, item="bun") for name in ("North", "South")])
    pooled = fresh()
    assert re.match(r"Dates repeat: 2024-03-04.*--by", pooled.import_table(both).notes[0])
    assert pooled.import_table(both)[:3] == (0, 14, 0)
    assert pooled.import_table(both, by="shop")[:3] == (0, 14, 0)
    assert shop.import_table(dated(WEEK)).new == 7
    grouped = shop.import_table(both, by=["shop", "item"])
    assert grouped[:3] == (7, 7, 0)
    assert "All 2 groups feed this one experiment" in said(grouped)
    assert shop.import_table(both.assign(shop=both["shop"].str.upper()), by=["item", "shop"])[:3] == (0, 14, 0)
    assert_holds(shop, WEEK + WEEK)


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%m/%d/%Y", "%d/%m/%y 18:00"])
def test_dates_whose_order_is_unclear_are_known_as_written_until_it_is_clear(fresh, form):
    shop, sold = fresh(), [12, 12, *FORTNIGHT]
    sheet = pd.DataFrame({"date": pd.date_range("2024-04-01", periods=len(sold)).strftime(form), "sold": sold})
    assert "as written" in said(shop.import_table(sheet[:1]))
    assert shop.import_table(sheet[1:2])[:3] == (1, 0, 0)
    assert shop.import_table(sheet[:3].assign(sold=[12, 99, 23]))[:3] == (1, 1, 1)
    assert shop.import_table(sheet)[:3] == (13, 2, 1)
    assert shop.import_table(sheet)[:3] == (0, 16, 0)
    assert_holds(shop, sold)


def test_a_short_sheet_whose_dates_are_none_is_known_by_its_order(fresh):
    imported = fresh().import_table(pd.DataFrame({"date": ["Mon", "Tue"], "sold": [12, 14]}))
    assert imported.new == 2
    assert "The dates were not used" in said(imported)


def test_timeouts_recorded_as_the_cap_give_the_means_of_a_replay(fresh):
    rng, jobs = np.random.default_rng(0), fresh(CAP)
    caps = rng.choice(CAP.levels, 300)
    took = np.minimum(rng.poisson(16, 300), caps)
    jobs.import_table(pd.DataFrame({"cap": caps, "took": took}), column="took", stocked="cap")
    assert jobs.status().estimates["mean"].tolist() == pytest.approx(history_estimates(took, CAP, caps).means)


def test_many_rounds_a_day_are_known_within_their_date(fresh):
    jobs = fresh(CAP)

    def log(took):
        return pd.DataFrame({"date": "2024-03-04", "took": took})

    assert jobs.import_table(log([12, 12, 30]))[:3] == (3, 0, 0)
    assert jobs.import_table(log([30, 12, 12, 12]))[:3] == (1, 3, 0)
    assert jobs.import_table(log([12, 12, 18, 12]))[:3] == (0, 3, 1)
    assert "Kept 2 earlier rounds" in said(jobs.import_table(log([12, 18])))
    assert_holds(jobs, [12, 12, 12, 18], CAP)


def test_a_time_of_day_tells_rows_apart(fresh):
    jobs = fresh(CAP)
    for time, new in (("08:00", 1), ("09:00", 1), ("08:00", 0)):
        assert jobs.import_table(pd.DataFrame({"when": [f"2024-03-04 {time}"], "took": [12]})).new == new


@pytest.mark.parametrize(
    ("sheets", "held"),
    [
        ([[12], [12]], [12]),
        ([[12], [12, 12], [12, 12, 9], [12, 12]], [12, 12, 9]),
        ([[12, 15, 20], [12]], [12, 15, 20, 12]),
        ([[12], [12, 15], [15, 9]], [12, 15, 15, 9]),
        ([WEEK, FORTNIGHT, FORTNIGHT], FORTNIGHT),
        ([WEEK, [9, *WEEK], [8, 9, *WEEK]], [8, 9, *WEEK]),
        ([FORTNIGHT[:7], FORTNIGHT[7:], FORTNIGHT], FORTNIGHT),
        ([[0] * 9 + [12], [12] + [0] * 9], [0] * 18 + [12, 12]),
    ],
)
def test_sheets_without_dates_are_known_by_their_order(fresh, sheets, held):
    shop = fresh()
    for sold in sheets:
        assert "dates" in said(shop.import_table(undated(sold)))
    assert shop.status().imported == len(held)
    assert_holds(shop, held)


@pytest.mark.parametrize("table", [dated, undated])
@pytest.mark.parametrize("files", [[WEEK], [FORTNIGHT], [WEEK, FORTNIGHT[7:10]]])
def test_rows_that_the_first_release_imported_count_once(fresh, table, files):
    shop = fresh()
    for place, sold in enumerate(files):
        shop.observe_many(None, sold, key=f"{OLD_KEY}{place}")
    assert "imported before" in said(shop.import_table(table(FORTNIGHT)))
    assert shop.import_table(table(FORTNIGHT))[:3] == (0, 14, 0)
    if table is dated:
        assert shop.import_table(dated([14], "2024-03-05"))[:3] == (0, 1, 0)
    assert shop.status().imported == 14
    assert_holds(shop, FORTNIGHT)


def test_earlier_rounds_that_cannot_be_compared_are_mentioned(fresh):
    shop = fresh()
    shop.observe_many(None, WEEK, key=OLD_KEY + "0")
    assert "7 earlier rounds could not be found" in said(shop.import_table(dated(FORTNIGHT[4:])))


def test_days_that_were_told(fresh):
    shop = fresh()
    shop.tell(shop.ask(key=datetime.date(2024, 3, 4)).id, 23, played=25)
    shop.tell(shop.ask(key="2024-03-05").id, 13, played=25)
    result = shop.import_table(dated(WEEK))
    assert result[:3] == (5, 2, 0)
    assert "decision 2 (2024-03-05). If the table is right, use tell --correct" in said(result)
    assert_holds(shop, [23, 13, *WEEK[2:]])
    shop.tell(shop.ask().id, 9, played=25)
    assert "1 decision told earlier" in said(shop.import_table(dated([9], "2024-04-01")))
    today = shop.to_frame().query("kind == 'ask'")["time"].iloc[-1].to_pydatetime().astimezone().date()
    assert shop.import_table(dated([9], today))[:3] == (0, 1, 0)
    assert "the day of decision 3" in said(shop.import_table(dated([8], today)))


def test_a_refused_sheet_changes_nothing(fresh):
    shop = fresh()
    shop.import_table(dated(WEEK))
    with pytest.raises(sb.InputError, match="stocked"):
        shop.import_table(dated(FORTNIGHT, stocked=[30] * 13 + [5]), column="sold", stocked="stocked")
    assert_holds(shop, WEEK)


def test_readings_are_known_by_their_date(fresh):
    trial = fresh(sb.Feedback.full(["a", "b"], 1))
    rows = pd.DataFrame({"date": ["2024-03-04"] * 2 + ["2024-03-05"], "action": "a", "a": [1, 2, 6], "b": [4, None, 6]})
    assert trial.import_table(rows[:2].assign(a=[1, 20]))[:3] == (2, 0, 0)
    assert trial.import_table(rows)[:3] == (1, 1, 1)
    assert trial.status().estimates["mean"].tolist() == [3, 5]


def test_status_counts_imports_without_reading_the_log(fresh, monkeypatch):
    shop = fresh()
    shop.import_table(dated(WEEK))
    monkeypatch.delattr(Log, "rows")
    monkeypatch.delattr(Log, "of_kinds")
    assert shop.status().imported == 7


def busy_shop(shop):
    shop.observe_many(None, [11.234, 0.1 + 0.2], key=OLD_KEY + "0")
    shop.import_table(dated(WEEK))
    shop.import_table(dated(FORTNIGHT))
    shop.import_table(dated([1, 2], "2024-03-17"))
    shop.undo_import()
    shop.observe(12.5, math.inf)
    shop.ask_many(5)
    shop.tell(1, math.inf)
    shop.tell(2, 4, played=22)
    shop.tell(2, 21, correct=True)
    shop.expire(3)
    shop.expire(4)
    shop.tell(4, 7)
    return 20


def busy_trial(trial):
    for place, name in enumerate(ODD_NAMES):
        trial.observe(name, {name: 1.234, "=1+1": -1e-7 * place})
    trial.ask_many(2)
    trial.tell(1, {})
    trial.tell(2, {"Total": 5, 7: 1}, played=7)
    trial.tell(2, {2.0: 1 / 3}, correct=True)
    return len(ODD_NAMES) + 2


def busy_auction(auction):
    auction.observe_many([2, 2, 4, 4, None], [(5, 3), math.inf, -math.inf, (7, -math.inf), (3, 1)])
    auction.tell(auction.ask().id, (math.inf, 6.5))
    return 6


ODD_NAMES = ["=1+1", "'quoted", "Total", "N/A", "007", " é;\t,", 7, 2.0, -1.5]


@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx", "parquet", None])
@pytest.mark.parametrize(
    ("source", "fill"),
    [(STOCK, busy_shop), (sb.Feedback.full(ODD_NAMES, 1), busy_trial), (sb.scenarios.Reserve([2, 4, 6]), busy_auction)],
)
def test_an_export_gives_the_same_evidence_once(fresh, tmp_path, source, fill, ending):
    first, second = fresh(source), fresh(source)
    rounds, table = fill(first), first.to_frame()
    if ending:
        write_table(first.to_frame(), table := tmp_path / f"log.{ending}")
    assert second.import_table(table) == (rounds, 0, 0, ())
    for experiment, again in ((second, table), (second, first.to_frame()), (first, table), (first, second.to_frame())):
        assert experiment.import_table(again)[:3] == (0, rounds, 0)
    pd.testing.assert_frame_equal(*(each.status().estimates.drop(columns="plays") for each in (first, second)))
    assert second.rebuild()


def test_a_later_export_adds_and_corrects_and_keeps_the_dates(fresh):
    first, second, other = fresh(), fresh(), fresh()
    first.import_table(dated(WEEK))
    for shop in (first, other):
        shop.tell(shop.ask().id, 3)
    second.import_table(first.to_frame())
    first.tell(1, 4, correct=True)
    first.tell(first.ask().id, 5)
    assert second.import_table(first.to_frame())[:3] == (1, 7, 1)
    assert second.import_table(other.to_frame())[:3] == (1, 0, 0)
    assert second.import_table(dated(FORTNIGHT))[:3] == (7, 6, 1)
    assert_holds(second, [*FORTNIGHT, 3, 4, 5])


def test_an_export_that_does_not_fit_is_refused(fresh):
    shop = fresh()
    shop.import_table(dated(WEEK))
    log = shop.to_frame()
    for source, table, cause in (
        (CAP, log, "stock scenario"),
        (STOCK, log.drop(index=3), "lacks some events"),
        (STOCK, log.assign(details="[1"), "damaged"),
    ):
        with pytest.raises(sb.InputError, match=cause):
            fresh(source).import_table(table)


def test_keys_keep_their_text_or_are_refused(fresh):
    shop = fresh()
    for key in ("a", 7, 1.5, np.int64(8), datetime.date(2024, 3, 4), uuid.UUID(int=1), ("a", (1, datetime.time(8)))):
        assert shop.ask(key=key) == shop.ask(key=str(key))
    for key in (object(), ("a", object()), {"a", "b"}, len, lambda: 0, iter([])):
        with pytest.raises(sb.InputError, match="text may differ"):
            shop.ask(key=key)
    with pytest.raises(sb.InputError, match="0 or more"):
        shop.expire(older_than=-1)
    assert shop.status().pending == 7
