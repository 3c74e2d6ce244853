"""From a file of past rounds to the best level or action, overall and per group."""

from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from sidebandit.errors import InputError, one_of, refuse_unused
from sidebandit.files.problems import load_problem
from sidebandit.model.feedback import Feedback, states_noise
from sidebandit.model.sense import as_sense
from sidebandit.policies import IDS, Policy
from sidebandit.policies.contract import CompiledPolicy
from sidebandit.report.account import Account
from sidebandit.report.changing.environment import illustrated
from sidebandit.report.changing.in_order import EARNED, account_by_group, account_in_order
from sidebandit.report.results import account
from sidebandit.report.results_groups import Group, with_groups
from sidebandit.scenarios import Scenario, Stock
from sidebandit.scenarios.scenario import check_sense
from sidebandit.simulation.replay import USUAL_RUNS, NothingJudgedError, history_estimates, payoff_estimates, replay
from sidebandit.simulation.results import basis_of
from sidebandit.simulation.runner import MOST_RESULT_CELLS, schedule
from sidebandit.tables.groups import By, is_calendar
from sidebandit.tables.history import History, read_payoffs
from sidebandit.tables.history_file import HistoryFile
from sidebandit.workflows.answer import Answer, Notify, Progress
from sidebandit.workflows.choices import (
    ScenarioChoice,
    build_feedback,
    is_shape,
    parse_policies,
    usual_policies,
)
from sidebandit.workflows.replay.cautions import doubts, findings_of, movement, remarks
from sidebandit.workflows.replay.order import source_for
from sidebandit.workflows.replay.refusals import (
    can_be_pooled,
    check_days,
    check_far_outcomes,
    check_foresight,
    check_prices,
)
from sidebandit.workflows.replay.tracked import replay_groups, tracking_of

MOST_RUN_GROUPS = 100  # past it, groups get their estimates but no runs
_ESTIMATES_DIFFER = (
    "In a scenario, ids estimates all levels together, while thompson and its like average each level's own readings. "
    "So a difference in regret is due to the estimate as well as to the policy."
)


def replay_file(
    file: HistoryFile,
    choice: ScenarioChoice,
    *,
    feedback: str | None,
    by: list[str] | None,
    policies: list[str] | None,
    runs_groups: bool,
    features: list[str] | None = None,
    drift: bool = False,
    notify: Notify,
    progress: Progress,
    **options: Any,
) -> Answer:
    """`feedback`, a shape or a problem file, takes the place of a scenario. `options` go to `replay`.

    Only the JSON document holds each group's runs, so `runs_groups` says whether they are wanted.
    """
    source: Scenario | Feedback
    chosen = parse_policies(policies or [])
    for option, names in (("by", by), ("features", features)):
        if names and not all(map(str.strip, names)):
            raise InputError(f"--{option} is empty. Give a column's name, or leave it out.")
    if feedback is None:
        source = choice.build()
        check_options(source, chosen, **options)
        past, noun = file.outcomes(source, by, features), choice.scenario or "stock"
    else:
        columns = {"stocked": file.stocked, "column": file.column, "won": file.won, "second": file.second}
        refuse_unused("--feedback", **columns, **choice.given)
        (past, source), noun = _payoffs(file, feedback, by, features, chosen, options), "action"
    title = f"What {Path(file.path).name} says"
    if past.features or drift:
        answer = _in_order(past, source, chosen or parse_policies(["ids"]), drift, title, noun, progress, options)
        for note in past.notes:
            notify(note)
        return answer
    check_days(source, past)
    check_foresight(source, past, options["minimize"])
    if runs_groups and len(past.groups) > MOST_RUN_GROUPS:
        past.notes.append(f"With over {MOST_RUN_GROUPS} groups, the policies were run only on all rows together.")
        runs_groups = False
    for note in past.notes:
        notify(note)

    options["policies"] = chosen or parse_policies(_usual_policies(source))
    share = 1 / (1 + len(past.groups)) if runs_groups or not past.groups else 0.5
    whole = source_for(source, past, slice(None))
    results = replay(past.values, whole, stocked=past.stocked, progress=lambda done: progress(done * share), **options)
    groups = {}
    for count, label in enumerate(past.groups, 1):
        groups[label] = _group(past, label, source, runs_groups, options)
        progress(share + (1 - share) * count / len(past.groups))

    findings = {label: (each.actions, each.found) for label, each in groups.items() if each.found}
    findings = findings or findings_of({"": results})
    check_far_outcomes(source, past, findings)
    moved, first, last = movement(source, past, findings), [], []
    if isinstance(source, Scenario):
        first, last = doubts(source), remarks(source, past, findings)
    is_biased = bool(groups) and not can_be_pooled(source, past, options["minimize"])
    are_apart = is_biased or (isinstance(source, Stock) and not all(map(is_calendar, past.by)))
    is_sure = not (first or moved or are_apart)
    told = account(results, title, noun, is_sure)
    if (
        isinstance(source, Scenario)
        and len(results) > 1
        and any(isinstance(each, IDS) for each in options["policies"].values())
    ):
        told = told._replace(assumptions=[*told.assumptions, _ESTIMATES_DIFFER])
    if groups:
        told = with_groups(told, groups, not (first or moved), are_apart)
    if is_biased:
        unknown = {key: [None] * len(results.actions) for key in ("means", "se", "low", "high")}
        told = told._replace(document=told.document | unknown | {"best": None})
    return Answer.from_results(_with_notes(told, past, first, [*moved, *last]), results, is_sure)


