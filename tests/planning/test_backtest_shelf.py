import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest

import sidebandit as sb
from sidebandit.planning.backtesting.outcomes import gain_over
from sidebandit.planning.backtesting.rule import SpreadsheetRule

STOCK = sb.scenarios.Stock(price=2, cost=0.8, salvage=0.3)
DATES = pd.date_range("2024-01-01", periods=45)
TERMS = pd.DataFrame(
    [
        ("bread", 0, 1, 0.0, "oldest", None),
        ("cake", 2, 1, 0.0, "oldest", None),
        ("salad", 1, 2, 0.0, "oldest", None),
        ("cream", 0, 3, 0.01, "freshest", None),
        ("milk", 2, 4, 0.0, "oldest", "Tue,Fri"),
        ("beans", 3, math.inf, 0.05, "oldest", "Thu"),
    ],
    columns=["item", "lead_time", "shelf_life", "holding", "picking", "delivery_days"],
).set_index("item")
COLUMNS = {"by": "item", **{name: name for name in TERMS}}

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def unit_by_unit(deliveries, demands, life, holding=0.0, picking="oldest"):
    """Both are by date. The shelf is a list of each unit's age. Profit is cash, and what is left at its cost."""
    shelf = []
    found = dict.fromkeys(["profit", "waste", "lost_sales", "mean_stock", "holding_cost", "days_met", "sell_outs"], 0)
    for date in pd.date_range(min(demands), max(demands)):
        shelf += [0] * int(deliveries.get(date, 0))
        found["profit"] -= 0.8 * deliveries.get(date, 0)
        if date in demands:
            found["days_met"] += demands[date] <= len(shelf)
            found["sell_outs"] += 0 < demands[date] >= len(shelf)
            for _ in range(int(demands[date])):
                if shelf:
                    shelf.remove(max(shelf) if picking == "oldest" else min(shelf))
                    found["profit"] += 2
                else:
                    found["lost_sales"] += 1
            found["mean_stock"] += len(shelf) / len(demands)
        found["waste"] += sum(age + 1 >= life for age in shelf)
        shelf = [age + 1 for age in shelf if age + 1 < life]
        found["holding_cost"] += holding * len(shelf)
    found["profit"] += 0.3 * found["waste"] - found["holding_cost"] + 0.8 * len(shelf)
    return found


def by_date(days, column):
    return dict(zip(days["date"], days[column], strict=True))


def shop_sheet(deliveries, demands, life):
    """What a shop writes down when the oldest unit sells first."""
    shelf = []
    rows = []
    for date, delivered, demand in zip(DATES, deliveries, demands, strict=False):
        shelf = [age + 1 for age in shelf if age + 1 < life] + [0] * delivered
        sold = min(demand, len(shelf))
        shelf = shelf[sold:]
        rows.append((date, delivered, sold, len(shelf)))
    return pd.DataFrame(rows, columns=["date", "delivered", "sold", "left"])


@pytest.fixture(scope="module")
def mixed():
    """Closed on Sundays, and for a long weekend."""
    dates = DATES[(DATES.day_of_week != 6) & ~DATES.isin(pd.date_range("2024-01-26", periods=4))]
    table = pd.DataFrame({"date": dates}).merge(TERMS.reset_index(), how="cross")
    return table.assign(demand=np.random.default_rng(0).negative_binomial(5, 0.4, len(table)))


@pytest.fixture(scope="module")
def from_empty(mixed):
    """Without a warm-up to fill the shelves in, all deliveries are among the scored days."""
    return sb.backtest(mixed, STOCK, "demand", warm_up=1, **COLUMNS)


def test_each_figure_is_that_of_a_shelf_run_unit_by_unit(from_empty):
    days = from_empty.to_frame()
    series = from_empty.to_frame("series")
    assert len(series) == 2 * len(TERMS)
    assert (series.groupby("method")[["waste_low", "lost_sales_low", "holding_cost_low"]].sum() > 0).all(axis=None)
    for row in series.to_dict("records"):
        own = days[days["item"] == row["item"]]
        terms = TERMS.loc[row["item"]]
        orders = by_date(own, "level" if row["method"] == "planner" else "rule")
        truth = unit_by_unit(orders, by_date(own, "sold"), terms.shelf_life, terms.holding, terms.picking)
        for name, value in truth.items():
            assert row[f"{name}_low"] == row[f"{name}_high"] == pytest.approx(value), (row["item"], name)


