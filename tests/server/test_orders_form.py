"""What the page for orders fills in and says."""

import json
import sqlite3
from contextlib import closing

import pandas as pd
import pytest
from support import ROOT

from sidebandit.errors import InputError
from sidebandit.messages import Message
from sidebandit.server.pages.orders import refusal
from sidebandit.tables.table import Dialect
from sidebandit.workflows.planning.preview import preview_file


def guessed(path):
    options = preview_file(path, Dialect()).options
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


def test_the_sheet_of_a_workbook_is_asked_for(tmp_path):
    with pd.ExcelWriter(path := tmp_path / "book.xlsx") as book:
        for sheet, title in [("Staff", "hours"), ("Sales", "sold")]:
            table = pd.DataFrame({"date": pd.date_range("2024-03-01", periods=9), title: 7})
            table.to_excel(book, sheet_name=sheet, index=False)
    with pytest.raises(InputError) as refused:
        preview_file(path, Dialect())
    assert refusal(str(refused.value))["field"] == "sheet"
    seen = preview_file(path, Dialect(sheet="Sales"))
    assert (seen.columns, seen.options["sheet"]) == (["date", "sold"], "Sales")


def test_orders_come_without_the_database(client):
    with closing(sqlite3.connect(client.app.state.settings.database)) as connection, connection:
        connection.execute("UPDATE sidebandit_version SET version_num = '99'")
    files = {"file": ("week.csv", (ROOT / "tests/cases/week-1.csv").read_bytes())}
    reply = client.post("/orders/plan", data={"price": "1", "cost": "0.4"}, files=files)
    result = json.loads(reply.text.splitlines()[-1])["result"]
    assert len(result["orders"]) == 1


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
    reply = client.post("/orders/plan", data={"price": "1", "cost": "0.4"} | fields, files=files)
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
