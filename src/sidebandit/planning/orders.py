"""The order sheet: each order's level, its figures and its reason."""

from collections.abc import Iterator
from copy import deepcopy
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.model.arrays import Floats
from sidebandit.planning.chain import Chain
from sidebandit.planning.demand.model import weekday_of
from sidebandit.planning.demand.outlook import Outlook
from sidebandit.planning.demand.paths import draw_paths
from sidebandit.planning.reasons import reasons
from sidebandit.planning.sheets.rows import Rows

COLUMNS = ("level", "expected_demand", "demand_low", "demand_high", "sell_out_chance", "expected_waste", "reason")
_RANGE = 0.05, 0.95


def copy_of(chain: Chain) -> Chain:
    return deepcopy(chain, {id(chain.setup): chain.setup})


def orders_for(chain: Chain, rows: Rows) -> pd.DataFrame:
    """A row of COLUMNS for each of these, in their order. It changes the chain, so give it a copy."""
    parts = [_one_day(chain, *each) for each in _outlooks(chain, rows)]
    back = np.argsort(np.argsort(rows.days, kind="stable"))
    return pd.DataFrame({name: np.concatenate([part[name] for part in parts])[back] for name in COLUMNS})


def paths_for(chain: Chain, rows: Rows, count: int, rng: np.random.Generator) -> Floats:
    """For each of these rows, its demand on so many joint paths, pre-orders included. It changes the chain too."""
    days, _, outlooks = zip(*_outlooks(chain, rows), strict=True)
    places = chain.spread(np.arange(len(chain.model.series)))[rows.series]
    drawn = draw_paths(days, outlooks, count, rng)[np.searchsorted(days, rows.days), :, places]
    is_open, has_customers = rows.number("closed") != 1, rows.number("to_order") != 1
    units = chain.ordering.unit[rows.series] * is_open * has_customers
    return np.asarray(drawn * units[:, None] + (np.nan_to_num(rows.number("preorders")) * is_open)[:, None]).round(9)


def _outlooks(chain: Chain, rows: Rows) -> Iterator[tuple[int, Rows, Outlook]]:
    """Each day in turn, with its rows, while the chain stands at that day."""
    size = len(chain.setup.series)
    everyone = np.isin(np.arange(size), rows.series)
    for day, today in rows.take(np.argsort(rows.days, kind="stable")).by_day():
        usual = chain.prices.copy()
        yield day, today, chain.predict(day, *today.spread(size), everyone)
        np.copyto(chain.prices, usual, where=~np.isnan(usual))  # a day's special price holds for that day
        chain.model.pooling.fade(1)


def _one_day(chain: Chain, day: int, rows: Rows, outlook: Outlook) -> dict[str, Any]:
    ordering, size = chain.ordering, len(chain.setup.series)
    numbers, wanted = rows.spread(size)[0], np.isin(np.arange(size), rows.series)
    extra = np.nan_to_num(numbers.get("preorders", np.zeros(size))) / ordering.unit
    stated = numbers.get("closed", np.full(size, np.nan))
    chain.activity.last_shut[weekday_of(day), stated == 0] = np.iinfo(np.int32).min
    is_to_order = numbers.get("to_order", np.zeros(size)) == 1  # only what was pre-ordered will be sold
    stocks, is_trial = chain.orders(day, outlook, wanted & ~is_to_order, extra)
    stocks = np.where(is_to_order, ordering.around(extra)[1], stocks)
    is_open = ~((stated == 1) | (chain.was_listed_as_shut(day) & (extra == 0)))
    levels, is_open = ordering.as_amounts(np.where(wanted, stocks, 0.0) * is_open)[rows.series], is_open[rows.series]
    words = reasons(chain, day, outlook, is_trial)
    for series in np.flatnonzero(extra).tolist():
        ordered = f"{extra[series] * ordering.unit[series]:g} pre-ordered"
        words[series] = [words[series][0], f"only the {ordered}"] if is_to_order[series] else [*words[series], ordered]
    chain.activity.last_read[stocks > 0] = day  # one trial will do
    forecast, stocks, extra = chain.forecast(outlook).of(rows.series), stocks[rows.series], extra[rows.series]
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
