"""Functions that must never keep a caller waiting. They run as Python, until machine code is ready for a busy one.

A thread loads that code from the disk, or has another process compile it, which keeps the compiler's time and memory
out of this one.
"""

import atexit
import logging
import os
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any

from sidebandit.jit.binding import COMPILED, Bundle, Layout, interpreted, key_of, layout_of, tied
from sidebandit.locks import fork_safe_lock

# A function is busy after either, in all of this process.
BUSY_CALLS = 200
BUSY_SECONDS = 1.0
_TURN = 0.003  # seconds that a call leaves to the loading thread, which a tight loop would starve of the GIL
_loading = fork_safe_lock()
atexit.register(_loading.acquire)  # LLVM must not be torn down while the thread is inside it


@dataclass
class _Use:
    calls: int = 0
    seconds: float = 0.0
    is_past_loading: threading.Event | None = None  # None until the function is busy


_uses: defaultdict[Hashable, _Use] = defaultdict(_Use)
if hasattr(os, "register_at_fork"):  # a fork leaves the threads behind, so the child counts afresh
    os.register_at_fork(after_in_child=_uses.clear)


class Tiered:
    """As `compiler.bind`, but call `run`, which returns what the function does: an integer, if anything."""

    def __init__(self, function: Callable[..., Any], *parts: Any) -> None:
        self._function = function
        self._parts = parts
        self._key = key_of(function, parts)
        self._interpreted = interpreted(function, parts)

    def run(self, *integers: int) -> int:
        if self._key in COMPILED:
            vars(self)["run"] = tied(COMPILED[self._key], self._parts)  # later calls find it before this method
            return self.run(*integers)
        use = _uses[self._key]
        if use.is_past_loading:
            use.is_past_loading.wait(_TURN)
        elif use.calls >= BUSY_CALLS or use.seconds >= BUSY_SECONDS:
            use.is_past_loading = threading.Event()
            send_for_code(self._key, self._function, layout_of(Bundle(self._parts)), use.is_past_loading)
        start = time.perf_counter()
        result: int = self._interpreted(*integers)
        use.calls += 1
        use.seconds += time.perf_counter() - start
        return result


def send_for_code(
    key: Hashable, function: Callable[..., Any], layout: Layout, is_past_loading: threading.Event
) -> None:
    try:
        threading.Thread(target=_fetch, args=(key, function, layout, is_past_loading), daemon=True).start()
    except RuntimeError:  # the process is ending, or may have no more threads
        is_past_loading.set()


def _fetch(key: Hashable, function: Callable[..., Any], layout: Layout, is_past_loading: threading.Event) -> None:
    try:
        with _loading:
            import numba

            from sidebandit.jit import compiler, internals

            if numba.config.DISABLE_JIT:
                return
            code = compiler.load(function, layout)
        if not code:
            is_past_loading.set()
            data = compiler.compile_in_subprocess(function, layout)
            with _loading:
                code = internals.from_bytes(data)
        COMPILED.setdefault(key, code)
    except Exception as error:  # whatever it is, the caller's decisions go on
        logging.getLogger("sidebandit").warning("Learners stay in plain Python, since compiling failed: %s", error)
    finally:
        is_past_loading.set()
