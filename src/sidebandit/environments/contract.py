"""What an environment of one's own is."""

from dataclasses import replace
from functools import partial
from typing import Any, ClassVar

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sidebandit.environments.world import (
    MEANS_BY_CONTEXT,
    MEANS_OVER_TIME,
    READINGS,
    Comparator,
    Modifier,
    Step,
    Stretch,
    World,
)
from sidebandit.errors import LARGEST, InputError, shown
from sidebandit.model.problem import Problem


class Environment(Modifier):
    """Payoffs from your own code, which is called once a round. Subclass it and write `step`.

    One object serves many runs at once, so it holds parameters only. What a run must remember goes in the state
    that `start` returns.

    Attributes:
        dynamic_regret: Count the regret against each round's best action, not the best fixed one in hindsight.
        version: Raise it when the behaviour changes, so that a sweep does not add to the results of the old one.

    >>> class HeavyTails(Environment):
    ...     def step(self, problem, t, action, rng):
    ...         return problem.means, problem.means + rng.standard_t(3, len(problem.means))
    """

    dynamic_regret: ClassVar[bool] = False
    sets = (MEANS_OVER_TIME, MEANS_BY_CONTEXT, READINGS)

    def start(self, problem: Problem, rng: Generator) -> Any:
        """Begin a run.

        Args:
            problem: The one given to `simulate`, or the one that a `FreshProblem` drew for this run.
            rng: The only source of chance to draw from.

        Returns:
            The run's state, of any type; by default, the problem.
        """
        return problem

    def step(self, state: Any, t: int, action: int, rng: Generator) -> tuple[ArrayLike, ArrayLike]:
        """Answer one round.

        Args:
            state: What `start` returned.
            t: The round, from 1.
            action: The position of the action that is played.
            rng: The only source of chance to draw from.

        Returns:
            The means, by which regret is counted, and the readings: one of each per action. The policy gets the
            readings of the actions that the played one sees. NaN is a reading that does not come.
        """
        raise NotImplementedError(f"{type(self).__name__} must define step(self, state, t, action, rng).")

    def modify(self, world: World) -> World:
        world.check_has_no_scenario(self)
        comparator = Comparator.EACH_ROUND if self.dynamic_regret else Comparator.SO_FAR
        return replace(world, start_steps=partial(_start_steps, self), noise=None, comparator=comparator)


def _start_steps(environment: Environment, problem: Problem, rng: Generator) -> Step:
    state = environment.start(problem, rng)
    size = len(problem.feedback)

    def step(t: int, action: int) -> Stretch:
        answer = environment.step(state, t, action, rng)
        try:
            both = np.array(answer, float)
        except (TypeError, ValueError):
            both = np.zeros(0)
        if both.shape != (2, size) or not abs(both[0]).max() <= LARGEST or (abs(both[1]) > LARGEST).any():
            raise InputError(
                f"In round {t:,}, {type(environment).__name__}.step returned {shown(answer)}. Return (means, "
                f"readings): {size} finite numbers each, or NaN for a reading that does not come."
            )
        return Stretch(both[:1], None, both[1:])

    return step
