"""What `ids` believes, and what it would give to know more, when one outcome drives every reading."""

from sidebandit.estimation.beliefs import Beliefs, best_belief, regret_and_worth
from sidebandit.estimation.pairs import Pairs, split_variance, step_up_to
from sidebandit.estimation.view import View
from sidebandit.jit import kernel

_GUESS_WEIGHT = 1.0  # readings
_BEYOND = 3.0  # under concavity a neighbour stands for all the levels beyond it, and is worth so many
_SKEW = 0.3


@kernel
def weigh_paired(view: View, beliefs: Beliefs) -> tuple[int, float]:
    """As `weigh_independent`. Here `worth` is by rank, and is what a unit less of 1 / n_k would save."""
    pairs, size = view.evidence.pairs, len(beliefs.means)
    order, counts = pairs.order, beliefs.counts
    _believe(view, beliefs)
    leader, lead_rank, doubt = best_belief(view, beliefs), 0, 0.0
    for rank in range(size):
        lead_rank = rank if order[rank] == leader else lead_rank
    for direction in range(-1, 2, 2):
        for rank in range(lead_rank + direction, size if direction > 0 else -1, direction):
            if view.available[order[rank]]:
                doubt += _weigh_rival(pairs, beliefs, lead_rank, rank)
                if pairs.concave:
                    break
    saved = 0.0
    for rank in range(size):
        saved += beliefs.worth[rank] / (counts[order[rank]] * (counts[order[rank]] + 1))
        beliefs.worth[rank] = saved
    for action in range(size):
        beliefs.information[action] = beliefs.worth[pairs.depth[action] - 1] if pairs.depth[action] else 0.0
    return leader, doubt


@kernel
def _weigh_rival(pairs: Pairs, beliefs: Beliefs, lead_rank: int, rank: int) -> float:
    """Add to the worth of the steps between the two, and return the leader's expected regret against the rival."""
    low, high, rival, parts = min(rank, lead_rank), max(rank, lead_rank), pairs.order[rank], beliefs.information
    gap, variance, whole = beliefs.means[pairs.order[lead_rank]] - beliefs.means[rival], 0.0, 0.0
    split_variance(pairs, low, high, parts, False)
    for k in range(low + 1, high + 1):
        variance, whole = variance + parts[k] / beliefs.counts[pairs.order[k]], whole + parts[k]
    # The outcomes that would close the gap would also add variance, which the readings so far do not show.
    widening = 1 + _SKEW * gap * pairs.widths[high, low] / whole if len(pairs.sum_of_squares) > 0 and whole > 0 else 1.0
    beliefs.variances[rival] = max(0.0, variance * widening)
    regret, worth = regret_and_worth(gap, beliefs.variances[rival])
    for k in range(low + 1, high + 1):
        beliefs.worth[k] += worth * widening * parts[k] * (_BEYOND if pairs.concave else 1.0)
    return regret


@kernel
def _believe(view: View, beliefs: Beliefs) -> None:
    """The means, up to a constant, and the counts with the answers that are on their way."""
    pairs, size = view.evidence.pairs, len(beliefs.means)
    beliefs.worth[:] = 0.0
    for action in range(size):
        if pairs.depth[action] > 0:
            beliefs.worth[pairs.depth[action] - 1] += beliefs.pending[action]
    coming, mean = 0.0, 0.0
    for rank in range(size - 1, -1, -1):
        action, readings = pairs.order[rank], pairs.counts[rank]
        coming, beliefs.worth[rank] = coming + beliefs.worth[rank], 0.0
        beliefs.means[action], beliefs.variances[action] = mean, 0.0
        beliefs.counts[action] = readings + coming + _GUESS_WEIGHT
        mean -= (readings * step_up_to(pairs, rank) + _GUESS_WEIGHT * pairs.guess[rank]) / (readings + _GUESS_WEIGHT)
