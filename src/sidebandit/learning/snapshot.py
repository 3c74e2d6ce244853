"""A state in a container. The estimator names its own arrays; the policy's and the generator are added here.

Stored names never follow a rename in the code.
"""

import json
from collections.abc import Mapping

import numpy as np

from sidebandit.learning.container import Arrays, Container
from sidebandit.learning.state import State
from sidebandit.policies.contract import CompiledPolicy

MODEL = "model."  # begins the names of the estimator's model, which may take megabytes


def take(state: State, *, with_model: bool = True) -> Container:
    """Its arrays are the state's own, not copies."""
    policy = state.definition.policy
    # The generator is text, since its 128-bit integers would not survive every JSON tool.
    values = {"policy": [policy.name, policy.version], "rng": json.dumps(state.rng.bit_generator.state)}
    arrays = state.arrays() | _policy_arrays(state)
    if with_model:
        arrays |= {MODEL + name: array for name, array in state.estimator.model_arrays().items()}
    return Container(values, arrays)


def restore(state: State, container: Container) -> bool:
    """Go on from what `take` gave, but for the model. True if the policy goes on too.

    Another policy, or another version of it, starts afresh from the evidence. Arrays that do not fit raise KeyError or
    ValueError, and the state is then of no use.
    """
    state.restore(container.arrays)
    state.rng.bit_generator.state = json.loads(container.values["rng"])
    policy = state.definition.policy
    if container.values["policy"] != [policy.name, policy.version]:
        state.restart(state.rng)
        return False
    for name, array in _policy_arrays(state).items():
        stored = container.arrays[name]
        if stored.shape != array.shape or (stored.dtype != array.dtype and stored.dtype.str != array.dtype.str):
            raise ValueError(name)
        array[...] = stored.view(array.dtype)  # the fields of a structured type are not stored
    state.offers_all = False
    return True


def restore_model(state: State, container: Container) -> None:
    model = {name.removeprefix(MODEL): array for name, array in container.arrays.items() if name.startswith(MODEL)}
    state.estimator.restore_model(model)


def _policy_arrays(state: State) -> Arrays:
    """What is nested more deeply in a policy's state is scratch space, and is not kept."""
    block = state.block
    own = state.policy_state
    members = own if isinstance(own, Mapping) else own._asdict() if hasattr(own, "_asdict") else {}
    kept = {name: value for name, value in members.items() if isinstance(value, np.ndarray)}
    if isinstance(state.policy, CompiledPolicy) and type(own).__module__.startswith("sidebandit."):
        kept = dict(zip(state.policy.stored_names, kept.values(), strict=True))
    return {
        "block.actions": block.actions,
        "block.counts": block.counts,
        "block.done": block.done,
        "block.slots": block.slots,
        "block.size": block.size,
    } | {f"policy.{name}": array for name, array in kept.items()}
