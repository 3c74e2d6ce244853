"""The series that are on sale, the groups that they fall into, and state with an entry for each."""

from typing import Any, NamedTuple, Self

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask

SINGLE: Any = np.float32  # halves the memory and the time
_SWEEPS = 3  # of backfitting


class Panel:
    """Some of a sheet's series. It is never changed, so that a copy of the model may share it.

    Attributes:
        series: Their numbers in the sheet.
        groups: By grouping and series, the number of its group. The first grouping has one group, of all.
        group_count: Above each such number.
    """

    def __init__(self, series: Integers, groups: Integers, group_count: int) -> None:
        self.series = series
        self.groups = groups
        self.group_count = group_count
        self._places = np.full(series.max(initial=0) + 2, -1)
        self._places[series] = np.arange(len(series))

    def __deepcopy__(self, _: Any) -> Self:
        return self

    def __len__(self) -> int:
        return len(self.series)

    def places(self, series: Integers) -> Integers:
        """Where these series are in the panel, or -1."""
        return self._places.take(series, mode="clip")

    def totals(self, values: Floats | Mask) -> Floats:
        """By group."""
        values = values.astype(float)
        totals = np.zeros(self.group_count)
        totals[0] = values.sum()
        for groups in self.groups[1:]:
            totals += np.bincount(groups, values, self.group_count)
        return totals

    def additive_fit(self, values: Floats, is_known: Mask) -> Floats:
        """For each row of values, an effect for each group, summed for each series, as fitted to the known ones."""
        fitted = np.zeros(values.shape)
        for groups in [*self.groups] * _SWEEPS:
            counts = np.maximum(1, np.bincount(groups, is_known))
            sums = np.array([np.bincount(groups, row) for row in (values - fitted) * is_known])
            fitted += (sums / counts).take(groups, axis=1)
        return fitted

    def section(self, values: Floats) -> "CrossSection":
        return CrossSection(values, self.group_count, self.series)


class CrossSection(NamedTuple):
    """A value for each group and then for each series of some day's panel."""

    values: Floats
    group_count: int
    series: Integers

    def on(self, panel: Panel) -> Floats:
        """The values for another panel, with NaN for the groups and series that this lacks."""
        if self.series is panel.series and self.group_count == panel.group_count:
            return self.values
        values = np.full(panel.group_count + len(panel) + 1, np.nan, SINGLE)  # the last takes those that are gone
        shared = min(self.group_count, panel.group_count)
        values[:shared] = self.values[:shared]
        values[panel.group_count :][panel.places(self.series)] = self.values[self.group_count :]
        return values[:-1]


class PerSeries:
    """Each array among its attributes has the series on its last axis."""

    def select(self, kept: Integers, size: int) -> None:
        """Keep these series, and fill up to `size` with new ones that start at 0."""
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(self, name, widened(value.take(kept, axis=-1), size))


class Archive(dict[Any, Any]):
    """Values that are never changed, so that a copy may share them."""

    def __deepcopy__(self, _: Any) -> "Archive":
        return Archive(self)

    def forget_before(self, first: int) -> None:
        """For keys that were added in rising order."""
        while self and next(iter(self)) < first:
            del self[next(iter(self))]


def widened(array: Any, size: int, fill: float = 0) -> Any:
    """With its last axis filled up to this size."""
    wide = np.full((*array.shape[:-1], size), fill, array.dtype)
    wide[..., : array.shape[-1]] = array
    return wide
