"""Which column is likely to be what, where the user has not said. A guess never overrules the user."""

import re
from collections.abc import Sequence
from contextlib import suppress

import numpy as np
import pandas as pd
import pyarrow as pa

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.columns import Columns, holds_flags, numbers_if_any
from sidebandit.planning.sheets.omissions import fill_in_names
from sidebandit.planning.sheets.series import MOST_BY
from sidebandit.planning.sheets.wide import product_in
from sidebandit.tables.clocks import split_clocks
from sidebandit.tables.groups import plain_label
from sidebandit.tables.guessing import guess_column, is_beside_sales, names_an_amount, names_rows, words_of
from sidebandit.tables.table import Table

_MAYBE_MONEY = re.compile(r"sales|orders|vent|verkauf$")
_PILE_UP = 4  # times as many days at the stock as above it: the stock is real, and those above are slips


def with_series(table: Table, date: str, columns: Columns, unused: list[str]) -> Columns:
    """`by` and `lines`, if rows share a date and a series. Two such rows are no till: a week may be pasted twice."""
    fill_in_names(table, columns.by)
    names_products = not all(map(titles.SHOP.fits, columns.by))
    if columns.lines and names_products:
        return columns
    stamps, days = _stamps_and_days(table, date)
    if not columns.lines and not _repeats(table, days, columns.by).any():
        return columns
    unused = table.include(unused)
    by = list(columns.by)
    shops = by or _finest(table, titles.SHOP.among(unused))
    if not by or columns.lines:
        products = (_finest(table, kind.among(unused)) for kind in titles.PRODUCT_NAMES)
        by = shops + next((each for each in products if each and each != shops), [])
        fill_in_names(table, by)
    if columns.lines or not _repeats(table, days, by).any():
        return columns._replace(by=by)
    if not columns.by and len(by) < MOST_BY:
        for name in label_columns(table, [each for each in unused if each not in by]):
            if not _repeats(table, days, [*by, name]).any():
                return columns._replace(by=[*by, name] if shops or titles.names_a_product(name) else [name, *by])
    telling = [*titles.RECEIPT.among(unused), *titles.CLOCK.among(unused), *set(table.date_titles()) & set(unused)]
    marks = [stamps, *(table.labels(name)[1] for name in telling if not titles.BOOKKEEPING_DATE.fits(name))]
    is_told_apart = _repeats(table, days, by) & ~_repeats(table, days, by, marks)
    has_numbers = bool(columns.column or set(table.number_titles()) & set(unused) - set(by))
    if is_told_apart.mean() > 0.1 or not has_numbers or _are_many_a_day(table, days, by, unused):
        return with_series(table, date, columns._replace(lines=True), unused)
    return columns._replace(by=by)


def _are_many_a_day(table: Table, days: Integers, by: list[str], unused: list[str]) -> bool:
    """Whether a product has three rows a day or more, as a till has, and no column that parts them."""
    counts = pd.DataFrame(dict(enumerate([days, *(table.labels(name)[1] for name in by)]))).value_counts()
    is_regular = counts.value_counts(normalize=True).max() > 0.6 and not titles.MONEY.among(unused)
    if counts.mean() < 3 or is_regular:
        return False
    coarse = [name for name in unused if len(table.labels(name)[0]) <= 2 * counts.max()]
    return all(_repeats(table, days, [*by, name]).any() for name in coarse)


def label_columns(table: Table, unused: list[str]) -> list[str]:
    """Those that could name products, whatever their titles: words, of which some come again."""
    found = []
    for name in unused:
        if titles.names_a_series(name) or not (titles.INCIDENTAL.fits(name) or name in table.number_titles()):
            count = len(table.labels(name)[0])
            is_text = name not in table.date_titles() and not holds_flags(table, name)
            if is_text and 1 < count <= len(table.rows) / 2 and table.is_empty(name).mean() < 0.5:
                found.append(name)
    return found


