"""LightGBM and statsforecast, on the planner's test: python benchmarks/planner_rival.py FOLDER lightgbm|statsforecast

It saves their orders for planner.py. It does not need sidebandit, so each may have an environment of its own.

A method gets the first 28 calendar days' full demand, unscored. Then, day by day, it names a whole stock for each
series and sees only its own sales. Its loss is c for each unit left over and 1 − c for each unit short.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

WARM_UP = 28
COSTS = (0.4, 0.15)
SAVED = Path(__file__).parent / "out" / "planner-rivals"
_LAGS = (1, 2, 3, 6, 7, 8, 14)
_REFIT = 28


def columns_of(table):
    """The columns that name a series, and the features."""
    by = [name for name in ("store", "product") if name in table]
    return by, [name for name in table if name not in ("date", "demand", *by)]


def spread_out(table):
    """The days, the series, and an array by day and series for the demand and for each feature. NaN is closed."""
    by, features = columns_of(table)
    wide = table.pivot(index="date", columns=by, values=["demand", *features]).asfreq("D")
    return wide.index, wide["demand"].columns, [wide[name].to_numpy(float) for name in ("demand", *features)]


def loss(orders, demand, cost, days=slice(None)) -> float:
    """The mean over the scored days, or over those among them that `days` marks."""
    losses = np.maximum(cost * (orders - demand), (1 - cost) * (demand - orders))
    losses[:WARM_UP] = np.nan
    return float(np.nanmean(losses[days]))


def _as_counted(orders, demand):
    """A day that sold out counts as a fifth more than its stock, and at least one more."""
    return np.where(demand >= orders, np.maximum(1.2 * orders, orders + 1), demand)


def _play(demand, decide):
    """`decide(day, seen, last_eight)` gives the day's orders; the last holds each series' open same weekdays."""
    orders = np.full(demand.shape, np.nan)
    seen = np.full(demand.shape, np.nan)
    last_eight = np.full((7, 8, demand.shape[1]), np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of summaries of no days
        for day, wanted in enumerate(demand):
            recent = last_eight[day % 7]
            is_open = ~np.isnan(wanted)
            chosen = decide(day, seen, recent)
            if day >= WARM_UP:
                orders[day] = np.fmax(1, np.round(chosen))
            seen[day] = _as_counted(orders[day], wanted)
            recent[:, is_open] = np.r_[recent[1:], seen[[day]]][:, is_open]
    return orders


def lightgbm_orders(table, cost):
    """One quantile model for all series, refitted every 28 days, with lags and target over the 28-day mean."""
    import lightgbm

    days, series, (demand, *features) = spread_out(table)
    names = np.column_stack([pd.factorize(series.get_level_values(level))[0] for level in range(series.nlevels)])
    inputs = []
    scales = []
    models = []
    blank = np.full(len(series), np.nan)
    settings = {"objective": "quantile", "alpha": 1 - cost, "num_leaves": 31, "learning_rate": 0.08}

    def decide(day, seen, recent):
        week = seen[max(0, day - 7) : day]
        when = days[day]
        scale = np.fmax(np.nanmean(seen[max(0, day - 28) : day], axis=0), 0.5)
        history = [seen[day - lag] if lag <= day else blank for lag in _LAGS]
        history += [np.nanmean(week, axis=0), np.nanstd(week, axis=0), np.nanmean(recent, axis=0)]
        history += [np.nanstd(recent, axis=0), *pd.DataFrame(recent).quantile([0.5, 1 - cost]).to_numpy()]
        calendar = np.tile([when.day_of_week, when.day, when.month, when.day_of_year], (len(series), 1))
        inputs.append(np.column_stack([names, calendar, *(each[day] for each in features), *(history / scale), scale]))
        scales.append(scale)
        if day < WARM_UP:
            return blank
        if (day - WARM_UP) % _REFIT == 0:
            targets = (seen[7:day] / scales[7:day]).ravel()
            rows = np.concatenate(inputs[7:day])
            known = ~np.isnan(targets)
            data = lightgbm.Dataset(rows[known], targets[known], categorical_feature=list(range(names.shape[1])))
            models.append(lightgbm.train(settings | {"verbose": -1, "num_threads": 1}, data, 150))
        return scale * models[-1].predict(inputs[-1], num_threads=1)

    return _play(demand, decide)


def statsforecast_orders(table, costs):
    """By model and cost, the orders by day and series: AutoETS's, and those of TSB, which is made for slow sellers.

    They know nothing of sell-outs, so they are shown the full demand, which no other method is. AutoETS is refitted at
    doubling intervals on up to two years, and orders its forecast plus the quantile of its last 56 errors. TSB orders
    the Poisson quantile. A closed day is filled with the demand of a week before.
    """
    from scipy.stats import poisson
    from statsforecast.models import TSB, AutoETS

    demand = spread_out(table)[2][0]
    filled = pd.DataFrame(demand).groupby(np.arange(len(demand)) % 7).ffill()
    smooth, sparse = np.full((2, *demand.shape), np.nan)
    for series, values in enumerate(filled.to_numpy().T):
        first = int(np.isnan(demand[:, series]).argmin())
        values = np.nan_to_num(values[first:])
        sparse[first:, series] = TSB(0.1, 0.1).forecast(values, 1, fitted=True)["fitted"]
        starts = [WARM_UP * 2**power for power in range(7) if WARM_UP * 2**power < len(values)]
        for start, end in zip(starts, [*starts[1:], len(values)], strict=True):
            model = AutoETS(season_length=7).fit(values[max(0, start - 730) : start])
            fitted = model.forward(values[max(0, start - 730) : end], 1, fitted=True)["fitted"]
            kept = end - (0 if start == WARM_UP else start)
            smooth[first + end - kept : first + end, series] = fitted[-kept:]
    errors = pd.DataFrame(demand - smooth).shift().rolling(56, min_periods=7)
    found = {}
    for cost in costs:
        found["TSB", cost] = np.nan_to_num(poisson.ppf(1 - cost, sparse), nan=0.0)
        orders = np.round(smooth + errors.quantile(1 - cost).fillna(0).to_numpy()).clip(0)
        found["AutoETS", cost] = np.where(np.isnan(orders), found["TSB", cost], orders)
    return found


def saved_orders(name: str) -> dict:
    """By rival and cost, for those that have been run."""
    found = {}
    for path in SAVED.glob(f"{name} by *.npy"):
        rival, cost = path.stem.removeprefix(f"{name} by ").split(" at ")
        found[rival, float(cost)] = np.load(path)
    return found


if __name__ == "__main__":
    from planner_data import all_sets

    warnings.simplefilter("ignore")
    SAVED.mkdir(parents=True, exist_ok=True)
    for name, table in reversed(all_sets(Path(sys.argv[1])).items()):
        if sys.argv[2] == "lightgbm":
            found = {("LightGBM", cost): lightgbm_orders(table, cost) for cost in COSTS}
        else:
            found = statsforecast_orders(table, COSTS)
        for (rival, cost), orders in found.items():
            np.save(SAVED / f"{name} by {rival} at {cost}.npy", orders)
        print(name, flush=True)
