from pathlib import Path
from typing import Annotated

from typer import Option

from sidebandit.cli.options import AsJson, Jobs, Plot, PolicyNames, Report, Runs, Seed, ending_in
from sidebandit.cli.output import progress_bar, show, show_json, warn
from sidebandit.cli.presenting import present
from sidebandit.errors import InputError, refuse_unused
from sidebandit.messages import Message, mention

Sample = Annotated[
    Path | None,
    Option(callback=ending_in(".csv"), metavar="FILE.csv", help="Only save a shop's sheet, to try plan on."),
]
Shop = Annotated[
    str | None,
    Option(metavar="NAME", help="Whose sheet --sample saves: the bakery's, or that of the grocer, whose stock keeps."),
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
    shop: Shop = None,
) -> None:
    """See a bakery's and a grocer's orders, and what side observations save a restaurant."""
    from sidebandit.workflows.demo import run_demo, save_sample

    if sample:
        refuse_unused(mention("sample"), policy=policy, plot=plot, report=report)
        saved = save_sample(sample, shop or "bakery")
        if as_json:
            show_json({"sample": str(sample)})
        warn(saved)
        return
    if shop:
        raise InputError(Message("`shop` says whose sheet to save. Give its file too: `sample='grocer.csv'`."))
    show_bakery = None if as_json else lambda account: show(account, as_json=False)
    with progress_bar("Replaying") as progress:
        answer = run_demo(policy, runs=runs, seed=seed, jobs=jobs, progress=progress, show_bakery=show_bakery)
    present(answer, as_json, report, plot)
