"""Late successes: a window beside the rules that a user could follow without one. The figures of docs/delays.md.

python benchmarks/delays.py [RUNS] [CASE ...]
"""

import sys
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from common import row
from scipy import stats

import sidebandit as sb

LOOKS = 25
FIRST_SEED = 1000  # the constants were chosen on lower ones


class Case(NamedTuple):
    rates: list
    delays: list  # a distribution for each action
    window: int
    rounds: int = 50_000
    tells_overdue: bool = False  # successes that come after the window


def exponential(*means):
    return [stats.expon(scale=mean) for mean in means]


def constant(*delays):
    return [stats.uniform(delay, 0.5) for delay in delays]


def lognormal(*medians):
    return [stats.lognorm(1.0, scale=median) for median in medians]


RATES = [0.02, 0.03]
CASES = {
    "better is slow": Case(RATES, exponential(200, 5000), 20_000, tells_overdue=True),
    "short window": Case(RATES, exponential(200, 5000), 5000, tells_overdue=True),
    "better is fast": Case(RATES, exponential(5000, 200), 20_000),
    "equal delays": Case(RATES, exponential(2000, 2000), 10_000),
    "constant": Case(RATES, constant(200, 5000), 6000),
    "lognormal": Case(RATES, lognormal(150, 3000), 20_000),
    "equal rates": Case([0.2, 0.2], constant(20, 900), 1000, 20_000),
    "five ads": Case([0.003, 0.01, 0.015, 0.02, 0.03], exponential(100, 3000, 100, 300, 2000), 10_000),
}
RULES = ["window", "window, named", "matured only", "zeros at once"]


def run(case, rule, seed):
    """The regret, and whether it ended on a worse action, an interval missed, it said "moved", or settled wrongly."""
    rng = np.random.default_rng(seed)
    rates = np.array(case.rates)
    means = rates * [1.0 if case.tells_overdue else each.cdf(case.window) for each in case.delays]
    delays = np.array([each.rvs(case.rounds, random_state=rng) for each in case.delays], int)
    converts = rng.random(case.rounds) < rates[:, None]
    converts &= case.tells_overdue | (delays < case.window)
    window = case.window if rule.startswith("window") else None
    learner = sb.Learner(sb.Feedback.bandit(len(rates)), seed=seed, window=window)
    due = defaultdict(list)
    played = np.zeros(case.rounds, int)
    faults = np.zeros(3, bool)
    for t in range(case.rounds):
        action = learner.ask()
        played[t] = action
        if rule == "matured only":
            due[t + case.window].append((action, converts[action, t] and delays[action, t] < case.window, None))
        elif converts[action, t]:
            due[t + delays[action, t]].append((action, True, t + 1 if rule == "window, named" else None))
        elif rule == "zeros at once":
            due[t].append((action, False, None))
        for asked, success, decision in due.pop(t, ()):
            learner.tell(asked, {asked: float(success)}, decision=decision)
        if (t + 1) % (case.rounds // LOOKS) == 0:
            faults |= faults_in(learner.status(), means)
    gaps = (means.max() - means)[played]
    return gaps.sum(), np.mean(gaps[-case.rounds // 10 :] > 0) > 0.5, *faults


def faults_in(status, means):
    is_missed = (status.estimates["low"] > means) | (status.estimates["high"] < means)
    is_wrong = status.settled and (means >= means[status.best]).sum() > 1
    return np.array([is_missed.any(), any("moved" in note for note in status.notes), is_wrong])


def main(runs=50, *names):
    row("Case", "Rule", "Regret", "Worst", "Ends on a worse action", "Misses", "Moved", "Settles wrongly")
    for name in names or CASES:
        for rule in RULES:
            found = np.array([run(CASES[name], rule, FIRST_SEED + seed) for seed in range(int(runs))])
            regrets = found[:, 0]
            row(name, rule, f"{regrets.mean():.0f}", f"{regrets.max():.0f}", *found[:, 1:].sum(axis=0).astype(int))


if __name__ == "__main__":
    main(*sys.argv[1:])
