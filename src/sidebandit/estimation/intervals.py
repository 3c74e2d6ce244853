"""Estimates, with intervals that stay valid however often one looks and however the plays were chosen."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sidebandit.estimation.evidence import Evidence
from sidebandit.estimation.pairs import Pairs, split_variance, step_up_to
from sidebandit.learning.definition import Definition
from sidebandit.model.arrays import Floats, Mask

if TYPE_CHECKING:
    import pandas as pd

_MIXTURE = 10.0  # readings; the intervals are tightest at some ten times as many


class Estimates(NamedTuple):
    """More is better here. An action that was never read has a NaN mean and an infinite reach."""

    best: int  # −1 if no candidate has been read
    means: Floats
    errors: Floats
    reach: Floats  # half the width of the mean's interval
    gaps: Floats  # how far each action lies below the best
    gap_low: Floats
    gap_high: Floats


def estimate(evidence: Evidence, definition: Definition, candidates: Mask, confidence: float) -> Estimates:
    """With the chance `confidence`, all intervals for the means hold at all times; and so do all for the gaps."""
    size, pairs, risk = len(candidates), evidence.pairs, 1 - confidence
    means, errors = _chained(pairs) if len(pairs.order) else (evidence.estimates.copy(), evidence.errors.copy())
    if len(evidence.learnt.spans) and not evidence.learnt.spans.any():
        errors[:] = np.inf
    spans = evidence.learnt.spans if len(evidence.learnt.spans) else np.zeros(size)
    reach, ranked = _reach(errors, spans, evidence.counts, risk / size), np.where(candidates, means, np.nan)
    if np.isnan(ranked).all():
        return Estimates(-1, means, errors, reach, ranked, np.full(size, -np.inf), np.full(size, np.inf))
    best = int(np.nanargmax(ranked))
    gaps, gap_reach = means[best] - means, reach + reach[best]
    if len(pairs.order):
        ranks = np.argsort(pairs.order)
        gap_errors = np.array([_error(pairs, *sorted((rank, ranks[best]))) for rank in ranks])
        readings = np.minimum(pairs.counts[ranks], pairs.counts[ranks[best]])
        gap_spans = pairs.widths[np.maximum(ranks, ranks[best]), np.minimum(ranks, ranks[best])]
        gap_reach = _reach(gap_errors, gap_spans, readings, risk / max(1, math.comb(size, 2)))
    gap_reach[best], known = 0.0, np.nan_to_num(gaps)
    gap_low = known - gap_reach
    if pairs.concave and definition.scenario:
        _extend_by_concavity(gap_low, definition.scenario._values - definition.scenario._values[best])
    return Estimates(best, means, errors, reach, gaps, gap_low, known + gap_reach)


def as_frame(found: Estimates, definition: Definition, evidence: Evidence, retired: Mask) -> pd.DataFrame:
    import pandas as pd

    means = -found.means if definition.minimize else found.means
    columns = {
        "plays": evidence.plays.copy(),
        "mean": means,
        "se": found.errors,
        "low": np.nan_to_num(means) - found.reach,
        "high": np.nan_to_num(means) + found.reach,
        "gap": found.gaps,
        "gap_low": found.gap_low,
        "gap_high": found.gap_high,
        "retired": retired.copy(),
    }
    return pd.DataFrame(columns, pd.Index(definition.feedback.actions, dtype=object, name="action"))


def _reach(errors: Floats, spans: Floats, readings: Floats, risk: float) -> Floats:
    """Robbins's normal-mixture boundary. Learnt noise need not be Gaussian, and adds Bernstein's term for skew."""
    readings = np.where((readings > 0) & (readings < np.inf), readings, 1.0)
    square = (1 + _MIXTURE / readings) * (np.log1p(readings / _MIXTURE) - 2 * math.log(risk))
    return np.asarray(errors * np.sqrt(square) + spans * square / (6 * readings))


def _chained(pairs: Pairs) -> tuple[Floats, Floats]:
    """Each mean as the sum of the steps up to it, and its standard error."""
    size, ranks = len(pairs.order), np.argsort(pairs.order)
    means = np.where(pairs.counts > 0, np.cumsum([step_up_to(pairs, rank) for rank in range(size)]), np.nan)
    return means[ranks], np.array([_error(pairs, -1, rank) for rank in ranks])


def _error(pairs: Pairs, low: int, high: int) -> float:
    if pairs.counts[high] == 0:
        return math.inf
    parts, steps = np.zeros(len(pairs.order)), slice(low + 1, high + 1)
    split_variance(pairs, low, high, parts, True)
    return math.sqrt(max(0.0, (parts[steps] / pairs.counts[steps]).sum()))


def _extend_by_concavity(gap_low: Floats, distances: Floats) -> None:
    """Away from the best level, the gap per unit of distance can only grow."""
    for side in (distances, -distances):
        outward = np.argsort(side)[np.sort(side) > 0]
        gap_low[outward] = np.maximum.accumulate(gap_low[outward] / side[outward]) * side[outward]
