"""What a rule would have played in each round."""

import operator
import re
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing, shown, unknown
from sidebandit.evaluation.log import DecisionLog
from sidebandit.live.export import written_number
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Integers, Mask
from sidebandit.tables.cells import as_label
from sidebandit.tables.layout import folded

Rule: TypeAlias = Name | Callable[[Any], Name] | pd.DataFrame
MOST_CASES = 10_000
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "": operator.eq}
_CONDITION = re.compile(r"(<=?|>=?|)\s*(.*)", re.DOTALL)
_REMARKS = ("comment", "comments", "note", "notes", "remark", "remarks")  # any other title may be a misspelt feature
_TRUTH = {"true": 1.0, "false": 0.0}


def choices_of(rule: Rule, log: DecisionLog) -> Integers:
    """The position of the rule's action in each round."""
    if isinstance(rule, pd.DataFrame):
        return _by_table(rule, log)
    if not callable(rule):
        if np.iterable(rule) and not isinstance(rule, str):
            raise InputError(
                f"The rule is {shown(rule)}. Give an action, a function from a context to an action, or a DataFrame "
                'with the column "action" and either features or "decision".'
            )
        return np.full(len(log.decisions), _position(rule, log, "The rule"))
    features = log.definition.features
    is_array = features is not None and isinstance(features.given, int)
    chosen = []
    for each in log.decisions:
        try:
            action = rule(_as_array(each.context) if is_array else _as_dict(each.context))
        except KeyError as error:
            if features:
                raise
            raise InputError(
                f"The rule looks for {error}, but the log has no contexts. Create the experiment with features."
            ) from error
        chosen.append(_position(action, log, f"The rule, for decision {each.id}"))
    return np.array(chosen)


def notes_on(rule: Rule, log: DecisionLog) -> list[str]:
    """The conditions that no round meets. One that may be misspelt is refused, since a later row would stand in."""
    if not isinstance(rule, pd.DataFrame):
        return []
    table = _titled(rule, log)
    unmet = []
    rounds = np.arange(len(log.decisions))
    for name in table.columns.intersection(_features(log)).drop("action", errors="ignore"):
        feature = _Feature([each.context[name] for each in log.decisions])
        met = {cell: feature.meets(cell, rounds) for cell in table[name].unique() if not _is_blank(cell)}
        idle = [cell for cell, fits in met.items() if not fits.any()]
        values = [cell for cell in idle if not as_label(cell).strip().startswith(("<", ">"))]
        unnamed = feature.values_in(~np.any([*met.values(), np.zeros(len(rounds), bool)], axis=0))
        if values and unnamed:
            raise InputError(
                f"No round of the log meets a condition of the rule. {unknown(name, as_label(values[0]), unnamed)} "
                "If it is right and never came up, delete its row."
            )
        unmet += [f"{name} {shown(cell)}" for cell in idle]
    return [f"No round meets these conditions of the rule: {listing(unmet, 5)}."] if unmet else []


def _features(log: DecisionLog) -> tuple[str, ...]:
    return log.definition.features.names if log.definition.features else ()


def _titled(table: pd.DataFrame, log: DecisionLog) -> pd.DataFrame:
    known = ["action", "decision", *_features(log)]
    titles = {folded(name): name for name in known}
    return table.rename(columns=lambda title: title if title in known else titles.get(folded(str(title)), str(title)))


def _as_dict(context: dict[str, Any]) -> dict[str, Any]:
    """Every number is stored as a float, but a rule may use a whole one as an index."""
    return {
        name: int(value) if isinstance(value, float) and value.is_integer() else value
        for name, value in context.items()
    }


def _as_array(context: dict[str, Any]) -> Any:
    values = [np.nan if value is None else value for value in context.values()]
    return np.array(values, object if any(isinstance(value, str) for value in values) else float)


def _position(action: Any, log: DecisionLog, place: str) -> int:
    try:
        return log.names.position(log.spellings.meant_by(action) if isinstance(action, str) else action)
    except InputError as error:
        raise InputError(f"{place}: " + str(error)) from None


