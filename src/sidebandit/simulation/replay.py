"""Policies against real history."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import LARGEST, InputError, listing, unknown
from sidebandit.estimation.pairs import MOST_PAIRED
from sidebandit.estimation.sample import Sample, findings, outcome_sample, table_sample
from sidebandit.learning.setting import Setting, payoff_range
from sidebandit.model.actions import Actions
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import Feedback, with_noise
from sidebandit.model.problem import Problem, as_feedback
from sidebandit.model.sense import as_sense
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.scenario import check_plays, check_sense, feedback_in, typical_payoffs, with_levels
from sidebandit.simulation.environments import table_environment
from sidebandit.simulation.results import Basis, PolicyResult, Results
from sidebandit.simulation.runner import Progress, run_policies, schedule

_LONGEST_DEFAULT = 10_000


def replay(
    history: ArrayLike,
    scenario: Scenario | Feedback,
    policies: Policies = "ids",
    horizon: int | None = None,
    runs: int = 200,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    stocked: ArrayLike | None = None,
    sigma: str = "learn",
    minimize: bool = False,
    progress: Progress | None = None,
) -> Results:
    """As `simulate`, but each round draws a past round and reveals only what the played action would have seen.

    Args:
        history: With a scenario, a list of outcomes. Otherwise a column of payoffs per action; by name in a frame.
        scenario: A scenario, a `Feedback` or a NetworkX graph.
        policies: As in `simulate`.
        horizon: The rounds in each run; by default the length of the history, up to 10,000.
        runs: The runs of each policy.
        seed: The same seed gives the same results.
        jobs: Threads; None for one per core.
        stocked: The level that was in force in each round, if it cut the outcomes off.
        sigma: What the policies know of the noise: "learn", "table" (taken from the whole history) or "known"
            (the feedback's own).
        minimize: The payoffs are costs.
        progress: Called now and then with the share that is done.

    Returns:
        Each policy's runs, and each action's mean in the history.

    >>> from sidebandit.scenarios import Stock
    >>> replay([3, 4, 4, 4], Stock([2, 4, 6], price=1, cost=0.5), stocked=[4, 4, 4, 4]).means.tolist()
    [1.0, 1.75, nan]
    """
    chosen, sense = labelled(policies), as_sense(minimize)
    if isinstance(scenario, Scenario):
        check_sense(scenario, sense)
        outcomes = _finite(history, "history")
        limits = None if stocked is None else _limits(stocked, outcomes)
        if limits is not None:
            check_plays(scenario, limits, outcomes)
        sample, rounds, actions = outcome_sample(outcomes, scenario, limits, sense), len(outcomes), scenario.levels
        judged = with_levels(scenario, compress(actions, sample.judged))
        setting, problem = _setting(sample, feedback_in(judged), sigma)
        setting = replace(setting, scenario=judged, typical=sense.convert(typical_payoffs(judged)))
    else:
        is_graph = hasattr(scenario, "to_directed")
        feedback = Feedback.from_graph(scenario, "learn") if is_graph else as_feedback(scenario)
        if stocked is not None:
            raise InputError("stocked needs a scenario. A table of payoffs must be complete.")
        sample = table_sample(sense.convert(_columns(history, feedback)))
        rounds, actions = len(sample.table), feedback.actions
        setting, problem = _setting(sample, feedback, sigma)
    plan = schedule(min(rounds, _LONGEST_DEFAULT) if horizon is None else horizon, runs, seed, jobs)
    environment = table_environment(sample.table, sample.chances)
    played, checkpoints = run_policies(chosen, setting, lambda _: environment, plan, progress)
    for label, result in played.items():
        plays = np.zeros((plan.runs, len(actions)), np.int64)
        plays[:, sample.judged] = result.plays
        played[label] = PolicyResult(result.curve, plays)
    return Results(played, actions, checkpoints, plan.seed, Basis(problem, findings(sample).converted(sense), sense))


def _setting(sample: Sample, feedback: Feedback, sigma: str) -> tuple[Setting, Problem]:
    """What the policies are told, and the Gaussian problem with the same means and noise."""
    choices = ["learn", "table", *([] if feedback.learns_noise else ["known"])]
    if sigma not in choices:
        raise unknown("source of noise levels", sigma, choices)
    means, bounds = sample.chances @ sample.table, payoff_range(sample.table)
    deviations = (sample.table - means) * (np.ptp(sample.table, axis=0) > 0)
    deviations *= np.sqrt(sample.chances)[:, None]
    measured = with_noise(feedback, np.linalg.norm(deviations, axis=0))
    told = {"learn": with_noise(feedback, "learn"), "table": measured, "known": feedback}[sigma]
    covariance = deviations.T @ deviations if sigma == "table" and len(means) <= MOST_PAIRED else None
    problem = Problem(means.clip(*bounds), measured, bounds)
    return Setting(told, bounds, is_paired=sigma != "known", covariance=covariance), problem


def _finite(values: Any, what: str) -> Floats:
    numbers = as_floats(values, what)
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise InputError(
            f"{what} has the shape {numbers.shape}. Give an entry or a row for each round, and at least one."
        )
    if (is_odd := ~(np.abs(numbers) <= LARGEST)).any():
        place = np.argwhere(is_odd)[0]
        raise InputError(
            f"{what}{place.tolist()} is {numbers[tuple(place)]}. Give a finite number, or drop that round."
        )
    return numbers


def _limits(stocked: Any, outcomes: Floats) -> Floats:
    limits = _finite(np.full(len(outcomes), stocked) if np.isscalar(stocked) else stocked, "stocked")
    if limits.shape != outcomes.shape or limits.ndim != 1:
        raise InputError(
            f"stocked has the shape {limits.shape}, and history {outcomes.shape}. Give one number a round in each."
        )
    return limits


def _columns(history: Any, feedback: Feedback) -> Floats:
    if hasattr(history, "columns") and feedback.actions != tuple(range(len(history.columns))):
        titles = Actions(map(str, history.columns))
        if missing := [name for name in feedback.actions if titles.find(str(name)) is None]:
            raise InputError(f"The table has no column for action {listing(missing)}. It has: {listing(titles.names)}.")
        history = history.iloc[:, [titles.position(str(name)) for name in feedback.actions]]
    table = _finite(history, "history")
    if table.shape[1:] != (len(feedback),):
        raise InputError(f"history has the shape {table.shape}. Give a column for each of the {len(feedback)} actions.")
    return table
