"""The order sheet: each order's level, its figures and its reason."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.activity import NEVER
from sidebandit.planning.demand.forecast import DemandForecast
from sidebandit.planning.demand.outlook import Outlook
from sidebandit.planning.demand.paths import draw_paths
from sidebandit.planning.reasons import reasons
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.state import PlannerState
from sidebandit.tables.dates import weekday_of

COLUMNS = ("level", "expected_demand", "demand_low", "demand_high", "sell_out_chance", "expected_waste", "reason")
_LOW = 0.05
_HIGH = 0.95


def orders_for(state: PlannerState, rows: Rows) -> pd.DataFrame:
    """A row of COLUMNS for each of these, in their order. It changes the state, so give it a copy."""
    parts = [_one_day(state, *each) for each in _outlooks(state, rows)]
    back = np.argsort(np.argsort(rows.days, kind="stable"))
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts])[back] for name in COLUMNS})


def paths_for(state: PlannerState, rows: Rows, count: int, rng: np.random.Generator) -> Floats:
    """For each of these rows, its demand on so many joint paths, pre-orders included. It changes the state too."""
    days, _, outlooks = zip(*_outlooks(state, rows), strict=True)
    places = state.model.panel.places(rows.series)
    drawn = draw_paths(days, outlooks, count, rng)[np.searchsorted(days, rows.days), :, places]
    is_open = rows.number("closed") != 1
    has_customers = rows.number("to_order") != 1
    units = state.ordering.unit[rows.series] * is_open * has_customers
    preorders = np.nan_to_num(rows.number("preorders")) * is_open
    return np.asarray(drawn * units[:, None] + preorders[:, None]).round(9)


def _outlooks(state: PlannerState, rows: Rows) -> Iterator[tuple[int, Rows, Outlook]]:
    """Each day in turn, with its rows, while the state stands at that day."""
    size = len(state.setup.series)
    everyone = np.isin(np.arange(size), rows.series)
    for day, today in rows.take(np.argsort(rows.days, kind="stable")).by_day():
        usual = state.prices.copy()
        numbers, features = today.spread(size)
        yield day, today, state.predict(day, numbers, features, everyone, is_for_orders=True)
        np.copyto(state.prices, usual, where=~np.isnan(usual))  # a day's special price holds for that day
        state.model.pooling.fade(1)


def _one_day(state: PlannerState, day: int, rows: Rows, outlook: Outlook) -> dict[str, Any]:
    ordering = state.ordering
    size = len(state.setup.series)
    numbers, _ = rows.spread(size)
    wanted = np.isin(np.arange(size), rows.series)
    extra = np.nan_to_num(numbers.get("preorders", np.zeros(size))) / ordering.unit
    closed = numbers.get("closed", np.full(size, np.nan))
    is_to_order = numbers.get("to_order", np.zeros(size)) == 1  # only what was pre-ordered will be sold
    state.activity.last_shut[weekday_of(day), closed == 0] = NEVER
    is_open = ~((closed == 1) | (state.activity.was_listed_as_shut(day) & (extra == 0)))

    orders = state.orders(day, outlook, wanted & ~is_to_order, extra)
    stocks = np.where(is_to_order, ordering.around(extra)[1], orders.stocks)
    words = reasons(state, day, outlook, orders)
    for series in np.flatnonzero(extra).tolist():
        ordered = f"{extra[series] * ordering.unit[series]:g} pre-ordered"
        words[series] = [words[series][0], f"only the {ordered}"] if is_to_order[series] else [*words[series], ordered]
    state.activity.last_read[stocks > 0] = day  # one trial will do

    own = rows.series
    amounts, chance = _figures(orders.forecast.of(own), stocks[own], extra[own], ~is_to_order[own])
    texts = np.array(["; ".join(words[series]) for series in own.tolist()], object)
    return {
        "level": ordering.as_amounts(np.where(wanted & is_open, stocks, 0.0))[own],
        **{name: each * ordering.unit[own] * is_open[own] for name, each in amounts.items()},
        "sell_out_chance": chance * is_open[own],
        "reason": np.where(is_open[own], texts, "closed"),
    }


def _figures(
    forecast: DemandForecast, stocks: Floats, extra: Floats, has_customers: Mask
) -> tuple[dict[str, Floats], Floats]:
    """Those in units, and the chance of a sell-out."""
    on_offer = stocks - extra
    amounts = {
        "expected_demand": forecast.expected_sales(np.inf) * has_customers + extra,
        "demand_low": forecast.quantile(_LOW) * has_customers + extra,
        "demand_high": forecast.quantile(_HIGH) * has_customers + extra,
        "expected_waste": np.maximum(0.0, on_offer - forecast.expected_sales(on_offer) * has_customers),
    }
    chance = forecast.chance_of_at_least(np.where(stocks > 0, on_offer, 1.0))
    return amounts, np.where(has_customers, chance, stocks <= extra)
