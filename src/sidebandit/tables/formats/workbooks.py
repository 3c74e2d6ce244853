"""Excel and OpenDocument workbooks."""

import io
import zipfile
from collections.abc import Sequence
from typing import IO, Any
from xml.parsers import expat

from python_calamine import CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from sidebandit.errors import InputError, listing, unknown
from sidebandit.tables.cells import is_number
from sidebandit.tables.columns import from_cells
from sidebandit.tables.formats import sheets
from sidebandit.tables.formats.sheets import Body, check_size, failing_as
from sidebandit.tables.layout import HEAD, Layout, Titles, find_layout, folded, leading_cell

_DAMAGED = "The workbook is damaged, or locked with a password. Save it again as .xlsx or CSV."
_BAD_CELL = "A cell cannot be read, such as a date that shows as #####. Correct it, or save the sheet as CSV."
_ALWAYS_AFFORDABLE, _MOST_CELLS_PER_VALUE = 5_000_000, 100


class Worksheet:
    delimiter = ""
    index: Sequence[int] = ()

    def __init__(self, sheet: Any, layout: Layout) -> None:
        self._sheet, self._layout, self.header, self.header_row = sheet, layout, layout.header, layout.row

    def sample(self, place: int) -> list[Any]:
        return self._layout.sample(place)

    def body(self, places: Sequence[int]) -> Body:
        check_size(self._sheet.end[0] + 1 - self.header_row, len(places))
        rows, merged = _rows_of(self._sheet, None), set()
        for (top, place), (bottom, _) in self._sheet.merged_cell_ranges or []:
            if self.header_row <= top < min(bottom, len(rows) - 1) and place < len(self.header):
                for row in rows[top + 1 : bottom + 1]:
                    row[place] = rows[top][place]
                if is_number(rows[top][place]):  # it might be meant as the rows' sum
                    merged.add(place)
        del rows[: self.header_row]
        notes = [
            f"A merged cell of column {self.header[place]!r} counts for each of its rows."
            for place in sorted(merged.intersection(places))
        ]
        with failing_as(_BAD_CELL):
            columns = [from_cells([row[place] for row in rows]) for place in places]
        return Body(columns, from_cells(list(map(leading_cell, rows))), notes)


def choose_worksheet(content: bytes, names: Sequence[str], chosen: str | None) -> Worksheet:
    """The sheet so named, or else the only one that fits. A hidden one is the last resort."""
    with failing_as(_DAMAGED):
        if content.startswith(b"PK"):
            _check_archive(zipfile.ZipFile(io.BytesIO(content)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
    visibility = {each.name: each.visible for each in book.sheets_metadata if each.typ == SheetTypeEnum.WorkSheet}
    titles = [title for title in visibility if visibility[title] != SheetVisibleEnum.VeryHidden]
    if chosen is not None:
        titles = [chosen] if chosen in visibility else [each for each in visibility if folded(each) == folded(chosen)]
        if not titles:
            raise unknown("sheet", chosen, visibility)
    found = {}
    for title in titles:
        with failing_as(_DAMAGED):
            sheet = book.get_sheet_by_name(title)
        if layout := find_layout(_rows_of(sheet, HEAD), names):
            known = Titles(layout.header)
            has_numbers = any(is_number(cell) for row in layout.below for cell in row)
            rank = all(name in known for name in names), has_numbers, visibility[title] == SheetVisibleEnum.Visible
            found[title] = rank, Worksheet(sheet, layout)
    if not found:
        raise InputError("The file holds no table. Check that it was saved.")
    best = max(rank for rank, _ in found.values())
    fitting = [title for title, (rank, _) in found.items() if rank == best]
    if len(fitting) > 1 and best[0]:
        raise InputError(f"Several sheets could hold the table: {listing(fitting)}. Name one with --sheet.")
    return found[fitting[0]][1]


def _rows_of(sheet: Any, most: int | None) -> list[list[Any]]:
    with failing_as(_BAD_CELL):
        return list(sheet.to_python(skip_empty_area=False, nrows=most)) if sheet.start else []


def _check_archive(archive: zipfile.ZipFile) -> None:
    if sum(member.file_size for member in archive.infolist()) > sheets.MOST_UNPACKED_BYTES:
        limit = sheets.MOST_UNPACKED_BYTES // 10**9
        raise InputError(f"The workbook unpacks to over {limit} GB, the limit. Save it as CSV.")
    for name in archive.namelist():
        if name.endswith(".xml") and "sheet" in name.lower():
            with archive.open(name) as member:
                _check_extent(member)


def _check_extent(member: IO[bytes]) -> None:
    """Calamine reserves the whole rectangle around a sheet's values, and ends the process if it cannot.

    The size that a sheet declares is no guide: it may be missing, and it counts cells that are merely formatted.
    """
    from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

    row = column = height = width = values = 0

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width, values
        tag = tag.rpartition(":")[2]
        if tag == "c":
            row, column = coordinate_to_tuple(attributes["r"]) if "r" in attributes else (row, column + 1)
        elif tag in ("v", "is"):
            height, width, values = max(height, row), max(width, column), values + 1
        elif tag == "row":
            row, column = int(attributes.get("r", row + 1)), 0

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.ParseFile(member)
    if height * width > max(_ALWAYS_AFFORDABLE, _MOST_CELLS_PER_VALUE * values):
        raise InputError(
            f"A sheet's few values reach to row {height:,} and column {get_column_letter(width)}, which is over the "
            "limit for so empty a sheet. Delete the cells that lie far from the table."
        )
    check_size(height, width)
