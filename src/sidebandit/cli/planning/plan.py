import json
from pathlib import Path
from typing import Annotated

from typer import Option

from sidebandit.cli.options import AsJson, ending_in
from sidebandit.cli.output import say, show_table, warn
from sidebandit.cli.planning import sales
from sidebandit.workflows.planning.options import PlanOptions


@sales.with_plan_options(is_backtest=False)
def plan(
    file: sales.File,
    options: PlanOptions,
    future: Annotated[
        Path | None, Option(metavar="FILE", help="A table of the coming days' features, closures and pre-orders.")
    ] = None,
    output: Annotated[
        Path | None,
        Option(callback=ending_in(".xlsx", ".csv"), metavar="FILE", help="Save the order sheet as .xlsx or .csv."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Work out the next days' orders from a sheet of sales."""
    from sidebandit.report.planning import orders
    from sidebandit.workflows.planning.order_sheet import plan_file, refuse_overwriting, save_orders

    refuse_overwriting(output, file, future)
    found = plan_file(file, options, future)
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
