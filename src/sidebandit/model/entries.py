"""From a matrix or a list of edges to the entries of a noise matrix, stopping as soon as there are too many."""

import math
from array import array
from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import InputError, shown
from sidebandit.model.actions import MOST_ACTIONS, Actions, Name, as_name, check_action_count, given_actions
from sidebandit.model.arrays import MOST_NUMBERS, Floats, Integers, as_floats, at_most
from sidebandit.model.matrix import LEARN, MOST_LINKS, check_link_count

MOST_DENSE_ACTIONS = math.isqrt(MOST_NUMBERS)


class Entries(NamedTuple):
    played: Integers
    seen: Integers
    values: Floats


def matrix_entries(matrix: Any, what: str, blank: float) -> tuple[int, Entries]:
    """The size of a square matrix, and its entries other than `blank` and None."""
    matrix = np.asarray(matrix) if hasattr(matrix, "__array__") else matrix
    rows = at_most(matrix, MOST_DENSE_ACTIONS, f"The rows of {what}", "Use Feedback.from_edges.")
    if not rows:
        raise InputError(f"{what} must be a square matrix of numbers, with at least one row.")
    seen = []
    values = []
    count = 0
    for place, row in enumerate(rows):
        numbers = _row(row, f"row {place} of {what}", blank)
        if numbers.shape != (len(rows),):
            raise InputError(
                f"{what} is not square: it has {len(rows)} rows, but row {place} has {numbers.size} entries"
                f"{'' if numbers.ndim == 1 else ' in lists of their own'}. Give a row and a column per action."
            )
        seen.append(np.flatnonzero(numbers != blank))
        values.append(numbers[seen[-1]])
        count += len(seen[-1])
        check_link_count(count)
    played = np.repeat(np.arange(len(rows)), [len(each) for each in seen])
    return len(rows), Entries(played, np.concatenate(seen), np.concatenate(values))


def edge_entries(edges: Any, names: Actions | None) -> tuple[Actions, Entries]:
    """Without `names`, the actions are those that the edges mention."""
    mentioned: dict[str, tuple[int, Name]] = {}

    def mention(end: object) -> int:
        name = as_name(end)
        position = mentioned.setdefault(str(name), (len(mentioned), name))[0]
        check_action_count(len(mentioned))
        return position

    position = names.position if names else mention
    played = array("q")
    seen = array("q")
    levels = []
    for place, edge in enumerate(_stream(edges)):
        try:
            source, target, sigma = [] if isinstance(edge, str | bytes | dict | set) else edge
        except (TypeError, ValueError):
            raise InputError(f"edges[{place}] is {shown(edge)}. Give (played, seen, sigma).") from None
        played.append(position(source))
        seen.append(position(target))
        levels.append(level(sigma, np.inf))
        check_link_count(len(levels))
    values = as_floats(levels, "The edges' sigma", MOST_LINKS)
    if values.ndim != 1:
        raise InputError(f"An edge's sigma is {shown(levels[0])}. Give one number.")
    names = names or given_actions(name for _, name in mentioned.values())
    return names, Entries(np.array(played, np.int64), np.array(seen, np.int64), values)


def level(entry: Any, blank: float) -> Any:
    return blank if entry is None else LEARN if isinstance(entry, str) and entry == "learn" else entry


def _stream(edges: Any) -> Iterable[Any]:
    try:
        check_link_count(len(edges) if hasattr(edges, "__len__") else 0)
        return iter(edges)  # type: ignore[no-any-return]
    except (TypeError, OverflowError):
        raise InputError(f"edges is {shown(edges)}. Give a list of (played, seen, sigma).") from None


def _row(row: Any, what: str, blank: float) -> Floats:
    if not (isinstance(row, np.ndarray) and row.dtype.kind not in "OU"):
        row = at_most(row, MOST_ACTIONS, f"The entries in {what}", "Give a square matrix: a list of rows.")
        if not set(map(type, row)) <= {int, float}:
            row = [level(entry, blank) for entry in row]
    return as_floats(row, what, MOST_ACTIONS)
