"""Encodings, kinds of file and stored types."""

import io
import os
import subprocess
import sys
import zipfile
from decimal import Decimal
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest

import sidebandit as sb
from sidebandit.tables.table import Dialect, Table


@pytest.fixture
def read(tmp_path):
    def opened(source, *names):
        if isinstance(source, pa.Table):
            pyarrow.parquet.write_table(source, tmp_path / "table")
        elif isinstance(source, bytes):
            (tmp_path / "table").write_bytes(source)
        table = Table(source if isinstance(source, pd.DataFrame) else tmp_path / "table", names, Dialect())
        table.read(names)
        return table

    return opened


def sales(*products):
    return "date;item;sold\r\n" + "".join(f"2025-09-0{day};{name};3\r\n" for day in (1, 2, 3) for name in products)


def zipped(members):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, member in members.items():
            archive.writestr(name, member)
    return content.getvalue()


@pytest.mark.parametrize(
    ("encoding", "products"),
    [
        *(("cp1252", [name]) for name in ("Brötchen", "Käse", "Müsli", "Weißbrot", "Café", "Piña", "Smørrebrød")),
        ("cp1250", ["Bułka", "Chleb żytni"]),
        ("cp1250", ["Rohlík", "Větrník"]),
        ("cp1251", ["Хлеб", "Булочка"]),
        ("cp932", ["食パン", "ケーキ①"]),
        ("gbk", ["面包", "豆浆", "油条", "茅台"]),
        ("utf-16", ["Bułka", "食パン"]),
    ],
)
def test_the_encoding_needs_no_option(read, encoding, products):
    assert read(sales(*products).encode(encoding), "item").labels("item")[0] == products


@pytest.mark.parametrize(("name", "other"), [("Brötchen", "cp1252"), ("Pão", "cp1252"), ("Булочка", "cp1251")])
@pytest.mark.parametrize("utf8", ["utf-8", "utf-8-sig"])
def test_a_row_in_another_encoding_is_refused(read, name, other, utf8):
    with pytest.raises(sb.InputError, match=r"Row 5 is not in .*other rows"):
        read(sales(name).encode(utf8) + f"2025-09-04;{name};3".encode(other), "item")


def test_one_row_of_utf8_among_others_is_refused(read):
    with pytest.raises(sb.InputError, match="Row 2 is not in UTF-8"):
        read(sales("Brötchen").encode("cp1252") + "2025-09-04;Brötchen;3".encode(), "item")


@pytest.mark.parametrize(
    ("content", "kind"),
    [
        (b"%PDF-1.4\n1 0 obj\n", "a PDF"),
        (zipped({"[Content_Types].xml": "", "_rels/.rels": "", "word/document.xml": ""}), "a Word document"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + b"\xec\xa5\xc1\x00" + bytes(99), "a Word document"),
        (zipped({"mimetype": "application/vnd.oasis.opendocument.text"}), "a text document"),
        (zipped({"Index/Document.iwa": "", "preview.jpg": ""}), "Numbers"),
        (b"\xff\xd8\xff\xe0\x00\x10JFIF\x00", "an image"),
        (b"SQLite format 3\0", "a database"),
        (b"<meta charset=utf-8><table><tr><td>n", "a web page"),
        (b'[{"n": 1, "m": 2}]', "JSON"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_kind_of_file_is_named(read, content, kind):
    with pytest.raises(sb.InputError, match=f"The file is .*{kind}.* Export the table as CSV"):
        read(content, "n")


@pytest.mark.parametrize("title", ["BMI", "MZ", "ID3", "<date>"])
def test_a_title_is_not_taken_for_a_signature(read, title):
    assert read(f"{title},n\n1,2\n".encode(), "n").numbers(["n"]).tolist() == [[2]]


@pytest.mark.parametrize(
    "cells",
    [
        pa.array([Decimal("19.99"), Decimal("0.07")], pa.decimal128(10, 2)),
        pa.array([Decimal("19.99"), Decimal("0.07")], pa.decimal256(60, 30)),
        pa.array([19.99, 0.07], pa.float32()),
        pa.array([19.99, 0.07], pa.float32()).dictionary_encode(),
    ],
    ids=lambda cells: str(cells.type),
)
def test_a_stored_number_is_the_one_that_a_csv_would_show(read, cells):
    for source in (pa.table({"n": cells}), pa.table({"n": cells}).to_pandas()):
        assert read(source, "n").numbers(["n"])[:, 0].tolist() == [19.99, 0.07]


def test_other_stored_types(read):
    assert read(pa.table({"n": np.array([0.1], np.float16)}), "n").numbers(["n"]).tolist() == [[0.1]]
    assert read(pd.DataFrame({"n": [np.float32(19.99), "1"]}), "n").numbers(["n"]).tolist() == [[19.99], [1]]
    ids = [str(2**60), str(2**60 + 1)]
    assert read(pa.table({"id": list(map(Decimal, ids))}), "id").labels("id")[0] == ids
    if hasattr(pa, "uuid"):
        uuid = UUID(int=2**127)
        assert read(pa.table({"id": pa.array([uuid.bytes], pa.uuid())}), "id").labels("id")[0] == [str(uuid)]


@pytest.mark.skipif(sys.platform != "linux", reason="counts threads in /proc")
def test_reading_starts_no_thread_that_could_abort_the_exit_and_any_console_prints(tmp_path):
    (tmp_path / "table").write_text(sales("Bread"))
    program = """if True:
        import os, sys
        from sidebandit.cli import main
        from sidebandit.cli.output import say
        from sidebandit.tables.table import Dialect, Table
        threads = len(os.listdir("/proc/self/task"))
        Table(sys.argv[1], [], Dialect()).read(["sold"])
        try:
            main(["--version"])
        finally:
            say(f"{len(os.listdir('/proc/self/task')) - threads} threads, 3\\u20135 K\\xe4se, Bu\\u0142ka")
    """
    environment = os.environ | {"PYTHONIOENCODING": "cp850"}
    done = subprocess.run([sys.executable, "-c", program, tmp_path / "table"], env=environment, capture_output=True)
    assert (done.returncode, done.stderr) == (0, b"")
    assert "0 threads, 3-5 Käse, Bu\\u0142ka" in done.stdout.decode("cp850")
