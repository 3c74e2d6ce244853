"""Policies against the paper's Gaussian model."""

from collections.abc import Iterable

from sidebandit.environments.combination import PLAIN, Combination, Environments, combined
from sidebandit.errors import one_of
from sidebandit.estimation.setting import Setting
from sidebandit.model.feedback import matrix_of, with_noise
from sidebandit.model.problem import Problem, known_means
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.policies.contract import Policy
from sidebandit.simulation.environments import Environment, gaussian_environment
from sidebandit.simulation.in_environment import simulate_in
from sidebandit.simulation.results import Basis, Results
from sidebandit.simulation.runner import Progress, Schedule, run_policies, schedule
from sidebandit.simulation.tracked.learning import UNTRACKED, Tracking, as_tracking
from sidebandit.theory.conditions import extremes_refused


def simulate(
    problem: Problem,
    policies: Policies = "ids",
    horizon: int = 10_000,
    runs: int = 200,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    sigma: str = "known",
    environment: Environments = None,
    progress: Progress | None = None,
    features: Iterable[str] | int | None = None,
    drift: bool = False,
) -> Results:
    """Play policies against the paper's model, in which readings are independent and Gaussian.

    Args:
        problem: The means and the feedback.
        policies: A name, a `Policy`, a list of those, or a dict from labels to those.
        horizon: The rounds in each run. Each policy is told it.
        runs: The runs of each policy.
        seed: The same seed gives the same results, on any number of threads.
        jobs: Threads; None for one per core.
        sigma: "known", or "learn" to tell the policies who sees whom but not the noise levels.
        environment: How the truth departs from that model: one of `sidebandit.environments`, or a list of them.
        progress: Called now and then with the share that is done.
        features: What the policies see of a `ContextualMeans`' contexts: names, or a count for arrays.
        drift: The policies allow for means that move. With this or `features`, each run is that of a `Learner`,
            and all are on one thread.

    Returns:
        Each policy's runs, by label.

    >>> from sidebandit import Feedback
    >>> results = simulate(Problem([0.9, 0.1], Feedback.bandit(2, sigma=0.01)), ["ucb"], horizon=100, runs=3)
    >>> results["ucb"].plays.tolist()
    [[99, 1], [99, 1], [99, 1]]
    """
    plan = schedule(horizon, runs, seed, jobs)
    tracking = as_tracking(features, drift)
    return simulate_on(plan, problem, labelled(policies), sigma, progress, combined(environment), tracking)


def simulate_on(
    plan: Schedule,
    problem: Problem,
    policies: dict[str, Policy],
    sigma: str,
    progress: Progress | None,
    environment: Combination = PLAIN,
    tracking: Tracking = UNTRACKED,
) -> Results:
    one_of(sigma, "source of noise levels", ["known", "learn"])
    if environment != PLAIN or tracking != UNTRACKED:
        return simulate_in(environment, plan, problem, policies, sigma == "learn", tracking, progress)
    means, true = known_means(problem), problem.feedback

    def environment_for(policy: Policy) -> Environment:
        return gaussian_environment(means, matrix_of(true if policy.uses_side_observations else true.blind()).sigma)

    setting = Setting(true if sigma == "known" else with_noise(true, "learn"), problem.bounds)
    with extremes_refused(problem):
        played, rounds = run_policies(policies, setting, environment_for, plan, progress)
    return Results(played, true.actions, rounds, plan.seed, Basis(problem))
