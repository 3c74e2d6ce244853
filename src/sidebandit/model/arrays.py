"""Names for the array types, and the ways from users' numbers and from stored text to an array."""

import base64
import math
from collections.abc import Sequence
from itertools import islice
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidebandit.errors import InputError, shown

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]
MOST_NUMBERS = 250_000_000  # in one array: 2 GB


def as_floats(values: Any, what: str, most: int = MOST_NUMBERS) -> Floats:
    """A copy of `values` as floats. They are counted first, since a range or a view can stand for any amount."""
    try:
        if getattr(getattr(values, "dtype", None), "kind", "") == "c":
            raise TypeError("these are complex")
        if _count(values, most) <= most:
            return np.array(values, dtype=np.float64, order="C")
    except (TypeError, ValueError, OverflowError, RecursionError) as error:
        raise InputError(f"{what} must hold numbers only ({error!s:.200}).") from None
    raise InputError(f"{what} holds over {most:,} numbers, which is the limit. Give fewer.")


def at_most(items: Any, most: int, what: str, remedy: str) -> list[Any]:
    """`items` as a list. An endless iterator is read only as far as the limit."""
    try:
        if length_hint(items) <= most:
            taken = list(islice(items, most + 1))
            if len(taken) <= most:
                return taken
    except OverflowError:  # from a length that fits no machine word
        pass
    except TypeError:
        raise InputError(f"{what} are {shown(items)}, which is no list. {remedy}") from None
    raise InputError(f"{what} number over {most:,}, which is the limit. {remedy}")


def _count(values: Any, most: int) -> int:
    """The numbers in nested sequences, counted only until they exceed `most`."""
    if not _is_nested(values):
        return 1
    if not isinstance(values, Sequence):
        return int(math.prod(values.shape))
    if not 0 < len(values) <= most or not _is_nested(values[0]):
        return len(values)
    total = 0
    for row in values:
        total += max(1, _count(row, most - total))
        if total > most:
            break
    return total


def _is_nested(values: Any) -> bool:
    if isinstance(values, float | int | str | bytes):
        return False
    return isinstance(values, Sequence) or bool(getattr(values, "shape", ()))


def to_text(array: NDArray[Any]) -> str:
    """The exact little-endian bytes, in Base64."""
    return base64.b64encode(array.astype(array.dtype.newbyteorder("<")).tobytes()).decode()


def from_text(text: str, dtype: Any) -> NDArray[Any]:
    return np.frombuffer(base64.b64decode(text), np.dtype(dtype).newbyteorder("<")).astype(dtype)
