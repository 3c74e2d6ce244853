"""Observability, the independence number and the weak domination number (section 3.2.3)."""

import math
import time
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import sparse

from sidebandit.errors import between
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Integers
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import as_feedback
from sidebandit.notebook import ShownByField
from sidebandit.solvers.program import Columns, load_program, run
from sidebandit.theory import graphs

_LARGEST_PROGRAM = 1_000_000  # entries; beyond it HiGHS overruns its time limit before it starts to search


@dataclass(frozen=True)
class Structure(ShownByField):
    """The structure of a feedback graph. A number that was not settled has a certified range all the same.

    Attributes:
        observability: "weak" if there are weak actions, and otherwise "strong".
        weak_actions: W, the actions that do not see themselves and that some other action does not see.
        independence_number: κ, the most actions of which none sees another; None if it was not settled.
        independence_range: The least and the most that κ can be.
        independent_set: Actions that attain the low end of that range.
        weak_domination_number: ρ, the fewest actions that between them see all of W; None if it was not settled.
        weak_domination_range: The least and the most that ρ can be.
        dominating_set: Actions that attain the high end of that range.
        notes: A sentence for each number that was not settled.
    """

    observability: str
    weak_actions: tuple[Name, ...]
    independence_number: int | None
    independence_range: tuple[int, int]
    independent_set: tuple[Name, ...]
    weak_domination_number: int | None
    weak_domination_range: tuple[int, int]
    dominating_set: tuple[Name, ...]
    notes: tuple[str, ...]


def structure(feedback: Feedback, time_limit: float = 20.0) -> Structure:
    """Find the observability, independence number and weak domination number (section 3.2.3) by integer programming.

    Args:
        feedback: Who sees whom. The noise levels play no part.
        time_limit: The seconds for the search.

    Returns:
        A `Structure`, with the numbers and the sets of actions that attain them.

    >>> found = structure(Feedback.one_sided([10, 20, 30]))
    >>> found.observability, found.independence_number, found.weak_domination_number
    ('strong', 1, 0)
    """
    feedback = as_feedback(feedback)
    seconds = between(time_limit, "time_limit")
    deadline = time.monotonic() + seconds
    links = matrix_of(feedback).links
    graph = graphs.graph_of(links)
    weak = graphs.weak_actions(links)
    dominating, fewest = _smallest_dominating_set(graph[:, weak], seconds / 2)
    independent, most = _largest_independent_set(graphs.undirected(graph), deadline - time.monotonic())
    ranges = {"independence": (len(independent), most), "weak domination": (fewest, len(dominating))}

    def names(positions: Integers) -> tuple[Name, ...]:
        return tuple(feedback.actions[j] for j in sorted(positions))

    return Structure(
        observability="weak" if weak.any() else "strong",
        weak_actions=names(np.flatnonzero(weak)),
        independence_number=most if most == len(independent) else None,
        independence_range=ranges["independence"],
        independent_set=names(independent),
        weak_domination_number=fewest if fewest == len(dominating) else None,
        weak_domination_range=ranges["weak domination"],
        dominating_set=names(dominating),
        notes=tuple(
            f"The {kind} number was not settled in {seconds:g} s: it lies between {low:,} and {high:,}."
            for kind, (low, high) in ranges.items()
            if low < high
        ),
    )


def _largest_independent_set(neighbours: Any, seconds: float) -> tuple[Integers, int]:
    """The largest set found, and a size that none exceeds."""
    size = neighbours.shape[0]
    chosen = graphs.greedy_independent_set(neighbours, np.ones(size, bool))
    most = graphs.greedy_clique_count(neighbours)
    if len(chosen) == most or neighbours.nnz > _LARGEST_PROGRAM:
        return chosen, most
    # The actions left out must touch every edge.
    ends = np.array(sparse.triu(neighbours).nonzero())
    touches = sparse.coo_array((np.ones(ends.size), (ends.ravel(), np.tile(np.arange(ends.shape[1]), 2))))
    touches.resize(size, ends.shape[1])
    left_out, fewest = _smallest_cover(touches.tocsr(), np.setdiff1d(np.arange(size), chosen), seconds)
    return np.setdiff1d(np.arange(size), left_out), min(most, size - fewest)


def _smallest_dominating_set(sees_weak: Any, seconds: float) -> tuple[Integers, int]:
    """The smallest set found, and a size that none is below."""
    chosen = graphs.greedy_dominating_set(sees_weak)
    fewest = math.ceil(sees_weak.shape[1] / max(1, np.diff(sees_weak.indptr).max()))
    if len(chosen) == fewest or sees_weak.nnz > _LARGEST_PROGRAM:
        return chosen, fewest
    best, proved = _smallest_cover(sees_weak, chosen, seconds)
    return best, max(fewest, proved)


def _smallest_cover(covers: Any, known: Integers, seconds: float) -> tuple[Integers, int]:
    """Few rows that cover every column, no more than the `known` ones; and a proved least number."""
    rows, columns = covers.shape
    solver = load_program(
        np.ones(rows),
        Columns(covers.indptr, covers.indices, np.ones(covers.nnz)),
        np.ones(columns),
        np.ones(rows),
        integer=True,
        mip_rel_gap=0.0,
        time_limit=max(seconds, 1e-3),
    )
    run(solver, "TimeLimit")
    solution = solver.getSolution()
    proved = solver.getInfo().mip_dual_bound
    found = np.flatnonzero(np.array(solution.col_value) > 0.5)
    is_better = solution.value_valid and len(found) < len(known) and covers[found].sum(axis=0).all()
    return found if is_better else known, math.ceil(proved - 1e-6) if math.isfinite(proved) else 0
