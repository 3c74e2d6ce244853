"""Joint paths of demand on which to compare orders: few, evenly spread, and made the same way for every series.

Each day takes each of n evenly spaced quantiles of its forecast once. They are paired by the ranks of
√ρ w + √(1 − ρ) e, where w is common to a path's days. The normals come from a Korobov lattice, whose point i has the
coordinates i aᵈ / n modulo 1, so that any few days in a row are covered more evenly than by chance.
"""

from functools import lru_cache

import numpy as np
from scipy.special import ndtri

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand.forecast import DemandForecast
from sidebandit.planning.demand.panel import SINGLE

_MULTIPLIERS = {509: 142, 251: 54, 127: 67}  # a for each n: the primitive root with the least weighted P₂ discrepancy
_MOST_PATHS = 300_000  # of all series together, as far as the smallest lattice allows
_LOADINGS = 20  # √ρ is rounded to so many parts


def path_count(series: int) -> int:
    return max((count for count in _MULTIPLIERS if count * series <= _MOST_PATHS), default=min(_MULTIPLIERS))


def even_paths(mean: Floats, variance: Floats, shape: Floats, correlation: Floats, count: int) -> Floats:
    """By period, series and path. The moments are by period and series, and `correlation` is ρ by series."""
    shares = (np.arange(count)[:, None] + 0.5) / count
    quantiles = DemandForecast(mean.ravel(), variance.ravel(), shape).quantile(shares)
    quantiles = np.ascontiguousarray(quantiles.T, SINGLE).reshape(*mean.shape, count)
    loadings = np.round(np.sqrt(correlation.clip(0, 1)) * _LOADINGS).astype(np.int64)
    ranks = np.stack([path_ranks(count, len(mean), loading) for loading in loadings.tolist()], axis=1)
    starts = count * np.arange(mean.size).reshape(*mean.shape, 1)
    return np.asarray(quantiles.take(starts + ranks))


@lru_cache(maxsize=64)
def path_ranks(count: int, periods: int, loading: int) -> Integers:
    """By period and path, which quantile it takes. `loading` is √ρ in twentieths."""
    steps = np.array([[pow(_MULTIPLIERS[count], power, count)] for power in range(periods + 1)])
    shifts = np.floor(count * np.random.default_rng(0).random((periods + 1, 1)))
    normals = ndtri(((steps * np.arange(count) + shifts) % count + 0.5) / count)
    common = loading / _LOADINGS
    mixed = common * normals[0] + np.sqrt(1 - common**2) * normals[1:]
    return np.asarray(mixed.argsort(axis=1).argsort(axis=1), np.int16)
