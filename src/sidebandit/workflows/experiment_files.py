"""Live experiments from users' files, and back to one."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from sidebandit.errors import InputError
from sidebandit.files.problems import load_problem
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.model.feedback import Feedback
from sidebandit.scenarios import Scenario
from sidebandit.tables.history import read_readings
from sidebandit.tables.writing import write_table
from sidebandit.workflows.answer import Notify
from sidebandit.workflows.choices import ScenarioChoice, parse_policies, refuse_unused
from sidebandit.workflows.history import HistoryFile
from sidebandit.workflows.levels import with_levels_for


class Created(NamedTuple):
    name: str
    actions: Sequence[object]
    rows: int  # of history


def create_experiment(
    database: str,
    name: str,
    choice: ScenarioChoice,
    *,
    history: HistoryFile | None,
    feedback: Path | None,
    policy: str,
    horizon: int | None,
    seed: int,
    minimize: bool,
    notify: Notify,
) -> Created:
    """`feedback`, a problem file, takes the place of a scenario and its history."""
    source: Scenario | Feedback
    if feedback:
        refuse_unused("--feedback", **choice._asdict(), history=history)
        problem = load_problem(feedback)
        past, source, bounds = None, problem.feedback, problem.bounds
    else:
        if choice.levels is None and not history:
            raise InputError("Give --levels, such as 4:48:4, or a --history from which to choose them.")
        source, bounds = choice.build(), None
        if past := history.outcomes(source) if history else None:
            source = with_levels_for(source, past.values, past.stocked)
    chosen = parse_policies([policy])[policy]
    with Experiment.create(database, name, source, chosen, horizon, bounds, seed, minimize=minimize) as experiment:
        rows = _observe(experiment, *past.as_answers(), past.notes, notify) if past else 0
    return Created(name, source.actions if isinstance(source, Feedback) else source.levels, rows)


def import_file(experiment: Experiment, file: HistoryFile, played: str | None, notify: Notify) -> int:
    """The number of rows that were added: none, if the same rows were imported before."""
    source = definition_of(experiment).source
    if isinstance(source, Feedback):
        refuse_unused(
            "an experiment without a scenario",
            column=file.column,
            stocked=file.stocked,
            won=file.won,
            second=file.second,
        )
        return _observe(experiment, *read_readings(file.path, source, played or "action", file.dialect), notify)
    refuse_unused("a scenario, which has --stocked", played=played)
    past = file.outcomes(source)
    return _observe(experiment, *past.as_answers(), past.notes, notify)


def export_file(experiment: Experiment, path: Path) -> int:
    """The number of rows that were written."""
    log = experiment.to_frame()
    write_table(log, path)
    return len(log)


def _observe(
    experiment: Experiment, played: list[Any] | None, answers: list[Any], notes: list[str], notify: Notify
) -> int:
    for note in notes:
        notify(note)
    key = "import " + hashlib.sha256(repr((played, answers)).encode()).hexdigest()[:24]
    return len(answers) if experiment.observe_many(played, answers, key=key) else 0
