"""Where the table is among a file's rows: its header, its columns and the rows that hold no data."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow.compute as pc

from sidebandit.errors import InputError, unknown
from sidebandit.messages import Message
from sidebandit.model.arrays import Mask
from sidebandit.tables.cells import as_label, holds, is_date, is_number, is_unit
from sidebandit.tables.dates import from_numbers
from sidebandit.tables.formats.sheets import Body, check_size, dialect_advice
from sidebandit.tables.totals import total_rows

HEAD = 100  # rows among which the header must be
_HEAD_CELLS = 200_000  # of a very wide table, fewer rows are looked at
_RULE = r"^[-=_+:]{3,}$"
_DAY_TITLE = re.compile(r"(?i)(?<![a-z])(date|day|datum|tag|fecha)(?![a-z])")
_TIME_TITLE = re.compile(r"(?i)time|stamp|epoch|created|zeit|^ts$|_at$")
Row = Sequence[Any]


class Head(NamedTuple):
    """The top of a table."""

    header: list[str]
    row: int  # the header's, from 1
    below: list[Row]  # the first rows below it

    def sample(self, place: int) -> list[Any]:
        return [row[place] for row in self.below if place < len(row)]


def folded(name: str) -> str:
    """A name without its letter case, spacing and underscores."""
    if not name.isascii():
        name = "".join(letter for letter in unicodedata.normalize("NFKC", name) if unicodedata.category(letter) != "Cf")
    return "".join(name.split()).replace("_", "").strip("'\"").casefold()


class TitleIndex:
    """Finds a header's columns by name, in a time that does not depend on their number."""

    def __init__(self, header: Sequence[str]) -> None:
        self._header = header
        self._places: dict[str, list[int]] = {}
        for place, title in enumerate(header):
            if title:
                self._places.setdefault(folded(title), []).append(place)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._places

    def place_of(self, name: str) -> int:
        alike = self._places.get(folded(name), [])
        same = [place for place in alike if self._header[place] == name] or alike
        if len(same) > 1:
            raise InputError(f"Columns {same[0] + 1} and {same[1] + 1} are both named {name!r}. Rename one.")
        if same:
            return same[0]
        error = unknown("column", name, filter(None, self._header))
        if any(map(is_number, self._header)):
            raise InputError(f"{error} The first row holds numbers: add a header row that names the columns.")
        if not "".join(self._header).isascii():
            raise InputError(
                f"{error} Do those names look garbled? " + dialect_advice(Message("Then name the `encoding`."))
            )
        raise error


def find_head(rows: Iterable[Row], names: Sequence[str]) -> Head | None:
    """The header is the fullest row that has these names or, if none has, the last row of words above the data."""
    head: list[Row] = []
    for row in islice(rows, HEAD):
        check_size(1, len(row))
        head.append([cell.strip() if isinstance(cell, str) else cell for cell in row])
        if len(head) >= 5 and len(head) * len(row) > _HEAD_CELLS:
            break
    cells_by_row = ([cell for cell in row if cell != ""] for row in head)
    filled = {place: cells for place, cells in enumerate(cells_by_row) if cells}
    if not filled:
        return None
    wanted = set(map(folded, names))
    having = [place for place, cells in filled.items() if wanted and wanted <= set(map(folded, map(as_label, cells)))]
    place = max(having, key=lambda place: len(filled[place])) if having else _above_the_data(head, filled)
    return Head(list(map(as_label, head[place])), place + 1, head[place + 1 :])


def _above_the_data(head: list[Row], filled: dict[int, list[Any]]) -> int:
    """The place of the last row of about the usual width, and without a date, above the first with a value."""
    width = Counter(map(len, reversed(filled.values()))).most_common(1)[0][0]
    wide = []
    for place, cells in filled.items():
        # A lone cell is a title above the table, unless it follows the empty title of pandas' index.
        fewest = 1 if head[place][0] == "" else min(2, width)
        if len(cells) >= max(fewest, width - 1):
            wide.append(place)
    first_data = next((place for place in wide if any(map(is_number, filled[place]))), None)
    if first_data is None:
        first_data = next((place for place in wide if any(map(is_date, filled[place]))), 0)
    undated = (place for place in wide if place < first_data and not any(map(is_date, filled[place])))
    return max(undated, default=wide[0])


def kind_of(title: str, sample: Sequence[Any]) -> str:
    """What most of a column's first filled cells are: "number", "date" or "other"; or "empty"."""
    if not sample:
        return "empty"
    numbers = list(filter(is_number, sample))
    if 2 * len(numbers) > len(sample):
        return "date" if _counts_time(title, numbers) else "number"
    return "date" if 2 * sum(map(is_date, sample)) > len(sample) else "other"


def _counts_time(title: str, numbers: list[Any]) -> bool:
    """Whether these numbers are dates. Only the title can say so, and a "time" of 30,000 is no spreadsheet's day."""
    is_day = _DAY_TITLE.search(title)
    if not (is_day or _TIME_TITLE.search(title)) or any(np.asarray(cell).dtype.kind in "mO" for cell in numbers):
        return False
    values = np.asarray(pd.to_numeric(numbers, errors="coerce"), float)
    return not np.isnat(from_numbers(values).clock).any() and bool(is_day or values.min() >= 1e9)


def leading_cell(row: Row) -> str:
    """The first filled cell, as far as it tells data from other rows."""
    for cell in row:
        if not isinstance(cell, str):
            return "a typed cell"
        if cell.strip():
            return cell
    return ""


def rows_without_data(body: Body, header: Sequence[str], places: Sequence[int]) -> dict[str, Mask]:
    """The rows to leave out, by reason. `places` are those of the body's columns."""
    leading = body.leading
    empty = leading.codes < 0
    first_title = next(filter(None, header), "").lower()
    repeated = leading.where(np.asarray(pc.equal(pc.utf8_lower(leading.texts), first_title)))
    ruled = leading.matching(_RULE)
    for column, place in zip(body.columns, places, strict=True):
        empty &= column.codes < 0
        if repeated.any():
            is_title = np.array([as_label(entry).lower() == header[place].lower() for entry in column.entries()], bool)
            repeated &= column.spread(is_title, not header[place])
        if ruled.any():
            ruled &= column.matching(_RULE) | (column.codes < 0)
    units = np.zeros_like(empty)
    units[:1] = len(units) > 1 and _starts_with_units(body)
    totals = total_rows(body) & ~repeated
    return {"empty": empty, "the header again": repeated, "a ruled line": ruled, "units": units, "totals": totals}


def _starts_with_units(body: Body) -> bool:
    """Whether the first row has no value, and a unit such as (kg) above numbers."""
    first = [column.entry(int(column.codes[0])) for column in (body.leading, *body.columns)]
    if any(not isinstance(cell, str) or is_number(cell) or is_date(cell) for cell in first):
        return False
    return any(is_unit(cell) and holds(column, is_number) for cell, column in zip(first[1:], body.columns, strict=True))
