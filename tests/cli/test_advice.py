"""`replay` on tables that once drew confident wrong advice."""

import json

import numpy as np
import pandas as pd
import pytest
from support import ROOT

import sidebandit as sb
from sidebandit.model.history import History
from sidebandit.tables import groups
from sidebandit.workflows.levels import with_levels_for
from sidebandit.workflows.replay import files

CASES = ROOT / "tests" / "cases"
QUICK = ["--runs", 1, "--policy", "ids", "--horizon", 2]
PRICES = ["--price", 1, "--cost", 0.4, *QUICK]
DAYS = pd.date_range("2024-03-04", periods=30)
SOLD = np.random.default_rng(0).poisson(20, 30)


@pytest.fixture
def saved(tmp_path):
    def save(**columns):
        pd.DataFrame(columns).to_csv(tmp_path / "table.csv", index=False)
        return tmp_path / "table.csv"

    return save


@pytest.fixture
def ask(cli):
    return lambda *arguments: json.loads(cli("replay", *arguments, "--json"))


def words(text):
    return " ".join(text.split())


def fractile(demand, share=0.6):
    return np.quantile(demand, share, method="inverted_cdf")


def test_receipt_numbers_are_not_demand(cli):
    assert "Name the column of outcomes with --column" in cli("replay", CASES / "till-lines.csv", *PRICES, code=2)


