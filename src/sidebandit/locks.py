"""Locks that a fork waits for, so that the child inherits neither a lock that nobody will release nor half a change."""

# These two take a lock of their own before a fork. Imported first, they take it after our wait, in which a thread that
# we wait for may need it.
import concurrent.futures.thread  # noqa: F401
import logging  # noqa: F401
import os
import threading
import weakref
from collections.abc import Callable
from contextlib import ExitStack

_PATIENCE = 0.1  # seconds
_registry = threading.RLock()
_locks: "weakref.WeakKeyDictionary[threading.RLock, weakref.WeakMethod[Callable[[], None]] | None]"
_locks = weakref.WeakKeyDictionary()
_held: dict[int, ExitStack] = {}  # by the thread that forks


def fork_safe_lock(before_fork: Callable[[], None] | None = None) -> threading.RLock:
    """A plain re-entrant lock, which every `os.fork` holds while it copies the process.

    Args:
        before_fork: A bound method, called under the lock before each fork. Its object is not kept alive.

    Returns:
        The lock.
    """
    lock = threading.RLock()
    with _registry:
        _locks[lock] = weakref.WeakMethod(before_fork) if before_fork else None
    return lock


def _take_all() -> None:
    held = _held[threading.get_ident()] = ExitStack()
    while busy := _first_busy(held):
        held.close()  # its holder may be waiting for one of those that we hold
        held.enter_context(busy)
    for reference in list(_locks.values()):
        before_fork = reference() if reference else None
        if before_fork:
            before_fork()


def _first_busy(held: ExitStack) -> "threading.RLock | None":
    """Take the locks in turn, up to one that stays busy."""
    if not _registry.acquire(timeout=_PATIENCE):
        return _registry
    held.callback(_registry.release)
    for lock in list(_locks):
        if not lock.acquire(timeout=_PATIENCE):
            return lock
        held.callback(lock.release)
    return None


def _release_all() -> None:
    held = _held.pop(threading.get_ident(), None)
    if held:
        held.close()


if hasattr(os, "register_at_fork"):  # Windows does not fork
    os.register_at_fork(before=_take_all, after_in_parent=_release_all, after_in_child=_release_all)
