"""From a problem file to a comparison of policies."""

from pathlib import Path

from sidebandit.files.documents import naming
from sidebandit.files.problems import load_problem
from sidebandit.learning.setting import Setting
from sidebandit.model.problem import known_means
from sidebandit.report.results import account
from sidebandit.simulation.simulate import simulate
from sidebandit.workflows.answer import Answer, Progress
from sidebandit.workflows.choices import parse_policies, usual_policies


def simulate_file(
    path: Path,
    policies: list[str] | None,
    *,
    horizon: int,
    runs: int,
    seed: int,
    jobs: int | None,
    sigma: str,
    progress: Progress | None = None,
) -> Answer:
    problem = load_problem(path)
    chosen = parse_policies(policies or usual_policies(problem.feedback))
    with naming(path):
        known_means(problem)
        for policy in chosen.values():
            Setting(problem.feedback, problem.bounds).prepare(policy)
    results = simulate(problem, chosen, horizon, runs, seed, jobs, sigma=sigma, progress=progress)
    return Answer.from_results(account(results, f"Policies on {path.name}"), results)
