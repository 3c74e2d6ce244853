"""What the page for orders fills in, remembers and says."""

import json
import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest
from support import ROOT

from sidebandit.errors import InputError
from sidebandit.live.storage.remembered import recall, remember
from sidebandit.messages import Message
from sidebandit.server.pages.orders import refusal
from sidebandit.tables.table import Dialect
from sidebandit.workflows.experiments import prepare_database
from sidebandit.workflows.planning.preview import preview_file


def guessed(path):
    options = preview_file(path, Dialect(), {}).options
    return {name: value for name, value in options.items() if value and value != [None, None]}


@pytest.mark.parametrize(
    ("header", "rows", "expected"),
    [
        (
            "Day,Store ID,Store,Category,Product,Net sales,Qty,Baked,Waste,Price,Unit cost,Promo",
            ["1,Quay,bread,rye,12.5,5,8,3,2.5,1,yes", "2,Mill,bread,spelt,9,3,3,0,3,1.2,no"],
            {"column": ["Qty"], "stocked": "Baked", "by": ["Store", "Product"], "features": ["Promo"]}
            | {"price": "Price", "cost": "Unit cost"},
        ),
        (
            "Datum,Filiale,Gebäck,Verkauft,Retoure",
            ["Nord,Brezel,40,2", "Süd,Semmel,90,0"],
            {"column": ["Verkauft"], "left_over": "Retoure", "by": ["Filiale", "Gebäck"]},
        ),
        ("date,sold out,items sold,revenue", ["x,12,30.5"], {"column": ["items sold"], "sold_out": "sold out"}),
        ("date,loaves", ["31"], {"column": ["loaves"]}),
        ("date,revenue", ["31.5"], {}),
        ("date,sold", ["31", "31"], {"column": ["sold"]}),  # pasted twice, and no till
        (
            "date,receipt,item,quantity,price",
            ["7,rye,2,5", "8,rye,1,2.5", "8,bun,1,1"],
            {"column": ["quantity"], "by": [None, "item"], "lines": True, "price": "price"},
        ),
    ],
)
def test_guesses(tmp_path, header, rows, expected):
    lines = [f"2024-03-{day:02},{row}" for day in range(1, 9) for row in rows]
    (path := tmp_path / "sales.csv").write_text("\n".join([header, *lines]), "utf-8")
    assert guessed(path) == {"date_column": header.partition(",")[0], **expected}


def test_a_tills_lines_are_counted():
    assert guessed(ROOT / "tests/cases/till-lines.csv") == {"date_column": "date", "lines": True}


