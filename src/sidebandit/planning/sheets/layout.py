"""From a sheet as people keep it to a table with a date, names and sales on each row."""

import csv
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import suppress
from typing import NamedTuple

from sidebandit.errors import InputError, listing, refuse_unused
from sidebandit.planning.sheets import guesses, omissions, questions, titles, wide
from sidebandit.planning.sheets.columns import Columns, holds_flags
from sidebandit.planning.sheets.days import date_column
from sidebandit.tables.groups import date_columns, plain_label
from sidebandit.tables.guessing import confirm_guess, guess_column
from sidebandit.tables.history import Source
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Table

_ROLES = {"stocked": "the day's stock", "left_over": "what was left over", "sold_out": "the sell-outs"}


class Layout(NamedTuple):
    table: Table
    date: str
    columns: Columns  # as given or guessed, with one column of sales at most
    by_in_sheet: Sequence[str]  # without the column that a wide sheet's titles became
    unused: list[str]


def lay_out(source: Source, given: Columns, prices: Collection[str], dialect: Dialect) -> Layout:
    """Read a sheet, guess what the user has not named, and leave out the rows that are no sales."""
    if given.stocked:
        refuse_unused("--stocked", left_over=given.left_over)
    table, given = _opened(source, given, prices, dialect)
    others = {folded(name) for name in [*given._replace(column=()).titles, *prices]}
    for name in given.column:
        if folded(name) in others:
            raise InputError(f"The column {name!r} holds the sales, so it can have no other use. Name another.")
    wide.title_the_corner(table)
    date, columns, spare = _dated(table, given, prices)
    omissions.exclude(table, given.exclude, date)
    columns = _guessed(table, date, columns, spare)
    if columns.lines:
        questions.ask_about_lines(table, columns, _unused(spare, columns))
    elif not columns.column:
        guess_column(table, [name for name in table.header if name not in _unused(spare, columns)], is_sales=True)
        raise InputError(f"{table.path}: Name the column of units sold with --column. Choose from: {listing(spare)}.")
    unused, by_in_sheet = _unused(spare, columns), columns.by
    if len(columns.column) > 1:
        _note_products(table, given, columns, unused)
        columns = wide.stack_products(table, columns, table.include(unused))
        unused = [name for name in unused if not titles.stock_role(name)]
    elif columns.column and not given.column and table.has(columns.column[0]):
        sold = table.numbers(columns.column, may_be_blank=True)[:, 0]
        confirm_guess(table, columns.column[0], sold)
    omissions.skip_rows_without_sales(table, date, columns)
    if not columns.lines:
        questions.ask_about_stock(table, columns, unused)
    _note_guesses(table, given, columns, by_in_sheet, unused)
    return Layout(table, date, columns, by_in_sheet, unused)


def guess_options(table: Table) -> dict[str, object]:
    """Options of `plan` by name, for a person to confirm, with None where nothing fits. It changes the table.

    `by` has the shop and then the product.
    """
    wide.title_the_corner(table)
    is_wide = bool(wide.dates_in_header(table))
    try:
        date, columns, spare = _dated(table, Columns(), [])
    except InputError:
        date, columns, spare = None, Columns(), []
    if date:
        columns = _guessed(table, date, columns, spare)
    unused = table.include(_unused(spare, columns))
    numbers = [name for name in table.number_titles() if name in unused]
    waste = [] if columns.stock or columns.lines else titles.WASTE.among(numbers)
    cost = titles.COST.among(numbers)[:1]
    price = [name for name in titles.PRICE.among(numbers) if name not in cost]
    has_shop = len(columns.by) > 1 or any(map(titles.SHOP.fits, columns.by))
    by = [*([] if has_shop else [None]), *columns.by]
    return {
        "date_column": None if is_wide else date,
        "column": [] if is_wide else list(columns.column),
        "stocked": columns.stocked,
        "left_over": columns.left_over or next(iter(waste), None),
        "sold_out": columns.sold_out,
        "by": by + [None] * (2 - len(by)),
        "features": [name for name in titles.KNOWN_AHEAD.among(unused) if holds_flags(table, name)],
        "lines": columns.lines,
        "price": next(iter(price), None),
        "cost": next(iter(cost), None),
        "is_wide": is_wide,
    }


