"""Checked rows of a sheet: one per day and series, with their numbers by name."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers


class Rows(NamedTuple):
    days: Integers  # since 1970
    series: Integers
    numbers: dict[str, Floats]  # by role, such as sold, sold_out, stocked, price, closed or preorders; NaN if not given
    features: dict[str, Floats]

    def take(self, chosen: Any) -> "Rows":
        numbers, features = ({name: each[chosen] for name, each in part.items()} for part in self[2:])
        return Rows(self.days[chosen], self.series[chosen], numbers, features)

    def by_day(self) -> Iterator[tuple[int, "Rows"]]:
        """For rows that are sorted by day."""
        starts = np.flatnonzero(np.diff(self.days, prepend=self.days[:1] - 1)).tolist()
        for start, end in zip(starts, [*starts[1:], len(self.days)], strict=False):
            yield int(self.days[start]), self.take(slice(start, end))

    def spread(self, size: int) -> tuple[dict[str, Floats], dict[str, Floats]]:
        """One day's numbers and features with an entry for each of so many series."""

        def wide(values: Floats) -> Floats:
            (each := np.full(size, np.nan))[self.series] = values
            return each

        numbers, features = ({name: wide(each) for name, each in part.items()} for part in self[2:])
        return numbers, features

    def number(self, role: str) -> Floats:
        return _or_blank(self.numbers, role, self)

    def over(self, older: "Rows") -> "Rows":
        """One day's rows, with the older ones of the series that these lack; in the order of the series."""
        both = joined([older.take(~np.isin(older.series, self.series)), self])
        return both.take(np.argsort(both.series))

    def is_like(self, other: "Rows") -> bool:
        return np.array_equal(self.series, other.series) and all(
            np.array_equal(_or_blank(ours, name, self), _or_blank(theirs, name, other), equal_nan=True)
            for ours, theirs in zip(self[2:], other[2:], strict=True)
            for name in ours | theirs
        )


NO_ROWS = Rows(np.zeros(0, np.int64), np.zeros(0, np.int64), {}, {})


def joined(parts: Sequence[Rows]) -> Rows:
    """One after the other."""
    days, series = np.concatenate([part.days for part in parts]), np.concatenate([part.series for part in parts])
    numbers, features = (
        {
            name: np.concatenate([_or_blank(each, name, part) for each, part in zip(columns, parts, strict=True)])
            for name in dict.fromkeys(name for each in columns for name in each)
        }
        for columns in ([part.numbers for part in parts], [part.features for part in parts])
    )
    return Rows(days, series, numbers, features)


def date_of(day: Any) -> Any:
    return np.asarray(day).astype("datetime64[D]")[()]


def _or_blank(columns: dict[str, Floats], name: str, rows: Rows) -> Floats:
    return columns[name] if name in columns else np.full(len(rows.days), np.nan)