def test_the_sheet_that_was_chosen_is_found_again(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for sheet, title in [("Staff", "hours"), ("Sales", "sold")]:
            table = pd.DataFrame({"date": pd.date_range("2024-03-01", periods=9), title: 7})
            table.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(InputError) as refused:
        preview_file(path, Dialect(), {})
    assert refusal(str(refused.value))["field"] == "sheet"
    first = preview_file(path, Dialect(sheet="Sales"), {})
    again = preview_file(path, Dialect(), {"other": {"sheet": "Staff"}, first.key: first.options | {"price": "2"}})
    assert (again.columns, again.options["sheet"], again.options["price"]) == (["date", "sold"], "Sales", "2")


def shop(seed, layout, days):
    """Two slow products, so that most cells are 0 in any shop."""
    sold = np.random.default_rng(seed).poisson(0.25, (200, 2))
    table = pd.DataFrame(sold, pd.date_range("2024-01-01", periods=200, name="date").date, ["rye", "tart"]).iloc[days]
    if layout == "a column for each date":
        return table.T.rename_axis("item").reset_index()
    rows = table.rename_axis("date").melt(var_name="item", value_name="sold", ignore_index=False).reset_index()
    return rows.loc[rows.index.repeat(rows["sold"]), ["date", "item"]] if layout == "till lines" else rows


@pytest.mark.parametrize("layout", ["a row for each day", "a column for each date", "till lines"])
def test_settings_go_with_a_businesss_rows_not_its_titles(tmp_path, layout):
    def seen(seed, days, remembered):
        shop(seed, layout, days).to_csv(tmp_path / "sales.csv", index=False)
        return preview_file(tmp_path / "sales.csv", Dialect(), remembered)

    first = seen(0, slice(100), {})
    saved = {first.key: first.options | {"price": "3", "marks": first.marks}}
    for days in (slice(101), slice(199, None, -1), slice(7, 107)):  # tomorrow; the latest first; a moving window
        assert seen(0, days, saved).options["price"] == "3"
    for seed in (1, 2, 3):
        other = seen(seed, slice(100), saved)
        assert (other.options["price"], other.others["price"], other.key != first.key) == (None, "3", True)


def test_settings_of_version_1_open_to_be_checked():
    path = ROOT / "tests/cases/week-1.csv"
    layout = preview_file(path, Dialect(), {}).layout
    seen = preview_file(path, Dialect(), {layout: {"column": "sold", "by": [], "price": "2"}})
    assert (seen.options["column"], seen.options["price"], seen.needs_check, seen.key) == (["sold"], "2", True, layout)


def test_settings_of_version_1_are_read_and_later_ones_passed_over(tmp_path):
    prepare_database(database := str(tmp_path / "shop.db"))
    remember(database, "a", {"price": "1"})
    with closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("""INSERT INTO sidebandit_order_settings VALUES ('b', 1, 0, '{"by": ["shop"]}')""")
        connection.execute("INSERT INTO sidebandit_order_settings VALUES ('c', 3, 0, 'unknown')")
    assert recall(database) == {"a": {"price": "1"}, "b": {"by": ["shop"]}}


def test_orders_come_even_if_the_settings_cannot_be_saved(client):
    with closing(sqlite3.connect(client.app.state.settings.database)) as connection, connection:
        connection.execute("UPDATE sidebandit_version SET version_num = '99'")
    files = {"file": ("week.csv", (ROOT / "tests/cases/week-1.csv").read_bytes())}
    reply = client.post(f"/orders/plan?layout={'0' * 64}", data={"price": "1", "cost": "0.4"}, files=files)
    result = json.loads(reply.text.splitlines()[-1])["result"]
    assert (len(result["sheet"]["orders"]), result["is_remembered"]) == (1, False)


@pytest.mark.parametrize(
    ("fields", "field", "words"),
    [
        ({"price": "0.4", "cost": "1"}, "price", "Were they swapped?"),
        ({"cost": "dough"}, "cost", "week.csv: Unknown column 'dough'"),
        ({"days": "two"}, "days", "“Days to plan” is 'two'. Give a whole number."),
        ({"step": "0"}, "step", "“Batch size” is 0. Give a number above 0."),
        ({"price": "sold", "cost": "-1"}, "cost", "“Cost” is -1. Give a cost of 0 or more."),
        ({"levels": "-1, 4"}, "levels", "0 or more"),
        ({"levels": "4, 4"}, "levels", "repeated"),
        ({"days": "0"}, "days", "“Days to plan” is 0."),
        ({"holidays": "Narnia"}, "holidays", "No holidays are known"),
    ],
)
def test_a_refusal_names_the_field_that_mends_it(client, fields, field, words):
    files = {"file": ("week.csv", (ROOT / "tests/cases/week-1.csv").read_bytes())}
    reply = client.post(f"/orders/plan?layout={'0' * 64}", data={"price": "1", "cost": "0.4"} | fields, files=files)
    last = json.loads(reply.text.splitlines()[-1])
    assert last["field"] == field
    assert words in last["error"]


def test_the_users_own_text_is_not_reworded():
    cell = "set `lines` or --by"
    assert refusal(f"Row 2 is {cell}.") == {"error": f"Row 2 is {cell}.", "field": "file", "also": [], "ignore": None}
    assert refusal(Message("Name {title!r} with `stocked`, or set `ignore={title}`.", title=cell)) == {
        "error": f"Name '{cell}' with “Stocked”, or set “Columns to ignore” to “{cell}”.",
        "field": "stocked",
        "also": ["ignore"],
        "ignore": cell,
    }
