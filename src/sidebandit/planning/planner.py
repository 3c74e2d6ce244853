"""From a DataFrame of sales to the next days' orders."""

import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import pandas as pd

from sidebandit.errors import InputError, flag, for_python, shown
from sidebandit.planning.ledger import Ledger, Reader
from sidebandit.planning.orders import COLUMNS
from sidebandit.planning.sheets.columns import Columns
from sidebandit.scenarios import Stock
from sidebandit.tables.cells import as_label
from sidebandit.tables.history import Source
from sidebandit.tables.table import Dialect

Names = str | Sequence[str] | None
Excluded = Mapping[str, Any] | None


class Planner:
    """Orders for many series at once. It learns weekdays, seasons, trends and features, and needs no tuning.

    What the command line would note, such as skipped rows or an outlier, is a `UserWarning` here. A call that raises
    `InputError` changes no order.

    Args:
        stock: The prices or the service level, and the step or the levels to order in.
        column: The column of units sold, or a list of one for each product. Like the next three, `by` and `lines`, it
            is guessed where the titles and the cells leave no doubt.
        stocked: The column of the stock. A day that sold it all counts as "at least"; an empty cell as not sold out.
        left_over: In place of that, the column of what was left.
        sold_out: A column that says yes where it sold out.
        date_column: The column of dates, if there are several.
        by: The columns that name a series, such as the shop and the product.
        features: Columns that are known the evening before: flags, numbers or words.
        lines: The rows are a till's lines. Each day's are added up, and an open day without one sold 0.
        holidays: A country or a region, such as "DE-BW", whose public holidays become features.
        exclude: The rows to leave out, by a column's values: {"Type": ["Tip", "Deposit"]}.
        ignore: Columns that mean nothing here, whatever their titles suggest.
        day_ends: When a business day ends, such as "04:00". By default, in the shop's quiet hours.
        timezone: The shop's, such as "America/Chicago", if the times are written in another.

    >>> days, week = pd.date_range("2024-01-01", periods=56), [20, 20, 20, 20, 20, 60, 40]
    >>> sales = pd.DataFrame({"date": days, "sold": week * 8})
    >>> planner = Planner(Stock(price=1, cost=0.4, step=10), column="sold")
    >>> planner.observe(sales)
    >>> planner.plan(days=7)["level"].tolist()
    [20, 20, 20, 20, 20, 60, 40]
    """

    def __init__(
        self,
        stock: Stock,
        column: Names = None,
        *,
        stocked: str | None = None,
        left_over: str | None = None,
        sold_out: str | None = None,
        date_column: str | None = None,
        by: Names = None,
        features: Names = None,
        lines: bool = False,
        holidays: str | None = None,
        exclude: Excluded = None,
        ignore: Names = None,
        day_ends: str | None = None,
        timezone: str | None = None,
    ) -> None:
        columns = as_columns(
            column, stocked, left_over, sold_out, by, features, lines, exclude, ignore, day_ends, timezone
        )
        with in_python():
            self._ledger = Ledger(Reader(stock, columns, holidays, Dialect(date_column=date_column)))
        self._labels: dict[str, dict[str, Any]] = {}  # see `own_labels`

    def observe(self, table: Source, *, last_day: object = None) -> None:
        """Learn from sales. A row for a date and a series that was seen before replaces the old one.

        New days cost the same however long the history is. A change to a day before the last goes through it again.

        Args:
            table: A DataFrame, or the path of a CSV, Excel or Parquet file. It has all the columns that the planner
                was given; where nothing sold out, leave the stock's cells empty.
            last_day: The last complete day. Later rows are left out, and this one counts however it looks.
        """
        with in_python() as notes:
            notes += self._ledger.observe(table, last_day)
        for name in self._ledger.setup.series.by:
            self._labels.setdefault(name, {}).update(own_labels(table, name))

    def plan(
        self, rows: pd.DataFrame | None = None, *, days: int = 1, future: Source | None = None, start: object = None
    ) -> pd.DataFrame:
        """Work out the orders.

        Args:
            rows: What to order for: a date, the columns of `by`, and the features. It may also have the columns of
                prices, `closed`, `open`, and `preorders`, which come on top of the usual demand. By default, every
                series that is open and still sold.
            days: Without `rows`, how many days to plan, from the next open one.
            future: Without `rows`, a table like it of what is known ahead. An empty or missing column of `by` stands
                for all.
            start: Without `rows`, the first day to plan, if not the one after the last sales.

        Returns:
            The rows, in order, with `level`, `expected_demand`, its 90% range `demand_low` to `demand_high`,
            `sell_out_chance`, `expected_waste` and `reason`.
        """
        with in_python() as notes:
            if rows is None:
                orders, found = self._ledger.plan_next(days, future, start)
                notes += found
                for name, known in self._labels.items():
                    orders[name] = [known.get(text, text) for text in orders[name]]
                return orders
            if not isinstance(rows, pd.DataFrame) or future is not None or start is not None or days != 1:
                raise InputError(
                    "Give the rows to plan as a DataFrame; or leave them out, and give days, start or future."
                )
            if rows.empty:
                return rows.reindex(columns=[*rows.columns.difference(COLUMNS, sort=False), *COLUMNS])
            figures, found = self._ledger.plan_rows(rows)
            notes += found
            return rows.assign(**{name: figures[name].to_numpy() for name in COLUMNS})

    def paths(self, rows: pd.DataFrame, count: int = 1000, *, seed: int = 0) -> pd.DataFrame:
        """Draw joint paths of demand, for questions that span days, such as a week's total.

        A series' days move together, as far as its level is uncertain. Different series are drawn independently.

        Args:
            rows: As in `plan`, whose result will do.
            count: How many paths.
            seed: The same seed gives the same paths.

        Returns:
            A row for each of `rows`, with its index, and a column of demand for each path.
        """
        with in_python() as notes:
            if not isinstance(rows, pd.DataFrame) or rows.empty:
                raise InputError("Give the rows as a DataFrame that has some, such as the result of plan.")
            demand, found = self._ledger.paths(rows, count, seed)
            notes += found
            return pd.DataFrame(demand, rows.index)


