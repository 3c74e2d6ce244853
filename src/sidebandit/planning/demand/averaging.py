"""How far to believe each filter: Bayesian model averaging, with forgetting."""

import numpy as np
from scipy.special import betainc, gammaln

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.arrays import SINGLE, PerSeries
from sidebandit.planning.demand.errors import Errors, Sales
from sidebandit.planning.demand.filters import FILTERS, SLOW, STILL

_STUDENT_SCALE = 0.7  # the squared scale at which Student's law fits a unit normal best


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
        odds = constants.STILL_ODDS ** (2 / others - 1) * np.exp(np.clip(self._stillness + typical, -30, 12))
        return np.asarray(np.concatenate([odds[None], moving / moving.sum(axis=0)]) / (1 + odds))

    def learn(
        self, sales: Sales, means: Floats, dispersions: Floats, errors: Errors, weights: Floats, chosen: Mask
    ) -> None:
        """Score each filter by its likelihood. All but `sales` and `chosen` are by filter and series."""
        likelihoods = np.where(sales.is_censored, np.log(errors.tail), _student(sales.sold, means, dispersions))
        small = np.flatnonzero((means[SLOW] < 2 * constants.SLOW_SELLER) & (dispersions[SLOW] > 0.8) & chosen)
        if len(small):
            counts = (sales.sold[small], sales.is_censored[small], means[:, small], dispersions[:, small])
            likelihoods[:, small] = _negative_binomial(*counts)
        likelihoods *= chosen
        information = np.where(sales.is_censored, errors.information[SLOW], 1) * chosen
        # A day that says little, such as a sure sell-out, pushes little of the past out.
        self._scores *= 1 - constants.SCORE_RATE * information
        self._scores += likelihoods[SLOW:]
        # The factor is that of a Markov chain between the two worlds, so it is never too late to change.
        shares = weights[SLOW:] / weights[SLOW:].sum(axis=0)
        against = (shares * np.exp(np.clip(likelihoods[SLOW:] - likelihoods[STILL], -20, 20))).sum(axis=0)
        odds = np.exp(self._stillness) / against
        switch = constants.STILL_SWITCH * information
        self._stillness = np.log((odds + switch) / (1 + switch * odds)).astype(SINGLE)


def _student(sold: Floats, means: Floats, dispersions: Floats) -> Floats:
    """The log-likelihood under Student's law for the deviance, 2 (y log(y / μ) − y + μ) / D."""
    deviance = 2 * (sold * np.log(np.maximum(sold, 1e-9) / means) - sold + means) / dispersions
    squares = np.maximum(0.0, deviance) / (_STUDENT_SCALE * constants.TAILS)
    return np.asarray(-(np.log(dispersions) + (constants.TAILS + 1) * np.log1p(squares)) / 2)


def _negative_binomial(sold: Floats, is_censored: Mask, means: Floats, dispersions: Floats) -> Floats:
    """The log-likelihood of a small count, with a floor, for a slip."""
    failure = 1 - 1 / np.maximum(1.01, dispersions.astype(float))
    size = means * (1 - failure) / failure
    logs = gammaln(sold + size) - gammaln(size) - gammaln(sold + 1) + size * np.log1p(-failure) + sold * np.log(failure)
    chances = np.exp(logs)
    chances[:, is_censored] = betainc(sold[is_censored], size[:, is_censored], failure[:, is_censored])
    return np.asarray(np.log(chances + 1e-4))
