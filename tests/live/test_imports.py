"""A row counts once, as it is now, however often and in whatever form its sheet is imported."""

import datetime
import math
import re
import shutil
import uuid

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import sidebandit as sb
from sidebandit.errors import ConflictError, NotFoundError
from sidebandit.live.experiment import whole_log
from sidebandit.live.export import name_text, open_export, read_export
from sidebandit.live.storage.log import Log
from sidebandit.model.history import History
from sidebandit.simulation.history import history_estimates
from sidebandit.tables.table import Dialect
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
        assert shop.imports() == [(1, "a DataFrame", 7, 0), (second.id, "a DataFrame", 7, 1), (3, "a file", 2, 0)]
        with pytest.raises(ConflictError, match="beginning with 3"):
            shop.undo_import(1)
        with pytest.raises(NotFoundError):
            shop.undo_import(4)
        for id, removed, left in ((3, 2, FORTNIGHT), (2, 7, WEEK), (1, 7, [])):
            assert [shop.undo_import(id).new for _ in range(2)] == [removed, 0]
            with pytest.raises(ConflictError, match="undone already"):
                shop.undo_import()
            assert shop.status().imported == len(left)
            assert_holds(shop, [*left, 3])
        assert shop.import_table(dated(FORTNIGHT))[:3] == (14, 0, 0)
        shop.ask()
        assert_holds(shop, [*FORTNIGHT, 3])


def test_random_imports_and_undoings_agree_with_a_dictionary(fresh):
    rng, shop, versions = np.random.default_rng(0), fresh(), [{}]
    shop.observe(None, 12)
    for _ in range(30):
        if len(versions) > 1 and rng.random() < 0.3:
            shop.undo_import(shop.imports()[-1].id)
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
    assert re.match(r"Dates repeat: 2024-03-04.*`by`", pooled.import_table(both).notes[0])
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
    assert jobs.status().estimates["mean"].tolist() == pytest.approx(
        history_estimates(History.of_values(np.array(took, float), np.array(caps, float)), CAP).means
    )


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
        ([FORTNIGHT[:10], FORTNIGHT[3:]], FORTNIGHT),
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


def test_history_that_was_observed_is_found_in_a_table_unless_that_may_be_chance(fresh):
    for observed, known in ((WEEK, 7), (WEEK[:1], 0)):
        shop = fresh()
        shop.observe_many(None, observed)
        assert shop.import_table(dated([*WEEK, 9]))[:3] == (8 - known, known, 0)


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
    assert "decision 2 (2024-03-05). If the table is right, correct the answer" in said(result)
    assert_holds(shop, [23, 13, *WEEK[2:]])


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
    monkeypatch.delattr(Log, "between")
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
        trial.observe(name, {name: 1.234, "=1+1": -1e-7 * place, " a": place})
    trial.ask_many(2)
    trial.tell(1, {})
    trial.tell(2, {"Total": 5, 7: 1}, played=7)
    trial.tell(2, {2.0: 1 / 3}, correct=True)
    return len(ODD_NAMES) + 2


def busy_auction(auction):
    auction.observe_many([2, 2, 4, 4, None], [(5, 3), math.inf, -math.inf, (7, -math.inf), (3, 1)])
    auction.tell(auction.ask().id, (math.inf, 6.5))
    return 6


ODD_NAMES = [
    "a",
    " a",
    "A",
    "=a",
    "'=a",
    "e\u0301",
    "é",
    "",
    "2",
    "x\ny",
    "=1+1",
    "'quoted",
    "Total",
    "N/A",
    "007",
    " é;\t,",
    7,
    2.0,
    -1.5,
]


def essence(event):
    """Without the export's own marks, or an infinite level, which it leaves blank. A name is known by its text."""
    data = {name: value for name, value in event.data.items() if name not in ("log", "export")}
    for name in data.keys() & {"played", "action"}:
        data[name] = name_text(data[name]) and str(data[name]).removesuffix(".0")
    readings = {str(seen): round(value, 12) for seen, value in data.pop("readings", ())}
    outcome = np.round(data.pop("outcome", 0), 12).tolist()  # a workbook drops a number's last digits
    return event.number, event.kind, event.decision or None, event.key, data, readings, outcome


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
    assert list(map(essence, read_export(open_export(table, Dialect())))) == list(map(essence, whole_log(first)))
    assert second.import_table(table) == (rounds, 0, 0, ())
    for experiment, again in ((second, table), (second, first.to_frame()), (first, table), (first, second.to_frame())):
        assert experiment.import_table(again)[:3] == (0, rounds, 0)
    pd.testing.assert_frame_equal(*(each.status().estimates.drop(columns="plays") for each in (first, second)))
    assert second.rebuild()


def test_an_export_is_read_with_a_spreadsheets_marks_but_not_with_a_reading_blanked(fresh):
    source = sb.Feedback.full(["a", "b"], 1)
    first, second = fresh(source), fresh(source)
    first.observe("a", {"a": 1234, "b": 0.5})
    with pytest.raises(sb.InputError, match="column 'value'"):
        second.import_table(first.to_frame().assign(value=["", "", "0.5"]))
    second.import_table(first.to_frame().assign(value=["", "1,234", "0.5"]))
    assert second.status().estimates["mean"].tolist() == [1234, 0.5]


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
        (STOCK, log.replace("observe", "observed"), "Row 2, column 'kind'"),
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


