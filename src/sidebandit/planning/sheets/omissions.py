"""Cells that people leave empty, and the rows that stay out of a plan."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.activity import SURE_SALE
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.columns import Columns
from sidebandit.planning.sheets.days import day_from
from sidebandit.planning.sheets.series import nearest_label, shop_column
from sidebandit.tables import cells
from sidebandit.tables.groups import plain_label
from sidebandit.tables.history import refuse_rows
from sidebandit.tables.table import Table

_FEW, _FEW_SHARE = 2, 0.02  # so many missing rows, or this share of them, hardly move an order
_VACATION = 7  # days without a cell
_OFTEN = 4  # sales on each other weekday, beside which a weekday without any is no chance


def exclude(table: Table, excluded: Mapping[str, Sequence[str]], date: str) -> None:
    """A value need not occur, since a day may have no voids; but one that nearly occurs is mistyped."""
    for name, values in excluded.items():
        if plain_label(name) == plain_label(date):
            days = [day_from(value, "A date in --exclude", table.dialect.date_order) for value in values if value]
            is_chosen = np.isin(table.times(date).astype("datetime64[D]").astype(np.int64), days)
            is_chosen |= table.is_empty(date) & ("" in values)
        else:
            texts, codes = table.labels(name)
            plain, unwanted = list(map(plain_label, texts)), set(map(plain_label, values))
            others = [text for text, each in zip(texts, plain, strict=True) if each not in unwanted]
            for value in values:
                nearest = None if plain_label(value) in plain else nearest_label(value, others, with_endings=True)
                if nearest:
                    raise InputError(
                        f"{table.path}: No row has {value!r} for {name!r}. Did you mean {nearest!r}? Correct --exclude."
                    )
            is_chosen = np.array([each in unwanted for each in plain])[codes]
        what = f"{name} is {' or '.join(map(repr, values))}"
        if not is_chosen.any():
            table.notes.append(f"In no row {what}, so none was left out for that.")
        table.skip(is_chosen, what)


def fill_in(table: Table, name: str) -> None:
    """If a date or a name is written only on the first row of its block, as under merged cells, give it to all."""
    is_empty = table.is_empty(name)
    if is_empty[0] or is_empty.mean() < 0.2:
        return
    codes = table.labels(name)[1]
    is_repeated = (codes[1:] == codes[:-1]) & ~is_empty[1:]
    if is_repeated.sum() <= _FEW_SHARE * (~is_empty).sum():
        table.fill_down(name)


def fill_in_names(table: Table, by: Sequence[str]) -> None:
    """Not in the last of several columns, where an empty cell is rather a product without a size."""
    in_order = sorted(by, key=lambda name: table.header.index(name) if name in table.header else len(table.header))
    for name in in_order[:-1] or in_order:
        fill_in(table, name)


def skip_rows_without_sales(table: Table, date: str, columns: Columns) -> None:
    """Totals, headings and footnotes go. So do a few rows that lack a date or a name, but not many."""
    has_sales = ~table.is_empty(columns.column[0]) if columns.column else np.ones(len(table.rows), bool)
    if not has_sales.any():
        raise InputError(f"{table.path}: No row has a value for {columns.column[0]}. Check the column and the sheet.")
    texts, codes = table.labels(date) if not has_sales.all() else ([], None)
    if texts:
        is_dated = np.array([cells.is_date(text) or cells.is_number(text) for text in texts])[codes]
        table.skip(~has_sales & ~is_dated, f"no value for {columns.column[0]}")
    for name in columns.by:
        texts, codes = table.labels(name)
        is_total = np.array([titles.TOTAL.fits(text) for text in texts])[codes]
        table.skip(is_total & ~is_total.all(), "totals")
    shop = shop_column(columns.by)
    products = [name for place, name in enumerate(columns.by) if place != shop]
    if products:
        is_unnamed = np.all([table.is_empty(name) for name in products], axis=0)
        # Such lines of a till are tips and sundries; such rows of a sheet are totals, unless they are many.
        _skip_empty(table, products[0], is_unnamed, columns, is_harmless=columns.lines or _are_totals(table, columns))
    if shop is not None:
        name = columns.by[shop]
        _skip_empty(table, name, table.is_empty(name), columns, is_harmless=_are_totals(table, columns))
    _skip_empty(table, date, table.is_empty(date), columns, is_harmless=not columns.by and not columns.lines)


def _skip_empty(table: Table, name: str, is_empty: Mask, columns: Columns, is_harmless: bool) -> None:
    is_lost = is_empty & ~table.is_empty(columns.column[0]) if columns.column else is_empty
    if not is_harmless and is_lost.sum() > max(_FEW, _FEW_SHARE * len(is_lost)):
        remedy = f"Fill them in, or leave them out with --exclude '{name}='."
        refuse_rows(table, is_lost, name, f", like {is_lost.sum() - 1:,} other rows with sales. {remedy}")
    table.skip(is_empty, f"no value for {name}")


def _are_totals(table: Table, columns: Columns) -> bool:
    """Whether each row that lacks a name has the sum of the named rows since the last such row, or of all."""
    is_unnamed = np.any([table.is_empty(name) for name in columns.by], axis=0)
    if not columns.column or not is_unnamed.any():
        return False
    sold = np.nan_to_num(table.numbers(columns.column[:1], may_be_blank=True)[:, 0])
    running = np.cumsum(sold * ~is_unnamed)[is_unnamed]
    totals = sold[is_unnamed]
    return bool((np.isclose(totals, np.diff(running, prepend=0)) | np.isclose(totals, running) | (totals == 0)).all())


def zeros_among_blanks(sold: Floats, days: Integers, series: Integers, shops: Integers, is_till: Mask) -> Mask:
    """The empty cells of sales that mean 0. The others mean that the product was not on sale.

    On the rows of a till, an empty cell is a product not bought. Elsewhere it is 0 for a slow seller that never has one
    written, except on a weekday that is always empty, and in a vacation of the whole shop.
    """
    is_blank = np.isnan(sold)
    if not is_blank.any():
        return is_blank
    rows = pd.DataFrame({"sold": sold, "day": np.where(is_blank, np.nan, days), "series": series, "shop": shops})
    by_series = rows.groupby("series")
    has_begun = days >= by_series["day"].transform("min").to_numpy()
    is_slow = (by_series["sold"].transform("mean") < SURE_SALE) & (by_series["sold"].transform("min") > 0)
    sales_on_weekday = rows.groupby([series, days % 7])["sold"].transform("count")
    weekdays = (rows["day"] % 7).groupby(series).transform("nunique")
    is_off = (sales_on_weekday == 0) & (by_series["sold"].transform("count") >= _OFTEN * weekdays)
    filled = rows.assign(own=days).sort_values(["own", "day"]).groupby("shop")["day"]
    silence = (filled.bfill() - filled.ffill()).sort_index()
    shop_sold = rows.groupby([shops, days])["sold"].transform("count") > 0
    is_open = shop_sold | (silence <= _VACATION)
    return np.asarray(is_blank & has_begun & (is_till | (is_slow & ~is_off & is_open).to_numpy()))
