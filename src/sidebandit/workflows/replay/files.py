"""From a file of past rounds to the best level or action, overall and per group."""

from functools import partial
from pathlib import Path

from sidebandit.errors import refuse_unused
from sidebandit.files.problems import load_problem
from sidebandit.messages import mention
from sidebandit.model.feedback import Feedback
from sidebandit.model.history import History
from sidebandit.report.account import Account
from sidebandit.report.in_environment import illustrated, with_environment
from sidebandit.report.in_order import account_by_group, account_in_order
from sidebandit.report.results import account
from sidebandit.report.results_groups import Group, with_groups
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.problem import ScenarioProblem
from sidebandit.simulation.history import Source, actions_of
from sidebandit.simulation.replay import ReplayOptions
from sidebandit.tables.groups import is_calendar
from sidebandit.tables.history import HistoryFile, read_history
from sidebandit.workflows.answer import Answer, Notify, Progress
from sidebandit.workflows.choices import ScenarioChoice, build_feedback, is_shape, parse_policies, usual_policies
from sidebandit.workflows.replay.cautions import can_be_pooled, movement, price_warnings, remarks
from sidebandit.workflows.replay.groups import Replayed, check_options, replay_groups

MOST_RUN_GROUPS = 100  # past it, groups get their estimates but no runs


def replay_file(
    file: HistoryFile,
    choice: ScenarioChoice,
    options: ReplayOptions,
    *,
    feedback: str | None,
    by: list[str] | None,
    features: list[str] | None,
    policies: list[str] | None,
    environment_label: str,
    runs_groups: bool,
    notify: Notify,
    progress: Progress,
) -> Answer:
    """`feedback`, a shape or a problem file, takes the place of a scenario.

    Only the JSON document holds each group's runs, so `runs_groups` says whether they are wanted.
    """
    chosen = parse_policies(policies or [])
    given = _given_source(file, choice, feedback)
    check_options(given, chosen, options)
    history = read_history(file, given, by, features)
    source = build_feedback(str(feedback), history.columns) if given is None else given

    is_in_order = options.keeps_order(history)
    if runs_groups and not is_in_order and len(history.groups) > MOST_RUN_GROUPS:
        history.notes.append(f"With over {MOST_RUN_GROUPS} groups, the policies were run only on all rows together.")
        runs_groups = False
    chosen = chosen or parse_policies(["ids"] if is_in_order else _usual_policies(source, options))
    replayed = replay_groups(
        history, source, chosen, options, progress, pools=not is_in_order, runs_groups=runs_groups or is_in_order
    )
    history.notes.extend(replayed.notes)
    for note in history.notes:
        notify(note)

    title = f"What {Path(file.path).name} says"
    noun = source.wording.level if isinstance(source, Scenario) else "action"
    if is_in_order:
        told = _in_order_account(history, options, replayed, list(chosen), title, noun)
        told = _with_notes(told, history, price_warnings(source), [])
    else:
        told, is_sure = _resampled_account(history, source, options, replayed, title, noun)
    told = with_environment(told, environment_label)
    results = replayed.results.get("")
    if results is None:
        return Answer(told, lambda: told, options.seed)
    if is_in_order or environment_label:  # no lower bound speaks of these
        return Answer(told, partial(illustrated, told, results), options.seed, results)
    return Answer.from_results(told, results, is_sure)


def _given_source(file: HistoryFile, choice: ScenarioChoice, feedback: str | None) -> Source | None:
    """None for a shape, whose actions are the table's columns."""
    if feedback is None:
        return choice.build()
    refuse_unused(mention("feedback"), **choice.given)
    problem = None if is_shape(feedback) else load_problem(feedback)
    if isinstance(problem, ScenarioProblem):
        return problem.scenario
    refuse_unused(mention("feedback"), **file.named._asdict())
    return problem.feedback if problem else None


def _usual_policies(source: Source, options: ReplayOptions) -> list[str]:
    if isinstance(source, Feedback):
        return usual_policies(source)
    usual = usual_policies(Feedback.full(1))  # a level sees itself
    return usual if source.critical_ratio is None or options.environment else [*usual, "gradient"]


def _in_order_account(
    history: History, options: ReplayOptions, replayed: Replayed, policies: list[str], title: str, noun: str
) -> Account:
    if history.groups:
        return account_by_group(replayed.results, history.by, title, policies, options.learner(history))
    return account_in_order(replayed.results[""], title, noun, policies, options.learner(history))


def _resampled_account(
    history: History, source: Source, options: ReplayOptions, replayed: Replayed, title: str, noun: str
) -> tuple[Account, bool]:
    """Also whether nothing undermines the answer for all rows."""
    results = replayed.results[""]
    first = price_warnings(source)
    moved = movement(replayed.findings)
    is_biased = bool(history.groups) and not can_be_pooled(source, history, options.sense)
    are_products = isinstance(source, Scenario) and source.is_daily and not all(map(is_calendar, history.by))
    is_sure = not (first or moved or is_biased or are_products)
    told = account(results, title, noun, is_sure)
    if history.groups:
        groups = {label: _group(history, replayed, label) for label in history.groups}
        told = with_groups(told, groups, is_sure=not (first or moved), are_apart=is_biased or are_products)
    if is_biased:
        unknown = {key: [None] * len(results.actions) for key in ("means", "se", "low", "high")}
        told = told._replace(document=told.document | unknown | {"best": None})
    return _with_notes(told, history, first, [*moved, *remarks(source, history, replayed.findings)]), is_sure


def _group(history: History, replayed: Replayed, label: str) -> Group:
    finding = replayed.findings.get(label)
    return Group(
        key=dict(zip(history.by, history.keys[label], strict=True)),
        rows=len(history.groups[label]),
        actions=actions_of(replayed.sources[label]),
        found=finding.estimates if finding else None,
        results=replayed.results.get(label),
    )


def _with_notes(told: Account, history: History, first: list[str], last: list[str]) -> Account:
    details = {"columns": history.columns, "rows": len(history.values), "notes": [*first, *history.notes, *last]}
    return told._replace(
        answer=[*first, *told.answer, *last],
        assumptions=[*told.assumptions, *history.notes],
        document=told.document | details,
    )
