"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Sequence
from typing import Any

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sidebandit.errors import InputError, listing, unknown
from sidebandit.messages import Message, about
from sidebandit.tables.cells import is_date, is_number
from sidebandit.tables.columns import from_cells
from sidebandit.tables.formats.sheets import Body, check_size, dialect_advice, failing_as
from sidebandit.tables.formats.xlsx import Errors, survey
from sidebandit.tables.layout import HEAD, Head, TitleIndex, find_head, folded, leading_cell

_DAMAGED = "The workbook is damaged, or locked with a password. Save it again as .xlsx or CSV."
_BAD_CELL = "A cell cannot be read, such as a date that shows as #####. Correct it, or save the sheet as CSV."


class WorkbookSheet:
    delimiter = ""
    index: Sequence[int] = ()

    def __init__(self, sheet: Any, head: Head, errors: Errors) -> None:
        self._sheet = sheet
        self._head = head
        self._errors = errors
        self.header = head.header
        self.header_row = head.row
        self.notes: list[str] = []

    def sample(self, place: int) -> list[Any]:
        return self._head.sample(place)

    def body(self, places: Sequence[int]) -> Body:
        check_size(self._sheet.end[0] + 1 - self.header_row, len(places))
        rows = _rows_of(self._sheet, None)
        for number, place in self._errors:
            if number < len(rows) and place < len(rows[number]) and rows[number][place] == "":
                rows[number][place] = "#N/A"
        merged: dict[int, int] = {}
        for (top, place), (bottom, _) in self._sheet.merged_cell_ranges or []:
            if self.header_row <= top < min(bottom, len(rows) - 1) and place < len(self.header):
                for row in rows[top + 1 : bottom + 1]:
                    row[place] = rows[top][place]
                if is_number(rows[top][place]) and rows[top][place] != 0:
                    merged[place] = min(top + 1, merged.get(place, len(rows)))
        del rows[: self.header_row]
        notes = self.notes + [
            f"A merged cell of column {self.header[place]!r} counts for each of its rows."
            for place in sorted(merged.keys() & set(places))
        ]
        with failing_as(_BAD_CELL):
            columns = [from_cells([row[place] for row in rows]) for place in places]
        return Body(columns, from_cells(list(map(leading_cell, rows))), notes, merged)


def choose_worksheet(content: bytes, names: Sequence[str], chosen: str | None) -> WorkbookSheet:
    """The sheet so named, or else the only one that fits. A hidden one is the last resort."""
    with failing_as(_DAMAGED):
        errors = survey(zipfile.ZipFile(io.BytesIO(content))) if content.startswith(b"PK") else {}
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    visibility = {each.name: each.visible for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet}
    titles = [title for title in visibility if visibility[title] != SheetVisibleEnum.VeryHidden]
    if chosen is not None:
        titles = [chosen] if chosen in visibility else [each for each in visibility if folded(each) == folded(chosen)]
        if not titles:
            raise InputError(about("sheet", str(unknown("sheet", chosen, visibility))))
    found = {}
    for title in titles:
        with failing_as(_DAMAGED):
            sheet = book.get_sheet_by_name(title)
        head = find_head(_first_rows(sheet), names)
        if head:
            known = TitleIndex(head.header)
            has_numbers = any(is_number(cell) for row in head.below for cell in row)
            rank = all(name in known for name in names), has_numbers, visibility[title] == SheetVisibleEnum.Visible
            found[title] = rank, WorkbookSheet(sheet, head, errors.get(title, []))
    if not found:
        raise InputError("The file holds no table. Check that it was saved.")
    best = max(rank for rank, _ in found.values())
    fitting = [title for title, (rank, _) in found.items() if rank == best]
    if len(fitting) > 1 and best[0]:
        raise InputError(
            f"Several sheets could hold the table: {listing(fitting)}. If each holds a part, copy their rows onto one. "
            + dialect_advice(Message("Otherwise name one with `sheet`."))
        )
    worksheet = found.pop(fitting[0])[1]
    alike = [title for title, (rank, other) in found.items() if rank[1] and other.header == worksheet.header]
    if alike:
        worksheet.notes.append(f"Read only the sheet {fitting[0]!r}. Hidden, with the same titles: {listing(alike)}.")
    return worksheet


def _first_rows(sheet: Any) -> list[list[Any]]:
    """The first rows. In a header of two rows, a title that is merged over both belongs to the lower one too."""
    rows = _rows_of(sheet, HEAD)
    for (top, place), (bottom, _) in sheet.merged_cell_ranges or []:
        if top + 1 == bottom < len(rows) and place < len(rows[top]) and not any(map(_is_value, rows[top])):
            rows[bottom][place] = rows[top][place]
    return rows


def _is_value(cell: Any) -> bool:
    return is_number(cell) or is_date(cell)


def _rows_of(sheet: Any, most: int | None) -> list[list[Any]]:
    with failing_as(_BAD_CELL):
        return list(sheet.to_python(skip_empty_area=False, nrows=most)) if sheet.start else []
