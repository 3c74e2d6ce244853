from pathlib import Path
from typing import Annotated

from typer import Option

from sidebandit.cli.options import AsJson, Report, count, ending_in
from sidebandit.cli.output import progress_bar, warn
from sidebandit.cli.planning import sales
from sidebandit.cli.presenting import present
from sidebandit.workflows.planning.options import PlanOptions

WarmUp = Annotated[int, Option(parser=count, metavar="DAYS", help="The days at the start that are only learnt from.")]
Output = Annotated[
    Path | None,
    Option(
        callback=ending_in(".xlsx", ".csv", ".tsv", ".parquet"),
        metavar="FILE",
        help="Save each day's sales and each method's stock, as a workbook, CSV, TSV or Parquet.",
    ),
]


@sales.with_plan_options(is_backtest=True)
def backtest(
    file: sales.File,
    options: PlanOptions,
    warm_up: WarmUp = 28,
    output: Output = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """See what the planner's orders would have earned on your own history."""
    from sidebandit.workflows.planning.backtest import backtest_file

    with progress_bar("Going through the days") as progress:
        answer = backtest_file(file, options, warm_up, output, progress)
    for note in answer.account.document["notes"]:
        warn(note)
    present(answer, as_json, report)
    if output:
        warn(f"Saved the days to {output}.")
