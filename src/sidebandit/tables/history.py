"""A table of past rounds: outcomes for a scenario, or a column of payoffs per action."""

from collections.abc import Sequence
from itertools import compress
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from sidebandit.errors import InputError, listing
from sidebandit.estimation.context.features import Value
from sidebandit.files.documents import PathLike
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.tables.dates import Moments
from sidebandit.tables.groups import By, Grouping, date_columns
from sidebandit.tables.guessing import confirm_guess, guess_column, labels_rows
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Table

Source: TypeAlias = PathLike | pd.DataFrame
_MOST_SEARCHED = 30  # columns, for a stock that was not named
_FEWEST_SELL_OUTS = 3
_OFTEN = 0.1  # of the rows


class History(NamedTuple):
    columns: list[str]
    values: Floats  # a row per round: its outcome, or its payoffs
    stocked: Floats | None
    groups: dict[str, Integers]  # each one's rounds
    notes: list[str]
    times: NDArray[np.datetime64] | None  # see `Dates` for these four
    days: Integers | None
    date_fault: str | None
    written_dates: NDArray[np.object_] | None
    by: list[str]
    keys: dict[str, tuple[str, ...]]  # each group's value in each of `by`
    rows: Integers  # each round's number in the table
    features: dict[str, list[Value]]  # each one's value in every round
    is_clipped: bool = True  # an outcome that was cut off may be recorded as its level
    moments: Moments | None = None  # beside `times`: to the microsecond, with any offset from UTC

    @classmethod
    def of(
        cls, table: Table, grouping: Grouping, columns: list[str], values: Floats, stocked: Floats | None
    ) -> "History":
        groups, keys = grouping.groups()
        rest = grouping.by, keys, table.rows, grouping.features(columns)
        history = cls(columns, values, stocked, groups, table.notes, *grouping.dates(), *rest)
        return history if history.times is None else history._replace(moments=table.moments(date_columns(table)[0]))

    def stocked_in(self, rounds: slice | Integers) -> Floats | None:
        return None if self.stocked is None else self.stocked[rounds]

    def as_answers(self) -> tuple[list[float] | None, list[Any]]:
        """The levels in force, and the outcomes with infinity for those that were cut off."""
        if self.stocked is None:
            return None, self.values.tolist()
        is_marked = not self.is_clipped or np.isinf(self.values).any()
        outcomes = self.values if is_marked else np.where(self.values >= self.stocked, np.inf, self.values)
        return self.stocked.tolist(), outcomes.tolist()


def read_outcomes(
    source: Source,
    column: str | None,
    stocked: str | None,
    by: By,
    dialect: Dialect,
    may_exceed: bool = False,
    may_be_negative: bool = False,
    features: By = None,
) -> History:
    """Without `column`, the table must have just one column that can hold the outcomes."""
    table = Table(source, [name for name in (column, stocked) if name], dialect)
    grouping = Grouping(table, by, features)
    name = column or guess_column(table, [stocked, *grouping.required, *grouping.optional], is_sales=not may_exceed)
    names = [name, stocked] if stocked else [name]
    if may_exceed and stocked:
        table.read([stocked, *grouping.required], [name, *grouping.optional])
        _skip_blank_outcomes(table, name, stocked)
    else:
        table.read([*names, *grouping.required], grouping.optional)
    table.refuse_merged(names)
    values = table.numbers(names, may_be_infinite=bool(stocked))
    if not column:
        confirm_guess(table, name, values[:, 0])
    for each, amounts in zip(names, values.T, strict=True):
        refuse_rows(table, (amounts < 0) & (not may_be_negative), each, ". Give an amount of 0 or more.")
    if not may_exceed and (oversold := (values[:, 0] > values[:, -1]) & np.isfinite(values[:, 0])).any():
        remedy = "Correct the row, or leave out --stocked if the column holds the full demand."
        refuse_rows(table, oversold, name, f", but only {values[oversold.argmax(), 1]:g} were stocked. {remedy}")
    if not may_exceed and not stocked:
        _refuse_unnamed_stock(table, name, values[:, 0], [*grouping.required, *grouping.optional])
    return History.of(table, grouping, [name], values[:, 0], values[:, 1] if stocked else None)


def _skip_blank_outcomes(table: Table, name: str, stocked: str) -> None:
    """Many logs leave a job that was cut off without a value. To skip just those would make every cap look enough."""
    outcomes, levels = table.numbers([name, stocked], may_be_blank=True, may_be_infinite=True).T
    is_blank = np.isnan(outcomes)
    if not (np.isinf(outcomes) | (outcomes >= levels)).any():
        remedy = "If the round was cut off, write inf there. If it was only not measured, delete the row."
        refuse_rows(table, is_blank, name, f", and no row shows a cut-off. {remedy}")
    table.skip(is_blank, f"no value for {name}")


def _refuse_unnamed_stock(table: Table, name: str, sales: Floats, used: Sequence[str]) -> None:
    """A column that the sales often reach and never pass is the stock, without which sell-outs pass for demand."""
    others = [title for title in table.number_titles() if folded(title) not in map(folded, [name, *used])]
    for title in table.include(others[:_MOST_SEARCHED]):
        try:
            amounts = table.numbers([title], may_be_blank=True)[:, 0]
        except InputError:
            continue
        sold_out = np.sum((sales == amounts) & (sales > 0))
        is_often = sold_out >= max(_FEWEST_SELL_OUTS, _OFTEN * len(sales))
        if is_often and (sales < amounts).any() and not (sales > amounts).any():
            raise InputError(
                f"{table.path}: {name!r} reaches {title!r} in {sold_out:,} rows and never passes it, as sales do their "
                f"stock. If {title!r} is the stock, name it with --stocked. If it is the demand, name it with "
                "--column. Otherwise delete it."
            )


def read_payoffs(
    source: Source, actions: Sequence[str] | None, by: By, dialect: Dialect, features: By = None
) -> History:
    """Without `actions`, every column of numbers is one, unless it only counts or names the rows."""
    table = Table(source, actions or [], dialect)
    grouping = Grouping(table, by, features)
    taken = set(map(folded, [*grouping.required, *grouping.featured]))
    names = list(actions or (title for title in table.number_titles() if folded(title) not in taken))
    if not names:
        raise InputError(f"{table.path}: No column holds numbers. Give a column of payoffs for each action.")
    table.read([*names, *grouping.required], grouping.optional)
    table.refuse_merged(names)
    values = table.numbers(names)
    is_label = np.array([not actions and labels_rows(*pair) for pair in zip(names, values.T, strict=True)])
    if is_label.any() and not is_label.all():
        table.notes.append(
            f"Left out what seems to count or name the rows: {listing(compress(names, is_label))}. "
            "To keep such a column as an action, rename it or name the actions in a problem file."
        )
        names, values = list(compress(names, ~is_label)), values[:, ~is_label]
    return History.of(table, grouping, names, values, None)


def refuse_rows(table: Table, is_bad: Mask, name: str, fault: str) -> None:
    """`fault` follows the place and the content of the first bad cell."""
    if is_bad.any():
        raise InputError(f"{table.path}: {table.place(int(is_bad.argmax()), name)}{fault}")
