"""The names of the actions, and the way from a name to its position."""

import math
import re
from collections.abc import Iterable
from contextlib import suppress
from numbers import Integral, Real

from sidebandit.errors import InputError, shown, unknown, whole

Name = str | int | float
MOST_ACTIONS = 100_000
_SURROGATE = re.compile(r"[\ud800-\udfff]")


def as_name(name: object) -> Name:
    """`name` as a plain string or number, which survives JSON."""
    if isinstance(name, str):
        return str(name)
    if isinstance(name, Real) and not isinstance(name, bool):
        with suppress(OverflowError):
            if math.isfinite(name):
                return int(name) if isinstance(name, Integral) else float(name)
    raise InputError(f"{shown(name)} cannot name an action. Use a string or a finite number.")


def check_action_count(count: int) -> None:
    if count > MOST_ACTIONS:
        raise InputError(f"There are over {MOST_ACTIONS:,} actions, which is the limit. Use fewer.")


def check_text(name: Name) -> None:
    """Refuse a name that no file, page or terminal could hold."""
    if isinstance(name, str) and _SURROGATE.search(name):
        raise InputError(f"The name {shown(name)} is not valid Unicode: it has half of a surrogate pair. Retype it.")


class Actions:
    """Distinct names in order. Two names are the same if their text is."""

    def __init__(self, actions: int | Iterable[Name]) -> None:
        if isinstance(actions, str):
            raise InputError(f"actions is the single string {shown(actions)}. Give a count or a list of names.")
        if not isinstance(actions, Iterable) or getattr(actions, "ndim", 1) == 0:
            actions = range(whole(actions, "The number of actions", most=MOST_ACTIONS))
        self._positions: dict[object, int] = {}
        names: list[Name] = []
        for name in map(as_name, actions):
            if name in self._positions or str(name) in self._positions:
                raise InputError(f"The action name {shown(name)} is repeated. Give each action its own name.")
            check_action_count(len(names) + 1)
            self._positions[name] = self._positions[str(name)] = len(names)
            names.append(name)
        if not names:
            raise InputError("There are no actions. Give at least one.")
        self.names = tuple(names)

    def find(self, name: Name) -> int | None:
        return self._positions.get(as_name(name), self._positions.get(str(name)))

    def position(self, name: object) -> int:
        try:
            return self._positions[name]
        except (KeyError, TypeError):
            with suppress(ValueError, RecursionError):  # from a value too large to print
                if not isinstance(name, list) and str(name) in self._positions:
                    return self._positions[str(name)]
            raise unknown("action", name, self.names) from None


def given_actions(actions: int | Iterable[Name]) -> Actions:
    """As `Actions`, for new names. Stored ones open whatever they hold."""
    names = Actions(actions)
    for name in names.names:
        check_text(name)
    return names
