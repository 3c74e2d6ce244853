"""Who sees whom as a sparse graph, and quick sets in it that need not be the best."""

import math
from typing import Any

import numpy as np

from sidebandit.model.arrays import Integers, Mask
from sidebandit.model.links import Links

_MOST_ORDERS = 100


def graph_of(links: Links) -> Any:
    """A sparse matrix that is true where the row sees the column."""
    from scipy import sparse

    return sparse.csr_array((np.ones(len(links.seen), bool), links.seen, links.starts), (len(links.noise),) * 2)


def undirected(graph: Any) -> Any:
    """True where two different actions see one another, either way."""
    from scipy import sparse

    upper = sparse.triu(graph + graph.T, k=1)
    return (upper + upper.T).tocsr()


def weak_actions(links: Links) -> Mask:
    return np.asarray(~graph_of(links).diagonal() & (np.diff(links.observer_starts) < len(links.noise) - 1))


def greedy_independent_set(neighbours: Any, candidates: Mask) -> Integers:
    chosen = []
    free = candidates.copy()
    for action in np.argsort(np.diff(neighbours.indptr), kind="stable"):
        if free[action]:
            chosen.append(action)
            free[_row(neighbours, action)] = False
    return np.array(chosen, np.int64)


def greedy_clique_count(neighbours: Any) -> int:
    """The number of cliques in a partition into cliques. An independent set has at most one action of each."""
    size = neighbours.shape[0]
    clique = np.full(size, -1)
    sizes = np.zeros(size + 1, np.int64)
    opened = 0
    for action in np.argsort(np.diff(neighbours.indptr), kind="stable"):
        near, counts = np.unique(clique[_row(neighbours, action)], return_counts=True)
        joinable = near[counts == sizes[near]]
        if joinable.size:
            clique[action] = joinable[0]
        else:
            clique[action] = opened
            opened += 1
        sizes[clique[action]] += 1
    return opened


def greedy_dominating_set(sees: Any) -> Integers:
    """Rows that between them see every column."""
    observers = sees.T.tocsr()
    degrees = np.diff(sees.indptr)
    chosen = []
    covered = np.zeros(sees.shape[1], bool)
    for column in range(len(covered)):
        if not covered[column]:
            chosen.append(max(_row(observers, column), key=degrees.__getitem__))
            covered[_row(sees, chosen[-1])] = True
    return np.array(chosen, np.int64)


def scattered_set(graph: Any, weak: Mask, domination: int) -> Integers:
    """Lemma 15's set: weak actions of which none sees another, and of which no action sees more than log K.

    `domination` is at most ρ. Dropping what any one action sees much of cannot empty W, or a few actions would
    dominate it. Every action sees little of the rest, so a random order gives ρ / (50 log K) of them with a fair
    chance. Orders are tried until one does.
    """
    most_seen = math.log(len(weak))
    rest = weak.copy()
    while (seen := graph @ rest.astype(np.int64)).max() > 2 * most_seen / domination * rest.sum():
        rest[_row(graph, seen.argmax())] = False
    observers = graph.T.tocsr()
    rng = np.random.default_rng(0)
    found: list[list[int]] = []
    while len(found) < _MOST_ORDERS and max(map(len, found), default=0) < domination / (50 * most_seen):
        chosen = []
        free = rest.copy()
        loads = np.zeros(len(weak), np.int64)
        for action in rng.permutation(np.flatnonzero(rest)):
            seers = _row(observers, action)
            if free[action] and (loads[seers] + 1 <= most_seen).all():
                chosen.append(action)
                free[seers] = False
                free[_row(graph, action)] = False
                loads[seers] += 1
        found.append(chosen)
    return np.sort(max(found, key=len))


def _row(matrix: Any, row: int) -> Integers:
    return np.asarray(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])
