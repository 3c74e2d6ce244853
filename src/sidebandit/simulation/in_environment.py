"""Simulations that depart from the paper's model: in an environment, or by learners with features or drift."""

from functools import partial

import numpy as np

from sidebandit.environments import ContextualMeans, Environment, FreshProblem, PayoffSequence
from sidebandit.environments.combination import Combination
from sidebandit.errors import InputError
from sidebandit.estimation.setting import Setting
from sidebandit.learning.state import State
from sidebandit.model.problem import Problem, known_noise
from sidebandit.policies.contract import Policy, prepare
from sidebandit.simulation.custom.course import Course
from sidebandit.simulation.custom.runs import Runs
from sidebandit.simulation.custom.study import Study
from sidebandit.simulation.results import Basis, Results
from sidebandit.simulation.runner import Progress, Schedule, Stager, run_stages
from sidebandit.simulation.tracked.learning import UNTRACKED, Tracking, for_learners
from sidebandit.simulation.tracked.simulated import TrackedRuns, definition_in

MOST_CHANGING_MEANS = 10**13  # of all rounds of all runs: days of drawing them


def simulate_in(
    environment: Combination,
    plan: Schedule,
    problem: Problem,
    policies: dict[str, Policy],
    learns_noise: bool,
    tracking: Tracking,
    progress: Progress | None,
) -> Results:
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a Problem, not {type(problem).__name__}. Use Problem(means or None, feedback).")
    if tracking.features and not isinstance(environment.changes, ContextualMeans):
        raise InputError("features need rounds that have contexts. Give the environment ContextualMeans too.")
    if tracking != UNTRACKED:
        plan = for_learners(plan, len(policies))
    feedback = known_noise(problem.feedback)
    if (
        environment.changes
        and (count := len(policies) * plan.runs * plan.horizon * len(feedback)) > MOST_CHANGING_MEANS
    ):
        raise InputError(
            f"Means that change are drawn for each round and action, {count:,} in all; the limit is "
            f"{MOST_CHANGING_MEANS:,}. Use fewer runs or a shorter horizon."
        )
    course = Course(environment, problem, plan.horizon, tracking.features)
    if isinstance(environment.means, PayoffSequence):
        rows = course.rows
        problem = Problem(rows.mean(axis=0).clip(rows.min(), rows.max()), feedback, problem.bounds)
    drawn_means = np.zeros((plan.runs, len(feedback))) if isinstance(environment.means, FreshProblem) else None
    study = Study(environment, problem, course, plan.horizon, learns_noise, drawn_means, plan.first_run)
    first, _ = study.draw(plan.seed, plan.first_run)
    stagers: dict[str, Stager] = {}
    for label, policy in policies.items():  # refuse now, and not after the policies before it have run
        if tracking == UNTRACKED:
            prepare(policy, Setting(first.feedback, first.bounds))
            stagers[label] = partial(Runs, study, policy)
        else:
            State(definition_in(study, first, policy, tracking))
            stagers[label] = partial(TrackedRuns, study, policy, tracking)
    played, rounds = run_stages(stagers, len(feedback), plan, progress)
    if drawn_means is not None or environment.changes or isinstance(environment.readings, Environment):
        problem = Problem(None, feedback, problem.bounds)
    return Results(played, feedback.actions, rounds, plan.seed, Basis(problem, drawn_means=drawn_means))
