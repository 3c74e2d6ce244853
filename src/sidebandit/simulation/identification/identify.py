"""Run policies until the best action is settled."""

import threading
import warnings
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sidebandit.environments import Bernoulli, Environment, FreshProblem, PayoffSequence
from sidebandit.environments.combination import Combination, Environments, combined
from sidebandit.errors import LONGEST_HORIZON, InputError, between, listing, one_of, whole
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.stopping import checked_tolerance
from sidebandit.model.feedback import with_noise
from sidebandit.model.problem import Problem, known_means
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.policies.contract import Policy, Prepared, prepare
from sidebandit.policies.track_and_stop import TrackAndStop
from sidebandit.simulation.custom.truth import Truth, truth_for
from sidebandit.simulation.identification.duration import expected_plays
from sidebandit.simulation.identification.results import Answers, Identification
from sidebandit.simulation.identification.trial import Goal, Trial, run_trial
from sidebandit.simulation.runner import MOST_RESULT_CELLS, Schedule, schedule
from sidebandit.theory.conditions import extremes_refused
from sidebandit.theory.identification import separation

_PATIENCE, _LEAST_CAP = 20, 100_000


def identify(
    problem: Problem,
    policies: Policies = "track-and-stop",
    confidence: float = 0.95,
    runs: int = 200,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    tolerance: float = 0.0,
    sigma: str = "known",
    environment: Environments = None,
    max_rounds: int | None = None,
) -> Identification:
    """Play each policy until the best action is settled, by the rule of `Learner.status`.

    The rule is checked after every round at first, and then whenever the rounds have grown by 1%.

    Args:
        problem: The means and the feedback. A tie for best needs a tolerance.
        policies: A name, a `Policy`, a list of those, or a dict from labels to those. None is told a horizon.
        confidence: The chance that a run settles on a wrong action is at most 1 − this.
        runs: The runs of each policy.
        seed: The same seed gives the same results, on any number of threads.
        jobs: Threads; None for one per core.
        tolerance: An action that is worse than the best by at most this is a right answer. A `track-and-stop` without
            a tolerance of its own is given this one, and it explores until this confidence at least.
        sigma: "known", or "learn" to hide the noise levels from the policies and the rule.
        environment: As in `simulate`, where the rounds are alike: `Bernoulli`, `TrueNoise`, `LossyEdges`, or hidden
            `RandomGraphs` with one chance.
        max_rounds: A run ends here if it has not settled, with a warning. By default it is 20 times what
            `track-and-stop` should need with known noise, and at least 100,000.

    Returns:
        By label, each policy's `rounds`, `settled`, `correct`, `wrong` and `best`, with an entry per run.

    >>> from sidebandit import Feedback
    >>> found = identify(Problem([0.9, 0.1], Feedback.bandit(2, sigma=0.01)), runs=3)
    >>> found["track-and-stop"].rounds.tolist(), found["track-and-stop"].best
    ([12, 12, 12], (0, 0, 0))
    """
    size, true = len(known_means(problem)), problem.feedback
    confidence, tolerance = between(confidence, "confidence", high=1), checked_tolerance(tolerance)
    _refuse_endless(problem, tolerance)
    max_rounds = _usual_cap(problem, confidence, tolerance) if max_rounds is None else whole(max_rounds, "max_rounds")
    plan, goal = schedule(max_rounds, runs, seed, jobs), Goal(confidence, tolerance, max_rounds)
    one_of(sigma, "source of noise levels", ["known", "learn"])
    chosen = {label: _aiming_at(goal, policy) for label, policy in labelled(policies).items()}
    if (cells := len(chosen) * plan.runs * (size + 50)) > MOST_RESULT_CELLS:
        raise InputError(
            f"The results would hold {cells:,} numbers; the limit is {MOST_RESULT_CELLS:,}. Use fewer runs."
        )
    setting = Setting(true if sigma == "known" else with_noise(true, "learn"), problem.bounds)
    prepared = {label: prepare(policy, setting, is_live=True) for label, policy in chosen.items()}
    truths = {label: _steady_truth(problem, combined(environment), policy) for label, policy in chosen.items()}
    answers = {}
    with extremes_refused(problem):
        for label in chosen:
            answers[label] = _answers(problem, goal, _run_trials(prepared[label], truths[label], goal, plan))
    if capped := [f"{count:,} of {label}" for label, each in answers.items() if (count := (~each.settled).sum())]:
        warnings.warn(
            f"Some runs had not settled after {goal.max_rounds:,} rounds ({listing(capped)}), so their mean is too "
            "low. Raise max_rounds or the tolerance.",
            stacklevel=2,
        )
    return Identification(answers)


