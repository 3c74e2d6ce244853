"""How many rounds an answer should take, without simulating."""

import numpy as np

from sidebandit.estimation.intervals import MIXTURE
from sidebandit.estimation.stopping import stopping_rule, threshold
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem
from sidebandit.solvers.covering import cover
from sidebandit.solvers.separation import Separation

_STEPS = 6  # the threshold grows only like the log of the readings, so these settle it


def expected_plays(problem: Problem, found: Separation, confidence: float) -> Floats:
    """The fewest plays at which the stopping rule is met, if the readings keep their ratios and hit the true means."""
    links, needs = matrix_of(problem.feedback).links, found.needs
    if len(needs) == 1:
        return np.ones(1)
    surprise, best = stopping_rule(links, confidence).exponent, int(problem.gaps.argmin())
    readings = np.zeros(len(needs))
    for _ in range(_STEPS):
        plain = needs * np.vectorize(threshold)(surprise, readings[best], readings) / 2
        readings = plain / 2 + np.sqrt(plain) * np.sqrt(plain / 4 + MIXTURE)  # n² / (n + mixture) = plain
    everyone = np.ones(len(needs), bool)
    return cover(links, np.ones(len(needs)), np.maximum(1.0, readings), everyone).plays
