"""Doubly robust scores, whose mean is the rule's value, and the interval around that mean."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from sidebandit.evaluation.observations import Observations
from sidebandit.model.arrays import Floats, Integers, Mask

LEAST_ROUNDS = 15  # effective ones, for an interval
MOST_HIDDEN = 0.02  # the share of rounds that may have no chance of showing the payoff
_SHARES = np.linspace(0, 1, 65)


class Estimate(NamedTuple):
    """A mean payoff a round, or a difference of two.

    Attributes:
        value: The estimate.
        low: The lower end of its interval.
        high: The upper end.
    """

    value: float
    low: float
    high: float


class DoublyRobustScores(NamedTuple):
    """An entry for each round. Those that *stand for* several have that number, and else 0."""

    values: Floats
    weights: Floats  # how many rounds this one's reading stands for
    potential_weights: Floats  # how many it would have stood for, had it been drawn
    unknown: Floats  # it stands for so many of which nothing can be assumed
    assumed: Floats  # it stands for so many that are taken to be like those that were answered
    hidden: Floats  # the share of the rule that had no chance of being seen
    payoffs: Floats  # the rule's; NaN where it was not shown
    earned: Floats  # by the action that was played; NaN if unknown
    # These have two rows, for below and above:
    rooms: Floats  # how far from its forecast a rare payoff lies
    unknown_shifts: Floats  # how the score would move if the unknown rounds earned the least, or the most
    assumed_shifts: Floats

    @property
    def effective_rounds(self) -> float:
        """The number of equal readings that would be as precise: the less of what was expected and what came."""
        if not self.weights.any():
            return 0.0
        expected = np.count_nonzero(self.potential_weights) ** 2 / self.potential_weights.sum()
        return float(min(expected, self.weights.sum() ** 2 / (self.weights**2).sum()))


def scores_of(seen: Observations, kinds: Integers) -> DoublyRobustScores:
    """forecast + (payoff − forecast) / chance where the payoff was due, and else the forecast.

    For an answer that is missing, those that came in rounds of the same kind count for more.
    """
    inverse = np.divide(1, seen.propensities, out=np.zeros(len(kinds)), where=seen.propensities > 0)
    is_used = seen.needs_answer & ~seen.is_missing & ~seen.is_withheld
    stands_for = np.where(seen.is_due, inverse, 1.0)
    response_weight = response_weights(kinds, is_used, seen.is_missing)
    weights = np.where(is_used & seen.is_due, inverse, 0.0)
    corrected = seen.forecasts + weights * np.nan_to_num(seen.payoffs - seen.forecasts)
    values = seen.fallbacks + np.where(is_used, response_weight * (corrected - seen.fallbacks), 0.0)
    is_unknown = seen.is_withheld | (seen.is_missing & (response_weight == 0))
    is_hidden = (seen.propensities == 0) & ~seen.is_missing
    unknown = np.where(is_unknown, stands_for, is_hidden * np.maximum(response_weight * is_used, 1.0))
    assumed = stands_for * (seen.is_missing & ~is_unknown)
    guesses = np.where(seen.propensities == 0, values, seen.fallbacks)
    return DoublyRobustScores(
        values=values,
        weights=weights * response_weight,
        potential_weights=inverse * np.maximum(response_weight, 1.0),
        unknown=unknown,
        assumed=assumed,
        hidden=1.0 * is_hidden,
        payoffs=seen.payoffs,
        earned=seen.earned,
        rooms=np.array([seen.forecasts - seen.rare[0], seen.rare[1] - seen.forecasts]).clip(0),
        unknown_shifts=unknown * _to_extremes(guesses, seen),
        assumed_shifts=assumed * _to_extremes(seen.fallbacks, seen),
    )


def _to_extremes(guesses: Floats, seen: Observations) -> Floats:
    return np.array([np.minimum(seen.lows - guesses, 0), np.maximum(seen.highs - guesses, 0)])


def mixed(parts: Iterable[tuple[DoublyRobustScores, Floats]], draws: Integers) -> DoublyRobustScores:
    """The scores of a rule that follows each part with its share of a round's probability.

    One draw may show several parts. So a round's potential weight is that of its heaviest part, or that of all its
    parts spread over its `draws`, the actions that exploring may play.
    """
    sums = dict.fromkeys(DoublyRobustScores._fields, np.zeros(len(draws)))
    heaviest = np.zeros(len(draws))
    for scores, shares in parts:
        for name, values in scores._asdict().items():
            sums[name] = sums[name] + np.where(shares > 0, shares * values, 0.0)
        heaviest = np.maximum(heaviest, shares * scores.potential_weights)
    potential_weights = np.maximum(heaviest, sums["potential_weights"] / draws)
    return DoublyRobustScores(**sums)._replace(
        potential_weights=np.where(potential_weights > 0, np.maximum(potential_weights, 1), 0.0), earned=scores.earned
    )


def response_weights(kinds: Integers, is_present: Mask, is_missing: Mask) -> Floats:
    """For each round, its kind's rounds for each one that is present; 0 if none is."""
    _, kinds = np.unique(kinds, return_inverse=True)
    present = np.bincount(kinds, is_present)
    missing = np.bincount(kinds, is_missing)
    return np.asarray(np.divide(present + missing, present, out=np.zeros(len(present)), where=present > 0)[kinds])


