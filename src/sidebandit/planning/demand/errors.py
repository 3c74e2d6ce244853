"""What a day's sales say against their forecast. Sales that sold out say only that demand was at least so much."""

import math
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.counts import ANSCOMBE, root_moments, successive_ratio

_FARTHEST = 1.8  # times the stock, beyond which one sell-out does not draw a forecast
_CONSISTENCY = 0.25  # the share of a normal variance that Student's weights take away
_LONGEST_TAIL = 0.95  # the ratio of a geometric tail


class Readings(NamedTuple):
    """A day's sales, by series."""

    is_read: Mask
    sold: Floats  # 0 where nothing was read
    is_censored: Mask

    @classmethod
    def of(cls, sold: Floats, sold_out: Mask) -> "Readings":
        """`sold` is NaN for a series without a row. A stock of 0 shows nothing."""
        is_read = ~np.isnan(sold) & ~(sold_out & (sold == 0))
        return cls(is_read, np.where(is_read, sold, 0.0), sold_out & is_read)


class Errors(NamedTuple):
    """By series. `information` and `score` are 0 where nothing was read."""

    distance: Floats  # of the sales from the forecast, in standard deviations
    demand: Floats  # the exact reading that would move a forecast as the sales do
    information: Floats  # its weight: 1 for an ordinary exact reading, less for a sell-out or an outlier
    score: Floats  # information × (demand − mean) / standard deviation
    square: Floats  # the expected squared error over its variance, bounded for an outlier
    tail: Floats  # the chance of the sell-out; 1 where there was none

    def of(self, forecasts: Any) -> "Errors":
        """Those of some of the forecasts."""
        return Errors(*(each[forecasts] for each in self))


def errors_of(readings: Readings, mean: Floats, dispersion: Floats, slack: Any = 0.0) -> Errors:
    """By forecast and series, as `mean` and `dispersion` are. A squared error loses weight beyond 1 + `slack`."""
    sold = readings.sold
    variance = mean * dispersion
    # z = 2 (√(y + ⅜) − √(μ + ⅜)) / √D
    edge = np.maximum(sold - 0.5 * readings.is_censored.astype(sold.dtype), 0.0)
    distance = 2 * (np.sqrt(edge + ANSCOMBE) - np.sqrt(mean + ANSCOMBE)) / np.sqrt(dispersion)
    demand = sold + np.zeros_like(mean)
    information = _student_weight(distance**2, slack) * readings.is_read.astype(mean.dtype)
    square = information * (sold - mean) ** 2 / variance * (1 + _CONSISTENCY * mean / (1 + mean))
    square = np.minimum(square, 9 + 4 / mean)
    tail = np.ones_like(mean)
    censored = np.flatnonzero(readings.is_censored)
    if len(censored):
        beyond = _beyond(sold[censored], mean.take(censored, axis=1), dispersion.take(censored, axis=1), slack)
        places = censored + len(sold) * np.arange(len(mean))[:, None]
        for part, values in zip((demand, information, square, tail), beyond, strict=True):
            part.ravel()[places] = values
    score = information * (demand - mean) / np.sqrt(variance)
    return Errors(distance, demand, information, score, square, tail)


def _beyond(stock: Floats, mean: Floats, dispersion: Floats, slack: Any) -> tuple[Floats, Floats, Floats, Floats]:
    """The demand, information, square and tail of sell-outs, from the moments of the tail beyond the stock."""
    centre, scale = root_moments(mean + ANSCOMBE, dispersion)
    edge = (np.sqrt(np.maximum(stock - 0.5, 0.0) + ANSCOMBE) - centre) / scale
    squared_excess = edge.clip(0, np.inf) ** 2
    # Student's tail is heavier than the normal's, so a far edge counts as nearer.
    near = (edge * np.sqrt(_student_weight(squared_excess))).clip(-4.5, np.inf)
    tail = ndtr(-near)
    hazard = np.exp(-(near**2) / 2) / (math.sqrt(2 * math.pi) * tail)

    # E[root² | root > edge] = c² + 2 c s h + s² (1 + e h)
    square = 1 + near * hazard
    root = centre + scale * (np.maximum(edge, near) - near)
    expected = root**2 + 2 * root * scale * hazard + scale**2 * square - ANSCOMBE

    # A small count's tail is nearly geometric, with the negative binomial's ratio of chances at the tail's mean.
    is_small = (mean < np.minimum(stock + 1, 2 * constants.SLOW_SELLER)) & (dispersion > 0.8)
    if is_small.any():
        ratio = successive_ratio(stock, mean, dispersion).clip(0, _LONGEST_TAIL)
        ratio = successive_ratio(stock + ratio / (1 - ratio), mean, dispersion).clip(0, _LONGEST_TAIL)
        expected = np.where(is_small, stock + ratio / (1 - ratio), expected)
        of_count = ((expected - mean) ** 2 + ratio / (1 - ratio) ** 2) / (mean * dispersion)
        square = np.where(is_small, np.minimum(of_count, 9 + 4 / mean), square)

    # A Newton step: the error of the tail's mean, over the share of the variance that the tail rules out.
    share = (hazard * (hazard - near)).clip(1e-4, 1)
    demand = mean + (expected - mean).clip(0, np.inf) / share.clip(0.05, 1)
    demand = np.minimum(demand, np.maximum(1.2 * mean, _FARTHEST * (stock + 1) + dispersion * is_small))
    # The days in a tail get the weight that they would have had if seen, or sell-outs would outvote the other days.
    # A skewed law has no far low days to discount, so there this matters less.
    weight = _student_weight(squared_excess + 2 * mean / (mean + dispersion**2), slack)
    return demand, share * weight, square, tail


def _student_weight(squares: Floats, slack: Any = 0.0) -> Floats:
    """(ν + 1) / (ν + max(1, z² − slack))"""
    return np.asarray((constants.TAILS + 1) / (constants.TAILS + (squares - slack).clip(1, np.inf)))
