"""State with an entry for each series."""

from typing import Any

import numpy as np

from sidebandit.model.arrays import Integers

SINGLE: Any = np.float32  # halves the memory and the time


class PerSeries:
    """Each array among its attributes has the series on its last axis."""

    def select(self, kept: Integers, size: int) -> None:
        """Keep these series, and fill up to `size` with new ones that start at 0."""
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(self, name, widened(value[..., kept], size))


class Archive(dict[Any, Any]):
    """Values that are never changed, so that a copy may share them."""

    def __deepcopy__(self, _: Any) -> "Archive":
        return Archive(self)


def widened(array: Any, size: int, fill: float = 0) -> Any:
    """With its last axis filled up to this size."""
    wide = np.full((*array.shape[:-1], size), fill, array.dtype)
    wide[..., : array.shape[-1]] = array
    return wide
