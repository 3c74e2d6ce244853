"""A table of past rounds without a scenario: the action played, and a column of readings for each action."""

import math
from collections import Counter
from collections.abc import Sequence

from sidebandit.errors import InputError, listing, unknown
from sidebandit.live.imports.names import Spellings
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.tables.groups import By, Grouping
from sidebandit.tables.history import History, Source
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Table


def read_readings(
    source: Source, feedback: Feedback, played: str, by: By, dialect: Dialect
) -> tuple[History, list[Name], list[dict[Name, float]]]:
    """With each row's played action, and its readings from the cells that are not empty."""
    table = Table(source, [played], dialect)
    seen = _with_columns(table, feedback.actions)
    if not seen:
        raise InputError(
            f"{table.path}: No column is named after an action. Give one for each of: {listing(feedback.actions)}."
        )
    grouping, titles = Grouping(table, by), list(map(str, seen))
    table.read([played, *grouping.required], [*titles, *grouping.optional])
    table.refuse_merged(titles)
    values, actions, answers = table.numbers(titles, may_be_blank=True), [], []
    texts, codes = table.labels(played)
    spellings = Spellings(feedback.actions, table.path)
    for index, (text, row) in enumerate(zip([texts[code] for code in codes], values.tolist(), strict=True)):
        if (position := matrix_of(feedback).names.find(spellings.meant_by(text))) is None:
            raise InputError(f"{table.path}: {table.place(index, played)}. {unknown('action', text, feedback.actions)}")
        actions.append(feedback.actions[position])
        answers.append({name: value for name, value in zip(seen, row, strict=True) if not math.isnan(value)})
        if unseen := answers[-1].keys() - feedback.sees(actions[-1]).keys():
            place = table.place(index, min(map(str, unseen)))
            raise InputError(f"{table.path}: {place}, which {text!r} does not see. Leave it empty.")
    return History.of(table, grouping, titles, values, None), actions, answers


def _with_columns(table: Table, actions: Sequence[Name]) -> list[Name]:
    """A title's case and spacing are ignored, unless they alone tell two actions apart."""
    alike = Counter(folded(str(name)) for name in actions)
    titles = set(table.header)
    found = [name for name in actions if table.has(str(name))]
    seen = [name for name in found if alike[folded(str(name))] == 1 or str(name) in titles]
    claimed = Counter(folded(str(name)) for name in seen)
    columns = Counter(map(folded, table.header))
    unclear = [name for name in found if alike[folded(str(name))] > 1]
    unclear = [name for name in unclear if columns[folded(str(name))] > claimed[folded(str(name))]]
    if unclear:
        raise InputError(
            f"{table.path}: The titles do not tell the actions {listing(map(repr, unclear))} apart. Spell them "
            "exactly, or add those rounds with observe_many, in Python."
        )
    return seen
