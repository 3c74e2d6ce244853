"""`sidebandit experiment create`, `import` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Context, Option

from sidebandit.cli.options import (
    AsJson,
    Column,
    Database,
    DecimalMark,
    Delimiter,
    Encoding,
    Minimize,
    Second,
    Seed,
    Sheet,
    Stocked,
    Won,
    count,
    output_path,
)
from sidebandit.cli.output import say, show_json, warn
from sidebandit.errors import InputError, refuse_unused
from sidebandit.messages import mention
from sidebandit.words import counted

Played = Annotated[
    str | None, Option(metavar="COLUMN", help="Without a scenario: the column of the action played in each row.")
]
By = Annotated[
    list[str] | None,
    Option(metavar="COLUMN", help="What tells apart rows of one date, such as the shop. All feed the one experiment."),
]
DateColumn = Annotated[str | None, Option(metavar="NAME", help="The dates by which rows are known, if unclear.")]
DateOrder = Annotated[str | None, Option(metavar="ORDER", help="If unclear: dmy, mdy or ymd.")]


def create(
    context: Context,
    database: Database,
    name: Annotated[str, Argument(help="A name for the new experiment.")],
    history: Annotated[Path | None, Option(metavar="FILE", help="Past outcomes to start from.")] = None,
    column: Column = None,
    stocked: Stocked = None,
    won: Won = None,
    second: Second = None,
    played: Played = None,
    by: By = None,
    feedback: Annotated[Path | None, Option(metavar="FILE", help="In place of a scenario: a problem file.")] = None,
    minimize: Minimize = False,
    policy: Annotated[str, Option(metavar="NAME", help="With parameters: ids:anytime=true.")] = "ids",
    horizon: Annotated[int | None, Option(parser=count, metavar="T", help="How many decisions there will be.")] = None,
    seed: Seed = 0,
    features: Annotated[
        list[str] | None, Option(metavar="NAMES", help="What is known before each decision, such as hour,country.")
    ] = None,
    drift: Annotated[bool, Option("--drift", help="The means move with time; how fast is learnt.")] = False,
    explore: Annotated[
        float, Option(metavar="P", help="The share of decisions left to chance, so that the log can judge other rules.")
    ] = 0.0,
    window: Annotated[
        str | None, Option(metavar="TIME", help="Only successes are told; silence counts as 0 after this: 7d, 90min.")
    ] = None,
    as_json: AsJson = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    date_column: DateColumn = None,
    date_order: DateOrder = None,
) -> None:
    """Start an experiment, from earlier history if you have any."""
    from sidebandit.live.imports.sheets import SheetFile
    from sidebandit.model.window import in_time
    from sidebandit.tables.history import HistoryFile
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.experiment_files import create_experiment

    dialect = Dialect(sheet, encoding, delimiter, decimal, date_column, date_order)
    if not history:
        refuse_unused(
            "no " + mention("history"),
            column=column,
            stocked=stocked,
            won=won,
            second=second,
            played=played,
            by=by or None,
        )
    created = create_experiment(
        database,
        name,
        context.obj,
        history=SheetFile(HistoryFile(history, column, stocked, dialect, won, second), played, by) if history else None,
        feedback=feedback,
        policy=policy,
        horizon=horizon,
        seed=seed,
        minimize=minimize,
        notify=warn,
        features=features or (),
        drift=drift,
        explore=explore,
        window=window,
    )
    if as_json:
        show_json(created._asdict())
    else:
        ending = f" and {created.rows:,} rows of history." if history else "."
        say(f"Created {name}, with {len(created.actions):,} actions{ending}")
        if window:
            say(f"Silence counts as 0 after {in_time(window)}.")


def import_history(
    database: Database,
    name: Annotated[str, Argument(help="The experiment.")],
    history: Annotated[
        Path | None, Argument(help="A CSV, TSV, Excel or Parquet file with a row per round, or an exported log.")
    ] = None,
    column: Column = None,
    stocked: Stocked = None,
    won: Won = None,
    second: Second = None,
    played: Played = None,
    by: By = None,
    undo: Annotated[bool, Option("--undo", help="In place of a file: take back the latest import.")] = False,
    import_id: Annotated[int | None, Option("--id", metavar="N", help="With --undo: the import to take back.")] = None,
    as_json: AsJson = False,
    sheet: Sheet = None,
    encoding: Encoding = None,
    delimiter: Delimiter = None,
    decimal: DecimalMark = None,
    date_column: DateColumn = None,
    date_order: DateOrder = None,
) -> None:
    """Add earlier history. A row that was imported before counts once, as it is now."""
    from sidebandit.live.imports.sheets import SheetFile
    from sidebandit.tables.history import HistoryFile
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.experiment_files import import_file
    from sidebandit.workflows.experiments import open_experiment

    if undo == bool(history):
        raise InputError("Give a file to import, or else --undo, which takes back the latest import.")
    if history:
        refuse_unused("a file to import", id=import_id)
    dialect = Dialect(sheet, encoding, delimiter, decimal, date_column, date_order)
    with open_experiment(database, name) as experiment:
        if history:
            done = import_file(
                experiment, SheetFile(HistoryFile(history, column, stocked, dialect, won, second), played, by), warn
            )
        else:
            done = experiment.undo_import(import_id)
    if as_json:
        show_json({"name": name, "id": done.id, "rows": -done.new if undo else done.new} | done._asdict())
    elif undo:
        say(*done.notes)
    elif done.new or done.changed:
        counts = f"{done.new:,} new, {done.known:,} known, {done.changed:,} changed"
        say(f"Added {counted(done.new, 'row')} to {name}: {counts}. This is import {done.id}.")
    else:
        say(f"These rows are in {name} already: {done.known:,} known. Nothing was added.")


def export(
    database: Database,
    name: Annotated[str, Argument(help="The experiment.")],
    file: Annotated[Path, Argument(callback=output_path, help="A .csv, .tsv, .xlsx or .parquet file to write.")],
    as_json: AsJson = False,
) -> None:
    """Write the whole log as a table."""
    from sidebandit.workflows.experiment_files import export_file
    from sidebandit.workflows.experiments import open_experiment

    with open_experiment(database, name) as experiment:
        rows = export_file(experiment, file)
    if as_json:
        show_json({"name": name, "file": str(file), "rows": rows})
    else:
        say(f"Wrote {rows:,} rows to {file}.")
