"""Experiments that cross a fork, as under a pre-forking server or in a daemon."""

import ctypes
import os
import signal
import subprocess
import sys
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from multiprocessing import Pipe

import pytest
from support import STOCK

import sidebandit as sb
from sidebandit.jit import compiler
from sidebandit.live.storage import database as storage
from sidebandit.locks import fork_safe_lock

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
FORKS = pytest.mark.parametrize("fork", [os.fork, ctypes.PyDLL(None).fork], ids=["in Python", "in C"])
VISIT = "import sqlite3, sys; c = sqlite3.connect(sys.argv[1]); c.execute('SELECT * FROM sqlite_master'); c.close()"


class Child:
    """Runs `work(pipe)` in a forked process, which sends its result and ends without closing anything."""

    def __init__(self, work, fork=os.fork):
        self.pipe, theirs = Pipe()
        if not (pid := fork()):
            try:
                signal.signal(signal.SIGALRM, signal.SIG_DFL)
                signal.alarm(120)
                theirs.send(work(theirs))
            except BaseException:
                theirs.send(traceback.format_exc())
            finally:
                os._exit(0)
        self.pid = pid
        theirs.close()

    def result(self):
        found = self.pipe.recv()
        os.waitpid(self.pid, 0)
        return found


def three(experiment):
    return [experiment.ask().id for _ in range(3)]


def visit(database):
    """Another process opens the file and closes it, which removes the log if nobody else holds a lock."""
    if "://" not in database:
        subprocess.run([sys.executable, "-I", "-S", "-c", VISIT, database], check=True)


def three_either_side_of_a_visit(experiment, database):
    first = three(experiment)
    visit(database)
    return first + three(experiment)


def assert_holds(database, asked):
    with sb.Experiment.open(database, "steak") as reopened:
        assert (reopened.status().asked, reopened.rebuild(), reopened.ask().id) == (asked, True, asked + 1)


@pytest.fixture
def experiment(database):
    with sb.Experiment.create(database, "steak", STOCK, "ucb") as started:
        started.ask()
        yield started


@FORKS
@pytest.mark.parametrize("reopens", [False, True])
def test_a_child_loses_nothing_after_the_parent_closes(experiment, database, fork, reopens):
    def work(pipe):
        pipe.recv()
        return three_either_side_of_a_visit(sb.Experiment.open(database, "steak") if reopens else experiment, database)

    with sb.Experiment.open(database, "steak"):  # a second connection, which the child never uses
        child = Child(work, fork)
    experiment.close()
    child.pipe.send("closed")
    assert child.result() == [2, 3, 4, 5, 6, 7]
    assert_holds(database, 7)


@FORKS
def test_a_late_worker_keeps_the_log_of_one_that_died(experiment, database, fork):
    first, second = (Child(lambda pipe: pipe.recv() and three(experiment), fork) for _ in range(2))
    experiment.close()
    for child, ids in ((first, [2, 3, 4]), (second, [5, 6, 7])):
        child.pipe.send("go")
        assert child.result() == ids
    assert_holds(database, 7)


def test_a_daemon_loses_nothing(experiment, database):
    def daemonise(pipe):
        opened = sb.Experiment.open(database, "steak")
        for _ in range(2):
            if os.fork():
                os._exit(0)
            os.setsid()
        signal.alarm(120)
        pipe.recv()
        return three_either_side_of_a_visit(opened, database)

    experiment.close()
    child = Child(daemonise)
    os.waitpid(child.pid, 0)
    child.pipe.send("the parent is gone")
    assert child.pipe.recv() == [2, 3, 4, 5, 6, 7]
    assert_holds(database, 7)


def test_workers_are_forked_while_threads_ask(experiment, database):
    stop = threading.Event()

    def keep_asking():
        ids = []
        while not stop.wait(0.001):
            ids.append(experiment.ask().id)
        return ids

    with ThreadPoolExecutor(2) as pool:
        threads = [pool.submit(keep_asking) for _ in range(2)]
        try:
            workers = [Child(lambda _: three_either_side_of_a_visit(experiment, database)) for _ in range(4)]
        finally:
            stop.set()
    ids = [each for source in threads + workers for each in source.result()]
    assert sorted(ids) == list(range(2, len(ids) + 2))
    assert_holds(database, len(ids) + 1)


def test_a_fork_waits_for_the_call_in_progress(database):
    inside = threading.Event()

    class Slow(sb.policies.UCB):
        def plan(self, *arguments):
            if not inside.is_set():
                inside.set()
                time.sleep(0.3)
            super().plan(*arguments)

    with sb.Experiment.create(database, "steak", STOCK, Slow()) as experiment, ThreadPoolExecutor(1) as pool:
        asked = pool.submit(experiment.ask)
        assert inside.wait(60)
        assert (Child(lambda _: three(experiment)).result(), asked.result().id) == ([2, 3, 4], 1)
        assert experiment.rebuild()


def test_a_policy_may_fork_but_its_child_keeps_off_the_file(tmp_path):
    path, results = tmp_path / "shop.db", []

    class Forking(sb.policies.UCB):
        def plan(self, *arguments):
            results.append(Child(lambda _: sb.Experiment.names(path)).result())
            super().plan(*arguments)

    with sb.Experiment.create(path, "steak", STOCK, Forking()) as experiment:
        assert (experiment.ask().id, experiment.status().asked) == (1, 1)
    assert "forked in the middle of a call" in results[0]


@pytest.mark.parametrize("order", [1, -1])
def test_a_fork_waits_for_locks_that_nest_in_either_order(order):
    outer, *inner = [compiler._lock, storage._alembic_lock, fork_safe_lock()][::order]
    inside, steps = threading.Event(), []

    def nest():
        with outer:
            inside.set()
            time.sleep(0.2)
            with inner[0], inner[1], fork_safe_lock():
                steps.append("done")

    def in_a_new_thread(_):
        with ThreadPoolExecutor(1) as pool:
            return steps, pool.submit(lambda: [lock.acquire(blocking=False) for lock in (outer, *inner)]).result()

    threading.Thread(target=nest).start()
    assert inside.wait(60)
    assert Child(in_a_new_thread).result() == (["done"], [True] * 3)
