"""Amounts as people write them, and rows that are not data."""

import io
from datetime import date, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sheets import refused

import sidebandit as sb
from sidebandit.tables.table import Dialect, Table

SALES = [(f"2025-09-0{day}", item, day * size) for day in (1, 2, 3) for item, size in (("Rye", 3), ("Bun", 10))]
TITLES = ["date", "item", "sold"]


@pytest.fixture
def read(tmp_path):
    def opened(rows, kind="csv", titles=TITLES):
        if kind == "csv":
            pd.DataFrame(rows, columns=titles, dtype=object).to_csv(tmp_path / "table", index=False, sep=";")
        else:
            book = openpyxl.Workbook()
            book.create_sheet("Notes", 0)
            for row in [titles, *rows]:
                book["Sheet"].append(row)
            book["Sheet"].row_dimensions[3].hidden = True
            book.save(content := io.BytesIO())
            (tmp_path / "table").write_bytes(content.getvalue())
        table = Table(tmp_path / "table", titles, Dialect())
        table.read([], titles)
        return table

    return opened


def sold(table):
    return table.numbers(["sold"], may_be_blank=True)[:, 0].tolist()


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["(3)", "3-", "–3", "( 3 )", "$(3)", "-€3", "3,5- €"], [-3] * 6 + [-3.5]),
        (["12,-", "kr 12,50", "3 zł", "R$ 4", "1 200 Kč"], [12, 12.5, 3, 4, 1200]),
        (["Fr. 12.50", "CHF 1'200.-"], [12.5, 1200]),
        (["3 pcs", "1 Stk.", "4"], [3, 1, 4]),
        (["2,5 kg", "0", "3KG"], [2.5, 0, 3]),
        (["１２", "０．５"], [12, 0.5]),
        (["5%", "12.5 %"], [0.05, 0.125]),
    ],
)
def test_signs_and_units(read, cells, expected):
    assert sold(read([("2025-09-01", "Rye", cell) for cell in cells])) == expected


@pytest.mark.parametrize("cells", [["2 kg", "500 g"], ["500", "2 kg"], ["5%", "5"], ["3", "2k"], ["3", "3-4"]])
def test_amounts_in_doubt_are_refused(read, cells):
    with pytest.raises(sb.InputError, match="Row 3, column 'sold'"):
        sold(read([("2025-09-01", "Rye", cell) for cell in cells]))


def test_pounds_as_excel_saves_them(tmp_path):
    (tmp_path / "table").write_bytes("item,sold\nRye,£1.20\nBun,-£0.45\n".encode("cp1252"))
    table = Table(tmp_path / "table", [], Dialect())
    table.read(table.number_titles())
    assert sold(table) == [1.2, -0.45]


def by_day(total, above=False):
    days = [SALES[start : start + 2] for start in (0, 2, 4)]
    totals = [[(*total(rows[0][0]), rows[0][2] + rows[1][2])] for rows in days]
    return [row for rows, added in zip(days, totals, strict=True) for row in (added + rows if above else rows + added)]


WITH_TOTALS = {
    "beside the date": by_day(lambda day: (day, "Total")),
    "above": by_day(lambda day: (day, "All products"), above=True),
    "as Excel adds them": [*by_day(lambda day: (f"{day} Total", None)), ("Grand Total", None, 78)],
    "without a label": [*by_day(lambda day: (None, None)), (None, None, 78)],
    "in a block": [*SALES, *((f"2025-09-0{day}", "Summe", 13 * day) for day in (1, 2, 3))],
    "in another language": [*SALES, ("Итого:", None, 77)],
}


@pytest.mark.parametrize("kind", ["csv", "xlsx"])
@pytest.mark.parametrize("name", WITH_TOTALS)
def test_totals_are_left_out_and_counted(read, name, kind):
    table = read(WITH_TOTALS[name], kind)
    assert sold(table) == [amount for *_, amount in SALES]
    assert table.notes[0].startswith(f"Skipped {len(WITH_TOTALS[name]) - len(SALES)} row")


def test_totals_of_each_product(read):
    rows = [*SALES[::2], (None, "Rye Ergebnis", 18), *SALES[1::2], (None, "Bun Ergebnis", 60)]
    assert sold(read(rows)) == [3, 6, 9, 10, 20, 30]


