"""Where the payoffs come from."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sidebandit.environments.graphs import edge_name
from sidebandit.environments.world import (
    FIRST_MEANS,
    MEANS_OVER_TIME,
    READINGS,
    Comparator,
    Modifier,
    Sizes,
    Stretch,
    World,
)
from sidebandit.errors import LARGEST, InputError, between, number, shown
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem, known_bounds, known_means
from sidebandit.scenarios.problem import ScenarioProblem

_WIDEST_SIGMA = 5  # the median purchase is then four millionths of the mean


@dataclass(frozen=True)
class Bernoulli(Modifier):
    """Every reading is 1 or 0, with the seen action's mean as the chance of a 1.

    The feedback's noise levels are then only what the policies assume; 0.5 is the most that such a reading can have.
    """

    sets = (READINGS,)

    def modify(self, world: World) -> World:
        if world.sense.minimize:
            raise InputError("Bernoulli payoffs are gains of 1 or 0, and these are costs. Give 1 − each cost instead.")
        return replace(world, is_bernoulli=True)


@dataclass(frozen=True, eq=False)
class Revenue(Modifier):
    """Most readings are 0, and the others are purchases of skewed size. The chance of one is the mean over `size`.

    Args:
        sigma: The standard deviation of the log of a purchase, which is lognormal; 1 by default.
        size: The mean purchase: one number, or one per action. By default 1, or the mean of `amounts`.
        amounts: In place of `sigma`, past purchases to draw from, with any refunds below 0. They are scaled to `size`.
    """

    sigma: float | None = None
    size: ArrayLike | None = None
    amounts: ArrayLike | None = None

    sets = (READINGS,)
    arrays = ("size", "amounts")

    def __post_init__(self) -> None:
        if self.sigma is not None and self.amounts is not None:
            raise InputError("Revenue takes either sigma, for lognormal purchases, or amounts to draw from. Keep one.")
        if self.sigma is not None and not 0 <= number(self.sigma, "sigma") <= _WIDEST_SIGMA:
            raise InputError(f"sigma is {self.sigma}. Give that of a purchase's logarithm, from 0 to {_WIDEST_SIGMA}.")
        size = as_floats(1.0 if self.size is None else self.size, "size")
        if not (size.size and (size > 0).all() and (size <= LARGEST).all()):
            raise InputError(f"size is {shown(self.size)}. Give finite numbers above 0.")
        amounts = as_floats(1.0 if self.amounts is None else self.amounts, "amounts")
        if not (amounts.all() and (np.abs(amounts) <= LARGEST).all() and amounts.sum() > 0):
            raise InputError(f"amounts is {shown(self.amounts)}. Give finite numbers, none 0, with a mean above 0.")

    def modify(self, world: World) -> World:
        if world.sense.minimize:
            raise InputError("Revenue is a gain, and these are costs. Leave it out.")
        amounts = np.zeros(0) if self.amounts is None else as_floats(self.amounts, "amounts").ravel()
        usual = amounts.mean() if len(amounts) else 1.0
        size = as_floats(usual if self.size is None else self.size, "size").ravel()
        actions = len(world.problem.feedback)
        if len(size) not in (1, actions):
            raise InputError(f"size has {len(size)} numbers. Give one, or one for each of {actions} actions.")
        sigma = 1.0 if self.sigma is None else float(self.sigma)
        return replace(world, is_bernoulli=True, sizes=Sizes(size * np.ones(actions), sigma, amounts / usual))


@dataclass(frozen=True, eq=False)
class TrueNoise(Modifier):
    """Gaussian noise other than the feedback's, which the policies still believe. Give one of the two arguments.

    Args:
        sigma: The true standard deviation: one number, one per seen action, or a matrix like the feedback's.
        factor: The true standard deviation over the stated one.
    """

    sigma: ArrayLike | None = None
    factor: float | None = None

    sets = (READINGS,)
    arrays = ("sigma",)

    def __post_init__(self) -> None:
        if (self.sigma is None) == (self.factor is None):
            raise InputError("TrueNoise takes either sigma, the true noise levels, or a factor on the stated ones.")
        if self.factor is not None:
            between(self.factor, "factor")
        elif (as_floats(self.sigma, "The true sigma") < 0).any():
            raise InputError(f"The true sigma is {shown(self.sigma)}. Give standard deviations of 0 or more.")

    def modify(self, world: World) -> World:
        matrix = matrix_of(world.problem.feedback)
        if self.factor is not None:
            return replace(world, noise=matrix.sigma * float(self.factor))
        given = as_floats(self.sigma, "The true sigma")
        size = len(world.problem.feedback)
        if given.shape not in ((), (size,), (size, size)):
            raise InputError(
                f"The true sigma has the shape {given.shape}. Give one number, one for each of {size} actions, or a "
                "matrix."
            )
        noise = np.broadcast_to(given, (size, size))[matrix.played, matrix.seen]
        is_finite = noise <= LARGEST
        if not is_finite.all():
            link = is_finite.argmin()
            raise InputError(
                f"The true sigma for {edge_name(matrix, matrix.played[link], matrix.seen[link])} is {noise[link]}. "
                "Give a finite number wherever the feedback has one; LossyEdges takes readings away."
            )
        return replace(world, noise=noise)


@dataclass(frozen=True, eq=False)
class PayoffSequence(Modifier):
    """Fixed payoffs, in order, in place of the problem's means. Regret is against the best fixed action in hindsight.

    A reading is the payoff itself, unless `Bernoulli` or `TrueNoise` is given too; the rows are then the means.

    Args:
        payoffs: A row per round and a column per action; by name in a frame.
    """

    payoffs: ArrayLike

    sets = (FIRST_MEANS, MEANS_OVER_TIME)
    arrays = ("payoffs",)

    def __post_init__(self) -> None:
        check_rows(self.payoffs, "payoffs", "round")

    def modify(self, world: World) -> World:
        world.check_has_no_scenario(self)
        payoffs: Any = self.payoffs
        rows = world.checked_means(payoffs[: world.rounds], "payoffs")
        check_length(rows, "payoffs", world.rounds)

        def path(world: World, rng: Generator) -> Iterator[Stretch]:
            return (Stretch(rows[span.start : span.stop]) for span in world.spans())

        means = rows.mean(axis=0).clip(rows.min(), rows.max())
        problem = Problem(means, world.problem.feedback, world.problem.bounds)
        return replace(world, problem=problem, path=path, noise=None, comparator=Comparator.SO_FAR)


@dataclass(frozen=True)
class FreshProblem(Modifier):
    """A new problem for each run, so that the mean regret is the Bayesian regret. All policies meet the same ones.

    Args:
        draw: A function from a NumPy generator to the means, or to a whole `Problem` with the same actions. By
            default each mean is uniform within the problem's bounds. In a scenario it returns a `ScenarioProblem`.
    """

    draw: Callable[[Generator], ArrayLike | Problem] | None = None

    sets = (FIRST_MEANS,)
    functions = ("draw",)

    def __post_init__(self) -> None:
        draw: Any = self.draw
        if draw is not None and not callable(draw):
            raise InputError(f"draw is {shown(draw)}. Give a function of a generator, as in lambda rng: rng.random(5).")

    def modify(self, world: World) -> World:
        return replace(world, draw_problem=partial(self._drawn, world.problem))

    def _drawn(self, given: Problem, rng: Generator) -> Problem:
        if self.draw is None:
            drawn: Any = rng.uniform(*known_bounds(given, "FreshProblem without a function"), len(given.feedback))
        else:
            drawn = self.draw(rng)
        if isinstance(given, ScenarioProblem) != isinstance(drawn, ScenarioProblem):
            raise InputError(
                "In a scenario the levels' means follow from the outcomes. So FreshProblem needs a function that "
                "draws a ScenarioProblem if the given problem is one, and only then."
            )
        try:
            problem = drawn if isinstance(drawn, Problem) else Problem(drawn, given.feedback, given.bounds)
            known_means(problem)
        except InputError as error:
            raise InputError("FreshProblem drew a problem that cannot be used: " + str(error)) from None
        if problem.feedback.actions != given.feedback.actions:
            raise InputError(
                "FreshProblem drew a problem with other actions. Keep those of the given one, in their order."
            )
        return problem


def check_length(rows: Floats, what: str, rounds: int) -> None:
    if len(rows) < rounds:
        raise InputError(f"{what} has {len(rows):,} rows, for {rounds:,} rounds. Give a horizon of at most that.")


def check_rows(given: object, what: str, row: str) -> int:
    """Refuse all but a table of finite numbers, and count its rows."""
    table = as_floats(given, what)
    if table.ndim != 2 or not table.size:
        raise InputError(f"{what} has the shape {table.shape}. Give a row per {row} and a column per action.")
    is_finite = np.abs(table) <= LARGEST
    if not is_finite.all():
        place = np.argwhere(~is_finite)[0]
        raise InputError(f"{what}{place.tolist()} is {table[tuple(place)]}. Give a finite number.")
    return len(table)
