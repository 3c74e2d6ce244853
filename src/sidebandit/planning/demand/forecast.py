"""The distribution of a day's demand, and what follows from it for a stock."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.counts import negative_binomial, negative_binomial_quantile, root_moments
from sidebandit.planning.demand.noise import EDGES

_MIDDLES = (EDGES[:-1] + EDGES[1:])[:, None] / 2
_COUNTS = np.arange(100.0)[:, None]
_STEADY = 0.7  # a dispersion that is too small for the negative binomial to stand in for


@dataclass(frozen=True)
class DemandForecast:
    """By series, in whole units.

    A slow seller's demand is negative binomial. For the others, √demand is its mean plus its standard deviation times
    an error of the learnt shape.
    """

    mean: Floats
    variance: Floats
    shape: Floats  # the chance that such an error lies below each of EDGES

    def of(self, series: Any) -> "DemandForecast":
        return DemandForecast(self.mean[series], self.variance[series], self.shape)

    @cached_property
    def is_slow(self) -> Mask:
        return (self.mean < constants.SLOW_SELLER) & ((self.variance > _STEADY * self.mean) | (self.mean < 0.8))

    @cached_property
    def roots(self) -> tuple[Floats, Floats]:
        return root_moments(self.mean, self.variance / self.mean)

    def quantile(self, share: Any) -> Floats:
        """The least stock that meets the demand with this chance. The series are on the last axis of `share`."""
        centre, scale = self.roots
        stocks = scale * np.interp(share, self.shape, EDGES)
        # In place, since paths make this large.
        stocks += centre
        np.maximum(stocks, 0.0, out=stocks)
        stocks *= stocks
        stocks += 0.5
        np.floor(stocks, out=stocks)
        slow = np.flatnonzero(self.is_slow)
        if len(slow):
            shares = np.nan_to_num(np.atleast_1d(share))
            shares = shares if shares.shape[-1] == 1 else shares[..., slow]
            mean = self.mean[slow].astype(float)
            stocks[..., slow] = negative_binomial_quantile(shares, mean, self.variance[slow] / mean, len(_COUNTS))
        return np.asarray(stocks)

    def chance_of_at_least(self, amount: Floats) -> Floats:
        centre, scale = self.roots
        chances = 1 - np.interp((np.sqrt(np.maximum(0.0, amount - 0.5)) - centre) / scale, EDGES, self.shape)
        counts = np.clip(np.ceil(amount[self.is_slow]) - 1, 0, len(_COUNTS) - 1).astype(np.int64)
        chances[self.is_slow] = self._beyond[counts, np.arange(len(counts))]
        return np.where(amount > 0, chances, 1.0)

    def expected_sales(self, stock: Any) -> Floats:
        """E min(demand, stock). With an infinite stock, the expected demand."""
        centre, scale = self.roots
        demands = np.round(np.maximum(0.0, centre + scale * _MIDDLES) ** 2)
        sales = (np.diff(self.shape)[:, None] * np.minimum(demands, stock)).sum(axis=0)
        stocks = np.broadcast_to(stock, sales.shape)[self.is_slow]
        sales[self.is_slow] = (self._beyond * np.clip(stocks - _COUNTS, 0, 1)).sum(axis=0)
        return np.asarray(sales)

    @cached_property
    def _beyond(self) -> Floats:
        """P(demand > k), by k and slow seller."""
        mean = self.mean[self.is_slow].astype(float)
        if not len(mean):
            return np.zeros((len(_COUNTS), 0))
        chances = negative_binomial(len(_COUNTS), mean, self.variance[self.is_slow] / mean)
        return np.asarray(np.maximum(0.0, 1 - chances.cumsum(axis=0)))