def check_options(
    source: Scenario | Feedback | None,
    policies: dict[str, Policy],
    *,
    horizon: int | None,
    runs: int | None,
    seed: int,
    jobs: int | None,
    sigma: str,
    minimize: bool,
) -> None:
    """Refuse what `replay` would, before a large table is read. None is a feedback that is not built yet."""
    plan = schedule(1 if horizon is None else horizon, USUAL_RUNS if runs is None else runs, seed, jobs)
    if 2 * plan.runs * max(len(policies), 1) > MOST_RESULT_CELLS:
        raise InputError(f"The results would hold over {MOST_RESULT_CELLS:,} numbers, the limit. Use fewer runs.")
    has_noise = isinstance(source, Feedback) and states_noise(source)
    one_of(sigma, "source of noise levels", ["learn", "table", "known"] if has_noise else ["learn", "table"])
    scenario = source if isinstance(source, Scenario) else None
    if scenario:
        check_sense(scenario, as_sense(minimize))
        check_prices(scenario)
    if not isinstance(scenario, Stock):
        for policy in policies.values():
            if isinstance(policy, CompiledPolicy):
                policy.in_scenario(scenario)


def _in_order(
    past: History,
    source: Scenario | Feedback,
    policies: dict[str, Policy],
    drift: bool,
    title: str,
    noun: str,
    progress: Progress,
    options: dict[str, Any],
) -> Answer:
    found, tracking = replay_groups(past, source, policies, drift, progress, **options), tracking_of(past, drift)
    first = doubts(source) if isinstance(source, Scenario) else []
    if past.groups:
        told = account_by_group(found, past.by, title, list(policies), tracking)
    else:
        told = account_in_order(found[""], title, noun, list(policies), tracking)
    told = _with_notes(told, past, first, [])
    if past.groups:
        return Answer(told, lambda: told, options["seed"])
    return Answer(told, partial(illustrated, told, found[""], EARNED), options["seed"], found[""])


def _with_notes(told: Account, past: History, first: list[str], last: list[str]) -> Account:
    details = {"columns": past.columns, "rows": len(past.values), "notes": [*first, *past.notes, *last]}
    return told._replace(
        answer=[*first, *told.answer, *last],
        assumptions=[*told.assumptions, *past.notes],
        document=told.document | details,
    )


def _payoffs(
    file: HistoryFile, feedback: str, by: By, features: By, policies: dict[str, Policy], options: dict[str, Any]
) -> tuple[History, Feedback]:
    given = None if is_shape(feedback) else load_problem(feedback).feedback
    check_options(given, policies, **options)
    if given is None:
        past = read_payoffs(file.path, None, by, file.dialect, features)
        return past, build_feedback(feedback, past.columns)
    is_named = given.actions != tuple(range(len(given)))
    actions = list(map(str, given.actions)) if is_named else None
    return read_payoffs(file.path, actions, by, file.dialect, features), given


def _usual_policies(source: Scenario | Feedback) -> list[str]:
    usual = usual_policies(source if isinstance(source, Feedback) else Feedback.full(1))  # a level sees itself
    return [*usual, "gradient"] if isinstance(source, Stock) else usual


def _group(past: History, label: str, source: Scenario | Feedback, is_run: bool, options: dict[str, Any]) -> Group:
    rows, results, found = past.groups[label], None, None
    values, stocked, own = past.values[rows], past.stocked_in(rows), source_for(source, past, rows)
    with suppress(NothingJudgedError):
        if is_run:
            results = replay(values, own, stocked=stocked, **options)
            found = basis_of(results).estimates
        elif isinstance(own, Scenario):
            found = history_estimates(values, own, stocked)
        else:
            found = payoff_estimates(values, as_sense(options["minimize"]))
    actions = own.levels if isinstance(own, Scenario) else own.actions
    return Group(dict(zip(past.by, past.keys[label], strict=True)), len(rows), actions, found, results)
