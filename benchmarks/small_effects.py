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
APART = 4  # times as many runs for the plain learners, which are quick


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
    has_useless: bool = False  # a second feature, with three categories
    sizes: Any = None  # of the segments; None if they are equal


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
    "some": Case([[0.01, 0.02, 0.03]] * 8 + [[0.03, 0.02, 0.01]] * 2, sizes=[8, 1, 6, 2, 4, 3, 1, 1, 5, 2]),
    "two": Case(ADS[:2], has_useless=True, sizes=[4, 1]),
}


def segments_of(case: Case, rng: np.random.Generator) -> np.ndarray:
    if case.sizes is None:
        return rng.integers(len(case.means), size=case.rounds)
    return rng.choice(len(case.means), case.rounds, p=np.divide(case.sizes, sum(case.sizes)))


def context_of(case: Case, segment: int, rng: np.random.Generator) -> list:
    useless = [f"u{rng.integers(3)}"] if case.has_useless else []
    return [segment + rng.random() if case.is_numeric else f"s{segment}", *useless]


def judged(means: np.ndarray, segments: np.ndarray, actions: list[int]) -> tuple[float, bool]:
    """The regret; and whether some segment's best action had under a twentieth of its rounds in the last half."""
    regrets = means.max(axis=1)[segments] - means[segments, actions]
    half = len(segments) // 2
    shares = np.bincount(segments[half:], regrets[half:] == 0) / np.bincount(segments[half:])
    return regrets.sum(), shares.min() < 0.05


def with_features(case: Case, seed: int) -> tuple[float, bool, bool, bool]:
    """As `judged`; whether any interval ever missed; and whether a wrong action was ever settled."""
    rng = np.random.default_rng(seed)
    means = np.array(case.means)
    feedback = sb.Feedback.bandit(means.shape[1], case.sigma)
    learner = sb.Learner(feedback, features=1 + case.has_useless, drift=case.drift, seed=seed)
    tolerance = np.ptp(means, axis=1).max() / 4
    looks = {case.rounds // 2**k for k in range(7)} | {3 * case.rounds // 4}
    segments = segments_of(case, rng)
    actions = []
    has_missed = False
    was_wrong = False
    for t, segment in enumerate(segments, 1):
        context = context_of(case, segment, rng)
        action = learner.ask(context=context)
        learner.tell(action, {action: case.draw(rng, means[segment, action])}, context=context)
        actions.append(action)
        for each in set(segments[:t]) if t in looks else ():
            truth = means[each]
            context = [each + 0.5 if case.is_numeric else f"s{each}"] + ["u0"] * case.has_useless
            status = learner.status(tolerance, context=context)
            has_missed |= ((status.estimates["low"] > truth) | (status.estimates["high"] < truth)).any()
            was_wrong |= status.settled and truth[status.best] < truth.max() - tolerance
    return *judged(means, segments, actions), has_missed, was_wrong


def by_segment(case: Case, seed: int) -> tuple[float, bool]:
    rng = np.random.default_rng(seed)
    means = np.array(case.means)
    learners = [sb.Learner(sb.Feedback.bandit(len(each), case.sigma), drift=case.drift, seed=seed) for each in means]
    segments = segments_of(case, rng)
    actions = []
    for segment in segments:
        action = learners[segment].ask()
        learners[segment].tell(action, {action: case.draw(rng, means[segment, action])})
        actions.append(action)
    return judged(means, segments, actions)


def mean_and_error(values: Any) -> str:
    return f"{np.mean(values):.0f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.0f}"


if __name__ == "__main__":
    runs = int(sys.argv[1] if len(sys.argv) > 1 else 4)
    seeds = range(FIRST_SEED, FIRST_SEED + APART * runs)
    row("Case", "Regret", "Most", "Locked", "A learner for each segment", "Locked", "Missed", "Wrongly settled")
    for name in sys.argv[2:] or CASES:
        regrets, locks, misses, wrongs = np.array([with_features(CASES[name], seed) for seed in seeds[:runs]]).T
        apart, locks_apart = np.array([by_segment(CASES[name], seed) for seed in seeds]).T
        ours = mean_and_error(regrets), round(regrets.max()), f"{locks.sum():.0f} of {runs}"
        theirs = mean_and_error(apart), f"{locks_apart.sum():.0f} of {len(seeds)}"
        row(name, *ours, *theirs, int(misses.sum()), int(wrongs.sum()))
