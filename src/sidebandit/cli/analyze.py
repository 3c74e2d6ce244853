from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sidebandit as sb
from sidebandit.cli.options import AsJson, Report, count
from sidebandit.cli.output import show
from sidebandit.cli.presenting import save_report


def analyze(
    problem: Annotated[Path, Argument(help="A problem file, JSON or TOML. It may leave out the means.")],
    horizon: Annotated[int, Option(parser=count, metavar="T", help="The number of rounds.")] = 10_000,
    budget: Annotated[
        float | None,
        Option(metavar="B", help="The worst-case regret that an algorithm may have.  [default: chosen and explained]"),
    ] = None,
    time_limit: Annotated[float, Option(metavar="SECONDS", help="Searches stop here, with valid bounds.")] = 30.0,
    as_json: AsJson = False,
    report: Report = None,
) -> None:
    """How hard is a problem, and where must the plays go?"""
    from sidebandit.report.hardness import hardness_account
    from sidebandit.theory import analysis

    found = analysis.analyze(sb.load_problem(problem), horizon, budget, time_limit)
    show(account := hardness_account(found, f"How hard is {problem.name}?"), as_json)
    if report:
        from sidebandit.report.hardness_charts import illustrated

        save_report(illustrated(account, found), report, None)
