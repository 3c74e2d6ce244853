"""How far to believe each filter: Bayesian model averaging, with forgetting."""

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.counts import negative_binomial
from sidebandit.planning.demand.errors import Errors, Readings
from sidebandit.planning.demand.filters import FILTERS, SLOW, STILL
from sidebandit.planning.demand.panel import SINGLE, PerSeries

_STUDENT_SCALE = 0.7  # the squared scale at which Student's law fits a unit normal best
_LARGEST_COUNT = 40  # of a slow seller; one beyond it counts as "at least so much"


class Averaging(PerSeries):
    def __init__(self) -> None:
        self._scores = np.zeros((len(FILTERS) - 1, 0), SINGLE)  # the moving filters' log-likelihoods
        self._stillness = np.zeros(0, SINGLE)  # the log of the Bayes factor of the still filter over them

    def weights(self, is_known: Mask) -> Floats:
        """By filter and series: by how well it predicted this series lately, and the others."""
        others = np.sqrt(max(1, is_known.sum()), dtype=SINGLE)
        pooled = self._scores.sum(axis=1, keepdims=True) / others
        scores = constants.TEMPERING * (self._scores + constants.SCORE_POOLING * pooled)
        moving = np.exp(scores - scores.max(axis=0))
        typical = self._stillness.sum() / others**2 * constants.SCORE_POOLING * (others - 1)
        odds = constants.STILL_ODDS ** (2 / others - 1) * np.exp((self._stillness + typical).clip(-30, 12))
        return np.asarray(np.concatenate([odds[None], moving / moving.sum(axis=0)]) / (1 + odds))

    def learn(
        self, readings: Readings, means: Floats, dispersions: Floats, errors: Errors, weights: Floats, chosen: Mask
    ) -> None:
        """Score each filter by its likelihood. All but `readings` and `chosen` are by filter and series."""
        likelihoods = np.where(readings.is_censored, np.log(errors.tail), _student(readings.sold, means, dispersions))
        small = np.flatnonzero((means[SLOW] < 2 * constants.SLOW_SELLER) & (dispersions[SLOW] > 0.8) & chosen)
        if len(small):
            likelihoods[:, small] = _negative_binomial(
                readings.sold[small],
                readings.is_censored[small],
                means.take(small, axis=1),
                dispersions.take(small, axis=1),
            )
        likelihoods *= SINGLE(chosen)
        information = np.where(readings.is_censored, errors.information[SLOW], 1) * chosen
        # A day that says little, such as a sure sell-out, pushes little of the past out.
        self._scores *= 1 - constants.SCORE_RATE * information
        self._scores += likelihoods[SLOW:]
        # The factor is that of a Markov chain between the two worlds, so it is never too late to change.
        shares = weights[SLOW:] / weights[SLOW:].sum(axis=0)
        against = (shares * np.exp((likelihoods[SLOW:] - likelihoods[STILL]).clip(-20, 20))).sum(axis=0)
        odds = np.exp(self._stillness) / against
        switch = constants.STILL_SWITCH * information
        self._stillness = np.log((odds + switch) / (1 + switch * odds)).astype(SINGLE)


def _student(sold: Floats, means: Floats, dispersions: Floats) -> Floats:
    """The log-likelihood under Student's law for the deviance, 2 (y log(y / μ) − y + μ) / D."""
    deviance = 2 * (sold * np.log(np.maximum(sold, 1e-9) / means) - sold + means) / dispersions
    squares = deviance.clip(0, np.inf) / (_STUDENT_SCALE * constants.TAILS)
    return np.asarray(-(np.log(dispersions) + (constants.TAILS + 1) * np.log1p(squares)) / 2)


def _negative_binomial(sold: Floats, is_censored: Mask, means: Floats, dispersions: Floats) -> Floats:
    """The log-likelihood of a small count, with a floor, for a slip."""
    counts = sold.clip(0, _LARGEST_COUNT).round().astype(np.int64)
    chances = negative_binomial(counts.max() + 1, means, dispersions)
    levels = np.arange(len(chances))[:, None]
    is_at_least = is_censored | (counts == _LARGEST_COUNT)
    # p(y), or 1 − Σ p(k) over k < y
    signs = np.where(is_at_least, -SINGLE(levels < counts), levels == counts)
    likelihoods = is_at_least + np.einsum("kfs,ks->fs", chances, signs)
    return np.asarray(np.log(likelihoods + 1e-4))
