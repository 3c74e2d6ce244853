"""What is known of the days to come: features, prices, closures and pre-orders."""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.columns import Columns, holds_flags, read_amounts, read_features, read_keys
from sidebandit.planning.sheets.days import date_column
from sidebandit.planning.sheets.omissions import fill_in
from sidebandit.planning.sheets.rows import NO_ROWS, Rows
from sidebandit.planning.sheets.series import Key, Series, nearest_label, shop_column
from sidebandit.planning.sheets.titles import Title
from sidebandit.tables.groups import date_columns, plain_label
from sidebandit.tables.history import Source, refuse_rows
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Table

_EFFECTS = {
    "closed": Title(r"^(is )?(closed|closure|shut|geschlossen|ruhetag|fermée?|fermeture|cerrado|chiuso|gesloten)$"),
    "open": Title(r"^(is )?(open|geöffnet|offen|ouverte?|abierto|aperto|geopend)$"),
    "preorders": Title(r"^(pre ?order(s|ed)?|vorbestell\w*|précommandes?|encargos?|prenotazioni)$"),
}


class Future(NamedTuple):
    path: str
    rows: Rows  # in the table's order; `series` holds each row's place among the keys, and the number `row` its number
    keys: list[Key]  # an empty label stands for any
    notes: list[str]


def read_future(
    source: Source,
    columns: Columns,
    prices: dict[str, str],
    dialect: Dialect,
    series: Series,
    constants: Mapping[str, str],
) -> Future:
    """Only the dates are needed. `constants` are the shops or products that all the sales have, by title."""
    known = [*series.by, *columns.features, *prices.values(), *_EFFECTS]
    table = _headed_by_any(source, ["date", *known], dialect)
    if not any(map(table.sample, range(len(table.header)))):
        return Future(str(table.path), NO_ROWS, [], [])
    date, unused = _loaded(table, [*known, *columns.ignore])
    fill_in(table, date)
    unused = [name for name in table.include(unused) if not table.is_empty(name).all()]
    by = _columns_of_series(table, series, unused)
    effects = _effects(table)
    unused = [name for name in unused if name not in by and name not in effects.values()]
    _refuse_misnamed(table, unused, [name for name in known if not table.has(name) and name not in effects], constants)
    features = [name for name in columns.features if table.has(name)]
    used = table.include([*filter(None, by), *effects.values(), *features, *filter(table.has, prices.values())])
    says_something = np.any([~table.is_empty(name) for name in used], axis=0) if used else False
    refuse_rows(table, table.is_empty(date) & says_something, date, ". Give the row its date.")
    table.skip(table.is_empty(date), f"no value for {date}")
    for name in [] if set(used) - set(by) else unused:
        if name in table.number_titles() or holds_flags(table, name):
            raise InputError(
                f"{table.path}: Its column {name!r} would have no effect. Title it 'closed', 'open' or 'preorders', "
                f"or like a column of --features or a price; or add --ignore {name!r}."
            )
    if unused:
        table.notes.append(f"These columns are not used: {listing(unused)}.")
    return _future(table, date, by, columns, prices)


def read_asked(source: Source, columns: Columns, prices: dict[str, str], dialect: Dialect, series: Series) -> Future:
    """Rows that are asked for must each name their series. Other columns are the user's own."""
    table = Table(source, series.by, dialect)
    date, _ = _loaded(table, series.by)
    for name in [date, *series.by]:
        refuse_rows(table, table.is_empty(name), name, ". Each row to plan needs its date and its series.")
    return _future(table, date, list(series.by), columns, prices)


def _headed_by_any(source: Source, names: list[str], dialect: Dialect) -> Table:
    """Most cells of a future are empty, so its header is told by a title and not by its width."""
    for name in names:
        with suppress(InputError):
            return Table(source, [name], dialect)
    return Table(source, [], dialect)


