import itertools
import math

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import sidebandit as sb
from sidebandit.planning.backtesting.outcomes import METHODS, Backtest, gain_over

STOCK = sb.scenarios.Stock(price=2, cost=0.8, salvage=0.3)
NAMES = ("profit", "waste", "sell_outs", "days_met", "gain")


def days_of(**columns):
    frame = pd.DataFrame({"sold_out": False, "stocked": np.nan, "price": 3.0, "cost": 1.0, "salvage": 0.5} | columns)
    return frame.assign(date=pd.date_range("2024-01-01", periods=len(frame)))


def totals(days):
    return Backtest(days, [], np.zeros(len(days), int), []).to_frame("total").set_index("method")


def true_figures(days, demands, method):
    found = dict.fromkeys(NAMES, 0.0)
    for day, demand in zip(days.to_dict("records"), demands, strict=True):
        stock = day[METHODS[method]]
        own, planners = (
            day["price"] * min(each, demand) + day["salvage"] * max(0, each - demand) - day["cost"] * each
            for each in (stock, day["level"])
        )
        figures = (own, max(0, stock - demand), demand > 0 and demand >= stock, demand <= stock, planners - own)
        for name, value in zip(NAMES, figures, strict=True):
            found[name] += value
    return found


@pytest.fixture(scope="module")
def history():
    rng = np.random.default_rng(0)
    dates = pd.date_range("2024-01-01", periods=84)
    table = pd.DataFrame({"date": dates.repeat(3), "item": [7, 8, 9] * 84, "stocked": [2, 11, 45] * 84})
    table["demand"] = rng.poisson([1.5, 12, 40] * 84)
    return table.assign(sold=np.minimum(table["demand"], table["stocked"]))


def test_three_days_by_hand():
    """A sale earns 2, and a left-over loses 0.5. The second day sold out at 10, and the third has no known stock."""
    days = days_of(
        sold=[6, 10, 4], sold_out=[False, True, False], level=[8, 14, 4], rule=[5, 12, 6], stocked=[10, 10, np.nan]
    )
    ends = [f"{name}_{end}" for name in NAMES for end in ("low", "high")]
    assert totals(days)[["days", *ends]].to_numpy().tolist() == [
        [3, 11 + 18 + 8, 11 + 28 + 8, 2, 6, 1, 2, 2, 3, 0, 0],
        [3, 10 + 19 + 7, 10 + 24 + 7, 2, 4, 1, 2, 1, 2, 1 - 1 + 1, 1 + 4 + 1],
        [2, 10 + 20, 10 + 20, 4, 4, 1, 1, 1, 2, 1 - 2, 1 + 8],
    ]


@pytest.mark.parametrize("seed", range(10))
def test_the_bounds_are_the_least_and_the_most_over_every_possible_demand(seed):
    sold, level, rule, spare = np.random.default_rng(seed).integers(0, 4, (4, 3))
    days = days_of(sold=sold, sold_out=spare < 2, level=level, rule=rule, stocked=sold + (spare >= 2))
    possible = [range(each, 6) if is_out else [each] for each, is_out in zip(sold, spare < 2, strict=True)]
    for method, found in totals(days).iterrows():
        truths = pd.DataFrame([true_figures(days, demands, method) for demands in itertools.product(*possible)])
        for name in NAMES:
            assert (found[f"{name}_low"], found[f"{name}_high"]) == (truths[name].min(), truths[name].max())


def test_the_bounds_hold_the_figures_of_the_true_demand(history):
    found = sb.backtest(history, STOCK, "sold", stocked="stocked", by="item")
    days = found.to_frame().merge(history[["date", "item", "demand"]])
    series = found.to_frame("series")
    assert (len(days), len(series)) == (3 * 56, 9)
    assert (series["profit_low"] < series["profit_high"]).any()
    for row in series.to_dict("records"):
        own = days[days["item"] == row["item"]]
        for name, truth in true_figures(own, own["demand"], row["method"]).items():
            assert row[f"{name}_low"] - 1e-6 <= truth <= row[f"{name}_high"] + 1e-6
    total = found.to_frame("total").set_index("method")
    pd.testing.assert_frame_equal(series.drop(columns="item").groupby("method").sum(), total)


def test_a_days_sales_change_no_order_until_the_next_day(history):
    history = history[["date", "item", "demand"]]
    is_later = history["date"] >= "2024-03-01"
    changed = history.assign(demand=history["demand"] + 6 * is_later)
    before, after = (sb.backtest(each, STOCK, "demand", by="item").to_frame() for each in (history, changed))
    is_same = (before[["level", "rule"]] == after[["level", "rule"]]).all(axis=1)
    assert is_same[before["date"] <= "2024-03-01"].all()
    assert not is_same.all()


def test_luck_is_students_interval_on_the_weekly_gains():
    sold = np.random.default_rng(0).integers(5, 15, 42)
    gain = gain_over(days_of(sold=sold, level=12, rule=8), "rule")
    weekly = (2.5 * (sold.clip(max=12) - sold.clip(max=8)) - 2).reshape(6, 7).sum(axis=1)
    expected = 6 * np.array(stats.ttest_1samp(weekly, 0).confidence_interval())
    np.testing.assert_allclose([gain.low_with_luck, gain.high_with_luck], expected)


@pytest.mark.parametrize(("days", "level", "verdict"), [(27, 10, "unclear"), (28, 10, "better"), (28, 2, "worse")])
def test_a_verdict_needs_four_whole_weeks(days, level, verdict):
    assert gain_over(days_of(sold=[10] * days, level=level, rule=8), "rule").verdict == verdict


@pytest.mark.parametrize("length", [31, 200])
def test_two_equally_good_stocks_seldom_get_a_verdict(length):
    """The 11th unit gains 0.5 on half the days and loses it on the rest, in runs."""
    rng = np.random.default_rng(1)
    runs = 150
    sales = (10 + (np.cumsum(rng.random(length) < 0.3) + rng.integers(2)) % 2 for _ in range(runs))
    gains = [gain_over(days_of(sold=sold, level=11, rule=10, price=1.5), "rule") for sold in sales]
    assert np.mean([gain.verdict != "unclear" for gain in gains]) < 0.05 + 3 * math.sqrt(0.05 * 0.95 / runs)


def test_what_cannot_be_scored_is_refused(history):
    with pytest.raises(sb.InputError, match="shorter `warm_up`"):
        sb.backtest(history, STOCK, "sold", by="item", warm_up=84)
    with pytest.raises(sb.InputError, match="own column 'gain_low'"):
        sb.backtest(history.rename(columns={"item": "gain_low"}), STOCK, "sold", by="gain_low")
    unpriced = history.assign(tag=np.where(history["item"] == 7, np.nan, 2.0))
    with pytest.raises(sb.InputError, match="has no price"):
        sb.backtest(unpriced, sb.scenarios.Stock(price="tag", cost=1, service_level=0.9), "sold", by="item")
