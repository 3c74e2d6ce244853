"""Policies against one history; and, in its order, what features or drift would have gained."""

import math
from typing import NamedTuple

import numpy as np

from sidebandit.environments.catalog import Modifiers
from sidebandit.errors import InputError, one_of, whole
from sidebandit.model.feedback import Feedback, states_noise
from sidebandit.model.history import History
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario
from sidebandit.simulation.agent import Agent, LearnerOptions, learner_options
from sidebandit.simulation.history import Source, actions_of, in_order, resampled
from sidebandit.simulation.results import PolicyResult, Reference, Results
from sidebandit.simulation.runner import Progress, run, schedule
from sidebandit.simulation.stop import Stop

USUAL_RUNS = 200
_LONGEST_DEFAULT = 10_000  # rounds of a resampled run
_BATCHES = 10  # the periods that a gain is judged in
_SHORTEST = 100  # the fewest rounds that are judged


class ReplayOptions(NamedTuple):
    """As the arguments of `replay`."""

    horizon: int | None = None
    runs: int | None = None
    seed: int = 0
    jobs: int | None = 1
    sigma: str = "learn"
    sense: Sense = MAXIMIZE
    drift: bool = False
    environment: Modifiers = ()

    def keeps_order(self, history: History) -> bool:
        return bool(self.drift or history.features)

    def learner(self, history: History) -> LearnerOptions:
        return learner_options(self.sigma, list(history.features) or None, self.drift)


class PayoffGain(NamedTuple):
    """In payoff a round, with a 95% interval."""

    mean: float
    low: float
    high: float


def replay_history(
    history: History,
    source: Source,
    policies: dict[str, Policy],
    options: ReplayOptions,
    progress: Progress | None = None,
) -> Results:
    """With features or drift it keeps the order, and each policy also runs without them."""
    plan = schedule(USUAL_RUNS if options.runs is None else options.runs, options.seed, options.jobs)
    horizon = None if options.horizon is None else whole(options.horizon, "horizon")
    check_sigma(options.sigma, source)
    if options.keeps_order(history):
        if isinstance(source, Scenario):
            one_of(options.sigma, "source of noise levels with features or drift", ["learn"])
        world, judged, estimates = in_order(_first_rounds(history, horizon), source, options.sense)
    else:
        rounds = horizon or min(len(history.values), _LONGEST_DEFAULT)
        world, judged, estimates = resampled(history, source, options.sense, rounds)
    world = world.modified_by(options.environment)
    agents = {
        label + suffix: Agent(policy, variant)
        for label, policy in policies.items()
        for suffix, variant in variants(options.learner(history)).items()
    }
    stop = Stop(world.rounds)
    played = run(world, agents, stop, plan, progress)

    results = {}
    for label, runs in played.items():
        results[label] = PolicyResult(runs.curves, np.zeros((plan.runs, len(judged)), np.int64))
        results[label].plays[:, judged] = runs.plays
    if world.is_in_order:
        means = np.full(len(judged), np.nan)
        means[judged] = options.sense.convert(world.means)
        reference = Reference(world.problem, sense=options.sense, hindsight=means)
        if world.scenario and world.scenario.is_pass_fail:
            shares = {label: float(runs.cut_offs.mean() / stop.rounds) for label, runs in played.items()}
            reference = reference._replace(cut_off=shares)
    else:
        reference = Reference(world.problem, estimates, options.sense, are_means_moved=not world.has_fixed_means)
    return Results(results, actions_of(source), stop.checkpoints, plan.seed, reference)


def check_sigma(sigma: str, source: Source | None) -> None:
    is_stated = isinstance(source, Feedback) and states_noise(source)
    one_of(sigma, "source of noise levels", ["learn", "table", "known"] if is_stated else ["learn", "table"])


def variants(options: LearnerOptions) -> dict[str, LearnerOptions]:
    """By what follows the policy's label: the learner as asked for first, and the plain one last."""
    found = {"": options}
    if options.features:
        found[" without features"] = options._replace(features=None)
    if options.drift:
        found[" without drift"] = options._replace(drift=False)
    if options.features and options.drift:
        found[" without either"] = options._replace(features=None, drift=False)
    return found


def gain(results: Results, label: str, other: str) -> PayoffGain:
    """Nearby rounds are alike, so the error is by batch means over long periods; and from the spread of the runs."""
    from scipy.special import stdtrit

    rounds = results.rounds
    horizon = int(rounds[-1])
    gains = results[other].curve - results[label].curve
    mean = float(gains[:, -1].mean()) / horizon
    if horizon < _SHORTEST:
        return PayoffGain(mean, -math.inf, math.inf)
    ends = np.unique(np.searchsorted(rounds, np.linspace(0, horizon, _BATCHES + 1)[1:]))
    deviations = np.diff(gains.mean(axis=0)[ends] - mean * rounds[ends], prepend=0.0)
    variance = deviations @ deviations * len(ends) / (len(ends) - 1)
    if len(gains) > 1:
        variance += gains[:, -1].var(ddof=1) / len(gains)
    width = float(stdtrit(len(ends) - 1, 0.975)) * math.sqrt(variance) / horizon
    return PayoffGain(mean, mean - width, mean + width)


def _first_rounds(history: History, horizon: int | None) -> History:
    if horizon is None:
        return history
    if horizon > len(history.values):
        raise InputError(
            f"The history has {len(history.values):,} rounds, and with features or drift each is played once. "
            "Give a horizon of at most that, or leave it out."
        )
    return history.take(np.arange(horizon))
