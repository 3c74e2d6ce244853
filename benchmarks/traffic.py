"""Clicks and revenue, with the noise learnt: python benchmarks/traffic.py [STUDY ...]

The studies are clicks, tail, revenue, refunds, intervals and verdicts. The rivals are plain transcriptions that share
no code with the library. They draw anew each time that the rounds grow by 0.1%, and so in each of the first 1,000.
"""

import sys

import numpy as np
from common import row
from numba import njit
from scipy.special import ndtri

import sidebandit as sb
from sidebandit.environments import Bernoulli, Revenue
from sidebandit.estimation.intervals import Coverage
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.stationary import IndependentMeans

SEED = 2024
ADS = (0.003, 0.006, 0.012, 0.02, 0.03)
QUANTILES = (np.arange(100_000) + 0.5) / 100_000
SKEWED = np.exp(1.5 * ndtri(QUANTILES))
PLACES = np.arange(len(SKEWED))
LAWS = {
    "Lognormal, σ = 1": {"sigma": 1.0},
    "Lognormal, σ = 1.5": {"sigma": 1.5},
    "Lognormal, σ = 2": {"sigma": 2.0},
    "Pareto, α = 2": {"amounts": QUANTILES ** (-1 / 2)},
    "Exponential": {"amounts": -np.log(QUANTILES)},
    "Prices 9, 29, 99 (70, 25, 5%)": {"amounts": [9] * 14 + [29] * 5 + [99]},
    "Prices 5, 100 (95, 5%)": {"amounts": [5] * 19 + [100]},
    "σ = 1.5; 1% are refunds": {"amounts": np.where(PLACES % 100 == 50, -SKEWED, SKEWED)},
    "σ = 1.5; 10% are refunds": {"amounts": np.where(PLACES % 10 == 5, -SKEWED, SKEWED)},
    "σ = 1.5, less a cost that 10% do not cover": {"amounts": SKEWED - np.quantile(SKEWED, 0.1)},
    "One price": {"sigma": 0.0},
}