def _by_table(table: pd.DataFrame, log: DecisionLog) -> Integers:
    """The first row whose conditions all hold gives the action."""
    table = _titled(table, log)
    features = _features(log)
    if "action" not in table or table.columns.has_duplicates:
        raise InputError(f'The rule has the columns {listing(table.columns)}. Give one "action", and each other once.')
    remarks = [name for name in table.columns if folded(name) in _REMARKS and name not in features]
    conditions = [name for name in table.columns if name not in ["action", *remarks]]
    actions = np.array([_position(cell, log, "The rule's column of actions") for cell in table["action"]], np.int64)
    if conditions == ["decision"] and "decision" not in features:
        return _by_decision(table["decision"], actions, log)
    others = [name for name in conditions if name not in features]
    if others:
        raise unknown("column of the rule", others[0], [*features, "decision"])
    if len(table) > MOST_CASES:
        raise InputError(f'The rule has {len(table):,} rows; the limit is {MOST_CASES:,}. Give it by "decision".')
    columns = [_Feature([each.context.get(name) for each in log.decisions]) for name in conditions]
    chosen = np.zeros(len(log.decisions), np.int64)
    left = np.arange(len(log.decisions))
    for row, (action, cells) in enumerate(zip(actions, table[conditions].to_numpy(object), strict=True)):
        if all(map(_is_blank, cells)) and (actions[row:] != action).any():
            raise InputError(
                f"Case {row + 1} of the rule has no condition, so the cases below it would never count. Give it one, "
                'or move it to the end. For an action in each round, add the column "decision".'
            )
        fits = np.ones(len(left), bool)
        for column, cell in zip(columns, cells, strict=True):
            fits &= column.meets(cell, left)
        chosen[left[fits]] = action
        left = left[~fits]
    if len(left):
        first = log.decisions[left[0]]
        raise InputError(
            f"No row of the rule fits decision {first.id}, whose context is {shown(_as_dict(first.context))}. "
            "End the rule with a row that has only an action."
        )
    return chosen


def _by_decision(ids: pd.Series, actions: Integers, log: DecisionLog) -> Integers:
    given: dict[float | None, int] = {}
    for cell, action in zip(ids, actions.tolist(), strict=True):
        if given.setdefault(written_number(as_label(cell)), action) != action:
            raise InputError(f"The rule has two actions for decision {as_label(cell)}. Keep one.")
    absent = [each.id for each in log.decisions if each.id not in given]
    if absent:
        raise InputError(f"The rule has no action for decision {listing(absent, 5)}. Give one for each.")
    return np.array([given[each.id] for each in log.decisions])


def _is_blank(cell: Any) -> bool:
    return bool(pd.isna(cell)) or not as_label(cell).strip()


class _Feature:
    def __init__(self, values: list[Any]) -> None:
        self._numbers = np.array([value if isinstance(value, float | int) else np.nan for value in values], float)
        self._texts = np.array([as_label(value).strip() if isinstance(value, str) else "" for value in values], object)

    def values_in(self, rounds: Mask) -> list[str]:
        numbers = self._numbers[rounds & ~np.isnan(self._numbers)]
        return [*sorted(set(self._texts[rounds]) - {""}), *map(as_label, np.unique(numbers).tolist())]

    def meets(self, cell: Any, rounds: Integers) -> Mask:
        """A cell is empty for any value, or a value, or a comparison such as <500."""
        if _is_blank(cell):
            return np.ones(len(rounds), bool)
        text = as_label(cell).strip()
        sign, rest = _CONDITION.findall(text)[0]
        fits = self._texts[rounds] == text
        limit = _TRUTH.get(rest.lower(), written_number(rest))
        if limit is not None:
            fits |= _COMPARISONS[sign](self._numbers[rounds], limit)
        elif not (self._texts == text).any() and (sign or not self._texts.any()):
            raise InputError(
                f"The rule has the condition {shown(text)}, which no round can meet. Give a number, or a comparison "
                "such as <500 or >=0.5, with a decimal point and no thousands mark."
            )
        return np.asarray(fits)
