"""CSV and its kin."""

import csv
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import clevercsv
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from sidebandit.errors import InputError
from sidebandit.tables.columns import from_arrow
from sidebandit.tables.formats.sheets import Body, check_size, failing_as
from sidebandit.tables.layout import find_layout

_NO_DELIMITER = "\x1f"
_SNIFFED = 5_000  # characters
_CELLS_AT_ONCE = 20_000


class Delimited:
    index: Sequence[int] = ()

    def __init__(self, text: str, names: Sequence[str], delimiter: str | None) -> None:
        self._content = text.encode()  # a StringIO would take four bytes a letter
        self.delimiter = self._sniff() if delimiter is None else {"tab": "\t", r"\t": "\t"}.get(delimiter, delimiter)
        if len(self.delimiter) > 1 or self.delimiter in ('"', "\n", "\r"):
            raise InputError(f"--delimiter is {delimiter!r}. Give one character, such as ';', or 'tab'.")
        layout = find_layout(self._rows(), names)
        if layout is None:
            raise InputError("The file holds no table. Check that it was saved.")
        self._layout = layout
        self.header = layout.header
        self.header_row = layout.row
        lines = (text.count("\n") or text.count("\r")) + (not text.endswith(("\n", "\r")))
        self._most_rows = lines - layout.row
        check_size(self._most_rows, 1)

    def sample(self, place: int) -> list[Any]:
        return self._layout.sample(place)

    def body(self, places: Sequence[int]) -> Body:
        check_size(self._most_rows, len(places))
        rows = islice(self._rows(), self.header_row, None)
        at_once = max(_CELLS_AT_ONCE // len(self.header), 100)
        chunks: list[list[Any]] = [[] for _ in range(len(places) + 1)]
        count = 0
        while block := list(map(tuple, islice(rows, at_once))):
            check_size(count + len(block), len(places))
            for chunk, column in zip(chunks, self._columns(block, places, count), strict=True):
                chunk.append(column)
            count += len(block)
        *columns, leading = (from_arrow(pa.chunked_array(chunk, pa.string())) for chunk in chunks)
        return Body(columns, leading)

    def _columns(self, block: list[tuple[str, ...]], places: Sequence[int], rows_before: int) -> list[Any]:
        """The cells at these places, and each row's first filled one. A short row ends in empty cells."""
        rows = pa.array(block, pa.list_(pa.string()))
        starts = rows.offsets.to_numpy()[:-1]
        ends = rows.offsets.to_numpy()[1:]
        cells = pc.utf8_trim_whitespace(rows.values)
        filled = np.append(np.flatnonzero(pc.binary_length(cells)), len(cells))
        width = len(self.header)
        is_long = filled[np.searchsorted(filled, np.minimum(starts + width, ends))] < ends
        if is_long.any():
            row = int(is_long.argmax())
            raise InputError(
                f"Row {self.header_row + rows_before + row + 1} has {len(block[row])} cells, but the header has "
                f"{width}. Quote a cell that holds the delimiter. If the commas are decimal marks, add --delimiter ';'."
            )
        wanted = np.vstack([np.add.outer(np.array(places, int), starts), filled[np.searchsorted(filled, starts)]])
        taken = cells.take(pa.array(wanted.ravel(), mask=(wanted >= ends).ravel())).fill_null("")
        return [taken.slice(start, len(block)) for start in range(0, len(taken), len(block))]

    def _lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8", newline="")

    def _rows(self) -> Iterator[list[str]]:
        """Strictly, or a stray quote would swallow the rows after it."""
        reader = csv.reader(
            self._lines(), delimiter=self.delimiter or _NO_DELIMITER, skipinitialspace=True, strict=True
        )
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} is not valid CSV ({error}). Look for a stray quote.") from None

    def _sniff(self) -> str:
        sample = "".join(self._lines().readlines(_SNIFFED))[: 4 * _SNIFFED]
        declared = re.match(r'"?sep=(.)"?[\r\n]', sample)  # Excel's own hint
        if declared:
            return declared[1]
        with failing_as("The character between the columns is unclear. Name it with --delimiter."):
            return str(clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"]).delimiter)
