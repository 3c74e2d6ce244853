"""The one serialiser of a state: named arrays and the generator, as text for a file or as bytes for a database.

The names and their order are part of both formats. They are frozen, whatever the code calls the arrays.
"""

import hashlib
import io
import json
import sys
import zipfile
from collections.abc import Mapping
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidebandit.errors import InputError
from sidebandit.estimation.context.upgrade import upgraded
from sidebandit.estimation.outcomes.life_table import LifeTable
from sidebandit.estimation.outcomes.tally import Tally
from sidebandit.estimation.pending import Backlog, blank_backlog
from sidebandit.learning.state import State
from sidebandit.model.arrays import from_text, to_text
from sidebandit.policies.contract import CompiledPolicy

Arrays = dict[str, NDArray[Any]]


def to_document(state: State) -> dict[str, Any]:
    return {
        "arrays": {name: to_text(array) for name, array in arrays_of(state).items()},
        "rng": _rng_text(state, True),
        "model": {name: _entry(array) for name, array in state.model.arrays().items()},
    }


def has_life_table(document: dict[str, Any]) -> bool:
    """Version 1 of the saved learner has none."""
    return "life.events" in document["arrays"]


def fill_from_document(state: State, document: dict[str, Any], is_same_policy: bool) -> None:
    """Another policy, or another version of it, starts afresh from the evidence."""

    def fill(arrays: Arrays) -> None:
        for name, array in arrays.items():
            if array.size == 0 or (
                name.startswith(("life.", "audit.", "view.last", "backlog.")) and name not in document["arrays"]
            ):
                continue
            values = from_text(document["arrays"].get(name, ""), array.dtype)
            if values.size != array.size:
                raise InputError(f"The saved {name} does not fit this policy. Load it with the policy that saved it.")
            array[...] = values.reshape(array.shape)

    state.rng.bit_generator.state = json.loads(document["rng"])
    fill(_evidence_arrays(state) | _audits(state)[-1] | _backlog_arrays(state.backlog))
    if model := document.get("model", {}).items():  # before version 3 there is none, and the watch starts from here
        state.model.restore(upgraded({name: _array(entry) for name, entry in model}))
    state.restart(state.rng)
    if is_same_policy:
        fill(arrays_of(state))
        state.offers_all = False


def to_bytes(state: State, has_backlog: bool = True) -> bytes:
    """The arrays' bytes, behind a digest of their layout and of the policy that wrote them. Without the model."""
    arrays = arrays_of(state, has_backlog)
    parts = [_layout(state, arrays), *map(np.ndarray.tobytes, arrays.values())]
    for tally in state.distribution.tallies() if state.distribution else ():
        parts += [
            np.array([tally.exact.size, tally.limits.size], np.int64).tobytes(),
            tally.exact.tobytes(),
            tally.limits.tobytes(),
        ]
    return b"".join([*parts, _rng_text(state, False).encode()])


def fill_from_bytes(state: State, content: bytes) -> bool:
    """False, with nothing changed, if the bytes are in another layout."""
    others, audits = _evidence_arrays(state) | _policy_arrays(state), _audits(state)
    for backlog, audit in product((_backlog_arrays(state.backlog), {}), (audits[1], audits[2], audits[0])):
        if content.startswith(layout := _layout(state, arrays := others | audit | backlog)):
            break
    else:
        return False
    if not backlog:  # up to release 0.2 there was none, and it starts from here
        for array, blank in zip(state.backlog, blank_backlog(len(state.actions)), strict=True):
            array[...] = blank
    stream, has_misses = io.BytesIO(content[len(layout) :]), state.view.evidence.audit.misses.any()
    for array in audits[2 if has_misses else 1].values():
        array[...] = 0

    def take(dtype: Any, size: int) -> NDArray[Any]:
        return np.frombuffer(stream.read(size * np.dtype(dtype).itemsize), dtype)

    for array in arrays.values():
        array[...] = take(array.dtype, array.size).reshape(array.shape)
    if state.distribution:
        tallies = [Tally() for _ in state.distribution.parts]
        for tally in tallies:
            exact, limits = (take(np.float64, size) for size in take(np.int64, 2))
            tally.exact, tally.limits = exact.reshape(-1, 2), limits.reshape(-1, 5)
        state.distribution.restore(tallies)
    state.rng.bit_generator.state, state.offers_all = json.load(stream), False
    return True


def model_to_bytes(state: State) -> bytes:
    """NumPy's own archive, since a model's arrays change their shapes."""
    arrays: dict[str, Any] = state.model.arrays()
    np.savez(stream := io.BytesIO(), **arrays)
    return stream.getvalue()


def fill_model(state: State, content: bytes) -> bool:
    """False if the bytes are damaged, or of another model. The state is then of no use."""
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as arrays:
            state.model.restore(dict(arrays))
    except (zipfile.BadZipFile, EOFError, KeyError, ValueError):
        return False
    return True


def arrays_of(state: State, has_backlog: bool = True) -> Arrays:
    audit = _audits(state)[2 if state.view.evidence.audit.misses.any() else 1]
    backlog = _backlog_arrays(state.backlog) if has_backlog else {}
    return _evidence_arrays(state) | _policy_arrays(state) | audit | backlog


def _entry(array: NDArray[Any]) -> dict[str, Any]:
    """With its order in memory, on which the rounding of matrix products depends."""
    order = "F" if np.isfortran(array) else "C"
    return {"type": array.dtype.name, "shape": list(array.shape), "order": order, "values": to_text(array)}


def _array(entry: dict[str, Any]) -> NDArray[Any]:
    return np.asarray(from_text(entry["values"], entry["type"]).reshape(entry["shape"]), order=entry["order"])


def _audits(state: State) -> tuple[Arrays, Arrays, Arrays]:
    """The audit as release 0.1 stored it; while no reading has gone missing; and whole, with a number per link."""
    audit = state.view.evidence.audit
    noise = {"audit.squares": audit.squares, "audit.freedom": audit.freedom} if len(audit.squares) else {}
    return {}, noise, noise | {"audit.missed": audit.missed, "audit.misses": audit.misses}


def _evidence_arrays(state: State) -> Arrays:
    view, evidence = state.view, state.view.evidence
    last_round = {"view.last_played": view.last_played} if len(view.last_played) else {}
    return (
        {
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
        | last_round
        | (_life_arrays(evidence.life) if state.distribution else {})
    )


def _backlog_arrays(backlog: Backlog) -> Arrays:
    return {"backlog.answers": backlog.answers, "backlog.floors": backlog.floors, "backlog.extent": backlog.extent}


def _life_arrays(life: LifeTable) -> Arrays:
    return {
        "life.in_use": life.in_use,
        "life.is_ahead": life.is_ahead,
        "life.at_risk": life.at_risk,
        "life.events": life.events,
        "life.sums": life.sums,
        "life.tried": life.tried,
        "life.passed": life.passed,
        "life.hidden": life.hidden,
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
