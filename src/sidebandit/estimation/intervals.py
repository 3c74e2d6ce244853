"""Estimates, with intervals that stay valid however often one looks and however the plays were chosen."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sidebandit.estimation.evidence import Evidence
from sidebandit.estimation.pairs import Pairs, split_variance, step_up_to
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.sense import Sense

if TYPE_CHECKING:
    import pandas as pd

_MIXTURE = 10.0  # readings; the intervals are tightest at some ten times as many


class Estimates(NamedTuple):
    """Arrays with one entry per action. One that the evidence cannot judge has a NaN mean."""

    best: int  # −1 if no candidate has been read
    means: Floats
    errors: Floats
    low: Floats
    high: Floats
    gaps: Floats  # how much worse than the best each action is
    gap_low: Floats  # below 0 for an action that may yet be the best
    gap_high: Floats

    def converted(self, sense: Sense) -> Estimates:
        low, high = sense.convert_range(self.low, self.high)
        return self._replace(means=sense.convert(self.means), low=low, high=high)


def around(best: int, means: Floats, errors: Floats, half_widths: Floats, gap_half_widths: Floats) -> Estimates:
    """Symmetric intervals, for gains. Where a mean is NaN, so are its intervals, unless they are infinitely wide."""
    centres, gaps = np.nan_to_num(means), means[best] - means if best >= 0 else np.full(len(means), np.nan)
    gap_low, gap_high = np.nan_to_num(gaps) - gap_half_widths, np.nan_to_num(gaps) + gap_half_widths
    return Estimates(best, means, errors, centres - half_widths, centres + half_widths, gaps, gap_low, gap_high)


def estimate(evidence: Evidence, levels: Floats | None, candidates: Mask, confidence: float) -> Estimates:
    """With the chance `confidence`, all intervals for the means hold at all times; and so do all for the gaps."""
    size, pairs, risk = len(candidates), evidence.pairs, 1 - confidence
    means, errors = _chained(pairs) if len(pairs.order) else (evidence.estimates.copy(), evidence.errors.copy())
    if len(evidence.learnt.spans) and not evidence.learnt.spans.any():
        errors[:] = np.inf
    spans = evidence.learnt.spans if len(evidence.learnt.spans) else np.zeros(size)
    widths, ranked = _half_width(errors, spans, evidence.counts, risk / size), np.where(candidates, means, np.nan)
    if np.isnan(ranked).all():
        return around(-1, means, errors, widths, np.full(size, np.inf))
    best = int(np.nanargmax(ranked))
    gap_widths = widths + widths[best]
    if len(pairs.order):
        ranks = np.argsort(pairs.order)
        gap_errors = np.array([_error(pairs, *sorted((rank, ranks[best]))) for rank in ranks])
        readings = np.minimum(pairs.counts[ranks], pairs.counts[ranks[best]])
        gap_spans = pairs.widths[np.maximum(ranks, ranks[best]), np.minimum(ranks, ranks[best])]
        gap_widths = _half_width(gap_errors, gap_spans, readings, risk / max(1, math.comb(size, 2)))
    gap_widths[best] = 0.0
    found = around(best, means, errors, widths, gap_widths)
    if pairs.concave and levels is not None:
        _extend_by_concavity(found.gap_low, levels - levels[best])
    return found


def as_frame(found: Estimates, actions: tuple[Name, ...], plays: Integers, retired: Mask) -> pd.DataFrame:
    import pandas as pd

    columns = {
        "plays": plays.copy(),
        "mean": found.means,
        "se": found.errors,
        "low": found.low,
        "high": found.high,
        "gap": found.gaps,
        "gap_low": found.gap_low,
        "gap_high": found.gap_high,
        "retired": retired.copy(),
    }
    return pd.DataFrame(columns, pd.Index(actions, dtype=object, name="action"))


def _half_width(errors: Floats, spans: Floats, readings: Floats, risk: float) -> Floats:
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
