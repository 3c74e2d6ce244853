"""From a table of past rounds to a `History`: outcomes for a scenario, or a column of payoffs per action."""

from itertools import compress
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing, refuse_unused
from sidebandit.messages import Message, mention
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import Feedback
from sidebandit.model.history import History
from sidebandit.scenarios import Scenario
from sidebandit.tables.groups import By, Grouping
from sidebandit.tables.guessing import labels_rows
from sidebandit.tables.history_outcomes import OutcomeColumns, read_amounts, read_auctions
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Source, Table


class HistoryFile(NamedTuple):
    """A user's table, and how to read it."""

    path: Source
    column: str | None = None  # of the outcomes
    stocked: str | None = None  # the column of the levels that cut them off
    dialect: Dialect = Dialect()
    won: str | None = None  # in a log of auctions
    second: str | None = None

    @property
    def named(self) -> OutcomeColumns:
        return OutcomeColumns(self.column, self.stocked, self.won, self.second)


def read_history(file: HistoryFile, source: Scenario | Feedback | None, by: By = None, features: By = None) -> History:
    """Unless `source` is a scenario or names its actions, each column of numbers holds an action's payoffs."""
    for option, given in (file.named._asdict() | {"by": by, "features": features}).items():
        titles = [given] if isinstance(given, str) else given or []
        if not all(map(str.strip, titles)):
            raise InputError(mention(option) + " is empty. Give a column's name, or leave it out.")
    if isinstance(source, Scenario):
        return _read_outcomes(file, source, by, features)
    refuse_unused("a table of payoffs", **file.named._asdict())
    return _read_payoffs(file, source, by, features)


def history_of(
    table: Table, grouping: Grouping, columns: list[str], values: Floats, stocked: Floats | None = None
) -> History:
    """Values that were read from these columns, with the dates, groups and features of their rows."""
    groups, keys = grouping.groups()
    features = grouping.features(columns)
    dates = grouping.dates()
    history = History.of_values(values, stocked)._replace(
        rows=table.rows,
        features=features,
        columns=columns,
        notes=table.notes,
        by=grouping.by,
        groups=groups,
        keys=keys,
        times=dates.times,
        days=dates.days,
        date_fault=dates.fault,
        written_dates=dates.written,
    )
    if dates.times is None:
        return history
    moments = table.moments(grouping.date_titles[0])
    return history._replace(clocks=moments.clock, utc_offsets=moments.offset)


def _read_outcomes(file: HistoryFile, scenario: Scenario, by: By, features: By) -> History:
    answers = scenario.answers
    if not answers.second:
        refuse_unused("a scenario whose outcome is one number", second=file.second)
    if not answers.is_won_or_lost:
        refuse_unused("a scenario in which nothing is won or lost", won=file.won)
    if file.won and not file.stocked:
        remedy = Message("Name its column with `stocked`.")
        raise InputError(mention("won") + f" says nothing without the {scenario.wording.level} in force. " + remedy)

    table = Table(file.path, [title for title in file.named if title], file.dialect)
    grouping = Grouping(table, by, features)
    if answers.is_won_or_lost:
        auctions = read_auctions(table, grouping, file.named, scenario)
        return history_of(table, grouping, *auctions)._replace(is_clipped=False)
    return history_of(table, grouping, *read_amounts(table, grouping, file.named, scenario))


def _read_payoffs(file: HistoryFile, feedback: Feedback | None, by: By, features: By) -> History:
    actions = []
    if feedback is not None and feedback.actions != tuple(range(len(feedback))):
        actions = list(map(str, feedback.actions))
    table = Table(file.path, actions, file.dialect)
    grouping = Grouping(table, by, features)
    taken = set(map(folded, [*grouping.required, *grouping.featured]))
    titles = actions or [title for title in table.number_titles() if folded(title) not in taken]
    if not titles:
        raise InputError(f"{table.path}: No column holds numbers. Give a column of payoffs for each action.")
    table.read([*titles, *grouping.required], grouping.optional)
    table.refuse_merged(titles)
    values = table.numbers(titles)
    if not actions:
        titles, values = _without_labels(table, titles, values)
    if feedback is not None and len(titles) != len(feedback):
        raise InputError(
            f"{table.path}: The columns of numbers are {listing(titles)}. "
            f"Give a column for each of the {len(feedback)} actions."
        )
    return history_of(table, grouping, titles, values)


def _without_labels(table: Table, titles: list[str], values: Floats) -> tuple[list[str], Floats]:
    """A column that only counts or names the rows is no action."""
    is_label = np.array([labels_rows(title, column) for title, column in zip(titles, values.T, strict=True)])
    if is_label.all() or not is_label.any():
        return titles, values
    table.notes.append(
        f"Left out what seems to count or name the rows: {listing(compress(titles, is_label))}. "
        "To keep such a column as an action, rename it or name the actions in a problem file."
    )
    return list(compress(titles, ~is_label)), values[:, ~is_label]