def jobs_at(*rows):
    return pd.DataFrame(rows, columns=["time", "took"])


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ("2024-06-01T12:00:00.100", "2024-06-01T12:00:00.900", False),
        ("2024-06-01T00:00:00", "2024-06-01T00:00:00.900", False),
        ("2024-06-01T12:00:00.100", "2024-06-01T12:00:00", False),
        ("2024-10-27T02:30:00+02:00", "2024-10-27T02:30:00+01:00", False),
        ("2024-06-01T12:00:00.100", "2024-06-01 12:00:00.1", True),
        ("2024-06-01T23:30:00Z", "2024-06-02T01:30:00+02:00", True),
        ("2024-06-01T22:00:00Z", pd.Timestamp("2024-06-02", tz="Europe/Berlin"), True),
        ("2024-06-01T12:00:00+02:00", "2024-06-01 12:00", True),
        ("2024-06-01 12:00", "2024-06-01T12:00:00+02:00", True),
    ],
)
def test_a_row_is_known_by_its_full_instant(fresh, first, second, is_same):
    jobs = fresh(CAP)
    jobs.import_table(jobs_at((first, 12)))
    for took in (12, 18):
        assert jobs.import_table(jobs_at((second, took))).new == (not is_same)
        assert jobs.import_table(jobs_at((second, took))).id is None
        assert_holds(jobs, [took] if is_same else [12, took], CAP)
        if took == 12 and not is_same:
            jobs.undo_import()
    assert jobs.import_table(jobs_at((first, 12))).new == 0


def test_times_that_a_spreadsheet_cut_to_seconds_are_known(fresh):
    jobs = fresh(CAP)
    jobs.import_table(jobs_at(("2024-06-01 12:00:00.1", 12), ("2024-06-01 12:00:07.5", 18)))
    assert jobs.import_table(jobs_at(("2024-06-01 12:00:00", 12), ("2024-06-01 12:00:07", 18)))[:3] == (0, 2, 0)


def test_rows_that_were_stored_to_the_second_are_known(tmp_path):
    """Release 0.2 imported these, and the groups Straße and Am  Markt, into the stored file."""
    rows = [
        ("2024-10-27T02:30:00.100+02:00", 11),
        ("2024-10-27T02:30:00.900+02:00", 12),
        ("2024-10-27T05:00:00.5Z", 13),
    ]
    database = shutil.copy(ROOT / "tests/stored/0.2.0/imports.db", tmp_path)
    jobs = sb.Experiment.open(database, "jobs")
    with pytest.raises(sb.InputError, match="may correct the round"):
        jobs.import_table(jobs_at((rows[2][0], 14)))
    assert jobs.import_table(jobs_at(*rows[:2], (rows[2][0], 14)))[:3] == (0, 2, 1)
    assert jobs.import_table(jobs_at(("2024-10-27T02:30:00.100+01:00", 11), ("2024-10-27T00:30:00.9Z", 12))).new == 1
    assert_holds(jobs, [11, 11, 12, 14], CAP)
    shops = sb.Experiment.open(database, "shops")
    assert shops.import_table(dated([12, 14], shop=["Straße", "Am  Markt"]), by="shop").id is None
    assert "moved, roughly on 2024-05" in sb.Experiment.open(database, "moved").status().notes[0]


def test_groups_that_differ_only_by_a_sharp_s_stay_apart(fresh):
    shop = fresh()
    for name in ("Maße", "Masse"):
        assert shop.import_table(dated([12], item=name), by="item").new == 1


def test_a_later_part_of_a_day_does_not_overwrite_the_earlier(fresh):
    jobs = fresh(CAP)
    jobs.import_table(pd.DataFrame({"date": "2024-03-04", "took": [11, 12, 13]}))
    for afternoon in ([14], [12, 15], [12, 16, 17, 18]):
        with pytest.raises(sb.InputError, match=r"2024-03-04 differ .* further rounds"):
            jobs.import_table(pd.DataFrame({"date": "2024-03-04", "took": afternoon}))


def test_a_table_in_another_form_corrects_adds_or_is_refused(fresh):
    shop = fresh()
    shop.import_table(dated(WEEK))
    with pytest.raises(sb.InputError, match="same form"):
        shop.import_table(dated([9], "2024-03-04 18:00"))
    assert shop.import_table(dated([1, 2, 3, 4, 5, 6, 17], shop="South"), by="shop")[:3] == (7, 0, 0)
    shop.undo_import()
    assert shop.import_table(dated(FORTNIGHT, "2024-03-04 18:00"))[:3] == (7, 6, 1)
    assert_holds(shop, FORTNIGHT)


