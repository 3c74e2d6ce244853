"""The order sheet: which days and series get an order, and each one's figures."""

from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import listing
from sidebandit.model.arrays import Mask
from sidebandit.planning.chain import Chain
from sidebandit.planning.demand.model import weekday_of
from sidebandit.planning.reasons import reasons
from sidebandit.planning.sheets.rows import NO_ROWS, Rows, date_of

COLUMNS = ("level", "expected_demand", "demand_low", "demand_high", "sell_out_chance", "expected_waste", "reason")
_RANGE = 0.05, 0.95


def copy_of(chain: Chain) -> Chain:
    return deepcopy(chain, {id(chain.setup): chain.setup})


def orders_for(chain: Chain, rows: Rows) -> pd.DataFrame:
    """A row of COLUMNS for each of these, in their order."""
    (chain := copy_of(chain)).grow()
    order, parts = np.argsort(rows.days, kind="stable"), []
    for day, today in rows.take(order).by_day():
        parts.append(_one_day(chain, day, today))
        chain.model.kin.fade(1)
    back = np.argsort(order)
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts])[back] for name in COLUMNS})


def open_rows(chain: Chain, first: int, days: int, future: Rows | None) -> tuple[Rows, list[str]]:
    """The series that are open and still sold, on so many days from the first on which any is; and notes."""
    chain.grow()
    series, known = chain.setup.series, dict(future.by_day()) if future else {}
    is_gone, parts, closed, start = chain.activity.is_gone(), [], [], None
    is_sold = chain.activity.is_known & ~is_gone
    for day in range(first, first + days + 366):
        if start is not None and day >= start + days:
            break
        today = known.get(day, NO_ROWS)
        numbers, blank = today.spread(len(series))[0], np.full(len(series), np.nan)
        stated, is_ordered = numbers.get("closed", blank), numbers.get("preorders", blank) > 0
        is_named = np.isin(np.arange(len(series)), today.series) & ~chain.activity.is_known
        is_usual = (stated == 0) | ~_is_usually_closed(chain, day)
        chosen = np.flatnonzero((((is_sold | is_named) & is_usual) | is_ordered) & (stated != 1))
        if not len(chosen):
            closed.append(date_of(day))
            continue
        start = day if start is None else start
        rows = today.over(Rows(np.full(len(chosen), day), chosen, {}, {}))
        parts.append(rows.take(np.isin(rows.series, chosen)))
    notes = [f"No order for {listing(closed, 7)}: closed."] if closed and parts else []
    if is_gone.any():
        notes.append(f"Left out, as no longer sold: {listing(map(series.name, np.flatnonzero(is_gone).tolist()), 50)}.")
    return _joined(parts), notes


def _is_usually_closed(chain: Chain, day: int) -> Mask:
    is_closed, holidays = chain.activity.is_closed_on(weekday_of(day)), chain.setup.holidays
    if holidays and holidays.name(day):
        is_closed |= (chain.holidays_closed >= 2) & (chain.holidays_open == 0)
    return is_closed


def _one_day(chain: Chain, day: int, rows: Rows) -> dict[str, Any]:
    ordering, size = chain.setup.ordering, len(chain.setup.series)
    (numbers, features), wanted = rows.spread(size), np.isin(np.arange(size), rows.series)
    extra = np.nan_to_num(numbers.get("preorders", np.zeros(size))) / ordering.unit
    stated = numbers.get("closed", np.full(size, np.nan))
    chain.activity.last_shut[weekday_of(day), stated == 0] = np.iinfo(np.int32).min
    outlook = chain.predict(day, numbers, features, wanted)
    stocks, is_trial = chain.orders(day, outlook, wanted, extra)
    is_open = ~((stated == 1) | (chain.was_listed_as_shut(day) & (extra == 0)))[rows.series]
    words = reasons(chain, day, outlook, is_trial)
    for series in np.flatnonzero(extra).tolist():
        words[series].append(f"{extra[series] * ordering.unit:g} pre-ordered")
    chain.activity.last_read[stocks > 0] = day  # one trial will do
    forecast, stocks, extra = outlook.forecast.of(rows.series), stocks[rows.series], extra[rows.series]
    figures = {
        "expected_demand": forecast.expected_sales(np.inf) + extra,
        "demand_low": forecast.quantile(_RANGE[0]) + extra,
        "demand_high": forecast.quantile(_RANGE[1]) + extra,
        "expected_waste": np.maximum(0.0, stocks - extra - forecast.expected_sales(stocks - extra)),
    }
    return {
        "level": ordering.as_amounts(stocks * is_open),
        **{name: each * ordering.unit * is_open for name, each in figures.items()},
        "sell_out_chance": forecast.chance_of_at_least(np.maximum(1.0, stocks - extra)) * is_open,
        "reason": np.where(is_open, np.array(["; ".join(words[j]) for j in rows.series.tolist()], object), "closed"),
    }


def _joined(parts: list[Rows]) -> Rows:
    def column(place: int, name: str) -> Any:
        return np.concatenate([part[place].get(name, np.full(len(part.days), np.nan)) for part in parts])  # type: ignore[union-attr]

    days, series = (np.concatenate([np.zeros(0, np.int64), *(part[place] for part in parts)]) for place in (0, 1))
    numbers = {name: column(2, name) for part in parts for name in part.numbers}
    return Rows(days, series, numbers, {name: column(3, name) for part in parts for name in part.features})
