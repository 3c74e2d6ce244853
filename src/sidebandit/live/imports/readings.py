"""A table of past rounds without a scenario: the action played, and a column of readings for each action."""

import math

from sidebandit.errors import InputError, listing, unknown
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.tables.groups import By, Grouping
from sidebandit.tables.history import History, Source
from sidebandit.tables.table import Dialect, Table


def read_readings(
    source: Source, feedback: Feedback, played: str, by: By, dialect: Dialect
) -> tuple[History, list[Name], list[dict[Name, float]]]:
    """With each row's played action, and its readings from the cells that are not empty."""
    table = Table(source, [played], dialect)
    if not (seen := [name for name in feedback.actions if table.has(str(name))]):
        raise InputError(
            f"{table.path}: No column is named after an action. Give one for each of: {listing(feedback.actions)}."
        )
    grouping, titles = Grouping(table, by), list(map(str, seen))
    table.read([played, *grouping.required], [*titles, *grouping.optional])
    values, actions, answers = table.numbers(titles, may_be_blank=True), [], []
    texts, codes = table.labels(played)
    for index, (text, row) in enumerate(zip([texts[code] for code in codes], values.tolist(), strict=True)):
        if (position := matrix_of(feedback).names.find(text)) is None:
            raise InputError(f"{table.path}: {table.place(index, played)}. {unknown('action', text, feedback.actions)}")
        actions.append(feedback.actions[position])
        answers.append({name: value for name, value in zip(seen, row, strict=True) if not math.isnan(value)})
        if unseen := answers[-1].keys() - feedback.sees(actions[-1]).keys():
            place = table.place(index, min(map(str, unseen)))
            raise InputError(f"{table.path}: {place}, which {text!r} does not see. Leave it empty.")
    return History.of(table, grouping, titles, values, None), actions, answers
