"""A grid split into parts, and the running of a part."""

import math
from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np

from sidebandit.environments.catalog import Modifiers
from sidebandit.errors import InputError
from sidebandit.files.sweeps import Grid
from sidebandit.model.arrays import Floats
from sidebandit.model.problem import Problem
from sidebandit.policies.contract import Policy
from sidebandit.simulation.agent import LearnerOptions
from sidebandit.simulation.runner import Progress, Schedule
from sidebandit.simulation.simulate import simulate_runs
from sidebandit.version import __version__

_LEAST_RUNS = 100  # of a part
_MOST_PARTS = 20  # of a cell


class Part(NamedTuple):
    """Some of the runs of one cell."""

    number: int
    problem: str
    environment: str
    policy: str
    horizon: int
    runs: range


class Regrets(NamedTuple):
    """What a part's runs lost."""

    values: Floats
    numpy_version: str  # where they ran; random streams depend on it


Finished = Iterator[tuple[Part, Regrets | BaseException]]  # each part's regrets, or what stopped it


def run_part(
    problem: Problem,
    policy: Policy,
    environment: Modifiers,
    part: Part,
    plan: Schedule,
    options: LearnerOptions,
    version: str,
    progress: Progress | None = None,
) -> Regrets:
    if version != __version__:
        raise InputError(f"A worker has sidebandit {__version__}, not {version}. Install the same release on all.")
    plan = plan._replace(runs=len(part.runs), first_run=part.runs.start)
    results = simulate_runs(problem, environment, {"": policy}, options, part.horizon, plan, progress)
    return Regrets(results[""].regret, np.__version__)


def split(grid: Grid) -> Iterator[Part]:
    size = max(_LEAST_RUNS, math.ceil(grid.runs / _MOST_PARTS))
    runs = range(grid.runs)
    for number, (problem, environment, policy, horizon, first) in enumerate(
        product(grid.problems, grid.environments, grid.policies, grid.horizons, runs[::size])
    ):
        yield Part(number, problem, environment, policy, horizon, runs[first : first + size])


def options_of(grid: Grid) -> LearnerOptions:
    return LearnerOptions(grid.sigma, grid.features, grid.drift, window=grid.window)


def run_locally(grid: Grid, parts: list[Part], plan: Schedule, progress: Progress) -> Finished:
    for part in parts:
        cell = grid.problems[part.problem], grid.policies[part.policy], grid.environments[part.environment]
        try:
            yield part, run_part(*cell, part, plan, options_of(grid), __version__, progress)
        except Exception as error:
            yield part, error
