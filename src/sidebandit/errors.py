"""The errors that users see, and the checks on plain arguments that raise them."""

import math
from collections.abc import Iterable
from contextlib import suppress
from decimal import Decimal
from difflib import get_close_matches
from numbers import Real

LARGEST = 1e100  # squares and sums of such numbers stay finite
LONGEST_HORIZON = 10**15  # counts of plays stay exact in floating point


class InputError(ValueError):
    """Bad input. The message gives the place, the cause and the remedy; nothing was changed."""


class SolverError(RuntimeError):
    """HiGHS failed on a program. No number is returned in its place."""


class StorageError(RuntimeError):
    """A database is full, locked, read-only or unreachable. What it held before the call is intact."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """The first few items, separated by commas."""
    texts = [str(item) for item in items]
    more = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + more


def unknown(kind: str, name: object, known: Iterable[object]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest suggested."""
    texts = [str(item) for item in known]
    by_lower_case = {text.lower(): text for text in texts}
    nearest = get_close_matches(str(name).lower(), by_lower_case, n=1, cutoff=0.5)
    hint = f" Did you mean {by_lower_case[nearest[0]]!r}?" if nearest else ""
    return InputError(f"Unknown {kind} {name!r}.{hint} Choose from: {listing(texts)}.")


def number(value: object, what: str) -> float:
    """`value` as a float that is safe to compute with."""
    if isinstance(value, Real | Decimal):
        with suppress(OverflowError, ValueError):
            if abs(checked := float(value)) <= LARGEST:
                return checked
    raise InputError(f"{what} is {value!r}. Give a finite number between -1e100 and 1e100.")


def between(value: object, what: str, low: float = 0.0, high: float = math.inf) -> float:
    """`value` as a float strictly between two limits; by default, any positive number."""
    if low < (checked := number(value, what)) < high:
        return checked
    limits = f"above {low:g}" if high == math.inf else f"above {low:g} and below {high:g}"
    raise InputError(f"{what} is {value!r}. Give a number {limits}.")


def whole(value: object, what: str, least: int = 1, most: float = LONGEST_HORIZON) -> int:
    """`value` as an int; a float such as 1e6 will do."""
    if isinstance(value, Real) and not isinstance(value, bool):
        candidate: float = value  # type: ignore[assignment]
        if least <= candidate <= most and candidate == int(candidate):
            return int(candidate)
    limits = f"of {least} or more" if most == math.inf else f"from {least} to {most:,}"
    raise InputError(f"{what} is {value!r}. Give a whole number {limits}.")


def flag(value: object, what: str) -> bool:
    if value in (True, False):
        return bool(value)
    raise InputError(f"{what} is {value!r}. Give True or False.")
