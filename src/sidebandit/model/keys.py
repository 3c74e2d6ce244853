"""The keys by which a repeated request is known."""

from dataclasses import is_dataclass
from datetime import date, time
from decimal import Decimal
from enum import Enum
from numbers import Number
from pathlib import PurePath
from uuid import UUID

import numpy as np

from sidebandit.errors import InputError

_STABLE = (str, bytes, Number, Decimal, date, time, UUID, Enum, PurePath, np.generic, type(None))


def key_text(key: object) -> str:
    """The text under which a key is stored. It must be the same in every process, or a retry would count twice.

    >>> key_text(("shop", 7))
    "('shop', 7)"
    """
    if not _is_stable(key, is_part=False):
        raise InputError(
            f"The key is {key!r:.60}, whose text may differ the next time. "
            "Give text, a number, a date, a UUID or a tuple of those."
        )
    return str(key)


def _is_stable(key: object, is_part: bool = True) -> bool:
    if isinstance(key, tuple | list):
        return all(map(_is_stable, key))
    if isinstance(key, dict):
        return all(map(_is_stable, key.items()))
    if isinstance(key, _STABLE):
        return True
    # A class with a text of its own, such as an order's id, will do. A set's order and an address change.
    has_own_text = type(key).__str__ is not object.__str__ or is_dataclass(key)
    text = repr(key) if is_part else str(key)
    return has_own_text and " at 0x" not in text
