"""Stock that keeps, on a bakery's and a restaurant's real demand: python benchmarks/stock_real.py FOLDER [PART ...]

The folder is that of planner_data.py. The parts are `loss`, `terms` and `service`. The planner runs through
`backtest`, so it learns from its own sales alone. Its rival orders up to a multiple, the cover, of the expected sales
until the next delivery, less the stock here and coming. The cover, and whether 4 or 8 same weekdays give the expected
sales, are the best in hindsight.
"""

import argparse
import itertools
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import sidebandit as sb

PRICE = 1.0
COST = 0.4
WARM_UP = 28
RUN_IN = 14
COVERS, WEEKS = np.array(list(itertools.product(np.arange(0.7, 2.5, 0.05), [4, 8]))).T
WEEKDAYS = ["Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"]
LOSS = [{"lead_time": lead, "shelf_life": life} for lead in (1, 2) for life in (2, 4)]
TERMS = [
    {"lead_time": 1, "shelf_life": 2, "picking": "freshest"},
    {"lead_time": 1, "shelf_life": 4, "picking": "freshest"},
    {"lead_time": 2, "shelf_life": 5, "delivery_days": "Tue,Fri"},
    {"lead_time": 2, "shelf_life": np.inf, "holding": 0.02},
]
SERVICE = [
    (0.8, {"lead_time": 1, "shelf_life": 2}),
    (0.95, {"lead_time": 2, "shelf_life": 4}),
    (0.9, {"lead_time": 1, "shelf_life": 3, "picking": "freshest"}),
    (0.9, {"lead_time": 2, "shelf_life": 5, "delivery_days": "Tue,Fri"}),
]


def rule_losses(demand, lead_time, shelf_life, picking="oldest", delivery_days=None, holding=0.0):
    """By scored day, variant and series. `demand` has a row for each calendar day, with NaN where it was closed."""
    is_open = np.pad(demand.notna().to_numpy(), [(0, 30), (0, 0)], constant_values=True)
    weekdays = (demand.index[0].weekday() + np.arange(len(is_open))) % 7
    allowed = [WEEKDAYS.index(name) for name in delivery_days.split(",")] if delivery_days else range(7)
    delivers = is_open & np.isin(weekdays, allowed)[:, None]
    shape = (len(COVERS), demand.shape[1])
    shelf = np.zeros((1 if np.isinf(shelf_life) else shelf_life, *shape))  # by age
    coming = np.zeros((lead_time + 1, *shape))
    recent = np.full((7, 8, *shape), np.nan)  # the latest first
    expected = np.zeros((7, *shape))
    is_used = np.arange(8)[:, None, None] < WEEKS[:, None]
    losses = np.zeros((len(demand), *shape))
    for day, wanted in enumerate(demand.fillna(0).to_numpy()):
        arrival = day + lead_time
        if day >= WARM_UP - RUN_IN:
            total = sum(expected[weekdays[each]] * is_open[each] for each in range(day, arrival + 1))
            is_needed = np.ones(shape[1], bool)
            for later in range(arrival + 1, arrival + int(min(shelf_life, 14))):
                is_needed &= ~delivers[later]
                total += expected[weekdays[later]] * (is_needed & is_open[later])
            short = COVERS[:, None] * total - shelf.sum(axis=0) - coming.sum(axis=0)
            coming[-1] = short.round().clip(0) * delivers[arrival]
        shelf[0] += coming[0]
        coming = np.concatenate([coming[1:], np.zeros((1, *shape))])
        unmet = np.broadcast_to(wanted, shape).copy()
        for units in shelf if picking == "freshest" else shelf[::-1]:
            taken = np.minimum(units, unmet)
            units -= taken
            unmet -= taken
        waste = 0.0
        if np.isfinite(shelf_life):
            waste = shelf[-1]
            shelf = np.concatenate([np.zeros((1, *shape)), shelf[:-1]])
        losses[day] = (PRICE - COST) * unmet + COST * waste + holding * shelf.sum(axis=0)

        same = recent[weekdays[day]]
        sold = wanted - unmet * (day >= WARM_UP)
        np.copyto(same, np.concatenate([[sold], same[:-1]]), where=is_open[day])
        expected[weekdays[day]] = np.nansum(same * is_used, axis=0) / (~np.isnan(same) & is_used).sum(axis=0).clip(1)
    return losses[WARM_UP:]


