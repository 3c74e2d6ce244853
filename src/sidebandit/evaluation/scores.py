"""Doubly robust scores, whose mean is the rule's value, and the interval around that mean."""

from typing import NamedTuple

import numpy as np
from scipy.special import ndtri, stdtrit

from sidebandit.evaluation.observations import Observations
from sidebandit.model.arrays import Floats, Integers, Mask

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
    return DoublyRobustScores(
        values, weights * response_weight, inverse * np.maximum(response_weight, 1.0), unknown, assumed
    )


def response_weights(kinds: Integers, is_present: Mask, is_missing: Mask) -> Floats:
    """For each round, its kind's rounds for each one that is present; 0 if none is."""
    _, kinds = np.unique(kinds, return_inverse=True)
    present = np.bincount(kinds, is_present)
    missing = np.bincount(kinds, is_missing)
    return np.asarray(np.divide(present + missing, present, out=np.zeros(len(present)), where=present > 0)[kinds])


def estimate(
    scores: DoublyRobustScores, seen: Observations, confidence: float, baseline: Floats | None = None
) -> Estimate:
    """The mean of the scores less the baseline. Rounds of which nothing is known count as the worst and the best."""
    values = scores.values
    potential_weights = scores.potential_weights
    room_below = seen.forecasts - seen.rare[0]
    room_above = seen.rare[1] - seen.forecasts
    if baseline is not None:  # which has rare payoffs of its own, in the rounds in which it played something else
        values = values - baseline
        own = baseline[baseline != seen.payoffs]
        potential_weights = np.r_[potential_weights, np.ones(len(own))]
        room_below = np.r_[room_below, baseline.max() - own]
        room_above = np.r_[room_above, own - baseline.min()]
    errors = values - values.mean()
    below = _margin(-errors, potential_weights, room_below, confidence)
    above = _margin(errors, potential_weights, room_above, confidence)
    low, high = worst_cases(scores.unknown, np.where(seen.propensities == 0, scores.values, seen.fallbacks), seen)
    mean = float(values.mean())
    return Estimate(mean, mean - below / len(values) + low, mean + above / len(values) + high)


def worst_cases(rounds: Floats, guesses: Floats, seen: Observations) -> tuple[float, float]:
    """How far the mean moves if so many rounds each earned the least, or the most, in place of the guess."""
    low = np.minimum(seen.lows - guesses, 0)
    high = np.maximum(seen.highs - guesses, 0)
    return float(np.mean(rounds * low)), float(np.mean(rounds * high))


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
    return float(np.max(missed + _usual_margin(errors, tail) * np.sqrt(1 - _SHARES)))


def _usual_margin(errors: Floats, tail: float) -> float:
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
