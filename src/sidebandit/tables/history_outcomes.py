"""A scenario's outcomes from a table's columns, as its `answers` and `columns` describe them.

An outcome that stayed hidden is -inf if it lay below the level in force, and inf if not.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Mask
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.description import AnswerForm
from sidebandit.tables.cells import FLAGS
from sidebandit.tables.groups import Grouping
from sidebandit.tables.guessing import confirm_guess, guess_column
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Table

_MOST_SEARCHED = 30  # columns, for a stock that was not named
_FEWEST_SELL_OUTS = 3
_OFTEN = 0.1  # of the rows
_NO_AMOUNT = ". Give an amount of 0 or more."
_RESULTS = {
    **{word: meaning for word, meaning in FLAGS.items() if word},  # an empty cell may be an auction still open
    **dict.fromkeys(["won", "win", "w", "sold", "filled"], True),
    **dict.fromkeys(["lost", "loss", "lose", "l", "unsold", "not sold", "unfilled"], False),
}


class OutcomeColumns(NamedTuple):
    """The titles that a user gave."""

    column: str | None = None  # of the outcomes
    stocked: str | None = None  # of the levels in force
    won: str | None = None
    second: str | None = None


class ReadOutcomes(NamedTuple):
    titles: list[str]
    outcomes: Floats
    levels: Floats | None


def read_amounts(table: Table, grouping: Grouping, named: OutcomeColumns, scenario: Scenario) -> ReadOutcomes:
    """Outcomes that their levels cut off. Unless their column is named, just one must be able to hold them."""
    stocked = named.stocked
    may_exceed = scenario.columns.may_exceed_level
    grouped = [*grouping.required, *grouping.optional]
    title = named.column or guess_column(table, [stocked, *grouped], is_sales=not may_exceed)
    titles = [title, stocked] if stocked else [title]
    if may_exceed and stocked:
        table.read([stocked, *grouping.required], [title, *grouping.optional])
        _skip_blank_outcomes(table, title, stocked)
    else:
        table.read([*titles, *grouping.required], grouping.optional)
    table.refuse_merged(titles)
    values = table.numbers(titles, may_be_infinite=bool(stocked))
    outcomes = values[:, 0]
    levels = values[:, 1] if stocked else None

    if not named.column:
        confirm_guess(table, title, outcomes)
    if not scenario.columns.may_be_negative:
        for each, amounts in zip(titles, values.T, strict=True):
            table.refuse(amounts < 0, each, _NO_AMOUNT)
    if not may_exceed:
        if levels is None:
            _refuse_unnamed_stock(table, title, outcomes, grouped)
        else:
            _refuse_oversold(table, title, outcomes, levels)
    return ReadOutcomes([title], outcomes, levels)


def _skip_blank_outcomes(table: Table, title: str, stocked: str) -> None:
    """Many logs leave a job that was cut off without a value. To skip just those would make every cap look enough."""
    outcomes, levels = table.numbers([title, stocked], may_be_blank=True, may_be_infinite=True).T
    is_blank = np.isnan(outcomes)
    if not (np.isinf(outcomes) | (outcomes >= levels)).any():
        remedy = "If the round was cut off, write inf there. If it was only not measured, delete the row."
        table.refuse(is_blank, title, f", and no row shows a cut-off. {remedy}")
    table.skip(is_blank, f"no value for {title}")


def _refuse_oversold(table: Table, title: str, sales: Floats, stocks: Floats) -> None:
    is_oversold = (sales > stocks) & np.isfinite(sales)
    fault = Message(
        ", but only {stock:g} were stocked. Correct the row, or leave out `stocked` if the column holds the full "
        "demand.",
        stock=stocks[is_oversold.argmax()],
    )
    table.refuse(is_oversold, title, fault)


def _refuse_unnamed_stock(table: Table, title: str, sales: Floats, used: Sequence[str]) -> None:
    """A column that the sales often reach and never pass is the stock, without which sell-outs pass for demand."""
    taken = set(map(folded, [title, *used]))
    others = [other for other in table.number_titles() if folded(other) not in taken]
    for other in table.include(others[:_MOST_SEARCHED]):
        try:
            amounts = table.numbers([other], may_be_blank=True)[:, 0]
        except InputError:
            continue
        sell_outs = np.sum((sales == amounts) & (sales > 0))
        is_often = sell_outs >= max(_FEWEST_SELL_OUTS, _OFTEN * len(sales))
        if is_often and (sales < amounts).any() and not (sales > amounts).any():
            fault = f"{title!r} reaches {other!r} in {sell_outs:,} rows and never passes it, as sales do their stock."
            remedy = Message(
                "If {other!r} is the stock, name it with `stocked`. If it is the demand, name it with `column`. "
                "Otherwise delete it.",
                other=other,
            )
            raise InputError(f"{table.path}: {fault} " + remedy)


def read_auctions(table: Table, grouping: Grouping, named: OutcomeColumns, scenario: Scenario) -> ReadOutcomes:
    """Rounds that were won or lost, with the price that decided them where it was shown.

    No row is skipped for an empty price: prices are hidden by how they lay, so that would bias the answer.
    """
    price, level, won, second = named
    if not price and not won:
        price = guess_column(table, [*named, *grouping.required, *grouping.optional], is_sales=False)
    titles = [title for title in (price, won, second) if title]
    table.read([level, *grouping.required] if level else grouping.required, [*titles, *grouping.optional])
    table.refuse_merged([title for title in (price, second) if title])
    prices, levels, seconds = _amounts(table, [price, level, second])
    if price and not named.column:
        confirm_guess(table, price, prices)

    if level:
        table.refuse(np.isinf(levels), level, _NO_AMOUNT)
        if won:
            is_below = _wins(table, won) == scenario.answers.wins_below
        else:
            assert price is not None
            is_below = _sides(table, price, prices, levels, scenario.answers)
        prices = _with_hidden(table, price, prices, levels, is_below, scenario)
    elif price:
        fault = Message(
            ", and a hidden price cannot be left out. Name the column of the {level} in force with `stocked`.",
            level=scenario.wording.level,
        )
        table.refuse(~np.isfinite(prices), price, fault)
    if second:
        prices = np.c_[prices, _second_bids(table, second, seconds, prices, has_reserves=bool(level))]
    return ReadOutcomes(titles, prices, levels if level else None)


def _amounts(table: Table, titles: list[str | None]) -> list[Floats]:
    """NaN for an empty cell, and for a column that is not given."""
    given = [title for title in titles if title]
    found = dict(zip(given, table.numbers(given, may_be_blank=True, may_be_infinite=True).T, strict=True))
    for title, values in found.items():
        table.refuse(np.isfinite(values) & (values < 0), title, _NO_AMOUNT)
    return [found[title] if title else np.full(len(table.rows), np.nan) for title in titles]


def _wins(table: Table, title: str) -> Mask:
    texts, codes = table.labels(title)
    meanings = [_RESULTS.get(text.casefold()) for text in texts]
    is_unknown = np.array([meaning is None for meaning in meanings])[codes]
    table.refuse(is_unknown, title, ". Write won or lost, yes or no, or 1 or 0, in every row.")
    return np.array(meanings, bool)[codes]


def _sides(table: Table, title: str, prices: Floats, levels: Floats, answers: AnswerForm) -> Mask:
    """Without a column of results: whether each price lay below its level. Empty ones lie where no shown one does."""
    is_empty = np.isnan(prices)
    is_below = prices < levels
    remedy = Message("Name the column that tells with `won`.")
    if not is_empty.any():
        if answers.wins_below and not is_below.any():
            fault = ", as is the bid, and no row shows a win. That may be a tie, or the price paid for a win. "
            table.refuse(prices == levels, title, fault + remedy)
        return is_below

    shown_below = is_below[~is_empty]
    is_one_sided = shown_below.any() != (~shown_below).any()
    may_be_prices_paid = answers.wins_below and (prices[~is_empty] == levels[~is_empty]).all()
    if not is_one_sided or may_be_prices_paid:
        won, lost = (answers.way_of(answers.outcomes[field]).words for field in ("won", "lost"))
        table.refuse(is_empty, title, f", which could mean {won} or {lost}. " + remedy)
    hidden = np.inf if shown_below.any() else -np.inf
    taken = f"as {answers.way_of(hidden).words}, since all others were {answers.way_of(-hidden).words}"
    table.notes.append(
        f"Took the rows with no {title!r} ({is_empty.sum():,}) {taken}. "
        + Message("If that is wrong, name a column of results with `won`.")
    )
    return np.where(is_empty, hidden < 0, is_below)


def _with_hidden(
    table: Table, title: str | None, prices: Floats, levels: Floats, is_below: Mask, scenario: Scenario
) -> Floats:
    """A log of prices paid repeats one's own level where the other side's price stayed hidden."""
    is_own = prices == levels
    if scenario.answers.wins_below:
        is_own &= is_below
    elif (np.isfinite(prices) & (prices > levels)).any():
        is_own[:] = False
    is_hidden = np.isnan(prices) | is_own
    if title:
        rule = scenario.columns.winning_rule
        fault = f", which does not fit that row's result. {rule}. Leave a price that was not shown empty."
        table.refuse(~is_hidden & ((prices < levels) != is_below), title, fault)
    return np.where(is_hidden, np.where(is_below, -np.inf, np.inf), prices)


def _second_bids(table: Table, title: str, seconds: Floats, highest: Floats, has_reserves: bool) -> Floats:
    table.refuse((seconds > highest) | (seconds == np.inf), title, ", above the highest bid. Correct the row.")
    is_empty = np.isnan(seconds)
    if is_empty.any():
        meaning = "a second bid below the reserve" if has_reserves else "a single bidder"
        table.notes.append(f"Took the rows with no {title!r} ({is_empty.sum():,}) to have had {meaning}.")
    return np.where(is_empty, -np.inf if has_reserves else 0.0, seconds)
