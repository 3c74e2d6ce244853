"""A replay of a restaurant's real demand, which ships with the package."""

from pathlib import Path

import numpy as np

from sidebandit.report.account import Section
from sidebandit.report.results import account
from sidebandit.scenarios import Stock
from sidebandit.simulation.replay import replay
from sidebandit.workflows.answer import Answer, Progress
from sidebandit.workflows.choices import parse_policies

_DATA = Path(__file__).parents[1] / "data" / "yaz_demand.csv"
_POLICIES = ["ids", "gradient", "lp-tracking", "elimination", "thompson", "ucb", "blind-thompson"]


def replay_restaurant(
    policies: list[str] | None, *, runs: int, seed: int, jobs: int | None, progress: Progress | None = None
) -> Answer:
    demand = np.genfromtxt(_DATA, delimiter=",", names=True)["steak"]
    stock = Stock(range(4, 49, 4), price=1, cost=0.4)
    results = replay(demand, stock, parse_policies(policies or _POLICIES), None, runs, seed, jobs, progress=progress)
    story = [
        "A restaurant decides each morning how many steaks to stock: 4, 8, ... or 48. A steak sells for 1 and "
        "costs 0.4, and what is left is wasted. A day's sales also show what every lower stock would have "
        "earned: those are the side observations.",
        f"The demand is real: {len(demand)} days at the YAZ restaurant in Stuttgart, from the ddop package by "
        "Philippi, Buttler and Stein (BSD-3-Clause). Each round draws one of those days.",
    ]
    told = account(results, "How many steaks should the restaurant stock?", "stock")
    return Answer.from_results(told._replace(sections=[Section("The restaurant", story), *told.sections]), results)
