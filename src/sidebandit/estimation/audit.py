"""Whether the feedback keeps its word: does each link deliver its reading, and with the stated noise?"""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.jit import kernel
from sidebandit.jit.arithmetic import squared
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.links import Links

_ALARM = 7.0  # the log of a likelihood ratio
_TOLERATED = 1.5  # times the stated variance
_POOLED = 3.0  # readings' worth of weight for the other actions' excess
_POOLED_IF_CALMER = 1000.0


class Audit(NamedTuple):
    """All empty for a policy that takes the feedback at its word."""

    missed: Floats  # per link: the answered plays that did not bring its reading
    misses: Integers  # one number: their sum
    squares: Floats  # per action: the weighted sum of its readings' squared deviations; empty if the noise is learnt
    freedom: Floats  # per action: the degrees of freedom of that sum


def no_audit() -> Audit:
    return Audit(np.zeros(0), np.zeros(0, np.int64), np.zeros(0), np.zeros(0))


def blank_audit(links: Links, is_noise_stated: bool) -> Audit:
    size = len(links.noise) if is_noise_stated else 0
    return Audit(np.zeros(len(links.seen)), np.zeros(1, np.int64), np.zeros(size), np.zeros(size))


@kernel
def note_missed(audit: Audit, link: int, plays: int) -> None:
    """So many answered plays did not bring this link's reading."""
    if len(audit.misses) > 0:
        audit.missed[link] += plays
        audit.misses[0] += plays


@kernel
def note_scatter(audit: Audit, seen: int, squares: float, freedom: float) -> None:
    """Add weighted squared deviations, such as those within a block of readings that is absorbed as its mean."""
    if len(audit.squares) > 0:
        audit.squares[seen] += squares
        audit.freedom[seen] += freedom


@kernel
def delivery(audit: Audit, link: int, plays: int) -> float:
    """The chance that a link delivers, after so many answered plays of its action. It starts at 1."""
    return 1.0 if len(audit.misses) == 0 or audit.misses[0] == 0 else float(1 - audit.missed[link] / (plays + 1))


@kernel
def excess_variances(audit: Audit, noise: Floats, excess: Floats) -> bool:
    """Write each action's variance over the stated one: 1, until the readings refute the statement. True if they do.

    An action that then looks calmer than the others is long doubted: it may only have missed its rare large readings.
    """
    squares, freedom, is_refuted = 0.0, 0.0, False
    for j in range(len(audit.squares)):
        if noise[j] > 0 and audit.freedom[j] > 0:
            own = audit.squares[j] / squared(noise[j])
            squares, freedom = squares + own, freedom + audit.freedom[j]
            is_refuted |= _refutes(own, audit.freedom[j], len(noise))
    is_refuted |= _refutes(squares, freedom, 1)
    for j in range(len(excess)):
        excess[j] = 1.0
        if is_refuted and noise[j] > 0:
            own = audit.squares[j] / squared(noise[j])
            pooled = squares / freedom
            weight = _POOLED_IF_CALMER if own < pooled * audit.freedom[j] else _POOLED
            excess[j] = max(1.0, (own + weight * pooled) / (audit.freedom[j] + weight))
    return is_refuted


@kernel
def _refutes(squares: float, freedom: float, tests: int) -> bool:
    """The likelihood-ratio test of a χ² sum against a variance of 1."""
    if not squares > _TOLERATED * freedom:
        return False
    return squares - freedom - freedom * math.log(squares / freedom) > 2 * (_ALARM + math.log(tests))
