"""CSV and its kin. Arrow's reader would start threads, and takes no ragged rows, so pandas' splits the body."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from sidebandit.errors import InputError
from sidebandit.messages import Message, mention
from sidebandit.tables.columns import Column, from_arrow
from sidebandit.tables.formats.sheets import Body, check_size, dialect_advice, failing_as
from sidebandit.tables.layout import find_head

_NO_DELIMITER = "\x1f"
_SNIFFED = 5_000  # characters
_LONG = 10_000  # rows for each column
_DISTINCT = 0.8  # of a column's first cells
_TEXT = pd.ArrowDtype(pa.large_string())


class Delimited:
    index: Sequence[int] = ()

    def __init__(self, text: str, names: Sequence[str], delimiter: str | None) -> None:
        self._content = text.encode()  # a StringIO would take four bytes a letter
        self._whole: Body | None = None
        self.delimiter = self._sniff() if delimiter is None else {"tab": "\t", r"\t": "\t"}.get(delimiter, delimiter)
        if len(self.delimiter) > 1 or self.delimiter in ('"', "\n", "\r"):
            raise InputError(mention("delimiter") + f" is {delimiter!r}. Give one character, such as ';', or 'tab'.")
        head = find_head(self._rows(), names)
        if head is None:
            raise InputError("The file holds no table. Check that it was saved.")
        self._head = head
        self.header = head.header
        self.header_row = head.row
        lines = (text.count("\n") or text.count("\r")) + (not text.endswith(("\n", "\r")))
        self._most_rows = lines - head.row
        check_size(self._most_rows, 1)

    def sample(self, place: int) -> list[Any]:
        return self._head.sample(place)

    def body(self, places: Sequence[int]) -> Body:
        check_size(self._most_rows, len(places))
        if self._whole is None:
            columns = self._within_header(self._split(len(self.header) + 1))
            self._whole = Body(columns, _first_filled(columns))
            self._content = b""
            pa.default_memory_pool().release_unused()  # or Arrow keeps it, while NumPy asks for more
        return Body([self._whole.columns[place] for place in places], self._whole.leading)

    def _split(self, width: int) -> list[Column]:
        """The cells below the header, in at least so many columns. A short row ends in empty cells."""
        written = len(self._content) // max(self._most_rows, 1) + 1
        check_size(self._most_rows, width - written)  # the cells that short rows lack take memory too
        separator = self.delimiter or _NO_DELIMITER
        file = io.BytesIO(self._content)
        file.seek(self._header_start())
        if not separator.isascii():  # pandas splits at one byte
            file = io.BytesIO(file.read().replace(separator.encode(), _NO_DELIMITER.encode()))
            separator = _NO_DELIMITER
        try:
            frame = pd.read_csv(
                file,
                engine="c",
                sep=separator,
                header=None,
                names=range(width),
                dtype={place: "category" if self._repeats(place) else _TEXT for place in range(width)},
                na_filter=False,
                skip_blank_lines=False,
                skipinitialspace=True,
            )
        except pd.errors.ParserError as error:
            longer = re.search(r"Expected \d+ fields in line \d+, saw (\d+)", str(error))
            if not longer:
                raise self._invalid(error) from None
            return self._split(2 * int(longer[1]) - len(self.header))  # its further cells may all be empty
        check_size(len(frame) - 1, 1)
        if len(frame) - 1 < self._most_rows:  # a cell spans lines: pandas would let a stray quote swallow rows
            deque(self._rows(), 0)
        columns = [_column(cells.array[1:]) for _, cells in frame.items()]
        if self.delimiter.isascii():
            return columns
        return [each._replace(texts=pc.replace_substring(each.texts, separator, self.delimiter)) for each in columns]

    def _repeats(self, place: int) -> bool:
        """Whether a column is long and its cells come again. As categories, it then takes less memory."""
        # Distinct cells would be many times slower as categories than as texts.
        if self._most_rows < _LONG * len(self.header):
            return False
        filled = list(filter(None, self.sample(place)))
        return place >= len(self.header) or len(set(filled)) < _DISTINCT * len(filled)

    def _invalid(self, error: Exception) -> InputError:
        unclosed = re.search(r"inside string starting at row (\d+)", str(error))
        where = f"Row {self.header_row + int(unclosed[1])}" if unclosed else "The file"
        return InputError(f"{where} is not valid CSV. Look for a stray quote.")

    def _within_header(self, columns: list[Column]) -> list[Column]:
        """Beyond the header's last column, a row may have only separators."""
        width = len(self.header)
        filled = {count: each.codes >= 0 for count, each in enumerate(columns[width:], width + 1) if len(each.texts)}
        if filled:
            row = min(int(rows.argmax()) for rows in filled.values())
            count = max(count for count, rows in filled.items() if rows[row])
            raise InputError(
                f"Row {self.header_row + row + 1} has {count} cells, but the header has {width}. Quote a cell that "
                "holds the delimiter. Or the commas are decimal marks. "
                + dialect_advice(Message("If so, set `delimiter=';'`."))
            )
        return columns[:width]

    def _header_start(self) -> int:
        """In bytes. A title above the header may take several lines."""
        reader = self._reader()
        list(islice(reader, self.header_row - 1))
        return sum(len(line.encode()) for line in islice(self._lines(), reader.line_num))

    def _lines(self) -> io.TextIOWrapper:
        return io.TextIOWrapper(io.BytesIO(self._content), "utf-8", newline="")

    def _reader(self) -> Any:
        return csv.reader(self._lines(), delimiter=self.delimiter or _NO_DELIMITER, skipinitialspace=True, strict=True)

    def _rows(self) -> Iterator[list[str]]:
        reader = self._reader()
        try:
            yield from reader
        except csv.Error as error:
            raise InputError(f"Line {reader.line_num} is not valid CSV ({error}). Look for a stray quote.") from None

    def _sniff(self) -> str:
        sample = "".join(self._lines().readlines(_SNIFFED))[: 4 * _SNIFFED]
        declared = re.match(r'"?sep=(.)"?[\r\n]', sample)  # Excel's own hint
        if declared:
            return declared[1]
        import clevercsv  # only now, since that takes a quarter of a second

        remedy = dialect_advice(Message("Name it with `delimiter`."))
        with failing_as("The character between the columns is unclear. " + remedy):
            return str(clevercsv.Sniffer().sniff(sample, delimiters=[",", ";", "\t", "|"]).delimiter)


def _column(cells: Any) -> Column:
    """Its entries are in the order in which they occur, so that the first bad one is in the first bad row."""
    if not isinstance(cells, pd.Categorical):
        return from_arrow(pa.array(cells))
    occurring = pd.unique(cells.codes)
    column = from_arrow(pa.array(cells.categories[occurring]))
    codes = np.full(len(cells.categories), -1, np.int32)
    codes[occurring] = column.codes
    return column._replace(codes=codes[cells.codes])


def _first_filled(columns: Sequence[Column]) -> Column:
    is_empty = columns[0].codes < 0
    if not is_empty.any():
        return columns[0]
    texts = [pa.array([""]), columns[0].texts]
    codes = columns[0].codes.astype(np.int64) + 1
    for column in columns[1:]:
        rows = is_empty & (column.codes >= 0)
        if rows.any():
            part = column.filtered(rows)
            codes[rows] = part.codes + sum(map(len, texts))
            texts.append(part.texts)
            is_empty &= ~rows
    return from_arrow(pa.chunked_array(texts)).filtered(codes)
