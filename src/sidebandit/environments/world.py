"""A world draws the rounds of a simulation or a replay, and environments modify it."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from typing import Any, ClassVar, NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.history import checked_numbers, payoff_columns
from sidebandit.model.problem import Problem, known_means, known_noise
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import Censoring, censorings_of
from sidebandit.scenarios.problem import ScenarioProblem

# What an environment may set. No two may set the same.
FIRST_MEANS = "means at the start"
MEANS_OVER_TIME = "means over time"
MEANS_BY_CONTEXT = "means in each context"
READINGS = "readings"
GRAPHS = "graphs"
LOSSES = "losses"
DELAYS = "delays"

_LONGEST_STRETCH = 1024  # rounds
_LARGEST_STRETCH = 2**18  # rounds times actions


class Comparator(Enum):
    """What regret is counted against."""

    EACH_ROUND = "playing each round's best action"
    SO_FAR = "the best fixed action in hindsight"
    OVERALL = "the best fixed action over all rounds"


class Stretch(NamedTuple):
    """Consecutive rounds, a row each."""

    means: Floats  # regret is counted by these
    contexts: Callable[[], Any] | None = None  # gives them, which only learners with features need
    payoffs: Floats = np.zeros((0, 0))  # readings are these, or scatter around them
    outcomes: Floats = np.zeros(0)  # in a scenario


class PayoffTable(NamedTuple):
    """A distribution over rows of payoffs, from which each round draws one."""

    table: Floats
    chances: Floats
    outcomes: Floats | None = None  # of each row, in a scenario whose outcomes are known in full
    censoring: Censoring | None = None  # if a play cuts the outcome off
    cells: Integers | None = None  # in that case, each row's


class Graphs(NamedTuple):
    """Which links each round has: those of a sequence, or random ones."""

    is_shown: bool
    sequence: Mask  # a row per round and a column per link; no rows if the graphs are random
    low: float  # the range of a round's chance of an edge
    high: float
    twins: Integers  # per link: itself, the earlier link whose draw it shares, or ALWAYS


class Sizes(NamedTuple):
    """What a success pays: its action's mean size, times a lognormal factor or one of a list. Each averages 1."""

    means: Floats  # per action
    sigma: float
    factors: Floats  # empty for the lognormal


class Lateness(NamedTuple):
    draw: Callable[[int, Generator], int]  # an action's delay, in rounds
    is_named: bool  # whether a success says which decision it belongs to


ALWAYS = -1
Path = Callable[["World", Generator], Iterator[Stretch]]  # a run's means, a stretch for each of `World.spans`
Step = Callable[[int, int], Stretch]  # from a round's number and the action played, that one round


class Modifier(ABC):
    """What all environments are. One that is built in also has an entry in `catalog.BUILT_IN`."""

    sets: tuple[str, ...] = ()  # the aspects of the world that no other environment may set beside this one
    version: ClassVar[int] = 1
    arrays: ClassVar[tuple[str, ...]] = ()  # the parameters for which a sweep or the command may name a file
    functions: ClassVar[tuple[str, ...]] = ()  # those for which it may name module:function

    @abstractmethod
    def modify(self, world: World) -> World:
        """Apply this environment, or refuse a world in which it has no meaning.

        Args:
            world: As the environments before this one left it.

        Returns:
            The changed world.
        """


