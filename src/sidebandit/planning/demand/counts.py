"""The two laws of a day's demand, from its mean μ and its dispersion D, which is the variance over the mean.

A small count is negative binomial. A large one is handled by its square root, which is nearly symmetric.
"""

import numpy as np

from sidebandit.model.arrays import Floats

ANSCOMBE = 0.375  # √(count + ⅜) has nearly the same variance at any mean


def successive_ratio(count: Floats | int, mean: Floats, dispersion: Floats) -> Floats:
    """Of the negative binomial: p(k + 1) / p(k) = (μ + k (D − 1)) / D (k + 1). A D under 1 counts as Poisson's."""
    dispersion = dispersion.clip(1, np.inf)
    return np.asarray((mean + count * (dispersion - 1)) / (dispersion * (count + 1)))


def negative_binomial(size: int, mean: Floats, dispersion: Floats) -> Floats:
    """p(0) to p(size − 1), along a new first axis, from p(0) = D^(−μ / (D − 1))."""
    excess = (dispersion - 1).clip(1e-9, np.inf)
    earlier = np.arange(size - 1, dtype=mean.dtype).reshape(-1, *[1] * mean.ndim)
    none = np.exp(-mean * np.log1p(excess) / excess)
    chances = np.concatenate([none[None], successive_ratio(earlier, mean, dispersion)])
    for count in range(1, size):  # several times as fast as cumprod, along this axis
        chances[count] *= chances[count - 1]
    return chances


def negative_binomial_quantile(shares: Floats, mean: Floats, dispersion: Floats, most: int) -> Floats:
    """The least count whose cumulative chance reaches each share. Their last axis has the laws, or one entry for all.

    The widest laws are put first, so that each further count is compared in fewer of them.
    """
    order = np.argsort(-mean - 3 * np.sqrt(mean * dispersion) - dispersion)
    mean = mean[order]
    dispersion = dispersion[order]
    shares = shares if shares.shape[-1] == 1 else shares.take(order, axis=-1)
    largest = shares.max()
    counts = np.zeros((*shares.shape[:-1], len(mean)), np.uint8)
    chance = negative_binomial(1, mean, dispersion)[0]
    below = chance
    for count in range(most):
        short = np.flatnonzero(below < largest)
        if not len(short):
            break
        end = short[-1] + 1
        counts[..., :end] += shares[..., :end] > below[:end]
        chance = chance[:end] * successive_ratio(count, mean[:end], dispersion[:end])
        below = below[:end] + chance
    return np.asarray(counts.take(np.argsort(order), axis=-1))


def root_moments(mean: Floats, dispersion: Floats) -> tuple[Floats, Floats]:
    """The mean c and the standard deviation s of √demand: c² + s² = μ and s² = D / 4."""
    variance = np.minimum(dispersion / 4, mean / 2)
    return np.sqrt(mean - variance), np.sqrt(variance)
