"""`sidebandit experiment create`, `import` and `export`."""

import hashlib
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import sidebandit as sb
from sidebandit.cli import tables
from sidebandit.cli.options import (
    AsJson,
    Database,
    Seed,
    count,
    open_experiment,
    output_path,
    parse_policies,
)
from sidebandit.cli.output import say, show_json, warn
from sidebandit.errors import InputError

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
    history: Annotated[Path | None, Option(metavar="FILE", help="Past outcomes to start from.")] = None,
    column: tables.Column = None,
    stocked: tables.Stocked = None,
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
    from sidebandit.tables.history import read_outcomes
    from sidebandit.tables.table import Dialect

    dialect, bounds = Dialect(sheet, encoding, delimiter, decimal), None
    source: Any
    if not history:
        tables.refuse_unused("no --history", column=column, stocked=stocked)
    if feedback:
        tables.refuse_unused(
            "--feedback", scenario=scenario, levels=levels, price=price, cost=cost, salvage=salvage, history=history
        )
        problem = sb.load_problem(feedback)
        past, source, bounds = None, problem.feedback, problem.bounds
    else:
        past = read_outcomes(history, column, stocked, None, dialect, may_exceed=scenario == "cap") if history else None
        if not (grid := levels or (past and tables.levels_for(past.values))):
            raise InputError("Give --levels, such as 4:48:4, or a --history from which to choose them.")
        source = tables.build_scenario(scenario, tables.parse_levels(grid), price, cost, salvage)
    chosen = parse_policies([policy])[policy]
    with sb.Experiment.create(database, name, source, chosen, horizon, bounds, seed, minimize=minimize) as experiment:
        rows = _observe(experiment, *past.as_answers(), past.notes) if past else 0
    actions = source.actions if feedback else source.levels
    if as_json:
        show_json({"name": name, "actions": actions, "rows": rows})
    else:
        say(f"Created {name}, with {len(actions):,} actions" + (f" and {rows:,} rows of history." if past else "."))


def import_history(
    database: Database,
    name: Annotated[str, Argument(help="The experiment.")],
    history: Annotated[Path, Argument(help="A CSV, TSV, Excel or Parquet file with a row per round.")],
    column: tables.Column = None,
    stocked: tables.Stocked = None,
    played: Played = None,
    as_json: AsJson = False,
    sheet: tables.Sheet = None,
    encoding: tables.Encoding = None,
    delimiter: tables.Delimiter = None,
    decimal: tables.DecimalMark = None,
) -> None:
    """Add earlier history. The same rows again count once."""
    from sidebandit.live.experiment import definition_of
    from sidebandit.tables.history import read_outcomes, read_readings
    from sidebandit.tables.table import Dialect

    dialect = Dialect(sheet, encoding, delimiter, decimal)
    with open_experiment(database, name) as experiment:
        source = definition_of(experiment).source
        if isinstance(source, sb.Feedback):
            tables.refuse_unused("an experiment without a scenario", column=column, stocked=stocked)
            rows = _observe(experiment, *read_readings(history, source, played or "action", dialect))
        else:
            tables.refuse_unused("a scenario, which has --stocked", played=played)
            past = read_outcomes(history, column, stocked, None, dialect, isinstance(source, sb.scenarios.Cap))
            rows = _observe(experiment, *past.as_answers(), past.notes)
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
    from sidebandit.tables.writing import write_table

    with open_experiment(database, name) as experiment:
        write_table(log := experiment.to_frame(), file)
    if as_json:
        show_json({"name": name, "file": str(file), "rows": len(log)})
    else:
        say(f"Wrote {len(log):,} rows to {file}.")


def _observe(experiment: "sb.Experiment", played: list[Any] | None, answers: list[Any], notes: list[str]) -> int:
    for note in notes:
        warn(note)
    key = "import " + hashlib.sha256(repr((played, answers)).encode()).hexdigest()[:24]
    return len(answers) * experiment.observe_many(played, answers, key=key)
