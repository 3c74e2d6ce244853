"""What Calamine does not tell of an .xlsx file: whether it can afford a sheet, and which cells hold errors."""

import zipfile
from pathlib import PurePosixPath
from typing import IO
from xml.etree import ElementTree
from xml.parsers import expat

from sidebandit.errors import InputError
from sidebandit.tables.formats import sheets

Errors = list[tuple[int, int]]  # rows and columns, from 0
_ALWAYS_AFFORDABLE = 5_000_000  # cells
_MOST_CELLS_PER_VALUE = 100
_RELATIONS = "xl/_rels/workbook.xml.rels"


def survey(archive: zipfile.ZipFile) -> dict[str, Errors]:
    """By each sheet's title, its errors and its formulas without a result. Calamine gives both as empty cells."""
    if sum(member.file_size for member in archive.infolist()) > sheets.MOST_UNPACKED_BYTES:
        limit = sheets.MOST_UNPACKED_BYTES // 10**9
        raise InputError(f"The workbook unpacks to over {limit} GB, the limit. Save it as CSV.")
    errors = {}
    for name in archive.namelist():
        if name.endswith(".xml") and "sheet" in name.lower():
            with archive.open(name) as member:
                errors[PurePosixPath(name).name] = _survey_sheet(member)
    return {title: errors.get(file, []) for title, file in _files(archive).items()} if any(errors.values()) else {}


def _files(archive: zipfile.ZipFile) -> dict[str, str]:
    targets = {each.get("Id"): each.get("Target", "") for each in ElementTree.fromstring(archive.read(_RELATIONS))}
    return {
        sheet.attrib["name"]: PurePosixPath(targets[value]).name
        for sheet in ElementTree.fromstring(archive.read("xl/workbook.xml")).iterfind(".//{*}sheet")
        for key, value in sheet.items()
        if key.endswith("}id")
    }


def _survey_sheet(member: IO[bytes]) -> Errors:
    """Calamine reserves the whole rectangle around a sheet's values, and ends the process if it cannot.

    The size that a sheet declares is no guide: it may be missing, and it counts cells that are merely formatted.
    """
    from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

    row = column = height = width = values = 0
    kind = "n"
    errors: Errors = []  # and all formulas that should give a number; most have their result

    def enter(tag: str, attributes: dict[str, str]) -> None:
        nonlocal row, column, height, width, values, kind
        tag = tag.rpartition(":")[2]
        if tag == "c":
            row, column = coordinate_to_tuple(attributes["r"]) if "r" in attributes else (row, column + 1)
            kind = attributes.get("t", "n")
        elif tag in ("v", "is"):
            height = max(height, row)
            width = max(width, column)
            values += 1
        elif tag == "row":
            row = int(attributes.get("r", row + 1))
            column = 0
        if (tag, kind) in (("v", "e"), ("f", "n")):
            errors.append((row - 1, column - 1))

    parser = expat.ParserCreate()
    parser.StartElementHandler = enter
    parser.ParseFile(member)
    if height * width > max(_ALWAYS_AFFORDABLE, _MOST_CELLS_PER_VALUE * values):
        raise InputError(
            f"A sheet's few values reach to row {height:,} and column {get_column_letter(width)}, which is over the "
            "limit for so empty a sheet. Delete the cells that lie far from the table."
        )
    sheets.check_size(height, width)
    return errors
