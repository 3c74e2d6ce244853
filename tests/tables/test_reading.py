"""`Table` itself: what each kind of cell becomes, in each format."""

import gzip
import io
import zipfile
from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from openpyxl.styles import Font
from sheets import refused

import sidebandit as sb
from sidebandit.tables import columns
from sidebandit.tables.formats import delimited, sheets
from sidebandit.tables.table import Dialect, Table
from sidebandit.tables.writing import write_table


@pytest.fixture
def table(tmp_path):
    def opened(source, required=(), optional=(), **dialect):
        if not isinstance(source, pd.DataFrame):
            (tmp_path / "table").write_bytes(source.encode() if isinstance(source, str) else source)
            source = tmp_path / "table"
        found = Table(source, required, Dialect(**dialect))
        if required:
            found.read(required, optional)
        return found

    return opened


def numbers(table, name="n", **options):
    return table.numbers([name], **options)[:, 0].tolist()


def labels(table, name):
    texts, codes = table.labels(name)
    assert len(set(texts)) == len(texts) == len(set(codes))
    return [texts[code] for code in codes]


def book_of(*rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    return book


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


def parquet(**columns):
    pyarrow.parquet.write_table(pa.table(columns), content := io.BytesIO())
    return content.getvalue()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("shop", ["Köln", "Århus", "Café €", "Coruña", "“A” – B"])
def test_a_few_accents_among_many_digits(table, shop, encoding):
    found = table(f"shop,n\r\n{shop},5 €\r\n".encode(encoding), ["shop", "n"])
    assert (labels(found, "shop"), numbers(found)) == ([shop], [5])


@pytest.mark.parametrize(
    "content",
    [
        gzip.compress(b"n\n1\n2\n"),
        zipped({"data/n.csv": "n\n1\n2\n", "__MACOSX/data/._n.csv": "\5", "README": "Sales"}),
        zipped({"n.xlsx": saved(book_of(["n"], [1], [2]))}),
        "sep=;\nn;m\n1;a,b\n2;c,d\n",
    ],
    ids=["gzip", "zip", "zipped workbook", "declared delimiter"],
)
def test_wrapped_tables(table, content):
    assert numbers(table(content, ["n"])) == [1, 2]


def test_an_archive_of_several_tables_lists_them(table):
    with pytest.raises(sb.InputError, match=r"a\.csv, b\.csv"):
        table(zipped({"a.csv": "n\n1\n", "b.csv": "n\n2\n"}))


def test_an_archive_is_held_to_the_limit_once_unpacked(table, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_BYTES", 1000)
    with pytest.raises(sb.InputError, match="unpacks to over"):
        table(gzip.compress(b"n\n" + b"1\n" * 1000))


@pytest.mark.parametrize("gap", ["N/A", "n/a", "NaN", "NULL", "#N/A", "-"])
def test_gaps_among_numbers_are_skipped_aloud_but_a_name_is_a_name(table, gap):
    found = table(f"region,n\nEU,1\nEU,{gap}\nNA,3\n", ["region", "n"])
    assert (labels(found, "region"), numbers(found)) == (["EU", "NA"], [1, 3])
    assert found.notes == ["Skipped 1 row (no value for n): row 3."]


def test_a_name_is_the_same_however_its_accents_are_stored(table):
    found = table("region,shop\nNA,Köln\nNA,Ko\u0308ln\n", ["region", "shop"])
    assert (labels(found, "region"), labels(found, "shop")) == (["NA", "NA"], ["Köln", "Köln"])


def test_a_time_of_day_is_no_date(table):
    with pytest.raises(sb.InputError, match=r"'9:00:00'\. Give a date"):
        table(saved(book_of(["t"], [time(9)])), ["t"]).times("t")


def test_a_gap_in_an_optional_column_keeps_its_row(table):
    found = table("n,m\n1,N/A\n2,\n3,-inf\n", ["n"], ["m"])
    np.testing.assert_equal(numbers(found, "m", may_be_blank=True, may_be_infinite=True), [np.nan, np.nan, -np.inf])
    assert "row 2" in found.notes[0]
    with pytest.raises(sb.InputError, match="Row 4, column 'm' is '-inf'"):
        numbers(found, "m", may_be_blank=True)


def test_points_that_may_group_thousands_need_the_mark_unless_commas_divide_the_columns(table):
    content = "d\tn\na\t1.234\nb\t2.150\n"
    with refused("--decimal"):
        numbers(table(content, ["n"]))
    assert numbers(table(content, ["n"], decimal=",")) == [1234, 2150]
    assert numbers(table(content.replace("\t", ","), ["n"])) == [1.234, 2.15]


def test_only_a_label_makes_a_total(table):
    assert numbers(table("n\n1\n1\n2\n1\n1\n6\n", ["n"])) == [1, 1, 2, 1, 1, 6]
    assert numbers(table("a,b,n\nx,y,1\n,Total:,1\n", ["n"])) == [1]
    assert numbers(table(pd.DataFrame({"a": ["x", "Total"], "n": [1, 1]}), ["n"])) == [1]


@pytest.mark.parametrize("ragged", ["", "\nnote"])
def test_rows_are_numbered_as_a_spreadsheet_shows_them(table, ragged):
    found = table(f'"Two\nlines"\n\nshop,n\n"a\n""b""",1\n\nshop,n\n,\nc,2{ragged}', ["shop", "n"])
    assert (found.rows.tolist(), labels(found, "shop")) == ([4, 8], ['a\n"b"', "c"])


def test_a_stray_quote_far_down_swallows_no_rows(table):
    with pytest.raises(sb.InputError, match=r"Row 2003 .* stray quote"):
        table("Sales\nn,shop\n" + "1,a\n" * 2000 + '2,"b\n3,c\n', ["n"])
    with pytest.raises(sb.InputError, match=r"Line 2005 .* stray quote"):
        table("Sales\nn,shop\n" + "1,a\n" * 2000 + '2,"b\n3,c\n4,"d"\n', ["n"])


@pytest.mark.parametrize("long", [0, 10**6], ids=["categories", "texts"])
@pytest.mark.parametrize("delimiter", [",", "§"])
def test_ragged_rows_far_down(table, monkeypatch, long, delimiter):
    monkeypatch.setattr(delimited, "_LONG", long)
    start = '"Café\nsales",,,,,,\nshop,n,note\n' + "z,1,\n" * 200
    text = start + 'b,2,,,, ,,\n\n,,Total\n "a,\nc", 3\n'
    found = table(text.replace(",", delimiter), ["shop", "n"], delimiter=delimiter)
    assert found.labels("shop")[0] == ["z", "b", f"a{delimiter}\nc"]
    assert (numbers(found)[-3:], found.rows[-3:].tolist()) == ([1, 2, 3], [202, 203, 206])
    assert found.notes == ["Skipped 1 row (empty): row 204.", "Skipped 1 row (totals): row 205."]
    with pytest.raises(sb.InputError, match="Row 203 has 6 cells"):
        table((start + "b,2,,,,x\nb,2,,y\n").replace(",", delimiter), ["n"], delimiter=delimiter)


def test_further_columns_are_not_split_again(table, monkeypatch):
    found = table("n,m\n1,2\n", ["n"])
    monkeypatch.delattr(pd, "read_csv")
    assert (found.include(["m"]), numbers(found, "m")) == (["m"], [2])


@pytest.mark.parametrize(
    "cell",
    [
        *("2024-03-24 20:00", "2024-03-24T20:00:00.25+01:00", "20240324T200000Z", "24.03.2024 20:00:00"),
        *("3/24/2024 8:00 PM", "Sun Mar 24 20:00:00 2024", "1711310400", "1711310400000", "45375.8333333"),
        *(1711310400, 1711310400000, datetime(2024, 3, 24, 20), pd.Timestamp("2024-03-24 20:00", tz="Asia/Tokyo")),
    ],
)
def test_times_keep_the_time_of_day(table, cell):
    found = table(pd.DataFrame({"timeStamp": [cell, None], "n": [1, 2]}), ["n"], ["timeStamp"])
    assert found.times("timeStamp").tolist() == [datetime(2024, 3, 24, 20), None]


def test_a_title_tells_a_count_of_time_from_an_amount(table):
    found = table("timeStamp,date,time,sold\n1709539200000,45375,30000,45375\n")
    assert (found.date_titles(), found.number_titles()) == (["timeStamp", "date"], ["time", "sold"])


@pytest.mark.parametrize(("order", "day"), [("ymd", date(2024, 1, 5)), ("dmy", date(2005, 1, 24))])
def test_the_order_holds_for_a_spelt_month(table, order, day):
    assert table("d\n24-Jan-05\n", ["d"], date_order=order).times("d")[0] == np.datetime64(day)
    with refused("--date-order"):
        table("d\n24-Jan-05\n", ["d"]).times("d")


def test_flags(table):
    found = table(saved(book_of(["n", "f"], *enumerate([1, 0, True, False, "Yes", "no", "x", None]))), ["n"], ["f"])
    assert found.flags("f").tolist() == [True, False] * 4
    with pytest.raises(sb.InputError, match="Row 3, column 'f' is '2'"):
        table("f\n1\n2\n", ["f"]).flags("f")


def test_typed_numbers_are_exact_whatever_the_decimal_mark(table):
    cells = [1.234, 0.1 + 0.7, 7, "1.234"]
    for source in (saved(book_of(["n"], *([cell] for cell in cells))), pd.DataFrame({"n": cells})):
        assert numbers(table(source, ["n"], decimal=",")) == [1.234, 0.1 + 0.7, 7, 1234]


def test_labels_of_typed_cells(table):
    frame = pd.DataFrame({"a": [7, 7.0, "7", 2**60 + 1, 1.5, Decimal("2.5"), date(2024, 1, 2), "1e0"]})
    assert labels(table(frame, ["a"]), "a") == ["7", "7", "7", str(2**60 + 1), "1.5", "2.5", "2024-01-02", "1e0"]


def test_durations_are_seconds(table):
    frame = pd.DataFrame({"n": pd.to_timedelta([1.5, 90_000], "s")})
    for source in (frame, frame.to_parquet(), saved(book_of(["n"], [time(0, 0, 1, 500_000)], [timedelta(hours=25)]))):
        assert numbers(table(source, ["n"])) == [1.5, 90_000]


def test_nan_is_an_empty_cell(table):
    found = table(parquet(n=[1, float("nan"), None, 4]), ["n"])
    assert (numbers(found), found.rows.tolist()) == ([1, 4], [1, 4])


def test_the_index_of_pandas_may_hold_dates_but_no_amounts(table):
    filtered = pd.DataFrame({"n": [1.0, 2, 3]}, index=[0, 5, 6])
    dated = filtered.set_index(pd.date_range("2024-01-01", periods=3))
    for source in (filtered, filtered.to_parquet(), filtered.rename_axis("k").to_parquet(), filtered.to_csv()):
        assert table(source).number_titles() == ["n"]
    for source in (dated, dated.to_period(), dated.to_parquet()):
        assert table(source, ["index"]).times("index")[2] == np.datetime64("2024-01-03")


@pytest.mark.parametrize("kind", ["category", "Int64", "float32", "str", "object", "Sparse[int]", "int64[pyarrow]"])
def test_the_types_of_pandas(table, kind):
    assert numbers(table(pd.DataFrame({"n": [3, 1, 3]}).astype(kind), ["n"])) == [3, 1, 3]


def test_a_workbook_as_a_person_sees_it(table):
    book = book_of(["shop", "n"], ["a", 1], [None, 2], ["b", 3])
    book.active.merge_cells("A2:A3")
    book.active["XFD5000"].font = Font(bold=True)
    for state in ("veryHidden", "hidden"):
        (other := book.create_sheet(f"{state} ")).sheet_state = state
        other["A1"], other["B1"], other["A2"], other["B2"] = "shop", "n", "z", 9
    found = table(saved(book), ["shop", "n"])
    assert (labels(found, "shop"), numbers(found)) == (["a", "a", "b"], [1, 2, 3])
    assert numbers(table(saved(book), ["n"], sheet="Hidden")) == [9]


@pytest.mark.parametrize("corner", ["XFD2000", "XFD1048576"])
def test_a_far_value_is_refused_whatever_size_the_sheet_declares(table, corner):
    book = book_of(["n"], [1])
    book.active[corner] = 2
    archive = zipfile.ZipFile(io.BytesIO(saved(book)))
    members = {name: archive.read(name).replace(f"A1:{corner}".encode(), b"A1") for name in archive.namelist()}
    with pytest.raises(sb.InputError, match="column XFD"):
        table(zipped(members))


def test_damaged_compressed_bytes(table):
    content = saved(book_of(["n"], [1]))
    start = content.index(b"sheet1.xml") + 10
    with pytest.raises(sb.InputError, match="damaged"):
        table(content[:start] + b"\xff" * 20 + content[start + 20 :])


def test_dates_out_of_range(table):
    book = book_of(["d"], [1e13])
    book.active["A2"].number_format = "yyyy-mm-dd"
    for source in (saved(book), parquet(d=pa.array([2**31 - 1], pa.date32()))):
        with pytest.raises(sb.InputError, match="date"):
            table(source, ["d"]).times("d")


def test_too_many_rows_or_columns_are_refused_before_the_body_is_parsed(table, monkeypatch):
    monkeypatch.setattr(sheets, "MOST_ROWS", 200)
    assert len(table("n\n" + "1\n" * 200, ["n"]).rows) == 200
    monkeypatch.delattr(delimited.Delimited, "body")
    for content in ("n\n" + "1\n" * 201, "n" + ",m" * 100_000):
        with pytest.raises(sb.InputError, match="limit"):
            table(content, ["n"], delimiter=",")


def test_a_workbook_that_we_write_has_real_times_and_takes_any_name(tmp_path):
    frame = pd.DataFrame({"at": [pd.Timestamp("2024-03-04 09:30+01:00")], "name": ["=a\uffff\x01"]})
    write_table(frame, tmp_path / "log.xlsx")
    when, name = openpyxl.load_workbook(tmp_path / "log.xlsx").active[2]
    assert (when.value, name.value, name.data_type) == (datetime(2024, 3, 4, 8, 30), r"=a\uffff\x01", "s")


def test_a_sparse_row_with_a_date_is_not_taken_for_the_header(table):
    text = "date,shop,closed,preorders\n2024-05-01,,yes,\n2024-05-02,,yes,\n2024-05-03,,,12\n"
    assert table(text).header == ["date", "shop", "closed", "preorders"]


@pytest.mark.parametrize("written", ["{}.5", " {},5 ", "€{}.50"])
def test_a_long_column_whose_cells_seldom_repeat(written, table, monkeypatch):
    monkeypatch.setattr(columns, "_SAMPLED", 5)
    wholes = [*range(200), 7]
    lines = ["n;shop", *(f"{written.format(whole)};a" for whole in wholes), ";a", "N/A;a", "Total;"]
    found = table("\n".join(lines), ["n"])
    assert numbers(found) == [whole + 0.5 for whole in wholes]
    labels, codes = found.labels("n")
    assert (len(labels), codes[-1]) == (200, codes[7])
    lines[150] = "oops;a"
    with pytest.raises(sb.InputError, match="Row 151, column 'n' is 'oops'"):
        numbers(table("\n".join(lines), ["n"]))
