"""A rule's table of cases: which of its rows counts in each round."""

import operator
import re
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing, shown, unknown
from sidebandit.evaluation.choices import Choices
from sidebandit.evaluation.log import Log
from sidebandit.live.export import written_number
from sidebandit.model.arrays import Integers, Mask
from sidebandit.tables.cells import as_label

MOST_CASES = 10_000
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge, "": operator.eq}
_CONDITION = re.compile(r"(<=?|>=?|)\s*(.*)", re.DOTALL)
_TRUTH = {"true": 1.0, "false": 0.0}


def rows_by_case(conditions: pd.DataFrame, choices: Choices, log: Log) -> Integers:
    """For each round, the first row whose conditions all hold. `choices` has what each row plays."""
    if len(conditions) > MOST_CASES:
        raise InputError(f'The rule has {len(conditions):,} rows; the limit is {MOST_CASES:,}. Give it by "decision".')
    plays = choices if isinstance(choices, np.ndarray) else choices.table
    columns = [_Feature(log.values(name)) for name in conditions]
    rows = np.zeros(len(log.ids), np.int64)
    left = np.arange(len(log.ids))
    for row, cells in enumerate(conditions.to_numpy(object)):
        if all(map(is_blank, cells)) and (plays[row:] != plays[row]).any():
            raise InputError(
                f"Case {row + 1} of the rule has no condition, so the cases below it would never count. Give it one, "
                f"or move it to the end. Or give a row for each of the {len(rows):,} decisions."
            )
        fits = np.ones(len(left), bool)
        for column, cell in zip(columns, cells, strict=True):
            fits &= column.meets(cell, left)
        rows[left[fits]] = row
        left = left[~fits]
    if len(left):
        context = {name: as_label(log.values(name)[left[0]]) for name in conditions}
        raise InputError(
            f"No row of the rule fits {log.place(left[0])}, whose context is {shown(context)}. "
            "End the rule with a row that has no condition."
        )
    return rows


def rows_by_decision(ids: pd.Series, choices: Choices, log: Log) -> Integers:
    plays = choices if isinstance(choices, np.ndarray) else choices.table
    given: dict[float | None, int] = {}
    for row, cell in enumerate(ids):
        first = given.setdefault(written_number(as_label(cell)), row)
        if first != row and np.any(plays[first] != plays[row]):
            raise InputError(f"The rule has two actions for decision {as_label(cell)}. Keep one.")
    absent = [each for each in log.ids.tolist() if each not in given]
    if absent:
        raise InputError(f"The rule has no action for decision {listing(absent, 5)}. Give one for each.")
    return np.array([given[each] for each in log.ids.tolist()])


def notes_on_cases(table: pd.DataFrame, log: Log) -> list[str]:
    """The conditions that no round meets. One that may be misspelt is refused, since a later row would stand in."""
    unmet = []
    rounds = np.arange(len(log.ids))
    for name in table.columns:
        feature = _Feature(log.values(name))
        met = {cell: feature.meets(cell, rounds) for cell in table[name].unique() if not is_blank(cell)}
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


def is_blank(cell: Any) -> bool:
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
        if is_blank(cell):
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