def estimate(scores: DoublyRobustScores, confidence: float, baseline: Floats | None = None) -> Estimate:
    """The mean of the scores less the baseline. Rounds of which nothing is known count as the worst and the best."""
    values = scores.values
    potential_weights = scores.potential_weights
    room_below, room_above = scores.rooms
    if baseline is not None:  # which has rare payoffs of its own, in the rounds in which it played something else
        values = values - baseline
        own = baseline[baseline != scores.payoffs]
        potential_weights = np.r_[potential_weights, np.ones(len(own))]
        room_below = np.r_[room_below, baseline.max() - own]
        room_above = np.r_[room_above, own - baseline.min()]
    errors = values - values.mean()
    below = _margin(-errors, potential_weights, room_below, confidence)
    above = _margin(errors, potential_weights, room_above, confidence)
    low, high = scores.unknown_shifts.mean(axis=1).tolist()
    mean = float(values.mean())
    return Estimate(mean, mean - below / len(values) + low, mean + above / len(values) + high)


def _margin(errors: Floats, potential_weights: Floats, room: Floats, confidence: float) -> float:
    """How far above the scores' sum the truth may lie. In each round it may exceed the forecast by its `room`.

    Some rounds may pay more than any reading shows. If λ readings of them were due, none comes with the chance e^-λ.
    As in a profile likelihood, the interval's tail is shared between such rounds, taken where they hide the most, and
    the usual error. The share is the one that gives the widest margin.
    """
    tail = (1 - confidence) / 2
    is_open = potential_weights > 0
    potential_weights = potential_weights[is_open]
    room = np.maximum(room[is_open], 0.0)
    order = np.argsort(-potential_weights * room)
    due = np.r_[0.0, np.cumsum(1 / potential_weights[order])]
    hidden = np.r_[0.0, np.cumsum(room[order])]
    missed = np.interp(-np.log(tail) * _SHARES, due, hidden)
    return float(np.max(missed + usual_margin(errors, tail) * np.sqrt(1 - _SHARES)))


def usual_margin(errors: Floats, tail: float) -> float:
    """By the central limit theorem.

    A few readings with large weights make the sum skewed, and its variance least just when they fail to come. So, as in
    Wilson's interval, the variance is that at the interval's end: the margin d solves d² = t² (variance + skew · d).
    """
    unit = np.abs(errors).max()
    if not unit:
        return 0.0
    errors = errors / unit
    squares = errors * errors
    variance = squares.sum()
    third = squares @ errors
    # Satterthwaite's degrees of freedom, for the part of the variance's own error that the skew does not explain.
    unexplained = squares @ squares - third**2 / variance
    freedom = min(len(errors) - 1, 3 * variance**2 / unexplained) if unexplained > 0 else len(errors) - 1
    shift = ndtri(tail) ** 2 * max(third / variance, 0.0) / 2
    return float(unit * (shift + np.sqrt(shift**2 + stdtrit(freedom, tail) ** 2 * variance)))
