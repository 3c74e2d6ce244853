"""The planner on real data: python benchmarks/planner.py FOLDER [PART]

losses    beside the spreadsheet rule, and the rivals whose orders planner_rival.py has saved
ranges    how often the 90% range holds
features  what five features of noise cost
speed     beside pandas.read_csv, beside a busy process, and as products come and go

planner_data.py says what FOLDER holds, and which packages the other data need.
"""

import os
import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from common import row, spread
from planner_data import HELD_OUT, all_sets
from planner_rival import COSTS, columns_of, loss, saved_orders, spread_out

import sidebandit as sb

STOCK = sb.scenarios.Stock(price=1, cost=0.4)
PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
PEAK += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)"


def backtest(table, **prices):
    by, features = columns_of(table)
    return sb.backtest(table, sb.scenarios.Stock(**prices), "demand", by=by, features=features).to_frame()


def mean_loss(table, cost) -> float:
    days = backtest(table, price=1, cost=cost)
    excess = days["level"] - days["sold"]
    return float(np.maximum(cost * excess, (cost - 1) * excess).mean())


def ratios(name, table, cost):
    """The planner's loss over each rival's: on all days, and over LightGBM's on each year's ten busiest."""
    dates, series, (demand, *_) = spread_out(table)
    days = backtest(table, price=1, cost=cost)
    ours, rule = (
        days.pivot(index="date", columns=columns_of(table)[0], values=each).reindex(index=dates, columns=series)
        for each in ("level", "rule")
    )
    demand = np.where(ours.isna(), np.nan, demand)
    rivals = {rival: orders for (rival, at), orders in saved_orders(name).items() if at == cost}
    others = {rival: loss(orders, demand, cost) for rival, orders in (rivals | {"rule": rule.to_numpy()}).items()}
    others["statsforecast"] = min(others.get(each, np.nan) for each in ("AutoETS", "TSB"))
    found = [
        loss(ours.to_numpy(), demand, cost) / others.get(each, np.nan) for each in ("rule", "LightGBM", "statsforecast")
    ]
    totals = pd.Series(np.nansum(demand, axis=1), dates)
    is_busy = (totals.groupby(dates.year).rank(ascending=False, method="first") <= 10).to_numpy()
    busy = [loss(each, demand, cost, is_busy) for each in (ours.to_numpy(), rivals.get("LightGBM", demand * np.nan))]
    return [*found, busy[0] / busy[1]]


def losses(sets) -> None:
    row("Data", "Series", "Days", "Rule", "LightGBM", "statsforecast", "LightGBM, busiest days")
    for name, table in sets.items():
        cells = zip(*(ratios(name, table, cost) for cost in COSTS), strict=True)
        size = len(table.drop_duplicates(columns_of(table)[0])), f"{table['date'].nunique():,}"
        row(name, *size, *(" / ".join(f"{each:.3f}" for each in pair) for pair in cells))
    for level in (0.8, 0.95):
        days = backtest(sets[HELD_OUT[-1]], service_level=level)
        row("Service level", level, "met on", (days["level"] >= days["sold"]).mean())


def ranges(sets, ahead=(1, 7, 14)) -> None:
    """The planner is shown the full demand, and asked every ninth day."""
    row("Data", *(f"{days} ahead" for days in ahead))
    for name in ("Restaurant", *HELD_OUT):
        table = sets[name]
        planned = []
        by, features = columns_of(table)
        planner = sb.Planner(STOCK, "demand", by=by, features=features)
        seen = 0
        table = table.sort_values("date")
        for end in table["date"].unique()[28:-14:9]:
            planner.observe(table[seen : (table["date"] <= end).sum()], last_day=end)
            seen = (table["date"] <= end).sum()
            coming = table.assign(ahead=(table["date"] - end).dt.days)
            planned.append(planner.plan(coming[coming["ahead"].isin(ahead)]))
        orders = pd.concat(planned)
        row(
            name, *orders["demand"].between(orders["demand_low"], orders["demand_high"]).groupby(orders["ahead"]).mean()
        )


