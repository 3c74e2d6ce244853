"""A table's groups of rounds: the order in which they happened, and the levels for each."""

import numpy as np

from sidebandit.model.arrays import Integers
from sidebandit.model.feedback import Feedback
from sidebandit.scenarios import Scenario
from sidebandit.tables.history import History
from sidebandit.workflows.levels import with_levels_for


def source_for(source: Scenario | Feedback, past: History, rows: slice | Integers) -> Scenario | Feedback:
    """A scenario without levels gets them from these rows."""
    return with_levels_for(source, past.take(np.arange(len(past.values))[rows])) if isinstance(source, Scenario) else source


def in_time(past: History, rows: Integers) -> Integers:
    """These rows by their dates, if there are any. Rows of one date, and those with none, keep their neighbours."""
    if past.times is None or np.isnat(past.times[rows]).all():
        return rows
    dated = past.times[rows][~np.isnat(past.times[rows])]
    if dated[0] > dated[-1] and (dated[:-1] >= dated[1:]).all():  # the newest comes first
        rows = rows[::-1]
    times = past.times[rows]
    latest = np.maximum.accumulate(np.where(np.isnat(times), np.isnat(times).argmin(), np.arange(len(rows))))
    return rows[np.argsort(times[latest], kind="stable")]


def groups_in_time(past: History) -> dict[str, Integers]:
    """Each group's rows, or all rows under the label ""."""
    groups = past.groups or {"": np.arange(len(past.values))}
    return {label: in_time(past, rows) for label, rows in groups.items()}