@dataclass(frozen=True)
class World:
    """What really happens in the rounds. Payoffs are gains, and arrays per link follow the problem's feedback."""

    problem: Problem
    rounds: int  # the most that a run may ask for
    stated: Feedback | None = None  # what a learner that knows the noise is told; None in a scenario
    sense: Sense = MAXIMIZE
    scenario: Scenario | None = None
    rows: PayoffTable | None = None  # None where a round's payoffs are its means
    from_history: tuple[str, ...] = ()  # the aspects that no environment may set
    comparator: Comparator = Comparator.EACH_ROUND

    modifiers: tuple[Modifier, ...] = ()
    draw_problem: Callable[[Generator], Problem] | None = None  # if each run has its own
    path: Path | None = None  # if the means move
    has_contexts: bool = False  # whether its stretches do
    start_steps: Callable[[Problem, Generator], Step] | None = None  # if a user's code answers each play
    noise: Floats | None = None  # per link: the standard deviation that a reading adds to its payoff
    is_bernoulli: bool = False  # a reading is 1 with its payoff as the chance, or else 0
    sizes: Sizes | None = None  # it is then a size in place of 1, at the chance that keeps its mean
    delivery: Floats | None = None  # per link: the chance that its reading comes
    graphs: Graphs | None = None
    lateness: Lateness | None = None

    def modified_by(self, modifiers: Sequence[Modifier]) -> World:
        world = replace(self, modifiers=tuple(modifiers))
        for modifier in modifiers:
            for aspect in modifier.sets:
                if aspect in self.from_history:
                    raise InputError(
                        f"{type(modifier).__name__} sets the {aspect}, but in this replay the history does. Leave it "
                        "out, or simulate a problem that is made from the history."
                    )
            world = modifier.modify(world)
        return world

    def with_problem(self, problem: Problem) -> World:
        if problem.feedback is self.problem.feedback and problem.bounds == self.problem.bounds:
            return replace(self, problem=problem)
        return world_of(problem, self.rounds).modified_by(self.modifiers)

    @property
    def is_read_whole(self) -> bool:
        """Whether a play shows all the payoffs that it should, as they are."""
        return self.noise is None and self.delivery is None and self.graphs is None and not self.is_bernoulli

    @property
    def told_scenario(self) -> Scenario | None:
        """An outcome would give away readings that were lost or blurred, so then a learner is told only the others."""
        return self.scenario if self.is_read_whole else None

    @property
    def draws_whole_rows(self) -> bool:
        """Whether each round is one of `rows` as it stands, so that its readings can be compared in pairs."""
        return self.rows is not None and self.is_read_whole and self.path is None

    @property
    def is_in_order(self) -> bool:
        """Whether it is a history in its real order."""
        return self.comparator is Comparator.OVERALL

    @property
    def has_fixed_means(self) -> bool:
        """Within a run."""
        return self.path is None and self.start_steps is None

    @property
    def means(self) -> Floats:
        """The problem's, which it must have."""
        self.check_chances(known_means(self.problem))
        return known_means(self.problem)

    @property
    def first_means(self) -> Floats:
        """Where a path starts. In a scenario, a path is that of one number: the mean outcome."""
        if self.rows is None or self.rows.outcomes is None:
            return self.means
        mean = np.atleast_1d(self.rows.chances @ self.rows.outcomes)[:1]
        if self.path and mean[0] <= 0:
            raise InputError(f"The mean outcome is {mean[0]:g}, so no scaling can move it. Give outcomes above 0.")
        return mean

    @property
    def stretch_length(self) -> int:
        return max(1, min(_LONGEST_STRETCH, _LARGEST_STRETCH // len(self.problem.feedback), self.rounds))

    def spans(self) -> Iterator[range]:
        """The rounds of each stretch, counted from 0."""
        for start in range(0, self.rounds, self.stretch_length):
            yield range(start, min(start + self.stretch_length, self.rounds))

    def checked_means(self, given: Any, what: str) -> Floats:
        """A user's rows of means, by position."""
        if self.scenario:
            rows = checked_numbers(given, what)
            if rows.shape[1:] != (1,) or rows.min() < 0:
                raise InputError(
                    "In a scenario the levels' means follow from the outcomes. Give as each row of means one number, "
                    "of 0 or more: the mean outcome."
                )
            return rows
        rows = payoff_columns(given, self.problem.feedback, what)
        bounds = self.problem.bounds
        if bounds and not bounds[0] <= rows.min() <= rows.max() <= bounds[1]:
            raise InputError(
                f"The {what} range from {rows.min():g} to {rows.max():g}, past the bounds {bounds}. Widen those."
            )
        return rows

    def check_chances(self, means: Floats) -> None:
        if not self.is_bernoulli:
            return
        chances = means / self.sizes.means if self.sizes else means
        outside = means[(chances < 0) | (chances > 1)]
        if len(outside) and self.sizes:
            raise InputError(
                f"A mean is {outside[0]:g}, but revenue has means from 0 to the size of a purchase. Give a larger size."
            )
        if len(outside):
            raise InputError(f"A mean is {outside[0]:g}, but Bernoulli payoffs have means from 0 to 1. Rescale them.")

    def check_has_no_scenario(self, modifier: Modifier) -> None:
        if self.scenario:
            raise InputError(
                f"{type(modifier).__name__} makes up every payoff, so the scenario would play no part. Leave it out, "
                "or give a plain problem."
            )


def world_of(problem: Problem, rounds: int) -> World:
    """The paper's Gaussian model, or a scenario with the distribution of its outcomes."""
    if isinstance(problem, ScenarioProblem):
        return World(problem, rounds, scenario=problem.scenario, rows=_rows_of(problem))
    if isinstance(problem, Scenario):
        raise InputError("A scenario needs the distribution of its outcomes. Give ScenarioProblem(scenario, outcomes).")
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a Problem, not {type(problem).__name__}. Use Problem(means, feedback).")
    feedback = known_noise(problem.feedback)
    return World(problem, rounds, stated=feedback, noise=matrix_of(feedback).sigma)


def _rows_of(problem: ScenarioProblem) -> PayoffTable:
    rows = PayoffTable(problem.scenario.payoffs(problem.outcomes), problem.chances, problem.outcomes)
    numbers = problem.outcomes.reshape(len(problem.outcomes), -1)
    parts = censorings_of(problem.scenario, MAXIMIZE)
    if not parts or not parts[0].is_cut_off or numbers[:, 1:].any():
        return rows
    return rows._replace(censoring=parts[0], cells=parts[0].cells_of(parts[0].direction * numbers[:, 0]))


def constant_path(world: World, rng: Generator) -> Iterator[Stretch]:
    for span in world.spans():
        yield Stretch(np.tile(world.first_means, (len(span), 1)))


class Episode:
    """What one run meets. No policy changes it, so all meet the same."""

    def __init__(self, world: World, seed: int, run: int) -> None:
        self.seed = seed
        self.run = run
        self.world = world.with_problem(world.draw_problem(self._rng)) if world.draw_problem else world

    def steps(self) -> Step | None:
        """Starts the user's code, if there is any."""
        return self.world.start_steps(self.world.problem, self._rng) if self.world.start_steps else None

    def stretches(self) -> Iterator[Stretch]:
        world = self.world
        for stretch in (world.path or constant_path)(world, self._rng):
            drawn = self._with_payoffs(stretch)
            world.check_chances(drawn.payoffs)
            yield drawn

    def _with_payoffs(self, stretch: Stretch) -> Stretch:
        """Rows of payoffs are shifted to the path's means. Outcomes are scaled to them, which keeps their sign."""
        world = self.world
        rows = world.rows
        if rows is None:
            return stretch._replace(payoffs=stretch.means)
        drawn = self._rng.choice(len(rows.chances), len(stretch.means), p=rows.chances)
        if world.scenario is None or rows.outcomes is None:
            return stretch._replace(payoffs=rows.table[drawn] + (stretch.means - world.means))

        scales = stretch.means[:, 0] / world.first_means[0] if world.path else np.ones(len(drawn))
        outcomes = (rows.outcomes[drawn].T * scales).T
        distinct, which = np.unique(scales, return_inverse=True)
        means = np.array([rows.chances @ world.scenario.payoffs(scale * rows.outcomes) for scale in distinct])
        return Stretch(means[which], stretch.contexts, world.scenario.payoffs(outcomes), outcomes)

    @cached_property
    def _rng(self) -> Generator:
        return np.random.default_rng(np.random.SeedSequence(self.seed, spawn_key=(self.run, 0)))
