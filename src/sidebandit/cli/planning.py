"""The commands for orders."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sidebandit.cli.options import AsJson, Report, count, ending_in
from sidebandit.cli.output import COMMAND, as_flag, progress_bar, say, show_table, warn
from sidebandit.cli.presenting import present
from sidebandit.messages import spelled
from sidebandit.planning.options import OPTIONS, Kind, PlanOptions, Scope
from sidebandit.workflows.planning.options import parse_options, type_and_default

Command = Callable[..., None]
SalesFile = Annotated[Path, Argument(metavar="SALES", help="A CSV, TSV, Excel or Parquet file of sales, with dates.")]
OrderSheetFile = Annotated[
    Path | None,
    Option(callback=ending_in(".xlsx", ".csv"), metavar="FILE", help="Save the order sheet as .xlsx or .csv."),
]
_PLACEHOLDERS = {
    Kind.COLUMNS: "COLUMN,...",
    Kind.VALUES_BY_COLUMN: "COLUMN=VALUE,...",
    Kind.TEXT: "NAME",
    Kind.COUNT: "N",
    Kind.NUMBER: "N",
}


def with_plan_options(*chosen: Scope | str) -> Callable[[Command], Command]:
    """Replace a command's parameter `options`, which is a `PlanOptions`, by the flags of these scopes or names."""
    offered = [name for name, option in OPTIONS.items() if option.scope in chosen or name in chosen]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options = parse_options(**{name: arguments.pop(name) for name in offered})
            command(options=options, **arguments)

        parameters: list[inspect.Parameter] = []
        for own in inspect.signature(command).parameters.values():
            parameters += map(_parameter, offered) if own.name == "options" else [own]
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in parameters]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _parameter(name: str) -> inspect.Parameter:
    option = OPTIONS[name]
    placeholder = option.placeholder or _PLACEHOLDERS.get(option.kind, option.kind.name)
    flag = Option(
        as_flag(name),
        metavar=None if option.kind is Kind.FLAG else placeholder,
        help=option.help,
        parser=count if option.kind is Kind.COUNT else None,
    )
    kind, default = type_and_default(name)
    return inspect.Parameter(
        name, inspect.Parameter.POSITIONAL_OR_KEYWORD, default=default, annotation=Annotated[kind, flag]
    )


@with_plan_options(*Scope)
def plan(
    file: SalesFile,
    options: PlanOptions,
    future: Annotated[
        Path | None,
        Option(metavar="FILE", help="A table of the coming days' features, closures, pre-orders and deliveries."),
    ] = None,
    output: OrderSheetFile = None,
    as_json: AsJson = False,
) -> None:
    """Work out the next days' orders from a sheet of sales."""
    from sidebandit.report.planning import orders
    from sidebandit.workflows.planning.order_sheet import plan_file, refuse_overwriting, save_orders

    refuse_overwriting(output, file, future)
    found = spelled(plan_file(file, options, future), COMMAND)
    if output:
        save_orders(found, output)
    if as_json:
        print(json.dumps(orders.document(found), allow_nan=False))  # indenting would take longer than planning
    else:
        say(orders.headline(found), *found.notes)
        for header, rows in orders.first_tables(found):
            show_table(header, rows, left=(0, len(header) - 1))
        say(orders.footnote(found, is_saved=output is not None))
    if output:
        warn(f"Saved the order sheet to {output}.")


@with_plan_options(Scope.PLANNER, Scope.STOCK, Scope.SALES, Scope.FILE)
def backtest(
    file: SalesFile,
    options: PlanOptions,
    warm_up: Annotated[
        int, Option(parser=count, metavar="DAYS", help="The days at the start that are not scored.")
    ] = 28,
    output: Annotated[
        Path | None,
        Option(
            callback=ending_in(".xlsx", ".csv", ".tsv", ".parquet"),
            metavar="FILE",
            help="Save each day's sales and each method's order and stock, as a workbook, CSV, TSV or Parquet.",
        ),
    ] = None,
    report: Report = None,
    as_json: AsJson = False,
) -> None:
    """See what the planner's orders would have earned on your own history."""
    from sidebandit.workflows.planning.order_sheet import backtest_file

    with progress_bar("Going through the days") as progress:
        answer = backtest_file(file, options, warm_up, output, progress)
    for note in answer.account.document["notes"]:
        warn(note)
    present(answer, as_json, report)
    if output:
        warn(f"Saved the days to {output}.")
