"""How often `evaluate`'s 95% intervals hold the truth, and how much side observations narrow them.

    python benchmarks/evaluation.py coverage [RUNS] [CASE...]
    python benchmarks/evaluation.py hard [RUNS] [CASE...]
    python benchmarks/evaluation.py mixtures [RUNS] [CASE...]
    python benchmarks/evaluation.py width [RUNS]
    python benchmarks/evaluation.py real [AZURE_TRACE.csv]

All but the last keep each log in memory, since a database would take most of the time.
"""

import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import networkx as nx
import numpy as np
import pandas as pd
from common import ROOT, row

import sidebandit as sb
from sidebandit.evaluation.evaluate import evaluation_of
from sidebandit.evaluation.log import DecisionLog, LoggedAnswer, LoggedDecision, Offer
from sidebandit.evaluation.rules import choices_of
from sidebandit.learning.definition import define
from sidebandit.learning.state import State
from sidebandit.model.feedback import matrix_of

FIRST_SEED = 10_000  # the interval was designed on earlier ones
SIZE = 9
MEANS = np.linspace(1, 0.2, SIZE)
RING = sb.Feedback.from_graph(nx.cycle_graph(SIZE), "learn")
DEMAND = pd.read_csv(ROOT / "src" / "sidebandit" / "data" / "yaz_demand.csv")
STOCK = sb.scenarios.Stock(range(4, 49, 4), price=1, cost=0.4)
CAP = sb.scenarios.Cap(range(50, 751, 50), price=1, cost=0.001)


class Case(NamedTuple):
    source: object
    world: Callable  # (rng, rounds) -> the payoffs or outcomes, each action's true means, and the feature or None
    rules: tuple
    rounds: int = 2000
    explore: float = 0.05
    policy: str = "ids"
    answered: float = 1.0


def gaussian(means):
    return lambda rng, rounds: (means + rng.normal(size=(rounds, SIZE)), means, None)


def rare_successes(rng, rounds):
    return 1.0 * (rng.random((rounds, SIZE)) < MEANS / 10), MEANS / 10, None


def lognormal(rng, rounds):
    return MEANS * rng.lognormal(-0.5, 1, (rounds, SIZE)), MEANS, None


def jumping(rng, rounds):
    means = np.where(np.arange(rounds)[:, None] < rounds / 2, MEANS, MEANS[::-1])
    return means + rng.normal(size=(rounds, SIZE)), means, None


def by_hour(rng, rounds):
    hours = rng.uniform(0, 24, rounds)
    means = np.cos(2 * np.pi * (hours[:, None] / 24 - np.arange(SIZE) / SIZE))
    return means + rng.normal(0, 0.5, (rounds, SIZE)), means, hours


def steak(rng, rounds):
    return rng.choice(DEMAND["steak"], rounds), STOCK.payoffs(DEMAND["steak"]).mean(axis=0), None


def jobs(rng, rounds):
    needs = np.random.default_rng(0).lognormal(5, 0.6, 20_000)
    return rng.choice(needs, rounds), CAP.payoffs(needs).mean(axis=0), None


def best_by_hour(context):
    return round(context["x"] / 24 * SIZE) % SIZE


CASES = {
    "gaussian": Case(RING, gaussian(MEANS), (0, 4, 6)),
    "ties": Case(RING, gaussian(np.zeros(SIZE)), (0, 3, 6)),
    "thompson": Case(RING, gaussian(MEANS), (0, 4, 6), policy="thompson"),
    "small chances": Case(RING, gaussian(MEANS), (0, 4, 6), rounds=3000, explore=0.02),
    "rare successes": Case(RING, rare_successes, (0, 4, 6)),
    "lognormal": Case(RING, lognormal, (0, 4, 6)),
    "jump": Case(RING, jumping, (0, 4, 8)),
    "unanswered": Case(RING, gaussian(MEANS), (0, 4, 6), answered=0.7),
    "context": Case(RING, by_hour, (0, best_by_hour, lambda context: 2 if context["x"] < 12 else 7)),
    "stock": Case(STOCK, steak, (16, 28, 40), rounds=760),
    "cap": Case(CAP, jobs, (200, 450, 700)),
}


