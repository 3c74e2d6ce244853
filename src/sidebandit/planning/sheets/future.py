"""What is known of the days to come: features, prices, closures and pre-orders."""

import re
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.planning.sheets.columns import Columns, date_column, read_amounts, read_days, read_features, read_keys
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.sheets.series import Key, Series
from sidebandit.tables.history import Source
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Table


class Future(NamedTuple):
    rows: Rows  # in the table's order; `series` holds each row's place among the keys
    keys: list[Key]  # an empty label stands for any
    notes: list[str]
    unused: list[str]  # columns


def read_future(source: Source, columns: Columns, prices: dict[str, str], dialect: Dialect, is_asked: bool) -> Future:
    """Only the dates are needed; but rows that are asked for must each name their series."""
    known = ["date", *columns.by, *columns.features, *prices.values(), "closed", "open", "preorders"]
    table = Table(source, columns.by, dialect) if is_asked else _headed_by_any(source, known, dialect)
    if dialect.date_column and not table.has(dialect.date_column):
        table.dialect = replace(dialect, date_column=None)
    date, titles = date_column(table), {re.sub(r"[-_\s]", "", title.casefold()): title for title in table.header}
    preorders = titles.get("preorders") or titles.get("preorder") or titles.get("preordered")
    amounts = {role: name for role, name in (prices | {"preorders": preorders}).items() if name and table.has(name)}
    by, features = ([name for name in names if table.has(name)] for names in (columns.by, columns.features))
    flags = {role: titles[role] for role in ("closed", "open") if role in titles}
    table.read([date, *by] if is_asked else [date], used := [*by, *amounts.values(), *features, *flags.values()])
    numbers = read_amounts(table, amounts)
    for role, name in flags.items():
        texts, codes = table.labels(name)
        numbers[role] = np.where(np.array(texts)[codes] == "", np.nan, table.flags(name))
    if "open" in numbers:
        numbers["closed"] = np.fmax(numbers.get("closed", np.nan), 1 - numbers["open"])
    keys, codes = read_keys(table, columns.by)
    unused = [title for title in table.header if title and folded(title) not in map(folded, [date, *used])]
    return Future(
        Rows(read_days(table, date), codes, numbers, read_features(table, features)), keys, table.notes, unused
    )


def _headed_by_any(source: Source, titles: list[str], dialect: Dialect) -> Table:
    """Most cells of a future are empty, so its header is told by a title and not by its width."""
    for title in titles:
        with suppress(InputError):
            return Table(source, [title], dialect)
    return Table(source, [], dialect)


def for_each_series(future: Future, series: Series) -> Rows:
    """A row for each day and series that the future speaks of. Where rows overlap, the narrower one counts.

    Pre-orders add up. A key without an empty label may name a new series, and sets the number `named` to 1.
    """
    full = [key for key in future.keys if all(key)]
    numbers = dict(zip(full, series.numbers(full)[:, None], strict=True))
    members = [numbers[key] if all(key) else series.matching(key) for key in future.keys]
    if unknown := [
        " / ".join(filter(None, key)) for key, each in zip(future.keys, members, strict=True) if not len(each)
    ]:
        raise InputError(
            f"The future names {listing(unknown)}, which the sales do not. Correct it, or name a series in full."
        )
    widths = np.array([key.count("") for key in future.keys])
    rows = future.rows.take(np.argsort(-widths[future.rows.series], kind="stable"))
    rows.numbers["named"] = (widths[rows.series] == 0).astype(float)
    chosen = [members[place] for place in rows.series.tolist()]
    if ((rows.numbers.get("preorders", 0.0) > 0) & (np.array(list(map(len, chosen))) > 1)).any():
        raise InputError(f"A pre-order in the future fits several series. Give its {listing(series.by)}.")
    rows = rows.take(np.repeat(np.arange(len(chosen)), list(map(len, chosen))))._replace(series=np.concatenate(chosen))
    _, first, places = np.unique(rows.days * len(series) + rows.series, return_index=True, return_inverse=True)
    joined = rows.take(first)
    for part, target in zip(rows[2:], joined[2:], strict=True):
        for name, values in part.items():
            is_given = ~np.isnan(values)
            target[name][places[is_given]] = values[is_given]
    if "preorders" in rows.numbers:
        joined.numbers["preorders"] = np.bincount(places, np.nan_to_num(rows.numbers["preorders"])).astype(float)
    return joined
