"""When a run ends: at a horizon, or once the best action is settled."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Integers

_CHECKPOINTS = 64  # evenly spaced, and as many again spaced by ratio
_LOOK_EVERY = 100  # the rule is checked whenever the rounds have grown by one part in so many


class Goal(NamedTuple):
    """What the stopping rule of `Learner.status` is asked for."""

    confidence: float
    tolerance: float


@dataclass(frozen=True)
class Stop:
    rounds: int  # the most that a run plays
    goal: Goal | None = None  # it ends sooner if this is met

    @property
    def horizon(self) -> int | None:
        """What the policies are told."""
        return None if self.goal else self.rounds

    def looks(self) -> Iterator[int]:
        """The rounds after which a run may end."""
        look = 1 if self.goal else self.rounds
        while look < self.rounds:
            yield look
            look += 1 + look // _LOOK_EVERY
        yield self.rounds

    @cached_property
    def checkpoints(self) -> Integers:
        """The rounds at which the regret is noted."""
        if self.goal:
            return np.array([self.rounds])
        spaced = np.r_[np.linspace(1, self.rounds, _CHECKPOINTS), np.geomspace(1, self.rounds, _CHECKPOINTS)]
        return np.unique(spaced.round().astype(np.int64).clip(1, self.rounds))
