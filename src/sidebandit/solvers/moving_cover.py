"""A covering program whose costs and needs drift from round to round.

HiGHS cannot be called from compiled code. So compiled code checks whether one of the last few bases is the one
optimum, and else pivots to a new one. It hands back to Python where optima tie or the program is large.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.links import Links
from sidebandit.solvers.covering import ROUNDING, cover_with_free_action, gather, shortfall
from sidebandit.solvers.simplex import Tableau, empty_tableau, maximise

_LARGEST_BASIS = 256  # its inverse is dense
_LARGEST_TABLEAU = 64
_NO_BASIS = -1
_KEPT = 6  # bases; estimates that wander cross the same few boundaries again and again


class MovingCover(NamedTuple):
    """Set `cost` and `need`, call `follow`, and read `plays`."""

    cost: Floats
    need: Floats
    plays: Floats
    just_solved: Mask  # one flag: `plays` comes straight from HiGHS
    turn: Integers  # two numbers: the basis that fitted last, and the one that was stored last
    rank: Integers  # per basis: its size
    basic: Integers  # the actions that the basis plays
    tight: Integers  # the needs that it meets exactly
    inverse: Floats
    prices: Floats
    gathered: Floats
    tableau: Tableau  # empty if the program is too large


def moving_cover(size: int) -> MovingCover:
    most = min(size, _LARGEST_BASIS)
    return MovingCover(
        cost=np.zeros(size),
        need=np.zeros(size),
        plays=np.zeros(size),
        just_solved=np.zeros(1, bool),
        turn=np.zeros(2, np.int64),
        rank=np.full(_KEPT, _NO_BASIS),
        basic=np.zeros((_KEPT, most), np.int64),
        tight=np.zeros((_KEPT, most), np.int64),
        inverse=np.zeros((_KEPT, most, most)),
        prices=np.zeros(size),
        gathered=np.zeros(size),
        tableau=empty_tableau(size if size <= _LARGEST_TABLEAU else 0),
    )


def solve_again(program: MovingCover, links: Links, allowed: Mask, free: int) -> None:
    """Solve with HiGHS, and keep the basis in the place that `follow` could not fill."""
    cover = cover_with_free_action(links, program.cost, program.need, allowed, free)
    kept = program.turn[0] = program.turn[1]
    program.plays[:] = cover.plays
    program.just_solved[0] = True
    program.rank[kept] = _NO_BASIS
    basic = np.flatnonzero(cover.worthwhile)
    tight = np.flatnonzero(cover.prices)
    rank = len(basic)
    if rank != len(tight) or rank > _LARGEST_BASIS:
        return
    shares = np.zeros((rank, len(allowed)))
    for row, action in zip(shares, basic, strict=True):
        span = slice(*links.starts[action : action + 2])
        row[links.seen[span]] = links.shares[span]
    try:
        program.inverse[kept, :rank, :rank] = np.linalg.inv(shares[:, tight].T)
    except np.linalg.LinAlgError:
        return
    program.rank[kept] = rank
    program.basic[kept, :rank] = basic
    program.tight[kept, :rank] = tight


@kernel
def follow(program: MovingCover, links: Links, allowed: Mask, free: int) -> bool:
    """Bring `plays` up to date; false if that takes `solve_again`."""
    if program.just_solved[0]:
        program.just_solved[0] = False
        return True
    for _ in range(_KEPT):
        if _fits(program, program.turn[0], links, allowed, free):
            return True
        program.turn[0] = (program.turn[0] - 1) % _KEPT
    kept = program.turn[0] = program.turn[1] = (program.turn[1] + 1) % _KEPT
    if len(program.tableau.rows) == 0:
        return False
    _pose_dual(program, links, allowed, free)
    if not maximise(program.tableau):
        return False
    _keep_basis(program, kept)
    return _fits(program, kept, links, allowed, free)


@kernel
def _pose_dual(program: MovingCover, links: Links, allowed: Mask, free: int) -> None:
    """The prices at which the needs are worth the most, while no action shows more than it costs."""
    cells = program.tableau.cells
    size = len(allowed)
    cells[:] = 0.0
    for action in range(size):
        cells[size, action] = -program.need[action]
        if allowed[action] and action != free:
            cells[action, size] = program.cost[action]
            for link in range(links.starts[action], links.starts[action + 1]):
                cells[action, links.seen[link]] = links.shares[link]
    for link in range(links.starts[free], links.starts[free + 1]):
        if links.shares[link] > 0:
            cells[size, links.seen[link]] = 0.0


@kernel
def _keep_basis(program: MovingCover, kept: int) -> None:
    """The basis's inverse stands where the rows of prices cross the columns of actions."""
    tableau = program.tableau
    size = len(program.cost)
    a = 0
    for action in range(size):
        for column in range(size):
            if tableau.columns[column] == action:
                b = 0
                for row in range(size):
                    if tableau.rows[row] >= size:
                        program.tight[kept, b] = tableau.rows[row] - size
                        program.inverse[kept, a, b] = tableau.cells[row, column]
                        b += 1
                program.basic[kept, a] = action
                a += 1
    program.rank[kept] = a


@kernel
def _fits(program: MovingCover, kept: int, links: Links, allowed: Mask, free: int) -> bool:
    if program.rank[kept] == _NO_BASIS or not _solve_basis(program, kept, allowed, free):
        return False
    if not _no_other_pays(program, kept, links, allowed, free):
        return False
    gather(links, program.plays, program.gathered)
    program.plays[free] = shortfall(links, free, program.need, program.gathered)
    for link in range(links.starts[free], links.starts[free + 1]):
        program.gathered[links.seen[link]] += program.plays[free] * links.shares[link]
    for seen in range(len(allowed)):
        surplus = program.gathered[seen] - program.need[seen]
        rounding = program.need[seen] * ROUNDING
        if surplus < -rounding or (program.prices[seen] > 0 and surplus > rounding):
            return False
    return True


@kernel
def _solve_basis(program: MovingCover, kept: int, allowed: Mask, free: int) -> bool:
    """Set the basis's plays and prices; true if no play is negative and every price is positive."""
    program.plays[:] = 0.0
    program.prices[:] = 0.0
    for a in range(program.rank[kept]):
        plays = price = plays_scale = price_scale = 0.0
        for b in range(program.rank[kept]):
            term = program.inverse[kept, a, b] * program.need[program.tight[kept, b]]
            plays += term
            plays_scale += abs(term)
            term = program.inverse[kept, b, a] * program.cost[program.basic[kept, b]]
            price += term
            price_scale += abs(term)
        action = program.basic[kept, a]
        if action == free or not allowed[action] or plays < -ROUNDING * plays_scale or price <= ROUNDING * price_scale:
            return False
        program.plays[action] = plays if plays > ROUNDING * plays_scale else 0.0
        program.prices[program.tight[kept, a]] = price
    return True


@kernel
def _no_other_pays(program: MovingCover, kept: int, links: Links, allowed: Mask, free: int) -> bool:
    """Whether each action outside the basis costs clearly more than what it shows is worth."""
    slot = 0
    for action in range(len(allowed)):
        if slot < program.rank[kept] and program.basic[kept, slot] == action:
            slot += 1
        elif allowed[action]:
            worth = 0.0
            for link in range(links.starts[action], links.starts[action + 1]):
                worth += program.prices[links.seen[link]] * links.shares[link]
            if worth > (0.0 if action == free else program.cost[action] * (1 - ROUNDING)):
                return False
    return True
