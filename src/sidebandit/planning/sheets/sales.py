"""A sales sheet as people keep it, or a till's lines, as a row per day and series."""

from datetime import date
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError
from sidebandit.model.arrays import Integers
from sidebandit.planning.ordering import Ordering
from sidebandit.planning.sheets import prices, slips, till, titles
from sidebandit.planning.sheets.columns import read_amounts, read_features, read_keys
from sidebandit.planning.sheets.days import DAY, Days, business_days, clock_column
from sidebandit.planning.sheets.layout import Layout
from sidebandit.planning.sheets.omissions import zeros_among_blanks
from sidebandit.planning.sheets.rows import Rows, date_of
from sidebandit.planning.sheets.series import Key, Series
from sidebandit.tables.history import refuse_rows
from sidebandit.tables.table import Table

_NO_LABEL = "–"  # for a product that has no size, say


class Sales(NamedTuple):
    rows: Rows  # sorted by day and series. On the last day, the number `unfinished` is 1 or 0 where that is known
    notes: list[str]
    cut_day: int | None  # the business day that the table begins in the middle of; it is not among the rows


def read_sales(layout: Layout, ordering: Ordering, series: Series, last_day: int | None = None) -> Sales:
    """`last_day` is the last complete day, if the user has said which."""
    table, columns = layout.table, layout.columns
    rows, cut_day = _kept_rows(layout, ordering, series, last_day)
    rows = _sorted(rows, len(series))
    rows = _by_day_and_series(layout, rows, series)
    slips.refuse_months(table, rows)
    slips.refuse_stray_dates(table, rows, series, is_end_confirmed=last_day is not None)
    if not columns.lines:
        slips.refuse_mistyped_names(table, rows, series)
    rows = prices.checked(table, rows, ordering, series)
    rows = _with_sell_outs(rows, table, columns.stocked)
    del rows.numbers["row"]
    return Sales(rows, table.notes, cut_day)


def _kept_rows(layout: Layout, ordering: Ordering, series: Series, last_day: int | None) -> tuple[Rows, int | None]:
    """In the table's order, and the day that it begins in the middle of."""
    table, columns = layout.table, layout.columns
    numbers = _numbered(*read_keys(table, columns.by), series)
    shops = series.shops[numbers]
    clock = clock_column(table, layout.unused)
    when = business_days(table, layout.date, clock, shops, columns)
    rows = _read(layout, ordering, when, numbers, shops)
    is_kept = ~np.isnan(rows.numbers["sold"])
    if columns.column and table.has(columns.column[0]):
        table.note(~is_kept, "Skipped", f"no value for {columns.column[0]}")
    else:
        table.note(~is_kept, "Took an empty cell as not on sale in", "a wide sheet")
    is_kept &= ~table.note(is_kept & _is_after(rows, last_day), "Skipped", "after the last day of sales")
    cut_day = _cut_day(when, is_kept) if columns.lines else None
    if cut_day is not None:
        is_cut = is_kept & (rows.days == cut_day)
        is_kept &= ~table.note(is_cut, "Skipped", "the end of a night that began before the file")
    if not is_kept.any():
        raise InputError(f"{table.path}: No sale is dated up to the last day. Check --last-day.")
    rows = rows.take(is_kept) if not is_kept.all() else rows
    if columns.lines:
        marks = [table.labels(name)[1] for name in table.include(titles.RECEIPT.among(layout.unused))]
        marks += [] if when.seconds is None else [when.seconds.astype(np.int64)]
        till.refuse_copies(table, rows, [each[is_kept] for each in marks])
        if when.seconds is not None:
            is_unfinished = till.is_unfinished(rows.days, when.seconds[is_kept], shops[is_kept])
            rows.numbers["unfinished"] = np.where(is_unfinished, 1.0, np.nan)
    if last_day is not None:
        rows.numbers["unfinished"] = np.where(rows.days == last_day, 0.0, np.nan)
    return rows, cut_day


def _numbered(keys: list[Key], codes: Integers, series: Series) -> Integers:
    """Each row's series. The commonest spelling of a name comes first, and so is the one that is shown."""
    counts = np.bincount(codes).tolist()
    order = sorted(range(len(keys)), key=lambda code: (-counts[code], keys[code]))
    numbers = series.numbers([tuple(label or _NO_LABEL for label in keys[code]) for code in order])
    return np.asarray(numbers[np.argsort(order)][codes])


