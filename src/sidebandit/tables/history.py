"""A file of past rounds: outcomes for a scenario, or a column of payoffs per action."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing, unknown
from sidebandit.files.documents import PathLike
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.tables.cells import is_number
from sidebandit.tables.groups import groups_of, source_of
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Table


class History(NamedTuple):
    columns: list[str]
    values: Floats  # a row per round: its outcome, or its payoffs
    stocked: Floats | None
    groups: dict[str, Integers]
    notes: list[str]

    def as_answers(self) -> tuple[list[float] | None, list[float]]:
        """The levels in force, and the outcomes with infinity for those that were cut off."""
        if self.stocked is None:
            return None, self.values.tolist()
        return self.stocked.tolist(), np.where(self.values >= self.stocked, np.inf, self.values).tolist()


def read_outcomes(
    path: PathLike, column: str | None, stocked: str | None, by: str | None, dialect: Dialect, may_exceed: bool = False
) -> History:
    """Without `column`, the file must have just one other column of numbers."""
    table = Table(path, [name for name in (column, stocked) if name], dialect)
    if column is None:
        others = {folded(name) for name in (stocked, by) if name}
        found = [title for title in table.number_titles() if folded(title) not in others]
        if len(found) != 1:
            choice = listing(found or filter(None, table.header))
            raise InputError(f"{path}: Name the column of outcomes with --column. Choose from: {choice}.")
        if is_number(column := found[0]):
            raise InputError(f"{path}: The first row holds numbers. Add a header row that names the columns.")
    names = [column, stocked] if stocked else [column]
    values = _numbers(table, names, by)
    for row, place in np.argwhere(values < 0)[:1]:
        raise InputError(f"{path}: {table.place(row, names[place])}. Give an amount of 0 or more.")
    for row in np.flatnonzero(values[:, 0] > values[:, -1])[: 0 if may_exceed else 1]:
        raise InputError(
            f"{path}: {table.place(row, column)}, but only {values[row, 1]:g} were stocked. Correct the row, or leave "
            "out --stocked if the column holds the full demand."
        )
    return History([column], values[:, 0], values[:, 1] if stocked else None, groups_of(table, by), table.notes)


def read_payoffs(path: PathLike, actions: Sequence[str] | None, by: str | None, dialect: Dialect) -> History:
    """Without `actions`, every column of numbers is one."""
    table = Table(path, actions or [], dialect)
    names = list(actions or (title for title in table.number_titles() if folded(title) != folded(by or "")))
    if not names:
        raise InputError(f"{path}: No column holds numbers. Give a column of payoffs for each action.")
    values = _numbers(table, names, by)
    return History(names, values, None, groups_of(table, by), table.notes)


def read_readings(
    path: PathLike, feedback: Feedback, played: str, dialect: Dialect
) -> tuple[list[Name], list[dict[Name, float]], list[str]]:
    """Each row's played action, and its readings from the columns that are named after actions; then the notes."""
    table = Table(path, [played], dialect)
    if not (seen := [name for name in feedback.actions if table.has(str(name))]):
        raise InputError(
            f"{path}: No column is named after an action. Give one for each of: {listing(feedback.actions)}."
        )
    table.read([played], [str(name) for name in seen])
    values, actions, answers = table.numbers([str(name) for name in seen], may_be_blank=True), [], []
    texts, codes = table.labels(played)
    for index, (text, row) in enumerate(zip([texts[code] for code in codes], values.tolist(), strict=True)):
        if (position := matrix_of(feedback).names.find(text)) is None:
            raise InputError(f"{path}: {table.place(index, played)}. {unknown('action', text, feedback.actions)}")
        actions.append(feedback.actions[position])
        answers.append({name: value for name, value in zip(seen, row, strict=True) if not math.isnan(value)})
        for name in answers[-1].keys() - feedback.sees(actions[-1]).keys():
            raise InputError(f"{path}: {table.place(index, str(name))}, which {text!r} does not see. Leave it empty.")
    return actions, answers, table.notes


def _numbers(table: Table, names: list[str], by: str | None) -> Floats:
    table.read([*names, source_of(table, by)] if by else names)
    return table.numbers(names)
