"""What has been learnt, as sufficient statistics: readings count alike in any order and any grouping."""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.audit import Audit, note_scatter
from sidebandit.estimation.noise import LearntNoise, cautious_variance, known_noise, least_share
from sidebandit.estimation.outcomes.life_table import LifeTable, summary
from sidebandit.estimation.pairs import Pairs, absorb_pairs
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.links import Links


class Evidence(NamedTuple):
    """Arrays with one entry per action, unless noted."""

    plays: Integers  # N_i: the plays that have been answered
    estimates: Floats  # θ̂_j; NaN until j is first read
    errors: Floats  # the standard error of θ̂_j; infinite until j is first read, 0 once it is read exactly
    counts: Floats  # the links' weights, summed over the readings of j
    noise: Floats  # the standard deviation of a reading of weight 1
    unread: Integers  # one number: how many actions have no reading yet
    latest: Floats  # the last reading of j, or the mean of the last block of them
    learnt: LearntNoise
    pairs: Pairs
    life: LifeTable
    audit: Audit
    lifetime: Floats  # from a tracker, one number: the rounds for which a reading stays of use; else empty

    @property
    def precision(self) -> Floats:
        """w_j: one over the variance of θ̂_j."""
        return precision_of(self)


def precision_of(evidence: Evidence) -> Floats:
    """Users' compiled policies call it too. It makes an array, so no kernel may."""
    precision = np.full(len(evidence.errors), np.inf)
    is_noisy = evidence.errors > 0
    precision[is_noisy] = 1.0 / evidence.errors[is_noisy] ** 2
    return precision


def no_evidence(links: Links, learnt: LearntNoise | None, pairs: Pairs, life: LifeTable, audit: Audit) -> Evidence:
    size = len(links.noise)
    return Evidence(
        plays=np.zeros(size, np.int64),
        estimates=np.full(size, np.nan),
        errors=np.full(size, np.inf),
        counts=np.zeros(size),
        noise=links.noise.copy(),
        unread=np.array([size]),
        latest=np.full(size, np.nan),
        learnt=learnt or known_noise(),
        pairs=pairs,
        life=life,
        audit=audit,
        lifetime=np.zeros(0),
    )


@kernel
def absorb(evidence: Evidence, seen: int, value: float, weight: float) -> None:
    """Count a reading of action `seen`, or the mean of several with their weights summed."""
    before = evidence.counts[seen]
    after = before + weight
    if before == 0.0:
        evidence.unread[0] -= 1
    if before == 0.0 or weight == math.inf:
        surprise, evidence.estimates[seen] = 0.0, value
    else:
        surprise = value - evidence.estimates[seen]
        evidence.estimates[seen] += surprise * (weight / after)
    evidence.counts[seen], evidence.latest[seen] = after, value
    if len(evidence.learnt.sum_of_squares) > 0:
        evidence.learnt.sum_of_squares[seen] += weight * surprise * (value - evidence.estimates[seen])
        _learn_noise(evidence, seen, value)
    else:
        evidence.errors[seen] = evidence.noise[seen] / math.sqrt(after)
        if before > 0 and after < math.inf:
            note_scatter(evidence.audit, seen, weight * surprise * (value - evidence.estimates[seen]), 1)


@kernel
def absorb_row(evidence: Evidence, links: Links, action: int, row: Floats, times: int) -> None:
    """Count what so many plays of an action show of one row of payoffs."""
    for link in range(links.starts[action], links.starts[action + 1]):
        absorb(evidence, links.seen[link], row[links.seen[link]], times * links.weights[link])
        note_scatter(evidence.audit, links.seen[link], 0.0, times - 1)
    if len(evidence.pairs.order) > 0:
        absorb_pairs(evidence.pairs, action, row, times)


@kernel
def _learn_noise(evidence: Evidence, seen: int, value: float) -> None:
    learnt, first, last = evidence.learnt, seen, seen + 1
    if len(learnt.extent) > 0 and not learnt.extent[0] <= value <= learnt.extent[1]:
        learnt.extent[0], learnt.extent[1] = min(learnt.extent[0], value), max(learnt.extent[1], value)
        learnt.spans[:] = learnt.extent[1] - learnt.extent[0]
        first, last = 0, len(learnt.spans)
    for j in range(first, last):
        readings = evidence.counts[j]
        if readings > 0:
            # Until two readings differ there is no scale, and any one will do: the estimates are all equal.
            variance = (
                cautious_variance(learnt.sum_of_squares[j], readings, learnt.spans[j], least_share(readings)) or 1.0
            )
            evidence.noise[j], evidence.errors[j] = math.sqrt(variance), math.sqrt(variance / readings)


def adopt_life_table(evidence: Evidence) -> None:
    """Replace each level's plain average, which compares different rounds where the level in force varied."""
    means, variances, readings = summary(evidence.life)
    read, learnt = np.flatnonzero(readings > 0), evidence.learnt
    evidence.estimates[read], evidence.counts[read] = means[read], readings[read]
    learnt.sum_of_squares[read], evidence.unread[0] = (variances * readings)[read], (evidence.counts == 0).sum()
    for seen in read.tolist():
        _learn_noise(evidence, seen, means[seen])


def carry_over(old: Evidence, old_links: Links, new: Evidence, new_links: Links) -> None:
    """Copy independent evidence into that of a feedback with one more action."""
    size = len(old.counts)
    for name in ("estimates", "errors", "counts", "latest"):
        getattr(new, name)[:size] = getattr(old, name)
    new.unread[0] = old.unread[0] + 1
    if len(new.learnt.sum_of_squares):
        new.noise[:size], new.learnt.sum_of_squares[:size] = old.noise, old.learnt.sum_of_squares
        new.learnt.extent[:], new.learnt.spans[:] = old.learnt.extent, old.learnt.spans[0]
    else:
        # Counts are in units of an action's least noisy reading, and the new action may give a better one.
        noisy = np.flatnonzero(old_links.noise > 0)
        new.audit.squares[:size], new.audit.freedom[:size] = old.audit.squares, old.audit.freedom
        for weighted in (new.counts, new.audit.squares):
            weighted[noisy] *= (new_links.noise[noisy] / old_links.noise[noisy]) ** 2
    is_old_link = new_links.seen[: new_links.starts[size]] < size
    new.audit.missed[: new_links.starts[size]][is_old_link], new.audit.misses[:] = old.audit.missed, old.audit.misses
