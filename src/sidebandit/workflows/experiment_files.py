"""Live experiments from users' files, and back to one."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sidebandit.errors import InputError, refuse_unused
from sidebandit.files.problems import load_problem
from sidebandit.learning.definition import define
from sidebandit.live.experiment import Experiment, create_with_history, definition_of, import_sheet
from sidebandit.live.export import open_export
from sidebandit.live.imports.sheets import SheetFile, read_sheet, sheet_of
from sidebandit.live.imports.summaries import Imported
from sidebandit.messages import Message, by_front, mention
from sidebandit.model.feedback import Feedback
from sidebandit.model.history import History
from sidebandit.model.problem import Problem
from sidebandit.model.window import in_time
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.problem import ScenarioProblem
from sidebandit.scenarios.scenario import check_prices
from sidebandit.tables.writing import write_table
from sidebandit.workflows.answer import Notify
from sidebandit.workflows.choices import ScenarioChoice, parse_policies
from sidebandit.workflows.experiments import delete_experiment
from sidebandit.workflows.levels import with_levels_for


class CreatedExperiment(NamedTuple):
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
    window: str | float | None = None,
) -> CreatedExperiment:
    """`feedback`, a problem or its file, stands for a scenario. With history, it is all or nothing."""
    source: Scenario | Feedback
    past = None
    bounds = None
    if feedback is not None:
        refuse_unused(mention("feedback"), **choice.given)
        problem = feedback if isinstance(feedback, Problem) else load_problem(feedback)
        source = problem.scenario if isinstance(problem, ScenarioProblem) else problem.feedback
        bounds = None if isinstance(problem, ScenarioProblem) else problem.bounds
    else:
        source, past = _scenario(choice, history)
    chosen = parse_policies([policy])[policy]
    names = [each.strip() for text in features for each in text.split(",")]
    options: dict[str, Any] = {"minimize": minimize, "features": names, "drift": drift, "explore": explore}
    if history:
        definition = define(source, chosen, horizon, bounds, seed, **options, window=in_time(window))
        table = history.table
        sheet = sheet_of(table.path, definition, past, table.dialect) if past else read_sheet(history, definition)
        rows = _notified(create_with_history(database, name, definition, sheet), notify).new
    else:
        Experiment.create(database, name, source, chosen, horizon, bounds, seed, **options, window=window).close()
        rows = 0
    if isinstance(source, Feedback):
        return CreatedExperiment(name, source.actions, rows)
    if source.price_warning:
        notify(source.price_warning)
    return CreatedExperiment(name, source.levels, rows)


def _scenario(choice: ScenarioChoice, history: SheetFile | None) -> tuple[Scenario, History | None]:
    """With the history from which its levels were chosen, if they were."""
    if choice.levels is None and (history is None or open_export(history.table.path, history.table.dialect)):
        raise InputError(
            by_front(
                Message("Give `levels`, such as 4:48:4, or a `file` of history from which to choose them."),
                command=Message("Give `levels`, such as 4:48:4, or a sheet of `history` from which to choose them."),
            )
        )
    scenario = choice.build()
    check_prices(scenario)
    if scenario.levels or history is None:
        return scenario, None
    past = history.outcomes(scenario)
    return with_levels_for(scenario, past), past


def import_file(experiment: Experiment, file: SheetFile, notify: Notify) -> Imported:
    return _notified(import_sheet(experiment, read_sheet(file, definition_of(experiment))), notify)


def export_file(experiment: Experiment, path: Path) -> int:
    """The number of rows that were written."""
    log = experiment.to_frame()
    write_table(log, path)
    return len(log)


def export_and_delete(database: str, name: str, path: Path, id: str) -> None:
    """Nothing is deleted that the file lacks."""
    with Experiment.open(database, name) as experiment:
        log = experiment.to_frame()
    write_table(log, path)
    delete_experiment(database, name, id, events=int(log["event"].iloc[-1]))


def _notified(imported: Imported, notify: Notify) -> Imported:
    for note in imported.notes:
        notify(note)
    return imported
