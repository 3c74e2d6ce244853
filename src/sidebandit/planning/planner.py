"""From a DataFrame of sales to the next days' orders."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from sidebandit.errors import InputError
from sidebandit.messages import warn
from sidebandit.planning.arguments import from_arguments, takes_plan_options
from sidebandit.planning.engine import PlanningEngine
from sidebandit.planning.orders import COLUMNS
from sidebandit.planning.reader import SalesReader
from sidebandit.scenarios import Stock
from sidebandit.tables.cells import as_label
from sidebandit.tables.table import Source


@takes_plan_options
class Planner:
    """Orders for many series at once. It learns weekdays, seasons, trends and features, and needs no tuning.

    What the command line would note, such as skipped rows or an outlier, is a `UserWarning` here. A call that raises
    `InputError` changes no order.

    Args:
        stock: The prices or the service level, and the step or the levels to order in.
        column: The column of units sold, or a list of one for each product. Like the stock, `by` and `lines`, it
            is guessed where the titles and the cells leave no doubt.
        **options: The rest.

    >>> week = [20, 20, 20, 20, 20, 60, 40]
    >>> sales = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=56), "sold": week * 8})
    >>> planner = Planner(Stock(price=1, cost=0.4, step=10), column="sold")
    >>> planner.observe(sales)
    >>> planner.plan(days=7)["level"].tolist()
    [20, 20, 20, 20, 20, 60, 40]
    """

    def __init__(self, stock: Stock, column: str | Sequence[str] | None = None, **options: Any) -> None:
        self._engine = PlanningEngine(SalesReader(stock, from_arguments(column=column, **options)))
        self._labels: dict[str, dict[str, Any]] = {}  # see `own_labels`

    def observe(self, table: Source, *, last_day: object = None) -> None:
        """Learn from sales. A row for a date and a series that was seen before replaces the old one.

        New days cost the same however long the history is. A change to a day before the last goes through it again.

        Args:
            table: A DataFrame, or the path of a CSV, Excel or Parquet file. It has all the columns that the planner
                was given; where nothing sold out, leave the stock's cells empty.
            last_day: The last complete day. Later rows are left out, and this one counts however it looks.
        """
        notes = self._engine.observe(table, last_day)
        for name in self._engine.setup.series.by:
            self._labels.setdefault(name, {}).update(own_labels(table, name))
        warn_of(notes)

    def plan(
        self, rows: pd.DataFrame | None = None, *, days: int = 1, future: Source | None = None, start: object = None
    ) -> pd.DataFrame:
        """Work out the orders.

        Args:
            rows: What to order for: a date, the columns of `by`, and the features. It may also have the columns of
                prices, `closed`, `open`, and `preorders`, which come on top of the usual demand. By default, every
                series that is open and still sold. A row's date is that of arrival; if its `delivered` is filled in,
                it is already ordered.
            days: Without `rows`, how many days to plan, from the next open one. A series that keeps or is ordered
                ahead begins with its next order that can still be placed.
            future: Without `rows`, a table like it of what is known ahead. An empty or missing column of `by` stands
                for all.
            start: Without `rows`, the first day to plan, if not the one after the last sales.

        Returns:
            The rows, in order, with `level`, `expected_demand`, its 90% range `demand_low` to `demand_high`,
            `sell_out_chance`, `expected_waste` and `reason`. Where stock keeps or is ordered ahead, also `order_by`,
            `on_shelf`, `on_order` and `lasts_until`.
        """
        if rows is None:
            orders, notes, _ = self._engine.plan_next(days, future, start)
            warn_of(notes)
            for name, known in self._labels.items():
                orders[name] = [known.get(text, text) for text in orders[name]]
            return orders
        if not isinstance(rows, pd.DataFrame) or future is not None or start is not None or days != 1:
            raise InputError("Give the rows to plan as a DataFrame; or leave them out, and give days, start or future.")
        if rows.empty:
            return rows.reindex(columns=[*rows.columns.difference(COLUMNS, sort=False), *COLUMNS])
        figures, notes = self._engine.plan_rows(rows)
        warn_of(notes)
        return rows.assign(**{name: figures[name].to_numpy() for name in figures})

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
        if not isinstance(rows, pd.DataFrame) or rows.empty:
            raise InputError("Give the rows as a DataFrame that has some, such as the result of plan.")
        demand, notes = self._engine.paths(rows, count, seed)
        warn_of(notes)
        return pd.DataFrame(demand, rows.index)


def own_labels(table: Source, name: str) -> dict[str, Any]:
    """From the text of each label in a DataFrame's column to the value itself, such as the number 7."""
    if not isinstance(table, pd.DataFrame) or name not in [*table.columns, *table.index.names]:
        return {}
    values = table[name] if name in table else table.index.get_level_values(name)
    return {as_label(value): value for value in values.dropna().unique().tolist()}


def warn_of(notes: Sequence[str]) -> None:
    """At the user's line that called a public function."""
    for note in notes:
        warn(note, stacklevel=3)
