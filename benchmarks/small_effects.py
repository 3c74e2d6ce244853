"""Effects that are small beside the noise: small_effects.py [RUNS [CASE ...]].

A learner with features plays beside one plain learner for each segment. Eight times in a run, `status` is asked in
every segment, with a tolerance of a quarter of the largest gap.
"""

import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from common import row

import sidebandit as sb

FIRST_SEED = 100  # the design was tried on lower ones


def click(rng: np.random.Generator, mean: float) -> float:
    return float(rng.random() < mean)


def revenue(rng: np.random.Generator, mean: float) -> float:
    """`mean` is the share who buy, for a lognormal amount with a mean of 1."""
    return click(rng, mean) * rng.lognormal(-1.125, 1.5)


def gaussian(rng: np.random.Generator, mean: float) -> float:
    return rng.normal(mean, 1)


class Case(NamedTuple):
    means: Any  # a row per segment
    draw: Callable[[np.random.Generator, float], float] = click
    rounds: int = 15_000
    sigma: float | str = "learn"
    drift: bool = False
    is_numeric: bool = False  # the feature is a number, drawn evenly from the segment's stretch of the axis


ADS = 0.01 + 0.02 * np.eye(3)
CASES = {
    "ads": Case(ADS, rounds=30_000),
    "drift": Case(ADS, drift=True),
    "number": Case(ADS, is_numeric=True),
    "six": Case(0.02 + 0.03 * np.eye(6)),
    "one-ad": Case([[0.02, 0.005]] * 3 + [[0.02, 0.05]]),
    "revenue": Case(0.02 + 0.04 * np.eye(3), revenue),
    "gaussian": Case(0.15 * np.eye(3), gaussian, sigma=1.0),
    "useless": Case([[0.01, 0.02, 0.03]] * 4),
}


def with_features(case: Case, seed: int) -> tuple[float, bool, bool]:
    """The regret; whether any interval ever missed; and whether a wrong action was ever settled."""
    rng = np.random.default_rng(seed)
    means = np.array(case.means)
    learner = sb.Learner(sb.Feedback.bandit(means.shape[1], case.sigma), features=1, drift=case.drift, seed=seed)
    tolerance = np.ptp(means, axis=1).max() / 4
    looks = {case.rounds // 2**k for k in range(7)} | {3 * case.rounds // 4}
    regret = 0.0
    has_missed = False
    was_wrong = False
    for t, segment in enumerate(rng.integers(len(means), size=case.rounds), 1):
        context = [segment + rng.random() if case.is_numeric else f"s{segment}"]
        action = learner.ask(context=context)
        learner.tell(action, {action: case.draw(rng, means[segment, action])}, context=context)
        regret += means[segment].max() - means[segment, action]
        for each, truth in enumerate(means if t in looks else ()):
            status = learner.status(tolerance, context=[each + 0.5 if case.is_numeric else f"s{each}"])
            has_missed |= ((status.estimates["low"] > truth) | (status.estimates["high"] < truth)).any()
            was_wrong |= status.settled and truth[status.best] < truth.max() - tolerance
    return regret, has_missed, was_wrong


def by_segment(case: Case, seed: int) -> float:
    rng = np.random.default_rng(seed)
    means = np.array(case.means)
    learners = [sb.Learner(sb.Feedback.bandit(len(each), case.sigma), drift=case.drift, seed=seed) for each in means]
    regret = 0.0
    for segment in rng.integers(len(means), size=case.rounds):
        action = learners[segment].ask()
        learners[segment].tell(action, {action: case.draw(rng, means[segment, action])})
        regret += means[segment].max() - means[segment, action]
    return regret


def mean_and_error(values: Any) -> str:
    return f"{np.mean(values):.0f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.0f}"


if __name__ == "__main__":
    seeds = range(FIRST_SEED, FIRST_SEED + int(sys.argv[1] if len(sys.argv) > 1 else 6))
    row("Case", "Regret", "Most", "A learner for each segment", "Runs with a miss", "Wrongly settled")
    for name in sys.argv[2:] or CASES:
        regrets, misses, wrongs = np.array([with_features(CASES[name], seed) for seed in seeds]).T
        apart = mean_and_error([by_segment(CASES[name], seed) for seed in seeds])
        row(name, mean_and_error(regrets), round(regrets.max()), apart, int(misses.sum()), int(wrongs.sum()))
