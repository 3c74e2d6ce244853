"""The state behind `Learner` and `Experiment`: a player that goes by names, and whose actions can change."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from sidebandit.errors import InputError
from sidebandit.estimation.intervals import Estimates, estimate
from sidebandit.learning.answers import Reader
from sidebandit.learning.definition import Definition
from sidebandit.learning.player import Player
from sidebandit.learning.snapshot import Arrays, policy_arrays, view_arrays
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Mask
from sidebandit.model.feedback import matrix_of


class Agent:
    def __init__(self, definition: Definition) -> None:
        self.definition, self.reader = definition, Reader(definition)
        self.actions, self.position = definition.feedback.actions, matrix_of(definition.feedback).names.position
        self.view = definition.prepared.view_for(definition.horizon)
        self.retired = np.zeros(len(self.actions), bool)
        self.restart(np.random.default_rng(definition.seed))

    def restart(self, rng: np.random.Generator) -> None:
        """Let the policy start afresh from the evidence."""
        self.view.available[:], self.view.looks[:], self._offers_all = ~self.retired, 0, True
        self.player = Player(self.definition.prepared.policy, self.view, rng)

    def ask(self, available: Mask | None) -> int:
        if available is not None or not self._offers_all:
            self.player.offer(~self.retired if available is None else available)
            self._offers_all = available is None
        return self.player.ask()

    def mask(self, available: Iterable[Name] | None) -> Mask | None:
        if available is None:
            return None
        if isinstance(available, str) or not isinstance(available, Iterable):
            raise InputError(f"available is {available!r}. Give a list of actions.")
        mask = np.zeros(len(self.actions), bool)
        mask[[self.position(name) for name in available]] = True
        if not (mask := mask & ~self.retired).any():
            raise InputError("No action is available. Give at least one that is not retired.")
        return mask

    def close(self, asked: int, played: int) -> None:
        """End a pending play. If something else was played in its place, the rest of the block is void."""
        self.player.pending[asked] -= 1
        if played != asked:
            self.player.drop_block()

    def observe(self, played: int, readings: Any, times: int = 1, is_play: bool = False) -> None:
        """Take in what the block did not plan for. History is evidence, but is not counted among the plays."""
        if played >= 0:
            self.player.record(played, readings, times, is_play)
        self.player.drop_block()

    def check_retirement(self, action: Name) -> int:
        position = self.position(action)
        if self.retired.sum() - self.retired[position] == len(self.actions) - 1:
            raise InputError(f"Action {action!r} is the last one left. Add another before you retire it.")
        return position

    def retired_position(self, name: Name) -> int | None:
        position = matrix_of(self.definition.feedback).names.find(name)
        return position if position is not None and self.retired[position] else None

    def estimates(self, confidence: float) -> Estimates:
        return estimate(self.view.evidence, self.definition, ~self.retired, confidence)

    def arrays(self) -> Arrays:
        return {"retired": self.retired} | view_arrays(self.view) | policy_arrays(self.player)

    def resume(self) -> None:
        """Call after the arrays were filled from storage."""
        self._offers_all = False
