"""Tables that we write. A name such as `=1+1` stays text when a spreadsheet opens them."""

import io
import re
from collections.abc import Sequence
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from sidebandit.errors import InputError
from sidebandit.files.documents import write_atomically

_MOST_SHEET_ROWS = 1_048_575
_LONGEST_CELL = 32_767
_FORMULA = r"^(?![-+]?\d+(\.\d+)?$)(?=\s*[-=+@]|[\t\r'])"
_FORBIDDEN_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")


class Look(NamedTuple):
    """How a column is shown."""

    title: str
    width: float  # in characters
    number_format: str | None = None  # none for text, which wraps
    is_emphasised: bool = False


class Worksheet(NamedTuple):
    title: str
    frame: Any
    looks: Sequence[Look]  # one per column


def write_table(frame: Any, path: Path) -> None:
    """The format follows the ending: .csv, .tsv, .xlsx or .parquet."""
    ending = path.suffix.lower()
    texts = frame.select_dtypes(["object", "string"]).columns
    if ending == ".parquet":
        content = frame.to_parquet(index=False)
    elif ending == ".xlsx":
        content = _workbook(frame)
    elif ending in (".csv", ".tsv"):
        guarded = frame.assign(
            **{name: frame[name].astype(object).str.replace(_FORMULA, "'", regex=True) for name in texts}
        )
        header = [re.sub(_FORMULA, "'", str(name)) for name in frame.columns]
        content = guarded.to_csv(index=False, header=header, sep="," if ending == ".csv" else "\t").encode("utf-8-sig")
    else:
        raise InputError(f"{path} must end in .csv, .tsv, .xlsx or .parquet.")
    write_atomically(path, content)


def write_workbook(sheets: Sequence[Worksheet], path: Path) -> None:
    """For people: the header stays in view and has filters, and each sheet prints one page wide."""
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    book = Workbook(write_only=True)
    for title, frame, looks in sheets:
        rows = _rows(frame)
        sheet = book.create_sheet(title)
        for place, look in enumerate(looks, 1):
            sheet.column_dimensions[get_column_letter(place)].width = look.width
        sheet.freeze_panes = "A2"
        sheet.print_title_rows = "1:1"
        sheet.auto_filter.ref = f"A1:{get_column_letter(len(looks))}{len(frame) + 1}"
        sheet.page_setup.orientation = "landscape"
        sheet.page_setup.fitToHeight = 0
        sheet.sheet_properties.pageSetUpPr.fitToPage = True
        sheet.oddFooter.center.text = "&P / &N"
        sheet.append([_styled(_cell(sheet, look.title), look, is_header=True) for look in looks])
        styles = [_named_style(book, f"{title} {place}", look) for place, look in enumerate(looks, 1)]
        for row in rows:
            cells = [_cell(sheet, value) for value in row]
            for cell, style in zip(cells, styles, strict=True):
                cell.style = style
            sheet.append(cells)
    write_atomically(path, _saved(book))


def _workbook(frame: Any) -> bytes:
    from openpyxl import Workbook
    from openpyxl.utils import get_column_letter

    rows = _rows(frame)
    book = Workbook(write_only=True)
    sheet = book.create_sheet()
    for place, name in enumerate(frame.columns, 1):
        if frame[name].dtype.kind in "Mm" or isinstance(next(iter(frame[name]), None), date):
            sheet.column_dimensions[get_column_letter(place)].width = 20  # any narrower, and a time shows as #####
    for row in [frame.columns, *rows]:
        sheet.append([_cell(sheet, value) for value in row])
    return _saved(book)


def _rows(frame: Any) -> Any:
    if len(frame) > _MOST_SHEET_ROWS:
        raise InputError(f"{len(frame):,} rows are more than Excel can hold. Write .csv instead.")
    return frame.astype(object).where(frame.notna(), None).itertuples(index=False)


def _cell(sheet: Any, value: Any) -> Any:
    from openpyxl.cell import WriteOnlyCell

    if isinstance(value, datetime) and value.tzinfo:  # Excel has no zones
        value = value.astimezone(UTC).replace(tzinfo=None)
    is_finite = isinstance(value, int | float) and abs(value) < float("inf")
    if value is None or is_finite or isinstance(value, date | timedelta):
        return WriteOnlyCell(sheet, value)
    text = _FORBIDDEN_IN_XML.sub(lambda odd: repr(odd[0])[1:-1], str(value))
    if len(text) > _LONGEST_CELL:
        raise InputError("A cell is longer than Excel can hold. Write .csv instead.")
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = "s"
    return cell


def _styled(cell: Any, look: Look, is_header: bool = False) -> Any:
    from openpyxl.styles import Alignment, Border, Font, PatternFill, Side

    is_text = look.number_format is None
    # A filter's button covers the right of a header.
    side = "left" if is_text else "center" if is_header else "right"
    cell.alignment = Alignment(side, "center", wrap_text=is_text or is_header, indent=int(side != "center"))
    cell.border = Border(bottom=Side("thin", color="BFBFBF"))
    cell.font = Font("Calibri", 11, b=is_header or look.is_emphasised)
    if is_header or look.is_emphasised:
        cell.fill = PatternFill("solid", fgColor="E7E6E6" if is_header else "FFF2CC")
    if not is_header:
        cell.number_format = look.number_format or "General"
    return cell


def _named_style(book: Any, name: str, look: Look) -> str:
    """Much quicker to give to a cell than its parts one by one."""
    from openpyxl.styles import NamedStyle

    book.add_named_style(_styled(NamedStyle(name), look))
    return name


def _saved(book: Any) -> bytes:
    content = io.BytesIO()
    book.save(content)
    return content.getvalue()
