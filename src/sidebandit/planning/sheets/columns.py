"""Which column of a table is what, and the columns that every table of days has."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.sheets.series import Key
from sidebandit.tables import cells
from sidebandit.tables.groups import date_columns
from sidebandit.tables.history import refuse_rows
from sidebandit.tables.table import Table

MOST_FEATURES = 30  # each label of a feature in words counts as one
LARGEST_AMOUNT = 1e12


class Columns(NamedTuple):
    """Names as in `Planner`."""

    column: str | None = None
    stocked: str | None = None
    left_over: str | None = None
    sold_out: str | None = None
    by: Sequence[str] = ()
    features: Sequence[str] = ()
    lines: bool = False


def date_column(table: Table) -> str:
    if len(dated := date_columns(table)) != 1:
        found = f"Several columns hold dates: {listing(dated)}" if dated else "No column of dates was found"
        raise InputError(f"{table.path}: {found}. Name one with --date-column.")
    return dated[0]


def read_days(table: Table, name: str) -> Integers:
    return table.times(name).astype("datetime64[D]").astype(np.int64)


def read_keys(table: Table, by: Sequence[str]) -> tuple[list[Key], Integers]:
    """The different combinations of labels, and each row's among them. A column that is not there has empty ones."""
    import pandas as pd

    keys: list[Key] = [()]
    codes = np.zeros(len(table.rows), np.int64)
    for name in by:
        texts, places = table.labels(name) if table.has(name) else ([""], 0)
        codes, pairs = pd.factorize(codes * len(texts) + places)
        keys = [(*keys[pair // len(texts)], texts[pair % len(texts)]) for pair in pairs.tolist()]
    return keys, codes


def read_amounts(table: Table, names: dict[str, str], may_be_negative: bool = False) -> dict[str, Floats]:
    """`names` leads from a role to its column. An empty cell is NaN."""
    if not names:
        return {}
    columns = table.numbers(list(names.values()), may_be_blank=True, may_be_infinite="stocked" in names).T
    amounts = dict(zip(names, columns, strict=True))
    for role, values in amounts.items():
        if role == "stocked":
            values[values == np.inf] = np.nan  # no limit, like an empty cell
        refuse_rows(table, np.abs(values) > LARGEST_AMOUNT, names[role], ". Give an amount up to 1e12.")
        if role != "salvage" and not (role == "sold" and may_be_negative):
            remedy = " If the rows are a till's lines, with refunds, add --lines." if role == "sold" else ""
            refuse_rows(table, values < 0, names[role], f". Give an amount of 0 or more.{remedy}")
    return amounts


def read_features(table: Table, names: Sequence[str]) -> dict[str, Floats]:
    """Numbers stay numbers, yes and no become 1 and 0, and other words give a flag each. A gap is NaN."""
    features = {}
    for name in names:
        texts, codes = ([], 0) if name in table.number_titles() else table.labels(name)
        words = sorted({text.casefold() for text in texts} - set(cells.FLAGS))
        if not texts or (words and all(map(cells.is_number, words))):
            features[name] = table.numbers([name], may_be_blank=True)[:, 0].clip(-LARGEST_AMOUNT, LARGEST_AMOUNT)
            continue
        if len(words) > MOST_FEATURES:
            raise _too_many(table, f"The feature {name!r} has {len(words):,} different labels")
        folded = np.array([text.casefold() for text in texts], object)
        features[name] = np.array([cells.FLAGS.get(text, np.nan) if text else np.nan for text in folded], float)[codes]
        features |= {f"{name}: {word}": np.where(folded == "", np.nan, folded == word)[codes] for word in words}
    if len(features) > MOST_FEATURES + len(names):
        raise _too_many(table, f"The features have {len(features):,} columns and labels")
    return features


def _too_many(table: Table, what: str) -> InputError:
    return InputError(f"{table.path}: {what}; the limit is {MOST_FEATURES}. Use fewer, or a yes-or-no column.")
