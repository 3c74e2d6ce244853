"""The covering program behind the asymptotic bound and both of the paper's algorithms."""

from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import SolverError
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.links import Links, played_of
from sidebandit.solvers.program import Columns, load_program, run

ROUNDING = 1e-9  # relative differences below this are the solver's, not the problem's
_TOLERANCE = 1e-6


class Cover(NamedTuple):
    plays: Floats
    prices: Floats  # the dual: what one more observation of each action would cost
    worthwhile: Mask  # the actions that show as much, at those prices, as they cost


def cover(links: Links, cost: Floats, need: Floats, allowed: Mask, tight: Mask | bool = False) -> Cover:
    """The cheapest plays of the allowed actions that give each action j at least `need[j]` observations.

    A play of i gives s_j² / σ_ij² of an observation of j. Each call starts cold, so that where optima tie,
    the answer depends on the arguments alone.
    """
    solver, cost_unit, need_unit = _load(links, cost, need, allowed, tight)
    run(solver)
    solution = solver.getSolution()
    plays = np.array(solution.col_value)
    prices = np.array(solution.row_dual)
    return Cover(
        plays=np.where(plays > 1e-12, plays, 0.0) * need_unit,
        prices=np.where((prices > 1e-12) & (need > 0), prices, 0.0) * cost_unit,
        worthwhile=allowed & (np.array(solution.col_dual) <= ROUNDING * cost / cost_unit),
    )


def cover_within(links: Links, cost: Floats, need: Floats, most_plays: int) -> Floats | None:
    """The plays of `cover`, if there may be only so many in all; None if that is too few."""
    if need.max() > most_plays:
        return None
    solver, _, unit = _load(links, cost, need, np.ones(len(cost), bool), False)
    solver.addRow(-np.inf, most_plays / unit, len(cost), np.arange(len(cost), dtype=np.int32), np.ones(len(cost)))
    if run(solver, "Infeasible") == "Infeasible":
        return None
    return np.asarray(np.maximum(0.0, solver.getSolution().col_value) * unit)


def cover_with_free_action(links: Links, cost: Floats, need: Floats, allowed: Mask, free: int) -> Cover:
    """As `cover`, where one action costs nothing and is played as little as the least cost permits."""
    span = slice(*links.starts[free : free + 2])
    paid_need = need.copy()
    paid_need[links.seen[span][links.shares[span] > 0]] = 0.0
    is_free = np.arange(len(cost)) == free
    paid = cover(links, cost, paid_need, allowed & ~is_free)
    gathered = np.empty(len(need))
    gather(links, paid.plays, gathered)
    paid.plays[free] = shortfall(links, free, need, gathered)
    optima_tie = np.count_nonzero(paid.worthwhile) > np.count_nonzero(paid.prices)
    if optima_tie and paid.plays[free] > 0:
        sparing = cover(links, is_free.astype(float), need, paid.worthwhile | is_free, tight=paid.prices > 0)
        return paid._replace(plays=sparing.plays)
    return paid


def topped_up(links: Links, cost: Floats, need: Floats, plays: Floats) -> Floats:
    """`plays`, with each overlooked need met by its cheapest observer. An error if that may not be the optimum.

    HiGHS's tolerances are absolute, so it overlooks needs and costs far below the others.
    """
    played = played_of(links)
    plays = plays.copy()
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
    worth = np.bincount(played_of(links), prices[links.seen] * links.shares, len(cost))
    excess = (worth[cost > 0] / cost[cost > 0]).max(initial=1.0)
    if prices @ need / excess < (plays @ cost) * (1 - 10 * _TOLERANCE):
        raise SolverError("HiGHS missed the optimum: the costs span too many orders of magnitude.")


@kernel
def gather(links: Links, plays: Floats, gathered: Floats) -> None:
    """Write the observations of each action that these plays give."""
    gathered[:] = 0.0
    for played in range(len(plays)):
        if plays[played] > 0:
            for link in range(links.starts[played], links.starts[played + 1]):
                gathered[links.seen[link]] += plays[played] * links.shares[link]


@kernel
def shortfall(links: Links, action: int, need: Floats, gathered: Floats) -> float:
    """The plays of `action` that would meet every need that it can see."""
    plays = 0.0
    for link in range(links.starts[action], links.starts[action + 1]):
        seen = links.seen[link]
        if links.shares[link] > 0 and gathered[seen] < need[seen] * (1 - ROUNDING):
            plays = max(plays, (need[seen] - gathered[seen]) / links.shares[link])
    return plays


def _load(links: Links, cost: Floats, need: Floats, allowed: Mask, tight: Mask | bool) -> tuple[Any, float, float]:
    """A solver that holds the program, and the units in which it holds the costs and the needs."""
    cost_unit = middle_scale(cost[allowed])
    need_unit = middle_scale(need)
    matrix = Columns(links.starts, links.seen, links.shares)
    most = np.where(allowed, np.inf, 0.0)
    solver = load_program(cost / cost_unit, matrix, need / need_unit, most, tight=tight, presolve="off")
    return solver, cost_unit, need_unit


def middle_scale(values: Floats) -> float:
    """A scale in the middle of the positive values, since HiGHS's tolerances are absolute."""
    positive = values[values > 0]
    return float(np.sqrt(positive.min()) * np.sqrt(positive.max())) if positive.size else 1.0