def test_goods_arrive_only_on_their_days(from_empty):
    days = from_empty.to_frame()
    for column in ("level", "rule"):
        weekdays = days[days[column] > 0].groupby("item")["date"].agg(lambda dates: set(dates.dt.day_of_week))
        assert (weekdays["milk"], weekdays["beans"], weekdays["salad"]) == ({1, 4}, {3}, set(range(6)))


def test_a_days_demand_changes_no_delivery_within_the_lead_time(mixed, from_empty):
    is_later = mixed["date"] >= "2024-02-05"
    changed = mixed.assign(demand=np.where(is_later, 1, mixed["demand"]))
    before = from_empty.to_frame()
    after = sb.backtest(changed, STOCK, "demand", warm_up=1, **COLUMNS).to_frame()
    waited = (before["date"] - pd.Timestamp("2024-02-05")).dt.days - before["item"].map(TERMS["lead_time"])
    for column in ("level", "rule"):
        assert waited[before[column] != after[column]].min() == 1


def test_demand_beyond_a_methods_own_stock_teaches_it_nothing(mixed, from_empty):
    days = from_empty.to_frame()
    is_short = days["sold"] >= days[["planner_stock", "rule_stock"]].max(axis=1).clip(lower=1)
    assert is_short.sum() > 10
    extra = mixed.merge(days.assign(extra=50 * is_short)[["date", "item", "extra"]], "left")["extra"].fillna(0)
    after = sb.backtest(mixed.assign(demand=mixed["demand"] + extra), STOCK, "demand", warm_up=1, **COLUMNS)
    pd.testing.assert_frame_equal(after.to_frame()[["level", "rule"]], days[["level", "rule"]])


@pytest.mark.parametrize(("life", "picking"), [(2, "oldest"), (3, "freshest"), (math.inf, "oldest")])
def test_the_bounds_hold_for_every_demand_that_the_sell_outs_may_hide(life, picking):
    table = pd.DataFrame({"date": DATES[:16], "sold": np.random.default_rng(1).poisson(4, 16) + 1})
    table["out"] = table.index.isin([5, 6, 11])
    terms = {"lead_time": 1, "shelf_life": life, "picking": picking, "holding": 0.05}
    found = sb.backtest(table, STOCK, "sold", sold_out="out", warm_up=1, **terms)
    days = found.to_frame()
    total = found.to_frame("total").set_index("method")
    truths = {"planner": [], "rule": []}
    for hidden in itertools.product([0, 1, 3, 60], repeat=3):
        days["demand"] = days["sold"]
        days.loc[days["sold_out"], "demand"] += np.array(hidden)
        for method, column in (("planner", "level"), ("rule", "rule")):
            truths[method].append(unit_by_unit(by_date(days, column), by_date(days, "demand"), life, 0.05, picking))
    planner, rule = (pd.DataFrame(each) for each in truths.values())
    for method, truth in (("planner", planner), ("rule", rule.assign(gain=planner["profit"] - rule["profit"]))):
        for name in truth:
            assert total.loc[method, f"{name}_low"] <= truth[name].min() + 1e-9
            assert total.loc[method, f"{name}_high"] >= truth[name].max() - 1e-9
        ends = total.loc[method, ["profit_low", "waste_low", "waste_high", "lost_sales_high"]].tolist()
        assert ends == pytest.approx([truth["profit"].min(), truth["waste"].min(), truth["waste"].max(), math.inf])