def constant_names(layout: Layout) -> dict[str, str]:
    """By title, the one label of each unused column that names a shop or a product and has no other."""
    names = layout.table.include([name for name in layout.unused if titles.names_a_series(name)])
    labels = {name: layout.table.labels(name)[0] for name in names}
    return {name: plain_label(texts[0]) for name, texts in labels.items() if len(texts) == 1}


def _opened(source: Source, given: Columns, prices: Collection[str], dialect: Dialect) -> tuple[Table, Columns]:
    """A comma in `column` parts the titles of products, unless one column has the whole text for its title."""
    others = [*given._replace(column=()).titles, *prices, *given.exclude]
    try:
        return Table(source, [*given.column, *others], dialect), given
    except InputError:
        parts = [name.strip() for row in csv.reader(given.column, skipinitialspace=True) for name in row]
        if len(parts) > len(given.column):
            return _opened(source, given._replace(column=list(dict.fromkeys(parts))), prices, dialect)
        with suppress(InputError):  # an untitled first column goes by the title that it is about to get
            table = Table(source, [], dialect)
            wide.title_the_corner(table)
            if all(map(table.has, [*given.column, *others])):
                return table, given
        raise


def _dated(table: Table, given: Columns, prices: Collection[str]) -> tuple[str, Columns, list[str]]:
    """Load the table. Returns the column of dates, the columns, and the titles that have no use yet."""
    ignored = set(map(folded, given.ignore))
    in_header = [name for name in wide.dates_in_header(table) if folded(name) not in ignored]
    dated = in_header or [name for name in date_columns(table) if folded(name) not in ignored]
    if not dated:
        raise InputError(f"{table.path}: No column of dates was found. Name one with --date-column.")
    named = [*given.titles, *prices, *given.exclude]
    table.read([], [*dated, *named], names_in=[*given.by, *given.exclude])
    # A column by which rows are left out may still mark refunds, or name the products.
    taken = ignored | set(map(folded, [*in_header, *given.titles, *prices]))
    counts = Counter(table.header)
    spare = [name for name in table.header if name and counts[name] == 1 and folded(name) not in taken]
    if in_header:
        spare = [
            name for name in table.include(spare) if name not in table.number_titles() or titles.names_a_series(name)
        ]
        return *wide.stack_dates(table, dated, given), spare
    date = date_column(table, dated)
    omissions.fill_in(table, date)
    return date, given, [name for name in spare if folded(name) != folded(date)]


def _guessed(table: Table, date: str, columns: Columns, spare: list[str]) -> Columns:
    columns = guesses.with_series(table, date, columns, spare)
    columns = guesses.with_sales(table, columns, _unused(spare, columns))
    return columns if columns.lines else guesses.with_stock(table, columns, _unused(spare, columns))


def _unused(spare: list[str], columns: Columns) -> list[str]:
    return [name for name in spare if name not in columns.titles]


def _note_products(table: Table, given: Columns, columns: Columns, unused: list[str]) -> None:
    if not given.column:
        others = [name for name in table.number_titles() if name in unused and not titles.stock_role(name)]
        but = f", but not {listing(others)}" if others else ""
        table.notes.append(f"Took these columns for products: {listing(columns.column)}{but}. --column names others.")


def _note_guesses(table: Table, given: Columns, columns: Columns, by: Sequence[str], unused: list[str]) -> None:
    names = [repr(name) for name in by if name not in given.by]
    if names:
        table.notes.append(f"Each {' and '.join(names)} gets its own order. To split the sales otherwise, give --by.")
    guessed = [
        f"{name!r} for {_ROLES[role]}" for role, name in columns.stock.items() if not given.stock and table.has(name)
    ]
    if guessed:
        table.notes.append(f"Took {', and '.join(guessed)}. If that is wrong, name the column with --ignore.")
    if columns.lines and not given.lines:
        table.notes.append("Took the rows for a till's lines, and added up each day's.")
    if columns.lines and not any(map(titles.SHOP.fits, by)) and len(by) < 2:
        for name in table.include(titles.SHOP.among(unused))[:1]:
            if len(table.labels(name)[0]) > 1:
                table.notes.append(f"The orders are for all of {name!r} together. For each, add it to --by.")
    for name in [] if columns.stock else [name for name in unused if titles.stock_role(name)][:1]:
        table.notes.append(f"The column {name!r} is not used, as its cells do not show on which days you sold out.")