def with_noise(table, rng):
    """Two numbers, two flags and a word, each the same for all series of a day, and empty on a third of the days."""
    days = pd.factorize(table["date"])[0]
    count = days.max() + 1
    noise = [
        rng.normal(size=count),
        rng.lognormal(size=count),
        *(1.0 * (rng.random(count) < each) for each in (0.2, 0.5)),
    ]
    noise.append(rng.choice(["x", "y", "z"], count).astype(object))
    columns = (pd.Series(each).mask(rng.random(count) < 1 / 3).to_numpy()[days] for each in noise)
    return table.assign(**{f"noise {place}": column for place, column in enumerate(columns)})


def features(sets) -> None:
    row("Data", "The loss with noise over that without, in three draws")
    for name in ("Restaurant", *HELD_OUT):
        rng = np.random.default_rng(1)
        without = mean_loss(sets[name], 0.4)
        row(name, *(f"{mean_loss(with_noise(sets[name], rng), 0.4) / without:.3f}" for _ in range(3)))


def chain(series: int, days: int = 730):
    rng = np.random.default_rng(0)
    dates = pd.date_range("2022-01-01", periods=days)
    means = np.exp(rng.normal(3, 1, series) + rng.normal(0, 0.2, (7, series))[dates.day_of_week])
    stocked = np.ceil(1.1 * means).astype(int)
    numbers = np.tile(np.arange(series), days)
    sold = np.minimum(stocked, rng.poisson(means))
    names = {"store": numbers // 50, "product": numbers % 50}
    return pd.DataFrame({"date": dates.repeat(series), **names, "sold": sold.ravel(), "stocked": stocked.ravel()})


def passing_products(days: int):
    """70 on sale at once, each for ten days."""
    dates = pd.date_range("2022-01-01", periods=days)
    rng = np.random.default_rng(0)
    products = (7 * np.arange(days)[:, None] + np.arange(70)).ravel()
    return pd.DataFrame({"date": dates.repeat(70), "product": products, "sold": rng.poisson(20, len(products))})


def timed(work, *arguments):
    """In processor time, with that of child processes, since other work on the machine disturbs that least."""
    start = time.process_time() + sum(os.times()[2:4])
    result = work(*arguments)
    return time.process_time() + sum(os.times()[2:4]) - start, result


def elapsed(command) -> float:
    start = time.perf_counter()
    subprocess.check_output(command)
    return time.perf_counter() - start


def observe_and_plan(planner, table):
    planner.observe(table)
    return planner.plan()


def speed() -> None:
    options = ["--column", "sold", "--stocked", "stocked", "--by", "store,product", "--price", "1", "--cost", "0.4"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "sales.csv"
        chain(5000).to_csv(path, index=False)
        command = [sys.executable, "-c", PEAK, sys.executable, "-m", "sidebandit", "plan", path, *options, "--json"]
        runs = [(timed(pd.read_csv, path)[0], *timed(subprocess.check_output, command)) for _ in range(3)]
        reading, planning, peaks = np.array(runs, float).T
        row("plan, 5,000 series", f"{np.median(planning):.1f} s", f"{peaks.max():.0f} MB")
        row("Over read_csv", spread(planning / reading))
        alone = elapsed(command)
        with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
            row("Beside a busy process, over alone", elapsed(command) / alone)
            busy.kill()
    short, long = (
        timed(observe_and_plan, sb.Planner(STOCK, "sold", by="product"), passing_products(days))[0]
        for days in (100, 1000)
    )
    row("Passing products, 1,000 days", f"{long:.1f} s", "over 100 days", long / short)
    medians = []
    for history in (100, 1000):
        table = chain(100, history + 30)
        planner = sb.Planner(STOCK, "sold", stocked="stocked", by=["store", "product"])
        planner.observe(table[: 100 * history])
        medians.append(
            np.median([timed(observe_and_plan, planner, day)[0] for _, day in table[100 * history :].groupby("date")])
        )
    row(
        "A day's observe and plan, 100 series",
        f"{1000 * medians[0]:.0f} ms",
        "at ten times the history",
        medians[1] / medians[0],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    wanted = sys.argv[2:] or ["losses", "ranges", "features", "speed"]
    parts = [part for part in (losses, ranges, features) if part.__name__ in wanted]
    data = all_sets(Path(sys.argv[1])) if parts else {}
    for part in parts:
        part(data)
    if "speed" in wanted:
        speed()
