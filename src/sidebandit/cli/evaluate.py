from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli.options import AsJson, Delimiter, Encoding, ExperimentName, Report, Sheet
from sidebandit.cli.output import warn
from sidebandit.cli.presenting import present


def evaluate(
    log: Annotated[str, Argument(help="A database, such as shop.db or a PostgreSQL URL; or an exported log.")],
    name: ExperimentName = None,
    action: Annotated[
        list[str] | None, Option(metavar="NAME", help="The rule that always plays this; repeat it for several.")
    ] = None,
    rule: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A table with the column action, and conditions on features or a decision's id."),
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column of actions that you added to the exported log.")
    ] = None,
    confidence: Annotated[float, Option(help="The chance that an interval holds the truth.")] = 0.95,
    skip_unavailable: Annotated[
        bool, Option("--skip-unavailable", help="Leave out rounds in which the rule's action was not on offer.")
    ] = False,
    as_json: AsJson = False,
    report: Report = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
) -> None:
    """What would another rule have earned in an experiment?"""
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.evaluate import Rules, evaluate_log

    rules = Rules(action or [], rule or [], column or [])
    dialect = Dialect(sheet, encoding, delimiter)
    present(evaluate_log(log, name, rules, dialect, confidence, skip_unavailable, warn), as_json, report)
