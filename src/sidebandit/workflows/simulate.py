"""From a problem file to a comparison of policies."""

from functools import partial
from pathlib import Path

from sidebandit.environments.combination import PLAIN
from sidebandit.errors import InputError, shown
from sidebandit.estimation.setting import Setting
from sidebandit.files.documents import naming
from sidebandit.files.entries import Entries, Entry
from sidebandit.files.problems import load_problem
from sidebandit.model.problem import known_means
from sidebandit.policies.contract import prepare
from sidebandit.report.changing.environment import account_in, illustrated
from sidebandit.report.results import account
from sidebandit.simulation.runner import schedule
from sidebandit.simulation.simulate import simulate_on
from sidebandit.simulation.tracked.learning import UNTRACKED, as_tracking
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
    environment: list[str] | None = None,
    features: int | None = None,
    drift: bool = False,
    progress: Progress | None = None,
) -> Answer:
    problem = load_problem(path)
    chosen = parse_policies(policies or usual_policies(problem.feedback))
    [(label, truth)] = Entries(Path()).environments(list(map(_entry, environment or []))).items()
    with naming(path):
        if not (truth.means or truth.has_own_means):
            known_means(problem)
        for policy in chosen.values():
            prepare(policy, Setting(problem.feedback, problem.bounds))
    tracking, title = as_tracking(features, drift), f"Policies on {path.name}"
    results = simulate_on(schedule(horizon, runs, seed, jobs), problem, chosen, sigma, progress, truth, tracking)
    if truth == PLAIN and tracking == UNTRACKED:
        return Answer.from_results(account(results, title), results)
    told = account_in(results, title, label, truth, tracking)
    return Answer(told, partial(illustrated, told, results), results.seed, results)


def _entry(text: str) -> Entry:
    """`name` or `name:key=value,key=value`, as a sweep file would have it."""
    name, _, settings = text.partition(":")
    pairs = [setting.partition("=") for setting in settings.split(",")] if settings else []
    if not all(key and value for key, _, value in pairs):
        raise InputError(f"--environment {shown(text)}: write it like jumping-means:every=1000,at_random=true.")
    return {key.strip().replace("-", "_"): _value(value.strip()) for key, _, value in pairs} | {"name": name}


def _value(text: str) -> object:
    """A number, true or false; anything else, such as a file's name, stays text."""
    try:
        return int(text) if text.isdecimal() else float(text)
    except ValueError:
        return {"true": True, "false": False}.get(text.lower(), text)
