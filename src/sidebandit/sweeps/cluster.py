"""The parts of a sweep, run on a Dask cluster."""

import logging
from contextlib import suppress
from copy import copy
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from sidebandit.errors import InputError
from sidebandit.files.sweeps import Grid
from sidebandit.simulation.runner import Schedule
from sidebandit.sweeps.parts import Finished, Part, run_part
from sidebandit.version import __version__

_QUIET_SECONDS = 3.0  # without a result, before the cluster is looked at


def run_on_dask(grid: Grid, parts: list[Part], plan: Schedule, address: str) -> Finished:
    """Dask runs again what a lost worker held. Only this process writes, so the workers need no shared disk."""
    try:
        from distributed import Client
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
        done: SimpleQueue[Any] = SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        while futures:
            part = futures.pop(future := _next_done(done, client, address))
            try:
                outcome = future.result()
            except Exception as error:
                _count_workers(client, address)  # a lost scheduler is no fault of this cell's
                outcome = error
            yield part, outcome


def _next_done(done: SimpleQueue[Any], client: Any, address: str) -> Any:
    """Workers may be in a cluster's queue for hours, so their absence is said, and is no error."""
    is_said = False
    while True:
        try:
            return done.get(timeout=_QUIET_SECONDS)
        except Empty:
            if not _count_workers(client, address) and not is_said:
                message = "The Dask scheduler at %s has no workers. Waiting for one; start it with: dask worker %s"
                logging.getLogger(__name__).warning(message, address, address)
                is_said = True


def _count_workers(client: Any, address: str) -> int:
    with suppress(OSError, RuntimeError):
        if client.status == "running":
            return len(client.nthreads())
    raise InputError(
        f"The Dask scheduler at {address} was lost. The finished runs are kept; start it and sweep again to resume."
    )
