"""A sweep's results: a folder of Parquet files, each written whole or not at all, which pandas reads as one table."""

import hashlib
import io
import json
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import BaseModel

from sidebandit.errors import InputError
from sidebandit.files.documents import naming, read_document, write_atomically
from sidebandit.files.sweeps import Grid
from sidebandit.messages import Message
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem
from sidebandit.scenarios.catalog import scenario_document
from sidebandit.scenarios.problem import ScenarioProblem
from sidebandit.sweeps.parts import Part, Regrets
from sidebandit.version import __version__

FORMAT_VERSION = 2  # version 1 is the same without environments, users' code, features and drift
_MANIFEST = "_sweep.json"  # Parquet readers pass over names that start with "_" or "."


class Manifest(BaseModel):
    version: Literal[1, 2]
    definition: dict[str, Any]


class SweepStore:
    def __init__(self, folder: Path, grid: Grid) -> None:
        """Start the folder, or check that it holds results of this very grid."""
        self.folder = folder
        self._seed = grid.seed
        definition = _definition(grid)
        with naming(folder):
            folder.mkdir(exist_ok=True)
            if (folder / _MANIFEST).exists():
                stored = read_document(folder / _MANIFEST, Manifest, FORMAT_VERSION, is_ours=True)
                _check_same(stored.definition, definition)
                return
            if any(not path.name.startswith(".") for path in folder.iterdir()):
                raise InputError(Message("This folder holds other files. Choose a new or an empty one as `output`."))
        manifest = {"version": FORMAT_VERSION, "definition": definition}
        write_atomically(folder / _MANIFEST, json.dumps(manifest).encode())

    def has(self, part: Part) -> bool:
        return self._path(part).exists()

    def put(self, part: Part, regrets: Regrets) -> None:
        import pyarrow.parquet

        cell = {"problem": part.problem, "policy": part.policy, "horizon": part.horizon}
        if part.environment:
            cell["environment"] = part.environment
        origin = {"seed": self._seed, "library_version": __version__, "format_version": FORMAT_VERSION}
        origin["numpy_version"] = regrets.numpy_version
        columns = {key: [value] * len(part.runs) for key, value in (cell | origin).items()}
        table = pyarrow.table(columns | {"run": np.array(part.runs), "regret": regrets.values})
        content = io.BytesIO()
        pyarrow.parquet.write_table(table.select([*cell, "run", "regret", *origin]), content)
        write_atomically(self._path(part), content.getvalue())

    def _path(self, part: Part) -> Path:
        return self.folder / f"part-{part.number:07}.parquet"


def _check_same(stored: dict[str, Any], definition: dict[str, Any]) -> None:
    before = stored.get("policies", [])
    for label, version in definition["policies"]:
        if [label, version] not in before and any(each[0] == label for each in before):
            raise InputError(
                f"These results come from another version of the policy {label!r}, which plays differently. They can "
                + Message("still be read. To run the sweep with this version, choose another `output`.")
            )
    changed = [key for key in definition | stored if stored.get(key) != definition.get(key)]
    if changed:
        raise InputError(
            f"These results come from a sweep with other {' and '.join(changed)}. To keep them apart, "
            + Message("choose another `output`, or remove this folder.")
        )


def _definition(grid: Grid) -> dict[str, Any]:
    definition = {
        "problems": [[label, _fingerprint(problem)] for label, problem in grid.problems.items()],
        "policies": [[label, policy.version] for label, policy in grid.policies.items()],
        **{key: getattr(grid, key) for key in ("horizons", "runs", "seed", "sigma")},
    }
    if any(grid.environments):
        definition["environment"] = [
            [label, max(each.version for each in modifiers)] for label, modifiers in grid.environments.items()
        ]
    features = grid.features and list(grid.features.names)
    window = grid.window and grid.window.length
    optional = {"code or arrays": grid.digests, "features": features, "drift": grid.drift, "window": window}
    return definition | {key: value for key, value in optional.items() if value}


def _fingerprint(problem: Problem) -> str:
    if isinstance(problem, ScenarioProblem):
        scenario = problem.scenario
        parts = scenario_document(scenario), scenario.levels, problem.outcomes.tolist(), problem.chances.tolist()
        return hashlib.sha256(json.dumps(parts).encode()).hexdigest()
    matrix = matrix_of(problem.feedback)
    means = () if problem.means is None else problem.means
    arrays = matrix.played, matrix.seen, matrix.given_sigma, means, problem.bounds or ()
    return hashlib.sha256(np.concatenate(arrays).astype("<f8").tobytes()).hexdigest()
