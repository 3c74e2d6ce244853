import io
import zipfile
from datetime import date, timedelta

import openpyxl
import pandas as pd
import pytest
from sheets import refused

import sidebandit as sb
from sidebandit.tables import cells
from sidebandit.tables.formats import sheets
from sidebandit.tables.history import HistoryFile, read_history
from sidebandit.tables.table import Dialect

DAYS = [date(2024, 1, 1) + timedelta(day) for day in range(21)]
VALUES = [1234.5, *(10 + day * 0.25 for day in range(20))]
FRAME = pd.DataFrame({"date": DAYS, "Köfte sold": VALUES})
CLEAN = FRAME.to_csv(index=False)


def dated(spelling):
    return FRAME.assign(date=[day.strftime(spelling) for day in DAYS]).to_csv(index=False)


def workbook(**frames):
    with pd.ExcelWriter(content := io.BytesIO()) as writer:
        for name, frame in frames.items():
            frame.to_excel(writer, sheet_name=name, index=False, startrow=2, startcol=1)
    return content.getvalue()


def read(tmp_path, content, column="köfte sold", by=None, stocked=None, **dialect):
    (tmp_path / "sales").write_bytes(content.encode() if isinstance(content, str) else content)
    file = HistoryFile(tmp_path / "sales", column, stocked, Dialect(**dialect))
    return read_history(file, sb.scenarios.Stock(price=1, cost=0.4), by)


VARIANTS = {
    "clean": CLEAN,
    **{encoding: CLEAN.encode(encoding) for encoding in ("utf-8-sig", "utf-16", "utf-16-le", "cp1252")},
    "tabs": FRAME.to_csv(index=False, sep="\t"),
    "decimal commas": FRAME.to_csv(index=False, sep=";", decimal=","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=","),
    "thousands": CLEAN.replace("1234.5", '"$1,234.50"'),
    "thousands by points": FRAME.to_csv(index=False, sep=";", decimal=",").replace("1234,5", "1.234,5 €"),
    "title rows": "Sales report, 2024\n\nKöfte sold\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\r\n\r\n,\r\n"),
    "old line ends": CLEAN.replace("\n", "\r"),
    "header spelling": CLEAN.replace("date,Köfte sold", " Date , KÖFTE_SOLD "),
    "totals": CLEAN + "Total,99\n",
    "nul": CLEAN.replace("date,", "date\0,"),
    "index": FRAME.to_csv(),
    **{
        spelling: dated(spelling)
        for spelling in ("%d/%m/%Y", "%m/%d/%y", "%d.%m.%y", "%b %d, %Y", "%d-%b-%y", "%Y%m%d")
    },
    "times": dated("%Y-%m-%dT23:30:00-08:00"),
    "serial dates": FRAME.assign(date=range(45292, 45313)).to_csv(index=False),
    "excel": workbook(notes=pd.DataFrame({"by": ["me"]}), sales=FRAME),
    "parquet": FRAME.to_parquet(),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_file_as_people_save_it_gives_the_clean_result(variant, tmp_path):
    found = read(tmp_path, VARIANTS[variant], by="weekday")
    assert found.values.tolist() == VALUES
    assert found.groups["Monday"].tolist() == [0, 7, 14]


@pytest.mark.parametrize("content", [CLEAN, VARIANTS["excel"], "Report\n\nsold\n" + "\n".join(map(str, VALUES))])
def test_the_only_column_of_numbers_needs_no_name(content, tmp_path):
    assert read(tmp_path, content, None).values.tolist() == VALUES


def test_skipped_rows_are_counted(tmp_path):
    found = read(tmp_path, "day,n\n1,5\n\n2,\n3,6\nday,n\n4,\nSum,11\n", "n")
    assert found.values.tolist() == [5, 6]
    assert [note.split(":")[0] for note in found.notes] == [
        f"Skipped {what}"
        for what in ("1 row (empty)", "1 row (the header again)", "1 row (totals)", "2 rows (no value for n)")
    ]


@pytest.mark.parametrize(
    ("content", "by", "message", "option", "expected"),
    [
        ("a;n\nx;1.234\ny;987\n", None, "could be 1.234 or 1234", {"decimal": ","}, [1234, 987]),
        ('a,n\nx,"1,234"\ny,987\n', None, "--decimal", {"decimal": "."}, [1234, 987]),
        ("n\n1,5\n2,5\n", None, "--delimiter", {"delimiter": ";"}, [1.5, 2.5]),
        ("d,n\n01/02/2024,1\n02/02/2024,2\n", "weekday", "--date-order dmy", {"date_order": "dmy"}, [1, 2]),
        ("d,e,n\n2024-01-01,2024-01-02,1\n", "weekday", "--date-column", {"date_column": "e"}, [1]),
        (
            workbook(a=pd.DataFrame({"n": [1]}), b=pd.DataFrame({"n": [2.125]})),
            None,
            "--sheet",
            {"sheet": "b"},
            [2.125],
        ),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, by, message, option, expected, tmp_path):
    with refused(message):
        read(tmp_path, content, "n", by)
    assert read(tmp_path, content, "n", by, **option).values.tolist() == expected


def far_corner():
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1000000"] = "n"
    book.save(content := io.BytesIO())
    return content.getvalue()


def empty_archive():
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        archive.writestr("[Content_Types].xml", "Dear")
    return content.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a,n\nx,1\n\ny,closed\n", "Row 4, column 'n' is 'closed'"),
        (workbook(a=pd.DataFrame({"n": [1, "two"]})), "Row 5, column 'n' is 'two'"),
        ("a,n\nx,1\ny,inf\n", "Row 3"),
        ("a,n\nx,1\ny,1e999\n", "Row 3"),
        ("a,n\nx,1\ny,(2)\n", "Row 3.* 0 or more"),
        ("a;n\nx;1,5\ny;2.5\n", "other decimal mark"),
        ("a,n\nx,1\ny,z,2\n", "Row 3 has 3 cells"),
        ('a,n\n"x,1\ny,2\n', "stray quote"),
        ("n,n\n1,2\n", "both named"),
        ("1,2\n3,4\n", "add a header row"),
        ("a,n\n", "No row has a value"),
        ("", "empty"),
        (bytes(range(128)) * 4, "not text"),
        (VARIANTS["excel"][:2000], "damaged"),
        (empty_archive(), "damaged"),
        (VARIANTS["parquet"][:500], "damaged"),
        (far_corner(), "the limit"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_file_is_named_with_its_fault(content, message, tmp_path):
    with pytest.raises(sb.InputError, match=f"sales: .*{message}"):
        read(tmp_path, content, "n")


@pytest.mark.parametrize(
    ("limit", "content"), [("MOST_ROWS", CLEAN), ("MOST_ROWS", VARIANTS["parquet"]), ("MOST_BYTES", CLEAN)]
)
def test_limits(limit, content, tmp_path, monkeypatch):
    monkeypatch.setattr(sheets, limit, 10)
    with pytest.raises(sb.InputError, match="limit"):
        read(tmp_path, content)


def test_one_decimal_mark_holds_across_the_slices_of_a_long_column(tmp_path, monkeypatch):
    monkeypatch.setattr(cells, "_CELLS_AT_ONCE", 2)
    assert read(tmp_path, "a;b\n1.234;x\n2;x\n3;x\n4;x\n5,5;x\n", "a").values.tolist() == [1234, 2, 3, 4, 5.5]
    with pytest.raises(sb.InputError, match="Row 6, column 'a' is 'five'"):
        read(tmp_path, "a;b\n1;x\n2;x\n3;x\n4;x\nfive;x\n", "a")
