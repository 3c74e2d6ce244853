from pathlib import Path
from typing import Annotated

from typer import Option

from sidebandit.cli.options import AsJson, Jobs, Plot, PolicyNames, Report, Runs, Seed, ending_in
from sidebandit.cli.output import progress_bar, show, show_json, warn
from sidebandit.cli.presenting import present
from sidebandit.errors import refuse_unused
from sidebandit.messages import mention

Sample = Annotated[
    Path | None,
    Option(callback=ending_in(".csv"), metavar="FILE.csv", help="Only save the bakery's sheet, to try plan on."),
]


def demo(
    policy: PolicyNames = None,
    runs: Runs = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
    sample: Sample = None,
) -> None:
    """See a bakery's orders and what they save, and what side observations save a restaurant."""
    from sidebandit.workflows.demo import run_demo, save_sample

    if sample:
        refuse_unused(mention("sample"), policy=policy, plot=plot, report=report)
        save_sample(sample)
        if as_json:
            show_json({"sample": str(sample)})
        warn(f"Saved the bakery's sheet to {sample}.")
        return
    show_bakery = None if as_json else lambda account: show(account, as_json=False)
    with progress_bar("Replaying") as progress:
        answer = run_demo(policy, runs=runs, seed=seed, jobs=jobs, progress=progress, show_bakery=show_bakery)
    present(answer, as_json, report, plot)
