"""Which cut-off histories are refused for foresight: python benchmarks/foresight.py [RUNS]

The error is the largest, over the levels that a history can judge, in the estimated chance of passing a level. It is
taken against the same rounds' full outcomes.
"""

import sys

import numpy as np
import pandas as pd
from common import ROOT, row

import sidebandit as sb
from sidebandit.estimation.outcomes.distribution import Distribution
from sidebandit.estimation.outcomes.informative import InformativeCensoringError, check_history
from sidebandit.model.sense import MAXIMIZE
from sidebandit.scenarios.censoring import censorings_of

SEED = 2026  # the thresholds were chosen on another
STOCK = sb.scenarios.Stock(range(4, 101, 4), price=1, cost=0.4)
CAP = sb.scenarios.Cap(range(4, 101, 4), price=1, cost=0.005)
BID = sb.scenarios.Bid(range(4, 101, 4), value=100)


def steady(rng, rounds):
    return rng.negative_binomial(10, 10 / 35, rounds).astype(float)


def is_saturday(rounds):
    return np.arange(rounds) % 7 == 2  # 1 January 1970 was a Thursday


def from_yesterday(demand, window=1):
    """A fifth more than the mean of the last sales, and one more."""
    stocked = np.full(len(demand), np.ceil(demand[0]) + 1)
    for day in range(1, len(demand)):
        last = slice(max(0, day - window), day)
        stocked[day] = np.round(1.2 * np.minimum(demand[last], stocked[last]).mean()) + 1
    return stocked


def by_learner(demand, scenario=STOCK):
    learner = sb.Learner(scenario)
    stocked = np.zeros(len(demand))
    for day, wanted in enumerate(demand):
        stocked[day] = level = learner.ask()
        learner.tell(level, min(wanted, level))
    return stocked


def blind(rule):
    def draw(rng, rounds):
        demand = steady(rng, rounds)
        return rule(rng, demand), demand

    return draw


def saturdays(times, margin):
    def draw(rng, rounds):
        means = 20 * np.where(is_saturday(rounds), times, 1)
        return np.round(margin * means), rng.negative_binomial(20, 20 / (20 + means)).astype(float)

    return draw


def sized(rng, rounds):
    """The level follows a size that also drives the outcome, as with a prompt's length or an item's worth."""
    size = rng.lognormal(np.log(30), 0.5, rounds)
    return 1.1 * size, size * rng.lognormal(0, 0.3, rounds)


AT_RANDOM = blind(lambda rng, demand: rng.choice([16.0, 24, 32, 48], len(demand)))
CASES = {
    "Stock at random": (STOCK, AT_RANDOM),
    "From yesterday's sales": (STOCK, blind(lambda rng, demand: from_yesterday(demand))),
    "From last week's sales": (STOCK, blind(lambda rng, demand: from_yesterday(demand, 7))),
    "By a learner": (STOCK, blind(lambda rng, demand: by_learner(demand))),
    "More on Saturdays, for no more demand": (STOCK, blind(lambda rng, demand: 24.0 + 24 * is_saturday(len(demand)))),
    "Caps at random": (CAP, AT_RANDOM),
    "Bids at random": (BID, AT_RANDOM),
    "Saturdays 3 times": (STOCK, saturdays(3, 1.1)),
    "Saturdays 1.5 times": (STOCK, saturdays(1.5, 1.1)),
    "Saturdays 3 times, mostly sold out": (STOCK, saturdays(3, 0.7)),
    "Saturdays 3 times, seldom sold out": (STOCK, saturdays(3, 1.8)),
    "Caps by size": (CAP, sized),
    "Bids by size": (BID, sized),
}


def judged(scenario, levels, outcomes, times=None):
    """Whether the history is refused, and the error if it were not."""
    [censoring] = censorings_of(scenario, MAXIMIZE)
    if isinstance(scenario, sb.scenarios.Bid):
        shown = np.where(outcomes < levels, -np.inf, outcomes)
    else:
        shown = np.minimum(outcomes, levels)
    distribution = Distribution([censoring])
    distribution.add_history(levels, shown, bool(np.isfinite(shown).all()))
    [fit] = distribution.fits(False)
    estimated = np.cumsum(np.bincount(fit.cells, fit.chances, len(censoring.edges) + 1))[:-1]
    true = np.mean(censoring.direction * outcomes[:, None] < censoring.edges, axis=0)
    error = np.abs(estimated - true)[fit.estimable[censoring.order]].max(initial=0.0)
    try:
        check_history(censoring, levels, shown, times=times)
    except InformativeCensoringError:
        return True, error
    return False, error


def summary(results):
    is_refused, errors = map(np.array, zip(*results, strict=True))
    return f"{is_refused.mean():.1%} ({np.median(errors):.2f})"


def generated(runs):
    row("Refused (median error)", "28 rounds", "91", "365", "2,000")
    for name, (scenario, draw) in CASES.items():
        cells = []
        for rounds in (28, 91, 365, 2000):
            rng = np.random.default_rng([SEED, rounds])

            count = min(runs, 30_000 // rounds) if "learner" in name else runs
            cells.append(summary([judged(scenario, *draw(rng, rounds)) for _ in range(count)]))
        row(name, *cells)


def real():
    """Each series in its own order, with its seasons and weekdays."""
    restaurant = pd.read_csv(ROOT / "src/sidebandit/data/yaz_demand.csv", parse_dates=["date"], index_col="date")
    bakery = pd.read_csv(ROOT / "src/sidebandit/data/bakery.csv", parse_dates=["date"], index_col="date")
    series = [each for _, each in restaurant.items()]
    series += [each for _, each in bakery.groupby(["store", "product"])["demand"]]
    rules = {
        "From yesterday's sales": lambda demand, _: from_yesterday(demand.to_numpy(float)),
        "From last week's sales": lambda demand, _: from_yesterday(demand.to_numpy(float), 7),
        "By a learner": lambda demand, scenario: by_learner(demand.to_numpy(float), scenario),
        "The weekday's median": lambda demand, _: demand.groupby(demand.index.day_of_week).transform("median"),
    }
    row("Stock", f"Refused (median error) of {len(series)} real series")
    for name, rule in rules.items():
        results = []
        for demand in series:
            step = max(1, round(demand.mean() / 6))
            scenario = sb.scenarios.Stock(range(step, 12 * step + 1, step), price=1, cost=0.4)
            stocked = np.asarray(rule(demand, scenario), float)
            results.append(judged(scenario, stocked, demand.to_numpy(float), demand.index.to_numpy()))
        row(name, summary(results))


if __name__ == "__main__":
    generated(int(sys.argv[1]) if sys.argv[1:] else 300)
    real()
