"""From a sales file to its order sheet."""

from contextlib import suppress
from pathlib import Path

from sidebandit.errors import InputError, whole
from sidebandit.files.documents import PathLike
from sidebandit.planning.ledger import MOST_DAYS, Ledger, Plan
from sidebandit.report.planning import orders
from sidebandit.report.planning.order_workbook import order_workbook
from sidebandit.tables.history import Source
from sidebandit.tables.writing import write_table, write_workbook
from sidebandit.workflows.answer import Progress
from sidebandit.workflows.planning.options import PlanOptions

_BLIND = (
    "Sales are taken as the full demand. If you sometimes sell out, the orders are too low: "
    "give --stocked, --left-over or --sold-out."
)


def plan_file(source: Source, options: PlanOptions, future: Source | None = None) -> Plan:
    return plan_and_ledger(source, options, future)[0]


def plan_and_ledger(
    source: Source, options: PlanOptions, future: Source | None, progress: Progress | None = None
) -> tuple[Plan, Ledger]:
    whole(options.days, "--days", most=MOST_DAYS)
    ledger = Ledger(options.reader())
    notes = ledger.observe(source, options.last_day, progress)
    if not ledger.reader.shows_sell_outs:
        notes.append(_BLIND)
    found = ledger.plan_next(options.days, future, options.start)
    return found._replace(notes=[*notes, *found.notes]), ledger


def save_orders(plan: Plan, path: Path) -> None:
    if path.suffix.lower() == ".xlsx":
        write_workbook(order_workbook(plan), path)
    else:
        write_table(orders.plain(plan), path)


def refuse_overwriting(output: Path | None, *inputs: PathLike | None) -> None:
    for path in inputs:
        with suppress(OSError):  # what is not there cannot be lost
            if output and path and output.samefile(path):
                raise InputError(f"{output} is a file that this command reads. Save under another name.")
