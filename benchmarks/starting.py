"""What a new installation waits for: starting.py [CHECKOUT]. With another release's checkout, it takes turns with that.

The time is by the clock, for the whole process. Python's bytecode is cached, as it is in an installation.
"""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from common import ROOT, row, spread

REPEATS = 3
SIMULATE = "import sidebandit as sb; sb.simulate(sb.Problem([1, 0], sb.Feedback.bandit(2)), {!r}, 10, 1)"
DECIDE = """
import time, sidebandit as sb
learner, longest = sb.Learner(sb.Feedback.bandit(10, 1)), 0.0
for t in range({rounds}):
    start = time.perf_counter()
    learner.tell(action := learner.ask(), {{action: action / 10 + t % 3 - 1}})
    longest = max(longest, time.perf_counter() - start)
    time.sleep({pause})
print(longest)
"""
WORK = {
    "A learner's first 100 decisions": ["-c", DECIDE.format(rounds=100, pause=0)],
    "simulate, thompson": ["-c", SIMULATE.format("thompson")],
    "simulate, ids": ["-c", SIMULATE.format("ids")],
    "demo": ["-m", "sidebandit", "demo"],
}


def run(arguments: list[str], cache: str, checkout: Path = ROOT) -> tuple[float, bytes]:
    settings = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    settings |= {"NUMBA_CACHE_DIR": cache, "PYTHONPATH": str(checkout / "src")}
    start = time.perf_counter()
    done = subprocess.run([sys.executable, *arguments], env=settings, check=True, capture_output=True)
    return time.perf_counter() - start, done.stdout


def first_and_later(arguments: list[str], checkout: Path) -> list[float]:
    with tempfile.TemporaryDirectory() as cache:
        return [run(arguments, cache, checkout)[0] for _ in range(2)]


if __name__ == "__main__":
    checkouts = [ROOT, *map(Path, sys.argv[1:])]
    row("Work", "First process, s", "Later, s", *["The other's first, s", "Ours over it"] * (len(checkouts) - 1))
    for title, arguments in WORK.items():
        ours, *others = np.array(
            [[first_and_later(arguments, each) for each in checkouts] for _ in range(REPEATS)]
        ).swapaxes(0, 1)
        beside = [cell for other in others for cell in (np.median(other[:, 0]), spread(ours[:, 0] / other[:, 0]))]
        row(title, *np.median(ours, axis=0), *beside)
    with tempfile.TemporaryDirectory() as cache:
        longest = run(["-c", DECIDE.format(rounds=20_000, pause=0.001)], cache)[1]
        row("A learner's longest round while its code is compiled and loaded, s", float(longest))
        helped = [
            run(["-m", "sidebandit", "--help"], cache)[0] / run(["-c", "import numpy"], cache)[0] for _ in range(9)
        ]
        row("--help over import numpy", spread(np.array(helped)))
