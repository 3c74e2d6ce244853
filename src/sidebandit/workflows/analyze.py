"""From a problem file to how hard the problem is."""

from pathlib import Path

from sidebandit.files.problems import load_problem
from sidebandit.report.analysis import hardness_account, illustrated
from sidebandit.theory.analysis import analyze
from sidebandit.workflows.answer import Answer


def analyze_file(
    path: Path, horizon: int, budget: float | None, time_limit: float, confidence: float, tolerance: float
) -> Answer:
    analysis = analyze(load_problem(path), horizon, budget, time_limit, confidence, tolerance)
    account = hardness_account(analysis, f"How hard is {path.name}?")
    return Answer(account, lambda: illustrated(account, analysis))
