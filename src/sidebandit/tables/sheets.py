"""CSV, Excel and Parquet files as rows or columns of text. Nothing here knows what a cell means."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from datetime import date
from typing import Any

from sidebandit.errors import InputError

MOST_BYTES, MOST_UNPACKED_BYTES, MOST_ROWS, MOST_CELLS = 300_000_000, 2_000_000_000, 5_000_000, 50_000_000
# Among a file's digits, a few accented letters are too little to tell more single-byte encodings apart.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
Rows = Iterator[list[str]]


def is_workbook(content: bytes) -> bool:
    return content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0"))


def is_parquet(content: bytes) -> bool:
    return content.startswith(b"PAR1\x15")


def text_rows(content: bytes, encoding: str | None, delimiter: str | None) -> tuple[Rows, str]:
    """The rows, and the delimiter, which is empty for a single column."""
    import chardet
    import clevercsv

    encoding = encoding or chardet.detect(content, max_bytes=len(content), include_encodings=_ENCODINGS)["encoding"]
    if encoding is None:
        raise InputError("The file is not text, Excel or Parquet. Save it as CSV, or name its --encoding.")
    try:
        lines = io.TextIOWrapper(io.BytesIO(content), encoding, newline="")
        sample = "".join(lines.readlines(10_000))[:100_000].replace("\0", "")
    except (LookupError, UnicodeError) as error:
        raise _undecodable(encoding, error) from None
    if delimiter is None:
        dialect = clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"])
        if dialect is None:
            raise InputError("The character between the columns is unclear. Name it with --delimiter.")
        delimiter = dialect.delimiter
    delimiter = {"tab": "\t", r"\t": "\t"}.get(delimiter, delimiter)
    if len(delimiter) > 1 or delimiter in ('"', "\n", "\r"):
        raise InputError(f"--delimiter is {delimiter!r}. Give one character, such as ';', or 'tab'.")
    lines.seek(0)

    def rows() -> Rows:
        reader = csv.reader(lines, delimiter=delimiter or "\x1f", skipinitialspace=True, strict=True)
        try:
            yield from reader
        except UnicodeError as error:
            raise _undecodable(encoding, error) from None
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} is not valid CSV ({error}). Look for a stray quote.") from None

    return rows(), delimiter


def workbook_sheets(content: bytes) -> dict[str, Rows]:
    from python_calamine import CalamineError, CalamineWorkbook

    damaged = InputError("The workbook is damaged, or locked with a password. Save it again as .xlsx or CSV.")
    try:
        if content.startswith(b"PK"):
            _check_unpacked_size(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    except (CalamineError, zipfile.BadZipFile, OSError):
        raise damaged from None

    def rows(name: str) -> Rows:
        try:
            sheet = book.get_sheet_by_name(name)
        except CalamineError:
            raise damaged from None
        if sheet.start is not None:
            yield from ([_cell_text(cell) for cell in row] for row in sheet.iter_rows())

    return {name: rows(name) for name in book.sheet_names}


def parquet_columns(content: bytes) -> Any:
    """An Arrow file whose size is within the limits."""
    import pyarrow.parquet

    try:
        file = pyarrow.parquet.ParquetFile(pyarrow.BufferReader(content))
    except (pyarrow.ArrowException, OSError):
        raise InputError("The Parquet file is damaged or cut short. Write it again.") from None
    check_size(file.metadata.num_rows, 1)
    return file


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise InputError(
            f"The table is over the limit of {MOST_ROWS:,} rows or {MOST_CELLS:,} cells. Use a part or a sample of it."
        )


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > MOST_UNPACKED_BYTES:
        raise InputError(f"The workbook unpacks to over {MOST_UNPACKED_BYTES // 10**9} GB, the limit. Save it as CSV.")
    for name in archive.namelist():
        with archive.open(name) as member:
            corner = re.search(rb'<dimension ref="\w+:([A-Z]+)(\d+)"', member.read(4096))
        if corner:  # a sheet is read as a full rectangle, however empty
            columns = sum((letter - 64) * 26**place for place, letter in enumerate(reversed(corner[1])))
            check_size(int(corner[2]), columns)


def _cell_text(cell: object) -> str:
    if isinstance(cell, float):
        # With an exponent, no later step can take the point for a separator of thousands.
        return str(int(cell)) if cell.is_integer() else repr(cell) + ("" if "e" in repr(cell) else "e0")
    return cell.isoformat() if isinstance(cell, date) else str(cell)


def _undecodable(encoding: str, error: Exception) -> InputError:
    return InputError(f"The file cannot be read as {encoding} ({error}). Name its --encoding, or save it as UTF-8.")
