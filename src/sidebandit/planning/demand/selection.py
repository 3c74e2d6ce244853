"""A feature counts as far as it is likely to matter at all: a spike at 0 beside the filters' normal prior."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.arrays import SINGLE
from sidebandit.planning.demand.filters import FEATURES, MIDDLE, Filters, Prediction

_STRONGEST = 5.0  # log Bayes factor that one series lends the others


class Selected(NamedTuple):
    means: Floats  # by filter and series
    variances: Floats  # of their logarithms
    chances: Floats  # by term of a feature, and series


def select(filters: Filters, prediction: Prediction, is_known: Mask) -> Selected:
    """Given θⱼ = 0, log μ is less by (P x)ⱼ θⱼ / Pⱼⱼ, and its variance by (P x)ⱼ² / Pⱼⱼ.

    Each term's share of that is the chance that it does not matter.
    """
    terms = range(FEATURES.start, len(filters.state))
    if not terms:
        return Selected(prediction.means, prediction.variances, np.zeros((0, len(is_known)), SINGLE))
    coefficients = filters.state[FEATURES]
    variances = np.maximum(1e-9, np.array([filters.variance(term) for term in terms]))
    chances = _inclusion(coefficients[:, MIDDLE], variances[:, MIDDLE], np.array(filters.feature_variances), is_known)
    gains = prediction.gains[FEATURES]
    shares = (1 - chances[:, None]) * gains / variances
    means = prediction.means * np.exp(-np.clip((shares * coefficients).sum(axis=0), -1, 1))
    return Selected(
        means, np.maximum(prediction.variances / 8, prediction.variances - (shares * gains).sum(axis=0)), chances
    )


def _inclusion(coefficients: Floats, variances: Floats, priors: Floats, is_known: Mask) -> Floats:
    """By Savage and Dickey's Bayes factor: log BF = (θ² / P − log(P₀ / P)) / 2.

    The other series' factors are evidence too, since a feature seldom matters in one alone.
    """
    factors = (coefficients**2 / variances - np.log(priors[:, None] / variances)) / 2 * is_known
    lent = np.minimum(factors, _STRONGEST)
    others = (lent.sum(axis=1, keepdims=True) - lent) / np.sqrt(max(1, is_known.sum() - 1))
    return np.asarray(expit(logit(constants.FEATURE_CHANCE) + factors + others), SINGLE)
