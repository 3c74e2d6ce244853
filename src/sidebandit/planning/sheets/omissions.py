"""Cells that people leave empty, and the rows that stay out of a plan."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.activity import SURE_SALE
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.sheets.business_days import parse_day
from sidebandit.planning.sheets.series import nearest_label, shop_column
from sidebandit.tables import cells
from sidebandit.tables.dates import day_numbers
from sidebandit.tables.labels import plain_label
from sidebandit.tables.table import Table
from sidebandit.tables.totals import SUM_LABEL

_FEW = 2  # missing rows, which hardly move an order
_FEW_SHARE = 0.02  # nor does this share of them
_VACATION = 7  # days without a cell
_OFTEN = 4  # sales on each other weekday, beside which a weekday without any is no chance


def exclude(table: Table, excluded: Mapping[str, Sequence[str]], date: str) -> None:
    """Leave out the rows that have one of a column's values. An empty value stands for an empty cell."""
    for name, values in excluded.items():
        if plain_label(name) == plain_label(date):
            days = [parse_day(value, "exclude", table.dialect.date_order) for value in values if value]
            is_chosen = np.isin(day_numbers(table.times(date)), days) | (table.is_empty(date) & ("" in values))
        else:
            is_chosen = _rows_with(table, name, values)
        what = f"{name} is {' or '.join(map(repr, values))}"
        if not is_chosen.any():
            table.notes.append(f"In no row {what}, so none was left out for that.")
        table.skip(is_chosen, what)


def _rows_with(table: Table, name: str, values: Sequence[str]) -> Mask:
    """A value need not occur, since a day may have no voids; but one that nearly occurs is mistyped."""
    texts = table.distinct(name)
    unwanted = set(map(plain_label, values))
    others = [text for text in texts if plain_label(text) not in unwanted]
    for value in values:
        occurs = plain_label(value) in map(plain_label, texts)
        nearest = None if occurs else nearest_label(value, others, with_endings=True)
        if nearest:
            fault = f"No row has {value!r} for {name!r}. Did you mean {nearest!r}? "
            raise table.error(fault + Message("Correct `exclude`."))
    return table.where(name, lambda text: plain_label(text) in unwanted)


def skip_rows_without_sales(table: Table, date: str, options: PlanOptions) -> None:
    """Totals, headings and footnotes go. So do a few rows that lack a date or a name, but not many."""
    has_sales = ~table.is_empty(options.column[0]) if options.column else np.ones(len(table.rows), bool)
    if not has_sales.any() and not options.delivered:  # a closed day's table may have only a delivery
        raise table.error(f"No row has a value for {options.column[0]}. Check the column and the sheet.")
    if not has_sales.all():
        is_dated = table.where(date, lambda text: cells.is_date(text) or cells.is_number(text))
        table.skip(~has_sales & ~is_dated, f"no value for {options.column[0]}")
    for name in options.by:
        is_total = table.matching(name, SUM_LABEL)
        if not is_total.all():
            table.skip(is_total, "totals")
    shop = shop_column(options.by)
    products = [name for place, name in enumerate(options.by) if place != shop]
    if products:
        is_unnamed = np.all([table.is_empty(name) for name in products], axis=0)
        # Such lines of a till are tips and sundries; such rows of a sheet are totals, unless they are many.
        _skip_empty(table, products[0], is_unnamed, options, is_harmless=options.lines or _are_totals(table, options))
    if shop is not None:
        name = options.by[shop]
        _skip_empty(table, name, table.is_empty(name), options, is_harmless=_are_totals(table, options))
    _skip_empty(table, date, table.is_empty(date), options, is_harmless=not options.by and not options.lines)


def _skip_empty(table: Table, name: str, is_empty: Mask, options: PlanOptions, is_harmless: bool) -> None:
    is_lost = is_empty & ~table.is_empty(options.column[0]) if options.column else is_empty
    if not is_harmless and is_lost.sum() > max(_FEW, _FEW_SHARE * len(is_lost)):
        remedy = Message("Fill them in, or set `exclude={blanks}` to leave them out.", blanks={name: [""]})
        table.refuse(is_lost, name, f", like {is_lost.sum() - 1:,} other rows with sales. " + remedy)
    table.skip(is_empty, f"no value for {name}")


def _are_totals(table: Table, options: PlanOptions) -> bool:
    """Whether each row that lacks a name has the sum of the named rows since the last such row, or of all."""
    is_unnamed = np.any([table.is_empty(name) for name in options.by], axis=0)
    if not options.column or not is_unnamed.any():
        return False
    sold = np.nan_to_num(table.numbers(options.column[:1], may_be_blank=True)[:, 0])
    running = np.cumsum(sold * ~is_unnamed)[is_unnamed]
    totals = sold[is_unnamed]
    return bool((np.isclose(totals, np.diff(running, prepend=0)) | np.isclose(totals, running) | (totals == 0)).all())


def zeros_among_blanks(sold: Floats, days: Integers, series: Integers, shops: Integers, is_till: bool) -> Mask:
    """The empty cells of sales that mean 0. The others mean that the product was not on sale.

    On the rows of a till, an empty cell is a product not bought. Elsewhere it is 0 for a slow seller that never has one
    written, except on a weekday that is always empty, and in a vacation of the whole shop. A row that is missing
    altogether does not show that the shop was open, so the planner judges those as it learns, day by day.
    """
    is_blank = np.isnan(sold)
    rows = pd.DataFrame({"sold": sold, "day": np.where(is_blank, np.nan, days), "series": series, "shop": shops})
    by_series = rows.groupby("series")
    has_begun = days >= by_series["day"].transform("min").to_numpy()
    is_slow = (by_series["sold"].transform("mean") < SURE_SALE) & (by_series["sold"].transform("min") > 0)

    sales_on_weekday = rows.groupby([series, days % 7])["sold"].transform("count")
    weekdays_with_sales = (rows["day"] % 7).groupby(series).transform("nunique")
    is_off = (sales_on_weekday == 0) & (by_series["sold"].transform("count") >= _OFTEN * weekdays_with_sales)

    days_with_sales = rows.assign(own=days).sort_values(["own", "day"]).groupby("shop")["day"]
    silence = (days_with_sales.bfill() - days_with_sales.ffill()).sort_index()
    has_shop_sold = rows.groupby([shops, days])["sold"].transform("count") > 0
    is_open = has_shop_sold | (silence <= _VACATION)
    return np.asarray(is_blank & has_begun & (is_till | (is_slow & ~is_off & is_open).to_numpy()))
