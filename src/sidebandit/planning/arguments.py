"""A plan's options as Python's keyword arguments."""

import inspect
import re
from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import pandas as pd

from sidebandit.errors import InputError, flag, shown, unknown
from sidebandit.messages import mention
from sidebandit.planning.options import DEFAULTS, OPTIONS, Kind, PlanOptions, Scope
from sidebandit.tables.cells import as_label

Documented = TypeVar("Documented", bound=Callable[..., Any])
_ARGUMENTS = {name: option for name, option in OPTIONS.items() if option.scope is Scope.PLANNER}
_FORMS = {Kind.VALUES_BY_COLUMN: ' Give it like {"Type": ["Tip", "Deposit"]}.'}


def takes_plan_options(target: Documented) -> Documented:
    """Spell out `**options` in the signature and the docstring of a function or a class, for `help` and editors."""
    signature = inspect.signature(target)
    own = [each for each in signature.parameters.values() if each.kind is not each.VAR_KEYWORD]
    added = [name for name in _ARGUMENTS if name not in signature.parameters]
    keywords = [inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=_default(name)) for name in added]
    target.__signature__ = signature.replace(parameters=[*own, *keywords])  # type: ignore[attr-defined]

    def entries(line: re.Match[str]) -> str:
        indent = line[1]
        return "\n".join(f"{indent}{name}: {OPTIONS[name].help}{_FORMS.get(OPTIONS[name].kind, '')}" for name in added)

    target.__doc__ = re.sub(r"(?m)^( *)\*\*options:.*$", entries, target.__doc__ or "")
    return target


def from_arguments(**arguments: Any) -> PlanOptions:
    """Columns are checked to be titles. The other values are checked where they are used."""
    checked = {}
    for name, value in arguments.items():
        if name not in _ARGUMENTS:
            raise TypeError(unknown("argument", name, _ARGUMENTS))
        if value is not None:
            checked[name] = _checked(name, value)
    return PlanOptions(**checked)


def _default(name: str) -> object:
    return None if OPTIONS[name].kind in (Kind.COLUMNS, Kind.VALUES_BY_COLUMN) else DEFAULTS[name]


def _checked(name: str, value: Any) -> Any:
    match OPTIONS[name].kind:
        case Kind.COLUMN:
            return _title(value)
        case Kind.COLUMNS:
            return list(dict.fromkeys(map(_title, _as_list(value))))
        case Kind.VALUES_BY_COLUMN:
            return _values_by_column(name, value)
        case Kind.FLAG:
            return flag(value, mention(name))
    return value


def _title(value: object) -> str:
    if not isinstance(value, str):
        raise InputError(f"{shown(value)} is not a column's name. Put the values in the table, and name them.")
    return value


def _values_by_column(name: str, given: object) -> dict[str, list[str]]:
    """No value stands for an empty cell."""
    if not isinstance(given, Mapping):
        raise InputError(mention(name) + f" is {shown(given)}. Give each column's values, such as {{'Type': ['Tip']}}.")
    return {
        _title(title): ["" if pd.isna(each) else as_label(each) for each in _as_list(values) or [None]]
        for title, values in given.items()
    }


def _as_list(given: Any) -> list[Any]:
    return list(given) if isinstance(given, list | tuple | set) else [given]
