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

from sidebandit.model.arrays import Integers, Mask

_NO_TEXTS = pa.array([], pa.string())
_SAMPLED = 10_000
_MOSTLY_DISTINCT = 0.97  # of the sample; so a column with under about 150,000 distinct cells is encoded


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
        return np.append(by_entry, np.array([empty], by_entry.dtype)).take(self.codes)

    def where(self, by_entry: Any) -> Mask:
        """The rows whose entry is marked. Marks for the texts alone will do."""
        marked = np.zeros(self._count() + 1, bool)
        marked[: len(by_entry)] = by_entry
        return marked.take(self.codes) if marked.any() else np.zeros(len(self.codes), bool)

    def matching(self, pattern: str) -> Mask:
        """The rows whose text has this pattern."""
        return self.where(np.asarray(pc.match_substring_regex(self.texts, pattern)))

    def emptied(self, rows: Mask) -> "Column":
        return self._with_codes(np.where(rows, -1, self.codes))

    def filtered(self, rows: Mask | Integers) -> "Column":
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
    array = _plain(pa.chunked_array([array]) if isinstance(array, pa.Array) else array)
    if pa.types.is_timestamp(array.type) and array.type.tz:
        local = pc.local_timestamp(array)
        offsets = pc.subtract(local, array.cast(local.type)).to_numpy()
        return from_arrow(local)._replace(offsets=offsets.astype("timedelta64[s]"))
    entries, codes = _encoded(array)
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
    texts = _NO_TEXTS
    typed = []
    codes = np.full(len(cells), -1, np.int32)
    count = 0  # of the entries so far
    for kind, convert in _CONVERSIONS.items():
        rows = kinds == kind
        if rows.any():
            part = from_arrow(convert(objects[rows].tolist()))
            codes[rows] = np.where(part.codes < 0, -1, part.codes + count)
            texts = part.texts if kind == "U" else texts
            typed += part.typed
            count = len(texts) + sum(map(len, typed))
    offsets = np.full(len(cells), "NaT", "timedelta64[s]")
    dated = kinds == "M"
    offsets[dated] = [cell.utcoffset() if isinstance(cell, datetime) else None for cell in objects[dated]]
    return Column(texts, typed, codes, None if np.isnat(offsets).all() else offsets)


def concatenated(columns: Sequence[Column]) -> Column:
    """One below the other."""
    entries: list[Any] = []
    codes = []
    for column in columns:
        codes.append(np.where(column.codes < 0, -1, column.codes + len(entries)))
        entries += column.entries()
    return from_cells([*entries, None]).filtered(np.concatenate(codes))


def period_starts(ordinals: Any, frequency: str) -> Any:
    """The first moments of pandas' periods, which it stores as their numbers since 1970."""
    periods = pd.PeriodIndex.from_ordinals(ordinals.fill_null(pd.NaT.value).to_numpy(), freq=frequency)
    return pa.chunked_array([pa.array(periods.to_timestamp())])


def _plain(array: Any) -> Any:
    """As texts, whole numbers, doubles, times or durations."""
    kind = array.type
    if pa.types.is_dictionary(kind):
        return _plain(array.cast(kind.value_type))
    if isinstance(kind, pa.BaseExtensionType):
        stored = pa.chunked_array([chunk.storage for chunk in array.chunks], kind.storage_type)
        if kind.extension_name == "pandas.period":
            return period_starts(stored, kind.freq)
        if kind.extension_name in ("arrow.uuid", "arrow.bool8"):
            return pa.chunked_array([[None if cell is None else str(cell) for cell in array.to_pylist()]], pa.string())
        return _plain(stored)
    if pa.types.is_time(kind):
        return array.cast(pa.time64("ns")).cast(pa.int64()).cast(pa.duration("ns"))
    # By way of their digits: a direct cast makes 19.99 into 19.990000000000002, or into 19.989999771118164.
    if pa.types.is_float16(kind):
        return pa.chunked_array([array.to_numpy().astype(str).astype(float)])
    if pa.types.is_decimal(kind) and kind.scale == 0:  # a database's ids, which a double would round
        return array.cast(pa.string())
    if pa.types.is_decimal(kind) or pa.types.is_float32(kind):
        return array.cast(pa.string()).cast(pa.float64())
    if pa.types.is_integer(kind) or pa.types.is_floating(kind) or pa.types.is_temporal(kind):
        return array
    return array.cast(pa.string())


def _encoded(array: Any) -> tuple[Any, NDArray[np.int32]]:
    """Where few cells repeat, finding those that do costs more than it saves, so each row keeps its own entry."""
    if len(array) > 10 * _SAMPLED and not array.null_count:
        whole = array.combine_chunks()
        array = pa.chunked_array([whole])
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
        (date | np.datetime64 | pd.Period, "M"),
        (Integral, "i"),
        (Real | Decimal, "f"),
    ]
    return next((letter for types, letter in kinds if issubclass(cell_type, types)), "U")


def _moment(cell: Any) -> Any:
    if isinstance(cell, pd.Period):
        return cell.start_time
    if isinstance(cell, datetime):
        return cell.replace(tzinfo=None)
    return datetime.combine(cell, time()) if isinstance(cell, date) else pd.Timestamp(cell)


def _as_written(cell: Any) -> Any:
    return str(cell) if isinstance(cell, np.float32 | np.float16) else cell


def _duration(cell: Any) -> Any:
    if isinstance(cell, time):  # a spreadsheet keeps a duration of under a day as a time of day
        return datetime.combine(date.min, cell, None) - datetime.min
    return cell if isinstance(cell, timedelta) else pd.Timedelta(cell)


_CONVERSIONS: dict[str, Any] = {  # texts first, as among a column's entries
    "U": lambda cells: pa.array(list(map(str, cells)), pa.string()),
    "i": lambda cells: pa.array(np.array(cells, np.int64 if max(map(abs, cells)) < 2**63 else float)),
    "f": lambda cells: pa.array([float(_as_written(cell)) for cell in cells], pa.float64()),
    "M": lambda cells: pa.array(list(map(_moment, cells)), pa.timestamp("us")),
    "m": lambda cells: pa.array(list(map(_duration, cells)), pa.duration("us")),
}
