"""Columns whose meaning would change the orders and cannot be told, so that the user must say."""

import numpy as np

from sidebandit.errors import listing
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.sheets.terms import may_keep
from sidebandit.tables import titles
from sidebandit.tables.guessing import is_stock_of, label_columns
from sidebandit.tables.table import Table

_AVAILABLE = titles.Keywords(r"^(in stock|available|verfügbar|disponible)$")


def check_lines(table: Table, options: PlanOptions, unused: list[str]) -> None:
    """Before lines are added up over what may be products, or counted beside what may be their units."""
    unused = table.include(unused)
    if all(map(titles.SHOP.fits, options.by)) and len(options.column) <= 1:
        for name in label_columns(table, [each for each in unused if not titles.names_a_series(each)]):
            labels = listing(filter(None, table.distinct(name)), 3)
            raise table.error(
                f"The lines would be added up over {name!r}, which has {labels}. "
                + Message("If those are products or shops, name the column with `by`. ")
                + _or_ignore(name)
            )
    if options.column:
        return
    for name in table.number_titles(unused):
        values = table.numbers_if_any(name)
        is_known = titles.names_rows(name) or titles.INCIDENTAL.fits(name) or titles.names_a_series(name)
        if values is not None and (titles.UNITS.fits(name) or (not is_known and _look_like_units(values))):
            remedy = Message(
                ". If it holds the units, name it with `column`. To count each line as one, set `ignore={name}`.",
                name=name,
            )
            table.refuse(values > 1, name, remedy)


def check_stock(table: Table, options: PlanOptions, unused: list[str]) -> None:
    """For a row per day and series."""
    sold = table.numbers_if_any(options.column[0])
    if sold is None:
        return
    if options.sold_out and _AVAILABLE.fits(options.sold_out):
        raise table.error(
            Message("`sold_out` is {name!r}, which reads like the opposite. ", name=options.sold_out)
            + "Give a column that says yes where it sold out."
        )
    if may_keep(options):
        _check_counts(table, options)
        return
    if options.left_over:
        _check_left_over(table, options.left_over, options.column[0], sold)
    if options.stock_columns:
        return
    for name in table.include(titles.WASTE.among(unused)):
        waste = table.numbers_if_any(name)
        if waste is not None and (waste > 0).any():
            remedy = Message(". If that means sold out, name the column with `left_over`. ") + _or_ignore(name)
            table.refuse((waste == 0) & (sold > 0), name, remedy)


def _check_counts(table: Table, options: PlanOptions) -> None:
    """What shows a day's stock of fresh goods may be no count of goods that keep."""
    if options.stocked and titles.ARRIVED.fits(options.stocked) and not options.delivered:
        raise table.error(
            Message("`stocked` is {name!r}, but goods that keep are on sale beside it. ", name=options.stocked)
            + Message("Name that column with `delivered`, and a count of the shelf with `left_over`.")
        )
    if options.left_over and titles.WASTE.fits(options.left_over) and not titles.LEFT_OVER.fits(options.left_over):
        raise table.error(
            Message("`left_over` is {name!r}, which reads like what was thrown away. ", name=options.left_over)
            + "For goods that keep, give a column of all that was on the shelf at closing."
        )


def _check_left_over(table: Table, name: str, sales: str, sold: Floats) -> None:
    """The column may fit another option than its own, or have blanks for 0."""
    if titles.stock_role(sales) and titles.AMOUNT.fits(name) and not titles.stock_role(name):
        raise table.error(
            Message("`column` is {sales!r} and `left_over` is {name!r}. Were they swapped?", sales=sales, name=name)
        )
    left = table.numbers_if_any(name)
    if left is None or (left == 0).any():
        return
    if titles.stock_role(name) == "stocked" and is_stock_of(sold, left):
        remedy = Message("If the column holds the day's stock, name it with `stocked`, not `left_over`.")
        table.refuse((sold == left) & (sold > 0), name, ", and as many were sold. " + remedy)
    is_counted = left > 0
    is_between_counts = (np.cumsum(is_counted) > 0) & (np.cumsum(is_counted[::-1]) > 0)[::-1]
    is_blank = np.isnan(left) & (sold > 0) & is_between_counts
    if is_counted.sum() >= 10 and is_blank.mean() > 0.1:
        advice = "Write 0 where nothing was left. If those days were only not counted, remove the column."
        table.refuse(is_blank, name, f", and no row has 0, so that may mean sold out. {advice}")


def _look_like_units(values: Floats) -> bool:
    return bool((values == 1).mean() > 0.4 and not (np.nan_to_num(values) % 1).any())


def _or_ignore(name: str) -> str:
    return Message("If not, set `ignore={name}`.", name=name)
