"""Policies against real history."""

from dataclasses import replace
from itertools import compress
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import LARGEST, InputError, listing, unknown
from sidebandit.estimation.intervals import Coverage, Estimates
from sidebandit.estimation.outcomes.distribution import Distribution, Fit, estimates_from, uses_all_parts
from sidebandit.estimation.outcomes.kaplan_meier import Sample, complete_sample
from sidebandit.estimation.pairs import MOST_PAIRED
from sidebandit.estimation.setting import Setting
from sidebandit.model.actions import Actions
from sidebandit.model.arrays import Floats, Integers, Mask, as_floats
from sidebandit.model.feedback import Feedback, states_noise, with_noise
from sidebandit.model.problem import Problem, as_feedback
from sidebandit.model.sense import MAXIMIZE, Sense, as_sense
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import censorings_of
from sidebandit.scenarios.problem import payoff_range
from sidebandit.scenarios.scenario import (
    check_levels_known,
    check_plays,
    check_sense,
    checked_outcomes,
    feedback_in,
    typical_payoffs,
    with_levels,
)
from sidebandit.simulation.environments import Environment, table_environment
from sidebandit.simulation.results import Basis, PolicyResult, Results
from sidebandit.simulation.runner import Progress, run_policies, schedule

USUAL_RUNS = 200
_LONGEST_DEFAULT = 10_000
_ONE_LOOK = Coverage(0.05, is_anytime=False)


class NothingJudgedError(InputError):
    """Every level lies beyond the point at which the history was cut off."""


