"""A day's sales on the root scale, and how surprising they are."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from sidebandit.model.arrays import Floats, Mask

SINGLE: Any = np.float32  # for the filters, which take most of the memory and of the time; it halves both
TAILS = 4.0  # Student's degrees of freedom, by which an outlier loses its weight
_CONSISTENCY = 1.25  # makes up for the variance that those weights take from normal noise


def to_root(demand: Any) -> Floats:
    return np.asarray(np.sqrt(np.maximum(demand, 0.0)) + 1)


def from_root(roots: Any) -> Floats:
    return np.asarray(np.maximum(roots - 1, 0.0) ** 2)


class Readings(NamedTuple):
    """Per series. The root lies between `low` and `high`, since sales are rounded or cut off."""

    is_read: Mask
    roots: Floats
    sides: Floats  # 1 for "at least", −1 for "at most", 0 for exact
    low: Floats
    high: Floats


def readings_of(sold: Floats, sold_out: Mask) -> Readings:
    """`sold` is NaN for a series without a row. A stock of 0 shows nothing."""
    is_read = ~np.isnan(sold) & ~(sold_out & (sold == 0))
    sold = np.where(is_read, sold, 1.0)
    low, high = np.where(sold > 0, to_root(sold - 0.5), -np.inf), np.where(sold_out, np.inf, to_root(sold + 0.5))
    sides = np.where(is_read & sold_out, 1.0, np.where(sold > 0, 0.0, -1.0))
    roots = np.where(sides > 0, low, np.where(sides < 0, high, to_root(sold)))
    return Readings(is_read, roots.astype(SINGLE), sides.astype(SINGLE), low, high)


class Surprise(NamedTuple):
    """Of a reading against a normal prediction. All but `distance` are 0 where nothing was read."""

    distance: Floats  # in standard deviations
    score: Floats  # the expected distance, given all that the reading says; less for an outlier
    information: Floats  # as a share of an ordinary exact reading's
    log_likelihood: Floats
    square: Floats  # the expected squared distance, bounded likewise


def surprise(readings: Readings, mean: Floats, variance: Floats) -> Surprise:
    """A one-sided reading counts as the mean and the variance of the normal's tail beyond it."""
    is_exact, distance = readings.sides == 0, (readings.roots - mean) / np.sqrt(variance)
    inward = distance * readings.sides
    # Student's tail is heavier than the normal's, so a far edge counts as nearer.
    edge = inward * np.sqrt(_weight(np.maximum(inward, 0.0) ** 2))
    tail = ndtr(-edge)
    hazard = np.exp(-(edge**2) / 2) / (math.sqrt(2 * math.pi) * tail)
    # The days in a tail get the weight that they would have had if seen, or sell-outs would outvote the other days.
    weight = _weight(np.where(is_exact, distance**2, edge**2 + 2))
    score = weight * np.where(is_exact, distance, readings.sides * hazard)
    parts = (
        score,
        np.where(is_exact, weight, weight * hazard * np.maximum(0.0, hazard - edge)),
        np.where(is_exact, -np.log(variance) / 2 - (TAILS + 1) / 2 * np.log1p(distance**2 / TAILS), np.log(tail)),
        np.where(is_exact, _CONSISTENCY * score * distance, 1 + hazard * edge),
    )
    return Surprise(distance, *(part * readings.is_read for part in parts))


def _weight(squares: Floats) -> Floats:
    return np.minimum(1.0, (TAILS + 1) / (TAILS + squares))
