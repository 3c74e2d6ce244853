"""From a problem file to a comparison of policies."""

from functools import partial
from pathlib import Path

from sidebandit.environments.world import FIRST_MEANS, world_of
from sidebandit.errors import whole
from sidebandit.files.documents import naming
from sidebandit.files.entries import parse_environments
from sidebandit.files.problems import load_problem
from sidebandit.model.problem import known_means
from sidebandit.policies.contract import prepare
from sidebandit.report.in_environment import account_in, illustrated
from sidebandit.report.results import account
from sidebandit.simulation.agent import Agent, LearnerOptions
from sidebandit.simulation.runner import Schedule
from sidebandit.simulation.simulate import simulate_runs
from sidebandit.workflows.answer import Answer, Progress
from sidebandit.workflows.choices import parse_policies, usual_policies


def simulate_file(
    path: Path,
    policies: list[str] | None,
    environment: list[str],
    options: LearnerOptions,
    horizon: int,
    plan: Schedule,
    progress: Progress | None = None,
) -> Answer:
    problem = load_problem(path)
    chosen = parse_policies(policies or usual_policies(problem.feedback))
    label, modifiers = parse_environments(environment)
    plain = LearnerOptions(options.sigma)
    horizon = whole(horizon, "horizon")
    with naming(path):  # what the file lacks
        if not any(FIRST_MEANS in each.sets for each in modifiers):
            known_means(problem)
        world = world_of(problem, horizon)
        for policy in chosen.values():
            prepare(policy, Agent(policy, plain).setting(world))
    results = simulate_runs(problem, modifiers, chosen, options, horizon, plan, progress)

    title = f"Policies on {path.name}"
    if not modifiers and options == plain:
        noun = world.scenario.wording.level if world.scenario else "action"
        return Answer.from_results(account(results, title, noun), results)
    told = account_in(results, title, label, world.modified_by(modifiers), options)
    return Answer(told, partial(illustrated, told, results), results.seed, results)
