"""Feeds seeded bad input to the parsers and constructors. The only exception that may escape is `InputError`.

    python benchmarks/fuzz.py SECONDS [FIRST_SEED] [TARGET ...]

A target is a function `(rng, folder)` that makes one input and uses it. To add some, write a `fuzz_NAME.py` beside this
file with a list `TARGETS`; this script and tests/limits/test_fuzz.py both find it. `fuzzing.py` has the generators.
"""

import sys
import tempfile
import time
import traceback
from collections import Counter
from itertools import count
from pathlib import Path

from fuzzing import accepts, all_targets


def main(seconds: str = "60", first_seed: str = "0", *names: str) -> int:
    targets = {name: target for name, target in all_targets().items() if name in names or not names}
    seeds = {name: count(int(first_seed)) for name in targets}
    spent, tally, faults = dict.fromkeys(targets, 0.0), Counter(), set()
    with tempfile.TemporaryDirectory() as folder:
        while sum(spent.values()) < float(seconds):
            name, start = min(spent, key=spent.get), time.monotonic()
            seed = next(seeds[name])
            try:
                tally[name, accepts(targets[name], seed, Path(folder))] += 1
            except Exception as error:
                frames = traceback.extract_tb(error.__traceback__)
                frame = [frames[-1], *(frame for frame in frames if "sidebandit" in Path(frame.filename).parts)][-1]
                if (place := f"{Path(frame.filename).name}:{frame.lineno}") not in faults:
                    faults.add(place)
                    print(f"{name}, seed {seed}, {place}: {error!r:.300}", flush=True)
            spent[name] += time.monotonic() - start
    for name in targets:
        print(f"{name}: {tally[name, True]:,} accepted, {tally[name, False]:,} refused")
    print(f"{len(faults)} faults")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