@pytest.mark.parametrize(
    ("title", "values"),
    [
        *((title, SOLD) for title in ("OrderID", "receipt no.", "Belegnummer", "sales_id", "Store", "#", "unit price")),
        ("x", np.arange(30) + 7),
        ("x", np.arange(30) // 3 * 17),
        ("x", np.arange(30) % 10),
        ("x", np.random.default_rng(0).permutation(30)),
        ("x", np.tile([2023, 2024], 15)),
        ("x", np.random.default_rng(0).integers(10_000, 99_999, 30)),
        ("x", np.tile([110, 305, 740], 10)),
        ("x", 1.7e9 + np.arange(30) * 61.5),
    ],
)
def test_a_column_that_may_name_the_rows_is_read_only_if_named(title, values, cli, ask, saved):
    path = saved(date=DAYS, **{title: values})
    assert "was not guessed" in cli("replay", path, *PRICES, code=2)
    assert ask(path, "--column", title, *PRICES)["rows"] == 30


@pytest.mark.parametrize("title", ["steak", "Number sold", "units per day"])
def test_a_guess_is_said(title, ask, saved):
    found = ask(saved(date=DAYS, receipt=range(30), **{title: SOLD}), *PRICES)
    assert found["notes"] == [
        f"Took the column {title!r} for the outcomes. If that is wrong, name another with --column."
    ]


def test_a_counter_is_not_an_action(ask, saved):
    found = ask(saved(id=SOLD * 9, n=range(100, 130), a=SOLD, b=SOLD + 1), "--feedback", "full", *QUICK)
    assert (found["actions"], "id, n" in found["notes"][0]) == (["a", "b"], True)


@pytest.mark.parametrize("spelling", ["%Y-%m-%d", "%Y-%m-%d %H:%M", "%d/%m/%Y", "%m/%d/%Y %H:%M"])
def test_repeated_dates_are_refused(spelling, cli, saved):
    times = pd.date_range("2024-03-04", periods=24, freq="12h").strftime(spelling)[:18]
    path = saved(date=times, shop=["A", "B"] * 9, sold=SOLD[:18])
    told = words(cli("replay", path, *PRICES, code=2))
    assert [part for part in ("Dates repeat: 9 of 18 rows", "row 3", "--by", "add up") if part not in told] == []
    assert words(cli("replay", path, "--by", "shop", *PRICES)).startswith("By shop, the best are")
    assert "Dates repeat" not in cli("replay", path, "--scenario", "cap", *PRICES)


def test_dates_that_repeat_within_groups_are_refused(cli):
    assert "Dates repeat within" in cli("replay", CASES / "big-and-small.csv", "--by", "weekday", *PRICES, code=2)


def test_one_repeated_date_among_many_is_only_noted(ask, saved):
    days = pd.date_range("2024-03-04", periods=89)
    found = ask(saved(date=days.insert(5, days[4]), sold=np.tile(SOLD, 3)), *PRICES)
    assert (found["best"], "row 7 (2024-03-08)" in found["notes"][-1]) == (fractile(SOLD), True)


@pytest.mark.parametrize(
    ("prices", "said"), [([0.4, 1, 0], "swapped"), ([1, 1, 0], "No stock"), ([1, 0.4, 0.5], "Any")]
)
def test_prices_that_cannot_be_right_are_refused(prices, said, cli, saved):
    options = ["--price", prices[0], "--cost", prices[1], "--salvage", prices[2]]
    assert said in cli("replay", saved(sold=SOLD), *options, *QUICK, code=2)


def test_one_huge_day_is_noted_and_moves_nothing(ask):
    found = ask(CASES / "one-huge-day.csv", *PRICES)
    assert found["best"] == 21
    assert "4000 in row 11 (2024-03-13)" in found["notes"][-1]


def test_each_product_gets_its_own_levels(ask):
    found = ask(CASES / "big-and-small.csv", "--by", "product", *PRICES)["groups"]
    assert (found["cake"]["best"], found["roll"]["best"]) == (3, 227)


def test_mostly_zero(ask):
    found = ask(CASES / "mostly-zero.csv", *PRICES)
    assert (found["best"], found["notes"][-1].startswith("No stock pays")) == (0, True)


@pytest.mark.parametrize("share", [0.031, 0.601, 0.997])
@pytest.mark.parametrize("scale", [1, 40, 100_000])
def test_levels_from_the_data_hold_the_critical_fractile_inside_them(scale, share):
    demand = np.random.default_rng(0).lognormal(1, 1.2, 1234) * scale // 1
    stock = with_levels_for(sb.scenarios.Stock(price=1, cost=1 - share), History.of_values(demand))
    best = stock.levels[stock.payoffs(demand).mean(axis=0).argmax()]
    assert best == fractile(demand, share) < max(stock.levels)
    assert best == 0 or best > min(stock.levels)
    assert len(stock.levels) < 70
    assert all(isinstance(level, int) for level in stock.levels)


@pytest.mark.parametrize("unit", [1e-6, 1, 1e6])
def test_levels_from_the_data_find_the_best_cap_in_any_unit(unit):
    needs = np.random.default_rng(0).lognormal(0, 1, 300) * unit
    cap = with_levels_for(sb.scenarios.Cap(price=1, cost=0.05 / unit), History.of_values(needs))
    most = max((needs <= each).mean() - 0.05 * each / unit for each in needs)
    assert cap.payoffs(needs).mean(axis=0).max() == pytest.approx(most, abs=1e-3)


@pytest.mark.parametrize("by", [["--by", "store", "--by", "size, cm"], ["--by", "store,size, cm"]])
def test_groups_by_several_columns(by, ask, saved):
    path = saved(store=[1, 1, 2, 2, 1], **{"size, cm": list("abaaa")}, sold=[5, 7, 9, 11, 3])
    found = ask(path, *by, *PRICES)["groups"]
    assert {label: (each["best"], each["rows"]) for label, each in found.items()} == {
        "1 / a": (5, 2),
        "1 / b": (7, 1),
        "2 / a": (11, 2),
    }
    assert found["2 / a"]["by"] == {"store": "2", "size, cm": "a"}


def test_many_groups_keep_their_keys_up_to_the_limit(cli, ask, saved, monkeypatch):
    path = saved(item=np.arange(148), sold=np.arange(148) + 1)
    found = ask(path, "--by", "item", *PRICES)
    assert [each["best"] for each in found["groups"].values()] == list(range(1, 149))
    assert set(found["groups"]["7"]) == set(found) - {"groups", "columns", "notes"} | {"by"}
    monkeypatch.setattr(groups, "MOST_GROUPS", 147)
    assert "148 groups; the limit is 147" in cli("replay", path, "--by", "item", *PRICES, code=2)


@pytest.mark.parametrize("source", [PRICES[:4], ["--feedback", "full", "--minimize"]])
def test_a_groups_estimates_are_the_same_without_its_runs(source, ask, saved, monkeypatch):
    command = [saved(shop=["A", "B"] * 15, sold=SOLD, order=SOLD[::-1] + 0.5), "--by", "shop", *source, *QUICK]
    run = ask(*command)["groups"]["B"]
    monkeypatch.setattr(files, "MOST_RUN_GROUPS", 1)
    unrun = ask(*command)["groups"]["B"]
    assert [unrun[key] for key in ("best", "means", "low")] == [run[key] for key in ("best", "means", "low")]
    assert (run["runs"], unrun["runs"], unrun["policies"]["ids"]["regret_mean"]) == (1, 0, None)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--price", 1, "--cost", 0.4, "--salvage", 0.4], "Any stock would pay"),
        (["--price", 1, "--cost", 0.4, "--levels", "100,200"], "No stock pays"),
        (["--price", 1, "--cost", 0.4, "--levels", "1:5"], "edge of --levels"),
        (["--price", 1, "--cost", 0.4, "--scenario", "cap"], "No cap pays"),
        (["--price", 1, "--cost", 0, "--scenario", "cap"], "Any cap would pay"),
        (["--value", 5, "--scenario", "bid"], "No bid pays"),
    ],
)
def test_advice_that_cannot_be_right_says_why(options, said, cli, ask, saved):
    assert said in words(cli("replay", saved(sold=SOLD), *options, *QUICK))
    assert any(said in note for note in ask(saved(sold=SOLD), *options, *QUICK)["notes"])


RIVALS = np.random.default_rng(1).integers(0, 60, 400)
BID = ["--scenario", "bid", "--value", 100, *QUICK]


def test_a_bid_from_every_rivals_price(ask, saved):
    earnings = [(100 - bid) * (bid > RIVALS).mean() for bid in range(101)]
    assert ask(saved(rival=RIVALS), *BID)["best"] == np.argmax(earnings)


