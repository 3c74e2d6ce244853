"""Compiles users' functions. They may change at any time, so nothing of them goes to disk.

Numba fixes a function's globals when it compiles it. Here a function is compiled anew whenever one of them differs.
"""

import inspect
import operator
from collections import namedtuple
from collections.abc import Callable, Hashable, Iterator, Mapping
from functools import cache
from types import CellType, CodeType, FunctionType
from typing import Any

import numpy as np
from numba.extending import overload

from sidebandit.jit import KERNELS, internals

_OWN_VERSIONS = ("numpy", "numba", "random")  # packages whose Python functions Numba knows, or refuses by name


class _Keyed:
    """A named tuple that stands for a dict: compiled code may index it by a key."""


def as_record(members: Mapping[str, Any]) -> Any:
    """A dict or an object's attributes, as a named tuple of the same values."""
    return tuple.__new__(_record_type(tuple(members)), members.values())


@cache
def _record_type(names: tuple[str, ...]) -> Any:
    as_users_own = {"_fields": names, "__module__": "__main__"}  # so that it is passed by value, and can be indexed
    return type("Record", (_Keyed, namedtuple("Fields", names, rename=True)), as_users_own)


def _place_of(record: Any, key: Any) -> int | None:
    is_keyed = issubclass(getattr(record, "instance_class", object), _Keyed)
    name = getattr(key, "literal_value", None)
    return record.fields.index(name) if is_keyed and name in record.fields else None


@overload(operator.getitem, prefer_literal=True)
def _get(record, key):  # type: ignore[no-untyped-def]
    place = _place_of(record, key)
    return None if place is None else lambda record, key: record[place]


@overload(operator.setitem, prefer_literal=True)
def _set(record, key, value):  # type: ignore[no-untyped-def]
    place = _place_of(record, key)

    def copy_in(record, key, value):  # type: ignore[no-untyped-def]
        array = record[place]
        if value.shape != array.shape:
            raise ValueError("An array in a compiled policy's state must keep its shape.")
        for index in range(array.size):
            array.flat[index] = value.flat[index]

    return None if place is None else copy_in


def names_in(code: CodeType) -> Iterator[str]:
    """The globals and attributes that the code names."""
    yield from code.co_names
    for inner in filter(inspect.iscode, code.co_consts):
        yield from names_in(inner)


def fingerprint(value: Any, within: tuple[Any, ...] = ()) -> Hashable:
    """Equal for two functions only if they compile to the same thing. `within` holds what led to this value."""
    if _is_helper(value) or inspect.ismodule(value):
        if value in within:
            return within.index(value)
        if inspect.ismodule(value):
            caller = next(each for each in reversed(within) if inspect.isfunction(each))
            itself: Any = value
            reached = [vars(value).get(name) for name in names_in(caller.__code__)]
        else:
            itself = value.__code__
            reached = [*_outer_values(value).values(), value.__defaults__]
        return itself, tuple(fingerprint(each, (*within, value)) for each in reached)
    if isinstance(value, np.ndarray | np.generic):
        return value.dtype, value.shape, value.tobytes()
    kind: Any = type(value)
    if isinstance(value, tuple):
        return kind, tuple(fingerprint(each, within) for each in value)
    return kind, value if isinstance(value, Hashable) else id(value)


def jitted(function: Any, may_allocate: bool, done: dict[Any, Any] | None = None) -> Callable[..., Any]:
    """A compiled copy of the function, which calls compiled copies of the plain functions that it names."""
    done = {} if done is None else done
    if function not in done:
        code = function.__code__
        outer = _outer_values(function)
        scope = {"__name__": function.__module__}
        cells = {name: CellType() for name in code.co_freevars}
        copy = FunctionType(code, scope, function.__name__, function.__defaults__, tuple(cells.values()))
        done[function] = internals.checked_jit(copy, may_allocate)
        for name, value in outer.items():
            value = jitted(value, may_allocate, done) if _is_helper(value) else value
            if name in cells:
                cells[name].cell_contents = value
            else:
                scope[name] = value
    return done[function]  # type: ignore[no-any-return]


def _is_helper(value: Any) -> bool:
    return (
        inspect.isfunction(value) and value not in KERNELS and str(value.__module__).split(".")[0] not in _OWN_VERSIONS
    )


def _outer_values(function: Any) -> dict[str, Any]:
    code = function.__code__
    scope = function.__globals__
    cells = zip(code.co_freevars, function.__closure__ or (), strict=True)
    found = {name: scope[name] for name in names_in(code) if name in scope}
    return found | {name: cell.cell_contents for name, cell in cells}
