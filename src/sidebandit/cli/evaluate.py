from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli.options import AsJson, DecimalMark, Delimiter, Encoding, ExperimentName, Minimize, Report, Sheet
from sidebandit.cli.output import warn
from sidebandit.cli.presenting import present


def evaluate(
    log: Annotated[str, Argument(help="A database, an exported log, or any table with a row for each decision.")],
    name: ExperimentName = None,
    action: Annotated[
        list[str] | None, Option(metavar="NAME", help="The rule that always plays this; repeat it for several.")
    ] = None,
    rule: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="A table of cases or decisions, with the action or each one's probability."),
    ] = None,
    column: Annotated[
        list[str] | None, Option(metavar="NAME", help="A column of the rule's actions, which you added to the log.")
    ] = None,
    probabilities: Annotated[
        list[str] | None,
        Option(
            metavar="PREFIX", help="Columns of the rule's probabilities in the log: p_ for p_red, p_blue and so on."
        ),
    ] = None,
    played: Annotated[str | None, Option(metavar="COLUMN", help="In a table: the action that was played.")] = None,
    reward: Annotated[str | None, Option(metavar="COLUMN", help="In a table: what it earned.")] = None,
    propensity: Annotated[
        str | None, Option(metavar="COLUMN", help="In a table: the probability with which it was chosen.")
    ] = None,
    features: Annotated[
        list[str] | None, Option(metavar="NAMES", help="In a table: what was known before each decision.")
    ] = None,
    minimize: Minimize = False,
    confidence: Annotated[float, Option(help="The chance that an interval holds the truth.")] = 0.95,
    skip_unavailable: Annotated[
        bool, Option("--skip-unavailable", help="Leave out rounds in which the rule's action was not on offer.")
    ] = False,
    as_json: AsJson = False,
    report: Report = None,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
) -> None:
    """What would another rule have earned in an experiment, or in any log with propensities?"""
    from sidebandit.evaluation.table_log import LogColumns
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.evaluate import Rules, Terms, evaluate_log

    rules = Rules(action or [], rule or [], column or [], probabilities or [])
    columns = LogColumns(played, reward, propensity, features or [])
    dialect = Dialect(sheet, encoding, delimiter, decimal)
    terms = Terms(confidence, skip_unavailable, minimize)
    present(evaluate_log(log, name, rules, columns, dialect, terms, warn), as_json, report)