@pytest.mark.parametrize("hidden", ["empty", "-inf", "empty and won", "own bid and won"])
def test_prices_that_wins_hide_are_not_dropped(hidden, ask, saved):
    filler = {"-inf": -np.inf, "own bid and won": 30}.get(hidden, np.nan)
    path = saved(bid=30, rival=np.where(RIVALS < 30, filler, RIVALS), won=np.where(RIVALS < 30, "Won", "Lost"))
    won = ["--won", "won"] if "won" in hidden else []
    found = ask(path, "--column", "rival", "--stocked", "bid", "--levels", "20:50:10", *won, *BID)
    assert found["means"] == [None, *(pytest.approx((100 - bid) * (bid > RIVALS).mean()) for bid in (30, 40, 50))]
    assert any("as won" in note for note in found["notes"]) == (hidden == "empty")


@pytest.mark.parametrize("kind", ["bid", "reserve"])
def test_a_log_of_results_alone(kind, ask, saved):
    levels = np.tile([10, 30, 50], 400)
    prices = np.repeat(RIVALS, 3)
    won, earned = (levels > prices, 100 - levels) if kind == "bid" else (levels <= prices, levels)
    options = BID if kind == "bid" else ["--scenario", "reserve", *QUICK]
    found = ask(saved(level=levels, won=won), "--stocked", "level", "--won", "won", *options)
    assert found["actions"] == [10, 30, 50]
    assert found["means"] == pytest.approx((won * earned).reshape(-1, 3).mean(axis=0))


def test_a_reserve_in_a_second_price_auction(cli, ask, saved, tmp_path):
    highest, second = np.sort(RIVALS.reshape(-1, 2)).T[::-1]
    path = saved(reserve=20, top=np.where(highest >= 20, highest, np.nan), next=np.where(second >= 20, second, np.nan))
    options = [
        "--scenario",
        "reserve",
        "--column",
        "top",
        "--second",
        "next",
        "--stocked",
        "reserve",
        "--levels",
        "20,40",
    ]
    expected = pytest.approx([((highest >= each) * np.maximum(second, each)).mean() for each in (20, 40)])
    assert ask(path, *options, *QUICK)["means"] == expected
    cli("experiment", "create", tmp_path / "x.db", "x", "--history", path, *options)
    with sb.Experiment.open(tmp_path / "x.db", "x") as experiment:
        assert experiment.status().estimates["mean"].tolist() == expected


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        ("5,,1\n5,7,0", [], "hidden price cannot be left out"),
        ("5,,1\n5,7,0\n5,3,1", ["--stocked", "bid"], "could mean won or lost"),
        ("5,5,1\n5,7,0", ["--stocked", "bid"], "the price paid for a win"),
        ("5,0,0", ["--stocked", "bid", "--won", "won"], "does not fit"),
        ("5,3,1\n5,,", ["--stocked", "bid", "--won", "won"], "Row 3, column 'won'"),
        ("5,3,1", ["--won", "won"], "--stocked"),
        ("5,3,1", ["--second", "won"], "--second has no use"),
    ],
)
def test_an_unclear_auction_log_is_refused(rows, options, message, cli, tmp_path):
    (tmp_path / "log.csv").write_text("bid,rival,won\n" + rows)
    assert message in cli("replay", tmp_path / "log.csv", "--column", "rival", *options, *BID, code=2)


def test_a_slip_that_would_decide_the_answer_is_refused(cli, ask, saved):
    path = saved(highest=np.r_[SOLD, 2100])
    assert "only because of 2100 in row 32" in words(cli("replay", path, "--scenario", "reserve", *QUICK, code=2))
    assert ask(path, "--scenario", "reserve", "--levels", "5:30:5", *QUICK)["best"] == 15


def test_a_stock_that_was_not_named_is_asked_for(cli, ask, saved):
    path = saved(baked=21, other=SOLD[::-1], sold=np.minimum(SOLD, 21))
    assert "If 'baked' is the stock" in words(cli("replay", path, "--column", "sold", *PRICES, code=2))
    assert ask(saved(baked=21, sold=SOLD), "--column", "sold", *PRICES)["best"] == fractile(SOLD)


def test_jobs_without_a_time_are_not_skipped_if_they_may_be_those_that_were_cut_off(cli, ask, saved):
    command = ["--scenario", "cap", "--column", "seconds", "--stocked", "cap", "--levels", "10,22", *PRICES]
    seconds = np.where(SOLD > 22, np.nan, SOLD - 0.5)
    assert "write inf there" in words(cli("replay", saved(cap=22, seconds=seconds), *command, code=2))
    found = ask(saved(cap=22, seconds=np.r_[np.nan, np.nan_to_num(seconds, nan=np.inf)]), *command)
    assert (found["rows"], found["means"][1]) == (30, pytest.approx(np.mean(SOLD <= 22) - 0.4 * 22))


def test_every_group_that_misses_its_target_is_named(ask, saved):
    path = saved(queue=np.arange(100) // 5, seconds=np.where(np.arange(100) < 95, 1, 9))
    command = ["--scenario", "cap", "--cut-off", 0.1, "--levels", "2,4", "--column", "seconds", "--by", "queue"]
    assert any(note.startswith("19: No cap meets") for note in ask(path, *command, *QUICK)["notes"])
