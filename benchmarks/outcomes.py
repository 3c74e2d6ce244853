"""The two constants of `ids` in a scenario, on generated demands and job sizes: python benchmarks/outcomes.py [SEED]

Each row is the regret with one constant halved or doubled, over the regret as shipped (geometric means).
"""

import os
import subprocess
import sys
import tempfile

import numpy as np
from common import geometric_mean, row

import sidebandit as sb
from sidebandit.estimation.outcomes import life_table


def generated(seed: int, count: int = 120):
    """Mixtures of lognormals, by turns as whole demands and as job sizes, on grids that fit them well or badly."""
    rng = np.random.default_rng(seed)
    for place in range(count):
        is_stock, size = place % 2 == 0, rng.choice([8, 12, 20, 30])
        modes = rng.integers(1, 3 if is_stock else 4)
        centres = np.exp((rng.uniform(1.5, 5) if is_stock else 4.6) + rng.normal(0, 0.3 if is_stock else 0.6, modes))
        mode = rng.choice(modes, 2000, p=rng.dirichlet(np.full(modes, 2.0)))
        outcomes = centres[mode] * np.exp(rng.uniform(0.1, 0.6, modes)[mode] * rng.normal(size=2000))
        top = np.quantile(outcomes, 0.95) * rng.uniform(0.8, 2.5)
        levels = (max(1, round(top / size)) * np.arange(1, size + 1)).tolist()
        if is_stock:
            outcomes, scenario = rng.poisson(outcomes), sb.scenarios.Stock(levels, 1, rng.uniform(0.1, 0.7))
        else:
            scenario = sb.scenarios.Cap(levels, 1, rng.uniform(0.2, 1) / top)
        yield outcomes, scenario, int(rng.choice([300, 1000, 3000, 10_000]))


def regrets(seed: int, name: str, factor: float):
    """In a process and a cache of its own, since a kernel's constants are compiled in."""
    with tempfile.TemporaryDirectory() as cache:
        command = [sys.executable, __file__, str(seed), name, str(factor)]
        return np.array(subprocess.check_output(command, env=os.environ | {"NUMBA_CACHE_DIR": cache}).split(), float)


if __name__ == "__main__":
    seed = int(sys.argv[1]) if len(sys.argv) > 1 else 1
    if len(sys.argv) > 2:
        setattr(life_table, sys.argv[2], getattr(life_table, sys.argv[2]) * float(sys.argv[3]))
        print(*(sb.replay(*case[:2], "ids", case[2], 100, seed)["ids"].regret_mean + 1e-9 for case in generated(seed)))
        sys.exit()
    shipped = regrets(seed, "PRIOR_ROUNDS", 1)
    row("Constant", "Factor", "Stock", "Cap")
    for name in ("PRIOR_ROUNDS", "ADDED_COUNTS"):
        for factor in (0.5, 2):
            ratios = regrets(seed, name, factor) / shipped
            row(name, factor, geometric_mean(ratios[::2]), geometric_mean(ratios[1::2]))