def run(case, seed):
    """The log, and the true means with a row per round."""
    rng = np.random.default_rng([seed, 1])
    truths, means, feature = case.world(rng, case.rounds)
    features = None if feature is None else ["x"]
    definition = define(case.source, case.policy, None, None, seed, False, features, False, case.explore)
    state, actions, decisions = State(definition), definition.feedback.actions, []
    offer = Offer(matrix_of(definition.feedback).links, np.ones(len(actions), bool), case.explore)
    sees = [list(definition.feedback.sees(action)) for action in actions]
    for t, truth in enumerate(truths.tolist()):
        context = {"x": float(feature[t])} if features else {}
        encoded = definition.features.read(context) if features else None
        asked, proposed, _ = state.draw(None, encoded, None)
        if definition.scenario:
            told = shown_by(case.source, actions[asked], truth)
            answer = LoggedAnswer(actions[asked], {}, told)
        else:
            told = {seen: truth[seen] for seen in sees[asked]}
            answer = LoggedAnswer(asked, told)
        is_answered = rng.random() < case.answered or t == case.rounds - 1
        state.apply(state.reader.read(actions[asked], told if is_answered else {})._replace(context=encoded))
        decisions.append(LoggedDecision(t + 1, offer, proposed, asked, context, answer if is_answered else None))
    return DecisionLog(definition, decisions, []), np.broadcast_to(means, (case.rounds, len(actions)))


def shown_by(scenario, level, outcome):
    if isinstance(scenario, sb.scenarios.Stock):
        return min(outcome, level)
    return outcome if outcome <= level else np.inf


def judged(case, seed):
    """For each rule: the evaluation or None, the true value, and the true difference from the experiment."""
    log, means = run(case, seed)
    rounds = np.arange(case.rounds)
    for rule in case.rules:
        chosen = choices_of(rule, log)
        truth = means[rounds, chosen].mean()
        try:
            found = evaluation_of(log, None, chosen, 0.95, False)
        except sb.InputError:
            found = None
        yield found, truth, truth - means[rounds, log.asked].mean()


def coverage(runs=100, *names):
    row(
        "Case", "Rounds", "Covered, by rule", "Differences covered", "Refused", "Effective rounds", "Half-width / error"
    )
    for name in names or CASES:
        by_rule = list(
            zip(*(judged(CASES[name], seed) for seed in range(FIRST_SEED, FIRST_SEED + int(runs))), strict=True)
        )
        given = [[each for each in results if each[0]] for results in by_rule]
        everything = [each for results in given for each in results]
        row(
            name,
            CASES[name].rounds,
            ", ".join(f"{np.mean([e.low <= truth <= e.high for e, truth, _ in each]):.1%}" for each in given),
            f"{np.mean([e.difference.low <= gap <= e.difference.high for e, _, gap in everything]):.1%}",
            f"{1 - len(everything) / sum(map(len, by_rule)):.0%}",
            ", ".join(f"{np.median([e.effective_rounds for e, _, _ in each]):.0f}" for each in given),
            ", ".join(f"{_slack(each):.1f}" for each in given),
        )


NOISES = {  # each has mean 1
    "gaussian": lambda rng, shape: rng.normal(1, 1, shape),
    "student 3": lambda rng, shape: 1 + rng.standard_t(3, shape),
    "exponential": lambda rng, shape: rng.exponential(1, shape),
    "pareto 2.5": lambda rng, shape: 1.5 * rng.pareto(2.5, shape),
    "lognormal 1.5": lambda rng, shape: rng.lognormal(-1.125, 1.5, shape),
    "revenue": lambda rng, shape: 10 * (rng.random(shape) < 0.1) * rng.lognormal(-0.72, 1.2, shape),
}


def scripted(noise, rng):
    """A new problem, whose policy avoids the rule's action in some rounds: all, many or few. It pays less in those."""
    size, rounds, explore = rng.integers(5, 13), rng.integers(600, 1500), rng.choice([0.05, 0.1])
    feedback = sb.Feedback.from_graph(nx.cycle_graph(size), "learn")
    definition = define(feedback, "ids", None, None, 0, False, explore=explore)
    offer = Offer(matrix_of(feedback).links, np.ones(size, bool), explore)
    means = np.tile(rng.uniform(0.5, 1, size), (rounds, 1))
    share = rng.choice([1, 0.3, 0.03, 0.01])
    is_avoided = rng.choice([rng.permutation(rounds), np.arange(rounds), np.arange(rounds)[::-1]]) < share * rounds
    means[is_avoided, 0] *= rng.choice([1, 0.5, 0.1])
    if noise == "clicks":
        means /= 20
        payoffs = 1.0 * (rng.random(means.shape) < means)
    else:
        payoffs = means * NOISES[noise](rng, means.shape)
    sees, decisions = [list(feedback.sees(action)) for action in range(size)], []
    for t, (paid, luck) in enumerate(zip(payoffs.tolist(), rng.random(rounds).tolist(), strict=True)):
        proposed = 2 if is_avoided[t] else 0
        others = list(offer.chances(proposed))[1:]
        asked = others[int(luck / explore * len(others))] if luck < explore else proposed
        decisions.append(
            LoggedDecision(t + 1, offer, proposed, asked, {}, LoggedAnswer(asked, {j: paid[j] for j in sees[asked]}))
        )
    return DecisionLog(definition, decisions, []), means, share


