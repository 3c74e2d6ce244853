"""Checks on a cover. HiGHS's tolerances are absolute, so it overlooks needs and costs far below the others."""

import numpy as np

from sidebandit.errors import SolverError
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.links import Links

_TOLERANCE = 1e-6


def topped_up(links: Links, cost: Floats, need: Floats, plays: Floats) -> Floats:
    """`plays`, with each overlooked need met by its cheapest observer. An error if that may not be the optimum."""
    played, plays = _played(links), plays.copy()
    lack = need - np.bincount(links.seen, plays[played] * links.shares, len(need))
    useful = np.flatnonzero((lack > _TOLERANCE * need)[links.seen] & (links.shares > 0))
    more = lack[links.seen[useful]] / links.shares[useful]
    order = np.lexsort((more, more * cost[played[useful]]))
    cheapest = order[np.unique(links.seen[useful[order]], return_index=True)[1]]
    added = np.zeros(len(plays))
    np.maximum.at(added, played[useful[cheapest]], more[cheapest])
    is_bandit = len(links.seen) == len(need) and (links.seen == played).all()
    if added @ cost > _TOLERANCE * (plays @ cost) and not is_bandit:
        raise SolverError("HiGHS overlooked a need: the needs span too many orders of magnitude.")
    return plays + added


def check_optimal(links: Links, cost: Floats, need: Floats, plays: Floats, prices: Floats) -> None:
    """By duality, no cover costs less than the needs are worth, at prices under which no action makes a profit."""
    worth = np.bincount(_played(links), prices[links.seen] * links.shares, len(cost))
    excess = (worth[cost > 0] / cost[cost > 0]).max(initial=1.0)
    if prices @ need / excess < (plays @ cost) * (1 - 10 * _TOLERANCE):
        raise SolverError("HiGHS missed the optimum: the costs span too many orders of magnitude.")


def _played(links: Links) -> Integers:
    return np.repeat(np.arange(len(links.noise)), np.diff(links.starts))
