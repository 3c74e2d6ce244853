"""Weekly sheets with many slow sellers: real series thinned to a few units a week, and generated ones.

Each set is a table of demand, with a row for each week and a column for each shop and product. planner_data.py names
the packages that they come from.
"""

import numpy as np
import pandas as pd
from planner_data import _commonest, _ddop, _from_r, grocer_lines

WEEKS = 165
NAMES = ["store", "product"]


def _by_week(lines):
    """Without the first and the last, which may be incomplete."""
    weeks = pd.to_datetime(lines["date"]).dt.to_period("W").dt.start_time
    wide = lines.assign(date=weeks).pivot_table("demand", "date", NAMES, "sum", fill_value=0)
    return wide.asfreq("W-MON", fill_value=0).iloc[1:-1].iloc[-WEEKS:].round().astype(int)


def _thinned(wide, rng, copies=1):
    """Each unit is kept by chance, so that the median series sells about two a week."""
    wide = pd.concat(
        [wide.rename(columns=lambda name, n=n: f"{name}.{n}", level="store") for n in range(copies)], axis=1
    )
    kept = np.minimum(1, rng.lognormal(0.7, 1.1, wide.shape[1]) / wide.mean().to_numpy())
    return pd.DataFrame(rng.binomial(wide, kept), wide.index, wide.columns)


def bakeries(rng):
    return _thinned(_by_week(_ddop("bakery")), rng, copies=3)


def store_items(rng):
    return _thinned(_by_week(_ddop("SID").query("item <= 30").rename(columns={"item": "product"})), rng)


def grocer(kind, chosen):
    """One year, unthinned. It has promotions, and customers who buy several at once."""
    lines = grocer_lines(kind)
    wide = _by_week(lines[_commonest(lines["store"], slice(20)) & _commonest(lines["product"], chosen)])
    return wide.loc[:, wide.sum().nlargest(400).index]


def films():
    """Ratings in MovieLens, from the dslabs package, by year of release and genre. They come in lumps."""
    lines = _from_r("dslabs", "movielens").dropna()
    lines = lines.assign(date=pd.to_datetime(lines["timestamp"], unit="s"), demand=1, store=lines["year"])
    wide = _by_week(lines.assign(product=lines["genres"].str.partition("|")[0]))
    return wide.loc[:, wide.sum().nlargest(150).index]


def stations(rng):
    table = _from_r("modeldata", "Chicago")
    table = 1000 * table.set_index(pd.to_datetime(table["date"]) - pd.Timedelta(days=14)).iloc[:, 2:22]
    lines = table.rename_axis(index="date", columns="product").stack().rename("demand").reset_index()
    return _thinned(_by_week(lines.assign(store="")), rng, copies=10)


def generated(rng, season, drift, lumps, own_season=0.3, size=400):
    """A shared year with peaks, a year for each product, wandering levels, lumps, launches and declines.

    `season` and `own_season` scale the two years' logarithms, and `drift` is a level's weekly standard deviation.
    """
    weeks = pd.date_range("2020-01-06", periods=WEEKS, freq="W-MON") + pd.Timedelta(weeks=int(rng.integers(52)))
    pairs = rng.choice(20 * 100, size, replace=False)
    stores, products = np.divmod(pairs, 100)
    phase = weeks.day_of_year.to_numpy()[:, None] / 365.25
    age = np.arange(WEEKS)[:, None]

    def year(count):
        wave = 0.5 * np.cos(2 * np.pi * (phase - rng.random(count)))
        gaps = (phase - rng.random((4, 1, count)) + 0.5) % 1 - 0.5
        widths = rng.uniform(0.015, 0.06, (4, 1, count))
        return wave + (rng.uniform(-0.3, 1, (4, 1, count)) * np.exp(-((gaps / widths) ** 2))).sum(axis=0)

    def wander(count, step, kept):
        logs = rng.normal(0, step, (WEEKS, count))
        for week in range(1, WEEKS):
            logs[week] += kept * logs[week - 1]
        return logs

    logs = season * year(1) * rng.normal(1, 0.3, 100)[products] + own_season * year(100)[:, products]
    logs += wander(1, 0.03, 0.97) + wander(1, 0.07, 0.3) + wander(20, drift / 2, 0.9)[:, stores]
    logs += wander(100, 0.7 * drift, 0.95)[:, products] + wander(size, 0.7 * drift, 0.97)
    logs -= 0.04 * (age - rng.uniform(0, 6 * WEEKS, size)).clip(0)
    means = np.exp(logs - logs.mean() + rng.normal(0.2, 1.1, size)) * (age >= rng.uniform(-2 * WEEKS, WEEKS - 10, size))
    shapes = means / (lumps * rng.lognormal(0, 0.6, size) * (1 + 0.1 * means)) + 1e-9
    columns = pd.MultiIndex.from_arrays([stores, products], names=NAMES)
    return pd.DataFrame(rng.poisson(rng.gamma(shapes, means / shapes)), weeks, columns)


def out_of_stock(demand, rng):
    """Spells of about four weeks, in a tenth of all weeks; and, for half of the late products, the weeks before."""
    is_out = np.zeros(demand.shape, bool)
    for week in range(1, len(demand)):
        is_out[week] = rng.random(demand.shape[1]) < np.where(is_out[week - 1], 0.75, 0.025)
    return is_out | ((demand.cumsum() == 0).to_numpy() & (rng.random(demand.shape[1]) < 0.5))


def tuning_sets():
    rng = np.random.default_rng(0)
    return {
        "Bakeries": bakeries(rng),
        "Grocer, articles": grocer("articles", slice(0, 200, 2)),
        "Films": films(),
        "Generated, calm": generated(rng, 0.7, 0.04, 0.3),
        "Generated, restless": generated(rng, 0.7, 0.15, 1.0),
        "Generated, own seasons": generated(rng, 0.4, 0.08, 0.6, own_season=0.8),
    }


def held_out_sets():
    rng = np.random.default_rng(1)
    return {
        "Kaggle's store items": store_items(rng),
        "Train stations": stations(rng),
        "Grocer, other articles": grocer("articles", slice(1, 200, 2)),
        "Grocer, small categories": grocer("categories", slice(40, 160)),
        "Generated, strong season": generated(rng, 1.0, 0.08, 0.6),
        "Generated, lumpy": generated(rng, 0.5, 0.1, 2.0, own_season=0.5),
    }
