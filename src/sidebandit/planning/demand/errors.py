"""What a day's sales say against their forecast. Sales that sold out say only that demand was at least so much."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants

ANSCOMBE = 0.375  # √(count + ⅜) has nearly the same variance at any mean
_FARTHEST = 1.8  # times the stock, beyond which one sell-out does not draw a forecast
_CONSISTENCY = 0.25  # the share of a normal variance that Student's weights take away


class Sales(NamedTuple):
    """A day's, by series."""

    is_read: Mask
    sold: Floats  # 0 where nothing was read
    is_censored: Mask

    @classmethod
    def of(cls, sold: Floats, sold_out: Mask) -> "Sales":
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


def errors_of(sales: Sales, mean: Floats, variance: Floats) -> Errors:
    """The series are on the last axis of the forecasts."""
    dispersion = variance / mean
    deviation = np.sqrt(variance)
    # z = 2 (√(y + ⅜) − √(μ + ⅜)) / √(V / μ)
    edge = np.where(sales.is_censored, sales.sold - 0.5, sales.sold)
    distance = 2 * (np.sqrt(np.maximum(edge, 0.0) + ANSCOMBE) - np.sqrt(mean + ANSCOMBE)) / np.sqrt(dispersion)
    demand = sales.sold + np.zeros_like(mean)
    information = _student_weight(distance**2) * sales.is_read
    square = information * (sales.sold - mean) ** 2 / variance * (1 + _CONSISTENCY * mean / (1 + mean))
    square = np.minimum(square, 9 + 4 / mean)
    tail = np.ones_like(mean)
    cut = np.flatnonzero(sales.is_censored)
    if len(cut):
        beyond = _beyond(sales.sold[cut], mean[..., cut], dispersion[..., cut])
        for part, values in zip((demand, information, square, tail), beyond, strict=True):
            part[..., cut] = values
    return Errors(distance, demand, information, information * (demand - mean) / deviation, square, tail)


def _beyond(stock: Floats, mean: Floats, dispersion: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """The demand, information, square and tail of sell-outs, from the moments of the tail beyond the stock."""
    centre, scale = root_moments(mean + ANSCOMBE, dispersion)
    edge = (np.sqrt(np.maximum(stock - 0.5, 0.0) + ANSCOMBE) - centre) / scale
    # Student's tail is heavier than the normal's, so a far edge counts as nearer.
    near = np.maximum(-4.5, edge * np.sqrt(_student_weight(np.maximum(edge, 0.0) ** 2)))
    tail = ndtr(-near)
    hazard = np.exp(-(near**2) / 2) / (math.sqrt(2 * math.pi) * tail)
    # E[root² | root > edge] = c² + 2 c s h + s² (1 + e h)
    square = 1 + near * hazard
    root = centre + scale * (np.maximum(edge, near) - near)
    expected = root**2 + 2 * root * scale * hazard + scale**2 * square - ANSCOMBE
    # A small count's tail is nearly geometric, with the negative binomial's ratio of chances at the tail's mean.
    ratio = _ratio(stock, mean, dispersion)
    ratio = _ratio(stock + ratio / (1 - ratio), mean, dispersion)
    is_small = (mean < np.minimum(stock + 1, 2 * constants.SLOW_SELLER)) & (dispersion > 0.8)
    expected = np.where(is_small, stock + ratio / (1 - ratio), expected)
    of_count = ((expected - mean) ** 2 + ratio / (1 - ratio) ** 2) / (mean * dispersion)
    square = np.where(is_small, np.minimum(of_count, 9 + 4 / mean), square)
    # A Newton step: the error of the tail's mean, over the share of the variance that the tail rules out.
    share = np.clip(hazard * (hazard - near), 1e-4, 1.0)
    demand = mean + np.maximum(0.0, expected - mean) / np.maximum(share, 0.05)
    demand = np.minimum(demand, np.maximum(1.2 * mean, _FARTHEST * (stock + 1) + dispersion * is_small))
    # The days in a tail get the weight that they would have had if seen, or sell-outs would outvote the other days.
    # A skewed law has no far low days to discount, so there this matters less.
    weight = _student_weight(np.maximum(edge, 0.0) ** 2 + 2 * mean / (mean + dispersion**2))
    return demand, share * weight, square, tail


def _ratio(count: Floats, mean: Floats, dispersion: Floats) -> Floats:
    """p(k + 1) / p(k) = (μ + k (D − 1)) / D (k + 1)."""
    spread = np.maximum(1.0, dispersion)
    return np.asarray(np.minimum(0.95, (mean + count * (spread - 1)) / (spread * (count + 1))))


def root_moments(mean: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
    """The mean and the standard deviation of √demand: c² + s² = μ and s² = V / 4μ."""
    variance = np.minimum(dispersion / 4, mean / 2)
    return np.sqrt(mean - variance), np.sqrt(variance)


def _student_weight(squares: Floats) -> Floats:
    return np.minimum(1.0, (constants.TAILS + 1) / (constants.TAILS + squares))