@njit
def thompson(rates, sizes, amounts, rounds, rng):
    """The plays of Beta Thompson sampling. Given amounts, it also draws each action's mean log size.

    It is told that log's standard deviation, and its prior is one purchase of the usual size.
    """
    plays = np.zeros(len(rates))
    events = np.zeros(len(rates))
    logs = np.full(len(rates), np.log(amounts).mean() + np.log(sizes.mean()))
    spread = np.log(amounts).std()
    while plays.sum() < rounds:
        best = 0
        highest = -1.0
        for j in range(len(rates)):
            draw = rng.beta(1 + events[j], 1 + plays[j] - events[j])
            if spread > 0:
                draw *= np.exp(rng.normal(logs[j] / (1 + events[j]), spread / np.sqrt(1 + events[j])))
            if draw > highest:
                best = j
                highest = draw
        block = int(min(rounds - plays.sum(), 1 + plays.sum() // 1000))
        plays[best] += block
        for _ in range(rng.binomial(block, rates[best])):
            events[best] += 1
            logs[best] += np.log(sizes[best] * amounts[int(rng.random() * len(amounts))])
    return plays


def compare(name, rates, sizes, law, rounds, runs, shows_tail=False):
    """Each cell is the mean regret, and the runs that played a worse action most. With `shows_tail`, quantiles."""
    rng = np.random.default_rng(SEED)
    rates = np.array(rates)
    sizes = sizes * np.ones(len(rates))
    amounts = np.ones(1)
    if law:
        amounts = np.array(law["amounts"] if "amounts" in law else rng.lognormal(0, law["sigma"], 100_000), float)
    problem = sb.Problem(rates * sizes, sb.Feedback.bandit(len(rates)))
    environment = Revenue(size=sizes, **law) if law else Bernoulli()
    policies = {"told": "ids", "not told": sb.policies.IDS(anytime=True)}
    results = sb.simulate(problem, policies, rounds, runs, SEED, sigma="learn", environment=environment)
    rival = np.array([thompson(rates, sizes, amounts / amounts.mean(), rounds, rng) for _ in range(runs)])
    cells = [
        f"{(plays @ problem.gaps).mean():.0f} ({(problem.gaps[plays.argmax(axis=1)] > 0).sum()})"
        for plays in (results["told"].plays, results["not told"].plays, rival)
    ]
    if shows_tail:
        regrets = np.array([results["told"].plays, results["not told"].plays, rival]) @ problem.gaps
        cells = [" / ".join(f"{each:.0f}" for each in np.quantile(regret, [0.5, 0.95, 0.99, 1])) for regret in regrets]
    row(name, f"{rounds:,}", f"{runs:,}", *cells)


def clicks() -> None:
    row("Rates", "Rounds", "Runs", "`ids`", "`ids`, no horizon", "Beta Thompson")
    compare("0.3, 0.6, 1.2, 2, 3%", ADS, 1, None, 100_000, 1000)
    compare("Five, evenly from 0.3 to 3%", np.linspace(0.003, 0.03, 5), 1, None, 100_000, 1000)
    compare("0.1, 0.15, 0.2%", (0.001, 0.0015, 0.002), 1, None, 1_000_000, 300)
    compare("4, 5%", (0.04, 0.05), 1, None, 50_000, 300)
    compare("30, from 0.5 to 5%", np.geomspace(0.005, 0.05, 30), 1, None, 100_000, 100)
    compare("20, 40, 50, 60%", (0.2, 0.4, 0.5, 0.6), 1, None, 5000, 300)
    compare("96, 98, 99%", (0.96, 0.98, 0.99), 1, None, 50_000, 300)


def tail() -> None:
    """The median regret, its 95th and 99th percentiles, and the worst."""
    compare("30, from 0.5 to 5%", np.geomspace(0.005, 0.05, 30), 1, None, 100_000, 500, shows_tail=True)


def refunds(runs=300, rounds=100_000) -> None:
    """The five ads. Thompson sampling on log sizes cannot take a refund."""
    problem = sb.Problem(ADS, sb.Feedback.bandit(len(ADS)))
    for name in (name for name in LAWS if "10%" in name):
        environment = Revenue(size=1, **LAWS[name])
        found = sb.simulate(problem, "ids", rounds, runs, SEED, sigma="learn", environment=environment)["ids"]
        row(name, f"{(found.plays @ problem.gaps).mean():.0f} ({(problem.gaps[found.plays.argmax(axis=1)] > 0).sum()})")


def revenue(runs=300, rounds=100_000) -> None:
    row("Purchases", "Rounds", "Runs", "`ids`", "`ids`, no horizon", "Thompson on rate × size")
    for name in ("Lognormal, σ = 1", "Lognormal, σ = 1.5", "Pareto, α = 2", "Prices 9, 29, 99 (70, 25, 5%)"):
        compare(f"{name}; the five ads' rates", ADS, 1, LAWS[name], rounds, runs)
    lognormal = LAWS["Lognormal, σ = 1"]
    compare("σ = 1; rates 2, 3%", (0.02, 0.03), 1, lognormal, rounds, runs)
    compare("σ = 1; rates 2%; sizes 1, 1.2, 1.6", [0.02] * 3, np.array([1, 1.2, 1.6]), lognormal, rounds, runs)
    compare("σ = 1; rates 4, 2, 0.7%; sizes 1, 2, 8", (0.04, 0.02, 0.007), np.array([1, 2, 8]), lognormal, rounds, runs)


class Watched(sb.Policy):
    """Plays `ids`, or an even split, and reads the intervals each time that the rounds have grown by 10%."""

    def __init__(self, problem, is_even):
        self.means = problem.means
        self.setting = Setting(sb.Feedback.bandit(len(self.means), "learn"), None)
        self.inner = None if is_even else sb.policies.IDS()
        self.missed = []
        self.next_look = 0

    def start(self, view):
        return self.inner.start(view) if self.inner else ()

    def plan(self, view, state, block, rng):
        if view.round() == 1:
            self.missed.append(False)
        elif view.round() >= self.next_look:
            found = IndependentMeans(self.setting, view.evidence).estimates(None, view.available, Coverage(0.05, True))
            self.missed[-1] |= bool(((self.means < found.low) | (self.means > found.high)).any())
        if view.round() == 1 or view.round() >= self.next_look:
            self.next_look = 1.1 * view.round()
        if self.inner:
            self.inner.plan(view, state, block, rng)
            return
        for action in range(len(self.means)):
            block.add(action, 1 + view.round() // (9 * len(self.means)))


def intervals(rounds=100_000) -> None:
    """A/A tests, in which 2% buy."""
    row("Purchases", "Missed, of 400 even splits", "Missed, of 100 runs of `ids`")
    problem = sb.Problem([0.02, 0.02], sb.Feedback.bandit(2))
    for name, law in LAWS.items():
        missed = []
        for is_even, runs in ((True, 400), (False, 100)):
            policy = Watched(problem, is_even)
            sb.simulate(problem, policy, rounds, runs, SEED, sigma="learn", environment=Revenue(size=1, **law))
            missed.append(sum(policy.missed))
        row(name, *missed)


def verdicts(runs=200) -> None:
    """`track-and-stop` at 95%. A tolerance just short of the gap is the worst case for a wrong verdict."""
    row("Purchases", "Median rounds to settle 2% against 3%", "Wrong", "Wrong, with a tolerance of 0.99 of the gap")
    problem = sb.Problem([0.02, 0.03], sb.Feedback.bandit(2))
    for name, law in LAWS.items():
        options = {"runs": runs, "seed": SEED, "sigma": "learn", "max_rounds": 10**8}
        options["environment"] = Revenue(size=1, **law)
        plain, tolerant = (sb.identify(problem, tolerance=each, **options)["track-and-stop"] for each in (0, 0.0099))
        row(name, f"{np.median(plain.rounds):,.0f}", plain.wrong.sum(), tolerant.wrong.sum())


if __name__ == "__main__":
    studies = {study.__name__: study for study in (clicks, tail, revenue, refunds, intervals, verdicts)}
    for chosen in sys.argv[1:] or studies:
        studies[chosen]()
