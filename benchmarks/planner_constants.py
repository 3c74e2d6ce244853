"""Halve and double each constant of the demand model: python benchmarks/planner_constants.py FOLDER [NAME...]

Each cell is the loss over that as shipped: the mean and the worst over the sets that the constants were chosen on,
and then the mean over the cases whose right order is known. FOLDER is as in planner.py.
"""

import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from unittest.mock import patch

import numpy as np
import planner_cases as cases
from common import row
from planner import mean_loss
from planner_data import HELD_OUT, all_sets

from sidebandit.planning.demand import constants

SHARES = {"SHOCK_FADING", "HIDDEN_SHARE", "ONE_YEAR", "BORROWING"}  # halved and doubled as odds
LONGEST = 420  # days of each set


def all_losses(sets, changes):
    warnings.simplefilter("ignore", UserWarning)
    with patch.dict(vars(constants), changes):
        return [mean_loss(table, 0.4) for table in sets], cases.quick_losses(np.random.default_rng(0))


def scaled(name: str, factor: float) -> float:
    value = getattr(constants, name)
    return factor * value / (1 - value + factor * value) if name in SHARES else factor * value


if __name__ == "__main__":
    tuning = [table for name, table in all_sets(Path(sys.argv[1])).items() if name not in HELD_OUT]
    tuning = [table[table["date"] <= np.sort(table["date"].unique())[:LONGEST][-1]] for table in tuning]
    names = sys.argv[2:] or [name for name in vars(constants) if name.isupper()]
    changes = [{}, *({name: scaled(name, factor)} for name in names for factor in (0.5, 2))]
    with ProcessPoolExecutor() as pool:
        results = pool.map(all_losses, [tuning] * len(changes), changes)
        shipped = next(results)
        row("Constant", "Halved: mean, worst, known cases", "Doubled")
        for name in names:
            pairs = [[np.divide(*each) for each in zip(next(results), shipped, strict=True)] for _ in range(2)]
            row(name, *(f"{real.mean():.3f}, {real.max():.3f}, {known.mean():.3f}" for real, known in pairs))
