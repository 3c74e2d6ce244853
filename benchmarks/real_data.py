"""Regret and the coverage of intervals on real data: python benchmarks/real_data.py [TOKENS.csv]

The optional file has a column `generated_tokens`: the conversation trace of Azure/AzurePublicDataset, with
`GeneratedTokens` so renamed. It is not part of this project.
"""

import sys

import numpy as np
import pandas as pd
from common import ROOT, row

import sidebandit as sb
from sidebandit.estimation.outcomes.life_table import PRIOR_ROUNDS
from sidebandit.model.history import History
from sidebandit.simulation.history import history_estimates

YAZ = pd.read_csv(ROOT / "src/sidebandit/data/yaz_demand.csv")
STEAK = sb.scenarios.Stock(range(4, 49, 4), price=1, cost=0.4)
SEED = 2015


class LifeThompson(sb.Policy):
    """Thompson sampling from the life table's exact posterior: each hazard is a Beta draw."""

    def start(self, view):
        return {"means": np.zeros(len(view.available))}

    @sb.policies.compiled
    def plan(self, view, state, block, rng):
        life = view.posterior.model
        means = state["means"]
        size = len(means)
        prior = PRIOR_ROUNDS / (size + 1)  # rounds in each cell
        survival = 1.0
        means[:] = 0.0
        for cell in range(size):
            ended = life.events[cell] + prior
            went_on = life.at_risk[cell] - life.events[cell] + prior * (size - cell)
            hazard = rng.beta(ended, went_on)
            for action in range(size):
                gain = (life.sums[cell, action] + prior * life.typical[cell, action]) / ended
                means[action] += survival * hazard * gain
            survival *= 1 - hazard
        for action in range(size):
            means[action] += survival * life.typical[size, action]
        block.add(means.argmax())


def regret(outcomes, scenario, policy, rounds, sigma="learn", runs=4000) -> str:
    [result] = sb.replay(outcomes, scenario, policy, rounds, runs, SEED, None, sigma=sigma).values()
    return f"{result.regret_mean:.1f} ± {result.regret_se:.1f}"


def headline(cases) -> None:
    """Each policy on each estimate, so that neither gets the credit for the other."""
    row("Estimate", "Policy", *(f"{name}, {rounds:,}" for name, _, _, rounds in cases))
    for policy in ("ids", "thompson", LifeThompson(), "ucb", "lp-tracking", "greedy"):
        runs = 4000 if policy == "ids" else 1000
        cells = [regret(outcomes, scenario, policy, rounds, runs=runs) for _, outcomes, scenario, rounds in cases]
        row("The life table", getattr(policy, "name", policy), *cells)
    for policy in ("ids", "thompson"):
        row("Averages", policy, *(regret_on_averages(policy, *case[1:]) for case in cases))
    row("None", "gradient", *(regret(case[1], STEAK, "gradient", case[3], runs=1000) for case in cases[:2]))


def regret_on_averages(policy, outcomes, scenario, rounds) -> str:
    payoffs = scenario.payoffs(outcomes)
    levels = sb.Feedback.one_sided(len(scenario.levels), payoffs.std(axis=0))
    return regret(payoffs, levels, policy, rounds, "known", 1000)


def ingredients() -> None:
    row("Ingredient", "Levels", "ids, 760", "gradient, 760", "ids, 10,000", "gradient, 10,000")
    grids = [(name, max(1, round(YAZ[name].mean() / 6)), 12) for name in YAZ.columns[1:]] + [("steak", 1, 48)]
    for name, step, count in grids:
        stock = sb.scenarios.Stock(range(step, count * step + 1, step), price=1, cost=0.4)
        losses = [
            regret(YAZ[name], stock, each, rounds, runs=500) for rounds in (760, 10_000) for each in ("ids", "gradient")
        ]
        row(name, f"{step}:{count * step}:{step}", *losses)


def coverage(name, outcomes, scenario) -> None:
    """Of `replay`'s intervals, one at a time, and of a learner's, all at once and at every look."""
    rng, outcomes = np.random.default_rng(SEED), np.asarray(outcomes, float)
    truth = scenario.payoffs(outcomes).mean(axis=0)
    for rows in (30, 100, 760):
        found = [history_estimates(History.of_values(rng.choice(outcomes, rows)), scenario) for _ in range(3000)]
        covered = np.mean([(each.low <= truth) & (truth <= each.high) for each in found], axis=0)
        row(name, f"replay of {rows} rows", "mean coverage", covered.mean(), "worst level", covered.min())
    held = []
    for seed in range(200):
        learner, holds = sb.Learner(scenario, horizon=760, seed=seed), True
        for day, outcome in enumerate(rng.choice(outcomes, 760)):
            learner.tell(level := learner.ask(), outcome if outcome < level else np.inf)
            if day % 20 == 0:
                table, gaps = learner.estimates(), truth[scenario.levels.index(learner.best)] - truth
                holds &= (
                    (table.low <= truth) & (truth <= table.high) & (table.gap_low <= gaps) & (gaps <= table.gap_high)
                ).all()
        held.append(holds)
    row(name, "a learner's intervals all held at all 38 looks", np.mean(held))


if __name__ == "__main__":
    cases = [("steak", YAZ["steak"], STEAK, 760), ("steak", YAZ["steak"], STEAK, 10_000)]
    for path in sys.argv[1:]:
        cases.append(
            ("tokens", pd.read_csv(path)["generated_tokens"], sb.scenarios.Cap(range(50, 751, 50), 1, 0.001), 10_000)
        )
    headline(cases)
    ingredients()
    for case in cases[1:]:
        coverage(*case[:3])
