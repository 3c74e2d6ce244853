"""Columns whose meaning would change the orders and cannot be told, so that the user must say."""

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Floats
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.columns import Columns, numbers_if_any
from sidebandit.planning.sheets.guesses import is_stock_of, label_columns
from sidebandit.tables.guessing import names_an_amount, names_rows
from sidebandit.tables.history import refuse_rows
from sidebandit.tables.table import Table

_AVAILABLE = titles.Title(r"^(in stock|available|verfügbar|disponible)$")


def ask_about_lines(table: Table, columns: Columns, unused: list[str]) -> None:
    """Before lines are added up over what may be products, or counted beside what may be their units."""
    unused = table.include(unused)
    if all(map(titles.SHOP.fits, columns.by)) and len(columns.column) <= 1:
        for name in label_columns(table, [each for each in unused if not titles.names_a_series(each)]):
            labels = listing(filter(None, table.labels(name)[0]), 3)
            raise InputError(
                f"{table.path}: The lines would be added up over {name!r}, which has {labels}. "
                f"If those are products or shops, name the column with --by. If not, add --ignore {name!r}."
            )
    numbers = [name for name in table.number_titles() if name in unused and not columns.column]
    for name in numbers:
        values = numbers_if_any(table, name)
        is_known = names_rows(name) or titles.INCIDENTAL.fits(name) or titles.names_a_series(name)
        if values is not None and (titles.UNITS.fits(name) or (not is_known and _look_like_units(values))):
            remedy = f"If it holds the units, name it with --column. To count each line as one, add --ignore {name!r}."
            refuse_rows(table, values > 1, name, f". {remedy}")


def _look_like_units(values: Floats) -> bool:
    return bool((values == 1).mean() > 0.4 and not (np.nan_to_num(values) % 1).any())


def ask_about_stock(table: Table, columns: Columns, unused: list[str]) -> None:
    """For a row per day and series."""
    sold = numbers_if_any(table, columns.column[0]) if columns.column else None
    if sold is None:
        return
    _refuse_swaps(table, columns, sold)
    left = numbers_if_any(table, columns.left_over) if columns.left_over else None
    if columns.left_over and left is not None and not (left == 0).any() and (left > 0).sum() >= 10:
        is_blank = np.isnan(left) & (sold > 0) & (np.cumsum(left > 0) > 0) & (np.cumsum(left[::-1] > 0)[::-1] > 0)
        if is_blank.mean() > 0.1:
            remedy = "Write 0 where nothing was left. If those days were only not counted, remove the column."
            refuse_rows(table, is_blank, columns.left_over, f", and no row has 0, so that may mean sold out. {remedy}")
    for name in [] if columns.stock else table.include(titles.WASTE.among(unused)):
        waste = numbers_if_any(table, name)
        if waste is not None and (waste > 0).any():
            remedy = f"If that means sold out, name the column with --left-over. If not, add --ignore {name!r}."
            refuse_rows(table, (waste == 0) & (sold > 0), name, f". {remedy}")


def _refuse_swaps(table: Table, columns: Columns, sold: Floats) -> None:
    """Columns whose titles and cells both fit another option than theirs."""
    column, left_over = columns.column[0], columns.left_over
    if columns.sold_out and _AVAILABLE.fits(columns.sold_out):
        raise InputError(
            f"{table.path}: --sold-out is {columns.sold_out!r}, which reads like the opposite. "
            "Give a column that says yes where it sold out."
        )
    if left_over and titles.stock_role(column) and names_an_amount(left_over) and not titles.stock_role(left_over):
        raise InputError(f"{table.path}: --column is {column!r} and --left-over is {left_over!r}. Were they swapped?")
    amounts = numbers_if_any(table, left_over) if left_over and titles.stock_role(left_over) == "stocked" else None
    if left_over and amounts is not None and is_stock_of(sold, amounts) and not (amounts == 0).any():
        remedy = "If the column holds the day's stock, name it with --stocked, not --left-over."
        refuse_rows(table, (sold == amounts) & (sold > 0), left_over, f", and as many were sold. {remedy}")
