"""Who sees whom as a sparse graph, and quick sets in it that need not be the best."""

from typing import Any

import numpy as np

from sidebandit.model.arrays import Integers, Mask
from sidebandit.model.links import Links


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
    chosen, free = [], candidates.copy()
    for action in np.argsort(np.diff(neighbours.indptr), kind="stable"):
        if free[action]:
            chosen.append(action)
            free[_row(neighbours, action)] = False
    return np.array(chosen, np.int64)


def greedy_clique_count(neighbours: Any) -> int:
    """The number of cliques in a partition into cliques. An independent set has at most one action of each."""
    size = neighbours.shape[0]
    clique, sizes, opened = np.full(size, -1), np.zeros(size + 1, np.int64), 0
    for action in np.argsort(np.diff(neighbours.indptr), kind="stable"):
        near, counts = np.unique(clique[_row(neighbours, action)], return_counts=True)
        joinable = near[counts == sizes[near]]
        clique[action], opened = (joinable[0], opened) if joinable.size else (opened, opened + 1)
        sizes[clique[action]] += 1
    return opened


def greedy_dominating_set(sees: Any) -> Integers:
    """Rows that between them see every column."""
    observers, degrees = sees.T.tocsr(), np.diff(sees.indptr)
    chosen, covered = [], np.zeros(sees.shape[1], bool)
    for column in range(len(covered)):
        if not covered[column]:
            chosen.append(max(_row(observers, column), key=degrees.__getitem__))
            covered[_row(sees, chosen[-1])] = True
    return np.array(chosen, np.int64)


def _row(matrix: Any, row: int) -> Integers:
    return np.asarray(matrix.indices[matrix.indptr[row] : matrix.indptr[row + 1]])
