"""A learner's file: JSON, with a format version and a checksum. It holds data, never code."""

import hashlib
import json
from collections import Counter
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike, naming, read_document, write_atomically
from sidebandit.learning import snapshot
from sidebandit.learning.definition import from_document
from sidebandit.learning.rounds.graphs import PendingGraphs, from_edges
from sidebandit.learning.state import State
from sidebandit.model.arrays import from_text, to_text
from sidebandit.model.round import Outcome, as_history
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.scenario import outcome_shape

FORMAT_VERSION = 4
_MOST_BYTES = 2_000_000_000  # the largest feedback takes 800 MB
Restored = tuple[State, set[str], Counter[Outcome], PendingGraphs]


class LearnerFile(BaseModel):
    version: Literal[1, 2, 3, 4]
    checksum: str
    learner: dict[str, Any]


def describe(state: State, keys: set[str], outcomes: Counter[Outcome], graphs: PendingGraphs) -> dict[str, Any]:
    rows = [[times, level, *np.atleast_1d(value)] for (level, value), times in outcomes.items()]
    return {
        "definition": state.definition.document(),
        **snapshot.to_document(state),
        "keys": sorted(keys),
        "outcomes": {"count": len(rows), "rows": to_text(np.array(rows, float))},
        "graphs": [[state.actions[action], times, graph.edges(state.actions)] for action, graph, times in graphs],
    }


def restore(stored: dict[str, Any], policy: str | Policy | None, scenario: Scenario | None) -> Restored:
    definition, before = from_document(stored["definition"], policy, scenario), stored["definition"]["policy"]
    state, now = State(definition), definition.policy
    count, outcomes = stored["outcomes"]["count"], Counter[Outcome]()
    rows = from_text(stored["outcomes"]["rows"], np.float64).reshape(count, -1 if count else 0)
    is_tuple = definition.scenario is not None and outcome_shape(definition.scenario) != ()
    for times, level, *value in rows.tolist():
        outcomes[Outcome(level, tuple(value) if is_tuple else value[0])] = int(times)
    if state.distribution:
        for outcome, times in outcomes.items():
            if snapshot.has_life_table(stored):
                state.distribution.add(outcome, times)
            else:
                state.count(as_history(state.reader.read(*outcome)), times)
    snapshot.fill_from_document(state, stored, (now.name, now.version) == (before["name"], before["version"]))
    graphs = PendingGraphs()
    for action, times, edges in stored.get("graphs", ()):
        graphs.add(state.names.position(action), from_edges(edges, state.names), times)
    return state, set(stored["keys"]), outcomes, graphs


def write(path: PathLike, learner: dict[str, Any]) -> None:
    document = {"version": FORMAT_VERSION, "checksum": _checksum(learner), "learner": learner}
    write_atomically(path, json.dumps(document, indent=1).encode())


def read(path: PathLike, policy: str | Policy | None, scenario: Scenario | None) -> Restored:
    with naming(path):
        file = read_document(path, LearnerFile, FORMAT_VERSION, _MOST_BYTES, is_ours=True)
        if file.checksum != _checksum(file.learner):
            raise InputError("The file was changed or damaged after it was saved. Load an intact copy.")
        return restore(file.learner, policy, scenario)


def _checksum(learner: dict[str, Any]) -> str:
    return hashlib.sha256(json.dumps(learner, sort_keys=True).encode()).hexdigest()
