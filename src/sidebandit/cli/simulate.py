from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli.options import AsJson, Jobs, Plot, PolicyNames, Report, Runs, Seed, count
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
    from sidebandit.workflows.simulate import simulate_file

    with progress_bar("Simulating") as progress:
        answer = simulate_file(
            problem, policy, horizon=horizon, runs=runs, seed=seed, jobs=jobs, sigma=sigma, progress=progress
        )
    present(answer, as_json, report, plot)
