"""Policies against a problem whose truth is known."""

from collections.abc import Iterable

from sidebandit.environments.catalog import Environments, Modifiers, combined
from sidebandit.environments.world import Comparator, world_of
from sidebandit.errors import one_of, whole
from sidebandit.model.problem import Problem
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.policies.contract import Policy
from sidebandit.simulation.agent import Agent, LearnerOptions, learner_options
from sidebandit.simulation.results import PolicyResult, Reference, Results
from sidebandit.simulation.runner import Progress, Schedule, run, schedule
from sidebandit.simulation.stop import Stop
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
    explore: float = 0.0,
    window: int | None = None,
) -> Results:
    """Play policies against the paper's model, in which readings are independent and Gaussian, or in a scenario.

    Args:
        problem: The means and the feedback; or a `ScenarioProblem`, a scenario with its outcomes.
        policies: A name, a `Policy`, a list of those, or a dict from labels to those.
        horizon: The rounds in each run. Each policy is told it.
        runs: The runs of each policy.
        seed: The same seed gives the same results, on any number of threads.
        jobs: Threads; None for one per core.
        sigma: "known", or "learn" to tell the policies who sees whom but not the noise levels. In a scenario
            they are always learnt.
        environment: How the truth departs from that model: one of `sidebandit.environments`, or a list of them.
        progress: Called now and then with the share that is done.
        features: What the policies see of a `ContextualMeans`' contexts: names, or a count for arrays.
        drift: The policies allow for means that move.
        explore: The share of decisions that are left to chance. With this, `features` or `drift`, each run is that of
            a `Learner`, and all are on one thread.
        window: The policies are told only successes, and count silence as 0 after so many rounds. See `Delays`.

    Returns:
        Each policy's runs, by label.

    >>> from sidebandit import Feedback
    >>> results = simulate(Problem([0.9, 0.1], Feedback.bandit(2, sigma=0.01)), ["ucb"], horizon=100, runs=3)
    >>> results["ucb"].plays.tolist()
    [[99, 1], [99, 1], [99, 1]]
    """
    options = learner_options(sigma, features, drift, explore, window)
    plan = schedule(runs, seed, jobs)
    return simulate_runs(problem, combined(environment), labelled(policies), options, horizon, plan, progress)


def simulate_runs(
    problem: Problem,
    environment: Modifiers,
    policies: dict[str, Policy],
    options: LearnerOptions,
    horizon: int,
    plan: Schedule,
    progress: Progress | None,
) -> Results:
    """As `simulate`, for the runs of this plan, which need not start from the first."""
    one_of(options.sigma, "source of noise levels", ["known", "learn"])
    stop = Stop(whole(horizon, "horizon"))
    world = world_of(problem, stop.rounds).modified_by(environment)
    agents = {label: Agent(policy, options) for label, policy in policies.items()}
    with extremes_refused(problem):
        played = run(world, agents, stop, plan, progress)

    reference = Reference(world.problem)
    is_sequence = world.path is not None and world.comparator is Comparator.SO_FAR
    if world.draw_problem or not (world.has_fixed_means or is_sequence):
        drawn_means = next(iter(played.values())).drawn_means if world.draw_problem else None
        reference = Reference(Problem(None, problem.feedback, problem.bounds), drawn_means=drawn_means)
    results = {label: PolicyResult(runs.curves, runs.plays) for label, runs in played.items()}
    return Results(results, problem.feedback.actions, stop.checkpoints, plan.seed, reference)
