"""The work of docs/performance.md, over the time that another release takes: against_release.py CHECKOUT [WORD...].

Each release has a process that stays, and the two take turns. The time is CPU time. starting.py compares the compiling.
"""

import os
import subprocess
import sys
import time
from functools import cache, partial
from pathlib import Path

import numpy as np
from common import ROOT, row, sparse_problem, spread, suite

import sidebandit as sb

REPEATS = 15


@cache
def problem(name):
    if isinstance(name, str):
        return suite()[name]
    return sparse_problem(name) if name >= 1000 else sb.Problem(np.linspace(0, 1, name), sb.Feedback.bandit(name, 1))


def simulate(name, policy, horizon, runs, jobs=1):
    sb.simulate(problem(name), policy, horizon, runs, jobs=jobs)


def decide(size, policy):
    learner = sb.Learner(problem(size).feedback, policy)
    means = problem(size).means.tolist()
    for noise in np.random.default_rng(0).standard_normal(20_000).tolist():
        action = learner.ask()
        learner.tell(action, {action: means[action] + noise})


def work():
    for policy in ("thompson", "ucb"):
        for size in (10, 100):
            yield f"simulate, {policy}, K = {size}", partial(simulate, size, policy, 20_000, 300 // size)
            yield f"Learner, {policy}, K = {size}", partial(decide, size, policy)
    for name in ("bandit", "ring", "revealing-action", "uneven-noise"):
        yield f"lp-tracking, {name}", partial(simulate, name, "lp-tracking", 20_000, 5)
    for horizon in (10**6, 10**9):
        yield f"ids, T = {horizon:,}", partial(simulate, "bandit", "ids", horizon, 100)
    for size in (1000, 10_000):
        yield f"ids, K = {size:,}", partial(simulate, size, "ids", 100 * size, 1)
    for policy in ("thompson", "ids"):
        yield f"{policy}, 200 rounds", partial(simulate, "revealing-action", policy, 200, 1000)
        yield f"{policy}, two threads", partial(simulate, "ring", policy, 20_000, 50, 2)


def serve():
    jobs = dict(work())
    for title in sys.stdin:
        start = time.process_time()
        jobs[title.strip()]()
        print(time.process_time() - start, flush=True)


def worker(checkout):
    settings = os.environ | {"PYTHONPATH": str(Path(checkout) / "src")}
    return subprocess.Popen(
        [sys.executable, __file__], stdin=subprocess.PIPE, stdout=subprocess.PIPE, env=settings, text=True
    )


def seconds(process, title):
    print(title, file=process.stdin, flush=True)
    return float(process.stdout.readline())


def compare(checkout, *words):
    row("Work", "Ours over the other's", "Ours, s")
    with worker(ROOT) as ours, worker(checkout) as other:
        for title, _ in work():
            if words and not any(word in title for word in words):
                continue
            # The first turns compile, which a learner does in the background.
            for _ in range(30):
                if max(seconds(ours, title), seconds(other, title)) < 0.25 or not title.startswith("Learner"):
                    break
            times = np.array([(seconds(ours, title), seconds(other, title)) for _ in range(REPEATS)])
            row(title, spread(times[:, 0] / times[:, 1]), float(np.median(times[:, 0])))


if __name__ == "__main__":
    compare(*sys.argv[1:]) if sys.argv[1:] else serve()
