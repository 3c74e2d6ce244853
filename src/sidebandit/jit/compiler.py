"""Compiles functions with the kernels that they call, and keeps the machine code on disk.

Run as a program, it compiles one function for another process.
"""

import functools
import gc
import hashlib
import inspect
import logging
import os
import pickle
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FunctionType
from typing import Any

import numba

from sidebandit.jit import KERNELS, METHODS, internals
from sidebandit.jit.binding import COMPILED, Bundle, Layout, MachineCode, interpreted, key_of, layout_of, tied
from sidebandit.locks import fork_safe_lock

_lock = fork_safe_lock()
_turns: dict[int, threading.Lock] = {}  # by process, as a fork may copy a held one; a compiler takes 250 MB


def bind(function: Callable[..., Any], *parts: Any) -> Callable[..., Any]:
    """Compile `function(bundle, *integers)` and tie it to a bundle whose `.parts` are these.

    The parts' arrays and generators stay shared with Python.
    """
    if numba.config.DISABLE_JIT:
        return interpreted(function, parts)
    key = key_of(function, parts)
    with _lock:
        if key not in COMPILED:
            COMPILED[key] = load_or_compile(function, layout_of(Bundle(parts)))
    return tied(COMPILED[key], parts)


def link(bound: Any) -> Any:
    """What `bind` returned, as a part that `call_linked` can call. It must take one integer and return one.

    Keep `bound` for as long as the link is in use.
    """
    if numba.config.DISABLE_JIT:
        return bound
    return bound.compiled.address, *bound.args


def load(function: Callable[..., Any], layout: Layout) -> MachineCode | None:
    return internals.load(_named_for_its_sources(function, layout))


def load_or_compile(function: Callable[..., Any], layout: Layout) -> MachineCode:
    code = load(function, layout)
    if code:
        return code
    _say_why_it_waits()
    return _compile_to_disk(function, layout)


def compile_in_memory(function: Callable[..., Any], layout: Layout) -> MachineCode:
    with _lock:
        for kernel in KERNELS:
            internals.register_kernel(kernel)
        for record, method in METHODS:
            internals.register_method(record, method)
        with _collector_paused():
            return internals.compile_bound(function, layout)


def compile_in_subprocess(function: Callable[..., Any], layout: Layout) -> bytes:
    """For `internals.from_bytes`. The process saves the code for later ones too, even if this one ends first."""
    with _turns.setdefault(os.getpid(), threading.Lock()):
        done = subprocess.run(
            [sys.executable, "-P", "-m", __name__],
            input=pickle.dumps((function, layout)),
            capture_output=True,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)},
        )
    if done.returncode:
        raise ChildProcessError(
            f"{sys.executable} ended with {done.returncode}. {done.stderr.decode(errors='replace')}"
        )
    return done.stdout


def _compile_to_disk(function: Callable[..., Any], layout: Layout) -> MachineCode:
    named = _named_for_its_sources(function, layout)
    code = compile_in_memory(named, layout)
    internals.save(named, code)
    return code


def _named_for_its_sources(function: Callable[..., Any], layout: Layout) -> Callable[..., Any]:
    """A copy. Numba's cache watches one file only, so the name stands for all the kernels that the function reaches."""
    reached: set[Any] = {function, *_functions_in(layout)}
    waiting = list(reached)
    while waiting:
        found = set(_callees(waiting.pop())) - reached
        reached |= found
        waiting += found
    names = sorted(f"{each.__module__}.{each.__name__}" for each in reached)
    files = {inspect.getfile(each) for each in reached} | {str(file) for file in Path(__file__).parent.glob("*.py")}
    sources = b"".join(Path(file).read_bytes() for file in sorted(files))
    digest = hashlib.sha256(f"{names}{layout}".encode() + sources).hexdigest()
    copy = FunctionType(function.__code__, function.__globals__)
    copy.__qualname__ = f"{function.__name__}_{digest[:16]}"
    return copy


def _functions_in(layout: Layout) -> Iterator[Callable[..., Any]]:
    if issubclass(layout.kind, tuple):
        for member in layout.detail:
            yield from _functions_in(member)
    elif inspect.isfunction(layout.detail):
        yield layout.detail


def _callees(function: Callable[..., Any]) -> Iterator[Callable[..., Any]]:
    names = function.__code__.co_names
    values = (function.__globals__.get(name) for name in names)
    yield from (value for value in values if inspect.isfunction(value) and value in KERNELS)
    yield from (method for _, method in METHODS if method.__name__ in names)


@functools.cache
def _say_why_it_waits() -> None:
    logging.getLogger("sidebandit").warning("Compiling for this machine, which takes some seconds and is done once.")


@contextmanager
def _collector_paused() -> Iterator[None]:
    """Looking for garbage among the compiler's objects takes a tenth of its time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


if __name__ == "__main__":
    sys.stdout.buffer.write(internals.to_bytes(_compile_to_disk(*pickle.load(sys.stdin.buffer))))
