"""A shop's orders to print: a list for each branch and their total for production; and its other tables."""

import re
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Any, NamedTuple

import pandas as pd

from sidebandit.planning.engine import Plan
from sidebandit.planning.sheets.series import shop_column
from sidebandit.planning.shelf.terms import USUAL
from sidebandit.report.account import TextTable
from sidebandit.report.planning.orders import amount_text, short_day
from sidebandit.report.shop_history import name_of
from sidebandit.shops.sheet import spelled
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


def worksheets(lists: Sequence[OrderList], taken: Iterable[str]) -> list[Worksheet]:
    """A workbook's titles are short, plain and distinct, so each list has its own in its first cell."""
    used = {title.casefold() for title in taken}
    sheets = []
    for number, each in enumerate(lists, 1):
        title = re.sub(r"[^\w .,&()-]", " ", each.title)[:_LONGEST_TITLE].strip()
        if not title or title.casefold() in used:
            title = f"List {number}"
        used.add(title.casefold())
        days = [Look(short_day(day), 14, "General") for day in each.amounts.columns]
        sheets.append(Worksheet(title, each.amounts.reset_index(), [Look(each.title, 40), *days]))
    return sheets


def as_records(frame: pd.DataFrame) -> list[dict[Any, Any]]:
    """A table of products, days or events for JSON: with dates as text, and None for an empty cell."""
    return [{title: _plain(cell) for title, cell in row.items()} for row in frame.to_dict("records")]


def as_text_table(frame: pd.DataFrame) -> TextTable:
    """Such a table without its empty columns."""
    rows = [{title: _text(cell) for title, cell in row.items()} for row in as_records(frame)]
    filled = [title for title in frame.columns if any(row[title] for row in rows)]
    return TextTable([title.replace("_", " ") for title in filled], [[row[title] for title in filled] for row in rows])


def without_usual_terms(products: pd.DataFrame) -> pd.DataFrame:
    """Those that no product sets would crowd out the rest."""
    terms = products.columns.intersection(list(USUAL))
    return products.drop(columns=[name for name in terms if products[name].eq(spelled(name, USUAL[name])).all()])


def _plain(cell: Any) -> Any:
    if pd.isna(cell):
        return None
    if isinstance(cell, pd.Timestamp):
        return f"{cell:%Y-%m-%d %H:%M:%S %Z}".removesuffix(" 00:00:00 ")
    return str(cell) if isinstance(cell, date) else cell


def _text(cell: Any) -> str:
    if cell is None or isinstance(cell, bool):
        return "yes" if cell else ""
    return amount_text(cell) if isinstance(cell, float) else str(cell)


def _summed(title: str, orders: pd.DataFrame) -> OrderList:
    amounts = orders.groupby(["product", "date"])["level"].sum().unstack()
    return OrderList(title, amounts.loc[sorted(amounts.index, key=natural_order)])
