"""An experiment with a window on both databases, and from two processes."""

import subprocess
import sys
import time

import pytest

import sidebandit as sb

ADS = sb.Feedback.bandit(["a", "b"])
HOUR = 3600.0
START = 1.7e9
# Its clock runs a minute a decision, and the second process's is seven minutes ahead.
WORKER = """
import sys, time
import sidebandit as sb
database, offset = sys.argv[1], float(sys.argv[2])
ads = sb.Experiment.open(database, "ads")
print(flush=True)
input()
for step in range(300):
    time.time = lambda: 1.7e9 + offset + 60 * step
    decision = ads.ask()
    if decision.id % (2 if decision.action == "a" else 5) == 0:
        ads.tell(decision.id, {decision.action: 1.0})
"""


def assert_agrees_with_its_log(ads):
    """Once every window has passed, a mean is the successes over the decisions."""
    log = ads.to_frame()
    asks, successes = (log[log["kind"] == kind]["action"].value_counts() for kind in ("ask", "tell"))
    status = ads.status()
    assert (status.asked, status.told, status.pending) == (asks.sum(), asks.sum(), 0)
    assert status.estimates["plays"].to_dict() == asks.to_dict()
    assert status.estimates["mean"].to_dict() == pytest.approx(successes.div(asks).fillna(0).to_dict())
    assert ads.rebuild()


def test_two_handles_take_turns(database, monkeypatch):
    monkeypatch.setattr(time, "time", lambda: START)
    handles = [sb.Experiment.create(database, "ads", ADS, window="1h"), sb.Experiment.open(database, "ads")]
    decisions = []
    for step in range(40):
        monkeypatch.setattr(time, "time", lambda step=step: START + 600 * step)
        decisions.append(handles[step % 2].ask(["ab"[step % 3 > 0]]))
        if step % 4 == 0 and step >= 8:  # some come within the window, and some after it
            late = decisions[step - (2 if step % 8 else 7)]
            handles[step % 3 > 0].tell(late.id, {late.action: 1.0})
    assert handles[0].status().estimates.equals(handles[1].status().estimates)
    monkeypatch.setattr(time, "time", lambda: START + 24 * HOUR)
    for each in handles:
        assert_agrees_with_its_log(each)


def test_two_processes_with_clocks_that_differ(database, monkeypatch):
    ads = sb.Experiment.create(database, "ads", ADS, window="1h")
    commands = [[sys.executable, "-c", WORKER, database, offset] for offset in ("0", "420")]
    workers = [subprocess.Popen(each, stdin=subprocess.PIPE, stdout=subprocess.PIPE) for each in commands]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
        worker.stdin.flush()
    for worker in workers:
        worker.communicate(timeout=120)
        assert worker.returncode == 0
    monkeypatch.setattr(time, "time", lambda: START + 24 * HOUR)
    assert ads.status().asked == 600
    assert_agrees_with_its_log(ads)
