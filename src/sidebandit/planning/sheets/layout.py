"""From a sheet as people keep it to a table with a date, names and sales on each row."""

import csv
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sidebandit.errors import InputError, listing, refuse_unused
from sidebandit.messages import Message, about, mention
from sidebandit.planning.options import PlanOptions
from sidebandit.planning.sheets import ambiguities, omissions, wide
from sidebandit.planning.sheets.terms import form_of, given_terms, may_keep
from sidebandit.planning.shelf.terms import USUAL
from sidebandit.tables import cells, guessing, titles
from sidebandit.tables.labels import plain_label
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Source, Table

_ROLES = {
    "stocked": "the day's stock",
    "left_over": "what was left over",
    "sold_out": "the sell-outs",
    "delivered": "the deliveries",
}


class SalesTable(NamedTuple):
    table: Table
    date: str
    options: PlanOptions  # as given or guessed, with one column of sales at most
    by_in_sheet: Sequence[str]  # without the column that a wide sheet's titles became
    unused: list[str]
    terms: Mapping[str, str]  # the columns of lead times and the like
    has_one_count: bool  # a sheet with a column for each date has only the latest


def lay_out(source: Source, given: PlanOptions, prices: Mapping[str, str]) -> SalesTable:
    """Read a sheet, guess what the user has not named, and leave out the rows that are no sales.

    `prices` leads from price, cost and salvage to their columns, where they have one.
    """
    if given.stocked:
        refuse_unused(mention("stocked"), left_over=given.left_over)
    table, given = _opened(source, given, {**prices, **given_terms(given).columns})
    texts = {name: getattr(given, name) for name in USUAL if isinstance(getattr(given, name), str)}
    terms = {name: text for name, text in texts.items() if table.has(text) and not cells.is_number(text)}
    _refuse_second_use(given, {**prices, **terms})
    has_one_count = bool(given.left_over and wide.dates_in_header(table))
    date, options, spare = _loaded(table, given, {**prices, **terms})
    omissions.exclude(table, given.exclude, date)
    options = _guessed(table, date, options, spare)
    unused = _unused(spare, options)
    if options.lines:
        ambiguities.check_lines(table, options, unused)
    elif not options.column:
        raise guessing.no_guess(table, table.number_titles(unused))
    by_in_sheet = options.by
    if len(options.column) > 1:
        if not given.column:
            _note_products(table, options.column, unused)
        options = wide.stack_products(table, options, table.include(unused))
        unused = [name for name in unused if not titles.stock_role(name) and not titles.ARRIVED.fits(name)]
    elif options.column and not given.column and table.has(options.column[0]):
        sold = table.numbers(options.column, may_be_blank=True)[:, 0]
        guessing.confirm_guess(table, options.column[0], sold)
    omissions.skip_rows_without_sales(table, date, options)
    if not options.lines:
        ambiguities.check_stock(table, options, unused)
    sheet = SalesTable(table, date, options, by_in_sheet, unused, terms, has_one_count)
    _note_guesses(sheet, given)
    return sheet


def guess_options(table: Table) -> dict[str, object]:
    """Options of `plan` by name, for a person to confirm, with None where nothing fits. It changes the table.

    `by` has the shop and then the product.
    """
    wide.title_the_corner(table)
    is_wide = bool(wide.dates_in_header(table))
    try:
        date, options, spare = _loaded(table, PlanOptions(), {})
    except InputError:
        date = ""
        options = PlanOptions()
        spare = []
    else:
        options = _guessed(table, date, options, spare)
    terms = _term_columns(spare)
    if "shelf_life" in terms and date and not is_wide:
        options = _guessed(table, date, PlanOptions(shelf_life=terms["shelf_life"]), spare)
    unused = [name for name in table.include(_unused(spare, options)) if name not in terms.values()]
    numbers = table.number_titles(unused)
    waste = [] if options.sell_out_columns or options.lines or terms else titles.WASTE.among(numbers)
    cost = titles.COST.among(numbers)[:1]
    price = [name for name in titles.PRICE.among(numbers) if name not in cost]
    has_shop = len(options.by) > 1 or any(map(titles.SHOP.fits, options.by))
    by = [*options.by] if has_shop else [None, *options.by]
    return {
        "date_column": date if date and not is_wide else None,
        "column": [] if is_wide else list(options.column),
        "stocked": options.stocked,
        "left_over": options.left_over or next(iter(waste), None),
        "sold_out": options.sold_out,
        "delivered": options.delivered,
        **{option: terms.get(option) for option in titles.TERMS},
        "by": by + [None] * (2 - len(by)),
        "features": list(filter(table.holds_flags, titles.KNOWN_AHEAD.among(unused))),
        "lines": options.lines,
        "price": next(iter(price), None),
        "cost": next(iter(cost), None),
        "is_wide": is_wide,
    }


