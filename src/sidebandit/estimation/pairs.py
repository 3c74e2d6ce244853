"""The estimator for readings that move together, because one outcome drives them all.

It applies where the feedback is nested: the actions have ranks, and a play shows every rank up to some depth.
The difference between two ranks is then the sum of the steps between them, each estimated from all the rounds
that showed it. Differences, unlike the readings themselves, are free of the noise that the ranks share.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.estimation.contract import Arrays
from sidebandit.estimation.evidence import Evidence, blank_evidence, highest_estimate, write_estimate, write_unread
from sidebandit.estimation.information import (
    Beliefs,
    best_belief,
    invalidate,
    is_refresh_due,
    joint_model,
    regret_and_price,
)
from sidebandit.estimation.intervals import Coverage, Estimates, Widths, around, best_of, finite_counts, mean_widths
from sidebandit.estimation.noise import cautious_variance, least_share
from sidebandit.estimation.recorder import Recorder, add_row
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.stationary import Stationary
from sidebandit.estimation.view import Posterior, View
from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.links import Links
from sidebandit.model.round import Contexts

MOST_PAIRED = 1_000  # actions; the table has an entry for each two
_TYPICAL_WEIGHT = 100.0  # readings
_USUAL_DEVIATION = 0.1  # of the bounds' width, for a difference about which nothing else is known
_GUESS_WEIGHT = 1.0  # readings
_BEYOND = 3.0  # under concavity a neighbour stands for all the levels beyond it, and counts as so many
_SKEW = 0.3
_ZERO = -1  # the rank that stands for the constant 0


class Pairs(NamedTuple):
    """Entry [b, a] is about Y_b − Y_a for a < b, and [b, b] about Y_b itself."""

    concave: bool  # whether the means are known to be concave along the ranks
    is_learnt: bool  # whether the variances are
    order: Integers  # the action at each rank
    ranks: Integers  # per action
    depth: Integers  # per action: how many ranks it shows
    guess: Floats  # per rank: the step up to it, as expected before any reading
    widths: Floats  # the standard deviations if known; else the spans, with typical deviations at [a, b]
    counts: Floats  # per rank: its readings
    means: Floats
    squares: Floats  # the sums of squared deviations, where the variances are learnt


class PairedReadings(Stationary):
    """Each mean is the sum of the steps up to it."""

    def __init__(self, setting: Setting, averages: Evidence | None = None) -> None:
        super().__init__(setting, averages)
        self.pairs = blank_pairs(setting, setting.feedback.learns_noise)
        _write_prior(self.pairs, setting)
        self.posterior = paired_posterior(self.pairs, self.is_stationary)
        self._model = joint_model(setting, self.pairs, blank_evidence(self.averages, is_joint=True))
        self.recorder = self.recorder._replace(add_row=add_paired_row, refresh=refresh_paired, model=self._model)
        if not setting.reads_averages:
            self.evidence = self._model.evidence

    @staticmethod
    def applies(setting: Setting) -> bool:
        return setting.is_paired and (setting.is_live or not setting.reads_averages) and _is_nested(setting.links)

    @property
    def size(self) -> int:
        return super().size + self.pairs.means.size

    def estimates(self, context: Contexts | None, candidates: Mask, coverage: Coverage) -> Estimates:
        pairs = self.pairs
        ranks = pairs.ranks
        sums = np.cumsum([step_up_to(pairs, rank) for rank in range(len(ranks))])
        means = np.where(pairs.counts > 0, sums, np.nan)[ranks]
        best = best_of(means, candidates)
        errors, widths = mean_widths(self.averages, np.array([self._error(_ZERO, rank) for rank in ranks]), coverage)

        lower = np.minimum(ranks, ranks[best])
        higher = np.maximum(ranks, ranks[best])
        gap_errors = np.array([self._error(low, high) for low, high in zip(lower, higher, strict=True)])
        readings = finite_counts(pairs.counts[higher])
        gap_widths = coverage.of_gaps(gap_errors, pairs.widths[higher, lower] / readings, readings, len(ranks))
        return around(best, means, Widths(errors, widths, gap_widths))

    def arrays(self) -> Arrays:
        arrays = super().arrays() | {"pairs.counts": self.pairs.counts, "pairs.means": self.pairs.means}
        return arrays | {"pairs.scatter": self.pairs.squares} if self.pairs.is_learnt else arrays

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().restore(arrays)
        invalidate(self._model)

    def _error(self, low: int, high: int) -> float:
        """The standard error of the difference between two ranks."""
        if self.pairs.counts[high] == 0:
            return math.inf
        parts = np.zeros(len(self.pairs.order))
        steps = slice(low + 1, high + 1)
        split_variance(self.pairs, low, high, parts, True)
        return math.sqrt(max(0.0, (parts[steps] / self.pairs.counts[steps]).sum()))


def blank_pairs(setting: Setting, is_learnt: bool) -> Pairs:
    order = _order_of(setting.links)
    size = len(order)
    return Pairs(
        concave=bool(setting.scenario and setting.scenario.concave),
        is_learnt=is_learnt,
        order=order,
        ranks=np.argsort(order),
        depth=np.diff(setting.links.starts),
        guess=np.zeros(size),
        widths=np.zeros((size, size)),
        counts=np.zeros(size),
        means=np.zeros((size, size)),
        squares=np.zeros((size, size)),
    )


def paired_posterior(pairs: Pairs, is_stationary: bool) -> Posterior:
    return Posterior(appraise_paired, pairs, True, is_stationary, np.array([math.inf]))


def _order_of(links: Links) -> Integers:
    """The more plays show an action, the lower its rank."""
    return np.argsort(-np.diff(links.observer_starts), kind="stable")


def _is_nested(links: Links) -> bool:
    depth = np.diff(links.starts)
    ranks = np.argsort(_order_of(links))
    return len(ranks) <= MOST_PAIRED and bool((ranks[links.seen] < np.repeat(depth, depth)).all())


def _write_prior(pairs: Pairs, setting: Setting) -> None:
    """The guesses and the widths, from the best that is known beforehand."""
    widths = pairs.widths
    if setting.typical is not None:
        ranked = setting.typical[:, pairs.order]
        pairs.guess[1:] = np.diff(ranked.mean(axis=0))
    if setting.covariance is not None:
        covariance = setting.covariance[np.ix_(pairs.order, pairs.order)]
        variances = covariance.diagonal()
        widths[:] = np.sqrt(np.maximum(0.0, np.add.outer(variances, variances) - 2 * covariance))
        np.fill_diagonal(widths, np.sqrt(variances))
    elif setting.typical is not None:
        for rank in range(len(widths)):
            differences = ranked[:, :rank] - ranked[:, [rank]]
            widths[rank, :rank] = setting.spans_of(differences)
            widths[:rank, rank] = differences.std(axis=0)
        np.fill_diagonal(widths, setting.spans_of(ranked))
    elif setting.bounds:
        low, high = setting.bounds
        widths[:] = (high - low) * np.where(np.tri(len(widths)), 1.0, _USUAL_DEVIATION)


@kernel
def add_paired_row(recorder: Recorder, action: int, row: Floats, cell: int, times: int) -> None:
    add_row(recorder, action, row, cell, times)
    pairs = recorder.model.table
    for b in range(pairs.depth[action]):
        pairs.counts[b] += times
        share = times / pairs.counts[b]
        for a in range(0 if pairs.is_learnt else max(0, b - 1), b + 1):
            value = row[pairs.order[b]] - (row[pairs.order[a]] if a < b else 0.0)
            residual = value - pairs.means[b, a]
            pairs.means[b, a] += residual * share
            if pairs.is_learnt:
                pairs.squares[b, a] += times * residual * (value - pairs.means[b, a])


@kernel
def step_up_to(pairs: Pairs, rank: int) -> float:
    return float(pairs.means[rank, max(0, rank - 1)])


@kernel
def split_variance(pairs: Pairs, low: int, high: int, parts: Floats, is_cautious: bool) -> None:
    """Write `parts[k]` for low < k ≤ high, so that the estimate of Y_high − Y_low has the variance Σ parts_k / n_k.

    Part k is Var(Y_high − Y_k−1) − Var(Y_high − Y_k). A learnt variance has a floor: for what unseen outcomes could
    add if `is_cautious`, and else for what typical ones would.
    """
    readings = pairs.counts[high]
    share = least_share(readings) if is_cautious else _TYPICAL_WEIGHT / (_TYPICAL_WEIGHT + readings)
    above = 0.0
    for k in range(high, low, -1):
        a = k - 1 if k > 0 else high
        variance = squared(pairs.widths[high, a])
        if pairs.is_learnt:
            width = pairs.widths[high, a] if is_cautious else pairs.widths[a, high]
            variance = cautious_variance(pairs.squares[high, a], readings, width, share)
        parts[k] = variance - above
        above = variance


@kernel
def refresh_paired(recorder: Recorder) -> None:
    model = recorder.model
    if is_refresh_due(model, model.table.counts[0]):
        _write_evidence(model.table, model.beliefs, model.evidence)


@kernel
def _write_evidence(pairs: Pairs, beliefs: Beliefs, evidence: Evidence) -> None:
    """The means and variances that `appraise_paired` goes by, for the ranks that have been read."""
    _believe(pairs, beliefs)
    offset = step_up_to(pairs, 0) - beliefs.means[pairs.order[0]]
    evidence.unread[0] = 0
    for rank, action in enumerate(pairs.order):
        if pairs.counts[rank] > 0:
            variance, _ = _variance(pairs, beliefs, _ZERO, rank, True)
            write_estimate(evidence, action, offset + beliefs.means[action], max(0.0, variance), pairs.counts[rank])
        else:
            write_unread(evidence, action)
    best = pairs.ranks[highest_estimate(evidence)]
    for rank, action in enumerate(pairs.order):
        if pairs.counts[rank] > 0:
            variance, _ = _variance(pairs, beliefs, min(rank, best), max(rank, best), False)
            evidence.contrast_errors[action] = math.sqrt(max(0.0, variance))


@kernel
def appraise_paired(view: View, beliefs: Beliefs, convinced: float, is_endless: bool) -> tuple[int, float]:
    """As `Posterior.appraise`. Here `prices` is by rank, and is what a unit less of 1 / n_k would save."""
    pairs = view.posterior.model
    size = len(beliefs.means)
    _believe(pairs, beliefs)
    leader = best_belief(view, beliefs)
    lead_rank = pairs.ranks[leader]
    expected_regret = 0.0
    for direction in range(-1, 2, 2):
        for rank in range(lead_rank + direction, size if direction > 0 else -1, direction):
            if view.available[pairs.order[rank]]:
                expected_regret += _price_rival(pairs, beliefs, lead_rank, rank)
                if pairs.concave:
                    break
    saved = 0.0
    for rank in range(size):
        readings = beliefs.counts[pairs.order[rank]]
        saved += beliefs.prices[rank] / (readings * (readings + 1))
        beliefs.prices[rank] = saved
    for action in range(size):
        beliefs.information[action] = beliefs.prices[pairs.depth[action] - 1] if pairs.depth[action] else 0.0
    return leader, expected_regret


@kernel
def _price_rival(pairs: Pairs, beliefs: Beliefs, lead_rank: int, rank: int) -> float:
    """Add to the prices of the steps between the two, and return the leader's expected regret against the rival."""
    low = min(rank, lead_rank)
    high = max(rank, lead_rank)
    rival = pairs.order[rank]
    gap = beliefs.means[pairs.order[lead_rank]] - beliefs.means[rival]
    variance, of_one_round = _variance(pairs, beliefs, low, high, False)
    widening = 1.0
    if pairs.is_learnt and of_one_round > 0:
        # The outcomes that would close the gap would also add variance, which the readings so far do not show.
        widening += _SKEW * gap * pairs.widths[high, low] / of_one_round
    beliefs.variances[rival] = max(0.0, variance * widening)
    regret, price = regret_and_price(gap, beliefs.variances[rival])
    for k in range(low + 1, high + 1):
        beliefs.prices[k] += price * widening * beliefs.information[k] * (_BEYOND if pairs.concave else 1.0)
    return regret