def _read(layout: Layout, ordering: Ordering, when: Days, series: Integers, shops: Integers) -> Rows:
    """One for each row of the table, with its number there as `row`. `sold` is NaN where nothing was on sale."""
    table, columns = layout.table, layout.columns
    names = {role: name for role, name in columns.stock.items() if role != "sold_out"} | ordering.columns
    if columns.column:
        names = {"sold": columns.column[0], **names}
    numbers = {} if columns.column else {"sold": np.ones(len(series))}
    numbers |= read_amounts(table, names, may_be_negative=columns.lines)
    numbers["row"] = table.rows.astype(float)
    if columns.sold_out:
        numbers["sold_out"] = table.flags(columns.sold_out).astype(float)
    sold = numbers["sold"]
    is_blank = np.isnan(sold)
    if is_blank.any() and "stocked" not in numbers:
        if columns.lines and any(map(titles.names_a_product, layout.by_in_sheet)) and not (sold == 1).any():
            remedy = "If that means one unit, write 1. If not, leave such lines out with --exclude."
            is_bad = is_blank & (is_blank.mean() > 0.1) & _shares_a_day(when.days, series)
            refuse_rows(table, is_bad, names["sold"], f", like many other lines, and none has 1. {remedy}")
        is_till = columns.lines & _shares_a_day(when.days, series)
        is_zero = zeros_among_blanks(sold, when.days, series, shops, is_till)
        numbers["sold"] = np.where(table.note(is_zero, "Took an empty cell as 0 in", "no sale"), 0.0, sold)
    rows = Rows(when.days, series, numbers, read_features(table, {name: name for name in columns.features}))
    rows = prices.per_unit(table, rows, ordering.columns, columns.lines)
    if columns.lines:
        signs = [ordering.columns["price"]] if "price" in ordering.columns else []
        rows.numbers["sold"] = till.net_units(table, numbers["sold"], series, [*layout.unused, *signs])
    return rows


def _shares_a_day(days: Integers, series: Integers) -> np.ndarray:
    """For all rows alike: whether any two have one day and series."""
    keys = days * (series.max() + 1) + series
    return np.full(len(days), len(np.unique(keys)) < len(keys))


def _is_after(rows: Rows, last_day: int | None) -> np.ndarray:
    """Unless the user says, the sales end before any days to come that a formula has filled with zeros."""
    if last_day is not None:
        return np.asarray(rows.days > last_day)
    today = (date.today() - date(1970, 1, 1)).days
    if rows.days.max() <= today:
        return np.zeros(len(rows.days), bool)
    last_sale = rows.days[rows.numbers["sold"] > 0].max(initial=rows.days.min())
    return np.asarray(rows.days > last_sale)


def _cut_day(when: Days, is_kept: np.ndarray) -> int | None:
    """The first day, if all its lines are after midnight and other days follow."""
    days = when.days[is_kept]
    if when.seconds is None or not len(days) or days.min() == days.max():
        return None
    return int(days.min()) if (when.seconds[is_kept][days == days.min()] >= DAY).all() else None


def _sorted(rows: Rows, count: int) -> Rows:
    """By day and series, of which there are `count`. In place, since a copy would double the memory."""
    order = np.argsort(rows.days * count + rows.series, kind="stable")
    for columns in (rows.numbers, rows.features):
        for name in columns:
            columns[name] = columns[name][order]
    return rows._replace(days=rows.days[order], series=rows.series[order])


def _by_day_and_series(layout: Layout, rows: Rows, series: Series) -> Rows:
    is_first = np.r_[True, (rows.days[1:] != rows.days[:-1]) | (rows.series[1:] != rows.series[:-1])]
    if layout.columns.lines:
        return till.added_up(rows, np.flatnonzero(is_first))
    if is_first.all():
        return rows
    second = int(is_first.argmin())
    where = f" for {series.name(rows.series[second])}" if series.by else ""
    likely = [title for title in layout.unused if titles.names_a_series(title)]
    example = f", such as --by {','.join([*layout.by_in_sheet, *likely])}" if likely else ""
    numbers = rows.numbers["row"]
    raise InputError(
        f"{layout.table.path}: The date {date_of(rows.days[second])} is repeated{where}, in rows "
        f"{numbers[second - 1]:.0f} and {numbers[second]:.0f}. If the rows are different shops or products, name "
        f"those columns with --by{example}. If they are single sales, add --lines. Otherwise remove one."
    )


def _with_sell_outs(rows: Rows, table: Table, stocked: str | None) -> Rows:
    """An empty stock or left-over means that it did not sell out."""
    numbers = dict(rows.numbers)
    sold = numbers["sold"]
    if "left_over" in numbers:
        numbers["stocked"] = sold + numbers.pop("left_over")
    if "stocked" in numbers:
        left = numbers["stocked"] - sold
        left.round(9, out=left)  # a spreadsheet's 0.1 + 0.2 is not quite 0.3
        if stocked and (left < 0).any():
            first = (left < 0).argmax()
            raise InputError(
                f"{table.path}: In row {numbers['row'][first]:.0f}, {stocked!r} is {numbers['stocked'][first]:g}, but "
                f"{sold[first]:g} were sold. Correct the row; or, if the sales are the full demand, name that column "
                "with --ignore and not --stocked."
            )
        numbers["sold_out"] = np.fmax(numbers.get("sold_out", 0.0), left == 0)
    return rows._replace(numbers=numbers)
