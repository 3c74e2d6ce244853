"""From a file of past rounds to the best level or action, overall and per group."""

from typing import Any

from sidebandit.files.problems import load_problem
from sidebandit.model.arrays import Integers
from sidebandit.model.feedback import Feedback
from sidebandit.report.results import account, with_groups
from sidebandit.scenarios import Scenario
from sidebandit.simulation.replay import NothingJudgedError, replay
from sidebandit.simulation.results import Results
from sidebandit.tables.history import History, read_payoffs
from sidebandit.workflows.answer import Answer, Notify, Progress
from sidebandit.workflows.choices import (
    ScenarioChoice,
    build_feedback,
    is_shape,
    parse_policies,
    refuse_unused,
    usual_policies,
)
from sidebandit.workflows.history import HistoryFile
from sidebandit.workflows.levels import levels_for, parse_levels


def replay_file(
    file: HistoryFile,
    choice: ScenarioChoice,
    *,
    feedback: str | None,
    by: str | None,
    policies: list[str] | None,
    notify: Notify,
    progress: Progress,
    **options: Any,
) -> Answer:
    """`feedback`, a shape or a problem file, takes the place of a scenario. `options` go to `replay`."""
    source: Scenario | Feedback
    edges: tuple[float, ...] = ()
    if feedback is None:
        past = file.outcomes(choice.scenario == "cap", by)
        levels = parse_levels(choice.levels or levels_for(past.values))
        source = scenario = choice.build(levels)
        noun, usual = scenario.kind, usual_policies(Feedback.one_sided(scenario.levels, "learn", scenario.reveals))
        if noun == "stock":
            usual.append("gradient")
        if choice.levels is not None and len(levels) > 2:
            edges = min(levels), max(levels)
    else:
        refuse_unused("--feedback", stocked=file.stocked, column=file.column, **choice._asdict())
        past, source = _payoffs(file, feedback, by)
        noun, usual = "action", usual_policies(source)
    for note in past.notes:
        notify(note)

    results, groups = _replay_each(past, source, progress, policies=parse_policies(policies or usual), **options)

    told = account(results, f"What {file.path.name} says", noun=noun)
    if results.best in edges:
        told = told._replace(answer=[*told.answer, "The best lies at the edge of --levels: try a wider range."])
    if by:
        told = with_groups(told, results, by, groups, {label: len(rows) for label, rows in past.groups.items()})
    details = {"columns": past.columns, "rows": len(past.values), "notes": past.notes}
    return Answer.from_results(told._replace(document=told.document | details), results)


def _payoffs(file: HistoryFile, feedback: str, by: str | None) -> tuple[History, Feedback]:
    if is_shape(feedback):
        past = read_payoffs(file.path, None, by, file.dialect)
        return past, build_feedback(feedback, past.columns)
    given = load_problem(feedback).feedback
    is_named = given.actions != tuple(range(len(given)))
    return read_payoffs(file.path, list(map(str, given.actions)) if is_named else None, by, file.dialect), given


def _replay_each(
    past: History, source: Scenario | Feedback, progress: Progress, **options: Any
) -> tuple[Results, dict[str, Results | None]]:
    """The whole history, then each group."""
    parts = 1 + len(past.groups)

    def run(rows: slice | Integers, done: int) -> Results:
        stocked = None if past.stocked is None else past.stocked[rows]
        return replay(
            past.values[rows],
            source,
            stocked=stocked,
            progress=lambda share: progress((done + share) / parts),
            **options,
        )

    whole, groups = run(slice(None), 0), dict[str, Results | None]()
    for done, (label, rows) in enumerate(past.groups.items(), 1):
        try:
            groups[label] = run(rows, done)
        except NothingJudgedError:
            groups[label] = None
    return whole, groups