def hard(runs=1000, *names):
    row("Payoffs", "Covered, by the share of rounds that avoid the rule: 1%, 3%, 30%, all", "Differences", "Refused")
    for name in names or [*NOISES, "clicks"]:
        rng, results = np.random.default_rng(FIRST_SEED), []
        for _ in range(int(runs)):
            log, means, share = scripted(name, rng)
            truth, earned = means[:, 0].mean(), means[np.arange(len(means)), log.asked].mean()
            with suppress(sb.InputError):
                found = evaluation_of(log, None, np.zeros(len(means), int), 0.95, False)
                gap = found.difference
                results.append((share, found.low <= truth <= found.high, gap.low <= truth - earned <= gap.high))
        shares, covers, differences = np.array(results).T
        by_share = ", ".join(f"{covers[shares == share].mean():.1%}" for share in np.unique(shares))
        row(name, by_share, f"{differences.mean():.1%}", f"{1 - len(results) / int(runs):.0%}")


def mixtures(runs=200, *names):
    """The problems of `hard`, with a rule that plays every action with some probability."""
    row("Payoffs", "Covered", "Refused")
    for name in names or ["gaussian", "revenue", "clicks"]:
        rng = np.random.default_rng(FIRST_SEED)
        covers = []
        for _ in range(int(runs)):
            log, means, _ = scripted(name, rng)
            rule = rng.dirichlet(np.ones(means.shape[1]))
            with suppress(sb.InputError):
                found = evaluation_of(log, None, choices_of(rule, log), 0.95, False)
                covers.append(found.low <= means.mean(axis=0) @ rule <= found.high)
        row(name, f"{np.mean(covers):.1%}", f"{1 - len(covers) / int(runs):.0%}")


def _slack(results):
    """The mean half-width over the root mean squared error: 2 for an interval that wastes nothing."""
    errors = [found.value - truth for found, truth, _ in results]
    return np.mean([found.high - found.low for found, _, _ in results]) / 2 / np.sqrt(np.mean(np.square(errors)))


def width(runs=2):
    """The same world and `explore` on each graph. The rules are the constant ones."""
    graphs = {
        "bandit": sb.Feedback.bandit(SIZE, "learn"),
        "ring": RING,
        "one-sided": sb.Feedback.one_sided(SIZE, "learn"),
        "full": sb.Feedback.full(SIZE, "learn"),
    }
    row("Graph", "Median width", "Narrower than the bandit's by", "Effective rounds")
    widths = {}
    for name, graph in graphs.items():
        case = Case(graph, gaussian(MEANS), tuple(range(SIZE)), rounds=8000)
        found = [each for seed in range(int(runs)) for each, _, _ in judged(case, seed)]
        widths[name] = float(np.median([each.high - each.low for each in found]))
        effective = round(np.median([each.effective_rounds for each in found]))
        row(name, widths[name], widths["bandit"] / widths[name], effective)


def real(trace=None):
    """In the order of the file, against what the whole table says that each rule would have earned."""
    weekdays = pd.DataFrame({"weekday": pd.to_datetime(DEMAND["date"]).dt.day_name()})
    rules = {f"always {level}": level for level in (16, 24, 32, 48)}
    rules["36 on Saturdays, else 20"] = lambda day: 36 if day["weekday"] == "Saturday" else 20
    _replayed(STOCK, DEMAND["steak"], weekdays, rules)
    if trace:
        requests = pd.read_csv(trace)
        rules = {f"always {level}": level for level in (200, 450, 750)}
        rules["450 from 900 to 1,300 tokens, else 200"] = lambda job: (
            450 if 900 <= job["context_tokens"] < 1300 else 200
        )
        _replayed(CAP, requests["generated_tokens"], requests[["context_tokens"]], rules)


def _replayed(scenario, outcomes, features, rules):
    contexts = features.to_dict("records")
    with tempfile.TemporaryDirectory() as folder:
        options = {"features": list(features), "explore": 0.05}
        with sb.Experiment.create(Path(folder) / "real.db", "real", scenario, **options) as experiment:
            for context, outcome in zip(contexts, outcomes, strict=True):
                decision = experiment.ask(context=context)
                experiment.tell(decision.id, shown_by(scenario, decision.action, outcome))
            log = experiment.to_frame()
    table = pd.DataFrame(scenario.payoffs(outcomes), columns=scenario.levels)
    row("Rule", "Truth", "Estimate", "Low", "High", "Effective rounds", "The experiment")
    for name, rule in rules.items():
        truth = np.mean([table.at[t, rule(each) if callable(rule) else rule] for t, each in enumerate(contexts)])
        found = sb.evaluate(log, scenario, rule)
        row(name, float(truth), found.value, found.low, found.high, round(found.effective_rounds), found.logged)


if __name__ == "__main__":
    studies = {"coverage": coverage, "hard": hard, "mixtures": mixtures, "width": width, "real": real}
    studies[sys.argv[1] if sys.argv[1:] else "coverage"](*sys.argv[2:])
