"""`evaluate` on other people's logs, beside the plain inverse-propensity estimate (IPS) with its normal interval.

python benchmarks/logs.py coverage [RUNS] [CASE...]
python benchmarks/logs.py obd FOLDER      # obp/dataset/obd, after: pip install --no-deps --target . obp
python benchmarks/logs.py large [ROWS]
"""

import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd
from common import row
from scipy.special import softmax

import sidebandit as sb

FIRST_SEED = 20_000
SEGMENTS = 4


class Case(NamedTuple):
    payoffs: str
    logger: str
    rule: str
    rounds: int = 4000
    actions: int = 10
    sort_by: str | None = None


CASES = {
    "gaussian": Case("gaussian", "softmax", "by segment"),
    "gaussian, probabilities": Case("gaussian", "softmax", "spread"),
    "sorted by reward": Case("gaussian", "softmax", "by segment", sort_by="reward"),
    "adaptive logger": Case("gaussian", "adaptive", "constant"),
    "clicks at 30%": Case("frequent", "softmax", "spread"),
    "rare clicks": Case("rare", "uniform", "constant", 10_000),
    "rare clicks, 80 actions": Case("rare", "softmax", "spread", 10_000, 80),
    "revenue": Case("revenue", "softmax", "spread", 10_000),
    "seldom played in a segment": Case("gaussian", "seldom", "constant"),
    "never played in 5% of rounds": Case("gaussian", "never", "constant"),
    "the same, with clicks": Case("frequent", "never", "constant"),
}


def draw_rewards(kind, levels, rng):
    """The rewards and their means, for levels between 0 and 1."""
    if kind == "gaussian":
        return 3 * levels + rng.normal(size=levels.shape), 3 * levels
    rates = {"frequent": 0.6, "rare": 0.02, "revenue": 0.04}[kind] * levels
    sizes = rng.lognormal(-1.125, 1.5, levels.shape) if kind == "revenue" else 1.0
    return (rng.random(levels.shape) < rates) * sizes, rates


def simulated(case, rng):
    """A new problem's log, a rule's probabilities in each round, and the true values of the rule and the log."""
    rounds = np.arange(case.rounds)
    segments = rng.choice(SEGMENTS, case.rounds, p=[0.05, 0.25, 0.3, 0.4])
    levels = rng.random((SEGMENTS, case.actions))
    rewards, means = draw_rewards(case.payoffs, levels[segments], rng)
    logger = softmax(2 * levels + 0.7 * rng.normal(size=levels.shape), axis=1)
    if case.logger == "uniform":
        logger = np.ones_like(levels)
    elif case.logger in ("seldom", "never"):
        logger[0, 0] = 0.002 if case.logger == "seldom" else 0
    chances = (logger / logger.sum(axis=1, keepdims=True))[segments]
    luck = rng.random((case.rounds, 1))
    played = (luck > chances.cumsum(axis=1)).sum(axis=1)
    if case.logger == "adaptive":  # greedy on the rounds so far, with 20% left to chance
        for start in range(100, case.rounds, 100):
            counts = np.bincount(played[:start], minlength=case.actions)
            sums = np.bincount(played[:start], rewards[rounds[:start], played[:start]], case.actions)
            block = slice(start, start + 100)
            chances[block] = 0.2 / case.actions + 0.8 * np.eye(case.actions)[np.argmax(sums / (counts + 1))]
            played[block] = (luck[block] > chances[block].cumsum(axis=1)).sum(axis=1)
    rules = {
        "constant": np.eye(case.actions)[np.zeros(SEGMENTS, int)],
        "by segment": np.eye(case.actions)[rng.integers(case.actions, size=SEGMENTS)],
        "spread": softmax(rng.normal(size=levels.shape), axis=1),
    }
    rule = rules[case.rule][segments]
    log = pd.DataFrame(
        {
            "segment": segments,
            "action": played,
            "reward": rewards[rounds, played],
            "propensity": chances[rounds, played],
        }
    )
    if case.sort_by:
        log = log.sort_values(case.sort_by)
    return log, rule[log.index], (rule * means).sum(axis=1).mean(), means[rounds, played].mean()


