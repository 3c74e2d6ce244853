"""Prices and costs from a sheet's columns, for one unit each."""

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.ordering import PRICES, Ordering
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.sheets.series import Series
from sidebandit.tables.table import Table

_FAR = 5  # times the usual price, or that fraction of it: a slipped decimal point
_RECENT = 8  # rows of a series that show its usual price


def per_unit(table: Table, rows: Rows, names: dict[str, str], is_till: bool) -> Rows:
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
        if "stocked" in numbers or "left_over" in numbers:
            divisors["the stock"] = numbers["stocked"] if "stocked" in numbers else sold + numbers["left_over"]
        shares = {words: _divided(amounts, each) for words, each in divisors.items()}
        words = min(shares, key=lambda each: _scatter(shares[each], rows.series))
        as_total, as_written = _scatter(shares[words], rows.series), _scatter(amounts, rows.series)
        is_tie = np.isclose(as_total, as_written)
        if (titles.OF_A_WHOLE_LINE.fits(name) if is_tie else as_total < as_written / 2) and (sold > 1).any():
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


def checked(table: Table, rows: Rows, ordering: Ordering, series: Series) -> Rows:
    """The latest prices set the orders. A lone odd one is passed over; if most series do not pay, all are refused.

    The rows are sorted by day.
    """
    if not ordering.columns.keys() & {"price", "cost"}:
        return rows
    typed = dict(zip(PRICES, ordering.prices, strict=True))
    given = pd.DataFrame({role: rows.numbers.get(role, typed[role]) for role in ("price", "cost")})
    recent = given.dropna().groupby(pd.Series(rows.series)).tail(_RECENT)
    by_series = recent.groupby(rows.series[recent.index])
    usual, latest = by_series.median(), by_series.tail(1)
    usual = usual.loc[rows.series[latest.index]].set_axis(latest.index)
    is_loss = usual["price"] <= usual["cost"]
    if len(is_loss) and 2 * is_loss.sum() >= len(is_loss):
        place = min(is_loss.index[is_loss], key=lambda each: rows.numbers["row"][each])
        where = f" for {series.name(rows.series[place])}" if series.by else ""
        raise InputError(
            f"{table.path}: In row {rows.numbers['row'][place]:.0f}, the price{where} is {usual['price'][place]:g} and "
            f"the cost {usual['cost'][place]:g}, so nothing pays. Were --price and --cost swapped?"
        )
    is_far = ((latest > _FAR * usual) | (_FAR * latest < usual)).any(axis=1)
    odd = latest.index[is_far | ((latest["price"] <= latest["cost"]) & ~is_loss)]
    table.note(np.isin(table.rows, rows.numbers["row"][odd]), "Kept the earlier prices in", "far from the usual ones")
    is_odd = np.isin(np.arange(len(rows.days)), odd)
    kept = {role: np.where(is_odd, np.nan, rows.numbers[role]) for role in ordering.columns}
    return rows._replace(numbers=rows.numbers | kept)
