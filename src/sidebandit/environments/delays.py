"""Answers that come late."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator
from numpy.typing import ArrayLike

from sidebandit.environments.world import DELAYS, Lateness, Modifier, World
from sidebandit.errors import LONGEST_HORIZON, InputError, between, flag, one_of, shown
from sidebandit.model.arrays import as_floats

_LAWS = ("exponential", "constant", "lognormal")


@dataclass(frozen=True, eq=False)
class Delays(Modifier):
    """A success, which is any reading but 0, is told some rounds after its play.

    A policy with a `window` is told nothing else. One without is told a round of zeros at once, and any other round
    after the played action's delay.

    Args:
        mean: The mean delay in rounds: one number, or one for each action.
        law: "exponential", "constant" or "lognormal".
        sigma: For the lognormal law, the standard deviation of the delay's logarithm.
        named: Whether a policy with a window is told which decision a success belongs to.
    """

    mean: ArrayLike
    law: str = "exponential"
    sigma: float = 1.0
    named: bool = False

    sets = (DELAYS,)
    arrays = ("mean",)

    def __post_init__(self) -> None:
        means = as_floats(self.mean, "The mean delay")
        if not ((means >= 0) & (means <= LONGEST_HORIZON)).all():
            raise InputError(f"The mean delay is {shown(self.mean)}. Give a finite number of rounds, of 0 or more.")
        one_of(self.law, "law of delays", _LAWS)
        between(self.sigma, "sigma", high=10)
        flag(self.named, "named")

    def modify(self, world: World) -> World:
        if world.scenario and world.rows is not None and world.rows.outcomes is None:
            raise InputError(
                "A resampled history in a scenario has no whole outcomes to hold back. Replay it in its order, with "
                "drift, or simulate a ScenarioProblem."
            )
        size = len(world.problem.feedback)
        given = as_floats(self.mean, "The mean delay").ravel()
        if len(given) not in (1, size):
            raise InputError(f"There are {len(given):,} mean delays. Give one, or one for each of {size:,} actions.")
        means = np.broadcast_to(given, size).tolist()

        def draw(action: int, rng: Generator) -> int:
            return round(float(means[action]) * self._factor(rng))

        return replace(world, lateness=Lateness(draw, bool(self.named)))

    def _factor(self, rng: Generator) -> float:
        """It averages 1."""
        if self.law == "lognormal":
            return rng.lognormal(-(self.sigma**2) / 2, self.sigma)
        return rng.standard_exponential() if self.law == "exponential" else 1.0
