"""LightGBM, on the test that the planner is held to.

A method gets the first 28 calendar days' full demand, unscored. Then, day by day, it names a whole stock for each
series and sees only its own sales. Its loss is c for each unit left over and 1 − c for each unit short.
"""

import time
import warnings

import numpy as np
import pandas as pd

WARM_UP = 28
_LAGS, _REFIT = (1, 2, 3, 6, 7, 8, 14), 28


def columns_of(table):
    """The columns that name a series, and the features."""
    by = [name for name in ("store", "product") if name in table]
    return by, [name for name in table if name not in ("date", "demand", *by)]


def spread_out(table):
    """The days, the series, and an array by day and series for the demand and for each feature. NaN is closed."""
    by, features = columns_of(table)
    wide = table.pivot(index="date", columns=by, values=["demand", *features]).asfreq("D")
    return wide.index, wide["demand"].columns, [wide[name].to_numpy(float) for name in ("demand", *features)]


def loss(orders, demand, cost) -> float:
    return float(np.nanmean(np.maximum(cost * (orders - demand), (1 - cost) * (demand - orders))[WARM_UP:]))


def _as_counted(orders, demand):
    """A day that sold out counts as a fifth more than its stock, and at least one more."""
    return np.where(demand >= orders, np.maximum(1.2 * orders, orders + 1), demand)


def _play(demand, decide):
    """`decide(day, seen, last_eight)` gives the day's orders; the last holds each series' open same weekdays."""
    orders, seen = np.full(demand.shape, np.nan), np.full(demand.shape, np.nan)
    last_eight = np.full((7, 8, demand.shape[1]), np.nan)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # of summaries of no days
        for day, wanted in enumerate(demand):
            recent, is_open = last_eight[day % 7], ~np.isnan(wanted)
            chosen = decide(day, seen, recent)
            if day >= WARM_UP:
                orders[day] = np.fmax(1, np.round(chosen))
            seen[day] = _as_counted(orders[day], wanted)
            recent[:, is_open] = np.r_[recent[1:], seen[[day]]][:, is_open]
    return orders


def lightgbm_quantiles(table, cost) -> tuple[float, float]:
    """One quantile model for all series, refitted every 28 days, with lags and target over the 28-day mean.

    Returns its loss, and the processor time spent inside LightGBM.
    """
    import lightgbm

    days, series, (demand, *features) = spread_out(table)
    names = np.column_stack([pd.factorize(series.get_level_values(level))[0] for level in range(series.nlevels)])
    inputs, scales, models, seconds, blank = [], [], [], [], np.full(len(series), np.nan)
    settings = {"objective": "quantile", "alpha": 1 - cost, "num_leaves": 31, "learning_rate": 0.08}

    def decide(day, seen, recent):
        week, when = seen[max(0, day - 7) : day], days[day]
        scale = np.fmax(np.nanmean(seen[max(0, day - 28) : day], axis=0), 0.5)
        history = [seen[day - lag] if lag <= day else blank for lag in _LAGS]
        history += [np.nanmean(week, axis=0), np.nanstd(week, axis=0), np.nanmean(recent, axis=0)]
        history += [np.nanstd(recent, axis=0), *pd.DataFrame(recent).quantile([0.5, 1 - cost]).to_numpy()]
        calendar = np.tile([when.day_of_week, when.day, when.month, when.day_of_year], (len(series), 1))
        inputs.append(np.column_stack([names, calendar, *(each[day] for each in features), *(history / scale), scale]))
        scales.append(scale)
        if day < WARM_UP:
            return blank
        start = time.process_time()
        if (day - WARM_UP) % _REFIT == 0:
            targets = (seen[7:day] / scales[7:day]).ravel()
            rows, known = np.concatenate(inputs[7:day]), ~np.isnan(targets)
            data = lightgbm.Dataset(rows[known], targets[known], categorical_feature=list(range(names.shape[1])))
            models.append(lightgbm.train(settings | {"verbose": -1, "num_threads": 1}, data, 150))
        orders = scale * models[-1].predict(inputs[-1], num_threads=1)
        seconds.append(time.process_time() - start)
        return orders

    return loss(_play(demand, decide), demand, cost), sum(seconds)
