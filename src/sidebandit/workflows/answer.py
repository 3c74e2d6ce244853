"""What a job gives back, and the plot and the page that can be saved from it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from sidebandit.messages import Front, spelled
from sidebandit.report.account import Account
from sidebandit.version import __version__

if TYPE_CHECKING:
    from sidebandit.simulation.results import Results

Progress = Callable[[float], None]  # takes the share of the work that is done
Notify = Callable[[str], None]  # takes a note on the input, such as the rows that were skipped


class Answer(NamedTuple):
    account: Account
    illustrated: Callable[[], Account]  # the same with charts, which are slow to load
    seed: int | None = None
    results: Results | None = None

    @classmethod
    def from_results(cls, account: Account, results: Results, is_sure: bool = True) -> Answer:
        def illustrated() -> Account:
            from sidebandit.report import results_charts

            return results_charts.illustrated(account, results, is_sure)

        return cls(account, illustrated, results.seed, results)


def save_report(answer: Answer, path: Path, command: str, front: Front) -> None:
    """A page of HTML that ends with what is needed to make it again."""
    from sidebandit.files.documents import write_atomically
    from sidebandit.report.page import page

    origin = {
        "Command": command,
        "Seed": "none: nothing here is random" if answer.seed is None else answer.seed,
        "Version": f"sidebandit {__version__}",
    }
    write_atomically(path, page(spelled(answer.illustrated(), front), origin).encode())


def save_plot(results: Results, path: Path) -> None:
    from matplotlib.figure import Figure

    from sidebandit.files.documents import naming

    figure = Figure(figsize=(7, 4.2), dpi=150, layout="constrained")
    results.plot(figure.subplots())
    with naming(path):
        figure.savefig(path)
