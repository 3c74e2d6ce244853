"""What `ids` believes, and what it would give to know more, when readings are independent."""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.view import View, expect_counts
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers

_PRIOR_SPREAD = 0.25  # the share of the estimates' variance that goes into the prior's
_NEGLECT = 100.0  # times less evidence than the leader has
_NEGLIGIBLE = 20.0  # standard errors behind the leader


class Beliefs(NamedTuple):
    """Scratch space, with one entry per action."""

    pending: Integers  # the plays whose answers are still expected
    means: Floats
    counts: Floats  # with those answers, and the prior's weight
    variances: Floats
    worth: Floats  # the regret per round that a unit less of the variance would save
    information: Floats  # the regret per round that one play would save
    hazards: Floats  # per cell of a life table
    survival: Floats  # the chance of reaching it


def blank_beliefs(size: int) -> Beliefs:
    return Beliefs(np.zeros(size, np.int64), *(np.zeros(size) for _ in range(7)))


@kernel
def regret_and_worth(gap: float, variance: float) -> tuple[float, float]:
    """For a rival this far behind the leader: the leader's expected regret against it, and the worth of variance.

    With r² the variance and z = gap / r, they are about r φ(z) / (1 + z)² and φ(z) / (r (z + ½)). The second has
    the shape of the price at which Chernoff's sequential test of a normal mean stops sampling.
    """
    if not gap < _NEGLIGIBLE * math.sqrt(variance):
        return 0.0, 0.0
    spread = math.sqrt(variance)
    z = gap / spread
    density = math.exp(-z * z / 2)
    return spread * density / (1 + z * (1.25 + z)), density / (spread * (z + 0.5))


@kernel
def best_belief(view: View, beliefs: Beliefs) -> int:
    leader, highest = -1, -math.inf
    for action in view.order:
        if view.available[action] and beliefs.means[action] > highest:
            leader, highest = action, beliefs.means[action]
    return leader if leader >= 0 else view.leader()


@kernel
def weigh_independent(view: View, beliefs: Beliefs, is_endless: bool) -> tuple[int, float]:
    """Fill in the beliefs; return the leader and its expected regret per round."""
    _shrink(view, beliefs)
    leader, doubt, leader_worth = best_belief(view, beliefs), 0.0, 0.0
    lead = min(beliefs.counts[leader], view.round())
    for j in range(len(beliefs.means)):
        regret, beliefs.worth[j] = 0.0, 0.0
        if j != leader and view.available[j]:
            gap, variance = beliefs.means[leader] - beliefs.means[j], beliefs.variances[leader] + beliefs.variances[j]
            regret, beliefs.worth[j] = regret_and_worth(gap, variance)
        doubt, leader_worth = doubt + regret, leader_worth + beliefs.worth[j]
        if is_endless and beliefs.worth[j] > 0:
            # With no end in sight, a rival that falls ever further behind in evidence must not be forgotten.
            beliefs.worth[j] *= math.sqrt(1 + lead / (_NEGLECT * beliefs.counts[j]))
    beliefs.worth[leader] = leader_worth
    for action in range(len(beliefs.means)):
        beliefs.information[action] = information(view, beliefs, action)
    return leader, doubt


@kernel
def information(view: View, beliefs: Beliefs, action: int) -> float:
    saved = 0.0
    for link in range(view.links.starts[action], view.links.starts[action + 1]):
        seen, weight = view.links.seen[link], view.links.weights[link]
        if beliefs.worth[seen] > 0:
            share = 1.0 if weight == math.inf else weight / (beliefs.counts[seen] + weight)
            saved += beliefs.worth[seen] * beliefs.variances[seen] * share
    return saved


@kernel
def _shrink(view: View, beliefs: Beliefs) -> None:
    """Pull each estimate towards their average, at most halfway, so that one unlucky reading buries no action."""
    estimates, errors, noise = view.evidence.estimates, view.evidence.errors, view.evidence.noise
    read, centre, sum_of_squares, widest = 0, 0.0, 0.0, 0.0
    for j in range(len(estimates)):
        if view.available[j] and view.evidence.counts[j] > 0:
            read += 1
            step = estimates[j] - centre
            centre += step / read
            sum_of_squares, widest = sum_of_squares + step * (estimates[j] - centre), max(widest, errors[j])
    prior_variance = _PRIOR_SPREAD * sum_of_squares / max(1, read - 1) + widest**2
    expect_counts(view, beliefs.pending, beliefs.counts)
    for j in range(len(estimates)):
        beliefs.means[j], beliefs.variances[j] = estimates[j], 0.0
        if view.available[j] and 0 < errors[j] < math.inf:
            prior = noise[j] ** 2 / prior_variance
            beliefs.means[j] += (centre - estimates[j]) * prior / (prior + view.evidence.counts[j])
            beliefs.counts[j] += prior
            beliefs.variances[j] = noise[j] ** 2 / beliefs.counts[j]
