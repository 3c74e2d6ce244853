"""Sorts a history's rounds into strata within which the level has no known reason to differ."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidebandit.model.arrays import Floats, Integers

Times = NDArray[np.datetime64]
_MOST_CLASSES = 24
_LEAST_MEMBERS = 20  # of a class of a numeric feature, on average
_SWEEPS = 5  # of backfitting
_MOSTLY = 0.7  # of the levels' variance
_FEWEST_DAYS = 14
_PERIOD = 28  # rounds
_MOST_PERIODS = 100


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
