"""Who sees whom, and through how much noise."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from itertools import chain
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, flag, one_of
from sidebandit.model.actions import MOST_ACTIONS, Actions, Name, as_name, check_action_count, given_actions
from sidebandit.model.arrays import Floats, Integers, as_floats
from sidebandit.model.entries import MOST_DENSE_ACTIONS, edge_entries, level, matrix_entries
from sidebandit.model.matrix import UNSTATED, NoiseMatrix, check_link_count

if TYPE_CHECKING:
    import networkx as nx

Names = int | Iterable[Name]
Noise = float | Sequence[float] | Floats | Literal["learn"] | None


class Feedback:
    """The noise matrix: `sigma[i][j]` is the standard deviation of what playing i shows of j.

    Every action must be seen by some action. Only the finite entries are stored. The constructors for common shapes
    let you leave the noise out. A `Learner` or an `Experiment` then learns it, and a `Problem` takes it to be 1.

    Args:
        sigma: A square matrix, whose rows are played and whose columns are seen. `inf` or `None` means unseen.
            If the noise is not known, write "learn" in place of every number.
        actions: A name for each row; by default 0, 1, ...
        exact: Whether a noise level of 0, a perfect reading, is allowed.

    >>> Feedback([[1.0, 2.0], [None, 1.0]], actions=["probe", "plain"]).sees("probe")
    {'probe': 1.0, 'plain': 2.0}
    """

    def __init__(self, sigma: Any, actions: Names | None = None, *, exact: bool = False) -> None:
        size, entries = matrix_entries(sigma, "sigma", blank=np.inf)
        self._matrix = NoiseMatrix(_names_for(size, actions), *entries, _is_set(exact, "exact"))

    @classmethod
    def bandit(cls, actions: Names, sigma: Noise = None, *, exact: bool = False) -> Feedback:
        """Each action sees only itself.

        Args:
            actions: A count, which names them 0, 1, ..., or a list of names.
            sigma: The standard deviation of a reading: one number, one per seen action, or "learn".
                Left out, it is learnt from real data, and is 1 in a `Problem`.
            exact: Whether a noise level of 0, a perfect reading, is allowed.

        Returns:
            The feedback, whose matrix is finite on the diagonal only.

        >>> Feedback.bandit(["a", "b"], sigma=[1, 2]).sees("b")
        {'b': 2.0}
        """
        names = given_actions(actions)
        each = np.arange(len(names.names))
        return cls._of(names, each, each, _per_link(sigma, names, each), exact)

    @classmethod
    def full(cls, actions: Names, sigma: Noise = None, *, exact: bool = False) -> Feedback:
        """Each action sees every action.

        Args:
            actions: A count, which names them 0, 1, ..., or a list of names.
            sigma: The standard deviation of a reading: one number, one per seen action, or "learn".
                Left out, it is learnt from real data, and is 1 in a `Problem`.
            exact: Whether a noise level of 0, a perfect reading, is allowed.

        Returns:
            The feedback, whose matrix is finite everywhere.
        """
        names = given_actions(actions)
        size = len(names.names)
        check_link_count(size * size)
        played, seen = np.divmod(np.arange(size * size), size)
        return cls._of(names, played, seen, _per_link(sigma, names, seen), exact)

    @classmethod
    def one_sided(cls, levels: Names, sigma: Noise = None, reveals: str = "lower", *, exact: bool = False) -> Feedback:
        """Each level sees itself and every level on one side of it.

        Args:
            levels: A count, or a list of names. Numbers rank by value; if any name is text, all rank by their place.
            sigma: The standard deviation of a reading: one number, one per seen action, or "learn".
                Left out, it is learnt from real data, and is 1 in a `Problem`.
            reveals: The side that a play shows: "lower" or "higher".
            exact: Whether a noise level of 0, a perfect reading, is allowed.

        Returns:
            The feedback, with the actions in the order given.

        >>> Feedback.one_sided([10, 20, 30]).sees(20)
        {10: 1.0, 20: 1.0}
        """
        one_of(reveals, "direction", ["lower", "higher"])
        names = given_actions(levels)
        size = len(names.names)
        check_link_count(size * (size + 1) // 2)
        named = any(isinstance(name, str) for name in names.names)
        order = np.arange(size) if named else np.argsort(np.array(names.names))
        played, seen = order[np.array(np.tril_indices(size) if reveals == "lower" else np.triu_indices(size))]
        return cls._of(names, played, seen, _per_link(sigma, names, seen), exact)

    @classmethod
    def from_adjacency(
        cls,
        matrix: Any,
        sigma: Noise = None,
        self_loops: bool = True,
        *,
        actions: Names | None = None,
        exact: bool = False,
    ) -> Feedback:
        """Action i sees j where `matrix[i][j]` is 1.

        Args:
            matrix: A square matrix of 0 and 1, dense or SciPy sparse.
            sigma: The standard deviation of a reading: one number, one per seen action, or "learn".
                Left out, it is learnt from real data, and is 1 in a `Problem`.
            self_loops: True lets every action see itself; False leaves the diagonal as it is.
            actions: A name for each row; by default 0, 1, ...
            exact: Whether a noise level of 0, a perfect reading, is allowed.

        Returns:
            The feedback.

        >>> Feedback.from_adjacency([[0, 1], [0, 0]], sigma=0.5).sees(0)
        {0: 0.5, 1: 0.5}
        """
        from scipy import sparse

        if sparse.issparse(matrix):
            size = matrix.shape[0]
            if matrix.shape != (size, size):
                raise InputError(f"The matrix has shape {matrix.shape}. Give a row and a column per action.")
            check_action_count(size)
            check_link_count(matrix.nnz)
            entries = sparse.coo_array(matrix)
        else:
            size, (played, seen, values) = matrix_entries(matrix, "the matrix", blank=0.0)
            entries = sparse.coo_array((values, (played, seen)), shape=(size, size))
        odd = np.flatnonzero(~np.isin(entries.data, (0, 1)))
        if odd.size:
            raise InputError(
                f"The matrix has {entries.data[odd[0]]} at row {entries.row[odd[0]]}, column "
                f"{entries.col[odd[0]]}. An adjacency matrix holds 0 and 1; give noise levels to Feedback(sigma)."
            )
        names = _names_for(size, actions)
        played, seen = (entries + sparse.eye_array(size) if _is_set(self_loops, "self_loops") else entries).nonzero()
        return cls._of(names, played, seen, _per_link(sigma, names, seen), exact)

    @classmethod
    def from_graph(
        cls, graph: nx.Graph, sigma: Noise = None, self_loops: bool = True, *, exact: bool = False
    ) -> Feedback:
        """Each node sees its neighbours, or its successors if the graph is directed.

        Args:
            graph: A NetworkX graph. An edge's own "sigma" attribute overrides `sigma`. If that leaves some noise
                unstated, a learner learns all of it.
            sigma: The standard deviation of a reading: one number, one per seen action, or "learn".
                Left out, it is learnt from real data, and is 1 in a `Problem`.
            self_loops: True lets every node see itself; False adds no loop.
            exact: Whether a noise level of 0, a perfect reading, is allowed.

        Returns:
            The feedback, with an action per node in the graph's order. A node such as a tuple is named by its text.
        """
        if not hasattr(graph, "to_directed") or isinstance(graph, type):
            raise InputError("from_graph takes a NetworkX graph. For a matrix, use Feedback.from_adjacency.")
        check_action_count(len(graph))
        check_link_count(graph.number_of_edges())
        adds_loops = _is_set(self_loops, "self_loops")
        name = {node: as_name(node if np.isscalar(node) else str(node)) for node in graph}
        default = dict(zip(graph, _per_link(sigma, Actions(name.values()), np.arange(len(name))), strict=True))
        arrows = graph.to_directed(as_view=True).edges(data=True)
        edges = ((name[i], name[j], data.get("sigma", default[j])) for i, j, data in arrows)
        loops = ((name[i], name[i], default[i]) for i in graph if adds_loops and not graph.has_edge(i, i))
        return cls.from_edges(chain(edges, loops), name.values(), exact=exact)

    @classmethod
    def from_edges(
        cls, edges: Iterable[Sequence[Any]], actions: Names | None = None, *, exact: bool = False
    ) -> Feedback:
        """List the finite entries of the matrix. An action sees itself only if an edge says so.

        Args:
            edges: (played, seen, sigma) triples: two names, and a standard deviation or "learn".
            actions: A count or a list of names; by default the edges' names, in order of first mention.
            exact: Whether a noise level of 0, a perfect reading, is allowed.

        Returns:
            The feedback.

        >>> Feedback.from_edges([("a", "a", 1), ("a", "b", 2)]).sigma.tolist()
        [[1.0, 2.0], [inf, inf]]
        """
        names, entries = edge_entries(edges, None if actions is None else given_actions(actions))
        return cls._of(names, *entries, exact)

    @property
    def actions(self) -> tuple[Name, ...]:
        """The names, in order."""
        return self._matrix.names.names

    @property
    def learns_noise(self) -> bool:
        """Whether the noise levels were given as "learn"."""
        return self._matrix.learns_noise

    @property
    def sigma(self) -> Floats:
        """The whole K×K matrix, with `inf` for unseen and NaN for noise that is to be learnt."""
        if len(self) > MOST_DENSE_ACTIONS:
            raise InputError(
                f"The whole matrix is given for up to {MOST_DENSE_ACTIONS:,} actions, not {len(self):,}. "
                "Read one row at a time with sees(action)."
            )
        entries = self._matrix
        whole = np.full((len(self), len(self)), np.inf)
        whole[entries.played, entries.seen] = np.nan if self.learns_noise else entries.sigma
        return whole

    def sees(self, action: Name) -> dict[Name, float]:
        """What one play shows: a row of the matrix.

        Args:
            action: The name of the action that is played.

        Returns:
            The noise level of each seen action, by name. It is NaN if the noise is to be learnt.
        """
        entries = self._matrix
        row = entries.names.position(action)
        span = slice(*entries.links.starts[row : row + 2])
        pairs = zip(entries.seen[span].tolist(), entries.sigma[span].tolist(), strict=True)
        return {self.actions[seen]: np.nan if self.learns_noise else sigma for seen, sigma in pairs}

    def blind(self) -> Feedback:
        """Throw away every side observation. Each action must see itself, or this raises `InputError`.

        Returns:
            The plain bandit that is left: the diagonal of the matrix.

        >>> Feedback.full(3).blind().sees(1)
        {1: 1.0}
        """
        return self._around(self._matrix.blind())

    def __len__(self) -> int:
        return len(self.actions)

    def __repr__(self) -> str:
        return f"<Feedback: {len(self):,} actions, {len(self._matrix.seen):,} finite entries>"

    @classmethod
    def _of(cls, names: Actions, played: ArrayLike, seen: ArrayLike, levels: Floats, exact: bool) -> Feedback:
        return cls._around(NoiseMatrix(names, played, seen, levels, _is_set(exact, "exact")))

    @classmethod
    def _around(cls, matrix: NoiseMatrix) -> Feedback:
        feedback = cls.__new__(cls)
        feedback._matrix = matrix
        return feedback


def matrix_of(feedback: Feedback) -> NoiseMatrix:
    return feedback._matrix


def feedback_of(matrix: NoiseMatrix) -> Feedback:
    return Feedback._around(matrix)


def with_noise(feedback: Feedback, sigma: Noise) -> Feedback:
    """The same pairs, with one noise level for each seen action."""
    old = feedback._matrix
    return Feedback._of(old.names, old.played, old.seen, _per_link(sigma, old.names, old.seen), exact=True)


def states_noise(feedback: Feedback) -> bool:
    """Whether the user gave every noise level as a number."""
    return not (feedback.learns_noise or feedback._matrix.unstated.any())


def for_real_data(feedback: Feedback) -> Feedback:
    """Noise that was left out is to be learnt."""
    return with_noise(feedback, "learn") if feedback._matrix.unstated.any() else feedback


def for_simulation(feedback: Feedback) -> Feedback:
    """Noise that was left out is stated to be 1, which is what a simulation draws."""
    old = feedback._matrix
    if feedback.learns_noise or not old.unstated.any():
        return feedback
    return Feedback._of(old.names, old.played, old.seen, old.sigma, exact=True)


def _is_set(option: bool | None, what: str) -> bool:
    return option is not None and flag(option, what)


def _names_for(size: int, actions: Names | None) -> Actions:
    names = given_actions(size if actions is None else actions)
    if len(names.names) != size:
        raise InputError(f"There are {len(names.names)} action names for {size} rows. Give one name per row.")
    return names


def _per_link(sigma: Noise, names: Actions, seen: Integers) -> Floats:
    levels = as_floats(level(sigma, UNSTATED), "sigma", MOST_ACTIONS)
    size = len(names.names)
    if levels.shape not in ((), (size,)):
        raise InputError(f"sigma has shape {levels.shape}. Give one number, or one for each of {size} actions.")
    return np.broadcast_to(levels, size)[seen]
