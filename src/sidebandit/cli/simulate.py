from pathlib import Path
from typing import Annotated

from typer import Argument, Option

import sidebandit as sb
from sidebandit.cli.options import (
    AsJson,
    Jobs,
    Plot,
    PolicyNames,
    Report,
    Runs,
    Seed,
    count,
    parse_policies,
    usual_policies,
)
from sidebandit.cli.output import progress_bar
from sidebandit.cli.presenting import present


def simulate(
    problem: Annotated[Path, Argument(help="A problem file, JSON or TOML.")],
    policy: PolicyNames = None,
    horizon: Annotated[int, Option(parser=count, metavar="T", help="Rounds in each run.")] = 10_000,
    runs: Runs = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    sigma: Annotated[str, Option(metavar="SOURCE", help="The noise levels: known, or learn to hide them.")] = "known",
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
) -> None:
    """Compare policies on a problem file."""
    from sidebandit.files.documents import naming
    from sidebandit.learning.setting import Setting
    from sidebandit.model.problem import known_means
    from sidebandit.report.results import account

    loaded = sb.load_problem(problem)
    policies = parse_policies(policy or usual_policies(loaded.feedback))
    with naming(problem):
        known_means(loaded)
        for each in policies.values():
            Setting(loaded.feedback, loaded.bounds).prepare(each)
    with progress_bar("Simulating") as progress:
        results = sb.simulate(loaded, policies, horizon, runs, seed, jobs, sigma=sigma, progress=progress)
    present(account(results, f"Policies on {problem.name}"), results, as_json, plot, report)