@pytest.mark.parametrize("name", ["Total", "Colgate Total", "All butter croissant"])
@pytest.mark.parametrize("mean", [0.1, 0.5, 20])
def test_a_product_may_be_named_like_a_total(read, name, mean):
    draw = np.random.default_rng(0)
    rows = [(f"2025-09-{day}", item, draw.poisson(mean)) for day in range(10, 24) for item in ("A", "B", name)]
    assert sold(read(rows)) == [amount for *_, amount in rows]


def test_a_workbooks_errors_are_not_taken_for_empty_cells(read):
    table = read([("2025-09-01", "Rye", cell) for cell in (1, "#DIV/0!", None, "=C2", 5)], "xlsx")
    assert table.notes == ["Took a cell as empty in 2 rows (N/A or the like for sold): rows 3, 5."]


def test_dates_that_a_spreadsheet_converted_by_halves(read):
    days = [date(2025, 9, 9) + timedelta(step) for step in range(8)]
    typed = [(day if day.day <= 12 else f"{day:%d/%m/%Y}", "Rye", 1) for day in days]
    assert read(typed, "xlsx").times("date").astype("datetime64[D]").tolist() == days
    swapped = [(date(2025, day.day, day.month), "Rye", 1) for day in days[:4]] + typed[4:]
    with pytest.raises(sb.InputError, match=r"Row 3.*swapped its day and month"):
        read(swapped, "xlsx").times("date")


def test_an_amount_in_a_merged_cell_is_refused_but_a_price_is_not(tmp_path):
    book = openpyxl.Workbook()
    for row in [[*TITLES, "price"], *([*row, 2] for row in SALES)]:
        book.active.append(row)
    book.active.merge_cells("D2:D7")
    book.save(tmp_path / "price.xlsx")
    book.active.merge_cells("C4:C5")
    book.save(tmp_path / "sold.xlsx")
    planner = sb.Planner(sb.scenarios.Stock(price="price", cost=1), column="sold", by="item")
    with pytest.warns(UserWarning, match="'price' counts for each"):
        planner.observe(tmp_path / "price.xlsx")
    with pytest.raises(sb.InputError, match="Row 4, column 'sold' is merged"):
        planner.observe(tmp_path / "sold.xlsx")


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        ((None, None, "(kg)"), "units"),
        (("YYYY-MM-DD", "name", "pcs"), "units"),
        (["----"] * 3, "a ruled line"),
        (("DATE", "ITEM", "SOLD"), "the header again"),
    ],
)
def test_other_rows_without_data(read, row, reason):
    table = read([row, *SALES])
    assert sold(table) == [amount for *_, amount in SALES]
    assert table.notes == [f"Skipped 1 row ({reason}): row 2."]


@pytest.mark.parametrize(
    ("cells", "is_clear"),
    [(["1.200", "20"], False), (["1.234", "987"], False), (["1.200", "20.000", "0"], True), (["1.234", "2"], True)],
)
def test_points_that_may_group_thousands_between_commas(tmp_path, cells, is_clear):
    (tmp_path / "table").write_text("sold,stock\n" + "".join(f"{cell},500\n" for cell in cells))
    table = Table(tmp_path / "table", ["sold"], Dialect())
    table.read(["sold", "stock"])
    if is_clear:
        assert table.numbers(["sold", "stock"])[:, 0].tolist() == list(map(float, cells))
    else:
        with refused(r"Row 2.*--decimal"):
            table.numbers(["sold", "stock"])


def test_a_header_of_two_rows_and_a_hidden_sheet(tmp_path):
    book = openpyxl.Workbook()
    book.create_sheet("Old").sheet_state = "hidden"
    for sheet in book:
        for row in [("date", "item", "Units"), (None, None, "sold"), *SALES]:
            sheet.append(row)
        sheet.merge_cells("A1:A2")
        sheet.merge_cells("B1:B2")
    book.save(tmp_path / "book.xlsx")
    table = Table(tmp_path / "book.xlsx", ["sold"], Dialect())
    table.read(TITLES)
    assert sold(table) == [amount for *_, amount in SALES]
    assert table.notes == ["Read only the sheet 'Sheet'. Hidden, with the same titles: Old."]