def constant_names(sheet: SalesTable) -> set[str]:
    """The shops or products that all the sales have: the one label of each such unused column."""
    names = sheet.table.include(list(filter(titles.names_a_series, sheet.unused)))
    return {plain_label(texts[0]) for texts in map(sheet.table.distinct, names) if len(texts) == 1}


def _named(given: PlanOptions, prices: Mapping[str, str]) -> dict[str, str]:
    """The option that names each column."""
    by_option = {"column": given.column, "by": given.by, "features": given.features, "exclude": given.exclude}
    named = {title: option for option, each in by_option.items() for title in each}
    return named | {title: option for option, title in (given.stock_columns | dict(prices)).items()}


def _opened(source: Source, given: PlanOptions, prices: Mapping[str, str]) -> tuple[Table, PlanOptions]:
    """A comma in `column` parts the titles of products, unless one column has the whole text for its title."""
    named = _named(given, prices)
    try:
        table = Table(source, list(named), given.dialect)
    except InputError as error:
        parts = [name.strip() for row in csv.reader(given.column, skipinitialspace=True) for name in row]
        if len(parts) > len(given.column):
            return _opened(source, given._replace(column=list(dict.fromkeys(parts))), prices)
        try:
            table = Table(source, [], given.dialect)
        except InputError:
            raise error from None
        wide.title_the_corner(table)  # an untitled first column goes by the title that it gets here
        for title, option in named.items():
            if not table.has(title):
                other = f" If that is no column, it is not understood. {form_of(option)}" if option in USUAL else ""
                raise InputError(about(option, f"{error}{other}")) from None
    wide.title_the_corner(table)
    return table, given


def _refuse_second_use(given: PlanOptions, prices: Mapping[str, str]) -> None:
    others = set(map(folded, [*given._replace(column=()).titles, *prices.values()]))
    for name in given.column:
        if folded(name) in others:
            fault = f"The column {name!r} holds the sales, so it can have no other use. Name another."
            raise InputError(about("column", fault))


def _loaded(table: Table, given: PlanOptions, prices: Mapping[str, str]) -> tuple[str, PlanOptions, list[str]]:
    """Load the table. Returns the column of dates, the options, and the titles that have no use yet."""
    ignored = set(map(folded, given.ignore))
    in_header = [name for name in wide.dates_in_header(table) if folded(name) not in ignored]
    dated = in_header or [name for name in guessing.date_columns(table) if folded(name) not in ignored]
    if not dated:
        raise table.error(Message("No column of dates was found. Name one with `date_column`."))
    used = [*given.titles, *prices.values()]
    table.read([], [*dated, *used, *given.exclude], names_in=[*given.by, *given.exclude])
    # A column by which rows are left out may still mark refunds, or name the products.
    taken = ignored | set(map(folded, [*in_header, *used]))
    counts = Counter(table.header)
    spare = [name for name in table.header if name and counts[name] == 1 and folded(name) not in taken]
    if in_header:
        spare = [
            name for name in table.include(spare) if name not in table.number_titles() or titles.names_a_series(name)
        ]
        date, options = wide.stack_dates(table, dated, given)
        return date, options, spare
    date = guessing.guess_date(table, dated)
    table.fill_down(date)
    return date, given, [name for name in spare if folded(name) != folded(date)]


