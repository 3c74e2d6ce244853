"""A grid of simulations that resumes where it stopped, on local threads or on Dask."""

from dataclasses import dataclass
from pathlib import Path

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike, as_path
from sidebandit.files.sweeps import load_grid
from sidebandit.notebook import ShownByField
from sidebandit.simulation.runner import Progress, schedule
from sidebandit.sweeps.cluster import run_on_dask
from sidebandit.sweeps.parts import run_locally, split
from sidebandit.sweeps.store import SweepStore


@dataclass(frozen=True)
class Sweep(ShownByField):
    """What a sweep did.

    Attributes:
        output: The folder of results. `pandas.read_parquet` reads it as one table, with a row per run.
        cells: The number of combinations of problem, environment, policy and horizon.
        resumed: The number of runs that the folder held already.
        failures: The cause for each (problem, policy, horizon) that failed. The next sweep tries those again.
            Where there are several environments, the problem reads "problem in environment".
    """

    output: Path
    cells: int
    resumed: int
    failures: dict[tuple[str, str, int], str]


def sweep(
    path: PathLike,
    output: PathLike | None = None,
    jobs: int | None = None,
    *,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Sweep:
    """Run what a sweep file lists and `output` lacks. A cell's runs are those of `simulate` with the file's seed.

    Args:
        path: A TOML or JSON file with `problems`, `policies` and `horizons`, and optionally `runs`, `seed`, `sigma`,
            `environment`, `features`, `drift` and `window`. A file that names `module:Class` runs that module's code.
        output: The folder of results: new, empty, or of this same sweep. By default `path`, ending in `.parquet`.
        jobs: The number of local threads; by default one per core.
        scheduler: The address of a Dask scheduler, whose workers then do the runs.
        progress: Called with the share of the work that is done, from 0 to 1.

    Returns:
        A `Sweep`, with the folder and any failures. A cell that fails does not stop the others.
    """
    grid = load_grid(path)
    plan = schedule(grid.runs, grid.seed, jobs)
    parts = list(split(grid))
    store = SweepStore(as_path(output or as_path(path).with_suffix(".parquet")), grid)
    missing = [part for part in parts if not store.has(part)]
    failures = {}
    done = len(parts) - len(missing)

    def report(share_of_next: float) -> None:
        if progress:
            progress((done + share_of_next) / len(parts))

    if scheduler and missing:
        finished = run_on_dask(grid, missing, plan, scheduler)
    else:
        finished = run_locally(grid, missing, plan, report)
    for part, outcome in finished:
        if isinstance(outcome, BaseException):
            cause = str(outcome) if isinstance(outcome, InputError) else f"{type(outcome).__name__}: {outcome}"
            problem = f"{part.problem} in {part.environment}" if len(grid.environments) > 1 else part.problem
            failures[problem, part.policy, part.horizon] = cause
        else:
            store.put(part, outcome)
        done += 1
        report(0.0)
    cells = len(grid.problems) * len(grid.environments) * len(grid.policies) * len(grid.horizons)
    return Sweep(store.folder, cells, cells * grid.runs - sum(len(part.runs) for part in missing), failures)