def _aiming_at(goal: Goal, policy: Policy) -> Policy:
    if type(policy) is TrackAndStop:
        return TrackAndStop(policy.tolerance or goal.tolerance, max(policy.confidence, goal.confidence))
    return policy


def _refuse_endless(problem: Problem, tolerance: float) -> None:
    tied = np.flatnonzero(problem.gaps == 0)
    if len(tied) > 1 and tolerance == 0:
        raise InputError(
            f"Actions {listing(repr(problem.feedback.actions[j]) for j in tied)} tie for best, so none is the "
            "answer. Give a tolerance above 0, and any of them will do."
        )


def _steady_truth(problem: Problem, environment: Combination, policy: Policy) -> Truth:
    means, source, moving = known_means(problem), environment.readings, environment.means
    if environment.changes or isinstance(source, Environment) or isinstance(moving, FreshProblem | PayoffSequence):
        raise InputError(
            "identify needs the problem's own means in every round. Use Bernoulli, TrueNoise or LossyEdges; "
            "or drive a Learner yourself, and ask for its status."
        )
    if isinstance(source, Bernoulli) and not 0 <= means.min() <= means.max() <= 1:
        raise InputError(f"The means range from {means.min():g} to {means.max():g}. Bernoulli ones lie from 0 to 1.")
    truth = truth_for(environment, problem.feedback, policy, np.zeros((0, 0)))
    if len(truth.graphs.present):
        raise InputError("identify takes no graph that is drawn round by round. Give each edge's chance to LossyEdges.")
    return truth._replace(means=means.copy())


def _usual_cap(problem: Problem, confidence: float, tolerance: float) -> int:
    roughly = expected_plays(problem, separation(problem, tolerance, deadline=0.0), confidence).sum()
    return int(min(LONGEST_HORIZON, max(_LEAST_CAP, _PATIENCE * roughly)))


def _run_trials(prepared: Prepared, truth: Truth, goal: Goal, plan: Schedule) -> list[Trial]:
    stop, waiting, trials = threading.Event(), iter(range(plan.runs)), {}

    def work() -> None:
        try:
            while not stop.is_set() and (run := next(waiting, None)) is not None:
                seed = np.random.SeedSequence(plan.seed, spawn_key=(run,))
                trials[run] = run_trial(prepared, truth, goal, seed, stop)
        except BaseException:
            stop.set()
            raise

    with ThreadPoolExecutor(plan.jobs) as pool:
        try:
            for worker in [pool.submit(work) for _ in range(plan.jobs)]:
                worker.result()
        finally:
            stop.set()
    return [trials[run] for run in range(plan.runs)]


def _answers(problem: Problem, goal: Goal, trials: list[Trial]) -> Answers:
    settled, best, plays = map(np.array, zip(*trials, strict=True))
    # A gap that equals the tolerance but for rounding, as 0.8 − 0.7 does 0.1, is within it.
    correct = settled & (problem.gaps[best] <= goal.tolerance * (1 + 1e-12))
    names = tuple(problem.feedback.actions[j] if j >= 0 else None for j in best)
    return Answers(plays.sum(axis=1), settled, correct, names, plays)
