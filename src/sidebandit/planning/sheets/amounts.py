"""The numbers on a sheet's rows: amounts, the model's features, and prices for one unit."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from sidebandit.messages import Message, about
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.ordering import PRICES, Ordering
from sidebandit.planning.sheets.rows import Named, Rows
from sidebandit.planning.sheets.series import Series
from sidebandit.tables import titles
from sidebandit.tables.cells import FLAGS
from sidebandit.tables.features import read_feature
from sidebandit.tables.labels import plain_label
from sidebandit.tables.table import Table

MOST_FEATURES = 30  # each word of a feature counts as one
_LARGEST = 1e12
_FAR = 5  # times the usual price, or that fraction of it: a misplaced decimal point
_RECENT = 8  # rows of a series that show its usual price


def read_amounts(table: Table, names: dict[str, str], is_till: bool = False) -> Named:
    """`names` leads from a role to its column. An empty cell is NaN. A till's refunds may be negative."""
    if not names:
        return {}
    table.refuse_merged([name for role, name in names.items() if role not in PRICES])
    columns = table.numbers(list(names.values()), may_be_blank=True, may_be_infinite="stocked" in names).T
    amounts = dict(zip(names, columns, strict=True))
    signed = {"sold", *PRICES} if is_till else {"salvage"}
    for role, values in amounts.items():
        if role == "stocked":
            values[values == np.inf] = np.nan  # no limit, like an empty cell
        is_huge = (values > _LARGEST) | (values < -_LARGEST)
        table.refuse(is_huge, names[role], ". That is too large for an amount: check the cell.")
        if role not in signed:
            remedy = (
                Message(" If the rows are a till's lines, with refunds, set `lines=True`.") if role == "sold" else ""
            )
            if role == "left_over":
                remedy = " If the shelf was empty, write 0; if it was not counted, leave the cell empty."
            table.refuse(values < 0, names[role], ". Give an amount of 0 or more." + remedy)
    return amounts


def encode_features(table: Table, names: Sequence[str]) -> Named:
    """Numbers stay numbers, yes and no become 1 and 0, and each other word gets an indicator. A gap is NaN."""
    features = {}
    count = 0
    for name in names:
        column = read_feature(table, name)
        plain = list(map(plain_label, column.words))
        words = sorted(set(plain) - set(FLAGS))
        if count + max(1, len(words)) > MOST_FEATURES:
            fault = f"The feature {name!r} has {len(words):,} different labels"
            if count >= MOST_FEATURES / 2:
                fault = "The features have too many columns and labels"
            raise table.error(about("features", f"{fault}; the limit is {MOST_FEATURES} in all. Use fewer."))
        count += max(1, len(words))
        if not plain:
            features[name] = column.numbers.clip(-_LARGEST, _LARGEST)
            continue
        by_word = {name: [FLAGS.get(text, np.nan) for text in plain]}
        by_word |= {f"{name}: {word}": [text == word for text in plain] for word in words}
        features |= {key: np.array([*values, np.nan])[column.codes] for key, values in by_word.items()}
    return features


def with_unit_prices(table: Table, rows: Rows, names: dict[str, str], is_till: bool, keeps: bool) -> Rows:
    """A column that rises with the units holds totals, and is divided by them."""
    if not names:
        return rows
    numbers = dict(rows.numbers)
    sold = np.abs(numbers["sold"])
    for role, name in names.items():
        amounts = numbers[role] if role == "salvage" else np.abs(numbers[role])
        if role != "salvage":  # what a till or a formula writes for a gift, or where nothing was sold
            amounts = np.where((amounts == 0) & (is_till | (sold == 0)), np.nan, amounts)
        divisors = {"the units sold": sold}
        if not keeps and ("stocked" in numbers or "left_over" in numbers):
            divisors["the stock"] = numbers["stocked"] if "stocked" in numbers else sold + numbers["left_over"]
        shares = {words: _divided(amounts, each) for words, each in divisors.items()}
        words = min(shares, key=lambda each: _scatter(shares[each], rows.series))
        as_total = _scatter(shares[words], rows.series)
        as_written = _scatter(amounts, rows.series)
        is_tie = np.isclose(as_total, as_written)
        holds_totals = titles.OF_A_WHOLE_LINE.fits(name) if is_tie else as_total < as_written / 2
        if holds_totals and (sold > 1).any():
            amounts = shares[words]
            table.notes.append(f"The column {name!r} holds totals, so it was divided by {words}.")
        numbers[role] = amounts
    return rows._replace(numbers=numbers)


def _divided(amounts: Floats, units: Floats) -> Floats:
    return np.asarray(np.divide(amounts, units, out=np.full(len(units), np.nan), where=units > 0).round(9))


def _scatter(amounts: Floats, series: Integers) -> float:
    """The mean distance from the series' median, on the scale of logarithms."""
    logs = pd.Series(np.log(np.where(amounts > 0, amounts, np.nan)))
    distances = (logs - logs.groupby(series).transform("median")).abs()
    return float(distances.mean()) if distances.count() else np.inf


def with_checked_prices(table: Table, rows: Rows, ordering: Ordering, series: Series) -> Rows:
    """The latest prices set the orders. A lone odd one is passed over; if most series do not pay, all are refused.

    The rows are sorted by day.
    """
    if not ordering.columns.keys() & {"price", "cost"}:
        return rows
    typed = dict(zip(PRICES, ordering.prices, strict=True))
    given = pd.DataFrame({role: rows.numbers.get(role, typed[role]) for role in ("price", "cost")})
    recent = given.dropna().groupby(pd.Series(rows.series)).tail(_RECENT)
    by_series = recent.groupby(rows.series[recent.index])
    usual = by_series.median()
    latest = by_series.tail(1)
    usual = usual.loc[rows.series[latest.index]].set_axis(latest.index)
    is_loss = usual["price"] <= usual["cost"]
    if len(is_loss) and 2 * is_loss.sum() >= len(is_loss):
        place = min(is_loss.index[is_loss], key=lambda each: rows.numbers["row"][each])
        where = series.for_name(rows.series[place])
        raise table.error(
            f"In row {rows.numbers['row'][place]:.0f}, the price{where} is {usual['price'][place]:g} and "
            f"the cost {usual['cost'][place]:g}, so nothing pays. " + Message("Were `price` and `cost` swapped?")
        )
    is_far = ((latest > _FAR * usual) | (_FAR * latest < usual)).any(axis=1)
    odd = latest.index[is_far | ((latest["price"] <= latest["cost"]) & ~is_loss)]
    table.note(np.isin(table.rows, rows.numbers["row"][odd]), "Kept the earlier prices in", "far from the usual ones")
    is_odd = np.isin(np.arange(len(rows.days)), odd)
    kept = {role: np.where(is_odd, np.nan, rows.numbers[role]) for role in ordering.columns}
    return rows._replace(numbers=rows.numbers | kept)
