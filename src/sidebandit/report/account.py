"""An answer as it is told: the same words and tables go to the terminal, to a notebook and to a page."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

from sidebandit.messages import Message, by_front

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_ROWS = 30  # of a table with a row per action
LISTS_ALL = by_front("", command=Message("; `json` lists all"))
# The titles of the sections that a page illustrates.
MEANS = "The means"
REGRET = "What learning costs"
FEEDBACK = "Who sees whom"
PLAYS = "Where the plays went"
PLAYS_NEEDED = "Where the plays must go"


class TextTable(NamedTuple):
    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Chart(NamedTuple):
    caption: str
    draw: Callable[[Axes], object]


class Section(NamedTuple):
    title: str
    text: Sequence[str] = ()
    table: TextTable | None = None
    chart: Chart | None = None


class Account(NamedTuple):
    title: str
    answer: Sequence[str]
    sections: Sequence[Section]
    assumptions: Sequence[str]
    document: dict[str, Any]  # the same for programs

    def adding(self, title: str, chart: Chart, first: bool = False) -> Account:
        """With a chart in the section of this title, which is made if there is none."""
        sections = list(self.sections)
        if title not in (section.title for section in sections):
            sections.insert(0 if first else len(sections), Section(title))
        return self._replace(
            sections=[each._replace(chart=chart) if each.title == title else each for each in sections]
        )