def planner_days(table, stock, terms):
    by = [name for name in ("store", "product") if name in table]
    features = [name for name in table if name not in ("date", "demand", *by)]
    found = sb.backtest(table, stock, "demand", by=by, features=features, warm_up=WARM_UP, **terms)
    days = found.to_frame()
    return days.assign(series=days[by].astype(str).agg("/".join, axis=1)), found.to_frame("total").set_index("method")


def compare(name, table, terms):
    days, total = planner_days(table, sb.scenarios.Stock(price=PRICE, cost=COST), terms)
    lost = (days["sold"] - days["planner_stock"]).clip(lower=0)
    days["loss"] = (PRICE - COST) * lost + COST * days["planner_waste"] + days["holding"] * days["planner_kept"]
    by = [each for each in ("store", "product") if each in table]
    demand = table.assign(series=table[by].astype(str).agg("/".join, axis=1))
    demand = demand.pivot(index="date", columns="series", values="demand").asfreq("D")
    losses = rule_losses(demand, **terms)
    by_series = losses.sum(axis=0)
    best = by_series.sum(axis=1).argmin()
    ours = days["loss"].sum()
    ratios = days.groupby("series")["loss"].sum()[demand.columns] / by_series[best]
    own_rule = (PRICE - COST) * days["sold"].sum() - total.loc["rule", "profit_low"]
    print(
        f"{name} {terms}: {ours / by_series[best].sum():.3f} of the rule's loss at a cover of {COVERS[best]:.2f}; "
        f"{ours / by_series.min(axis=0).sum():.3f} with a cover for each series; {ours / own_rule:.3f} of the "
        f"backtest's own rule. Worst series {ratios.max():.2f} ({ratios.idxmax()}); {(ratios > 1).sum()} of "
        f"{len(ratios)} above 1. Lost {lost.sum() / days['sold'].sum():.2%} of demand, wasted "
        f"{days['planner_waste'].sum() / days['sold'].sum():.2%}."
    )
    daily = pd.DataFrame({"rule": losses[:, best].sum(axis=1)}, demand.index[WARM_UP:])
    daily = daily.assign(planner=days.groupby("date")["loss"].sum()).fillna(0)
    worst = daily.nlargest(4, "planner") / daily["planner"].mean()
    listed = ", ".join(f"{row.Index:%Y-%m-%d} {row.planner:.0f} ({row.rule:.0f})" for row in worst.itertuples())
    was_closed = demand.isna().all(axis=1).rolling(7, center=True, min_periods=1).max()[WARM_UP:] == 1
    is_special = was_closed | (table.groupby("date")["holiday"].max().rolling("4D").max() > 0)
    special = daily[is_special.reindex(daily.index, fill_value=False)].sum()
    print(
        f"    Around holidays and closures {special['planner'] / special['rule']:.2f}, with "
        f"{special['planner'] / ours:.0%} of the loss. Worst days, in the planner's mean days (the rule's): {listed}",
        flush=True,
    )


def service(name, table, level, terms):
    days, _ = planner_days(table, sb.scenarios.Stock(service_level=level), terms)
    is_met = days["sold"] <= days["planner_stock"]
    each = is_met.groupby(days["series"]).mean()
    print(f"{name} {terms}: asked {level:.0%}, met {is_met.mean():.1%}; series {each.min():.1%} to {each.max():.1%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("parts", nargs="*", default=["loss", "terms", "service"])
    parser.add_argument("--days", type=int, default=10_000, help="only so many days from the start")
    parser.add_argument("--only", choices=["bakery", "yaz"])
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", UserWarning)
    for name in [arguments.only] if arguments.only else ["yaz", "bakery"]:
        table = pd.read_csv(arguments.folder / f"{name}_daily.csv.gz", parse_dates=["date"])
        table = table[(table["date"] - table["date"].min()).dt.days < arguments.days]
        for terms in LOSS * ("loss" in arguments.parts) + TERMS * ("terms" in arguments.parts):
            compare(name, table, terms)
        for level, terms in SERVICE * ("service" in arguments.parts):
            service(name, table, level, terms)


if __name__ == "__main__":
    main()
