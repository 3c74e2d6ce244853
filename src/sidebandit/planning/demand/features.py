"""From a day's features to the terms of the filters, and how far each term is believed.

A feature gets its terms on the first day that it varies. Each counts as far as it is likely to matter at all: its prior
has a spike at 0 beside the filters' normal one.
"""

import calendar
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.filters import FEATURES, MIDDLE, FilterPrediction, Filters
from sidebandit.planning.demand.panel import SINGLE, PerSeries

Values = Mapping[str, Floats]  # by name, a value per series; NaN where it is not given
_FARTHEST = 3.0  # standard deviations
_GAP_RATE = 0.03  # of the running share of days without a value
_OFTEN = 0.5  # such a share
_STRONGEST = 5.0  # log Bayes factor that one series lends the others


class FeatureTerms(PerSeries):
    """A feature that starts with 0 and 1 is a flag. If other numbers follow, it keeps those terms, for "not 0".

    A flag adds an effect of its own, and may make its day like a Sunday or a Saturday, as a holiday and its eve do.
    """

    def __init__(self) -> None:
        self.terms: list[tuple[str, str]] = []  # the feature's name, and its kind of term
        self._rows: dict[str, int] = {}
        self._ranges: dict[str, tuple[float, float]] = {}
        self._moments = np.zeros((0, 4, 0))  # by feature: that share, the days with a value, its mean, its squares

    def completed(self, values: Values) -> Values:
        """A feature in words has a flag for each, named "feature: word". Where one is given, the others are off."""
        words: dict[str, list[str]] = {}
        for name in dict.fromkeys([*self._rows, *values]):
            if ": " in name:
                words.setdefault(name.partition(": ")[0], []).append(name)
        completed = dict(values)
        for names in words.values():
            given = [values[name] for name in names if name in values]
            if given:
                off = np.where(np.isnan(given).all(axis=0), np.nan, 0.0)
                completed |= {name: np.fmax(values.get(name, off), off) for name in names}
        return completed

    def new_terms(self, values: Values) -> list[float]:
        """Make the terms that these values call for, and return their prior variances."""
        before = len(self.terms)
        for name, value in values.items():
            if name not in self._rows:
                self._add_row(name)
            if (name, "number") in self.terms:
                continue
            given = value[np.abs(value) > 0]
            if (given != 1).any():
                self.terms.append((name, "number"))
            elif given.size and (name, "flag") not in self.terms:
                self.terms += [(name, kind) for kind in ("flag", "like Sunday", "like Saturday")]
        priors = {"number": constants.NUMBER_VARIANCE, "flag": constants.FLAG_VARIANCE}
        return [priors.get(kind, constants.LIKENESS_VARIANCE) for _, kind in self.terms[before:]]

    def learn(self, values: Values, is_open: Mask) -> None:
        """Welford's update of each series' mean and squared deviations."""
        for name, value in values.items():
            gaps, count, mean, squares = self._moments[self._rows[name]]
            is_given = is_open & ~np.isnan(value)
            step = np.where(is_given, value - mean, 0.0)
            gaps += _GAP_RATE * is_open * (np.isnan(value) - gaps)
            count += is_given
            mean += step / np.maximum(1, count)
            squares += step**2 * (1 - 1 / np.maximum(1, count))
            low, high = self._ranges.get(name, (np.inf, -np.inf))
            low = value.min(initial=low, where=is_given)
            high = value.max(initial=high, where=is_given)
            self._ranges[name] = (low, high)

    def regressors(self, values: Values, week: Floats, weekday: int) -> Floats:
        """A row for each term. `week` holds each series' seven weekday effects."""
        x = np.zeros((len(self.terms), week.shape[1]))
        likeness = {
            "flag": 1.0,
            "like Sunday": week[calendar.SUNDAY] - week[weekday],
            "like Saturday": week[calendar.SATURDAY] - week[weekday],
        }
        missing = np.full(week.shape[1], np.nan)
        for row, (name, kind) in enumerate(self.terms):
            value = values.get(name, missing)
            if kind == "number":
                x[row] = self._standardised(name, value)
                continue
            if kind == "flag":
                is_on = self._flag(name, value)
            x[row] = is_on * likeness[kind]
        return x

    def _add_row(self, name: str) -> None:
        """A new word was off on the days that had another."""
        moments = np.zeros((1, *self._moments.shape[1:]))
        feature, colon, _ = name.partition(": ")
        for other, row in self._rows.items():
            if colon and other.startswith(feature + colon):
                moments[0, :2] = self._moments[row, :2]
        self._rows[name] = len(self._rows)
        self._moments = np.concatenate([self._moments, moments])

    def _flag(self, name: str, value: Floats) -> Floats:
        """A gap is off if the sheet has said so with gaps lately, or for a rare yes. Otherwise it is the average."""
        gaps, _, mean, _ = self._moments[self._rows[name]]
        is_gap_off = (gaps > _OFTEN) | ((mean < 0.5) & (": " not in name)) | ((mean == 1) & (gaps > 0.01))
        return np.asarray(np.where(np.isnan(value), np.clip(mean, 0, 1) * ~is_gap_off, value != 0))

    def _standardised(self, name: str, value: Floats) -> Floats:
        """Against the series' own mean, in units of the spread within series, and no further out than was seen."""
        _, count, mean, squares = self._moments[self._rows[name]]
        if squares.sum() == 0:
            return np.zeros(len(value))
        deviations = np.where((count > 0) & ~np.isnan(value), np.clip(value, *self._ranges[name]) - mean, 0.0)
        return np.asarray(np.clip(deviations / np.sqrt(squares.sum() / count.sum()), -_FARTHEST, _FARTHEST))


class Selected(NamedTuple):
    means: Floats  # by filter and series
    variances: Floats  # of their logarithms
    chances: Floats  # by term of a feature, and series


def select(filters: Filters, prediction: FilterPrediction, is_known: Mask) -> Selected:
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
    remaining = prediction.variances - (shares * gains).sum(axis=0)
    return Selected(means, np.maximum(prediction.variances / 8, remaining), chances)


def _inclusion(coefficients: Floats, variances: Floats, priors: Floats, is_known: Mask) -> Floats:
    """By Savage and Dickey's Bayes factor: log BF = (θ² / P − log(P₀ / P)) / 2.

    The other series' factors are evidence too, since a feature seldom matters in one alone.
    """
    factors = (coefficients**2 / variances - np.log(priors[:, None] / variances)) / 2 * is_known
    lent = np.minimum(factors, _STRONGEST)
    others = (lent.sum(axis=1, keepdims=True) - lent) / np.sqrt(max(1, is_known.sum() - 1))
    return np.asarray(expit(logit(constants.FEATURE_CHANCE) + factors + others), SINGLE)
