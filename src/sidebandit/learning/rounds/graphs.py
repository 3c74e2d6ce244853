"""One decision's own feedback, and readings with their own noise."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from sidebandit.errors import InputError, listing, shown
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.feedback import Feedback, matrix_of, states_noise
from sidebandit.model.links import Links, build_links, pair_codes
from sidebandit.model.matrix import NoiseMatrix
from sidebandit.model.round import Shows

MOST_LINKS = 1_000_000
_WIDEST_RATIO = 1e50  # of two noise levels: its square is a weight


@dataclass(frozen=True, eq=False)
class Graph:
    """Entries by the learner's positions, sorted by played action and then by seen action."""

    played: Integers
    seen: Integers
    sigma: Floats  # 1 where the noise is learnt

    def shows(self, played: int) -> Shows:
        row = slice(*np.searchsorted(self.played, [played, played + 1]))
        return dict(zip(self.seen[row].tolist(), self.sigma[row].tolist(), strict=True))

    def links(self, usual: Links, is_blind: bool) -> Links:
        """With weights in the unit of the usual links, in which all the evidence is counted."""
        kept = self.played == self.seen if is_blind else slice(None)
        seen = self.seen[kept]
        sigma = self.sigma[kept]
        links = build_links(len(usual.noise), self.played[kept], seen, sigma)
        weights = np.divide(usual.noise[seen], sigma, out=np.full(len(sigma), np.inf), where=sigma > 0) ** 2
        return links._replace(
            weights=weights,
            shares=np.where(links.exact[seen], sigma == 0, np.minimum(weights, 1.0)),
            observer_weights=weights[np.argsort(seen, kind="stable")],
            noise=usual.noise,
        )

    def edges(self, actions: tuple[Name, ...]) -> list[list[Any]]:
        """As it is stored: the played action's name, the seen one's, and the noise."""
        entries = zip(self.played.tolist(), self.seen.tolist(), self.sigma.tolist(), strict=True)
        return [[actions[played], actions[seen], sigma] for played, seen, sigma in entries]

    @cached_property
    def _content(self) -> bytes:
        return b"".join(each.tobytes() for each in (self.played, self.seen, self.sigma))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Graph) and self._content == other._content

    def __hash__(self) -> int:
        return hash(self._content)


def from_edges(edges: list[list[Any]], names: Actions) -> Graph:
    played, seen = (np.array([names.position(edge[end]) for edge in edges], np.int64) for end in (0, 1))
    return Graph(played, seen, np.array([edge[2] for edge in edges], float))


def as_graph(feedback: object, usual: Feedback) -> Graph:
    """A user's feedback for one round, checked against the learner's own. Its actions may come in any order."""
    if not isinstance(feedback, Feedback):
        raise InputError(f"feedback is {shown(feedback)}. Give a Feedback over the same actions.")
    matrix = matrix_of(feedback)
    names = matrix_of(usual).names
    if len(matrix.sigma) > MOST_LINKS:
        raise InputError(
            f"This round's feedback has {len(matrix.sigma):,} finite entries; the limit is {MOST_LINKS:,}. Use fewer."
        )
    if usual.learns_noise and states_noise(feedback):
        raise InputError(
            'The noise was left to be learnt at first. Leave this round\'s sigma out, or give it as "learn" too; or '
            "start with a feedback that states the usual noise."
        )
    if feedback.learns_noise and not usual.learns_noise:
        raise InputError("The noise was stated at first. State this round's too.")
    graph = Graph(matrix.played, matrix.seen, np.where(matrix.unstated | usual.learns_noise, np.nan, matrix.sigma))
    if feedback.actions != usual.actions:
        positions = np.array([names.position(name) for name in feedback.actions], np.int64)
        absent = [name for name in usual.actions if matrix.names.find(name) is None]
        if absent:
            raise InputError(
                f"This round's feedback lacks {listing(map(repr, absent))}. Give every action, and name those "
                "that may be played in `available`."
            )
        played = positions[matrix.played]
        seen = positions[matrix.seen]
        order = np.lexsort((seen, played))
        graph = Graph(played[order], seen[order], graph.sigma[order])
    graph = _with_usual_noise(graph, matrix_of(usual))
    check_comparable(graph.seen, graph.sigma, usual)
    return graph


def _with_usual_noise(graph: Graph, usual: NoiseMatrix) -> Graph:
    """A level that is NaN becomes the pair's usual one or, for a new pair, the most with which its action is seen."""
    is_unstated = np.isnan(graph.sigma)
    if not is_unstated.any():
        return graph
    size = len(usual.names.names)
    noisiest = np.zeros(size)
    np.maximum.at(noisiest, usual.seen, usual.sigma)
    levels = noisiest[graph.seen]
    codes = graph.played * size + graph.seen
    _, ours, theirs = np.intersect1d(codes, pair_codes(usual.links), assume_unique=True, return_indices=True)
    levels[ours] = usual.sigma[theirs]
    return Graph(graph.played, graph.seen, np.where(is_unstated, levels, graph.sigma))


def check_comparable(seen: Integers, sigma: Floats, usual: Feedback) -> None:
    """A noisy reading is weighed against the least noisy one that the usual feedback gives of the same action."""
    unit = matrix_of(usual).links.noise[seen]
    faulty = (sigma > 0) & ((sigma > unit * _WIDEST_RATIO) | (sigma < unit / _WIDEST_RATIO))
    if faulty.any():
        first = faulty.argmax()
        raise InputError(
            f"A reading of {usual.actions[seen[first]]!r} with a noise of {sigma[first]:g} cannot be weighed against "
            f"the first feedback's, of {unit[first]:g}. Start with a feedback that has a noise of about that size."
        )


def weight(unit: float, sigma: float) -> float:
    return (unit / sigma) ** 2 if sigma > 0 else math.inf


class PendingGraphs:
    """The graphs of a learner's pending decisions, which have no ids. `None` stands for the usual feedback."""

    def __init__(self) -> None:
        self.by_action: dict[int, Counter[Graph]] = {}

    def add(self, action: int, graph: Graph, times: int = 1) -> None:
        self.by_action.setdefault(action, Counter())[graph] += times

    def of(self, action: int, pending: int) -> list[Graph | None]:
        """The distinct graphs of so many pending plays, the usual one first and then the oldest."""
        graphs = self.by_action.get(action, Counter())
        return [None, *graphs] if pending > graphs.total() else [*graphs]

    def end(self, action: int, pending: int, graph: Graph | None) -> None:
        """One of so many pending plays is over: one with this graph if there is one, or else the first."""
        candidates = self.of(action, pending)
        ended = graph if graph in candidates else candidates[0]
        if ended is not None:
            graphs = self.by_action[action]
            graphs[ended] -= 1
            if not graphs[ended]:
                del graphs[ended]
            if not graphs:
                del self.by_action[action]

    def __iter__(self) -> Iterator[tuple[int, Graph, int]]:
        return ((action, *each) for action, graphs in self.by_action.items() for each in graphs.items())
