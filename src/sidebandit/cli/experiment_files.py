"""`sidebandit experiment create`, `import` and `export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli import tables
from sidebandit.cli.options import AsJson, Database, Seed, count, output_path
from sidebandit.cli.output import say, show_json, warn

Played = Annotated[
    str | None, Option(metavar="COLUMN", help="Without a scenario: the column of the action played in each row.")
]


def create(
    database: Database,
    name: Annotated[str, Argument(help="A name for the new experiment.")],
    scenario: tables.Kind = None,
    levels: tables.Levels = None,
    price: tables.Price = None,
    cost: tables.Cost = None,
    salvage: tables.Salvage = None,
    value: tables.Value = None,
    history: Annotated[Path | None, Option(metavar="FILE", help="Past outcomes to start from.")] = None,
    column: tables.Column = None,
    stocked: tables.Stocked = None,
    won: tables.Won = None,
    second: tables.Second = None,
    feedback: Annotated[Path | None, Option(metavar="FILE", help="In place of a scenario: a problem file.")] = None,
    minimize: tables.Minimize = False,
    policy: Annotated[str, Option(metavar="NAME", help="With parameters: ids:anytime=true.")] = "ids",
    horizon: Annotated[int | None, Option(parser=count, metavar="T", help="How many decisions there will be.")] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
    sheet: tables.Sheet = None,
    encoding: tables.Encoding = None,
    delimiter: tables.Delimiter = None,
    decimal: tables.DecimalMark = None,
) -> None:
    """Start an experiment, from earlier history if you have any."""
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.choices import ScenarioChoice, refuse_unused
    from sidebandit.workflows.experiment_files import create_experiment
    from sidebandit.workflows.history import HistoryFile

    dialect = Dialect(sheet, encoding, delimiter, decimal)
    if not history:
        refuse_unused("no --history", column=column, stocked=stocked, won=won, second=second)
    created = create_experiment(
        database,
        name,
        ScenarioChoice(scenario, levels, price, cost, salvage, value),
        history=HistoryFile(history, column, stocked, dialect, won, second) if history else None,
        feedback=feedback,
        policy=policy,
        horizon=horizon,
        seed=seed,
        minimize=minimize,
        notify=warn,
    )
    if as_json:
        show_json(created._asdict())
    else:
        ending = f" and {created.rows:,} rows of history." if history else "."
        say(f"Created {name}, with {len(created.actions):,} actions{ending}")


def import_history(
    database: Database,
    name: Annotated[str, Argument(help="The experiment.")],
    history: Annotated[Path, Argument(help="A CSV, TSV, Excel or Parquet file with a row per round.")],
    column: tables.Column = None,
    stocked: tables.Stocked = None,
    won: tables.Won = None,
    second: tables.Second = None,
    played: Played = None,
    as_json: AsJson = False,
    sheet: tables.Sheet = None,
    encoding: tables.Encoding = None,
    delimiter: tables.Delimiter = None,
    decimal: tables.DecimalMark = None,
) -> None:
    """Add earlier history. The same rows again count once."""
    from sidebandit.tables.table import Dialect
    from sidebandit.workflows.experiment_files import import_file
    from sidebandit.workflows.experiments import open_experiment
    from sidebandit.workflows.history import HistoryFile

    file = HistoryFile(history, column, stocked, Dialect(sheet, encoding, delimiter, decimal), won, second)
    with open_experiment(database, name) as experiment:
        rows = import_file(experiment, file, played, warn)
    if as_json:
        show_json({"name": name, "rows": rows})
    else:
        say(f"Added {rows:,} rows to {name}." if rows else f"These rows are in {name} already. Nothing was added.")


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
