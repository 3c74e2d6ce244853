"""From a file to the sheet that holds its table."""

import gzip
import io
import zipfile
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import IO

from sidebandit.errors import InputError, listing
from sidebandit.files.documents import PathLike, read_bytes
from sidebandit.tables.formats import sheets
from sidebandit.tables.formats.delimited import Delimited, as_utf8
from sidebandit.tables.formats.frames import Parquet
from sidebandit.tables.formats.workbooks import choose_worksheet

_ZIP, _GZIP, _OLD_EXCEL, _PARQUET = b"PK\x03\x04", b"\x1f\x8b", b"\xd0\xcf\x11\xe0", b"PAR1\x15"


def open_sheet(
    path: PathLike, names: Sequence[str], sheet: str | None, encoding: str | None, delimiter: str | None
) -> sheets.Sheet:
    content = read_bytes(path, sheets.MOST_BYTES)
    with sheets.failing_as("The workbook or archive is damaged, or locked with a password. Save it again."):
        content = _unpacked(content)
    if content.startswith(_PARQUET):
        return Parquet(content)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return choose_worksheet(content, names, sheet)
    content = as_utf8(content, encoding)
    return Delimited(content, names, delimiter)


def _unpacked(content: bytes) -> bytes:
    """The one file in a gzip or zip archive; anything else, such as a workbook, as it is."""
    if content.startswith(_GZIP):
        return _within_limit(gzip.GzipFile(fileobj=io.BytesIO(content)))
    if not content.startswith(_ZIP):
        return content
    archive = zipfile.ZipFile(io.BytesIO(content))
    names = archive.namelist()
    if any(name.lower() in ("[content_types].xml", "xl/workbook.xml", "mimetype") for name in names):
        return content
    files = [name for name in names if not name.endswith("/") and not PurePosixPath(name).name.startswith(".")]
    tables = [name for name in files if name.lower().endswith((".csv", ".tsv", ".xlsx", ".parquet"))] or files
    if len(tables) != 1:
        raise InputError(f"The archive holds {listing(tables) or 'no file'}. Unpack it, and name the one table.")
    return _within_limit(archive.open(tables[0]))


def _within_limit(file: IO[bytes] | gzip.GzipFile) -> bytes:
    content = io.BytesIO()
    while piece := file.read(2**20):
        if content.tell() + len(piece) > sheets.MOST_BYTES:
            raise InputError(f"The file unpacks to over {sheets.MOST_BYTES // 10**6} MB, the limit. Use a part of it.")
        content.write(piece)
    return content.getvalue()
