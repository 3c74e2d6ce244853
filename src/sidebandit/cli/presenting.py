"""Prints an answer, and saves the plot and the report that were asked for."""

from __future__ import annotations

import shlex
from pathlib import Path
from typing import TYPE_CHECKING

from sidebandit.cli.output import COMMAND, show, warn

if TYPE_CHECKING:
    from sidebandit.workflows.answer import Answer

ARGUMENTS: list[str] = []  # of this call, as `main` got them


def present(answer: Answer, as_json: bool, report: Path | None, plot: Path | None = None) -> None:
    from sidebandit.workflows.answer import save_plot

    show(answer.account, as_json)
    if plot and answer.results is not None:
        save_plot(answer.results, plot)
        warn(f"Saved the plot to {plot}.")
    if report:
        present_report(answer, report)


def present_report(answer: Answer, report: Path) -> None:
    from sidebandit.live.storage.address import without_secrets
    from sidebandit.workflows.answer import save_report

    save_report(answer, report, shlex.join(["sidebandit", *map(without_secrets, ARGUMENTS)]), COMMAND)
    warn(f"Saved the report to {report}.")