@kernel
def _variance(pairs: Pairs, beliefs: Beliefs, low: int, high: int, is_cautious: bool) -> tuple[float, float]:
    """Of the estimate of Y_high − Y_low, and of that difference in one round. Its parts are left in `information`."""
    parts = beliefs.information
    split_variance(pairs, low, high, parts, is_cautious)
    variance = 0.0
    of_one_round = 0.0
    for k in range(low + 1, high + 1):
        variance += parts[k] / beliefs.counts[pairs.order[k]]
        of_one_round += parts[k]
    return variance, of_one_round


@kernel
def _believe(pairs: Pairs, beliefs: Beliefs) -> None:
    """The means, up to a constant, and the counts with the answers that are on their way."""
    size = len(beliefs.means)
    ending = beliefs.prices  # for now, per rank: the pending plays that show no higher one
    ending[:] = 0.0
    for action in range(size):
        if pairs.depth[action] > 0:
            ending[pairs.depth[action] - 1] += beliefs.pending[action]
    coming = 0.0
    mean = 0.0
    for rank in range(size - 1, -1, -1):
        action = pairs.order[rank]
        readings = pairs.counts[rank]
        coming += ending[rank]
        beliefs.prices[rank] = 0.0
        beliefs.means[action] = mean
        beliefs.variances[action] = 0.0
        beliefs.counts[action] = readings + coming + _GUESS_WEIGHT
        mean -= (readings * step_up_to(pairs, rank) + _GUESS_WEIGHT * pairs.guess[rank]) / (readings + _GUESS_WEIGHT)
