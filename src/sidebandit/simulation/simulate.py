"""Policies against the paper's Gaussian model."""

from sidebandit.errors import unknown
from sidebandit.learning.setting import Setting
from sidebandit.model.feedback import matrix_of, with_noise
from sidebandit.model.problem import Problem, known_means
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.policies.contract import Policy
from sidebandit.simulation.environments import Environment, gaussian_environment
from sidebandit.simulation.results import Results
from sidebandit.simulation.runner import Progress, Schedule, run_policies, schedule


def simulate(
    problem: Problem,
    policies: Policies = "ids",
    horizon: int = 10_000,
    runs: int = 200,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    sigma: str = "known",
    progress: Progress | None = None,
) -> Results:
    """Play each policy for `horizon` rounds, `runs` times, on `jobs` threads (None: one per core).

    `policies` is a name, a `Policy`, a list of those, or a dict from labels to those. Each is told the horizon.
    With `sigma="learn"` it is told who sees whom, but not the noise levels.
    `progress` is called now and then with the share that is done.

    >>> from sidebandit import Feedback
    >>> results = simulate(Problem([0.9, 0.1], Feedback.bandit(2, sigma=0.01)), ["ucb"], horizon=100, runs=3)
    >>> results["ucb"].plays.tolist()
    [[99, 1], [99, 1], [99, 1]]
    """
    return simulate_on(schedule(horizon, runs, seed, jobs), problem, labelled(policies), sigma, progress)


def simulate_on(
    plan: Schedule, problem: Problem, policies: dict[str, Policy], sigma: str, progress: Progress | None
) -> Results:
    means = known_means(problem)
    if sigma not in ("known", "learn"):
        raise unknown("source of noise levels", sigma, ["known", "learn"])
    true = problem.feedback

    def environment_for(policy: Policy) -> Environment:
        return gaussian_environment(means, matrix_of(true if policy.uses_side_observations else true.blind()).sigma)

    setting = Setting(true if sigma == "known" else with_noise(true, "learn"), problem.bounds)
    played, rounds = run_policies(policies, setting, environment_for, plan, progress)
    return Results(played, true.actions, rounds, plan.seed, problem)
