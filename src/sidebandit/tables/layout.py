"""Where the table is among a file's rows: its header, its columns and the rows that hold no data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from itertools import chain, islice
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from sidebandit.errors import InputError, unknown
from sidebandit.model.arrays import Integers
from sidebandit.tables.cells import is_number
from sidebandit.tables.sheets import Rows, check_size

HEAD = 100  # rows among which the header must be
_CHUNK = 20_000
_TOTALS = re.compile(r"(?i)(grand |sub-?)?(totals?|totale|sum|summe|gesamt(summe)?|totaal|average|mean)\W*")


class Layout(NamedTuple):
    header: list[str]
    row: int  # the header's, from 1
    sample: list[list[str]]  # the first rows below it
    rows: Rows  # all rows below it


def folded(name: str) -> str:
    """A name without its letter case, spacing and underscores."""
    visible = "".join(letter for letter in unicodedata.normalize("NFKC", name) if unicodedata.category(letter) != "Cf")
    return re.sub(r"[\s_]+", "", visible).strip("'\"").casefold().removesuffix("e0")


def find_layout(rows: Rows, names: Sequence[str]) -> Layout | None:
    """The header is the fullest row that has these names or, if none has, the last row of words above the data."""
    head = list(islice(rows, HEAD))
    filled = {place: [cell for cell in row if cell.strip()] for place, row in enumerate(head) if "".join(row).strip()}
    if not filled:
        return None
    wanted = set(map(folded, names))
    having = [place for place, cells in filled.items() if wanted and wanted <= set(map(folded, cells))]
    if having:
        place = max(having, key=lambda place: len(filled[place]))
    else:
        width = Counter(map(len, reversed(filled.values()))).most_common(1)[0][0]
        wide = [place for place, cells in filled.items() if len(cells) >= max(min(2, width), width - 1)]
        data = next((place for place in wide if any(is_number(cell.strip()) for cell in filled[place])), HEAD)
        place = max((place for place in wide if place < data), default=wide[0])
    below = head[place + 1 :]
    return Layout([cell.strip() for cell in head[place]], place + 1, below, chain(below, rows))


def column_of(header: Sequence[str], name: str) -> int:
    alike = [place for place, title in enumerate(header) if folded(title) == folded(name) and title]
    same = [place for place in alike if header[place] == name] or alike
    if len(same) > 1:
        raise InputError(f"Columns {same[0] + 1} and {same[1] + 1} are both named {name!r}. Rename one.")
    if not same:
        error = unknown("column", name, filter(None, header))
        if any(map(is_number, header)):
            raise InputError(f"{error} The first row holds numbers: add a header row that names the columns.")
        raise InputError(
            f"{error} If those names look garbled, name the file's --encoding."
            if not "".join(header).isascii()
            else error
        )
    return same[0]


def gather(layout: Layout, places: Sequence[int]) -> tuple[list[Any], Integers, dict[str, list[int]]]:
    """The cells of these columns, the number of each row, and the rows that were left out, by reason."""
    header, width = layout.header, len(layout.header)
    chunks: list[list[Any]] = [[] for _ in places]
    numbers, skipped = [np.zeros(0, np.int64)], dict[str, list[int]]()
    numbered = enumerate(layout.rows, layout.row + 1)
    while chunk := list(islice(numbered, _CHUNK)):
        check_size(chunk[-1][0] - layout.row, len(places))
        kept = []
        for number, row in chunk:
            if len(row) > width and "".join(row[width:]).strip():
                raise InputError(
                    f"Row {number} has {len(row)} cells, but the header has {width}. Quote a cell that holds the "
                    "delimiter. If the commas are decimal marks, add --delimiter ';'."
                )
            if not (label := next(filter(None, row), "").strip()) and not "".join(row).strip():
                skipped.setdefault("empty", []).append(number)
            elif _TOTALS.fullmatch(label):
                skipped.setdefault("totals", []).append(number)
            elif label in header and [cell.strip() for cell in row] == header:
                skipped.setdefault("the header again", []).append(number)
            else:
                kept.append((number, row + [""] * (width - len(row))))
        numbers.append(np.array([number for number, _ in kept], np.int64))
        for column, place in zip(chunks, places, strict=True):
            column.append(pa.array([row[place].strip() for _, row in kept], pa.string()))
    return [pa.chunked_array(column, pa.string()) for column in chunks], np.concatenate(numbers), skipped
