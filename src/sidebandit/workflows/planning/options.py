"""The options of a plan, each declared once. The command, the API and the page's form are made from them.

The command line imports this to show its help, so the library is imported only where it is needed.
"""

from __future__ import annotations

import csv
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import TYPE_CHECKING, Any, NamedTuple

from sidebandit.errors import InputError, refuse_unused

if TYPE_CHECKING:
    from sidebandit.planning.ledger import Reader
    from sidebandit.planning.sheets.columns import Columns
    from sidebandit.scenarios import Stock
    from sidebandit.tables.table import Dialect


class Option(NamedTuple):
    label: str  # on the page
    placeholder: str  # for its value, in the command's help
    help: str
    kind: Any = str  # str, float, int, bool or list[str]
    default: Any = None
    in_backtest: bool = True


def _option(*description: Any, **details: Any) -> Any:
    option = Option(*description, **details)
    return field(default=option.default, metadata={"option": option})


@dataclass(frozen=True)
class PlanOptions:
    """As a user gives them. What was not given is None."""

    column: str | Sequence[str] | None = _option(
        "Units sold",
        "NAME",
        "The column of units sold; or several, each for a product. By default, guessed.",
        list[str],
    )
    stocked: str | None = _option("Stocked", "COLUMN", "The column of the day's stock.")
    left_over: str | None = _option("Left over", "COLUMN", "Or the column of what was left over.")
    sold_out: str | None = _option("Sold out", "COLUMN", "Or a column that says yes where it sold out.")
    by: Sequence[str] | None = _option(
        "Shop and product", "COLUMNS", "The columns that name a series: store,product.", list[str]
    )
    features: Sequence[str] | None = _option(
        "Known the evening before", "COLUMNS", "Columns that are known the evening before: promotion,rain.", list[str]
    )
    lines: bool = _option(
        "The rows are till lines", "", "The rows are a till's lines: add up their units, or count them.", bool, False
    )
    exclude: Sequence[str] | None = _option(
        "Leave out rows", "COLUMN=VALUES", "Leave out the rows with one of these values: Type=Tip,Deposit.", list[str]
    )
    ignore: Sequence[str] | None = _option(
        "Columns to ignore", "COLUMNS", "Columns that mean nothing here, whatever their titles suggest.", list[str]
    )
    day_ends: str | None = _option(
        "The day ends at", "TIME", "When a business day ends. By default, in the quiet hours."
    )
    timezone: str | None = _option("Time zone", "ZONE", "The shop's, if the times are in another: America/Chicago.")
    last_day: str | None = _option("Last day of sales", "DATE", "The last complete day. Later rows are left out.")
    price: str | float | None = _option("Price", "AMOUNT", "What a unit sells for: a number or a column.")
    cost: str | float | None = _option("Cost", "AMOUNT", "What a unit costs: a number or a column.")
    salvage: str | float | None = _option(
        "Value of a leftover", "AMOUNT", "What a unit that is left over is worth. By default, 0."
    )
    service_level: float | None = _option(
        "Service level", "SHARE", "In place of prices: the share of days on which to meet demand, 0.95.", float
    )
    step: float | None = _option("Batch size", "N", "Order multiples of this: 6 for trays of six.", float)
    levels: str | None = _option("Allowed amounts", "LIST", "Or order only these: 4:48:4, or 10,20,50.")
    holidays: str | None = _option("Public holidays", "PLACE", "Learn the public holidays of a place: FR or DE-BW.")
    days: int = _option("Days to plan", "N", "Days to plan, from the next open one.", int, 1, in_backtest=False)
    start: str | None = _option(
        "First day to plan", "DATE", "Plan from this day on, not from the end of the sales.", in_backtest=False
    )
    sheet: str | None = _option("Sheet", "NAME", "The sheet of a workbook, if several fit.")
    encoding: str | None = _option("Encoding", "NAME", "Of a text file, if its letters look garbled: cp1251.")
    delimiter: str | None = _option("Separator", "CHAR", "The character between the columns, if unclear.")
    decimal: str | None = _option("Decimal mark", "CHAR", "The decimal mark, if unclear: a point or a comma.")
    date_column: str | None = _option("Date", "NAME", "The column of dates, if unclear.")
    date_order: str | None = _option("Order of dates", "ORDER", "If unclear: dmy, mdy or ymd.")

    @property
    def dialect(self) -> Dialect:
        from sidebandit.tables.table import Dialect

        return Dialect(**{each.name: getattr(self, each.name) for each in fields(Dialect)})

    def reader(self) -> Reader:
        from sidebandit.planning.ledger import Reader

        return Reader(self.stock(), self.columns(), self.holidays, self.dialect)

    def stock(self) -> Stock:
        from sidebandit.scenarios import Stock
        from sidebandit.workflows.levels import parse_levels

        price, cost, salvage = (_number_or_name(role, getattr(self, role)) for role in ("price", "cost", "salvage"))
        if self.service_level is not None and not 0 < self.service_level < 1:
            raise InputError(f"--service-level is {self.service_level:g}. Give a share between 0 and 1, such as 0.95.")
        if self.service_level is not None and price is None and cost is None:
            refuse_unused("--service-level alone", salvage=salvage)
        elif price is None or cost is None:
            raise InputError(
                "Give --price and --cost, such as --price 1 --cost 0.4; or a --service-level, such as 0.95."
            )
        levels = None if self.levels is None else parse_levels(self.levels)
        return Stock(levels, price, cost, salvage or 0.0, step=self.step, service_level=self.service_level)

    def columns(self) -> Columns:
        from sidebandit.planning.sheets.columns import Columns

        lists = {name: _names(getattr(self, name)) for name in ("by", "features", "ignore")}
        lists["column"] = list(dict.fromkeys([self.column] if isinstance(self.column, str) else self.column or ()))
        parsed: dict[str, Any] = lists | {"exclude": _excluded(self.exclude or ())}
        return Columns(**{name: parsed.get(name, getattr(self, name)) for name in Columns._fields})


OPTIONS: dict[str, Option] = {each.name: each.metadata["option"] for each in fields(PlanOptions)}


def _names(texts: Sequence[str] | None) -> list[str]:
    """As in a CSV file, a name with a comma goes in double quotes."""
    rows = (csv.reader(text.splitlines(keepends=True), skipinitialspace=True) for text in texts or ())
    return list(dict.fromkeys(name.strip() for each in rows for row in each for name in row if name.strip()))


def _excluded(texts: Sequence[str]) -> dict[str, list[str]]:
    """From `Type=Tip,Deposit`. Nothing after the sign stands for an empty cell."""
    excluded: dict[str, list[str]] = {}
    for text in texts:
        found = re.fullmatch(r'(?s)\s*(?:"((?:[^"]|"")+)"|([^=]+?))\s*=(.*)', text)
        if not found:
            raise InputError(f"--exclude is {text!r:.60}. Give a column and its values, such as Type=Tip,Deposit.")
        values = [value.strip() for row in csv.reader(found[3].splitlines(), skipinitialspace=True) for value in row]
        excluded.setdefault(found[2] or found[1].replace('""', '"'), []).extend(values or [""])
    return excluded


def _number_or_name(role: str, given: str | float | None) -> str | float | None:
    from sidebandit.workflows.levels import parse_number

    if isinstance(given, str) and re.fullmatch(r"[-+\d.,'\s$€£¥%]*([eE][-+]?\d+)?|(?i:nan|-?inf)", given):
        return parse_number(given, f"--{role}")
    return given
