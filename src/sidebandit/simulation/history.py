"""A history as a world: resampled, or in its real order."""

from collections.abc import Iterator
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.environments.world import (
    FIRST_MEANS,
    MEANS_BY_CONTEXT,
    MEANS_OVER_TIME,
    Comparator,
    PayoffTable,
    Stretch,
    World,
)
from sidebandit.errors import InputError
from sidebandit.estimation.intervals import Coverage, Estimates
from sidebandit.estimation.outcomes.distribution import Distribution, Fit, estimates_from, uses_all_parts
from sidebandit.estimation.outcomes.kaplan_meier import Sample, complete_sample
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.feedback import Feedback, with_noise
from sidebandit.model.history import History
from sidebandit.model.problem import Problem
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import Censoring, censorings_of
from sidebandit.scenarios.problem import check_size, payoff_range, weighted_deviations
from sidebandit.scenarios.scenario import (
    check_levels_known,
    check_plays,
    check_sense,
    checked_outcomes,
    feedback_in,
    typical_payoffs,
    with_levels,
)

Source = Scenario | Feedback
_ONE_LOOK = Coverage(0.05, is_anytime=False)
_ALL_MEANS = (FIRST_MEANS, MEANS_OVER_TIME, MEANS_BY_CONTEXT)
_OTHER_WAYS = Message(
    "Replay without `features` and `drift`, which allows for cut-offs; or use plan for stock, and evaluate for the "
    "log of an experiment."
)


class NothingJudgedError(InputError):
    """Every level lies beyond the point at which the history was cut off."""


class HistoryWorld(NamedTuple):
    world: World  # with only the actions that the history can judge
    judged: Mask  # among all actions
    estimates: Estimates | None = None  # of all actions, unless it is in order


def actions_of(source: Source) -> tuple[Any, ...]:
    return source.levels if isinstance(source, Scenario) else source.actions


def history_estimates(history: History, source: Source, sense: Sense = MAXIMIZE) -> Estimates:
    """What `replay` reports of a history, without its runs."""
    return _estimates(fit_history(history, source, sense)).converted(sense)


def fit_history(history: History, source: Source, sense: Sense) -> list[Fit]:
    """The distribution of a round's gains, as a sum of parts."""
    if isinstance(source, Feedback):
        return [complete_sample(sense.convert(history.values))]
    check_sense(source, sense)
    outcomes = checked_outcomes(source, history.values)
    parts = censorings_of(source, sense)
    if not parts:
        if history.stocked is not None:
            raise InputError(
                Message("`stocked` needs outcomes of one number each. Leave it out, or use Learner.observe_many.")
            )
        distinct, counts = np.unique(outcomes, axis=0, return_counts=True)
        table = sense.convert(source.payoffs(distinct))
        return [complete_sample(table, counts.astype(float), sense.convert(typical_payoffs(source)))]
    levels = np.full(len(outcomes), parts[0].direction * np.inf) if history.stocked is None else history.stocked
    check_plays(source, levels, outcomes)
    check_levels_known(levels, outcomes)
    distribution = Distribution(parts)
    distribution.add_history(levels, outcomes, history.is_clipped)
    return distribution.fits(uses_all_parts(outcomes))


def resampled(history: History, source: Source, sense: Sense, rounds: int) -> HistoryWorld:
    """Each round draws a row of payoffs from the distribution that the history gives."""
    fits = fit_history(history, source, sense)
    estimates = _estimates(fits)
    judged = ~np.isnan(estimates.means)
    rows = _joined(fits)
    if isinstance(source, Feedback):
        problem = _gaussian_like(rows, source)
        world = World(problem, rounds, source, sense, rows=rows, from_history=(FIRST_MEANS, MEANS_BY_CONTEXT))
        return HistoryWorld(world, judged, estimates.converted(sense))

    scenario = with_levels(source, compress(source.levels, judged))
    rows = rows._replace(table=rows.table[:, judged])
    parts = censorings_of(scenario, sense)
    if parts and parts[0].is_cut_off and len(fits) == 1:
        ranks = np.argsort(np.argsort(parts[0].direction * np.array(source.levels, float)))
        rows = rows._replace(censoring=parts[0], cells=np.searchsorted(np.sort(ranks[judged]), fits[0].cells))
    problem = _gaussian_like(rows, feedback_in(scenario))
    world = World(problem, rounds, None, sense, scenario, rows, from_history=_ALL_MEANS)
    return HistoryWorld(world, judged, estimates.converted(sense))


