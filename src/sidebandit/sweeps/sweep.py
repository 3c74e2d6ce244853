"""A grid of simulations that resumes where it stopped, on local threads or on Dask."""

import math
from collections.abc import Iterator
from copy import copy
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike
from sidebandit.files.sweeps import Grid, load_grid
from sidebandit.model.arrays import Floats
from sidebandit.model.problem import Problem
from sidebandit.notebook import ShownByField
from sidebandit.policies.contract import Policy
from sidebandit.simulation.runner import Progress, Schedule, schedule
from sidebandit.simulation.simulate import simulate_on
from sidebandit.sweeps.store import Part, SweepStore
from sidebandit.version import __version__

_LEAST_RUNS, _MOST_PARTS = 100, 20  # of a part, and of a cell
Finished = Iterator[tuple[Part, Floats | BaseException]]


@dataclass(frozen=True)
class Sweep(ShownByField):
    output: Path  # give it to `pandas.read_parquet`
    cells: int
    resumed: int  # the runs that were there already
    failures: dict[tuple[str, str, int], str]  # by problem, policy and horizon


def sweep(
    path: PathLike,
    output: PathLike | None = None,
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run what a sweep file lists and `output` lacks. A cell's runs are those of `simulate` with the file's seed.

    `output` defaults to the file's name with the ending `.parquet`. `scheduler` is the address of a Dask scheduler.
    """
    grid = load_grid(path)
    plan, parts = schedule(1, grid.runs, grid.seed, jobs), list(_parts(grid))
    store = SweepStore(Path(output or Path(path).with_suffix(".parquet")), grid)
    missing, failures = [part for part in parts if not store.has(part)], {}
    done = len(parts) - len(missing)

    def report(share_of_next: float) -> None:
        if progress:
            progress((done + share_of_next) / len(parts))

    finished = _on_dask(grid, missing, plan, scheduler) if scheduler and missing else _here(grid, missing, plan, report)
    for part, outcome in finished:
        if isinstance(outcome, BaseException):
            cause = str(outcome) if isinstance(outcome, InputError) else f"{type(outcome).__name__}: {outcome}"
            failures[part.problem, part.policy, part.horizon] = cause
        else:
            store.put(part, outcome)
        done += 1
        report(0.0)
    cells = len(grid.problems) * len(grid.policies) * len(grid.horizons)
    return Sweep(store.folder, cells, cells * grid.runs - sum(len(part.runs) for part in missing), failures)


def run_part(
    problem: Problem,
    policy: Policy,
    part: Part,
    plan: Schedule,
    sigma: str,
    version: str,
    progress: Progress | None = None,
) -> Floats:
    if version != __version__:
        raise InputError(f"A worker has sidebandit {__version__}, not {version}. Install the same release on all.")
    plan = replace(plan, horizon=part.horizon, runs=len(part.runs), first_run=part.runs.start)
    return simulate_on(plan, problem, {"": policy}, sigma, progress)[""].regret


def _parts(grid: Grid) -> Iterator[Part]:
    size, runs = max(_LEAST_RUNS, math.ceil(grid.runs / _MOST_PARTS)), range(grid.runs)
    for number, (problem, policy, horizon, first) in enumerate(
        product(grid.problems, grid.policies, grid.horizons, runs[::size])
    ):
        yield Part(number, problem, policy, horizon, runs[first : first + size])


def _here(grid: Grid, parts: list[Part], plan: Schedule, progress: Progress) -> Finished:
    for part in parts:
        problem, policy = grid.problems[part.problem], grid.policies[part.policy]
        try:
            yield part, run_part(problem, policy, part, plan, grid.sigma, __version__, progress)
        except Exception as error:
            yield part, error


def _on_dask(grid: Grid, parts: list[Part], plan: Schedule, address: str) -> Finished:
    """Dask runs again what a lost worker held. Only this process writes, so the workers need no shared disk."""
    try:
        from distributed import Client, as_completed
    except ImportError:
        raise InputError("--scheduler needs Dask. Install it with: pip install 'sidebandit[dask]'") from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Start one with: dask scheduler") from None
    with client:
        problems = {label: client.submit(copy, problem, pure=False) for label, problem in grid.problems.items()}
        rest = replace(plan, jobs=1), grid.sigma, __version__
        futures = {
            client.submit(run_part, problems[part.problem], grid.policies[part.policy], part, *rest, pure=False): part
            for part in parts
        }
        for future in as_completed(futures, loop=client.loop):
            part = futures.pop(future)
            try:
                yield part, future.result()
            except Exception as error:
                yield part, error
