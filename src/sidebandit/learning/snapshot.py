"""The one serialiser of a state: named arrays and the generator, as text for a file or as bytes for a database.

The names and their order are part of both formats. They are frozen, whatever the code calls the arrays.
"""

import hashlib
import json
import sys
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidebandit.errors import InputError
from sidebandit.learning.state import State
from sidebandit.model.arrays import from_text, to_text
from sidebandit.policies.contract import CompiledPolicy

Arrays = dict[str, NDArray[Any]]


def to_document(state: State) -> dict[str, Any]:
    return {"arrays": {name: to_text(array) for name, array in arrays_of(state).items()}, "rng": _rng_text(state, True)}


def fill_from_document(state: State, document: dict[str, Any], is_same_policy: bool) -> None:
    """Another policy, or another version of it, starts afresh from the evidence."""

    def fill(arrays: Arrays) -> None:
        for name, array in arrays.items():
            values = from_text(document["arrays"].get(name, ""), array.dtype)
            if values.size != array.size:
                raise InputError(f"The saved {name} does not fit this policy. Load it with the policy that saved it.")
            array[...] = values.reshape(array.shape)

    state.rng.bit_generator.state = json.loads(document["rng"])
    fill(_evidence_arrays(state))
    state.restart(state.rng)
    if is_same_policy:
        fill(arrays_of(state))
        state.offers_all = False


def to_bytes(state: State) -> bytes:
    """The arrays' bytes, behind a digest of their layout and of the policy that wrote them."""
    arrays = arrays_of(state)
    return b"".join(
        [_layout(state, arrays), *map(np.ndarray.tobytes, arrays.values()), _rng_text(state, False).encode()]
    )


def fill_from_bytes(state: State, content: bytes) -> bool:
    """False, with nothing changed, if the bytes are in another layout."""
    arrays = arrays_of(state)
    if not content.startswith(layout := _layout(state, arrays)):
        return False
    offset = len(layout)
    for array in arrays.values():
        array[...] = np.frombuffer(content, array.dtype, array.size, offset).reshape(array.shape)
        offset += array.nbytes
    state.rng.bit_generator.state, state.offers_all = json.loads(content[offset:]), False
    return True


def arrays_of(state: State) -> Arrays:
    return _evidence_arrays(state) | _policy_arrays(state)


def _evidence_arrays(state: State) -> Arrays:
    view, evidence = state.view, state.view.evidence
    return {
        "retired": state.retired,
        "view.pending": view.pending,
        "view.looks": view.looks,
        "view.available": view.available,
        "view.clock": view.clock,
        "evidence.plays": evidence.plays,
        "evidence.estimates": evidence.estimates,
        "evidence.errors": evidence.errors,
        "evidence.counts": evidence.counts,
        "evidence.noise": evidence.noise,
        "evidence.unread": evidence.unread,
        "evidence.latest": evidence.latest,
        "spread.scatter": evidence.learnt.sum_of_squares,
        "spread.spans": evidence.learnt.spans,
        "spread.extent": evidence.learnt.extent,
        "pairs.counts": evidence.pairs.counts,
        "pairs.means": evidence.pairs.means,
        "pairs.scatter": evidence.pairs.sum_of_squares,
    }


def _policy_arrays(state: State) -> Arrays:
    """What is nested more deeply in a policy's state is scratch space, and is not kept."""
    block, own = state.block, state.policy_state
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


def _rng_text(state: State, is_sorted: bool) -> str:
    """As text, since the generator's 128-bit integers would not survive every JSON tool."""
    return json.dumps(state.rng.bit_generator.state, sort_keys=is_sorted)


def _layout(state: State, arrays: Arrays) -> bytes:
    policy = state.definition.policy
    return _digest(policy.name, policy.version, tuple((name, each.dtype, each.shape) for name, each in arrays.items()))


@lru_cache(maxsize=256)
def _digest(policy: str, version: int, arrays: tuple[tuple[str, np.dtype[Any], tuple[int, ...]], ...]) -> bytes:
    shapes = [(name, dtype.name, shape) for name, dtype, shape in arrays]
    return hashlib.sha256(json.dumps([policy, version, sys.byteorder, shapes]).encode()).digest()[:16]
