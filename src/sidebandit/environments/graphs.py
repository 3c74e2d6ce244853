"""Which of the feedback's edges bring their readings in a round."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.environments.world import ALWAYS, GRAPHS, LOSSES, Graphs, Modifier, World
from sidebandit.errors import InputError, flag, number, shown
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.matrix import NoiseMatrix


@dataclass(frozen=True, eq=False)
class LossyEdges(Modifier):
    """Each edge delivers its reading with a chance, independently of the rest. The policies are not told it.

    Args:
        chance: One number for every side observation, while the played action's own reading always comes; or a
            matrix like the feedback's, whose diagonal counts too.
    """

    chance: ArrayLike

    sets = (LOSSES,)
    arrays = ("chance",)

    def __post_init__(self) -> None:
        if _chances(self.chance).ndim not in (0, 2):
            raise InputError(f"chance is {shown(self.chance)}. Give one number, or a matrix like the feedback's.")

    def modify(self, world: World) -> World:
        matrix = matrix_of(world.problem.feedback)
        chances = _chances(self.chance)
        size = len(world.problem.feedback)
        if chances.ndim == 0:
            return replace(world, delivery=np.where(matrix.played == matrix.seen, 1.0, chances))
        if chances.shape != (size, size):
            raise InputError(
                f"chance has the shape {chances.shape}. Give a row and a column for each of {size} actions."
            )
        return replace(world, delivery=chances[matrix.played, matrix.seen])


@dataclass(frozen=True, eq=False)
class RandomGraphs(Modifier):
    """Each round keeps each side edge of the feedback with a chance. On `Feedback.full`, that is Erdős–Rényi's graph.

    Args:
        chance: Of each side edge.
        shown: Whether a policy sees the round's graph before it plays.
        directed: Whether an edge and its reverse are drawn apart.
        up_to: If given, each round draws its chance uniformly between `chance` and this.
    """

    chance: float
    shown: bool = True
    directed: bool = False
    up_to: float | None = None

    sets = (GRAPHS,)

    def __post_init__(self) -> None:
        low = number(self.chance, "chance")
        high = low if self.up_to is None else number(self.up_to, "up_to")
        _chances([low, high])
        if high < low:
            raise InputError(f"up_to is {high:g}, below the chance of {low:g}. Swap them.")
        flag(self.shown, "shown")
        flag(self.directed, "directed")

    def modify(self, world: World) -> World:
        matrix = matrix_of(world.problem.feedback)
        twins = np.arange(len(matrix.seen))
        if not self.directed:
            ends = np.sort([matrix.played, matrix.seen], axis=0)
            pairs = ends[0] * len(world.problem.feedback) + ends[1]
            _, first_link, pair_of_link = np.unique(pairs, return_index=True, return_inverse=True)
            twins = first_link[pair_of_link]
        graphs = Graphs(
            is_shown=bool(self.shown),
            sequence=np.zeros((0, len(twins)), bool),
            low=float(self.chance),
            high=float(self.chance if self.up_to is None else self.up_to),
            twins=np.where(matrix.played == matrix.seen, ALWAYS, twins),
        )
        return replace(world, graphs=graphs)


@dataclass(frozen=True, eq=False)
class GraphSequence(Modifier):
    """The given graphs, one a round, in order and then from the start again. Each is a part of the feedback.

    Args:
        graphs: Matrices of 0 and 1, whose rows are played and whose columns are seen.
        shown: Whether a policy sees the round's graph before it plays.
        self_loops: True keeps the feedback's loops in every round; False leaves that to the diagonals.
    """

    graphs: ArrayLike
    shown: bool = True
    self_loops: bool = True

    sets = (GRAPHS,)
    arrays = ("graphs",)

    def __post_init__(self) -> None:
        graphs = as_floats(self.graphs, "graphs")
        if graphs.ndim != 3 or not graphs.size or graphs.shape[1] != graphs.shape[2]:
            raise InputError(f"graphs has the shape {graphs.shape}. Give a list of square matrices.")
        if not np.isin(graphs, (0, 1)).all():
            raise InputError("graphs must hold 0 and 1 only. The noise levels are those of the problem's feedback.")
        flag(self.shown, "shown")
        flag(self.self_loops, "self_loops")

    def modify(self, world: World) -> World:
        matrix = matrix_of(world.problem.feedback)
        edges = np.asarray(self.graphs, float) > 0
        size = len(world.problem.feedback)
        if edges.shape[1] != size:
            raise InputError(
                f"The graphs have {edges.shape[1]} rows. Give a row and a column for each of {size} actions."
            )
        beyond = np.asarray(edges.any(axis=0))
        beyond[matrix.played, matrix.seen] = False
        if beyond.any():
            raise InputError(
                f"A graph has an edge for {edge_name(matrix, *np.argwhere(beyond)[0])}, which the feedback lacks. "
                "Give the problem a feedback with every edge that can occur, such as Feedback.full."
            )
        loops = (matrix.played == matrix.seen) & bool(self.self_loops)
        sequence = edges[:, matrix.played, matrix.seen] | loops
        return replace(world, graphs=Graphs(bool(self.shown), sequence, 1.0, 1.0, np.arange(len(loops))))


def edge_name(matrix: NoiseMatrix, played: int, seen: int) -> str:
    return f"played {matrix.names.names[played]!r}, seen {matrix.names.names[seen]!r}"


def _chances(given: ArrayLike) -> Floats:
    chances = as_floats(given, "chance")
    is_chance = (chances >= 0) & (chances <= 1)
    if not is_chance.all():
        raise InputError(f"A chance is {chances[~is_chance][0]:g}. Give numbers from 0 to 1.")
    return chances
