from pathlib import Path

import sidebandit as sb
from sidebandit.cli.options import AsJson, Jobs, Plot, PolicyNames, Report, Runs, Seed, parse_policies
from sidebandit.cli.output import progress_bar
from sidebandit.cli.presenting import present
from sidebandit.report.account import Section

_DATA = Path(__file__).parents[1] / "data" / "yaz_demand.csv"
_POLICIES = ["ids", "gradient", "lp-tracking", "elimination", "thompson", "ucb", "blind-thompson"]


def demo(
    policy: PolicyNames = None,
    runs: Runs = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
) -> None:
    """See what side observations save a restaurant."""
    import numpy as np

    from sidebandit.report.results import account

    demand, stock = (
        np.genfromtxt(_DATA, delimiter=",", names=True)["steak"],
        sb.scenarios.Stock(range(4, 49, 4), price=1, cost=0.4),
    )
    with progress_bar("Replaying") as progress:
        results = sb.replay(
            demand, stock, parse_policies(policy or _POLICIES), None, runs, seed, jobs, progress=progress
        )
    story = [
        "A restaurant decides each morning how many steaks to stock: 4, 8, ... or 48. A steak sells for 1 and "
        "costs 0.4, and what is left is wasted. A day's sales also show what every lower stock would have "
        "earned: those are the side observations.",
        f"The demand is real: {len(demand)} days at the YAZ restaurant in Stuttgart, from the ddop package by "
        "Philippi, Buttler and Stein (BSD-3-Clause). Each round draws one of those days.",
    ]
    told = account(results, "How many steaks should the restaurant stock?", "stock")
    present(told._replace(sections=[Section("The restaurant", story), *told.sections]), results, as_json, plot, report)
