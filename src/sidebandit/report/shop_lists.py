"""A shop's orders to print: a list for each branch and their total for production; and its other tables."""

import re
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from sidebandit.planning.engine import Plan
from sidebandit.planning.sheets.series import shop_column
from sidebandit.report.account import TextTable
from sidebandit.report.planning.orders import amount_text, short_day
from sidebandit.report.shop_history import name_of
from sidebandit.tables.labels import natural_order
from sidebandit.tables.writing import Look, Worksheet

PRODUCTION = "Total for production"
_LONGEST_TITLE = 31  # of a worksheet


class OrderList(NamedTuple):
    title: str
    amounts: pd.DataFrame  # a row for each product, and a column for each day of arrival

    @property
    def table(self) -> TextTable:
        rows = zip(self.amounts.index, self.amounts.to_numpy(), strict=True)
        cells = [[name, *("" if pd.isna(each) else amount_text(each) for each in row)] for name, row in rows]
        return TextTable(["Product", *map(short_day, self.amounts.columns)], cells)


def order_lists(plan: Plan) -> tuple[list[OrderList], OrderList | None]:
    """The lists, and their total if there are several."""
    place = shop_column(plan.by)
    shop = None if place is None else plan.by[place]
    labels = plan.orders[[title for title in plan.by if title != shop]].to_numpy()
    orders = plan.orders[["date", "level"]].assign(product=list(map(name_of, labels)))
    if shop is None:
        return [_summed("Orders", orders)], None
    parts = dict(list(orders.groupby(plan.orders[shop].astype(str))))
    names = sorted(map(str, parts), key=natural_order)
    lists = [_summed(f"{shop} {name}" if name.isdigit() else name, parts[name]) for name in names]
    return lists, _summed(PRODUCTION, orders) if len(lists) > 1 else None


def worksheet(number: int, orders: OrderList) -> Worksheet:
    """The number keeps titles apart that a workbook has to cut short."""
    title = re.sub(r"[^\w .,&()-]", " ", f"{number} {orders.title}")[:_LONGEST_TITLE]
    days = [Look(short_day(day), 14, "General") for day in orders.amounts.columns]
    return Worksheet(title, orders.amounts.reset_index(), [Look(orders.title, 40), *days])


def as_records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table of products, days or events for JSON: with dates as text, and None for an empty cell."""
    return [{title: _plain(cell) for title, cell in row.items()} for row in frame.to_dict("records")]


def as_text_table(frame: pd.DataFrame) -> TextTable:
    """Such a table without its empty columns."""
    rows = [{title: _text(cell) for title, cell in row.items()} for row in as_records(frame)]
    filled = [title for title in frame.columns if any(row[title] for row in rows)]
    return TextTable([title.replace("_", " ") for title in filled], [[row[title] for title in filled] for row in rows])


def _plain(cell: Any) -> Any:
    if pd.isna(cell):
        return None
    if isinstance(cell, pd.Timestamp):
        return cell.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    return str(cell) if isinstance(cell, date) else cell


def _text(cell: Any) -> str:
    if cell is None or isinstance(cell, bool):
        return "yes" if cell else ""
    return amount_text(cell) if isinstance(cell, float) else str(cell)


def _summed(title: str, orders: pd.DataFrame) -> OrderList:
    amounts = orders.groupby(["product", "date"])["level"].sum().unstack()
    return OrderList(title, amounts.loc[sorted(amounts.index, key=natural_order)])