@pytest.mark.parametrize("every", [1, 7])
def test_the_shops_figures_are_those_of_its_deliveries_however_rare_the_counts(every):
    rng = np.random.default_rng(2)
    sheet = shop_sheet(rng.integers(0, 14, 30), rng.poisson(6, 30), life=3)
    sold_out = sheet["left"] == 0
    truth = unit_by_unit(by_date(sheet, "delivered"), by_date(sheet, "sold"), 3, 0.1)
    first_day = unit_by_unit(by_date(sheet[:1], "delivered"), by_date(sheet[:1], "sold"), 3, 0.1)
    sheet["left"] = sheet["left"].where(sheet.index % every == 0)
    options = {"delivered": "delivered", "left_over": "left", "shelf_life": 3, "holding": 0.1}
    found = sb.backtest(sheet, STOCK, "sold", warm_up=1, **options)
    shop = found.to_frame("total").set_index("method").loc["shop"]
    assert truth["waste"] > 0
    assert 0 < sold_out.mean() < 1
    assert found.to_frame()["sold_out"].tolist() == sold_out[1:].tolist()
    for name in ("profit", "waste", "holding_cost"):
        assert shop[f"{name}_low"] == shop[f"{name}_high"] == pytest.approx(truth[name] - first_day[name])


def test_a_shop_that_always_runs_out_is_not_called_better_than_the_planner():
    sheet = shop_sheet([10] * 45, [20] * 45, life=math.inf)
    options = {"delivered": "delivered", "left_over": "left", "shelf_life": math.inf, "holding": 0.05, "lead_time": 1}
    days = sb.backtest(sheet, STOCK, "sold", warm_up=14, **options).to_frame()
    assert gain_over(days, "shop").verdict == "unclear"


@pytest.mark.parametrize("step", ["D", "7D"])
def test_a_steady_demand_loses_nothing_at_either_end_of_the_history(step):
    """The shop lives off a heap that it bought earlier, which earns it no more than the margin."""
    table = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=40, freq=step), "sold": 10, "delivered": 0})
    table["left"] = 500 - 10 * table.index
    options = {"delivered": "delivered", "left_over": "left", "lead_time": 2, "shelf_life": math.inf, "holding": 0.001}
    found = sb.backtest(table, STOCK, "sold", warm_up=28 * (7 if step == "7D" else 1), **options)
    total = found.to_frame("total")
    assert (total["profit_low"] + total["holding_cost_low"]).tolist() == pytest.approx([12 * 12] * 3)
    assert found.to_frame()[["level", "rule"]].mean().tolist() == pytest.approx([10, 10], abs=1)


def test_the_rule_orders_up_to_the_mean_and_a_safety_stock():
    """Two Mondays and a Tuesday: a mean of 2 · 12 + 5, and a variance of 2 · 8 + 2."""
    rule = SpreadsheetRule(1)
    for weekday, sold in [(0, 10), (1, 4), (0, 14), (1, 6)]:
        rule.learn(weekday, np.array([float(sold)]), np.array([False]))
    periods = np.array([[2.0], [1], [0], [0], [0], [0], [0]])
    assert rule.up_to(periods, np.array([0.975])) == round(29 + 1.96 * math.sqrt(18))


def test_the_command_tells_of_the_shelf_and_of_units_that_went_missing(cli, tmp_path):
    """The shop gets 12 and sells 10, so in the end 2 expire each day. On the last day 3 more are gone."""
    sheet = shop_sheet([12] * 40, [10] * 40, life=3)
    sheet.loc[39, "left"] -= 3
    sheet.to_csv(path := tmp_path / "sales.csv", index=False)
    command = ["backtest", path, "--column", "sold", "--price", 1, "--cost", 0.4, "--shelf-life", 3, "--lead-time", 1]
    command += ["--delivered", "delivered", "--left-over", "left"]
    text = " ".join(cli(*command, "--report", tmp_path / "r.html").split())
    for words in ("order-up-to rule", "Lost sales", "Mean stock", "counts missed 3 units"):
        assert words in text
    assert "counts at its cost" in (tmp_path / "r.html").read_text()
    shop = json.loads(cli(*command, "--json"))["total"][2]
    assert (shop["waste_low"], shop["waste_high"], shop["lost_sales_high"]) == (22, 25, 0)
    assert shop["mean_stock_low"] == pytest.approx(sheet["left"][28:].mean())
