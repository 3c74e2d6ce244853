"""The planner where the right order is known: python benchmarks/planner_cases.py [PART] [SEED]

steady     Poisson demand, against the Poisson quantile at each weekday's mean
recurring  a day or a season of three times the usual demand, seen twice
hidden     demand of 1.4 times a stock that always sold out
slow       slow sellers, in daily and in weekly sheets

The constants were chosen on seed 0. The default seed is another.
"""

import sys
import warnings

import numpy as np
import pandas as pd
from common import row
from dateutil.easter import easter
from scipy.stats import poisson

import sidebandit as sb

WEEK = np.array([1, 1, 1, 1, 1.3, 3, 0.7])
COUNTS = np.arange(1500)[:, None]


def expected_loss(orders, means, cost) -> float:
    excess = np.asarray(orders) - COUNTS
    return float((poisson.pmf(COUNTS, means) * np.maximum(cost * excess, (cost - 1) * excess)).sum())


def planner(cost=0.4, **options):
    return sb.Planner(sb.scenarios.Stock(price=1, cost=cost), "sold", **options)


def steady_ratios(rng, base, weeks, cost, draws):
    """For each number of weeks, the next week's expected loss over the rival's."""
    ours, theirs = np.zeros((2, len(weeks)))
    for _ in range(draws):
        sold = rng.poisson(base * np.tile(WEEK, weeks[-1]))
        sales = pd.DataFrame({"date": pd.date_range("2024-01-01", periods=len(sold)), "sold": sold})
        each = planner(cost)
        for place, (start, end) in enumerate(zip([0, *weeks], weeks, strict=False)):
            each.observe(sales[7 * start : 7 * end])
            ours[place] += expected_loss(each.plan(days=7)["level"], base * WEEK, cost)
            rival = poisson.ppf(1 - cost, sold[: 7 * end].reshape(-1, 7).mean(axis=0))
            theirs[place] += expected_loss(rival, base * WEEK, cost)
    return ours / theirs


def steady(rng) -> None:
    row("Base demand", "Cost", "4 weeks", "12 weeks", "52 weeks")
    for base in (3, 30):
        for cost in (0.4, 0.15):
            ratios = [*steady_ratios(rng, base, [4, 12], cost, 40), *steady_ratios(rng, base, [52], cost, 8)]
            row(base, cost, *(f"{each:.3f}" for each in ratios))


def _near_easter(days, after):
    return np.array([(day.date() - easter(day.year)).days == after for day in days])


