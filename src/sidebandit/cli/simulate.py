from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli.options import AsJson, Jobs, Plot, PolicyNames, Report, Runs, Seed, count
from sidebandit.cli.output import progress_bar
from sidebandit.cli.presenting import present

EnvironmentNames = Annotated[
    list[str] | None,
    Option(
        "--environment",
        metavar="NAME",
        help="How the truth departs from the model; repeat it to combine: bernoulli, jumping-means:every=1000.",
    ),
]


def simulate(
    problem: Annotated[Path, Argument(help="A problem file, JSON or TOML. It may hold a scenario.")],
    policy: PolicyNames = None,
    horizon: Annotated[int, Option(parser=count, metavar="T", help="Rounds in each run.")] = 10_000,
    runs: Runs = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    sigma: Annotated[str, Option(metavar="SOURCE", help="The noise levels: known, or learn to hide them.")] = "known",
    environment: EnvironmentNames = None,
    drift: Annotated[bool, Option("--drift", help="The policies allow for means that move.")] = False,
    features: Annotated[
        int | None, Option(metavar="N", help="The policies see the N numbers of contextual-means' contexts.")
    ] = None,
    explore: Annotated[float, Option(metavar="SHARE", help="The share of decisions that are left to chance.")] = 0.0,
    window: Annotated[
        int | None, Option(parser=count, metavar="T", help="Only successes are told; silence is 0 after T rounds.")
    ] = None,
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
) -> None:
    """Compare policies on a problem file."""
    from sidebandit.simulation.agent import learner_options
    from sidebandit.simulation.runner import schedule
    from sidebandit.workflows.simulate import simulate_file

    options = learner_options(sigma, features, drift, explore, window)
    plan = schedule(runs, seed, jobs)
    with progress_bar("Simulating") as progress:
        answer = simulate_file(problem, policy, environment or [], options, horizon, plan, progress)
    present(answer, as_json, report, plot)
