"""The parts of a sweep, run on a Dask cluster."""

import logging
import pickle
from contextlib import suppress
from copy import copy
from queue import Empty, SimpleQueue
from types import ModuleType
from typing import Any

from sidebandit.errors import InputError
from sidebandit.files.sweeps import Grid
from sidebandit.messages import Message
from sidebandit.model.problem import Problem
from sidebandit.simulation.runner import Schedule
from sidebandit.sweeps.parts import Finished, Part, Regrets, options_of, run_part
from sidebandit.version import __version__

_QUIET_SECONDS = 3.0  # without a result, before the cluster is looked at


def run_on_dask(grid: Grid, parts: list[Part], plan: Schedule, address: str) -> Finished:
    """Dask runs again what a lost worker held. Only this process writes, so the workers need no shared disk."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError(Message("`scheduler` needs Dask. Install it with: pip install 'dask[distributed]'")) from None
    try:
        client = Client(address, timeout=10, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({error}). Start one with: dask scheduler") from None
    with client:
        problems = {label: client.submit(copy, problem, pure=False) for label, problem in grid.problems.items()}
        policies, environments = (
            {label: client.submit(copy, _pickled(value, grid.modules), pure=False) for label, value in values.items()}
            for values in (grid.policies, grid.environments)
        )
        rest = plan._replace(jobs=1), options_of(grid), __version__
        futures = {}
        for part in parts:
            cell = problems[part.problem], policies[part.policy], environments[part.environment]
            futures[client.submit(_run_pickled, *cell, part, *rest, pure=False)] = part
        done: SimpleQueue[Any] = SimpleQueue()
        for future in futures:
            future.add_done_callback(done.put)
        while futures:
            future = _next_done(done, client, address)
            part = futures.pop(future)
            try:
                outcome = future.result()
            except Exception as error:
                _count_workers(client, address)  # a lost scheduler is no fault of this cell's
                outcome = error
            yield part, outcome


def _pickled(value: object, modules: list[ModuleType]) -> bytes:
    """With the code of the user's own modules in it, since the workers do not have their files."""
    import cloudpickle

    for module in modules:
        cloudpickle.register_pickle_by_value(module)
    try:
        return bytes(cloudpickle.dumps(value))
    finally:
        for module in modules:
            cloudpickle.unregister_pickle_by_value(module)


def _run_pickled(problem: Problem, policy: bytes, environment: bytes, *rest: Any) -> Regrets:
    return run_part(problem, pickle.loads(policy), pickle.loads(environment), *rest)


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
