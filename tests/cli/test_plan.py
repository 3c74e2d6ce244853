import json
import subprocess
import sys

import openpyxl
import pandas as pd
import pytest
from sheets import day, steady

PRICES = ["--column", "sold", "--price", 1, "--cost", 0.4]
FIGURES = ["level", "expected_demand", "demand_low", "demand_high", "sell_out_chance", "expected_waste", "reason"]


@pytest.fixture
def sales(tmp_path):
    steady(28, shop=["10", "9"], item=["=1+1", "[red]Rye"]).to_csv(path := tmp_path / "sales.csv", index=False)
    return path


def test_json_has_an_order_per_day_and_series(cli, sales):
    found = json.loads(cli("plan", sales, "--by", "shop,item", *PRICES, "--days", 2, "--json"))
    assert list(found) == ["orders", "notes"]
    assert list(found["orders"][0]) == ["date", "shop", "item", *FIGURES]
    assert [(each["date"], each["shop"], each["level"]) for each in found["orders"][::2]] == [
        (date, shop, 20) for date in ("2024-01-29", "2024-01-30") for shop in ("9", "10")
    ]
    assert json.loads(cli("plan", sales, "--by", "shop", "--by", "item", *PRICES, "--days", 2, "--json")) == found


def test_the_terminal_shows_the_first_orders_within_80_columns(cli, sales, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    lines = cli("plan", sales, "--by", "shop,item", *PRICES, "--days", 30).splitlines()
    assert lines[0].startswith("120 orders from Monday 29 January 2024 to Tuesday 27 February 2024")
    assert sum(line.startswith(" 9 / [red]Rye") for line in lines) == 15
    assert "first 60 of 120 orders. For all, set --output" in " ".join(" ".join(lines).split())
    assert max(map(len, lines)) <= 80


def test_the_workbook_is_ready_to_print(cli, sales, tmp_path):
    cli("plan", sales, "--by", "shop,item", *PRICES, "--output", tmp_path / "orders.xlsx")
    orders, notes = openpyxl.load_workbook(tmp_path / "orders.xlsx")
    date, shop, item, level, *_, chance, _, _ = orders[2]
    assert [cell.value for cell in (date, shop, item, level)] == [day(28), "9", "=1+1", 20]
    assert (item.data_type, date.is_date, chance.number_format) == ("s", True, "0%")
    assert (orders["A1"].font.b, level.font.b, item.font.b) == (True, True, False)
    assert (orders.freeze_panes, orders.auto_filter.ref, orders.print_title_rows) == ("A2", "A1:J5", "$1:$1")
    assert orders.sheet_properties.pageSetUpPr.fitToPage
    assert "full demand" in notes["A3"].value


def test_the_csv_holds_what_json_does_and_no_formula(cli, sales, tmp_path):
    sales.write_text(sales.read_text().replace("shop", "@shop"))
    found = json.loads(cli("plan", sales, "--by", "@shop,item", *PRICES, "--json", "--output", tmp_path / "orders.csv"))
    saved = pd.read_csv(tmp_path / "orders.csv")
    assert saved[["date", *FIGURES]].to_dict("records") == pd.DataFrame(found["orders"])[["date", *FIGURES]].to_dict(
        "records"
    )
    assert (saved.columns[1], saved["item"][0]) == ("'@shop", "'=1+1")


def test_the_future_is_read_as_the_sales_are(cli, tmp_path):
    sales = steady(28, shop=["Север", "Юг"]).assign(printed=day(40))
    sales.to_csv(tmp_path / "sales.csv", index=False, encoding="cp1251", date_format="%d/%m/%Y")
    (tmp_path / "future.csv").write_text("day;shop;closed\n01/02/2024;Юг;x\n", "cp1251")
    options = ["--by", "shop", "--encoding", "cp1251", "--date-column", "date", "--date-order", "dmy", "--days", 4]
    found = json.loads(
        cli("plan", tmp_path / "sales.csv", *PRICES, *options, "--future", tmp_path / "future.csv", "--json")
    )
    assert [each["shop"] for each in found["orders"] if each["date"] == "2024-02-01"] == ["Север"]


def test_an_input_is_never_overwritten(cli, sales, tmp_path):
    before, link = sales.read_bytes(), tmp_path / "link.csv"
    link.symlink_to(sales)
    assert "another name" in cli("plan", sales, "--by", "shop,item", *PRICES, "--output", link, code=2)
    assert "another name" in cli("plan", "other.csv", *PRICES, "--future", sales, "--output", sales, code=2)
    assert sales.read_bytes() == before


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--price 1", "Give --price and --cost"),
        ("--price 1,500 --cost 0,40", "could be 1500 or 1.5"),
        ("--service-level 0.9 --exclude Tip", "such as Type=Tip"),
        ("--service-level 0.9 --day-ends late", "such as 04:00"),
        ("--service-level 0.9 --timezone Europe/Berln", "Europe/Berlin"),
        ("--service-level 0.9 --holidays GB", "such as GB-ENG"),
        ("--service-level 0.9 --holidays CH", "are regional"),
        ("--service-level 0.9 --holidays UA", "No holidays are known"),
        ("--price 1 --cost 0.4 --salvage 0.5", "Any stock would pay"),
        ("--price 0.4 --cost 1", "nothing pays"),
        ("--service-level 95", "such as 0.95"),
        ("--service-level 0.9 --salvage 0.1", "--salvage has no use"),
        ("--service-level 0.9 --step 6 --levels 1,2", "not both"),
        ("--service-level 0.9 --step 0", "step is 0"),
        ("--service-level 0.9 --days 0", "--days is 0"),
        ("--service-level 0.9 --holidays DE-XX", "BW"),
        ("--service-level 0.9 --stocked a --left-over b", "--left-over has no use"),
        ("--service-level 0.9 --output orders.pdf", ".xlsx or .csv"),
    ],
)
def test_bad_options_are_refused_before_the_file_is_read(cli, options, message):
    assert message in cli("plan", "missing.csv", *options.split(), code=2)


def test_a_plan_loads_no_heavy_library(sales, tmp_path):
    command = ["plan", sales, "--by", "shop,item", *PRICES, "--levels", "4:40:4", "--output", tmp_path / "orders.xlsx"]
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "sidebandit", *map(str, command)],
        capture_output=True,
        text=True,
        check=True,
    )
    loaded = {line.split("|")[-1].strip() for line in done.stderr.splitlines()}
    assert loaded & {"pandas", "numba", "matplotlib", "sqlalchemy", "highspy"} == {"pandas"}
