"""Stock that keeps, on Poisson demand: python benchmarks/stock.py [PART]

known    the loss over the exact optimum when the law of demand is known, with the most paths and the fewest
optimum  the same, learning from its own sales, with 24 such series in a sheet
alone    the same for sheets of one series
service  the share of days on which all demand is met, when a service level is asked for
speed    5,000 series with and without a shelf
"""

import math
import sys
import time
import tracemalloc
import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy.stats import poisson

import sidebandit as sb
from sidebandit.planning.arguments import from_arguments
from sidebandit.planning.ordering import Lots
from sidebandit.planning.reader import SalesReader
from sidebandit.planning.sheets.rows import NO_ROWS, Rows
from sidebandit.planning.shelf import choice
from sidebandit.planning.shelf.ahead import plan_ahead
from sidebandit.planning.shelf.draws import path_ranks
from sidebandit.planning.shelf.runs import Run
from sidebandit.planning.state import PlannerState

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from value_iteration import Optimum

LEARNING = 100  # days
SCORED = 56
COLUMNS = {"column": "sold", "left_over": "left", "delivered": "delivered", "by": "item"}


class Case(NamedTuple):
    mean: float
    lead_time: int
    shelf_life: float
    picking: str = "oldest"
    holding: float = 0.0
    cost: float = 0.4  # at a price of 1
    most: int = 14  # the largest order that the value iteration tries

    def optimum(self):
        return Optimum(*self[:5], lost=1 - self.cost, wasted=self.cost, most=self.most)


USUAL = [
    Case(4, 0, 2),
    Case(4, 1, 2),
    Case(4, 1, 3),
    Case(4, 1, 2, "freshest"),
    Case(4, 0, 3, "freshest"),
    Case(4, 2, math.inf, holding=0.1),
]
OTHERS = [
    Case(0.3, 2, 4, most=4),
    Case(0.5, 1, 4, most=5),
    Case(0.6, 2, math.inf, holding=0.12, most=6),
    Case(2, 1, 4, "freshest", cost=0.25, most=8),
    Case(2.5, 0, 5, "freshest", most=9),
    Case(5, 0, 4, "freshest", cost=0.55, most=13),
    Case(12, 1, 2, cost=0.7, most=26),
    Case(2, 2, 3, holding=0.02, cost=0.15, most=9),
]


def sell(shelf, demand, picking):
    """Takes the sales off shelves by age, oldest first. Returns the unmet demand."""
    for batch in shelf.T if picking == "oldest" else shelf.T[::-1]:
        sold = np.minimum(batch, demand)
        batch -= sold
        demand = demand - sold
    return demand


def informed_orders(case, states, paths):
    """For states as `Optimum` has them, if the planner knew the law of demand."""
    lead_time = case.lead_time
    settling = lead_time + 1 if case.shelf_life == math.inf else case.shelf_life - 1
    periods = lead_time + settling + 7
    ones = np.ones((periods, len(states), 1))
    old, ordered = np.split(states.T[..., None].astype(float), [states.shape[1] - lead_time])
    prospect = choice.Prospect(
        demand=ones * poisson.ppf((path_ranks(paths, periods, 0)[:, None] + 0.5) / paths, case.mean),
        mean=ones * case.mean,
        variance=ones * case.mean,
        level=ones,
        preorders=ones * 0,
        is_open=ones > 0,
        underage=ones * (1 - case.cost),
        overage=ones * case.cost,
        holding=ones[0] * case.holding,
        lots=Lots(ones[0], np.zeros(0), ones[0] * 0),
        deliveries=[*ordered, *[None] * (periods - lead_time)],
        is_free=np.arange(periods) >= lead_time,
        lead_time=lead_time,
        life=case.shelf_life,
        settling=settling,
        window=7,
    )
    lasting = np.array([old[night + 1 :].sum(axis=0) for night in range(periods)])
    run = Run(old.sum(axis=0), lasting, case.shelf_life, case.picking == "freshest")
    amounts = choice.least_loss(prospect, run, lead_time, choice.best_safety(prospect, run, lead_time))
    return amounts[:, 0].astype(int).clip(0, case.most)


def informed_excess(case, optimum, paths):
    """The mean loss over the optimum, as a share of it, in 200 shops from their 16th day to their 45th."""
    rng = np.random.default_rng(0)
    states = np.zeros((200, optimum.regrets.ndim - 1), int)
    ages = optimum.regrets.ndim - case.lead_time
    orders = np.full(optimum.regrets.shape[:-1], -1)
    regrets = []
    for _ in range(45):
        new = np.unique(states[orders[tuple(states.T)] < 0], axis=0)
        if len(new):
            orders[tuple(new.T)] = informed_orders(case, new, paths)
        states = np.c_[states, orders[tuple(states.T)]]
        regrets.append(optimum.regrets[tuple(states.T)].mean())
        sell(states[:, :ages], rng.poisson(case.mean, len(states)), case.picking)
        if case.shelf_life == math.inf:
            states[:, 1] += states[:, 0]
        states = states[:, 1:]
    return np.mean(regrets[15:]) / optimum.loss


def known():
    for case in USUAL + OTHERS:
        optimum = case.optimum()
        print(f"{case[:6]}:", *(f"{informed_excess(case, optimum, paths):.1%}" for paths in (509, 127)))


