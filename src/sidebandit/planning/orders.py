"""The order sheet: each order's level, its figures and its reason."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.model import weekday_of
from sidebandit.planning.demand.outlook import Outlook
from sidebandit.planning.demand.paths import draw_paths
from sidebandit.planning.reasons import reasons
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.state import PlannerState

COLUMNS = ("level", "expected_demand", "demand_low", "demand_high", "sell_out_chance", "expected_waste", "reason")
_RANGE = 0.05, 0.95


def copy_of(state: PlannerState) -> PlannerState:
    return deepcopy(state, {id(state.setup): state.setup})


def orders_for(state: PlannerState, rows: Rows) -> pd.DataFrame:
    """A row of COLUMNS for each of these, in their order. It changes the state, so give it a copy."""
    parts = [_one_day(state, *each) for each in _outlooks(state, rows)]
    back = np.argsort(np.argsort(rows.days, kind="stable"))
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts])[back] for name in COLUMNS})


def paths_for(state: PlannerState, rows: Rows, count: int, rng: np.random.Generator) -> Floats:
    """For each of these rows, its demand on so many joint paths, pre-orders included. It changes the state too."""
    days, _, outlooks = zip(*_outlooks(state, rows), strict=True)
    places = state.spread(np.arange(len(state.model.series)))[rows.series]
    drawn = draw_paths(days, outlooks, count, rng)[np.searchsorted(days, rows.days), :, places]
    is_open, has_customers = rows.number("closed") != 1, rows.number("to_order") != 1
    units = state.ordering.unit[rows.series] * is_open * has_customers
    return np.asarray(drawn * units[:, None] + (np.nan_to_num(rows.number("preorders")) * is_open)[:, None]).round(9)


def _outlooks(state: PlannerState, rows: Rows) -> Iterator[tuple[int, Rows, Outlook]]:
    """Each day in turn, with its rows, while the state stands at that day."""
    size = len(state.setup.series)
    everyone = np.isin(np.arange(size), rows.series)
    for day, today in rows.take(np.argsort(rows.days, kind="stable")).by_day():
        usual = state.prices.copy()
        yield day, today, state.predict(day, *today.spread(size), everyone)
        np.copyto(state.prices, usual, where=~np.isnan(usual))  # a day's special price holds for that day
        state.model.pooling.fade(1)


def _one_day(state: PlannerState, day: int, rows: Rows, outlook: Outlook) -> dict[str, Any]:
    ordering, size = state.ordering, len(state.setup.series)
    numbers, wanted = rows.spread(size)[0], np.isin(np.arange(size), rows.series)
    extra = np.nan_to_num(numbers.get("preorders", np.zeros(size))) / ordering.unit
    stated = numbers.get("closed", np.full(size, np.nan))
    state.activity.last_shut[weekday_of(day), stated == 0] = np.iinfo(np.int32).min
    is_to_order = numbers.get("to_order", np.zeros(size)) == 1  # only what was pre-ordered will be sold
    stocks, is_trial = state.orders(day, outlook, wanted & ~is_to_order, extra)
    stocks = np.where(is_to_order, ordering.around(extra)[1], stocks)
    is_open = ~((stated == 1) | (state.was_listed_as_shut(day) & (extra == 0)))
    levels, is_open = ordering.as_amounts(np.where(wanted, stocks, 0.0) * is_open)[rows.series], is_open[rows.series]
    words = reasons(state, day, outlook, is_trial)
    for series in np.flatnonzero(extra).tolist():
        ordered = f"{extra[series] * ordering.unit[series]:g} pre-ordered"
        words[series] = [words[series][0], f"only the {ordered}"] if is_to_order[series] else [*words[series], ordered]
    state.activity.last_read[stocks > 0] = day  # one trial will do
    forecast, stocks, extra = state.forecast(outlook).of(rows.series), stocks[rows.series], extra[rows.series]
    has_customers = ~is_to_order[rows.series]
    figures = {
        "expected_demand": forecast.expected_sales(np.inf) * has_customers + extra,
        "demand_low": forecast.quantile(_RANGE[0]) * has_customers + extra,
        "demand_high": forecast.quantile(_RANGE[1]) * has_customers + extra,
        "expected_waste": np.maximum(0.0, stocks - extra - forecast.expected_sales(stocks - extra) * has_customers),
    }
    chance = forecast.chance_of_at_least(np.where(stocks > 0, stocks - extra, 1.0))
    return {
        "level": levels,
        **{name: each * ordering.unit[rows.series] * is_open for name, each in figures.items()},
        "sell_out_chance": np.where(has_customers, chance, stocks <= extra) * is_open,
        "reason": np.where(is_open, np.array(["; ".join(words[j]) for j in rows.series.tolist()], object), "closed"),
    }
