"""All that a learner knows, and the one transition: `State.apply` takes a `Round` to the next state."""

from collections.abc import Callable, Iterable
from functools import cached_property

import numpy as np
from numpy.random import Generator

from sidebandit.errors import InputError
from sidebandit.estimation.intervals import Estimates, estimate
from sidebandit.learning import kernels
from sidebandit.learning.answers import Reader
from sidebandit.learning.definition import Definition
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Mask
from sidebandit.model.block import empty_block
from sidebandit.model.feedback import matrix_of
from sidebandit.model.round import NO_ACTION, Round
from sidebandit.policies.contract import compiled_part, hand_back


class State:
    """The evidence, the pending plays and the policy's own state. `Learner` and `Experiment` each hold one."""

    def __init__(self, definition: Definition) -> None:
        self.definition, self.reader, self.names = definition, Reader(definition), matrix_of(definition.feedback).names
        self.actions, self.policy = self.names.names, definition.prepared.policy
        self.view = definition.prepared.view_for(definition.horizon)
        self.retired = np.zeros(len(self.actions), bool)
        self._seen, self._values = np.zeros(len(self.actions), np.int64), np.zeros(len(self.actions))
        # A memoryview reads and writes one number several times faster than an array does.
        self.pending, self._seen_slots, self._value_slots = self.view.pending.data, self._seen.data, self._values.data
        self.restart(np.random.default_rng(definition.seed))

    def restart(self, rng: Generator) -> None:
        """Let the policy start afresh from the evidence."""
        self.view.available[:], self.view.looks[:], self.offers_all = ~self.retired, 0, True
        self.rng, self.policy_state, self.block = rng, self.policy.start(self.view), empty_block(len(self.actions))
        vars(self).pop("_next_play", None)

    def ask(self, available: Mask | None = None) -> int:
        """The next play, which is pending from now on."""
        if available is not None or not self.offers_all:
            offered, self.offers_all = ~self.retired if available is None else available, available is None
            if not np.array_equal(offered, self.view.available):
                self.view.available[:], self.block.size[0] = offered, 0
        while (action := self._next_play()) < 0:
            hand_back(self.policy, self.view, self.policy_state, self.block, self.rng)
        return action

    def count_decision(self, action: int) -> None:
        """Count a decision that the policy did not make here: one from a log, or a user's own (NO_ACTION)."""
        self.view.clock[0] += 1
        if action != NO_ACTION:
            self.pending[action] += 1

    def apply(self, round_: Round, times: int = 1) -> None:
        """Take in a round; history may come several times over."""
        asked, played, readings, _, is_history = round_
        if asked != NO_ACTION:
            self.pending[asked] -= 1
        if asked != played or asked == NO_ACTION:
            self.block.size[0] = 0  # the rest of the block was planned without this
        if played == NO_ACTION:
            return
        if isinstance(readings, dict):
            for slot, (seen, value) in enumerate(readings.items()):
                self._seen_slots[slot], self._value_slots[slot] = seen, value  # type: ignore[call-overload]
            self._record(played, len(readings), times, is_history)
        else:
            self._values[:] = readings
            self._record(played, kernels.WHOLE_ROW, times, is_history)

    def estimates(self, confidence: float) -> Estimates:
        scenario = self.definition.scenario
        levels = np.array(scenario.levels, float) if scenario else None
        return estimate(self.view.evidence, levels, ~self.retired, confidence).converted(self.definition.sense)

    def mask(self, available: Iterable[Name] | None) -> Mask | None:
        """The checked form of a user's list of available actions."""
        if available is None:
            return None
        if isinstance(available, str) or not isinstance(available, Iterable):
            raise InputError(f"available is {available!r}. Give a list of actions.")
        mask = np.zeros(len(self.actions), bool)
        mask[[self.names.position(name) for name in available]] = True
        if not (mask := mask & ~self.retired).any():
            raise InputError("No action is available. Give at least one that is not retired.")
        return mask

    def check_retirement(self, action: Name) -> int:
        position = self.names.position(action)
        if self.retired.sum() - self.retired[position] == len(self.actions) - 1:
            raise InputError(f"Action {action!r} is the last one left. Add another before you retire it.")
        return position

    def retired_position(self, name: Name) -> int | None:
        position = self.names.find(name)
        return position if position is not None and self.retired[position] else None

    @cached_property
    def _next_play(self) -> Callable[[], int]:
        from sidebandit.jit.compiler import bind  # only now, so that looking at estimates needs no compiler

        rule, state = compiled_part(self.policy, self.policy_state)
        return bind(kernels.next_play_of(rule), self.view, state, self.block, self.rng)

    @cached_property
    def _record(self) -> Callable[[int, int, int, bool], None]:
        from sidebandit.jit.compiler import bind

        return bind(kernels.record, self.view, self._seen, self._values, self.definition.sense.sign)
