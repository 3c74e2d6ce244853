"""Experiments on both databases: python benchmarks/storage.py [kills] [cost] [corrections] [start]"""

import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from functools import partial

import numpy as np
import psycopg
from common import ROOT, row, spread

import sidebandit as sb
from sidebandit.live.experiment import together

sys.path.insert(0, str(ROOT / "tests"))
import postgres
import stress
from support import free_port

SOURCES = {"Feedback": sb.Feedback.bandit(10), "Stock": sb.scenarios.Stock(range(10), 1, 0.4)}


def kills(label, new_database) -> None:
    row(label, "100 kills survived; decisions:", stress.survive_kills(new_database(), 100))
    for kind, count in (("processes", 500), ("threads", 1000)):
        stress.survive_a_crowd(new_database(), kind, count)
        row(label, f"8 {kind}, {count} decisions each", "exact")


def seconds(work, repeats) -> float:
    start = time.perf_counter()
    for _ in range(repeats):
        work()
    return (time.perf_counter() - start) / repeats


def grown(database, decisions, source=SOURCES["Feedback"]):
    """An experiment with so long a log. The same calls as ever, but many to a transaction."""
    experiment, rng = sb.Experiment.create(database, "x", source), np.random.default_rng(0)
    for _ in range(decisions // 100):
        with together(experiment):
            for demand in rng.poisson(5, 100).tolist():
                decision, action = experiment.ask()
                is_plain = isinstance(source, sb.Feedback)
                experiment.tell(decision, {action: action / 9} if is_plain else min(demand, action))
    return experiment


def cost(label, new_database) -> None:
    bare, *databases = (new_database() for _ in range(3))
    is_file = "://" not in bare
    connection = sqlite3.connect(bare, isolation_level=None) if is_file else psycopg.connect(bare, autocommit=True)
    for statement in ["PRAGMA journal_mode = WAL", "PRAGMA synchronous = FULL"] * is_file + ["CREATE TABLE t (x text)"]:
        connection.execute(statement)
    short, long = (grown(*pair) for pair in zip(databases, (1000, 10**6), strict=True))

    def two_bare():
        for statement in ["BEGIN", f"INSERT INTO t VALUES ('{json.dumps({'a': 1})}')", "COMMIT"] * 2:
            connection.execute(statement)

    def deciding(experiment):
        return lambda: experiment.tell((decision := experiment.ask()).id, {decision.action: decision.action / 9})

    def opening(database):
        return lambda: sb.Experiment.open(database, "x").status()

    works = [
        (two_bare, 100),
        (deciding(short), 100),
        (deciding(long), 100),
        *((opening(each), 10) for each in databases),
    ]
    times = np.array([[seconds(*work) for work in works] for _ in range(9)]).T
    row(
        label,
        "ask + tell over two bare transactions",
        spread(times[1] / times[0]),
        f"{1e3 * np.median(times[1]):.2f} ms",
    )
    row(
        label,
        "a million decisions over a thousand: ask + tell",
        spread(times[2] / times[1]),
        "opening",
        spread(times[4] / times[3]),
    )


def corrections(label, new_database) -> None:
    for name, source in SOURCES.items():
        logs = {size: grown(new_database(), size, source) for size in (2_000, 20_000)}
        # An answer's place in the log; each repeat goes a little further back, and so to another checkpoint.
        for which, place in {
            "a recent answer": lambda size: size - 1,
            "one 1,000 decisions old": lambda size: size - 1000,
            "the oldest": lambda size: 50,
        }.items():
            times = np.array(
                [
                    [seconds(partial(correct, each, source, place(size) - 5 * k), 1) for size, each in logs.items()]
                    for k in range(9)
                ]
            ).T
            row(
                label,
                f"{name}: correcting {which}, 20,000 decisions over 2,000",
                spread(times[1] / times[0]),
                f"{1e3 * np.median(times[1]):.0f} ms",
            )


def correct(experiment, source, decision) -> None:
    experiment.tell(decision, {1: 0.5} if isinstance(source, sb.Feedback) else 0.5, played=1, correct=True)


def cpu_seconds(*arguments: str, cache: str) -> float:
    """With Python's bytecode cached, as it is in an installation."""
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    command = [sys.executable, *arguments]
    with subprocess.Popen(command, env=settings | {"NUMBA_CACHE_DIR": cache}, stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    assert status == 0, command
    return usage.ru_utime + usage.ru_stime


def start(folder) -> None:
    """The commands on SQLite, with nothing in the compiler's cache."""
    for name, source in SOURCES.items():
        grown(database := f"{folder}/{name}.db", 1000, source).close()
        answer = ["--played", "3", *(["--reading", "3=0.3"] if isinstance(source, sb.Feedback) else ["--sold", "2"])]
        commands = [
            ["-c", "import numpy, sqlalchemy"],
            ["-m", "sidebandit", "experiment", "ask", database],
            ["-m", "sidebandit", "experiment", "tell", database, *answer],
        ]
        runs = [[cpu_seconds(*each, cache=tempfile.mkdtemp(dir=folder)) for each in commands] for _ in range(10)]
        bare, *ours = np.array(runs[1:]).T
        for command, times in zip(("ask", "tell"), ours, strict=True):
            row(
                f"{name}: experiment {command} over importing NumPy and SQLAlchemy",
                spread(times / bare),
                f"{np.median(times):.2f} s",
            )


if __name__ == "__main__":
    chosen = sys.argv[1:] or ["kills", "cost", "corrections", "start"]
    with tempfile.TemporaryDirectory() as folder, postgres.Server(free_port()) as server:
        for study in (each for each in (kills, cost, corrections) if each.__name__ in chosen):
            study("SQLite", lambda: f"{tempfile.mkdtemp(dir=folder)}/bench.db")
            study("PostgreSQL", server.new_database)
        if "start" in chosen:
            start(folder)
