"""From a sales file to its order sheet, or to what the planner would have earned on it."""

from contextlib import suppress
from pathlib import Path

from sidebandit.errors import InputError, whole
from sidebandit.files.documents import PathLike
from sidebandit.messages import Message, mention
from sidebandit.planning.backtesting.run import run_backtest
from sidebandit.planning.engine import MOST_DAYS, Plan, PlanningEngine
from sidebandit.planning.options import PlanOptions
from sidebandit.report.account import Account
from sidebandit.report.planning import orders
from sidebandit.report.planning.backtest import Scores, Terms, backtest_account
from sidebandit.tables.table import Source
from sidebandit.tables.writing import write_table, write_workbook
from sidebandit.workflows.answer import Answer, Progress
from sidebandit.workflows.planning.options import reader_of

_SALES_AS_DEMAND = Message(
    "Sales are taken as the full demand. If you sometimes sell out, the orders are too low: "
    "give `stocked`, `left_over` or `sold_out`."
)


def plan_file(source: Source, options: PlanOptions, future: Source | None = None) -> Plan:
    return plan_and_engine(source, options, future)[0]


def plan_and_engine(
    source: Source, options: PlanOptions, future: Source | None, progress: Progress | None = None
) -> tuple[Plan, PlanningEngine]:
    whole(options.days, mention("days"), most=MOST_DAYS)
    engine = PlanningEngine(reader_of(options))
    notes = engine.observe(source, options.last_day, progress)
    if not engine.reader.shows_sell_outs:
        notes.append(_SALES_AS_DEMAND)
    found = engine.plan_next(options.days, future, options.start)
    return found._replace(notes=[*notes, *found.notes]), engine


def save_orders(plan: Plan, path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        write_workbook(orders.workbook(plan), path)
    else:
        write_table(orders.plain(plan), path)


def backtest_file(
    path: PathLike,
    options: PlanOptions,
    warm_up: int = 28,
    output: Path | None = None,
    progress: Progress | None = None,
) -> Answer:
    """The table of days is saved to `output`."""
    refuse_overwriting(output, path)
    reader = reader_of(options)
    found = run_backtest(path, reader, options.last_day, warm_up, progress)
    has_prices = options.price is not None
    terms = Terms(reader.setup.series.by, warm_up, reader.shows_sell_outs, options.service_level, has_prices)
    scores = Scores.of(found, terms)
    if output:
        write_table(scores.days, output)
    account = backtest_account(scores, found.notes)

    def illustrated() -> Account:
        from sidebandit.report.planning import backtest_charts

        return backtest_charts.illustrated(account, scores)

    return Answer(account, illustrated)


def refuse_overwriting(output: Path | None, *inputs: PathLike | None) -> None:
    for path in inputs:
        with suppress(OSError):  # what is not there cannot be lost
            if output and path and output.samefile(path):
                raise InputError(f"{output} is a file that this command reads. Save under another name.")
