"""Live experiments from users' files, and back to one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sidebandit.errors import InputError, refuse_unused
from sidebandit.files.problems import load_problem
from sidebandit.learning.definition import define
from sidebandit.live.experiment import Experiment, definition_of, import_sheet
from sidebandit.live.export import open_export
from sidebandit.live.imports.rows import ImportedTable
from sidebandit.live.imports.sheets import SheetFile, read_sheet, sheet_of
from sidebandit.live.imports.summaries import Imported
from sidebandit.model.feedback import Feedback
from sidebandit.model.problem import Problem
from sidebandit.scenarios import Scenario
from sidebandit.tables.writing import write_table
from sidebandit.workflows.answer import Notify
from sidebandit.workflows.choices import ScenarioChoice, parse_policies
from sidebandit.workflows.levels import with_levels_for
from sidebandit.workflows.replay.cautions import doubts
from sidebandit.workflows.replay.refusals import check_prices


class Created(NamedTuple):
    name: str
    actions: Sequence[object]
    rows: int  # of history


def create_experiment(
    database: str,
    name: str,
    choice: ScenarioChoice,
    *,
    history: SheetFile | None,
    feedback: Path | Problem | None,
    policy: str,
    horizon: int | None,
    seed: int,
    minimize: bool,
    notify: Notify,
    features: Sequence[str] = (),
    drift: bool = False,
    explore: float = 0.0,
) -> Created:
    """`feedback`, a problem or its file, stands for a scenario. History is checked before anything is created."""
    source: Scenario | Feedback
    past, bounds = None, None
    if feedback is not None:
        refuse_unused("--feedback", **choice._asdict())
        problem = feedback if isinstance(feedback, Problem) else load_problem(feedback)
        source, bounds = problem.feedback, problem.bounds
    elif choice.levels is not None:
        source = choice.build()
    elif history and not open_export(history.table.path, history.table.dialect):
        source = choice.build()
        check_prices(source)
        past = history.outcomes(source)
        source = with_levels_for(source, past.values, past.stocked)
    else:
        raise InputError("Give --levels, such as 4:48:4, or a sheet of --history from which to choose them.")
    check_prices(source)
    chosen, sheet = parse_policies([policy])[policy], None
    names = [each.strip() for text in features for each in text.split(",")]
    options: dict[str, Any] = {"minimize": minimize, "features": names, "drift": drift, "explore": explore}
    if history:
        definition, table = define(source, chosen, horizon, bounds, seed, **options), history.table
        sheet = sheet_of(table.path, definition, past, table.dialect) if past else read_sheet(history, definition)
    with Experiment.create(database, name, source, chosen, horizon, bounds, seed, **options) as experiment:
        rows = _add(experiment, sheet, notify).new if sheet else 0
    for doubt in doubts(source) if isinstance(source, Scenario) else ():
        notify(doubt)
    return Created(name, source.actions if isinstance(source, Feedback) else source.levels, rows)


def import_file(experiment: Experiment, file: SheetFile, notify: Notify) -> Imported:
    return _add(experiment, read_sheet(file, definition_of(experiment)), notify)


def export_file(experiment: Experiment, path: Path) -> int:
    """The number of rows that were written."""
    log = experiment.to_frame()
    write_table(log, path)
    return len(log)


def _add(experiment: Experiment, sheet: ImportedTable, notify: Notify) -> Imported:
    imported = import_sheet(experiment, sheet)
    for note in imported.notes:
        notify(note)
    return imported
