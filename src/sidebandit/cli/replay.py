from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import sidebandit as sb
from sidebandit.cli import tables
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
from sidebandit.cli.output import progress_bar, warn
from sidebandit.cli.presenting import present

if TYPE_CHECKING:
    from sidebandit.simulation.results import Results
    from sidebandit.tables.history import History


def replay(
    history: Annotated[Path, Argument(help="A CSV, TSV, Excel or Parquet file with a row per round.")],
    scenario: tables.Kind = None,
    column: tables.Column = None,
    levels: tables.Levels = None,
    price: tables.Price = None,
    cost: tables.Cost = None,
    salvage: tables.Salvage = None,
    stocked: tables.Stocked = None,
    by: Annotated[str | None, Option(metavar="COLUMN", help="An answer per group: weekday, month or a column.")] = None,
    feedback: tables.FeedbackFile = None,
    minimize: tables.Minimize = False,
    sigma: Annotated[
        str, Option(metavar="SOURCE", help="The noise levels: learn, table (from all rows) or known (from --feedback).")
    ] = "learn",
    policy: PolicyNames = None,
    horizon: Annotated[
        int | None, Option(parser=count, metavar="T", help="Rounds in each run.  [default: the rows, up to 10000]")
    ] = None,
    runs: Runs = 200,
    seed: Seed = 0,
    jobs: Jobs = None,
    as_json: AsJson = False,
    plot: Plot = None,
    report: Report = None,
    sheet: tables.Sheet = None,
    encoding: tables.Encoding = None,
    delimiter: tables.Delimiter = None,
    decimal: tables.DecimalMark = None,
    date_column: Annotated[str | None, Option(metavar="NAME", help="The dates for --by, if unclear.")] = None,
    date_order: Annotated[str | None, Option(metavar="ORDER", help="If unclear: dmy, mdy or ymd.")] = None,
) -> None:
    """Find the best level in your own history, and compare policies on it."""
    from sidebandit.report import results as summary
    from sidebandit.tables.history import read_outcomes, read_payoffs
    from sidebandit.tables.table import Dialect

    dialect = Dialect(sheet, encoding, delimiter, decimal, date_column, date_order)
    source: Any
    if feedback is None:
        past = read_outcomes(history, column, stocked, by, dialect, may_exceed=scenario == "cap")
        grid = tables.parse_levels(levels or tables.levels_for(past.values))
        source = tables.build_scenario(scenario, grid, price, cost, salvage)
        noun, shape = source.kind, sb.Feedback.one_sided(source.levels, "learn")
    else:
        unused = {"column": column, "levels": levels, "price": price, "cost": cost, "salvage": salvage}
        tables.refuse_unused("--feedback", scenario=scenario, stocked=stocked, **unused)
        given = None if tables.is_shape(feedback) else sb.load_problem(feedback).feedback
        is_named = given is not None and given.actions != tuple(range(len(given)))
        past = read_payoffs(history, [str(name) for name in given.actions] if given and is_named else None, by, dialect)
        source = shape = given or tables.build_feedback(feedback, past.columns)
        noun = "action"
    for note in past.notes:
        warn(note)
    policies = parse_policies(policy or usual_policies(shape) + ["gradient"] * (noun == "stock"))
    options = {"horizon": horizon, "runs": runs, "seed": seed, "jobs": jobs, "sigma": sigma, "minimize": minimize}
    results, groups = _replay_each(past, source, policies, options)
    account = summary.account(results, f"What {history.name} says", noun=noun)
    if levels is not None and len(grid) > 2 and results.best in (min(grid), max(grid)):
        account = account._replace(
            answer=[*account.answer, "The best lies at the edge of --levels: try a wider range."]
        )
    if by:
        account = summary.with_groups(
            account, results, by, groups, {key: len(rows) for key, rows in past.groups.items()}
        )
    details = {"columns": past.columns, "rows": len(past.values), "notes": past.notes}
    present(account._replace(document=account.document | details), results, as_json, plot, report)


def _replay_each(
    past: "History", source: Any, policies: dict[str, Any], options: dict[str, Any]
) -> tuple["Results", dict[str, "Results | None"]]:
    """The whole history, then each group."""
    from sidebandit.estimation.sample import NothingJudgedError

    parts = 1 + len(past.groups)
    with progress_bar("Replaying") as progress:

        def run(rows: Any, done: int) -> "Results":
            stocked = None if past.stocked is None else past.stocked[rows]
            return sb.replay(
                past.values[rows],
                source,
                policies,
                stocked=stocked,
                progress=lambda share: progress((done + share) / parts),
                **options,
            )

        whole, groups = run(slice(None), 0), dict[str, "Results | None"]()
        for done, (label, rows) in enumerate(past.groups.items(), 1):
            try:
                groups[label] = run(rows, done)
            except NothingJudgedError:
                groups[label] = None
    return whole, groups
