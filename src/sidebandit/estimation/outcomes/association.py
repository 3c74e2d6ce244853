"""How a round's level goes with its outcome, as far as rounds that hide their outcomes can show.

It is measured within strata, in which the level has no known reason to differ.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.estimation.recursions import survival_of
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.scenarios.censoring import Censored

Times = NDArray[np.datetime64]
_MOST_CLASSES = 24
_LEAST_MEMBERS = 20  # of a class of a numeric feature, on average
_SWEEPS = 5  # of backfitting
_MOSTLY = 0.7  # of the levels' variance
_FEWEST_DAYS = 14
_PERIOD = 28  # rounds
_MOST_PERIODS = 100
_FEW_HIDDEN = 0.1  # of the hidden outcomes; up to this share on the other side of their level are passed over


class Association(NamedTuple):
    """Each field may be summed over strata."""

    score: float = 0.0  # of the log-rank test for trend; positive if higher levels met higher outcomes
    variance: float = 0.0
    concordance: float = 0.0  # the pairs of rounds whose outcomes lie as their levels do, less those that do not
    pairs: float = 0.0  # all whose order is known; a pair counts by the distance between its levels
    handed_on: float = 0.0  # the most rounds that the estimate takes to have passed a level, unseen
    rounds: float = 0.0

    @property
    def standard_score(self) -> float:
        return self.score / math.sqrt(self.variance) if self.variance else 0.0

    @property
    def somers_d(self) -> float:
        """From −1 to 1. If no pair can be compared, nothing speaks against the worst."""
        return self.concordance / self.pairs if self.pairs else 1.0

    @property
    def bias(self) -> float:
        """A rough figure for the estimate's error in the chance of passing a level."""
        return self.somers_d * self.handed_on / self.rounds


def association(heights: Floats, rounds: Censored, edges: Floats) -> Association:
    """In one stratum. `heights` are its levels."""
    if np.ptp(heights) == 0:
        return Association(rounds=len(heights))
    limits, points, is_beyond, is_short = rounds
    hidden = is_beyond.sum() + is_short.sum()
    if is_short.sum() <= _FEW_HIDDEN * hidden:
        kept = ~is_short
        return _cut_from_above(heights[kept], limits[kept], points[kept], is_beyond[kept], edges)
    if is_beyond.sum() <= _FEW_HIDDEN * hidden:  # the same in a mirror
        kept = ~is_beyond
        limits, edges = (np.nextafter(-each, np.inf) for each in (limits, edges))
        return _cut_from_above(-heights[kept], limits[kept], -points[kept], is_short[kept], edges)
    # Of wins and losses alone, all that can be tested is that a higher level is not passed more often.
    sides = np.where(points < limits, 0.0, 1.0)
    return Association(*_trend(heights, sides, sides == 0), hidden, len(heights))


def _cut_from_above(heights: Floats, limits: Floats, points: Floats, is_cut: Mask, edges: Floats) -> Association:
    # An outcome that was shown though it lay beyond its limit is a bonus, on which the test must not count.
    is_event = ~is_cut & (points < limits)
    last_at_risk = np.nextafter(limits, -np.inf)
    trend = _trend(heights, np.where(is_event, points, last_at_risk), is_event)
    return Association(*trend, _handed_on(np.where(is_cut, last_at_risk, points), ~is_cut, edges), len(heights))


def _trend(heights: Floats, ends: Floats, is_event: Mask) -> tuple[float, float, float, float]:
    """The first four of `Association`. A round is at risk up to its end, and at it."""
    classes = classes_of(heights)
    doses = np.bincount(classes, heights - heights.min()) / np.bincount(classes)
    points, places = np.unique(ends, return_inverse=True)
    ended = np.zeros((len(points), len(doses)))
    events = np.zeros_like(ended)
    np.add.at(ended, (places, classes), 1)
    np.add.at(events, (places, classes), is_event)
    at_risk = np.cumsum(ended[::-1], axis=0)[::-1]

    exposed = at_risk.sum(axis=1)
    deaths = events.sum(axis=1)
    deviations = doses - (at_risk @ doses / exposed)[:, None]
    spreads = (at_risk * deviations**2).sum(axis=1) / exposed
    score = -(events * deviations).sum()
    variance = spreads @ (deaths * (exposed - deaths) / np.maximum(exposed - 1, 1))

    outlived = events.T @ (at_risk - events)  # by the class of the round that ended, and of the one that went on
    distances = doses - doses[:, None]
    return score, variance, (outlived * distances).sum(), (outlived * np.abs(distances)).sum()


