"""An experiment's state as a function of its log. Live calls and a rebuild go through the same steps."""

import hashlib
import json
import sys
from collections.abc import Iterable
from typing import Any

import numpy as np

from sidebandit.learning.definition import Definition
from sidebandit.learning.state import Agent
from sidebandit.live.events import RESTARTS, Event, answer_of

COUNTERS = "events", "defined_at", "asked", "told", "expired"


class State:
    def __init__(self, definition: Definition) -> None:
        self.agent = Agent(definition)
        self.events = self.defined_at = self.asked = self.told = self.expired = 0
        self._index_arrays()

    @property
    def pending(self) -> int:
        return self.asked - self.told - self.expired

    def counters(self) -> dict[str, int]:
        return {name: getattr(self, name) for name in COUNTERS}

    def decide(self, available: list[Any] | None) -> Event:
        agent = self.agent
        data: dict[str, Any] = {"action": agent.actions[agent.ask(agent.mask(available))]}
        self.events, self.asked = self.events + 1, self.asked + 1
        return Event(self.events, "ask", self.asked, data if available is None else data | {"available": available})

    def apply(self, event: Event) -> None:
        """Take in an event without consulting the policy. After one of RESTARTS, call `restart`."""
        agent, data, played = self.agent, event.data, -1
        if event.kind in ("tell", "observe"):
            played, readings, _ = agent.reader.read(*answer_of(data))
            if played >= 0:
                agent.player.record(played, readings, is_play=event.kind == "tell")
        if "asked" in data:
            agent.close(agent.position(data["asked"]), played)
        elif event.kind in ("tell", "observe"):
            agent.player.drop_block()
        elif event.kind == "ask":
            agent.player.pending[agent.position(data["action"])] += 1
            agent.player.clock[0] += 1
        elif event.kind in ("retire", "restore"):
            agent.retired[agent.position(data["action"])] = event.kind == "retire"
        self.asked, self.told = self.asked + (event.kind == "ask"), self.told + (event.kind == "tell")
        self.expired += (event.kind == "expire") - (event.kind == "tell" and "asked" not in data)
        self.events, self.defined_at = event.number, event.number if "definition" in data else self.defined_at

    def restart(self) -> None:
        self.agent.restart(np.random.default_rng([self.agent.definition.seed, self.events]))
        self._index_arrays()

    def memory(self) -> bytes:
        """The arrays' bytes, behind a digest of their layout and of the policy that wrote them."""
        rng = json.dumps(self.agent.player.rng.bit_generator.state).encode()
        return b"".join([self._layout, *map(np.ndarray.tobytes, self._arrays), rng])

    def recall(self, counters: dict[str, int], memory: bytes) -> bool:
        """False if the memory is not in this release's form, and so must be rebuilt from the log."""
        if not memory.startswith(self._layout):
            return False
        offset = len(self._layout)
        for array in self._arrays:
            array[...] = np.frombuffer(memory, array.dtype, array.size, offset).reshape(array.shape)
            offset += array.nbytes
        self.agent.player.rng.bit_generator.state = json.loads(memory[offset:])
        self.agent.resume()
        vars(self).update(counters)
        return True

    def _index_arrays(self) -> None:
        arrays, policy = self.agent.arrays(), self.agent.definition.policy
        shapes = [(name, array.dtype.name, array.shape) for name, array in arrays.items()]
        self._arrays = list(arrays.values())
        self._layout = hashlib.sha256(
            json.dumps([policy.name, policy.version, sys.byteorder, shapes]).encode()
        ).digest()[:16]


def rebuilt(
    definition: Definition, log: Iterable[Event], restarts: list[Event], policy_from: int | None
) -> State | None:
    """The state after the whole log. The policy is played again after event `policy_from`; None if it then differs.

    With `policy_from` None, the caller is about to restart the policy, and only the evidence matters.
    """
    state, corrections = State(definition), {each.decision: each.data for each in restarts if each.kind == "correct"}
    for event in log:
        if event.kind == "tell" and event.decision in corrections:
            event = event._replace(data=event.data | corrections[event.decision])
        if event.kind == "ask" and policy_from is not None and event.number > policy_from:
            if state.decide(event.data.get("available")).data["action"] != event.data["action"]:
                return None
        else:
            state.apply(event)
        if event.kind in RESTARTS and event.number == policy_from:
            state.restart()
    return state