def test_single_sales_are_not_taken_for_days(fresh):
    times = ["2024-03-04 08:13", "2024-03-04 09:41", "2024-03-04 11:02", "2024-03-05 08:57", "2024-03-05 10:20"]
    for dates in (times, [time[:10] for time in times]):
        with pytest.raises(sb.InputError, match="2024-03-04 has 3 rows"):
            fresh().import_table(pd.DataFrame({"date": dates, "sold": 1}))
    assert fresh().import_table(pd.DataFrame({"date": [time[:14] + "00" for time in times], "sold": 1})).new == 5


def test_a_date_that_cannot_be_read_is_refused_where_days_would_count_twice(fresh):
    shop = fresh()
    shop.import_table(dated(WEEK))
    with pytest.raises(sb.InputError, match=r"Row 3.*2024-03-32"):
        shop.import_table(pd.DataFrame({"date": ["2024-03-10", "2024-03-11", "2024-03-32"], "sold": [17, 20, 16]}))


def test_a_change_is_told_in_a_users_words(fresh):
    shop = fresh()
    shop.import_table(dated([12], stocked=15), column="sold", stocked="stocked")
    changed = shop.import_table(dated([15], stocked=15), column="sold", stocked="stocked")
    assert "from 12 at a stock of 15 to sold out at a stock of 15" in said(changed)
    shop.tell(shop.ask(), math.inf, played=20)
    with pytest.raises(ConflictError, match="answer sold out at a stock of 20"):
        shop.tell(1, 3)


def test_an_action_that_is_named_like_a_gap_keeps_its_rows(fresh):
    trial = fresh(sb.Feedback.bandit(["EU", "NA"], 1))
    assert trial.import_table(pd.DataFrame({"action": ["EU", "NA"], "EU": [1, None], "NA": [None, 2]})).new == 2


def test_a_table_keeps_like_names_apart_or_is_refused(fresh):
    trial = fresh(sb.Feedback.full(["a", "A", " b"], 1))
    trial.import_table(pd.DataFrame({"action": ["a", "B"], "a": [1, 3], "b": [5, 7]}))
    assert trial.status().estimates["mean"].tolist() == pytest.approx([2, math.nan, 6], nan_ok=True)
    for names in (["a", " a"], ["=a", "'=a"]):
        with pytest.raises(sb.InputError, match="apart"):
            fresh(sb.Feedback.bandit(names, 1)).import_table(pd.DataFrame({"action": names[1:], names[1]: [1]}))


@pytest.mark.parametrize("ending", ["csv", "xlsx", "parquet"])
def test_an_export_keeps_like_keys_and_feature_values_apart(tmp_path, ending):
    texts = ["a", " a", "=a", "'=a", "é", "e\u0301", "a  b", "a b", "a\u00a0b"]
    first, second = (
        sb.Experiment.create(tmp_path / "x.db", name, sb.Feedback.full(1, 1), "ucb", features=["f"]) for name in "xy"
    )
    for text in texts:
        first.tell(first.ask(key=text.replace("\u00a0", "_"), context={"f": text}), {0: 1.0})
    write_table(first.to_frame(), tmp_path / f"log.{ending}")
    assert second.import_table(tmp_path / f"log.{ending}").new == len(texts)
    assert second.to_frame()["f"].dropna().tolist() == first.to_frame()["f"].dropna().tolist()[::2]


def test_an_earlier_export_that_blurs_two_names_is_refused(fresh):
    source = sb.Feedback.bandit(["a", " a"], 1)
    trial = fresh(source)
    trial.observe(" a", {" a": 1})
    log = trial.to_frame()
    log["details"] = [log["details"][0].replace(', "export": 2', ""), None]
    with pytest.raises(sb.InputError, match="export it again"):
        fresh(source).import_table(log)


def test_a_move_inside_dated_history_is_noticed_in_whatever_order_it_comes(fresh):
    rng = np.random.default_rng(0)
    days = dated(rng.poisson([12] * 140 + [20] * 70), "2024-01-01")
    for parts in ([days.sample(frac=1, random_state=0)], [days[140:], days[:140]]):
        shop = fresh()
        for part in parts:
            shop.import_table(part)
        status = shop.status(tolerance=5)
        assert not status.settled
        assert "moved, roughly on 2024-05-20" in status.notes[0]
    shop.undo_import()
    assert shop.status(tolerance=5).settled


def test_shops_that_differ_are_no_move(fresh):
    rng, shop = np.random.default_rng(0), fresh()
    for name, mean in (("North", 12), ("South", 20)):
        shop.import_table(dated(rng.poisson(mean, 140), shop=name), by="shop")
    assert shop.status(tolerance=5).settled


def test_with_drift_older_rows_count_as_older(tmp_path):
    days = dated([22, 21, 23] * 20 + [11, 12, 10] * 10)
    whole, parts = (sb.Experiment.create(tmp_path / "x.db", name, STOCK, "greedy", drift=True) for name in "xy")
    whole.import_table(days[:-1])
    parts.import_table(days[60:-1])
    for shop in (whole, parts):
        shop.tell(shop.ask(date=days["date"].iloc[-1]), 10, played=25)
    parts.import_table(days[:60:2])
    assert parts.import_table(days[:60], column="sold") == (30, 30, 0, ())
    assert parts.status().estimates["mean"].tolist() == pytest.approx(whole.status().estimates["mean"].tolist())
    assert parts.rebuild()