def _guessed(table: Table, date: str, given: PlanOptions, spare: list[str]) -> PlanOptions:
    """A guess never overrules the user."""
    is_till = given.lines
    by = guessing.guess_series(table, spare, date, given.by, is_till)
    if not is_till and guessing.are_till_lines(table, spare, date, by, has_sales=bool(given.column)):
        is_till = True
        by = guessing.guess_series(table, spare, date, given.by, is_till)
    options = given._replace(by=by, lines=is_till)
    if not options.column:
        options = options._replace(column=guessing.guess_sales(table, _unused(spare, options), by, is_till))
    if len(options.column) == 1 and may_keep(options):
        return _with_shelf_columns(table, options, _unused(spare, options))
    if is_till or options.sell_out_columns or options.delivered or len(options.column) != 1:
        return options
    stock = guessing.guess_stock(table, _unused(spare, options), options.column[0])
    return options._replace(**stock)  # type: ignore[arg-type]


def _with_shelf_columns(table: Table, options: PlanOptions, unused: list[str]) -> PlanOptions:
    """Of goods that keep, a column titled "stock" may be the morning's or the evening's, so that is not guessed."""
    options = options._replace(delivered=options.delivered or guessing.guess_deliveries(table, unused))
    if options.sell_out_columns:
        return options
    counts = table.number_titles(table.include(titles.LEFT_OVER.among(unused)))
    marks = filter(table.holds_flags, table.include(titles.SOLD_OUT.among(unused)))
    return options._replace(left_over=counts[0] if len(counts) == 1 else None, sold_out=next(marks, None))


def _unused(spare: list[str], options: PlanOptions) -> list[str]:
    used = set(options.titles)
    return [name for name in spare if name not in used]


def _note_products(table: Table, products: Sequence[str], unused: list[str]) -> None:
    others = [name for name in table.number_titles(unused) if not titles.stock_role(name)]
    but = f", but not {listing(others)}" if others else ""
    table.notes.append(
        f"Took these columns for products: {listing(products)}{but}. " + Message("`column` names others.")
    )


def _note_guesses(sheet: SalesTable, given: PlanOptions) -> None:
    table, _, options, by, unused, *_ = sheet
    notes = table.notes
    names = " and ".join(repr(name) for name in by if name not in given.by)
    if names:
        notes.append(Message("Each {names} gets its own order. To split the sales otherwise, give `by`.", names=names))
    stock = [
        f"{name!r} for {_ROLES[role]}"
        for role, name in options.stock_columns.items()
        if table.has(name) and role not in given.stock_columns
    ]
    if stock:
        notes.append(f"Took {', and '.join(stock)}. " + Message("If that is wrong, name the column with `ignore`."))
    if options.lines and not given.lines:
        notes.append("Took the rows for a till's lines, and added up each day's.")
    if options.lines and not any(map(titles.SHOP.fits, by)) and len(by) < 2:
        shops = table.include(titles.SHOP.among(unused))
        if shops and len(table.distinct(shops[0])) > 1:
            notes.append(f"The orders are for all of {shops[0]!r} together. " + Message("For each, add it to `by`."))
    like_stock = list(filter(titles.stock_role, unused))
    if like_stock and not options.stock_columns and not may_keep(options):
        notes.append(f"The column {like_stock[0]!r} is not used, as its cells do not show on which days you sold out.")
    for option, title in _term_columns(unused).items():
        if getattr(given, option) is None:
            notes.append(f"The column {title!r} is not used. To plan by it, set " + mention(option, title) + ".")


def _term_columns(unused: list[str]) -> dict[str, str]:
    return {option: title for option, kind in titles.TERMS.items() for title in kind.among(unused)[:1]}