def with_sales(table: Table, columns: Columns, unused: list[str]) -> Columns:
    """`column`: one of units, or one for each product. It stays empty if nothing fits, as when lines are counted."""
    if columns.column:
        return columns
    unused = table.include(unused)
    numbers = [name for name in table.number_titles() if name in unused and not names_rows(name)]
    has_amounts = any(map(names_an_amount, numbers))
    # Beside products' names, "Baked beans" is one too.
    numbers = [name for name in numbers if not titles.stock_role(name) or (product_in(name) and not has_amounts)]
    units = titles.UNITS.among(numbers)
    amounts = [name for name in numbers if names_an_amount(name) and not is_beside_sales(name)]
    amounts = [name for name in amounts if not titles.INCIDENTAL.fits(name) and not columns.lines]
    sales = units or [name for name in amounts if not _MAYBE_MONEY.search(words_of(name))] or amounts
    others = [name for name in numbers if name not in units + amounts and not titles.INCIDENTAL.fits(name)]
    has_products = any(map(titles.names_a_product, columns.by))
    if len(sales) == 1 and (has_products or not product_in(sales[0]) or len(others) < 3):
        return columns._replace(column=sales)
    if not has_products and len(sales) > 1 and all(map(product_in, sales)):
        return columns._replace(column=sales)
    products = [name for name in numbers if name in sales + others]
    if not has_products and len(sales) <= 1 < len(products) and _are_products(table, products, columns.lines):
        return columns._replace(column=products)
    if not columns.lines:
        taken = [name for name in table.header if name not in (others if len(others) == 1 else unused)]
        with suppress(InputError):
            return columns._replace(column=[guess_column(table, taken, is_sales=True)])
    return columns


def with_stock(table: Table, columns: Columns, unused: list[str]) -> Columns:
    """The column that shows sell-outs, if its title says so and its cells agree. For a row per day and series."""
    if columns.stock or len(columns.column) != 1 or "demand" in words_of(columns.column[0]):
        return columns
    sold = numbers_if_any(table, columns.column[0])
    found: dict[str, str] = {}
    for name in table.include([name for name in unused if titles.stock_role(name)]):
        role = titles.stock_role(name)
        amounts = numbers_if_any(table, name)
        if role == "sold_out" and holds_flags(table, name):
            found.setdefault(role, name)
        elif sold is None or amounts is None or not (amounts > 0).any() or (amounts < 0).any():
            continue
        elif role == "stocked" and is_stock_of(sold, amounts):
            found.setdefault("stocked", name)
        elif role == "left_over" and titles.LEFT_OVER.fits(name):
            found.setdefault("left_over", name)
    if "stocked" in found:
        found.pop("left_over", None)
    return columns._replace(**found)  # type: ignore[arg-type]


def is_stock_of(sold: Floats, amounts: Floats) -> bool:
    """Whether sales stop at these amounts."""
    return bool(_PILE_UP * (sold > amounts + 1e-9).sum() <= np.isclose(sold, amounts).sum())


def _are_products(table: Table, names: Sequence[str], is_till: bool) -> bool:
    """Not if they may be the sales and their stock in words that we do not know, or other figures of a till."""
    columns = [numbers_if_any(table, name) for name in names]
    values = np.array([each for each in columns if each is not None])
    if len(values) < len(names):
        return not is_till  # the cell at fault is named when they are read
    if is_till:
        return bool((np.nan_to_num(values) == 0).any()) and not (np.nan_to_num(values) % 1).any()
    if (values < 0).any():
        return False
    if len(names) > 2:
        return True
    low, high = sorted(values, key=np.nansum)
    return not (np.isclose(low, high).mean() > 0.1 and is_stock_of(low, high))


def _finest(table: Table, names: list[str]) -> list[str]:
    """The one with most labels, if any has several; of two that are as fine, the name before the code."""
    counts = {
        name: len(set(map(plain_label, table.labels(name)[0])) - {""}) for name in names if not names_an_amount(name)
    }
    numbers = table.number_titles()
    fitting = [name for name, count in counts.items() if count > 1 and (count <= 10 or count < 0.9 * len(table.rows))]
    return sorted(fitting, key=lambda name: (-counts[name], name in numbers))[:1]


def _stamps_and_days(table: Table, date: str) -> tuple[Integers, Integers]:
    """A number for each row's date and time, and one for its date. They need not be readable yet."""
    texts, stamps = table.labels(date)
    days = split_clocks(pa.array(texts, pa.string()))[0].to_pylist()
    return stamps, pd.factorize(np.array([day or None for day in days], object))[0][stamps]


def _repeats(table: Table, days: Integers, by: Sequence[str], marks: Sequence[Integers] = ()) -> np.ndarray:
    """The rows whose day, labels and marks an earlier row has. Rows without a day do not count."""
    keys = days + 1
    for codes in [*(table.labels(name)[1] for name in by), *marks]:
        if keys.max() >= 2**32:  # or the product could overflow
            keys = pd.factorize(keys)[0]
        keys *= codes.max() + 1
        keys += codes
    return np.asarray(pd.Index(keys, copy=False).duplicated() & (days >= 0))
