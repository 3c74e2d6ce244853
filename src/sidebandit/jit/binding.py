"""Ties a function to its arguments. This needs no Numba, once the machine code is there."""

from array import array
from collections.abc import Callable, Hashable
from functools import partial
from typing import Any

import numpy as np

from sidebandit.jit.layout import Bundle, layout_of, pack

COMPILED: dict[Hashable, Any] = {}  # the machine code that this process has, by `key_of`


def key_of(function: Callable[..., Any], parts: tuple[Any, ...]) -> Hashable:
    """Machine code reads the parts as the types that it was compiled for, so all of those are in its key."""
    return function, layout_of(Bundle(parts))


def tied(compiled: Any, parts: tuple[Any, ...]) -> Callable[..., Any]:
    """The compiled function, with the bundle of these parts as its first argument."""
    pack(parts, words := array("q"))
    bound = partial(compiled.entry_point, words.buffer_info()[0])
    vars(bound).update(compiled=compiled, words=words, parts=parts)  # the addresses are good while these live
    return bound


def interpreted(function: Callable[..., Any], parts: tuple[Any, ...]) -> Callable[..., Any]:
    """As `tied`, in plain Python, and as silent about infinities as compiled code is."""
    return partial(np.errstate(all="ignore")(function), Bundle(parts))