def in_order(history: History, source: Source, sense: Sense) -> HistoryWorld:
    """Each round once. Only levels whose payoff is known in every round take part: nothing cut off is guessed."""
    if isinstance(source, Feedback):
        scenario = None
        feedback = source
        judged = np.ones(len(source), bool)
        outcomes = np.zeros(0)
        payoffs = history.values
    else:
        outcomes, judged = _known_outcomes(history, source, sense)
        scenario = with_levels(source, compress(source.levels, judged))
        feedback = feedback_in(scenario)
        distinct, which = np.unique(outcomes, axis=0, return_inverse=True)
        payoffs = scenario.payoffs(distinct)[which.ravel()]
    gains = sense.convert(payoffs)

    def path(world: World, rng: Generator) -> Iterator[Stretch]:
        yield Stretch(gains, lambda: zip(*history.features.values(), strict=True), outcomes=outcomes)

    bounds = sense.convert_range(*payoff_range(payoffs))
    world = World(
        Problem(gains.mean(axis=0).clip(*bounds), with_noise(feedback, gains.std(axis=0)), bounds),
        rounds=len(gains),
        stated=None if scenario else feedback,
        sense=sense,
        scenario=scenario,
        from_history=_ALL_MEANS,
        comparator=Comparator.OVERALL,
        path=path,
        has_contexts=bool(history.features),
    )
    return HistoryWorld(world, judged)


def _estimates(fits: list[Fit]) -> Estimates:
    """An action that the history cannot judge has no intervals either."""
    # A replay draws outcomes, so a level that was tried is of no use unless the outcomes up to it are known.
    fits = [fit._replace(tried=fit.estimable) if isinstance(fit, Sample) else fit for fit in fits]
    best, *arrays = estimates_from(fits, np.ones(len(fits[0].estimable), bool), _ONE_LOOK)
    if best < 0:
        raise NothingJudgedError(
            "The history cannot judge any level: all lie beyond what was tried. Add a level that was."
        )
    return Estimates(best, *np.where(np.isnan(arrays[0]), np.nan, arrays))


def _joined(fits: list[Fit]) -> PayoffTable:
    """Parts are joined quantile by quantile."""
    if len(fits) == 1:
        return PayoffTable(fits[0].table, fits[0].chances)
    cumulative = [np.cumsum(fit.chances) / np.cumsum(fit.chances)[-1] for fit in fits]
    ends = np.unique(np.concatenate(cumulative))
    table = sum(fit.table[np.searchsorted(each, ends)] for fit, each in zip(fits, cumulative, strict=True))
    return PayoffTable(np.asarray(table), np.diff(ends, prepend=0.0))


def _known_outcomes(history: History, scenario: Scenario, sense: Sense) -> tuple[Floats, Mask]:
    """The outcomes, infinite where they were cut off; and the levels whose payoff every one of them settles."""
    check_size(len(history.values), scenario)
    best = history_estimates(history, scenario, sense).best  # it also checks the input
    outcomes = checked_outcomes(scenario, history.values).copy()
    judged = np.ones(len(scenario.levels), bool)
    if history.stocked is None:
        return outcomes, judged
    for part, numbers in zip(censorings_of(scenario, sense), outcomes.reshape(len(outcomes), -1).T, strict=True):
        judged &= _mark_cut_offs(part, history.stocked, numbers, history.is_clipped)
    if judged.sum() < min(2, len(judged)) or not judged[best]:
        known = sorted(compress(scenario.levels, judged), reverse=scenario.reveals == "higher")
        which = f"no level beyond {known[-1]}" if known else "no level"
        raise NothingJudgedError(
            f"The history was cut off too often to be played again in order: {which} has a known payoff in every "
            f"round, and the best seems to be {scenario.levels[best]}. " + _OTHER_WAYS
        )
    return outcomes, judged


def _mark_cut_offs(part: Censoring, levels: Floats, outcomes: Floats, is_clipped: bool) -> Mask:
    """Marks them in place. Returns the levels that none of them leaves unknown."""
    limits, _, is_beyond, is_short = part.censored(levels, outcomes, is_clipped)
    if is_short.any():
        raise NothingJudgedError(
            f"{is_short.sum():,} rounds say only on which side of their level the outcome lay, so nothing tells what "
            "another level would have earned in them. " + _OTHER_WAYS
        )
    if part.is_cut_off:
        outcomes[is_beyond] = part.direction * np.inf
    return np.asarray(part.edges[np.argsort(part.order)] <= limits[is_beyond].min(initial=np.inf))


def _gaussian_like(rows: PayoffTable, feedback: Feedback) -> Problem:
    """The problem with the same means and noise."""
    bounds = payoff_range(rows.table)
    noise = np.linalg.norm(weighted_deviations(rows.table, rows.chances), axis=0)
    return Problem((rows.chances @ rows.table).clip(*bounds), with_noise(feedback, noise), bounds)
