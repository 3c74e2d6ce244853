"""The files that a command saves beside what it prints: a plot, and a report."""

from __future__ import annotations

import re
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from sidebandit.cli.output import show, warn
from sidebandit.report.account import Account
from sidebandit.version import __version__

if TYPE_CHECKING:
    from sidebandit.simulation.results import Results

ARGUMENTS: list[str] = []  # of this call, as `main` got them


def present(account: Account, results: Results, as_json: bool, plot: Path | None, report: Path | None) -> None:
    show(account, as_json)
    if plot:
        _save_plot(results, plot)
    if report:
        from sidebandit.report.results_charts import illustrated

        save_report(illustrated(account, results), report, results.seed)


def save_report(account: Account, path: Path, seed: int | None) -> None:
    from sidebandit.files.documents import write_atomically
    from sidebandit.report.page import page

    origin = {
        "Command": shlex.join(["sidebandit", *map(_without_password, ARGUMENTS)]),
        "Seed": "none: nothing here is random" if seed is None else seed,
        "Version": f"sidebandit {__version__}",
    }
    write_atomically(path, page(account, origin).encode())
    warn(f"Saved the report to {path}.")


def _save_plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    from sidebandit.files.documents import naming

    sheet = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    results.plot(sheet.subplots())
    with naming(path):
        sheet.savefig(path)
    warn(f"Saved the plot to {path}.")


def _without_password(argument: str) -> str:
    return re.sub(r"(?s)(://[^:/@]*):.*@", r"\1@", argument).partition("?")[0] if "://" in argument else argument