def replay(
    history: ArrayLike,
    scenario: Scenario | Feedback,
    policies: Policies = "ids",
    horizon: int | None = None,
    runs: int | None = None,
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
        runs: The runs of each policy; by default 200.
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
        fits, rounds, actions = fit_history(history, scenario, stocked, sense), len(history), scenario.levels  # type: ignore[arg-type]
        found = _judged(fits)
        setting, problem, environment = _for_scenario(fits, ~np.isnan(found.means), scenario, sense, sigma)
    else:
        is_graph = hasattr(scenario, "to_directed")
        feedback = Feedback.from_graph(scenario, "learn") if is_graph else as_feedback(scenario)
        if stocked is not None:
            raise InputError("stocked needs a scenario. A table of payoffs must be complete.")
        sample = complete_sample(sense.convert(payoff_columns(history, feedback, "history")))
        found, rounds, actions = _judged([sample]), len(sample.table), feedback.actions
        environment = table_environment(sample.table, sample.chances, sample.cells)
        setting, problem = _setting(sample.table, sample.chances, feedback, sigma)
    runs = USUAL_RUNS if runs is None else runs
    plan = schedule(min(rounds, _LONGEST_DEFAULT) if horizon is None else horizon, runs, seed, jobs)
    played, checkpoints = run_policies(chosen, setting, lambda _: environment, plan, progress)
    for label, result in played.items():
        plays = np.zeros((plan.runs, len(actions)), np.int64)
        plays[:, ~np.isnan(found.means)] = result.plays
        played[label] = PolicyResult(result.curve, plays)
    return Results(played, actions, checkpoints, plan.seed, Basis(problem, found.converted(sense), sense))


def history_estimates(
    outcomes: ArrayLike, scenario: Scenario, stocked: ArrayLike | None = None, sense: Sense = MAXIMIZE
) -> Estimates:
    """What `replay` reports of a history, without its runs."""
    return _judged(fit_history(outcomes, scenario, stocked, sense)).converted(sense)


def payoff_estimates(table: Floats, sense: Sense) -> Estimates:
    """The same for a column of payoffs per action."""
    return _judged([complete_sample(sense.convert(table))]).converted(sense)


def fit_history(history: ArrayLike, scenario: Scenario, stocked: ArrayLike | None, sense: Sense) -> list[Fit]:
    check_sense(scenario, sense)
    numbers = checked_numbers(history, "history", may_be_infinite=True)
    outcomes, parts = checked_outcomes(scenario, numbers), censorings_of(scenario, sense)
    if not parts:
        if stocked is not None:
            raise InputError("stocked needs outcomes of one number each. Leave it out, or use Learner.observe_many.")
        distinct, counts = np.unique(outcomes, axis=0, return_counts=True)
        table, typical = sense.convert(scenario.payoffs(distinct)), sense.convert(typical_payoffs(scenario))
        return [complete_sample(table, counts.astype(float), typical)]
    levels = _levels(parts[0].direction * np.inf if stocked is None else stocked, len(outcomes))
    check_plays(scenario, levels, outcomes)
    check_levels_known(levels, outcomes)
    # A history without infinities records an outcome that was cut off as the level itself.
    (distribution := Distribution(parts)).add_history(levels, outcomes, is_clipped=bool(np.isfinite(numbers).all()))
    return distribution.fits(uses_all_parts(outcomes))


def _judged(fits: list[Fit]) -> Estimates:
    """An action that the history cannot judge has no intervals either."""
    # A replay draws outcomes, so a level that was tried is of no use unless the outcomes up to it are known.
    fits = [fit._replace(tried=fit.judged) if isinstance(fit, Sample) else fit for fit in fits]
    best, *arrays = estimates_from(fits, np.ones(len(fits[0].judged), bool), _ONE_LOOK)
    if best < 0:
        raise NothingJudgedError(
            "The history cannot judge any level: all lie beyond what was tried. Add a level that was."
        )
    return Estimates(best, *np.where(np.isnan(arrays[0]), np.nan, arrays))


def _for_scenario(
    fits: list[Fit], judged: Mask, scenario: Scenario, sense: Sense, sigma: str
) -> tuple[Setting, Problem, Environment]:
    """The runs leave out the levels that the history cannot judge."""
    table, chances, cells = _rows(fits)
    table, part = table[:, judged], with_levels(scenario, compress(scenario.levels, judged))
    setting, problem = _setting(table, chances, feedback_in(part), sigma)
    setting = replace(setting, scenario=part, typical=sense.convert(typical_payoffs(part)))
    censoring = next(iter(censorings_of(part, sense)), None)
    if censoring and censoring.is_cut_off and len(fits) == 1:
        ranks = np.argsort(np.argsort(censoring.direction * np.array(scenario.levels, float)))
        setting, cells = (
            replace(setting, censorings=(censoring,), is_paired=False),
            np.searchsorted(np.sort(ranks[judged]), cells),
        )
    return setting, problem, table_environment(table, chances, cells)


def _rows(fits: list[Fit]) -> tuple[Floats, Floats, Integers]:
    """Rows of payoffs to draw from, their chances and their cells. Parts are joined quantile by quantile."""
    if len(fits) == 1:
        return fits[0].table, fits[0].chances, fits[0].cells
    cumulative = [np.cumsum(fit.chances) / np.cumsum(fit.chances)[-1] for fit in fits]
    ends = np.unique(np.concatenate(cumulative))
    table = sum(fit.table[np.searchsorted(each, ends)] for fit, each in zip(fits, cumulative, strict=True))
    return np.asarray(table), np.diff(ends, prepend=0.0), np.zeros(0, np.int64)


def _setting(table: Floats, chances: Floats, feedback: Feedback, sigma: str) -> tuple[Setting, Problem]:
    """What the policies are told, and the Gaussian problem with the same means and noise."""
    choices = ["learn", "table", *(["known"] if states_noise(feedback) else [])]
    if sigma not in choices:
        raise unknown("source of noise levels", sigma, choices)
    means, bounds = chances @ table, payoff_range(table)
    deviations = (table - means) * (np.ptp(table, axis=0) > 0)
    deviations *= np.sqrt(chances)[:, None]
    measured = with_noise(feedback, np.linalg.norm(deviations, axis=0))
    told = {"learn": with_noise(feedback, "learn"), "table": measured, "known": feedback}[sigma]
    covariance = deviations.T @ deviations if sigma == "table" and len(means) <= MOST_PAIRED else None
    problem = Problem(means.clip(*bounds), measured, bounds)
    return Setting(told, bounds, is_paired=sigma != "known", covariance=covariance), problem


def checked_numbers(values: Any, what: str, may_be_infinite: bool = False) -> Floats:
    numbers = as_floats(values, what)
    if numbers.ndim not in (1, 2) or not numbers.size:
        raise InputError(
            f"{what} has the shape {numbers.shape}. Give an entry or a row for each round, and at least one."
        )
    if (is_odd := ~((np.abs(numbers) <= LARGEST) | (np.isinf(numbers) & may_be_infinite))).any():
        place = np.argwhere(is_odd)[0]
        raise InputError(
            f"{what}{place.tolist()} is {numbers[tuple(place)]}. Give a finite number, or drop that round."
        )
    return numbers


def _levels(stocked: Any, rounds: int) -> Floats:
    levels = checked_numbers(
        np.full(rounds, stocked) if np.isscalar(stocked) else stocked, "stocked", may_be_infinite=True
    )
    if levels.shape != (rounds,):
        raise InputError(f"stocked has the shape {levels.shape}, for {rounds:,} rounds. Give one number a round.")
    return levels


def payoff_columns(history: Any, feedback: Feedback, what: str) -> Floats:
    if hasattr(history, "columns") and feedback.actions != tuple(range(len(history.columns))):
        titles = Actions(map(str, history.columns))
        if missing := [name for name in feedback.actions if titles.find(str(name)) is None]:
            raise InputError(f"The table has no column for action {listing(missing)}. It has: {listing(titles.names)}.")
        history = history.iloc[:, [titles.position(str(name)) for name in feedback.actions]]
    table = checked_numbers(history, what)
    if table.shape[1:] != (len(feedback),):
        raise InputError(f"{what} has the shape {table.shape}. Give a column for each of the {len(feedback)} actions.")
    return table
