"""Weekly sheets of slow sellers that keep: python benchmarks/stock_weekly.py [PART] [SETS]

sums   the quantile loss of the next three weeks' demand, and how often the quantile and the 90% range hold
costs  lost sales and holding over the last half year, with a lead time of 2

SETS is held-out or tuning; planner_weeks.py has them. A lost sale costs 1, and a unit kept for a week 0.2. The rivals
are a smoothed level with one pooled year and negative binomial demand, and a cover of the seasonal mean of 13 weeks.
Both get the settings that are best in hindsight on each set.
"""

import math
import sys
import warnings
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from common import row
from planner_weeks import NAMES, held_out_sets, out_of_stock, tuning_sets
from scipy.stats import nbinom

import sidebandit as sb

HOLDING = 0.2
SHARE = 1 / (1 + HOLDING)
STOCK = sb.scenarios.Stock(price=2, cost=1)
AHEAD = 3  # weeks: the lead time, and that of the arrival
COVERS = np.arange(2, 6.1, 0.25) / AHEAD


def pooled_year(seen, blur):
    """By week of the year. `seen` is NaN where there was no stock."""
    if len(seen) < 52:
        return np.ones(52)
    index = np.nansum(seen, axis=1) / np.nansum(np.nanmean(seen, axis=0) * ~np.isnan(seen), axis=1)
    weeks = np.arange(len(seen)) % 52
    year = np.bincount(weeks, index) / np.bincount(weeks)
    return (1 - 2 * blur) * year + blur * (np.roll(year, 1) + np.roll(year, -1)) + 1e-3


def coming_means(seen, rate, blur):
    """By coming week and series. Without a rate of smoothing, the level is that of the last 13 weeks."""
    season = pooled_year(seen, blur)[np.arange(len(seen) + AHEAD) % 52, None]
    is_read = ~np.isnan(seen)
    ages = is_read[::-1].cumsum(axis=0)[::-1]
    weights = is_read * (ages <= 13 if rate is None else (1 - rate) ** ages)
    level = (np.nansum(weights * seen, axis=0) + 1e-3) / ((weights * season[:-AHEAD]).sum(axis=0) + 1e-2)
    return level * season[-AHEAD:]


def counts(means, dispersion):
    return nbinom(means / (dispersion - 1), 1 / dispersion)


def quantile_loss(orders, demand) -> float:
    return float(np.maximum((1 - SHARE) * (orders - demand), SHARE * (demand - orders)).mean())


def origins(demand):
    """Every other week of the last year, or of the last 30 weeks of a short history."""
    return range(len(demand) - (54 if len(demand) > 100 else 30), len(demand) - AHEAD + 1, 2)


def coming_totals(demand):
    return np.array([demand.iloc[week : week + AHEAD].sum() for week in origins(demand)])


def smoothing_losses(demand, seen):
    """By setting: the rate, the blur of the year, and a and b of the dispersion a + b × the three weeks' mean."""
    totals = coming_totals(demand)
    losses = {}
    for rate, blur in product((0.03, 0.06, 0.1, 0.2, 0.3), (0, 0.25)):
        means = np.array([coming_means(seen[:week], rate, blur).sum(axis=0) for week in origins(demand)])
        for a, b in product((1.2, 2, 3), (0, 0.05, 0.15)):
            losses[rate, blur, a, b] = quantile_loss(counts(means, a + b * means).ppf(SHARE), totals)
    return losses


def sheet(demand, weeks: slice, **columns):
    """A row for each of these weeks and each series. The columns are by week and series."""
    dates = pd.date_range(demand.index[0], periods=weeks.stop, freq="W-MON")[weeks]
    rows = pd.DataFrame({"date": dates}).merge(demand.columns.to_frame(index=False), how="cross")
    return rows.assign(**{name: np.ravel(values) for name, values in columns.items()})


