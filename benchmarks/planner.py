"""The planner beside the spreadsheet rule and LightGBM: python benchmarks/planner.py FOLDER [losses|speed]

FOLDER holds bakery_daily.csv.gz and yaz_daily.csv.gz, made from the ddop package with a row per open day and series.
It needs `pip install lightgbm`, and the packages named in planner_data.py.
"""

import subprocess
import sys
import tempfile
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import planner_data as public
from common import ROOT, row, spread
from planner_rival import columns_of, lightgbm_quantiles

import sidebandit as sb

sys.path.insert(0, str(ROOT / "tests"))
from shops import SHOPS

PEAK = "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, capture_output=True); "
PEAK += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1000)"


def backtest(table, **prices):
    by, features = columns_of(table)
    return sb.backtest(table, sb.scenarios.Stock(**prices), "demand", by=by, features=features).to_frame()


def compare(name, table) -> None:
    cells = []
    for cost in (0.4, 0.15):
        start, days = time.process_time(), backtest(table, price=1, cost=cost)
        ours, (rival, seconds) = time.process_time() - start, lightgbm_quantiles(table, cost)
        excess = days[["level", "rule"]].sub(days["sold"], axis=0)
        planner, rule = np.maximum(cost * excess, (cost - 1) * excess).mean()
        cells += [f"{planner / rule:.3f}", f"{planner / rival:.3f}", f"{seconds / ours:.1f}"]
    row(name, len(table.drop_duplicates(columns_of(table)[0])), table["date"].nunique(), *cells)


def losses(folder: Path) -> None:
    bakery, restaurant = (
        pd.read_csv(folder / f"{name}_daily.csv.gz", parse_dates=["date"]) for name in ("bakery", "yaz")
    )
    for level in (0.8, 0.95):
        days = backtest(bakery, service_level=level)
        row("Service level", level, "met on", (days["level"] >= days["sold"]).mean())
    row(
        "Data",
        "Series",
        "Days",
        *(f"c = {cost}: {what}" for cost in (0.4, 0.15) for what in ("over the rule", "over LightGBM", "times faster")),
    )
    compare("Bakery", bakery)
    compare("Restaurant", restaurant)
    for kind in ("categories", "shops", "articles"):
        compare(f"Grocer, {kind}", public.grocer(kind))
    for load in (public.pizzas, public.stations, public.flights, public.store_items):
        compare(load.__name__, load())
    compare("other_bakeries", public.other_bakeries(bakery["store"]))
    for name, generate in SHOPS.items():
        compare(name, generate(seed=1))


def chain(series: int, days: int = 730):
    rng, dates = np.random.default_rng(0), pd.date_range("2022-01-01", periods=days)
    means = np.exp(rng.normal(3, 1, series) + rng.normal(0, 0.2, (7, series))[dates.day_of_week])
    stocked, numbers = np.ceil(1.1 * means).astype(int), np.tile(np.arange(series), days)
    sold = np.minimum(stocked, rng.poisson(means))
    names = {"store": numbers // 50, "product": numbers % 50}
    return pd.DataFrame({"date": dates.repeat(series), **names, "sold": sold.ravel(), "stocked": stocked.ravel()})


def timed(work):
    start, result = time.perf_counter(), work()
    return time.perf_counter() - start, result


def speed() -> None:
    options = ["--column", "sold", "--stocked", "stocked", "--by", "store,product", "--price", "1", "--cost", "0.4"]
    with tempfile.TemporaryDirectory() as folder:
        for series in (500, 5000):
            chain(series).to_csv(path := Path(folder) / "sales.csv", index=False)
            command = [sys.executable, "-c", PEAK, sys.executable, "-m", "sidebandit", "plan", path, *options, "--json"]
            runs = [
                (timed(lambda p=path: pd.read_csv(p))[0], *timed(lambda c=command: float(subprocess.check_output(c))))
                for _ in range(3)
            ]
            reading, planning, peaks = np.array(runs).T
            row(
                f"plan, {series} series",
                f"{np.median(planning):.1f} s",
                "over read_csv",
                spread(planning / reading),
                f"{peaks.max():.0f} MB",
            )
    medians = []
    for history in (100, 1000):
        table, planner = (
            chain(100, history + 30),
            sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), "sold", stocked="stocked", by=["store", "product"]),
        )
        planner.observe(table[: 100 * history])
        days = [day for _, day in table[100 * history :].groupby("date")]
        medians.append(np.median([timed(lambda p=planner, d=day: (p.observe(d), p.plan()))[0] for day in days]))
    row(
        "A day's observe and plan, 100 series",
        f"{1000 * medians[0]:.0f} ms",
        "at ten times the history",
        medians[1] / medians[0],
    )


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    if sys.argv[2:] != ["speed"]:
        losses(Path(sys.argv[1]))
    if sys.argv[2:] != ["losses"]:
        speed()
