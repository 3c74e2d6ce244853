"""A log of auctions. A price that stayed hidden is -inf if it lay below the level in force, and inf if not."""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.tables.cells import FLAGS
from sidebandit.tables.groups import By, Grouping
from sidebandit.tables.guessing import confirm_guess, guess_column
from sidebandit.tables.history import History, Source, refuse_rows
from sidebandit.tables.table import Dialect, Table

_RESULTS = {
    **{word: meaning for word, meaning in FLAGS.items() if word},  # an empty cell may be an auction still open
    **dict.fromkeys(["won", "win", "w", "sold", "filled"], True),
    **dict.fromkeys(["lost", "loss", "lose", "l", "unsold", "not sold", "unfilled"], False),
}


class AuctionColumns(NamedTuple):
    price: str | None  # the best rival's, or the highest bid
    level: str | None  # the bid or the reserve in force
    won: str | None  # or sold
    second: str | None


def read_auctions(
    source: Source, columns: AuctionColumns, by: By, dialect: Dialect, is_bid: bool, features: By = None
) -> History:
    """No row is skipped for an empty price: prices are hidden by how they lay, so that would bias the answer."""
    table = Table(source, [name for name in columns if name], dialect)
    grouping, (price, level, won, second) = Grouping(table, by, features), columns
    if not price and not won:
        price = guess_column(table, [*columns, *grouping.required, *grouping.optional], is_sales=False)
    named = [name for name in (price, won, second) if name]
    table.read([*filter(None, [level]), *grouping.required], [*named, *grouping.optional])
    table.refuse_merged([name for name in (price, second) if name])
    prices, levels, seconds = _amounts(table, [price, level, second])
    if price and not columns.price:
        confirm_guess(table, price, prices)
    if level:
        refuse_rows(table, np.isinf(levels), level, ". Give an amount of 0 or more.")
        if won:
            is_below = _flags(table, won) == is_bid
        else:
            assert price is not None
            is_below = _sides(table, price, prices, levels, is_bid)
        prices = _with_hidden(table, price, prices, levels, is_below, is_bid)
    elif price:
        remedy = "Name the column of the bid or reserve in force with --stocked."
        refuse_rows(table, ~np.isfinite(prices), price, f", and a hidden price cannot be left out. {remedy}")
    if second:
        prices = np.c_[prices, _second_bids(table, second, seconds, prices, bool(level))]
    return History.of(table, grouping, named, prices, levels if level else None)._replace(is_clipped=False)


def _amounts(table: Table, names: list[str | None]) -> list[Floats]:
    """NaN for an empty cell, and for a column that is not given."""
    given = [name for name in names if name]
    found = dict(zip(given, table.numbers(given, may_be_blank=True, may_be_infinite=True).T, strict=True))
    for name, values in found.items():
        refuse_rows(table, np.isfinite(values) & (values < 0), name, ". Give an amount of 0 or more.")
    return [found[name] if name else np.full(len(table.rows), np.nan) for name in names]


def _flags(table: Table, name: str) -> Mask:
    texts, codes = table.labels(name)
    meanings = [_RESULTS.get(text.casefold()) for text in texts]
    is_unknown = np.array([meaning is None for meaning in meanings])[codes]
    refuse_rows(table, is_unknown, name, ". Write won or lost, yes or no, or 1 or 0, in every row.")
    return np.array(meanings, bool)[codes]


def _sides(table: Table, name: str, prices: Floats, levels: Floats, is_bid: bool) -> Mask:
    """Without a column of results: whether each price lay below its level. Empty ones lie where no shown one does."""
    is_empty, is_below = np.isnan(prices), prices < levels
    remedy = "Name the column that tells with --won."
    if is_bid and not is_empty.any() and not is_below.any():
        doubt = ", as is the bid, and no row shows a win. That may be a tie, or the price paid for a win."
        refuse_rows(table, prices == levels, name, f"{doubt} {remedy}")
    if not is_empty.any():
        return is_below
    shown = is_below[~is_empty]
    if shown.any() == (~shown).any() or (is_bid and (prices[~is_empty] == levels[~is_empty]).all()):
        doubt = f", which could mean {'won or lost' if is_bid else 'sold or unsold'}."
        refuse_rows(table, is_empty, name, f"{doubt} {remedy}")
    are_below = not shown.any()
    taken, other = (("lost", "won") if is_bid else ("sold", "unsold"))[:: -1 if are_below else 1]
    table.notes.append(
        f"Took the rows with no {name!r} ({is_empty.sum():,}) as {taken}, since all others were {other}. "
        "If that is wrong, name a column of results with --won."
    )
    return np.where(is_empty, are_below, is_below)


def _with_hidden(
    table: Table, name: str | None, prices: Floats, levels: Floats, is_below: Mask, is_bid: bool
) -> Floats:
    """A log of prices paid repeats one's own level where the other side's price stayed hidden."""
    is_own = prices == levels
    if is_bid:
        is_own &= is_below
    elif (np.isfinite(prices) & (prices > levels)).any():
        is_own[:] = False
    is_hidden = np.isnan(prices) | is_own
    if name:
        rule = "A bid wins if it is above the price" if is_bid else "It sells if the highest bid reaches the reserve"
        fault = f", which does not fit that row's result. {rule}. Leave a price that was not shown empty."
        refuse_rows(table, ~is_hidden & ((prices < levels) != is_below), name, fault)
    return np.where(is_hidden, np.where(is_below, -np.inf, np.inf), prices)


def _second_bids(table: Table, name: str, seconds: Floats, highest: Floats, has_reserves: bool) -> Floats:
    refuse_rows(table, (seconds > highest) | (seconds == np.inf), name, ", above the highest bid. Correct the row.")
    if (is_empty := np.isnan(seconds)).any():
        meaning = "a second bid below the reserve" if has_reserves else "a single bidder"
        table.notes.append(f"Took the rows with no {name!r} ({is_empty.sum():,}) to have had {meaning}.")
    return np.where(is_empty, -np.inf if has_reserves else 0.0, seconds)
