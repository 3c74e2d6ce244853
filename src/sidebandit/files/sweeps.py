"""Sweep files: a grid of problems, environments, policies, parameters and horizons."""

import glob
import math
from pathlib import Path
from types import ModuleType
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field, StrictBool, StrictFloat, StrictInt, StrictStr

from sidebandit.environments.catalog import Modifiers
from sidebandit.errors import InputError, shown, whole
from sidebandit.estimation.context.features import Features, as_features
from sidebandit.files.documents import Items, PathLike, as_path, naming, read_document
from sidebandit.files.entries import Entry, EntryReader, count_variants
from sidebandit.files.problems import load_problem
from sidebandit.model.problem import Problem
from sidebandit.model.window import WindowLength, in_decisions
from sidebandit.policies.contract import Policy

FORMAT_VERSION = 1
MOST_CELLS = 100_000
_MOST_FOLDERS = 100  # in a pattern: glob calls itself once for each


class SweepFile(BaseModel, extra="forbid"):
    version: Literal[1] = 1
    description: str = ""
    problems: Items[str] = Field(min_length=1)
    policies: Items[Entry] = Field(min_length=1)
    horizons: Items[StrictFloat] = Field(min_length=1)
    runs: StrictFloat = 200
    seed: StrictInt = 0
    sigma: Literal["known", "learn"] = "known"
    environment: Items[Entry] = []
    features: StrictInt | Items[StrictStr] | None = None
    drift: StrictBool = False
    window: StrictFloat | None = None


class Grid(NamedTuple):
    problems: dict[str, Problem]
    policies: dict[str, Policy]
    horizons: list[int]
    runs: int
    seed: int
    sigma: str
    environments: dict[str, Modifiers]  # without any in the file, the plain model under the label ""
    digests: dict[str, str]  # of the user's modules and arrays
    modules: list[ModuleType]  # those that lie beside the file
    features: Features | None
    drift: bool
    window: WindowLength | None


def load_grid(path: PathLike) -> Grid:
    with naming(path):
        file = read_document(path, SweepFile, FORMAT_VERSION)
        horizons = sorted({whole(horizon, "A horizon") for horizon in file.horizons})
        paths = _problem_paths(Path(path).parent, file.problems)
        variants = sum(map(count_variants, file.policies)) * math.prod(map(count_variants, file.environment))
        if len(paths) * len(horizons) * variants > MOST_CELLS:
            raise InputError(f"The grid has over {MOST_CELLS:,} cells, which is the limit. Split it.")
        entries = EntryReader(Path(path).parent)
        policies = {label: policy for entry in file.policies for label, policy in entries.policies(entry).items()}
        environments = entries.environments(file.environment)
        runs = whole(file.runs, "runs", most=10**7)
        seed = whole(file.seed, "seed", 0, 2**63 - 1)
        features = as_features(file.features)
        window = in_decisions(file.window)
    problems = {label: load_problem(each) for label, each in paths.items()}
    digests = entries.code.digests | entries.array_digests
    rest = environments, digests, entries.code.beside, features, file.drift, window
    return Grid(problems, policies, horizons, runs, seed, file.sigma, *rest)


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
