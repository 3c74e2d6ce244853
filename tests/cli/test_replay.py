import json

import numpy as np
import pandas as pd
import pytest
from support import STEAK, STEAK_MEANS, STOCK, YAZ

PRICES = ["--price", 1, "--cost", 0.4, "--runs", 2]


def words(text):
    return " ".join(text.split())


def test_an_excel_file_of_sales_gives_a_stock_with_one_command(cli, tmp_path):
    pd.read_csv(YAZ, parse_dates=["date"])[["date", "steak"]].to_excel(tmp_path / "sales.xlsx", index=False)
    best = int(np.quantile(STEAK, 0.6, method="inverted_cdf"))  # the newsvendor's critical fractile
    assert cli("replay", tmp_path / "sales.xlsx", *PRICES).startswith(f"The best stock is {best},")


def test_levels_that_sales_cannot_judge_are_null_and_named(cli, tmp_path):
    pd.DataFrame({"sold": np.minimum(STEAK, 20), "stock": 20}).to_csv(path := tmp_path / "sales.csv", index=False)
    command = ["replay", path, "--stocked", "stock", "--levels", "4:48:4", *PRICES]
    found = json.loads(cli(*command, "--json"))["means"]
    assert (found[:5], found[5:]) == (pytest.approx(STEAK_MEANS[:5], abs=5e-5), [None] * 7)
    assert "To find out, try 24" in words(cli(*command))


def test_saturday_needs_more_than_monday(cli):
    command = ["replay", YAZ, "--column", "steak", "--levels", "4:48:4", "--by", "weekday", *PRICES]
    groups = json.loads(cli(*command, "--json"))["groups"]
    saturdays = pd.read_csv(YAZ, parse_dates=["date"])["date"].dt.day_of_week == 5
    assert groups["Saturday"]["means"] == pytest.approx(STOCK.payoffs(STEAK[saturdays]).mean(axis=0))
    assert groups["Saturday"]["best"] > groups["Monday"]["best"]
    assert f"Saturday {groups['Saturday']['best']}" in words(cli(*command))


def test_a_group_that_can_judge_nothing_does_not_lose_the_others(cli, tmp_path):
    (path := tmp_path / "sales.csv").write_text("shop,sold,stock\nA,2,2\nB,5,9\nb,6,9\n")
    found = json.loads(cli("replay", path, "--stocked", "stock", "--levels", "4,8", "--by", "shop", *PRICES, "--json"))
    assert {name: (group["best"], group["rows"]) for name, group in found["groups"].items()} == {
        "A": (None, 1),
        "B": (4, 2),
    }


def test_a_cap(cli, tmp_path):
    (path := tmp_path / "jobs.csv").write_text("seconds\n0.5\n1.5\n1.5\n9\n")
    found = json.loads(cli("replay", path, "--scenario", "cap", "--levels", "1,2", "--price", 4, "--cost", 1, "--json"))
    assert found["means"] == [0, 1]


@pytest.mark.parametrize("feedback", ["full", "lower", "file"])
def test_a_table_of_payoffs(cli, tmp_path, feedback):
    (path := tmp_path / "times.csv").write_text("date,Near,Far\n2024-01-01,1,-4\n2024-01-02,3,6\n")
    (tmp_path / "file").write_text(json.dumps({"edges": [["near", "near", "learn"], ["near", "far", "learn"]]}))
    feedback = tmp_path / "file" if feedback == "file" else feedback
    found = json.loads(cli("replay", path, "--feedback", feedback, "--minimize", "--json"))
    assert (found["means"], found["best"].lower()) == ([2, 1], "far")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (PRICES, "--column. Choose from: calamari"),
        (["--column", "steak"], "needs --price and --cost"),
        (["--column", "steak", "--stocked", "fish", *PRICES], "Row 2, column 'steak' is '36', but only 6 were stocked"),
        (["--column", "steak", "--scenario", "cap", "--salvage", 1, *PRICES], "--salvage has no use"),
        (["--feedback", "full", "--price", 1], "--price has no use"),
    ],
)
def test_bad_options(cli, options, message):
    assert message in cli("replay", YAZ, *options, code=2)
