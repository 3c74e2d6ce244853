"""A column as its entries and a code per row, so that the work on a cell that often repeats is done once."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cache
from numbers import Integral, Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
_NO_TEXTS = pa.array([], pa.string())
_SAMPLED, _MOSTLY_DISTINCT = 10_000, 0.97  # so a column with under about 150,000 distinct cells is encoded


class Column(NamedTuple):
    """The entries are the texts, then each array of typed cells. An empty cell has the code -1."""

    texts: Any  # an Arrow array, without spaces at the ends
    typed: list[NDArray[Any]]  # numbers, datetime64 or timedelta64
    codes: NDArray[np.int32]
    offsets: NDArray[np.timedelta64] | None = None  # of each row from UTC, if some typed times have a zone

    def entry(self, code: int) -> Any:
        if code < len(self.texts):
            return self.texts[code].as_py() if code >= 0 else ""
        code -= len(self.texts)
        for values in self.typed:
            if code < len(values):
                return values[code]
            code -= len(values)
        raise IndexError(code)

    def entries(self) -> list[Any]:
        return [*self.texts.to_pylist(), *(value for values in self.typed for value in values)]

    def spread(self, by_entry: NDArray[Any], empty: Any) -> NDArray[Any]:
        """A value for each row from a value for each entry."""
        return np.append(by_entry, np.array([empty], by_entry.dtype))[self.codes]

    def where_text(self, by_text: Any) -> Mask:
        """The rows whose text is one of those marked."""
        marked = np.zeros(self._count() + 1, bool)
        marked[: len(self.texts)] = by_text
        return marked[self.codes]

    def emptied(self, rows: Mask) -> "Column":
        return self._with_codes(np.where(rows, -1, self.codes))

    def filtered(self, rows: Mask) -> "Column":
        offsets = None if self.offsets is None else self.offsets[rows]
        return self._with_codes(self.codes[rows])._replace(offsets=offsets)

    def _count(self) -> int:
        return len(self.texts) + sum(map(len, self.typed))

    def _with_codes(self, codes: NDArray[np.int32]) -> "Column":
        """Entries that no row has any longer are dropped: they must not count as bad cells."""
        used = np.zeros(self._count() + 1, bool)
        used[codes] = True
        of_texts, *of_typed, _ = np.split(used, np.cumsum([len(self.texts), *map(len, self.typed)]))
        renumbered = np.cumsum(used, dtype=np.int32) - 1
        renumbered[-1] = -1
        typed = [values[kept] for values, kept in zip(self.typed, of_typed, strict=True)]
        return Column(self.texts.filter(pa.array(of_texts)), typed, renumbered[codes], self.offsets)


def from_arrow(array: Any) -> Column:
    """Null and NaN are empty. A time with a zone is read as the clock there showed it."""
    if pa.types.is_dictionary(array.type):
        array = array.cast(array.type.value_type)
    kind = array.type
    if pa.types.is_timestamp(kind) and kind.tz:
        local = pc.local_timestamp(array)
        offsets = pc.subtract(local, array.cast(local.type)).to_numpy(zero_copy_only=False)
        return from_arrow(local)._replace(offsets=offsets.astype("timedelta64[s]"))
    if pa.types.is_time(kind):
        array = array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    elif pa.types.is_decimal(kind) or pa.types.is_float16(kind):
        array = array.cast(pa.float64())
    elif not (pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind)):
        array = array.cast(pa.string())
    entries, codes = _encoded(pa.chunked_array([array]) if isinstance(array, pa.Array) else array)
    if pa.types.is_string(entries.type):
        entries.validate(full=True)
        column = Column(pc.utf8_trim_whitespace(entries), [], codes)
        empty = pc.binary_length(column.texts).to_numpy() == 0
    else:
        column = Column(_NO_TEXTS, [entries.to_numpy(zero_copy_only=False)], codes)
        empty = np.isnan(column.typed[0])
    return column.emptied(column.spread(empty, True)) if empty.any() else column


def from_cells(cells: Sequence[Any]) -> Column:
    """Python's own values, of any mixture of types."""
    kinds = np.array(list(map(_kind, map(type, cells))), "U1")
    objects = np.fromiter(cells, object, len(cells))
    kinds[pd.isna(objects)] = ""
    texts, typed, codes, count = _NO_TEXTS, [], np.full(len(cells), -1, np.int32), 0
    for kind, convert in _CONVERSIONS.items():
        if (rows := kinds == kind).any():
            part = from_arrow(convert(objects[rows].tolist()))
            codes[rows] = np.where(part.codes < 0, -1, part.codes + count)
            texts = part.texts if kind == "U" else texts
            typed += part.typed
            count = len(texts) + sum(map(len, typed))
    offsets = np.full(len(cells), "NaT", "timedelta64[s]")
    dated = kinds == "M"
    offsets[dated] = [cell.utcoffset() if isinstance(cell, datetime) else None for cell in objects[dated]]
    return Column(texts, typed, codes, None if np.isnat(offsets).all() else offsets)


def _encoded(array: Any) -> tuple[Any, NDArray[np.int32]]:
    """Where few cells repeat, finding those that do costs more than it saves, so each row keeps its own entry."""
    if len(array) > 10 * _SAMPLED and not array.null_count:
        array = pa.chunked_array([whole := array.combine_chunks()])
        sample = whole.take(np.random.default_rng(0).choice(len(whole), _SAMPLED, replace=False))
        if len(sample.unique()) > _MOSTLY_DISTINCT * _SAMPLED:
            return whole, np.arange(len(whole), dtype=np.int32)
    encoded = array.dictionary_encode().combine_chunks()
    indices = encoded.indices
    return encoded.dictionary, (indices.fill_null(-1) if indices.null_count else indices).to_numpy()


@cache
def _kind(cell_type: type) -> str:
    """The letter that NumPy has for the kind."""
    kinds: list[tuple[Any, str]] = [
        (bool, "U"),
        (timedelta | time | np.timedelta64, "m"),
        (date | np.datetime64, "M"),
        (Integral, "i"),
        (Real | Decimal, "f"),
    ]
    return next((letter for types, letter in kinds if issubclass(cell_type, types)), "U")


def _moment(cell: Any) -> Any:
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None)
    return datetime.combine(cell, time()) if isinstance(cell, date) else pd.Timestamp(cell)


def _duration(cell: Any) -> Any:
    if isinstance(cell, time):  # a spreadsheet keeps a duration of under a day as a time of day
        return datetime.combine(date.min, cell, None) - datetime.min
    return cell if isinstance(cell, timedelta) else pd.Timedelta(cell)


_CONVERSIONS: dict[str, Any] = {  # texts first, as among a column's entries
    "U": lambda cells: pa.array(list(map(str, cells)), pa.string()),
    "i": lambda cells: pa.array(np.array(cells, np.int64 if max(map(abs, cells)) < 2**63 else float)),
    "f": lambda cells: pa.array(np.array(cells, float)),
    "M": lambda cells: pa.array(list(map(_moment, cells)), pa.timestamp("us")),
    "m": lambda cells: pa.array(list(map(_duration, cells)), pa.duration("us")),
}
