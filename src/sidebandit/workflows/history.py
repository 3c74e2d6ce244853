"""A user's file of past rounds, and how to read it."""

from pathlib import Path
from typing import NamedTuple

from sidebandit.tables.history import History, read_outcomes
from sidebandit.tables.table import Dialect


class HistoryFile(NamedTuple):
    path: Path
    column: str | None = None  # of the outcomes
    stocked: str | None = None  # the column of the levels that cut them off
    dialect: Dialect = Dialect()

    def outcomes(self, is_cap: bool, by: str | None = None) -> History:
        """Sales cannot exceed the stock, but a job's log may show more than its cap."""
        return read_outcomes(self.path, self.column, self.stocked, by, self.dialect, may_exceed=is_cap)
