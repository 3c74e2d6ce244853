"""What a history says about the payoffs: a distribution over rows, and how sure its means are."""

from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from sidebandit.errors import InputError
from sidebandit.estimation.intervals import Estimates, around
from sidebandit.estimation.noise import least_share
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.scenario import typical_payoffs, with_levels

_MOST_OUTCOMES, _MOST_CELLS = 20_000, 4_000_000  # beyond them, neighbouring outcomes share a row
_RISK = 0.05


class NothingJudgedError(InputError):
    """Every level lies beyond the point at which the history was cut off."""


class Sample(NamedTuple):
    judged: Mask  # per action: whether the history can tell its mean
    table: Floats  # a row per distinct outcome, and a column per judged action
    chances: Floats
    weights: Floats  # per row: its term d / (n (n − d)) in Greenwood's formula
    readings: Integers  # per judged action: the rounds that show it
    spans: Floats  # per judged action: how far apart its payoffs can lie
    typical: Floats | None  # typical rows of payoffs, if the table's own might miss some


def outcome_sample(outcomes: Floats, scenario: Scenario, stocked: Floats | None, sense: Sense = MAXIMIZE) -> Sample:
    """Where `stocked` cut an outcome off, Kaplan and Meier's estimate hands its weight on to the outcomes beyond."""
    typical, heights = sense.convert(typical_payoffs(scenario)), np.array(scenario.levels, float)
    if outcomes.ndim > 1:
        distinct, counts = np.unique(outcomes, axis=0, return_counts=True)
        return table_sample(sense.convert(scenario.payoffs(distinct)), counts)._replace(typical=typical)
    sign = 1.0 if scenario.reveals == "lower" else -1.0
    levels, limits = sign * heights, np.full(len(outcomes), np.inf) if stocked is None else sign * stocked
    is_cut = sign * outcomes >= limits
    points, events = np.unique(sign * outcomes[~is_cut], return_counts=True)
    # A day that sold out at s says that demand was not below s. It cannot say whether it was s.
    cuts = np.sort(limits[is_cut])
    at_risk = np.cumsum(events[::-1])[::-1] + len(cuts) - np.searchsorted(cuts, points, "right")
    survival = np.r_[1.0, np.cumprod(1 - events / at_risk)]
    weights = np.divide(events / at_risk, at_risk - events, out=np.zeros(len(events)), where=at_risk > events)
    judged = levels <= (cuts[-1] if survival[-1] > 0 else limits.max() if is_cut.any() else np.inf)
    if not judged.any():
        raise NothingJudgedError(
            "The history cannot judge any level: all lie beyond what was tried. Add a level that was."
        )
    points, chances, weights = _thinned(points, -np.diff(survival), weights, levels)
    if survival[-1] > 0:
        points, chances, weights = np.r_[points, np.inf], np.r_[chances, survival[-1]], np.r_[weights, 0.0]
    table = sense.convert(with_levels(scenario, heights[judged].tolist()).payoffs(sign * points + 0.0))
    readings = len(limits) - np.searchsorted(np.sort(limits), levels[judged]) * bool(is_cut.any())
    typical = typical[:, judged]
    return Sample(judged, table, chances, weights, readings, np.ptp(typical, axis=0), typical)


def table_sample(table: Floats, counts: Integers | None = None) -> Sample:
    events = np.ones(len(table), np.int64) if counts is None else counts
    total, spans = events.sum(), np.ptp(table, axis=0)
    at_risk = total - np.cumsum(events) + events
    weights = np.divide(events / at_risk, at_risk - events, out=np.zeros(len(events)), where=at_risk > events)
    judged, spans = np.ones(len(spans), bool), np.where(spans > 0, spans, np.ptp(table))
    return Sample(judged, table, events / total, weights, np.full(len(spans), total), spans, None)


def findings(sample: Sample) -> Estimates:
    """Each mean's interval holds with a chance of about 95%, and those of the gaps hold together.

    Gaps are judged by the differences within each row, so the noise that the actions share drops out.
    """
    means, count = sample.chances @ sample.table, len(sample.spans)
    best, rows = int(means.argmax()), sample.table if sample.typical is None else sample.typical
    errors, gap_errors, gap_spans = np.zeros((3, count))
    shared = np.minimum(sample.readings, sample.readings[best])
    for j in range(count):
        errors[j] = _error(sample, sample.table[:, j], sample.readings[j], sample.spans[j])
        gap_spans[j] = 0.0 if j == best else np.ptp(rows[:, best] - rows[:, j]) or sample.spans[j]
        gap_errors[j] = _error(sample, sample.table[:, best] - sample.table[:, j], shared[j], gap_spans[j])
    widths = _half_width(errors, sample.spans, sample.readings, _RISK / 2)
    gap_widths = _half_width(gap_errors, gap_spans, shared, _RISK / max(2, count - 1))
    full = np.full((4, len(sample.judged)), np.nan)
    full[:, sample.judged] = means, errors, widths, gap_widths
    return around(int(np.flatnonzero(sample.judged)[best]), *full)


def _error(sample: Sample, values: Floats, readings: int, span: float) -> float:
    """Greenwood's formula, which for complete data is the usual standard error; but never 0 for want of variety."""
    later_mass, later_sum = (
        np.cumsum(terms[::-1])[::-1] for terms in (sample.chances, sample.chances * (values - values[0]))
    )
    variance = sample.weights @ (later_sum - later_mass * (values - values[0])) ** 2 * readings / max(1, readings - 1)
    return float(np.sqrt(max(variance, least_share(readings) * span * span / readings)))


def _half_width(errors: Floats, spans: Floats, readings: Integers, risk: float) -> Floats:
    """Student's interval, and room for one more extreme reading: skewed payoffs fall outside it too often without."""
    return np.asarray(errors * stdtrit(np.maximum(1, readings - 1), 1 - risk) + spans / readings)


def _thinned(points: Floats, chances: Floats, weights: Floats, levels: Floats) -> tuple[Floats, Floats, Floats]:
    """Merge runs of outcomes with no level among them. That keeps the means of the built-in scenarios exact."""
    most = min(_MOST_OUTCOMES, _MOST_CELLS // len(levels))
    if len(points) <= most:
        return points, chances, weights
    edges = [
        np.arange(0, len(points), len(points) // most + 1),
        *(np.searchsorted(points, levels, side) for side in ("left", "right")),
    ]
    starts = np.setdiff1d(np.concatenate(edges), len(points))
    merged, first = np.add.reduceat(chances, starts), np.repeat(points[starts], np.diff(starts, append=len(points)))
    centres = points[starts] + np.add.reduceat(chances * (points - first), starts) / merged
    return centres, merged, np.add.reduceat(weights, starts)
