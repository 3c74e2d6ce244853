"""Noise that is learnt from the readings."""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats

_UNSEEN = 0.25


class LearntNoise(NamedTuple):
    """All empty where the noise is known."""

    sum_of_squares: Floats  # per action: the sum of its readings' squared deviations
    spans: Floats  # per action: how far apart its readings can lie
    extent: Floats  # the lowest and highest reading of any action; empty if the spans are known beforehand


def known_noise() -> LearntNoise:
    return LearntNoise(np.zeros(0), np.zeros(0), np.zeros(0))


def blank_noise(size: int, spans: Floats | None, bounds: tuple[float, float] | None) -> LearntNoise:
    if spans is not None:
        return LearntNoise(np.zeros(size), spans.copy(), np.zeros(0))
    low, high = bounds or (math.inf, -math.inf)
    return LearntNoise(np.zeros(size), np.full(size, max(0.0, high - low)), np.array([low, high]))


@kernel
def least_share(readings: float) -> float:
    """The least variance to believe after so many readings, as a share of their span squared.

    An event with a chance of about log(n) / n can stay hidden for n readings, however alike they are.
    """
    return 0.25 if readings <= 1 else min(0.25, _UNSEEN * (1 + math.log(readings)) / readings)


@kernel
def cautious_variance(sum_of_squares: float, readings: float, span: float, share: float) -> float:
    return max(sum_of_squares / max(1.0, readings - 1), share * span * span)