def as_columns(
    column: Names,
    stocked: str | None,
    left_over: str | None,
    sold_out: str | None,
    by: Names,
    features: Names,
    lines: bool,
    exclude: Excluded,
    ignore: Names,
    day_ends: str | None,
    timezone: str | None,
) -> Columns:
    _titles([name for name in (stocked, left_over, sold_out) if name is not None])
    if exclude is not None and not isinstance(exclude, Mapping):
        raise InputError(f"exclude is {shown(exclude)}. Give each column's values, such as {{'Type': ['Tip']}}.")
    excluded = {
        name: ["" if pd.isna(each) else as_label(each) for each in _listed(exclude[name]) or [None]]  # type: ignore[index]
        for name in _titles(list(exclude or ()))
    }
    return Columns(
        column=_titles(column),
        stocked=stocked,
        left_over=left_over,
        sold_out=sold_out,
        by=_titles(by),
        features=_titles(features),
        lines=flag(lines, "lines"),
        exclude=excluded,
        ignore=_titles(ignore),
        day_ends=day_ends,
        timezone=timezone,
    )


def _listed(given: Any) -> list[Any]:
    return [] if given is None else list(given) if isinstance(given, list | tuple | set) else [given]


def _titles(names: Any) -> list[str]:
    for name in _listed(names):
        if not isinstance(name, str):
            raise InputError(f"{shown(name)} is not a column's name. Put the values in the table, and name them.")
    return list(dict.fromkeys(_listed(names)))


def own_labels(table: Source, name: str) -> dict[str, Any]:
    """From the text of each label in a DataFrame's column to the value itself, such as the number 7."""
    if not isinstance(table, pd.DataFrame) or name not in [*table.columns, *table.index.names]:
        return {}
    values = table[name] if name in table else table.index.get_level_values(name)
    return {as_label(value): value for value in values.dropna().unique().tolist()}


@contextmanager
def in_python() -> Iterator[list[str]]:
    """Yields a list for notes, which become warnings. Those and errors name arguments in place of options."""
    notes: list[str] = []
    try:
        yield notes
    except InputError as error:
        raise InputError(for_python(str(error))) from None
    for note in notes:
        warnings.warn(for_python(note), stacklevel=4)
