from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from sidebandit.cli.options import (
    AsJson,
    Column,
    DecimalMark,
    Delimiter,
    Encoding,
    FeedbackFile,
    Jobs,
    Minimize,
    Plot,
    PolicyNames,
    Report,
    Second,
    Seed,
    Sheet,
    Stocked,
    Won,
    count,
)
from sidebandit.cli.output import progress_bar, warn
from sidebandit.cli.presenting import present
from sidebandit.cli.simulate import EnvironmentNames


def replay(
    context: Context,
    history: Annotated[Path, Argument(help="A CSV, TSV, Excel or Parquet file with a row per round.")],
    column: Column = None,
    stocked: Stocked = None,
    won: Won = None,
    second: Second = None,
    by: Annotated[
        list[str] | None,
        Option(metavar="COLUMN", help="An answer per group: weekday, month or a column. For several: store,product."),
    ] = None,
    features: Annotated[
        list[str] | None,
        Option(
            metavar="COLUMN",
            help="Play the rows in order, and see whether it pays to know these: columns, weekday, month or hour.",
        ),
    ] = None,
    drift: Annotated[
        bool, Option("--drift", help="Play the rows in order, and see whether it pays to forget.")
    ] = False,
    environment: EnvironmentNames = None,
    feedback: FeedbackFile = None,
    minimize: Minimize = False,
    sigma: Annotated[
        str, Option(metavar="SOURCE", help="The noise levels: learn, table (from all rows) or known (from --feedback).")
    ] = "learn",
    policy: PolicyNames = None,
    horizon: Annotated[
        int | None, Option(parser=count, metavar="T", help="Rounds in each run.  [default: the rows, up to 10000]")
    ] = None,
    runs: Annotated[
        int | None,
        Option(parser=count, metavar="N", help="Runs of each policy.  [default: 200; with features or drift, 1 to 10]"),
    ] = None,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    date_column: Annotated[str | None, Option(metavar="NAME", help="The column of dates, if unclear.")] = None,
    date_order: Annotated[str | None, Option(metavar="ORDER", help="If unclear: dmy, mdy or ymd.")] = None,
) -> None:
    """Find the best level in your own history, and compare policies on it."""
    from sidebandit.errors import refuse_unused
    from sidebandit.files.entries import parse_environments
    from sidebandit.model.sense import Sense
    from sidebandit.simulation.replay import ReplayOptions
    from sidebandit.tables.history import HistoryFile
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.replay.files import replay_file

    if by and (features or drift):
        refuse_unused("--by together with --features or --drift", plot=plot)
    dialect = Dialect(sheet, encoding, delimiter, decimal, date_column, date_order)
    file = HistoryFile(history, column, stocked, dialect, won, second)
    label, modifiers = parse_environments(environment or [])
    with progress_bar("Replaying") as progress:
        answer = replay_file(
            file,
            context.obj,
            ReplayOptions(horizon, runs, seed, jobs, sigma, Sense(minimize), drift, modifiers),
            feedback=feedback,
            by=by,
            features=features,
            policies=policy,
            environment_label=label,
            runs_groups=as_json,
            notify=warn,
            progress=progress,
        )
    present(answer, as_json, report, plot)
