"""The parts of a sweep, run on a Dask cluster."""

from copy import copy
from dataclasses import replace

from sidebandit.errors import InputError
from sidebandit.files.sweeps import Grid
from sidebandit.simulation.runner import Schedule
from sidebandit.sweeps.parts import Finished, Part, run_part
from sidebandit.version import __version__


def run_on_dask(grid: Grid, parts: list[Part], plan: Schedule, address: str) -> Finished:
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