def _handed_on(ends: Floats, is_event: Mask, edges: Floats) -> float:
    """Kaplan and Meier's count of the rounds that passed an edge, less those seen to; at the edge where it is most."""
    points, places = np.unique(ends, return_inverse=True)
    at_risk = np.cumsum(np.bincount(places)[::-1])[::-1]
    events = np.bincount(places, is_event)
    surviving = len(ends) * survival_of(events / at_risk)[1:]
    # The last end short of each edge. Past the highest limit nothing is estimated, so nothing is biased.
    reached = np.searchsorted(points, np.nextafter(edges, -np.inf))
    reached = reached[(reached > 0) & (reached < len(points))]
    return float(np.max(surviving[reached - 1] - at_risk[reached], initial=0.0))


def classes_of(values: Floats, most: int = _MOST_CLASSES) -> Integers:
    """Numbered from 0 in order: one for each distinct value or, of too many, for each quantile."""
    distinct, classes = np.unique(values, return_inverse=True)
    if len(distinct) <= most:
        return classes
    cuts = np.quantile(values, np.arange(1, most) / most)
    # A value that is itself a cut may be a common one, so it gets a class to itself.
    sides = np.searchsorted(cuts, values, "left") + np.searchsorted(cuts, values, "right")
    return np.unique(sides, return_inverse=True)[1]


def members_of(strata: Integers) -> list[Integers]:
    """The rounds of each stratum."""
    return np.split(np.argsort(strata, kind="stable"), np.cumsum(np.bincount(strata))[:-1])


def strata_of(levels: Floats, features: Sequence[Sequence[Any]]) -> Integers:
    """Classes of the level that an additive model predicts from the features, as with a propensity score."""
    columns = [_classes_of_feature(values) for values in features]
    predicted = np.zeros(len(levels))
    for _ in range(_SWEEPS):
        for column in columns:
            change = np.bincount(column, levels - predicted) / np.bincount(column)
            predicted += change[column]
    return classes_of(predicted)


def periods_of(rows: Integers, times: Times) -> list[Integers]:
    """These rounds in the order of time, in runs too short for a trend or a season to tell."""
    count = int(np.clip(len(rows) // _PERIOD, 1, _MOST_PERIODS))
    return np.array_split(rows[np.argsort(times[rows], kind="stable")], count)


def follows_weekday(levels: Floats, times: Times) -> bool:
    """Whether the day of the week explains most of the levels' variance, by the adjusted R²."""
    levels = levels[~np.isnat(times)]
    days = times[~np.isnat(times)].astype("datetime64[D]")
    if len(np.unique(days)) < _FEWEST_DAYS or np.ptp(levels) == 0:
        return False
    weekdays = np.unique(days.astype(np.int64) % 7, return_inverse=True)[1]
    means = np.bincount(weekdays, levels) / np.bincount(weekdays)
    unexplained = np.sum((levels - means[weekdays]) ** 2) / (len(levels) - len(means))
    return bool(unexplained < (1 - _MOSTLY) * levels.var(ddof=1))


def _classes_of_feature(values: Sequence[Any]) -> Integers:
    """Numbers by their quantiles; each category, and a missing value, by itself."""
    is_number = np.array([isinstance(value, float | int) for value in values])
    labels = np.array([repr(value) for value in values], object)
    if is_number.any():
        numbers = np.array([value for value in values if isinstance(value, float | int)], float)
        most = int(np.clip(len(numbers) // _LEAST_MEMBERS, 7, _MOST_CLASSES))  # a weekday may be a number
        labels[is_number] = classes_of(numbers, most).astype(str)
    return np.unique(labels.astype(str), return_inverse=True)[1]
