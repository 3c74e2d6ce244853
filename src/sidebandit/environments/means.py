"""Means that change from round to round. Regret is against each round's best action.

In a scenario there is one mean, that of the outcome, and the levels' means follow from it.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sidebandit.environments.payoffs import check_length, check_rows
from sidebandit.environments.world import (
    FIRST_MEANS,
    MEANS_BY_CONTEXT,
    MEANS_OVER_TIME,
    Modifier,
    Path,
    Stretch,
    World,
    constant_path,
)
from sidebandit.errors import InputError, between, flag, one_of, shown, whole
from sidebandit.model.alignment import aligned
from sidebandit.model.arrays import Floats, Integers, as_floats


@dataclass(frozen=True, eq=False)
class JumpingMeans(Modifier):
    """At each jump the problem's means are shuffled among the actions, so that another one is best.

    With `ContextualMeans`, the means of every context are shuffled alike.

    Args:
        every: The rounds from one jump to the next.
        at_random: Jump after each round with a chance of 1 / `every` instead.
        means: Rows of means to go through, and then again, in place of the problem's and their shuffles. In a
            scenario they are needed, and each row is one number: the mean outcome.
    """

    every: int
    at_random: bool = False
    means: ArrayLike | None = None

    arrays = ("means",)

    def __post_init__(self) -> None:
        whole(self.every, "every")
        flag(self.at_random, "at_random")
        if self.means is not None:
            check_rows(self.means, "means", "stretch between jumps")

    @property
    def sets(self) -> tuple[str, ...]:  # type: ignore[override]
        return (MEANS_OVER_TIME,) if self.means is None else (FIRST_MEANS, MEANS_OVER_TIME)

    def modify(self, world: World) -> World:
        if self.means is not None:
            return replace(world, path=partial(self._in_turn, world.checked_means(self.means, "means")))
        if world.scenario:
            raise InputError(
                "In a scenario the levels' means follow from the outcomes, so they cannot be shuffled. Give "
                "JumpingMeans the mean outcomes to go through, such as means=[[10], [30]]."
            )
        return replace(world, path=partial(self._shuffled, world.path or constant_path))

    def _in_turn(self, rows: Floats, world: World, rng: Generator) -> Iterator[Stretch]:
        turn = 0
        for span in world.spans():
            turns = turn + self._jumps_so_far(span, rng)
            turn = turns[-1]
            yield Stretch(rows[turns % len(rows)])

    def _shuffled(self, path: Path, world: World, rng: Generator) -> Iterator[Stretch]:
        order = np.arange(len(world.problem.feedback))
        for span, stretch in zip(world.spans(), path(world, rng), strict=True):
            if span.start == 0:
                first_means = stretch.means[0]
            jumps = self._jumps_so_far(span, rng)
            orders = [order]
            for _ in range(jumps[-1]):
                order = _reshuffled(order, first_means, rng)
                orders.append(order)
            yield stretch._replace(means=np.take_along_axis(stretch.means, np.array(orders)[jumps], axis=1))

    def _jumps_so_far(self, span: range, rng: Generator) -> Integers:
        """For each round of the span, the jumps since the span began."""
        played = np.arange(span.start, span.stop)
        is_jump = rng.random(len(span)) < 1 / self.every if self.at_random else played % int(self.every) == 0
        return np.cumsum(is_jump & (played > 0))


def _reshuffled(order: Integers, means: Floats, rng: Generator) -> Integers:
    """A random order of the means that gives a lesser one, if there is any, to the action that was best."""
    best = means[order].argmax()
    shuffled = rng.permutation(order)
    lesser = np.flatnonzero(means[shuffled] < means.max())
    if means[shuffled[best]] == means.max() and len(lesser):
        other = rng.choice(lesser)
        shuffled[[best, other]] = shuffled[[other, best]]
    return shuffled


@dataclass(frozen=True)
class WanderingMeans(Modifier):
    """Each mean takes a Gaussian random walk of its own from the problem's, and is reflected at the problem's bounds.

    With `ContextualMeans`, the walks are added to each context's means. In a scenario the mean outcome walks, and is
    reflected at 0.

    Args:
        step: The standard deviation of one round's move.
    """

    step: float

    sets = (MEANS_OVER_TIME,)

    def __post_init__(self) -> None:
        between(self.step, "step", high=1e80)

    def modify(self, world: World) -> World:
        return replace(world, path=partial(self._walk, world.path or constant_path))

    def _walk(self, path: Path, world: World, rng: Generator) -> Iterator[Stretch]:
        for span, stretch in zip(world.spans(), path(world, rng), strict=True):
            moves = rng.normal(0.0, float(self.step), stretch.means.shape)
            if span.start == 0:
                moves[0] = 0.0
                first_means = stretch.means[0]
                position = first_means
            walk = position + moves.cumsum(axis=0)
            position = walk[-1]
            yield stretch._replace(means=_reflected(walk + (stretch.means - first_means), world))


def _reflected(free: Floats, world: World) -> Floats:
    """A free walk, folded into the space between two walls, is one that is reflected at them."""
    if world.scenario:
        return np.abs(free)
    low, high = world.problem.bounds or (-np.inf, np.inf)
    if world.is_bernoulli:
        low = max(low, 0.0)
        high = min(high, world.sizes.means.min() if world.sizes else 1.0)
    width = high - low
    if width == np.inf:
        return free
    laps = (free - low) / (2 * width or 1.0)
    return np.asarray((low + 2 * width * np.abs(laps - laps.round())).clip(low, high))


@dataclass(frozen=True, eq=False)
class ContextualMeans(Modifier):
    """Each round has a context, on which its means depend. The policies see it only if `simulate` has `features`.

    Args:
        contexts: A table with a context in each row, or a function from a NumPy generator to a context.
        means: A row of means for each row of that table, or a function from a context to its means. The function
            gets a DataFrame's row as a dict. In a scenario, the means are one number: the mean outcome.
        order: How a run takes the table's rows: "drawn" with replacement, "shuffled", or as "given".
    """

    contexts: ArrayLike | Callable[[Generator], Any]
    means: ArrayLike | Callable[[Any], ArrayLike]
    order: str = "drawn"

    sets = (FIRST_MEANS, MEANS_BY_CONTEXT)
    arrays = ("contexts", "means")
    functions = ("contexts", "means")

    def __post_init__(self) -> None:
        one_of(self.order, "order", ["drawn", "shuffled", "given"])
        contexts: Any = self.contexts
        if callable(contexts):
            if not callable(self.means) or self.order != "drawn":
                raise InputError("contexts is a function. Give means as a function of a context, and leave out order.")
            return
        is_listed = isinstance(contexts, list | tuple | range) or bool(getattr(contexts, "shape", None))
        if not is_listed or not len(contexts):
            raise InputError(f"contexts is {shown(contexts)}. Give a table with a row for each, or a function.")
        rows = len(contexts) if callable(self.means) else check_rows(self.means, "means", "context")
        if rows != len(contexts):
            raise InputError(f"means has {rows:,} rows, for {len(contexts):,} contexts. Give a row for each.")

    def modify(self, world: World) -> World:
        table: Any = self.contexts
        if callable(table):
            return replace(world, path=partial(self._from_function, table), has_contexts=True)
        is_frame = hasattr(table, "columns")
        if callable(self.means):
            means = self._means_in(table.to_dict("records") if is_frame else list(table), world)
        else:
            means = world.checked_means(aligned(self.means, table, "means", "contexts"), "means")
        if self.order != "drawn":
            check_length(means, "contexts", world.rounds)
        take = table.take if is_frame else partial(_take, list(table))
        return replace(world, path=partial(self._from_table, means, take), has_contexts=True)

    def _from_function(self, draw: Callable[[Generator], Any], world: World, rng: Generator) -> Iterator[Stretch]:
        for span in world.spans():
            contexts = [draw(rng) for _ in span]
            yield Stretch(self._means_in(contexts, world), contexts.copy)

    def _from_table(
        self, means: Floats, take: Callable[[Integers], Any], world: World, rng: Generator
    ) -> Iterator[Stretch]:
        order = rng.permutation(len(means)) if self.order == "shuffled" else np.arange(len(means))
        for span in world.spans():
            rows = rng.choice(order, len(span)) if self.order == "drawn" else order[span.start : span.stop]
            yield Stretch(means[rows], partial(take, rows))

    def _means_in(self, contexts: list[Any], world: World) -> Floats:
        means: Any = self.means
        rows = [means(context) for context in contexts]
        size = 1 if world.scenario else len(world.problem.feedback)
        wanted = "a list of one number, the mean outcome" if world.scenario else f"one for each of {size} actions"
        for row in rows:
            if as_floats(row, "What means returns").shape != (size,):
                raise InputError(f"The function means returned {shown(row)}. Return {wanted}.")
        return world.checked_means(rows, "means")


def _take(contexts: list[Any], rows: Integers) -> list[Any]:
    return [contexts[row] for row in rows]