def plain(shares, rewards, propensities):
    """IPS, and half the width of its normal 95% interval."""
    terms = np.asarray(shares * rewards / propensities)
    return terms.mean(), 1.96 * terms.std(ddof=1) / np.sqrt(len(terms))


def coverage(runs=200, *names):
    row("Case", "Refused", "Covered", "Differences covered", "IPS covered", "Error / IPS's", "Width / IPS's")
    for name in names or CASES:
        case = CASES[name]
        results = []
        for seed in range(FIRST_SEED, FIRST_SEED + int(runs)):
            log, rule, truth, logged = simulated(case, np.random.default_rng(seed))
            value, margin = plain(rule[np.arange(len(log)), log["action"]], log["reward"], log["propensity"])
            with suppress(sb.InputError):
                found = sb.evaluate(log, sb.Feedback.bandit(case.actions), rule, features="segment")
                results.append(
                    {
                        "covers": found.low <= truth <= found.high,
                        "gap": found.difference.low <= truth - logged <= found.difference.high,
                        "plain covers": abs(value - truth) <= margin,
                        "square": (found.value - truth) ** 2,
                        "plain square": (value - truth) ** 2,
                        "width": (found.high - found.low) / max(2 * margin, 1e-12),
                    }
                )
        frame = pd.DataFrame(results)
        mean = frame.mean()
        shares = [1 - len(frame) / int(runs), mean["covers"], mean["gap"], mean["plain covers"]]
        error = np.sqrt(mean["square"] / mean["plain square"])
        row(name, *(f"{share:.1%}" for share in shares), f"{error:.2f}", f"{frame['width'].median():.2f}")


def obd(folder):
    """The uniform rule on each log, then each constant rule. The uniform rule's truth is near the random log's mean."""
    row("Campaign", "Logger", "Uniform rule", "Low", "High", "IPS", "Constant rules judged", "Largest gap to IPS")
    for campaign in ("all", "men", "women"):
        for logger in ("random", "bts"):
            path = Path(folder, logger, campaign, f"{campaign}.csv")
            log = pd.read_csv(path, usecols=["item_id", "click", "propensity_score"])
            count = log["item_id"].nunique()
            found = sb.evaluate(path, None, np.full(count, 1 / count))
            value, _ = plain(1 / count, log["click"], log["propensity_score"])
            gaps = []
            for item in range(count):
                with suppress(sb.InputError):
                    expected, _ = plain(log["item_id"] == item, log["click"], log["propensity_score"])
                    gaps.append(abs(sb.evaluate(log, None, item).value - expected))
            figures = (f"{each:.5f}" for each in (found.value, found.low, found.high, value))
            row(campaign, logger, *figures, f"{len(gaps)} of {count}", f"{max(gaps):.1g}")


def large(rounds=1_000_000):
    """Seconds of processor time, for 80 actions."""
    rng = np.random.default_rng(FIRST_SEED)
    rounds = int(rounds)
    chances = softmax(rng.normal(size=80))
    played = rng.choice(80, rounds, p=chances)
    hours = rng.integers(24, size=rounds)
    log = pd.DataFrame({"hour": hours, "action": played, "reward": rng.normal(hours), "propensity": chances[played]})
    rules = {
        "constant": (3, None),
        "constant, with a feature": (3, "hour"),
        "a row for each decision": (softmax(rng.normal(size=(24, 80)), axis=1)[hours], None),
        "function": (lambda context: context["hour"], None),
    }
    row("Rule", "Seconds", "Estimate", "Low", "High")
    for name, (rule, features) in rules.items():
        start = time.process_time()
        found = sb.evaluate(log, None, rule, features=features)
        row(name, f"{time.process_time() - start:.1f}", found.value, found.low, found.high)


if __name__ == "__main__":
    {"coverage": coverage, "obd": obd, "large": large}[sys.argv[1] if sys.argv[1:] else "coverage"](*sys.argv[2:])
