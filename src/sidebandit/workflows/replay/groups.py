"""The one route from a history to its replay, for Python and the command: each group of rounds by itself."""

from functools import partial
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing, whole
from sidebandit.model.history import History
from sidebandit.policies.contract import CompiledPolicy, Policy
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.scenario import check_prices, check_sense
from sidebandit.simulation.history import NothingJudgedError, Source, history_estimates
from sidebandit.simulation.replay import USUAL_RUNS, ReplayOptions, check_sigma, replay_history, variants
from sidebandit.simulation.results import Results, reference_of
from sidebandit.simulation.runner import MOST_RESULT_CELLS, Progress, check_python_rounds, schedule
from sidebandit.workflows.levels import with_levels_for
from sidebandit.workflows.replay.cautions import Finding, Findings, check_days, check_far_outcomes, check_foresight

_MOST_NOTES = 10  # of levels that were left out
_USUAL_ROUNDS = 20_000  # of all runs in order, which differ only by the policy's own draws
_MOST_USUAL_RUNS = 10


class Replayed(NamedTuple):
    """By each group's label, and by "" for all rows. A group that can judge nothing is only in `sources`."""

    sources: dict[str, Source]  # with the levels that each got
    results: dict[str, Results]
    findings: Findings  # of the groups, or else of all rows; none where the order is kept
    notes: list[str]


def check_options(source: Source | None, policies: dict[str, Policy], options: ReplayOptions) -> None:
    """Refuse what the replay would, before a large table is read. None is a feedback that is not built yet."""
    plan = schedule(USUAL_RUNS if options.runs is None else options.runs, options.seed, options.jobs)
    if options.horizon is not None:
        whole(options.horizon, "horizon")
    if 2 * plan.runs * max(len(policies), 1) > MOST_RESULT_CELLS:
        raise InputError(f"The results would hold over {MOST_RESULT_CELLS:,} numbers, the limit. Use fewer runs.")
    check_sigma(options.sigma, source)
    scenario = source if isinstance(source, Scenario) else None
    if scenario:
        check_sense(scenario, options.sense)
        check_prices(scenario)
    if scenario is None or scenario.critical_ratio is None:  # `gradient` adapts to the levels, which may come later
        for policy in policies.values():
            if isinstance(policy, CompiledPolicy):
                policy.in_scenario(scenario)


def replay_groups(
    history: History,
    source: Source,
    policies: dict[str, Policy],
    options: ReplayOptions,
    progress: Progress | None,
    *,
    pools: bool = False,
    runs_groups: bool = True,
) -> Replayed:
    """`pools` adds a replay of all rows together. Unless `runs_groups`, the groups then get only their estimates."""
    check_days(source, history)
    parts = history.by_group()
    notes = []
    if options.keeps_order(history):
        notes += _order_notes(history, parts, options)
        parts = {label: part.in_time() for label, part in parts.items()}
        options = options._replace(runs=_runs_in_order(history, parts, len(policies), options))
    else:
        check_foresight(source, history, options.sense)
    if pools:
        parts = {"": history} | parts

    sources = {}
    results = {}
    findings = {}
    for done, (label, part) in enumerate(parts.items()):
        own = with_levels_for(source, part) if isinstance(source, Scenario) else source
        sources[label] = own
        try:
            if runs_groups or not label:
                report = progress and partial(_report, progress, done, len(parts) if runs_groups else 1)
                results[label] = replay_history(part, own, policies, options, report)
                estimates = reference_of(results[label]).estimates
            else:
                estimates = history_estimates(part, own, options.sense)
        except NothingJudgedError:
            if not label or (not results and done == len(parts) - 1):
                raise
            continue
        if estimates:
            findings[label] = Finding(part, own, estimates)
    if len(findings) > 1:
        findings.pop("", None)
    check_far_outcomes(source, findings)

    left_out = listing(label for label in parts if label not in results)
    if options.keeps_order(history):
        if left_out:
            notes.append(f"Left out the groups that were cut off too often to be played again: {left_out}.")
        notes += _levels_left_out(results)
    elif left_out and not pools:
        notes.append(f"Left out the groups in which no level can be judged: {left_out}.")
    return Replayed(sources, results, findings, notes)


def _order_notes(history: History, parts: dict[str, History], options: ReplayOptions) -> list[str]:
    if history.date_fault and options.drift:
        raise InputError(history.date_fault + " The dates are needed, since drift follows the order of time.")
    if history.date_fault:
        return ["Played the rows in the table's order, since its dates were not read. " + history.date_fault]
    if any((np.diff(part.in_time().rows) < 0).any() for part in parts.values()):
        return ["Played the rows in the order of their dates, which is not the table's."]
    return []


def _runs_in_order(history: History, parts: dict[str, History], policies: int, options: ReplayOptions) -> int:
    """The same for every group. Refuses a horizon that some group lacks, and too many rounds in all."""
    horizon = int(options.horizon or 0)
    short = [label for label in history.groups if len(parts[label].values) < horizon]
    if short:
        raise InputError(
            f"With features or drift each round is played once, and these groups have fewer than {horizon:,}: "
            f"{listing(short)}. Give a shorter horizon, or leave it out."
        )
    rounds = min(len(history.values), horizon * len(parts) or len(history.values))
    runs = int(options.runs or min(max(1, _USUAL_ROUNDS // rounds), _MOST_USUAL_RUNS))
    check_python_rounds(rounds * runs * policies * len(variants(options.learner(history))))
    return runs


def _levels_left_out(found: dict[str, Results]) -> list[str]:
    notes = []
    for label, results in found.items():
        unjudged = [results.actions[j] for j in np.flatnonzero(np.isnan(results.means))]
        if unjudged:
            where = f" for {label}" if label else ""
            notes.append(
                f"Left out the levels {listing(unjudged, 6)}{where}: some rounds were cut off before them. "
                "With those levels, a learner might gain more."
            )
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Levels were left out for {len(notes) - _MOST_NOTES:,} more groups too."]
    return notes


def _report(progress: Progress, done: int, parts: int, share: float) -> None:
    progress((done + share) / parts)
