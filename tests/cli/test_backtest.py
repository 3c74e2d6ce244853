import json

import numpy as np
import pandas as pd
import pytest

PRICES = ["--column", "sold", "--price", 1, "--cost", 0.4]


@pytest.fixture
def sheet(tmp_path):
    def save(days=70, series=1, **columns):
        dates = pd.date_range("2024-01-01", periods=days).repeat(series)
        table = pd.DataFrame({"date": dates, "item": np.tile([f"={j}" for j in range(series)], days), **columns})
        table.to_csv(path := tmp_path / "sales.csv", index=False)
        return path

    return save


def words(text):
    return " ".join(text.split())


def test_a_shop_that_overstocks_hears_its_gain(cli, sheet):
    """On each of 42 days, a stock of 20 saves 30 units at 0.4."""
    command = ["backtest", sheet(sold=18, stock=50), *PRICES, "--stocked", "stock", "--step", 10]
    text = words(cli(*command))
    assert text.startswith("The planner would have earned 504 more than what was really stocked. That is too steady")
    assert "shop wasted 1,344 units and sold out on 0% of days, the planner would have wasted 84 and" in text
    assert "taken for the full demand" not in text
    found = json.loads(cli(*command, "--json"))
    assert found["gain_over"]["shop"]["verdict"] == "better"
    assert [(row["method"], row["profit_low"]) for row in found["total"]][::2] == [("planner", 420), ("shop", -84)]


def test_a_history_that_always_sold_out_gets_no_verdict(cli, sheet):
    text = words(cli("backtest", sheet(sold=10, stock=10), *PRICES, "--stocked", "stock"))
    assert text.startswith("The history cannot tell whether the planner beats what was really stocked")
    assert "sold out in 42 of its 42 rows" in text


def test_a_short_history_is_not_told_from_luck(cli, sheet):
    command = ["backtest", sheet(days=40, sold=20, stock=50), *PRICES, "--stocked", "stock"]
    assert "too short to tell that from luck" in words(cli(*command))
    gain = json.loads(cli(*command, "--json"))["gain_over"]["shop"]
    assert (gain["verdict"], gain["low_with_luck"], gain["weeks"]) == ("unclear", None, 1)


def test_what_is_assumed_is_said(cli, sheet):
    text = words(cli("backtest", sheet(sold=20), "--column", "sold", "--service-level", 0.9))
    assert "sales were taken for the full demand" in text
    assert "a price of 1 and a cost of 0.1" in text


def test_a_stock_that_is_known_in_part_is_compared_on_those_days(cli, sheet, tmp_path):
    path = sheet(sold=18, stock=[None] * 60 + [50] * 10)
    text = words(cli("backtest", path, *PRICES, "--stocked", "stock", "--step", 10, "--report", tmp_path / "r.html"))
    assert "120 more than what was really stocked" in text
    assert "given in 10 of 42 rows" in text
    assert "shop wasted 320 units and sold out on 0% of days, the planner would have wasted 20 and" in text


def test_each_series_is_compared_on_the_days_that_give_its_stock(cli, sheet):
    path = sheet(series=2, sold=[18, 37] * 70, stock=[None, 60] * 60 + [50, 60] * 10)
    text = words(cli("backtest", path, *PRICES, "--stocked", "stock", "--by", "item", "--levels", "20,40"))
    assert "=1 336 126 966 100% 100% =0 120 20 320 100% 100%" in text


def test_a_stock_that_is_noted_only_when_it_ran_out_gives_no_verdict_on_the_shop(cli, sheet):
    sold = np.random.default_rng(0).poisson(20, 140).clip(max=25)
    command = ["backtest", sheet(140, sold=sold, stock=np.where(sold == 25, 25, None)), *PRICES, "--stocked", "stock"]
    assert "the shop's own result is unknown" in words(cli(*command))
    assert list(json.loads(cli(*command, "--json"))["gain_over"]) == ["rule"]


def test_many_series_are_all_in_the_json_and_the_days_but_few_in_the_report(cli, sheet, tmp_path):
    path = sheet(days=35, series=1000, sold=np.random.default_rng(0).poisson(20, 35_000))
    files = ["--report", report := tmp_path / "r.html", "--output", output := tmp_path / "days.csv"]
    found, days = json.loads(cli("backtest", path, *PRICES, "--by", "item", "--json", *files)), pd.read_csv(output)
    assert (len(found["series"]), len(days), days["item"][0]) == (2000, 7000, "'=0")
    profit = (np.minimum(days["level"], days["sold"]) - 0.4 * days["level"]).sum()
    assert found["total"][0]["profit_low"] == found["total"][0]["profit_high"] == pytest.approx(profit)
    assert report.read_text().count("<tr>") < 20
    assert report.stat().st_size < 500_000


def test_the_days_are_never_saved_over_the_sales(cli, sheet):
    before = (path := sheet(sold=20)).read_bytes()
    assert "this command reads" in cli("backtest", path, *PRICES, "--output", path, code=2)
    assert path.read_bytes() == before
