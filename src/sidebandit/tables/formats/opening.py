"""From a file to the sheet that holds its table."""

import gzip
import io
import re
import zipfile
from collections.abc import Sequence
from pathlib import PurePosixPath
from typing import IO

from sidebandit.errors import InputError, listing
from sidebandit.files.documents import PathLike, read_bytes
from sidebandit.files.text import decode, other_kind
from sidebandit.tables.formats import sheets
from sidebandit.tables.formats.delimited import Delimited
from sidebandit.tables.formats.frames import Parquet
from sidebandit.tables.formats.workbooks import choose_worksheet

_ZIP = b"PK\x03\x04"
_GZIP = b"\x1f\x8b"
_OLD_EXCEL = b"\xd0\xcf\x11\xe0"
_PARQUET = b"PAR1\x15"
_TEXT_KINDS = {  # what some tills export, even under a name that ends in .xls
    "a web page (HTML)": r"(?is)\s*(?=<).*<(!doctype html|html|table)\b",
    "XML": r"\s*<\?xml",
    "JSON": r'\s*(\[\s*)?\{\s*"[^"]*"\s*:',
    "not text": r"([^\x01-\x08\x0e-\x19]*[\x01-\x08\x0e-\x19]){20}",
}


def open_sheet(
    path: PathLike, names: Sequence[str], sheet: str | None, encoding: str | None, delimiter: str | None
) -> sheets.RawTable:
    content = read_bytes(path, sheets.MOST_BYTES)
    with sheets.failing_as("The workbook or archive is damaged, or locked with a password. Save it again."):
        content = _unpacked(content)
    if content.startswith(_PARQUET):
        return Parquet(content)
    kind = other_kind(content)
    if kind and not kind.startswith(("a workbook", "an archive (.zip)")):
        raise _no_table(kind)
    if content.startswith((_ZIP, _OLD_EXCEL)):
        return choose_worksheet(content, names, sheet)
    # Tills pad their exports, and files that were joined have a byte-order mark each.
    text = decode(content, encoding).replace("\0", "").replace("\ufeff", "").removesuffix("\x1a")
    del content
    for kind, pattern in _TEXT_KINDS.items():
        if re.match(pattern, text[:1000]):
            raise _no_table(kind)
    return Delimited(text, names, delimiter)


def _no_table(kind: str) -> InputError:
    return InputError(f"The file is {kind}. Export the table as CSV, Excel (.xlsx) or Parquet.")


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
    if "Index/Document.iwa" in names:
        raise _no_table("a document of Apple's Numbers or Pages")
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