def run_shops(case, stock, size, seed, days=LEARNING + SCORED):
    """Yields for each day after the first the shelves by age, oldest first, with all that is ordered; and lost sales.

    The planner is told what was delivered, sold and left. The shops start with a day's mean demand for each day.
    """
    rng = np.random.default_rng(seed)
    terms = dict(zip(case._fields[1:5], case[1:5], strict=True))
    reader = SalesReader(stock, from_arguments(**COLUMNS, **terms))
    names = [f"item {number}" for number in range(size)]
    reader.read(pd.DataFrame({"date": "2024-01-01", "item": names, "sold": 1, "left": 1, "delivered": 2}))
    state = PlannerState(reader.setup, np.ones(size))
    everyone = np.arange(size)
    keeps = case.shelf_life == math.inf
    old = np.zeros((size, 1 if keeps else case.shelf_life - 1), int)
    first = 19_723
    ordered = {first + day: np.full(size, math.ceil(case.mean)) for day in range(case.lead_time + 1)}

    def coming(day):
        return Rows(np.full(size, day), everyone, {"delivered": 1.0 * ordered[day]}, {}) if day in ordered else NO_ROWS

    for day in range(first, first + days):
        arrival = day + case.lead_time
        if arrival not in ordered:
            rows = Rows(np.full(size, arrival), everyone, {}, {})
            plan = plan_ahead(state, state.records.next_morning(state.terms), rows, coming, has_figures=False)
            ordered[arrival] = plan.levels.astype(int)
        states = np.column_stack([old, *(ordered[each] for each in range(day, arrival + 1))])
        shelf = np.c_[old, ordered[day]]
        demand = rng.poisson(case.mean, size)
        unmet = sell(shelf, demand, case.picking)
        left = shelf.sum(axis=1)
        numbers = {"sold": demand - unmet, "left_over": left, "sold_out": left == 0, "delivered": ordered[day]}
        state.step(day, Rows(np.full(size, day), everyone, {role: 1.0 * each for role, each in numbers.items()}, {}))
        old = left[:, None] if keeps else shelf[:, 1:]
        yield states, unmet


def excess(case, optimum, size, seed, scored=SCORED):
    """By series: the mean loss over the optimum after the days of learning, as a share of it."""
    days = list(run_shops(case, sb.scenarios.Stock(price=1, cost=case.cost), size, seed, LEARNING + scored))[LEARNING:]
    places = [np.ravel_multi_index(tuple(states.T), optimum.regrets.shape, mode="clip") for states, _ in days]
    return optimum.regrets.take(places).mean(axis=0) / optimum.loss


def beside_optimum(cases, size, sheets):
    for case in cases:
        optimum = case.optimum()
        shares = np.concatenate([excess(case, optimum, size, 100 + seed) for seed in range(sheets)])
        error = shares.std(ddof=1) / len(shares) ** 0.5
        print(f"{case[:6]}: optimum {optimum.loss:.4f}, over it by {shares.mean():.1%} ± {error:.1%}", flush=True)


def service():
    for case in [Case(4, 1, 3, "freshest"), Case(30, 2, 7), Case(4, 2, math.inf), Case(1, 1, 5)]:
        met = []
        for level in (0.8, 0.9, 0.95):
            days = list(run_shops(case, sb.scenarios.Stock(service_level=level), 60, 1))[LEARNING:]
            met.append(f"{np.mean([unmet == 0 for _, unmet in days]):.1%} for {level:.0%}")
        print(f"{case[:4]}: {', '.join(met)}", flush=True)


def speed(size=5000, days=182):
    """Observing the sheet and planning, in CPU time; and the memory that planning takes."""
    rng = np.random.default_rng(0)
    dates = pd.date_range("2024-01-01", periods=days + 3)
    names = [f"item {number}" for number in range(size)]
    sold = rng.poisson(np.exp(rng.normal(2, 1, size)), (days, size)).ravel()
    sales = pd.DataFrame({"date": dates[:days].repeat(size), "item": names * days, "sold": sold})
    sales = sales.assign(delivered=sold, left=3)
    future = pd.DataFrame({"date": dates[days : days + 2].repeat(size), "item": names * 2, "delivered": 8})
    shelves = [{"shelf_life": 7}, {"shelf_life": 7, "picking": "freshest"}, {"shelf_life": 365}]
    for terms in [{}, *(each | {"lead_time": 2, "delivered": "delivered"} for each in shelves)]:
        planner = sb.Planner(sb.scenarios.Stock(price=1, cost=0.4), column="sold", left_over="left", by="item", **terms)
        start = time.process_time()
        planner.observe(sales if terms else sales.drop(columns="delivered"))
        observed = time.process_time()
        planner.plan(days=1, future=future if terms else None)
        planned = time.process_time()
        tracemalloc.start()
        planner.plan(days=1, future=future if terms else None)
        peak = tracemalloc.get_traced_memory()[1] / 1e6
        tracemalloc.stop()
        print(f"{terms}: observe {observed - start:.2f} s, plan {planned - observed:.2f} s and {peak:.0f} MB")


PARTS = {
    "known": known,
    "optimum": lambda: beside_optimum(USUAL + OTHERS, 24, 1),
    "alone": lambda: beside_optimum(USUAL, 1, 8),
    "service": service,
    "speed": speed,
}

if __name__ == "__main__":
    warnings.simplefilter("ignore")
    for part in sys.argv[1:] or PARTS:
        PARTS[part]()