RECURRING = {  # the days that are high, and the first that is planned
    "24 December": (lambda days: (days.month == 12) & (days.day == 24), "2025-12-24"),
    "14 February": (lambda days: (days.month == 2) & (days.day == 14), "2025-02-14"),
    "Easter Saturday": (lambda days: _near_easter(days, -1), "2025-04-19"),
    "Mother's Day": (
        lambda days: (days.month == 5) & (days.day_of_week == 6) & ((days.day - 1) // 7 == 1),
        "2025-05-11",
    ),
    "The month's last day": (lambda days: days.is_month_end, "2025-03-31"),
    "The first Saturday": (lambda days: (days.day_of_week == 5) & (days.day <= 7), "2025-04-05"),
    "Advent, its first day": (lambda days: (days.month == 12) & (days.day <= 24), "2025-12-01"),
    "Advent, its middle": (lambda days: (days.month == 12) & (days.day <= 24), "2025-12-12"),
    "Advent, the day after": (lambda days: (days.month == 12) & (days.day <= 24), "2025-12-25"),
    "Six weeks, its first day": (lambda days: (days.day_of_year >= 120) & (days.day_of_year < 162), "2025-04-30"),
    "Two weeks, its first day": (lambda days: (days.month == 9) & (days.day >= 17), "2025-09-17"),
}


def recurring_ratio(rng, name, base) -> float:
    """The order over the best one."""
    is_high, last = RECURRING[name]
    is_monthly = "month" in name or "first Saturday" in name
    days = pd.date_range(end=last, periods=90 if is_monthly else 2 * 365 + 70)
    means = base * np.array([1, 1, 1, 1, 1.2, 1.5, 0.8])[days.day_of_week] * np.where(is_high(days), 3, 1)
    each = planner()
    each.observe(pd.DataFrame({"date": days, "sold": rng.poisson(means)})[:-1])
    return float(each.plan()["level"][0] / poisson.ppf(0.6, means[-1]))


def recurring(rng) -> None:
    row("", "Order over the best, at 50 a day: least, most", "At 10 a day")
    bases = (50, 10)
    found = []
    for name in RECURRING:
        found.append([[recurring_ratio(rng, name, base) for _ in range(3)] for base in bases])
        row(name, *(f"{min(each):.2f} to {max(each):.2f}" for each in found[-1]))
    row("Share within 15%", *(np.abs(np.array(found) - 1) <= 0.15).mean(axis=(0, 2)))
    row("That of a single day's two sales, by their mean", *(_two_days_share(3 * base) for base in bases))


def _two_days_share(mean) -> float:
    """How often one who knew which days recur would come within 15%."""
    totals = np.arange(1, 4 * mean)
    is_near = np.abs(poisson.ppf(0.6, totals / 2) / poisson.ppf(0.6, mean) - 1) <= 0.15
    return float(poisson.pmf(totals, 2 * mean) @ is_near)


def hidden_orders(rng, stock, cost, weeks=4):
    """Each week's orders, after twelve weeks of sell-outs; and the week's stocks."""
    stocks = np.round(stock * np.array([1, 1, 1, 1, 1, 1.7, 1]))
    before = np.tile(stocks, 12)
    each = planner(cost, stocked="baked")
    orders = []
    each.observe(pd.DataFrame({"date": pd.date_range("2024-01-01", periods=84), "baked": before, "sold": before}))
    for mean in np.tile(1.4 * stocks, weeks):
        order = each.plan()
        each.observe(order[["date"]].assign(baked=order["level"], sold=np.minimum(order["level"], rng.poisson(mean))))
        orders.append(order["level"][0])
    return np.reshape(orders, (weeks, 7)), stocks


def hidden(rng) -> None:
    row(
        "Stock",
        "Cost",
        "First week over the stock, at most",
        "Week 3 over the best: mean, least, most",
        "Loss in 4 weeks",
    )
    for stock in (10, 50, 500):
        for cost in (0.4, 0.15):
            runs = [hidden_orders(rng, stock, cost) for _ in range(10)]
            orders = np.array([each for each, _ in runs])
            stocks = runs[0][1]
            best = poisson.ppf(1 - cost, 1.4 * stocks)
            third = orders[:, 2] / best
            loss = np.mean([expected_loss(week, 1.4 * stocks, cost) for week in orders.reshape(-1, 7)])
            row(
                stock,
                cost,
                (orders[:, 0] / stocks).max(),
                third.mean(),
                third.min(),
                third.max(),
                loss / expected_loss(best, 1.4 * stocks, cost),
            )


def slow(rng) -> None:
    row(
        "Sheet",
        "Cost",
        "Loss over that of knowing the law",
        "That of each series' mean",
        "Expected demand over the truth",
    )
    for period, periods in (("D", 180), ("W-MON", 140)):
        days = pd.date_range("2022-01-03", periods=periods + 13, freq=period)
        season = 1 + (period != "D") * 0.8 * np.exp(-(((days.day_of_year.to_numpy() - 300) / 25) ** 2))
        means = season[:, None] * rng.lognormal(-1, 1, 200)
        sales = pd.DataFrame(rng.poisson(means), days).rename_axis(index="date", columns="item").stack().rename("sold")
        sales = sales.reset_index()
        for cost in (0.4, 0.15):
            each = planner(cost, by="item")
            losses = np.zeros(3)
            expected = 0.0
            each.observe(sales[sales["date"] < days[periods]])
            for day, truth in zip(days[periods:], means[periods:], strict=True):
                today = sales[sales["date"] == day]
                orders = each.plan(today[["date", "item"]])
                rival = sales[sales["date"] < day].groupby("item")["sold"].mean()
                methods = [orders["level"], poisson.ppf(1 - cost, rival), poisson.ppf(1 - cost, truth)]
                losses += [expected_loss(method, truth, cost) for method in methods]
                expected += orders["expected_demand"].sum()
                each.observe(today)
            row(
                "Daily" if period == "D" else "Weekly",
                cost,
                *(losses[:2] / losses[2]),
                expected / means[periods:].sum(),
            )


def quick_losses(rng) -> list[float]:
    """One figure each for steady, recurring and hidden demand, to compare settings by."""
    orders, stocks = hidden_orders(rng, 50, 0.4, weeks=3)
    return [
        steady_ratios(rng, 10, [6], 0.4, 4)[0],
        1 + abs(1 - recurring_ratio(rng, "The month's last day", 15)),
        sum(expected_loss(week, 1.4 * stocks, 0.4) for week in orders),
    ]


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)
    for part in (steady, recurring, hidden, slow):
        if sys.argv[1:2] in ([], ["all"], [part.__name__]):
            part(np.random.default_rng(int(sys.argv[2]) if len(sys.argv) > 2 else 1))