def sums(demand, seen):
    planner = sb.Planner(STOCK, "sold", by=NAMES, sold_out="out")
    drawn = []
    for start, week in zip([0, *origins(demand)], origins(demand), strict=False):
        past = sheet(demand, slice(start, week), sold=np.nan_to_num(seen[start:week]), out=np.isnan(seen[start:week]))
        planner.observe(past, last_day=demand.index[week - 1])
        paths = planner.paths(sheet(demand, slice(week, week + AHEAD)), 300, seed=week)
        drawn.append(paths.to_numpy().reshape(AHEAD, demand.shape[1], -1).sum(axis=0))
    totals = coming_totals(demand)
    ours = quantile_loss(np.quantile(drawn, SHARE, axis=2, method="inverted_cdf"), totals)
    means = np.array([coming_means(seen[:week], None, 0).sum(axis=0) for week in origins(demand)])
    covered = min(quantile_loss(np.round(cover * means), totals) for cover in COVERS)
    # A tie falls anywhere within its share of the paths.
    gaps = totals[..., None] - drawn
    places = (gaps > 0).mean(axis=2) + np.random.default_rng(0).random(totals.shape) * (gaps == 0).mean(axis=2)
    smoothed = min(smoothing_losses(demand, seen).values())
    return ours / smoothed, ours / covered, np.mean(drawn) / totals.mean(), np.mean(np.abs(places - 0.5) < 0.45)


def cost_of(policy, demand, seen, weeks=26) -> float:
    """`policy(seen, left, coming)` gives an evening's orders. It sees sales only, and all start with the same stock."""
    first = len(demand) - weeks
    seen = seen[:first]
    left, *coming = np.round(coming_means(seen, None, 0))
    total = 0.0
    for week, wanted in enumerate(demand.to_numpy()[first:]):
        arriving, *coming = [*coming, policy(seen, left, coming)]
        stock = left + arriving
        sold = np.minimum(stock, wanted)
        left = stock - sold
        seen = np.vstack([seen, np.where(stock > 0, sold, np.nan)])
        total += (wanted - sold + HOLDING * left).sum() * (week >= AHEAD - 1)
    return total


def by_cover(cover, seen, left, coming):
    return np.round(cover * coming_means(seen, None, 0).sum(axis=0) - left - sum(coming)).clip(0)


def by_paths(setting, share, seen, left, coming):
    """The quantile of what the week of the arrival will lack."""
    rate, blur, a, b = setting
    means = coming_means(seen, rate, blur)
    *before, last = counts(means, a + b * means.sum(axis=0)).rvs((200, *means.shape), len(seen)).swapaxes(0, 1)
    for arriving, wanted in zip(coming, before, strict=True):
        left = (left + arriving - wanted).clip(0)
    return np.quantile(last - left, share, axis=0, method="inverted_cdf").clip(0)


class ByPlanner:
    def __init__(self, demand) -> None:
        terms = {"lead_time": AHEAD - 1, "shelf_life": math.inf, "holding": HOLDING}
        self.planner = sb.Planner(STOCK, "sold", by=NAMES, left_over="left", delivered="delivered", **terms)
        self.demand = demand
        self.observed = 0
        self.arrived = np.nan

    def __call__(self, seen, left, coming):
        """Of the history's shelf, only the weeks without stock and the last count are known."""
        week = len(seen)
        new = seen[self.observed :]
        counted = np.where(np.isnan(new), 0, np.nan)
        counted[-1] = left
        columns = {"sold": np.nan_to_num(new), "left": counted, "delivered": self.arrived + np.zeros(new.shape)}
        self.planner.observe(
            sheet(self.demand, slice(self.observed, week), **columns), last_day=self.demand.index[week - 1]
        )
        self.observed = week
        self.arrived = coming[0]
        rows = sheet(self.demand, slice(week, week + AHEAD), delivered=[*coming, np.nan * left])
        return self.planner.plan(rows)["level"].to_numpy(float)[-len(left) :]


def costs(demand, seen):
    """The smoothing has its best setting for the three weeks' sums, and then its best quantile."""
    losses = smoothing_losses(demand, seen)
    setting = min(losses, key=losses.get)
    smoothed = min(cost_of(partial(by_paths, setting, share), demand, seen) for share in (0.62, 0.69, 0.76, SHARE))
    covered = min(cost_of(partial(by_cover, cover), demand, seen) for cover in COVERS)
    ours = cost_of(ByPlanner(demand), demand, seen)
    return ours / smoothed, ours / covered


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    parts = [part for part in (sums, costs) if sys.argv[1:2] in ([], ["all"], [part.__name__])]
    titles = {sums: ["Over smoothing", "Over the cover", "Mean over the truth", "90% range"]}
    titles[costs] = ["Cost over smoothing", "Over the cover"]
    row("Data", "Series", "Weeks", *(title for part in parts for title in titles[part]))
    for name, table in (tuning_sets() if sys.argv[2:] == ["tuning"] else held_out_sets()).items():
        history = np.where(out_of_stock(table, np.random.default_rng(5)), np.nan, table)
        row(name, *table.shape[::-1], *(f"{each:.3f}" for part in parts for each in part(table, history)))
