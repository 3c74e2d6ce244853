"""A learner's file: JSON, with a format version and a checksum. It holds data, never code."""

import hashlib
import json
from collections import Counter
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike, naming, read_document, write_atomically
from sidebandit.learning.answers import Outcome
from sidebandit.learning.definition import from_document
from sidebandit.learning.snapshot import Arrays, policy_arrays, view_arrays
from sidebandit.learning.state import Agent
from sidebandit.model.arrays import from_text, to_text
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

FORMAT_VERSION = 1
_MOST_BYTES = 2_000_000_000  # the largest feedback takes 800 MB
Restored = tuple[Agent, set[str], Counter[Outcome]]


class LearnerFile(BaseModel):
    version: Literal[1]
    checksum: str
    learner: dict[str, Any]


def snapshot(agent: Agent, keys: set[str], outcomes: Counter[Outcome]) -> dict[str, Any]:
    rows = [[times, played, *np.atleast_1d(outcome)] for (played, outcome), times in outcomes.items()]
    return {
        "definition": agent.definition.document(),
        "arrays": {name: to_text(array) for name, array in agent.arrays().items()},
        "rng": _as_text(agent.player.rng.bit_generator.state),
        "keys": sorted(keys),
        "outcomes": {"count": len(rows), "rows": to_text(np.array(rows, float))},
    }


def restore(stored: dict[str, Any], policy: str | Policy | None, scenario: Scenario | None) -> Restored:
    """If the policy is not the one that was saved, or not that version, it starts afresh from the evidence."""
    agent = Agent(from_document(stored["definition"], policy, scenario))
    rng, known = agent.player.rng, {"retired": agent.retired} | view_arrays(agent.view)
    rng.bit_generator.state = json.loads(stored["rng"])
    _fill(known, stored["arrays"])
    agent.restart(rng)
    now = agent.definition.document()["policy"]
    if all(now[key] == stored["definition"]["policy"][key] for key in ("name", "version")):
        _fill(known | policy_arrays(agent.player), stored["arrays"])
        agent.resume()
    count, outcomes = stored["outcomes"]["count"], Counter[Outcome]()
    is_tuple = agent.definition.scenario is not None and agent.definition.scenario._outcome_shape != ()
    for times, played, *outcome in (
        from_text(stored["outcomes"]["rows"], np.float64).reshape(count, -1 if count else 0).tolist()
    ):
        outcomes[Outcome(played, tuple(outcome) if is_tuple else outcome[0])] = int(times)
    return agent, set(stored["keys"]), outcomes


def write(path: PathLike, learner: dict[str, Any]) -> None:
    document = {"version": FORMAT_VERSION, "checksum": _checksum(learner), "learner": learner}
    write_atomically(path, json.dumps(document, indent=1).encode())


def read(path: PathLike, policy: str | Policy | None, scenario: Scenario | None) -> Restored:
    with naming(path):
        file = read_document(path, LearnerFile, FORMAT_VERSION, _MOST_BYTES, is_ours=True)
        if file.checksum != _checksum(file.learner):
            raise InputError("The file was changed or damaged after it was saved. Load an intact copy.")
        return restore(file.learner, policy, scenario)


def _fill(arrays: Arrays, texts: dict[str, str]) -> None:
    for name, array in arrays.items():
        values = from_text(texts.get(name, ""), array.dtype)
        if values.size != array.size:
            raise InputError(f"The saved {name} does not fit this policy. Load it with the policy that saved it.")
        array[...] = values.reshape(array.shape)


def _as_text(value: Any) -> str:
    """The generator's 128-bit integers would not survive every JSON tool."""
    return json.dumps(value, sort_keys=True)


def _checksum(learner: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(learner, sort_keys=True).encode()).hexdigest()
