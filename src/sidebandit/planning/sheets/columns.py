"""Which column of a table is what, and the columns that every table of days has."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.sheets.series import Key
from sidebandit.tables import cells
from sidebandit.tables.groups import plain_label
from sidebandit.tables.history import refuse_rows
from sidebandit.tables.table import Table

MOST_FEATURES = 30  # each label of a feature in words counts as one
LARGEST_AMOUNT = 1e12


class Columns(NamedTuple):
    """How to read a sheet of sales, with the names of `Planner`'s arguments."""

    column: Sequence[str] = ()  # of the sales; several for a column per product
    stocked: str | None = None
    left_over: str | None = None
    sold_out: str | None = None
    by: Sequence[str] = ()
    features: Sequence[str] = ()
    lines: bool = False
    exclude: Mapping[str, Sequence[str]] = {}
    ignore: Sequence[str] = ()
    day_ends: str | None = None
    timezone: str | None = None

    @property
    def stock(self) -> dict[str, str]:
        """The columns that show sell-outs, by role."""
        given = {"stocked": self.stocked, "left_over": self.left_over, "sold_out": self.sold_out}
        return {role: name for role, name in given.items() if name}

    @property
    def titles(self) -> list[str]:
        """Of all columns whose cells go into the plan."""
        return [*self.column, *self.stock.values(), *self.by, *self.features]


def read_keys(table: Table, by: Sequence[str | None]) -> tuple[list[Key], Integers]:
    """The different combinations of labels, and each row's among them. In place of a column, None gives empty ones."""
    keys: list[Key] = [()]
    codes = np.zeros(len(table.rows), np.int64)
    for name in by:
        texts, places = table.labels(name) if name else ([""], 0)
        codes, pairs = pd.factorize(codes * len(texts) + places)
        keys = [(*keys[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs.tolist()]
    return keys, codes


def read_amounts(table: Table, names: dict[str, str], may_be_negative: bool = False) -> dict[str, Floats]:
    """`names` leads from a role to its column. An empty cell is NaN. A till's refunds `may_be_negative`."""
    if not names:
        return {}
    table.refuse_merged([name for role, name in names.items() if role not in ("price", "cost", "salvage")])
    columns = table.numbers(list(names.values()), may_be_blank=True, may_be_infinite="stocked" in names).T
    amounts = dict(zip(names, columns, strict=True))
    signed = {"salvage", "sold", "price", "cost"} if may_be_negative else {"salvage"}
    for role, values in amounts.items():
        if role == "stocked":
            values[values == np.inf] = np.nan  # no limit, like an empty cell
        is_huge = np.abs(values) > LARGEST_AMOUNT
        refuse_rows(table, is_huge, names[role], ". That is too large for an amount: check the cell.")
        if role not in signed:
            remedy = " If the rows are a till's lines, with refunds, add --lines." if role == "sold" else ""
            refuse_rows(table, values < 0, names[role], f". Give an amount of 0 or more.{remedy}")
    return amounts


def numbers_if_any(table: Table, name: str) -> Floats | None:
    """A column that the user did not name need not be readable."""
    try:
        return table.numbers([name], may_be_blank=True, may_be_infinite=True)[:, 0]
    except InputError:
        return None


def holds_flags(table: Table, name: str) -> bool:
    return all(text.casefold() in cells.FLAGS for text in table.labels(name)[0])


def read_features(table: Table, names: Mapping[str, str]) -> dict[str, Floats]:
    """Numbers stay numbers, yes and no become 1 and 0, and other words give a flag each. A gap is NaN.

    `names` leads from a feature to its column.
    """
    features, count = {}, 0
    for name, title in names.items():
        texts, codes = ([], 0) if title in table.number_titles() else table.labels(title)
        plain = np.array([plain_label(text) for text in texts], object)
        words = sorted(set(plain) - set(cells.FLAGS))
        is_number = not texts or (bool(words) and all(map(cells.is_number, words)))
        count += 1 if is_number else max(1, len(words))
        if count > MOST_FEATURES:
            what = f"The feature {name!r} has {len(words):,} different labels"
            what = what if count - len(words) < MOST_FEATURES / 2 else "The features have too many columns and labels"
            raise InputError(f"{table.path}: {what}; the limit is {MOST_FEATURES} in all. Use fewer.")
        if is_number:
            features[name] = table.numbers([title], may_be_blank=True)[:, 0].clip(-LARGEST_AMOUNT, LARGEST_AMOUNT)
            continue
        features[name] = np.array([cells.FLAGS.get(text, np.nan) if text else np.nan for text in plain], float)[codes]
        features |= {f"{name}: {word}": np.where(plain == "", np.nan, plain == word)[codes] for word in words}
    return features
