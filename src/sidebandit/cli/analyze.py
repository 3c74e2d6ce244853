from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli.options import AsJson, Report, count
from sidebandit.cli.presenting import present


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
    from sidebandit.workflows.analyze import analyze_file

    present(analyze_file(problem, horizon, budget, time_limit), as_json, report)
