"""Fuzz targets for users' tables: CSV, workbooks, Parquet, archives and DataFrames."""

import gzip
import io
import zipfile
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache

import numpy as np
import pandas as pd
from fuzzing import PLAIN, damaged

import sidebandit as sb
from sidebandit.tables.table import Dialect, Table

FRAME = pd.DataFrame(
    {"date": pd.date_range("2024-01-10", periods=6), "shop": list("aéaéaé"), "n": np.arange(6) / 4, "out": [0, 1] * 3}
)
WRITTEN = [
    *("N/A", "Total", "1.234", '"1,5"', "(3)", "-inf", "1e999", "٣", "24-Jan-05", "31/02/24 25:61", "0000-01-01"),
    *("99999999", "1709539200000", "9" * 400, "Jan 99999999999999999999", "1 May 2024 1:00 pm", "2024-01-01T00:00Z"),
]
TYPED = [
    date.max,
    datetime.min,
    time(1),
    timedelta.max,
    Decimal("sNaN"),
    pd.NaT,
    pd.NA,
    np.datetime64(2**60, "s"),
    b"\xff",
]


def _use(rng, source):
    dialect = Dialect(
        encoding=rng.choice([None] * 20 + ["utf-16", "utf-7", "hex", "idna", "\0"]),
        delimiter=rng.choice([None] * 20 + ["", " ", "é", "\0", "\\", "]", "\ud800"]),
        decimal=rng.choice([None, None, ","]),
        date_order=rng.choice([None, None, "ymd"]),
    )
    table = Table(source, rng.choice([[], ["n"]]), dialect)
    table.number_titles()
    table.read(["n"], names := [name for name in FRAME if table.has(name)])
    for name in names:
        for method in (table.labels, table.times, table.flags, lambda name: table.numbers([name], True, True)):
            with suppress(sb.InputError):
                method(name)
    table.numbers(["n"])


def _use_file(rng, folder, content):
    (folder / "table").write_bytes(content)
    _use(rng, folder / "table")


def _with_odd_cells(rng, odd):
    frame = FRAME.astype(object)
    for _ in range(rng.randrange(4)):
        frame.iat[rng.randrange(6), rng.randrange(4)] = rng.choice(odd)
    return frame


def _zipped(members):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, member in members.items():
            archive.writestr(zipfile.ZipInfo(name), member, zipfile.ZIP_DEFLATED)
    return content.getvalue()


@cache
def _workbook_members():
    FRAME.to_excel(content := io.BytesIO(), index=False)
    archive = zipfile.ZipFile(content)
    return {name: archive.read(name) for name in archive.namelist() if not name.startswith("docProps")}


def table_text(rng, folder):
    text = _with_odd_cells(rng, WRITTEN).to_csv(index=False, sep=rng.choice(",;\t"))
    content = text.encode(rng.choice(["utf-8", "utf-8", "utf-16", "cp1252"]), "replace")
    _use_file(rng, folder, damaged(rng, content) if rng.random() < 0.6 else content)


def table_workbook(rng, folder):
    members = _workbook_members().copy()
    name = rng.choice([*members, *["xl/worksheets/sheet1.xml"] * 8])
    if (chance := rng.random()) < 0.4:
        members[name] = damaged(rng, members[name])
    elif chance < 0.8:
        old = rng.choice([b"45301", b"0.25", b"A2", b'"3"', b'"n"', b'"1"'])
        new = rng.choice([b"1e15", b"-1e300", b"NaN", b"ZZZ9999999", b"A0", b'"0"', b'"99999999999"', b'"d"', b'"s"'])
        members[name] = members[name].replace(old, new, 1)
    _use_file(rng, folder, _zipped(members) if chance < 0.8 else damaged(rng, _zipped(members)))


def table_parquet(rng, folder):
    content = bytearray(FRAME.to_parquet(compression=None))
    for _ in range(rng.randint(1, 3)):
        content[rng.randrange(rng.choice([600, len(content)]))] = rng.randrange(256)
    _use_file(rng, folder, content)


def table_archive(rng, folder):
    text = damaged(rng, FRAME.to_csv(index=False).encode())
    content = rng.choice([gzip.compress(text, mtime=0), _zipped({"a.csv": text})])
    _use_file(rng, folder, damaged(rng, content) if rng.random() < 0.8 else content)


def table_frame(rng, folder):
    _use(rng, _with_odd_cells(rng, [*PLAIN, *WRITTEN, *TYPED]))


TARGETS = [table_text, table_workbook, table_parquet, table_archive, table_frame]
