"""Sweep files: a grid of problems, policies, parameters and horizons."""

import glob
import math
from itertools import product
from pathlib import Path
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, Field, StrictFloat, StrictInt

from sidebandit.errors import InputError, shown, whole
from sidebandit.files.documents import Items, PathLike, as_path, naming, read_document
from sidebandit.files.problems import load_problem
from sidebandit.model.problem import Problem
from sidebandit.policies.catalog import built_in
from sidebandit.policies.contract import Policy

FORMAT_VERSION = 1
MOST_CELLS = 100_000
_MOST_FOLDERS = 100  # in a pattern: glob calls itself once for each


class SweepFile(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    description: str = ""
    problems: Items[str] = Field(min_length=1)
    policies: Items[str | dict[str, Any]] = Field(min_length=1)
    horizons: Items[StrictFloat] = Field(min_length=1)
    runs: StrictFloat = 200
    seed: StrictInt = 0
    sigma: Literal["known", "learn"] = "known"


class Grid(NamedTuple):
    problems: dict[str, Problem]
    policies: dict[str, Policy]
    horizons: list[int]
    runs: int
    seed: int
    sigma: str


def load_grid(path: PathLike) -> Grid:
    with naming(path):
        file = read_document(path, SweepFile, FORMAT_VERSION)
        horizons = sorted({whole(horizon, "A horizon") for horizon in file.horizons})
        paths = _problem_paths(Path(path).parent, file.problems)
        if len(paths) * len(horizons) * sum(map(_combinations, file.policies)) > MOST_CELLS:
            raise InputError(f"The grid has over {MOST_CELLS:,} cells, which is the limit. Split it.")
        policies = {label: policy for entry in file.policies for label, policy in _policies(entry).items()}
        runs, seed = whole(file.runs, "runs", most=10**7), whole(file.seed, "seed", 0, 2**63 - 1)
    return Grid(
        {label: load_problem(each) for label, each in paths.items()}, policies, horizons, runs, seed, file.sigma
    )


def _problem_paths(folder: Path, patterns: list[str]) -> dict[str, Path]:
    """By label: the file's name without its ending, or its path where two share a name."""
    found: dict[str, Path] = {}
    for pattern in dict.fromkeys(patterns):
        if len(as_path(pattern).parts) > _MOST_FOLDERS:
            raise InputError(f"The problem {shown(pattern)} is over {_MOST_FOLDERS} folders deep. Shorten the path.")
        names = [pattern] if (folder / pattern).is_file() else sorted(glob.glob(pattern, root_dir=folder))  # noqa: PTH207
        if not names:
            raise InputError(f"No file matches the problem {shown(pattern)}. Paths start from the sweep file's folder.")
        found |= {name: folder / name for name in names}
    by_stem = {path.stem: path for path in found.values()}
    return by_stem if len(by_stem) == len(found) else found


def _combinations(entry: str | dict[str, Any]) -> float:
    values = () if isinstance(entry, str) else entry.values()
    return math.prod(float(len(value) or 1) for value in values if isinstance(value, list))


def _policies(entry: str | dict[str, Any]) -> dict[str, Policy]:
    """A policy for each combination of the parameters that are given as lists."""
    settings = {"name": entry} if isinstance(entry, str) else dict(entry)
    name = settings.pop("name", None)
    choices = [value if isinstance(value, list) else [value] for value in settings.values()]
    if not isinstance(name, str) or not all(choices):
        raise InputError(
            f'The policy {shown(entry)} needs a name and no empty list, as in {{name = "ids", anytime = [true]}}.'
        )
    policies = {}
    for values in product(*choices):
        parameters = dict(zip(settings, values, strict=True))
        policy = built_in(name, parameters)
        text = ",".join(f"{key}={str(value).lower()}" for key, value in parameters.items())
        policies[f"{name}:{text}" if text else name] = policy
    return policies
