"""What each round showed of the action that the rule would have played, and with what chance."""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.evaluation.forecasts import forecast
from sidebandit.evaluation.log import DecisionLog, Offer
from sidebandit.learning.exploring import observers_of
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import Feedback, matrix_of

# benchmarks/evaluation.py measures the coverage on other problems than these were chosen on.
_RARITY = 0.25  # a rare payoff is one that is due so many times among the heavily weighted readings
_EXCESSES_PER_SKEW = 3.0
_MOST_SKEW = 1.5  # a sample with more has already met its tail
_LEAST_WEIGHT = 1e-6


class Observations(NamedTuple):
    """An entry for each round."""

    propensities: Floats  # the chance that the draw would show the rule's payoff, given the proposal
    is_due: Mask  # whether this draw was to show it
    payoffs: Floats  # NaN where it was not shown
    forecasts: Floats  # of the payoff, given whatever the chance depends on
    fallbacks: Floats  # the same without this round's answer
    lows: Floats  # the least that the payoff is taken to be
    highs: Floats
    rare: Floats  # two rows: a low and a high payoff that the readings with large weights may well have missed
    needs_answer: Mask  # whether the estimate uses this round's answer
    is_missing: Mask  # it does, and none came
    is_withheld: Mask  # it does, and what was played or reported in its place does not show enough
    earned: Floats  # by the action that was played; NaN if unknown


def observations_on_graph(log: DecisionLog, chosen: Integers, feedback: Feedback | None) -> Observations:
    """Links that the experiment has and `feedback` lacks are not used."""
    ignored = _ignored_links(log, feedback)
    size = len(chosen)
    count = len(log.names.names)

    def propensity_and_is_due(offer: Offer, proposed: int, asked: int, action: int) -> tuple[float, bool]:
        observers = observers_of(offer.links, action).tolist() if action < len(offer.available) else []
        used = [each for each in observers if each * count + action not in ignored]
        chances = offer.chances(proposed)
        return sum(chances.get(each, 0.0) for each in used), asked in used

    chances, due = log.each_round(chosen, propensity_and_is_due).T.astype(float)
    rounds, seen, values = log.readings
    players = log.played[rounds].astype(np.int64)
    earned = np.full(size, np.nan)
    earned[rounds[seen == players]] = values[seen == players]
    links = players * count + seen
    kept = ~np.isin(links, list(ignored))
    rounds = rounds[kept]
    seen = seen[kept]
    values = values[kept]
    links = links[kept]
    weights = _precisions(log, links)
    is_due = due > 0
    is_overruled = log.is_answered & (log.played != log.asked)
    # An action with no readings, or all alike, may earn whatever another did.
    bounds = [each for each in log.definition.bounds or () if np.isfinite(each)]
    everything = np.r_[values, bounds] if len(values) else np.zeros(1)
    payoffs = np.full(size, np.nan)
    forecasts = np.full(size, everything.mean())
    lows = np.full(size, everything.min())
    highs = np.full(size, everything.max())
    rare = np.array([lows, highs])
    for action in np.intersect1d(chosen, seen):
        own = seen == action
        wanted = np.flatnonzero(chosen == action)
        foreseen = np.union1d(wanted, rounds[own])
        expected = forecast(log.design, rounds[own], values[own], weights[own], foreseen)
        forecasts[wanted] = expected[np.searchsorted(foreseen, wanted)]
        if np.ptp(values[own]) > 0:
            lows[wanted] = values[own].min()
            highs[wanted] = values[own].max()
            residuals = values[own] - expected[np.searchsorted(foreseen, rounds[own])]
            heavy = _heavy_readings(chances[wanted])
            rare[:, wanted] = rare_payoffs(values[own], residuals, forecasts[wanted], heavy, values)
    is_chosen = seen == chosen[rounds]
    payoffs[rounds[is_chosen]] = values[is_chosen]
    is_lost = is_due & np.isnan(payoffs)
    return Observations(
        propensities=chances,
        is_due=is_due,
        payoffs=payoffs,
        forecasts=forecasts,
        fallbacks=forecasts,
        lows=lows,
        highs=highs,
        rare=rare,
        needs_answer=is_due,
        is_missing=is_lost & ~is_overruled,
        is_withheld=is_lost & is_overruled,
        earned=earned,
    )


def _heavy_readings(chances: Floats) -> float:
    weights = 1 / chances[chances > 0]
    return float(weights.sum() ** 2 / np.sum(weights**3)) if len(weights) else 1.0


def rare_payoffs(values: Floats, residuals: Floats, forecasts: Floats, heavy: float, others: Floats) -> Floats:
    """For each round, a low and a high payoff of one action that its heavily weighted readings may well have missed.

    `residuals` are its readings less their forecasts, `heavy` how many of them carry the variance, and `others` the
    readings of all actions.
    """
    lightness = len(values) / max(heavy, 1.0)
    count = max(1, int(lightness * _RARITY))
    # Many light readings show the tail that the heavy ones may miss. Without them it must be extrapolated.
    unseen = np.clip((1 - lightness * _RARITY) / (1 - _RARITY), 0, 1)
    ends = []
    for sign in (-1, 1):
        highest = np.sort(sign * values)[-count:].mean()
        above_forecasts = sign * forecasts + np.max(sign * residuals)
        ends.append(sign * (np.minimum(highest, above_forecasts) + unseen * _unseen_tail(sign * values, sign * others)))
    return np.array(ends)


def _unseen_tail(values: Floats, everything: Floats) -> float:
    """How far a skewed payoff may go beyond its highest readings: some multiples of their mean excess.

    A highest reading that recurs, among those of all actions, is a ceiling, as 1 is for clicks.
    """
    if np.sum(everything == values.max()) > 1:
        return 0.0
    deviations = (values - values.mean()) / np.ptp(values)
    skew = np.mean(deviations**3) / np.mean(deviations**2) ** 1.5
    distinct = np.unique(values)
    top = distinct[-1 - max(2, math.isqrt(len(distinct))) :]
    return float(_EXCESSES_PER_SKEW * np.clip(skew, 0, _MOST_SKEW) * np.mean(top[1:] - top[0]))


def _ignored_links(log: DecisionLog, feedback: Feedback | None) -> set[int]:
    """A link is known by played × the number of actions + seen."""
    if feedback is None:
        return set()
    logged = matrix_of(log.definition.feedback)
    given = matrix_of(feedback)
    positions = np.array([log.names.position(name) for name in feedback.actions])
    size = len(log.names.names)
    is_covered = np.isin(logged.played, positions) & np.isin(logged.seen, positions)
    is_kept = np.isin(logged.played * size + logged.seen, positions[given.played] * size + positions[given.seen])
    dropped = is_covered & ~is_kept
    return set((logged.played * size + logged.seen)[dropped].tolist())


def _precisions(log: DecisionLog, wanted: Integers) -> Floats:
    """Each reading's weight in the outcome model; 1 for one that the usual feedback has no link for."""
    matrix = matrix_of(log.definition.feedback)
    size = len(log.names.names)
    keys = matrix.played * size + matrix.seen
    links = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.where(keys[links] == wanted, matrix.links.weights[links].clip(_LEAST_WEIGHT, 1.0), 1.0)
