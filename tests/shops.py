"""Generated shops, unlike the two real ones: each has a row per open day and product."""

import numpy as np
import pandas as pd


def _wander(rng, shape, step, keep):
    """A first-order autoregression along the days."""
    values = rng.normal(0, step, shape)
    for day in range(1, len(values)):
        values[day] += keep * values[day - 1]
    return values


def _table(rng, days, means, is_open, spread):
    demand = rng.poisson(means * rng.lognormal(-(spread**2) / 2, spread, means.shape)).astype(float)
    wide = pd.DataFrame(np.where(is_open, demand, np.nan), days).rename_axis(index="date", columns="product")
    return wide.stack().dropna().rename("demand").reset_index()


def _weeks(rng, days, products, common, own):
    return (rng.normal(0, common, (7, 1)) + rng.normal(0, own, (7, products)))[days.day_of_week]


def resort(seed, products=30):
    """A bakery by the sea: summer triples the sales and flattens the week, and it shuts one weekday off season."""
    rng, days = np.random.default_rng(seed), pd.date_range("2021-01-02", periods=640)
    summer = np.exp(-(((days.day_of_year.to_numpy() - 215) / 32) ** 4))[:, None]
    breaks = np.isin(days.isocalendar().week, rng.choice([7, 8, 14, 16, 17, 43, 44, 52], 5, replace=False))[:, None]
    logs = rng.normal(2.3, 1.2, products) + (1.1 * summer + 0.35 * breaks) * rng.uniform(0.6, 1.3, products)
    logs += _weeks(rng, days, products, 0.3, 0.12) * (1 - 0.5 * summer)
    logs += _wander(rng, (640, 1), 0.11, 0.5) + _wander(rng, logs.shape, 0.025, 0.99)
    is_open = ((days.day_of_week != 2)[:, None] | (summer > 0.2) | breaks) & (rng.random((640, 1)) > 0.01)
    return _table(rng, days, np.exp(logs), is_open, 0.18)


def cafe(seed, products=30):
    """Five months of a few sales a day, with many zeros, and products that come into and go out of favour."""
    rng, days = np.random.default_rng(seed), pd.date_range("2022-10-30", periods=160)
    logs = rng.normal(0.6, 1.0, products) + _weeks(rng, days, products, 0.2, 0.12)
    logs += _wander(rng, (160, 1), 0.15, 0.3) + _wander(rng, logs.shape, 0.05, 0.98)
    return _table(rng, days, np.exp(logs), rng.random((160, 1)) > 0.02, 0.35)


def fashions(seed, products=25):
    """Launches, trends and sudden changes of level."""
    rng, days = np.random.default_rng(seed), pd.date_range("2022-03-01", periods=500)
    jumps = np.cumsum(rng.normal(0, 0.5, (500, products)) * (rng.random((500, products)) < 0.008), axis=0)
    logs = rng.normal(3, 0.8, products) + jumps + np.outer(np.arange(500), rng.normal(0, 0.001, products))
    logs += _weeks(rng, days, products, 0.15, 0.08) + _wander(rng, (500, 1), 0.06, 0.3)
    return _table(rng, days, np.exp(logs), np.arange(500)[:, None] >= rng.integers(-400, 250, products), 0.15)


def specials(seed, products=25):
    """Products that sell nothing for weeks on end, and then come back."""
    rng, days = np.random.default_rng(seed), pd.date_range("2022-03-01", periods=500)
    is_wanted = np.cumsum(rng.random((500, products)) < 0.012, axis=0) % 2 == 0
    logs = rng.normal(2, 1, products) + _weeks(rng, days, products, 0.25, 0.08) + _wander(rng, (500, 1), 0.1, 0.5)
    return _table(rng, days, np.exp(logs) * is_wanted, True, 0.2)


SHOPS = {"resort": resort, "cafe": cafe, "fashions": fashions, "specials": specials}
