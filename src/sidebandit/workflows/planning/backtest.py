"""From a sales file to what the planner would have earned on it."""

from pathlib import Path

from sidebandit.errors import whole
from sidebandit.files.documents import PathLike
from sidebandit.planning.backtesting.run import LONGEST_WARM_UP, run_backtest
from sidebandit.report.account import Account
from sidebandit.report.planning.backtest import Scores, Terms, account
from sidebandit.tables.writing import write_table
from sidebandit.workflows.answer import Answer, Progress
from sidebandit.workflows.planning.options import PlanOptions
from sidebandit.workflows.planning.order_sheet import refuse_overwriting


def backtest_file(
    path: PathLike,
    options: PlanOptions,
    warm_up: int = 28,
    output: Path | None = None,
    progress: Progress | None = None,
) -> Answer:
    """The table of days is saved to `output`."""
    whole(warm_up, "--warm-up", most=LONGEST_WARM_UP)
    refuse_overwriting(output, path)
    reader = options.reader()
    found = run_backtest(path, reader, options.last_day, warm_up, progress)
    has_prices = options.price is not None
    terms = Terms(reader.setup.series.by, warm_up, reader.shows_sell_outs, options.service_level, has_prices)
    scores = Scores.of(found, terms)
    if output:
        write_table(scores.days, output)
    told = account(scores, found.notes)

    def illustrated() -> Account:
        from sidebandit.report.planning import backtest_charts

        return backtest_charts.illustrated(told, scores)

    return Answer(told, illustrated)
