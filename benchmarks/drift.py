"""`drift=True` against its rivals, on generated problems: python benchmarks/drift.py PART [SEED]

regret     over that of discounted Thompson sampling with the best discount in hindsight; if still, over plain Thompson
rare       on clicks and revenue, over that of discounted Beta Thompson sampling, likewise
locks      how often it ends on a wrong action, where clicks or revenue stand still
policies   over that of `thompson` on the same estimates
constants  the regret with one of the estimator's constants changed, over that as shipped

The constants were chosen on seed 0. The default seed is another.
"""

import sys
from itertools import product
from typing import NamedTuple

import numpy as np
from common import geometric_mean, row

import sidebandit as sb
from sidebandit.estimation.drift.means import MovingMeans

KINDS = ("still", "all jump", "each jumps", "one rises", "wander", "waves")
GRAPHS = ("bandit", "ring", "one-sided")
DISCOUNTS = 1 - np.r_[0.1 / 2.0 ** np.arange(11), 0.0]
RIVAL_RUNS = 4
SLOWER = 8  # rounds of rare events for each round of a generated problem


class World(NamedTuple):
    means: np.ndarray  # by round and action
    sees: np.ndarray
    noise: float


def generated(kind: str, graph: str, seed: list[int], actions: int | None = None) -> World:
    rng = np.random.default_rng(seed)
    size, rounds, noise = rng.choice([5, 10, 20]), rng.choice([3_000, 6_000]), rng.choice([0.25, 0.5, 1.0])
    size = actions or size
    stay, times = rounds / rng.choice([2, 4, 10]), np.arange(rounds)
    means = np.tile(rng.random(size), (rounds, 1))
    if kind == "all jump":
        means = rng.random((11, size))[(times // stay).astype(int)]
    elif kind == "each jumps":
        spells = np.cumsum(rng.random((rounds, size)) < 1 / stay, axis=0)
        means = np.take_along_axis(rng.random((spells.max() + 1, size)), spells, axis=0)
    elif kind == "one rises":  # and nothing else changes, so that only a look at it can tell
        for start in np.arange(stay, rounds, 2 * stay).astype(int):
            means[start : start + int(stay), rng.choice(np.argsort(means[0])[:-1])] = means[0].max() + 0.3
    elif kind == "wander":
        means = np.abs((means + np.cumsum(rng.normal(0, 0.3 / stay**0.5, means.shape), axis=0)) % 2 - 1)
    elif kind == "waves":
        means = 0.5 + 0.5 * np.sin(2 * np.pi * (means + times[:, None] / (4 * stay)))
    apart = np.subtract.outer(np.arange(size), np.arange(size))
    sees = {"bandit": apart == 0, "ring": (apart + 1) % size <= 2, "one-sided": apart >= 0}[graph]
    return World(means, sees, noise)


def discounted_thompson(world: World, discounts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each discount's regret. Every reading counts, side observations too, and all fade by the discount each round."""
    kept, size = np.repeat(discounts, RIVAL_RUNS)[:, None], world.means.shape[1]
    counts, sums, regret = np.full((len(kept), size), 1e-12), np.zeros((len(kept), size)), np.zeros(len(kept))
    for means in world.means:
        luck, errors = world.noise * rng.standard_normal((2, len(kept), size))
        played = (sums / counts + luck / np.sqrt(counts)).argmax(axis=1)
        seen = world.sees[played]
        counts, sums = kept * counts + seen, kept * sums + seen * (means + errors)
        regret += means.max() - means[played]
    return regret.reshape(-1, RIVAL_RUNS).mean(axis=1)


def rival_regret(world: World, kind: str) -> float:
    return discounted_thompson(world, DISCOUNTS[-1:] if kind == "still" else DISCOUNTS, np.random.default_rng(0)).min()


def our_regret(world: World, learns_noise: bool = False, policy: str = "ids") -> float:
    sigma = "learn" if learns_noise else world.noise
    learner = sb.Learner(sb.Feedback.from_adjacency(world.sees, sigma), policy, drift=True)
    seen, played = [np.flatnonzero(each).tolist() for each in world.sees], []
    for readings in np.random.default_rng(1).normal(world.means, world.noise).tolist():
        played.append(action := learner.ask())
        learner.tell(action, {j: readings[j] for j in seen[action]})
    return (world.means.max(axis=1) - world.means[np.arange(len(played)), played]).sum()


def worlds(kind: str, graph: str, seed: int, count: int) -> list[World]:
    return [generated(kind, graph, [seed, KINDS.index(kind), GRAPHS.index(graph), each]) for each in range(count)]


def regret(seed: int, count: int = 5) -> None:
    row("", "", "noise stated", "worst", "noise learnt")
    for kind, graph in product(KINDS, GRAPHS):
        some = worlds(kind, graph, seed, count)
        rival = np.array([rival_regret(world, kind) for world in some])
        stated, learnt = (np.array([our_regret(world, learns) for world in some]) / rival for learns in (False, True))
        row(kind, graph, *(f"{each:.2f}" for each in (geometric_mean(stated), stated.max(), geometric_mean(learnt))))


def discounted_beta_thompson(rates: np.ndarray, discounts: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each discount's regret, where a row of `rates` holds for `SLOWER` rounds. It plays one draw for all of them."""
    kept = np.repeat(discounts, RIVAL_RUNS)[:, None]
    runs = np.arange(len(kept))
    events, blanks = np.zeros((2, len(kept), rates.shape[1]))
    regret = np.zeros(len(kept))
    for now in rates:
        played = rng.beta(1 + events, 1 + blanks).argmax(axis=1)
        new = rng.binomial(SLOWER, now[played])
        events *= kept
        blanks *= kept
        events[runs, played] += new
        blanks[runs, played] += SLOWER - new
        regret += SLOWER * (now.max() - now[played])
    return regret.reshape(-1, RIVAL_RUNS).mean(axis=1)


def our_rare_gaps(rates: np.ndarray, sigma: float, seed: int | list[int]) -> np.ndarray:
    """Each round's regret. An event pays a lognormal amount with a mean of 1."""
    rng = np.random.default_rng(seed)
    rates = np.repeat(rates, SLOWER, axis=0)
    sizes = rng.lognormal(-sigma * sigma / 2, sigma, len(rates))
    learner = sb.Learner(sb.Feedback.bandit(rates.shape[1]), drift=True)
    played = []
    for payoffs in ((rng.random(rates.shape) < rates) * sizes[:, None]).tolist():
        action = learner.ask()
        learner.tell(action, {action: payoffs[action]})
        played.append(action)
    return rates.max(axis=1) - rates[np.arange(len(rates)), played]


def rare(seed: int, count: int = 4) -> None:
    """Five actions, at about 0.3 to 3%. The rival is told that the amounts are alike, and ignores them."""
    row("", "clicks", "worst", "revenue", "worst")
    for kind in KINDS:
        ratios = []
        for each in range(count):
            rates = 0.003 + 0.027 * generated(kind, "bandit", [seed, KINDS.index(kind), each], 5).means
            discounts = DISCOUNTS[-1:] if kind == "still" else DISCOUNTS[3:]
            rival = discounted_beta_thompson(rates, discounts, np.random.default_rng(0)).min()
            ratios.append([our_rare_gaps(rates, sigma, each).sum() / rival for sigma in (0.0, 1.5)])
        row(kind, *(f"{summary(each):.2f}" for each in np.transpose(ratios) for summary in (geometric_mean, max)))


def locks(seed: int, runs: int = 30, rounds: int = 40_000) -> None:
    """A run has locked on if the best action gets under a tenth of its last quarter."""
    rates = np.tile([0.003, 0.008, 0.013, 0.02, 0.03], (rounds // SLOWER, 1))
    row("", "runs", "locked on", "mean regret", "worst")
    for name, sigma in (("clicks", 0.0), ("revenue", 1.5)):
        gaps = np.array([our_rare_gaps(rates, sigma, [seed, each]) for each in range(runs)])
        is_locked = (gaps[:, -rounds // 4 :] == 0).mean(axis=1) < 0.1
        row(name, runs, is_locked.sum(), gaps.sum(axis=1).mean(), gaps.sum(axis=1).max())


def policies(seed: int, count: int = 2) -> None:
    some = [world for kind, graph in product(KINDS, GRAPHS) for world in worlds(kind, graph, seed, count)]
    row("ids ÷ thompson", geometric_mean([our_regret(each) / our_regret(each, policy="thompson") for each in some]))


def constants(seed: int, count: int = 3) -> None:
    some = {kind: [world for graph in GRAPHS for world in worlds(kind, graph, seed, count)] for kind in KINDS}
    shipped, usual = MovingMeans.constants, {kind: np.array([*map(our_regret, each)]) for kind, each in some.items()}
    row("", *KINDS)
    for name, factor in product(shipped._fields, (1 / 3, 3)):
        MovingMeans.constants = shipped._replace(**{name: factor * getattr(shipped, name)})
        ratios = (geometric_mean([*map(our_regret, some[kind])] / usual[kind]) for kind in KINDS)
        row(f"{name} × {factor:.2g}", *(f"{each:.2f}" for each in ratios))


if __name__ == "__main__":
    parts = {"regret": regret, "rare": rare, "locks": locks, "policies": policies, "constants": constants}
    parts[sys.argv[1]](int(sys.argv[2]) if len(sys.argv) > 2 else 1)
