"""Users' tables: the columns that a command needs, however the file was saved."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from sidebandit.errors import InputError, listing, unknown
from sidebandit.files.documents import PathLike, naming, read_bytes
from sidebandit.model.arrays import Floats, Integers
from sidebandit.tables import cells, sheets
from sidebandit.tables.layout import Layout, column_of, find_layout, folded, gather


@dataclass(frozen=True)
class Dialect:
    """What a user may settle where a file is ambiguous. Each is a command-line option."""

    sheet: str | None = None
    encoding: str | None = None
    delimiter: str | None = None
    decimal: str | None = None
    date_column: str | None = None
    date_order: str | None = None

    def __post_init__(self) -> None:
        if self.decimal not in (None, ".", ","):
            raise unknown("decimal mark", self.decimal, ["'.'", "','"])
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise unknown("date order", self.date_order, ["dmy", "mdy", "ymd"])


class Table:
    """A file whose header has been found. `names` are columns that it must have."""

    def __init__(self, source: PathLike | pd.DataFrame, names: Sequence[str], dialect: Dialect) -> None:
        frame = source if isinstance(source, pd.DataFrame) else None
        path = source if frame is None else "The DataFrame"
        self.path, self.dialect, self._delimiter, self._parquet = path, dialect, "", None
        self.notes: list[str] = []
        with naming(path):
            content = read_bytes(path, sheets.MOST_BYTES) if frame is None else frame.rename(columns=str).to_parquet()
            if sheets.is_parquet(content):
                self._parquet = file = sheets.parquet_columns(content)
                first = next(file.iter_batches(20), None)
                sample = (
                    [["" if cell is None else str(cell) for cell in row.values()] for row in first.to_pylist()]
                    if first
                    else []
                )
                layout: Layout | None = Layout(file.schema_arrow.names, 0, sample, iter(()))
            elif sheets.is_workbook(content):
                layout = _sheet_with(sheets.workbook_sheets(content), names, dialect.sheet)
            else:
                rows, self._delimiter = sheets.text_rows(content, dialect.encoding, dialect.delimiter)
                layout = find_layout(rows, names)
            if layout is None:
                raise InputError("The file holds no table. Check that it was saved.")
            self._layout, self.header = layout, layout.header
            for name in names:
                column_of(self.header, name)

    def has(self, name: str) -> bool:
        return folded(name) in map(folded, self.header)

    def number_titles(self) -> list[str]:
        return self._titles_like(cells.is_number)

    def date_titles(self) -> list[str]:
        return self._titles_like(cells.is_date)

    def _titles_like(self, is_such: Callable[[str], bool]) -> list[str]:
        """The named columns in which most of the first cells are numbers, say."""
        found = []
        for place, title in enumerate(self.header):
            texts = [row[place].strip() for row in self._layout.sample if place < len(row) and row[place].strip()]
            found += [title] if title and 2 * sum(map(is_such, texts)) > len(texts) else []
        return found

    def read(self, required: Sequence[str], optional: Sequence[str] = ()) -> None:
        """Load these columns, once. Rows in which a required cell is empty are skipped, and counted in `notes`."""
        with naming(self.path):
            names = list(dict.fromkeys([*required, *optional]))
            places = [column_of(self.header, name) for name in names]
            columns, rows, skipped = self._from_parquet(places) if self._parquet else gather(self._layout, places)
            self._columns, complete = dict(zip(names, columns, strict=True)), np.ones(len(rows), bool)
            for name in required:
                blank = complete & pc.equal(self._columns[name], "").to_numpy()
                skipped[f"no value for {name}"], complete = rows[blank].tolist(), complete & ~blank
            self._keep(complete, rows)
            for reason, numbers in skipped.items():
                self._note_skipped(numbers, reason)
            if not len(self.rows):
                raise InputError(f"No row has a value for {listing(required)}. Check the column and the sheet.")

    def numbers(self, names: Sequence[str], may_be_blank: bool = False, may_be_infinite: bool = False) -> Floats:
        """A column for each name, with NaN for an empty cell. Those columns share one decimal mark."""
        texts = pa.chunked_array([chunk for name in names for chunk in self._columns[name].chunks], pa.string())
        count, values = len(self.rows), np.full(len(texts), np.nan)
        unread = pc.equal(texts, "").to_numpy() & may_be_blank
        if may_be_infinite:
            for pattern, value in ((r"(?i)^\+?inf(inity)?$", np.inf), (r"(?i)^-inf(inity)?$", -np.inf)):
                found = pc.match_substring_regex(texts, pattern).to_numpy()
                values[found], unread = value, unread | found
        given = np.flatnonzero(~unread)

        def place(index: int) -> str:
            column, row = divmod(int(np.arange(len(texts))[given][index]), count)
            return self.place(row, names[column])

        with naming(self.path):
            chosen = texts.take(given)
            values[given] = cells.read_numbers(chosen, place, self.dialect.decimal, self._delimiter)
        return values.reshape(len(names), count).T

    def labels(self, name: str) -> tuple[list[str], Integers]:
        """A column's different texts, and each row's index among them."""
        texts, codes = self._distinct(name)
        return [cells.as_label(text) for text in texts], codes

    def times(self, name: str) -> NDArray[np.datetime64]:
        texts, codes = self._distinct(name)
        with naming(self.path):
            days = cells.read_dates(
                texts, lambda index: self.place(int((codes == index).argmax()), name), self.dialect.date_order
            )
        return np.array(days, "datetime64[s]")[codes]

    def flags(self, name: str) -> NDArray[np.bool_]:
        texts, codes = self.labels(name)
        yes = np.array([text.lower() in ("1", "true", "yes", "x") for text in texts])[codes]
        no = np.array([text.lower() in ("0", "false", "no", "") for text in texts])[codes]
        if not (yes | no).all():
            raise InputError(f"{self.path}: {self.place(int((yes | no).argmin()), name)}. Give yes or no.")
        return yes

    def _distinct(self, name: str) -> tuple[list[str], Integers]:
        """A column's different texts, and each row's index among them."""
        encoded = self._columns[name].combine_chunks().dictionary_encode()
        return encoded.dictionary.to_pylist(), encoded.indices.to_numpy()

    def place(self, index: int, name: str) -> str:
        return f"Row {self.rows[index]}, column {name!r} is {self._columns[name][int(index)].as_py()!r:.60}"

    def _keep(self, kept: Any, rows: Integers) -> None:
        self.rows: Integers = rows[kept]
        if not kept.all():
            self._columns = {name: column.filter(pa.array(kept)) for name, column in self._columns.items()}

    def _note_skipped(self, rows: list[int], reason: str) -> None:
        if rows:
            noun = "row" if len(rows) == 1 else "rows"
            self.notes.append(f"Skipped {len(rows):,} {noun} ({reason}): {noun} {listing(rows, 5)}.")

    def _from_parquet(self, places: list[int]) -> tuple[list[Any], Integers, dict[str, list[int]]]:
        assert self._parquet is not None
        count, columns = self._parquet.metadata.num_rows, []
        sheets.check_size(count, len(places))
        for name in (self.header[place] for place in places):
            try:
                column = self._parquet.read([name])[0]
                texts = pc.cast(column, pa.string())
            except (pa.ArrowException, OSError):
                raise InputError(f"Column {name!r} is damaged or nested. Store plain numbers, text or dates.") from None
            if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
                texts = pc.replace_substring_regex(texts, r"^(-?\d+\.\d+)$", r"\1e0")
            columns.append(pc.utf8_trim_whitespace(texts).fill_null(""))
        return columns, np.arange(1, count + 1), {}


def _sheet_with(book: dict[str, sheets.Rows], names: Sequence[str], chosen: str | None) -> Layout | None:
    if chosen is not None:
        if chosen not in book:
            raise unknown("sheet", chosen, book)
        return find_layout(book[chosen], names)
    layouts = {title: layout for title, rows in book.items() if (layout := find_layout(rows, names))}
    fitting = [title for title, each in layouts.items() if set(map(folded, names)) <= set(map(folded, each.header))]
    fitting = [
        title for title in fitting if any(cells.is_number(cell) for row in layouts[title].sample for cell in row)
    ] or fitting
    if len(fitting) > 1:
        raise InputError(f"Several sheets could hold the table: {listing(fitting)}. Name one with --sheet.")
    return layouts[fitting[0]] if fitting else next(iter(layouts.values()), None)