def _loaded(table: Table, known: list[str]) -> tuple[str, list[str]]:
    """The column of dates, and the titles that are not among the known ones."""
    if table.dialect.date_column and not table.has(table.dialect.date_column):
        table.dialect = replace(table.dialect, date_column=None)
    dated = date_columns(table)
    if not dated:
        raise InputError(f"{table.path}: No column of dates was found. Title one 'date'.")
    present = [name for name in known if table.has(name)]
    table.read([], [*dated, *present], names_in=[name for name in present if titles.names_a_series(name)])
    if len(dated) > 1 and any(Title(r"\b(to|until|end|bis|ende)\b").fits(name) for name in dated):
        raise InputError(f"{table.path}: {listing(dated)} look like a period. Give a row for each of its days.")
    taken = set(map(folded, [*dated, *known]))
    return date_column(table, dated), [name for name in table.header if name and folded(name) not in taken]


def _effects(table: Table) -> dict[str, str]:
    """By role, the title of each column of closures, openings and pre-orders."""
    return {role: name for role, kind in _EFFECTS.items() for name in kind.among(table.header)[:1]}


def _future(table: Table, date: str, by: list[str | None], columns: Columns, prices: dict[str, str]) -> Future:
    effects = _effects(table)
    amounts = {role: name for role, name in prices.items() if table.has(name)}
    if "preorders" in effects:
        amounts["preorders"] = effects.pop("preorders")
    features = {name: name for name in columns.features if table.has(name)}
    table.include([*amounts.values(), *effects.values(), *features])
    numbers = read_amounts(table, amounts) | {"row": table.rows.astype(float)}
    for role, name in effects.items():
        is_word = np.array([_EFFECTS[role].fits(text) for text in table.labels(name)[0]])[table.labels(name)[1]]
        is_yes = is_word if (is_word | table.is_empty(name)).all() else table.flags(name)
        numbers[role] = np.where(table.is_empty(name), np.nan, is_yes)
    if "open" in numbers:
        numbers["closed"] = np.fmax(numbers.get("closed", np.nan), 1 - numbers["open"])
    keys, codes = read_keys(table, by)
    days = table.times(date).astype("datetime64[D]").astype(np.int64)
    return Future(str(table.path), Rows(days, codes, numbers, read_features(table, features)), keys, table.notes)


def _columns_of_series(table: Table, series: Series, unused: list[str]) -> list[str | None]:
    """For each column of `by`: that of its title; or else the one with its labels, or with a title of its kind."""
    found: list[str | None] = []
    for place, name in enumerate(series.by):
        free = [each for each in unused if each not in found]
        labels = set(map(plain_label, series.labels(place)))
        fitting = [
            each
            for each in free
            if (titles.names_a_series(each) or each not in table.number_titles())
            and labels & set(map(plain_label, table.labels(each)[0]))
        ]
        if place == shop_column(series.by):
            fitting += titles.SHOP.among(free)
        elif len(series.by) - (shop_column(series.by) is not None) == 1:
            fitting += titles.PRODUCT_NAMES[0].among(free)
        found.append(name if table.has(name) else next(iter(fitting), None))
    return found


def _refuse_misnamed(table: Table, unused: list[str], missing: list[str], constants: Mapping[str, str]) -> None:
    """Columns that would narrow a row to one shop or product, or that nearly have the title of one that counts."""
    for name in unused:
        labels = set(map(plain_label, table.labels(name)[0])) - {""}
        if (titles.SHOP.fits(name) or titles.PRODUCT_NAMES[0].fits(name)) and not labels <= set(constants.values()):
            raise InputError(
                f"{table.path}: Its column {name!r} names shops or products that the sales are not split by, so each "
                f"row would count for all. Add that column of the sales to --by, or add --ignore {name!r}."
            )
        meant = nearest_label(name, missing) or next(
            (each for each in missing if len(name) > 3 and folded(name)[:5] == folded(each)[:5]), None
        )
        if meant:
            raise InputError(f"{table.path}: Its column {name!r} is not known. Did you mean {meant!r}? Retitle it.")
        if any(_EFFECTS["closed"].fits(label) for label in labels) and "closed" in missing:
            raise InputError(f"{table.path}: Its column {name!r} speaks of closures. Mark them in one titled 'closed'.")
