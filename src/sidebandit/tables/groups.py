"""The groups into which a column, or the calendar, divides a table's rows."""

import calendar

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.files.documents import naming
from sidebandit.model.arrays import Integers
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Table

MOST_GROUPS = 100
_CALENDAR = {"weekday": list(calendar.day_name), "month": list(calendar.month_name)[1:]}


def source_of(table: Table, by: str) -> str:
    """The column that gives the groups: the one so named, or the dates for "weekday" and "month"."""
    if table.has(by) or folded(by) not in _CALENDAR:
        return by
    dated = [table.dialect.date_column] if table.dialect.date_column else table.date_titles()
    dated = dated or [title for title in table.header if folded(title) in ("date", "day", "datum")]
    if len(dated) != 1:
        found = f"there are several: {listing(dated)}" if dated else "none was found"
        raise InputError(f"{table.path}: --by {by} needs a column of dates, and {found}. Name it with --date-column.")
    return dated[0]


def groups_of(table: Table, by: str | None) -> dict[str, Integers]:
    """The indices of each group's rows."""
    if by is None:
        return {}
    source = source_of(table, by)
    if source == by:
        texts, codes = table.labels(source)
        spelling = {text.casefold(): text for text in reversed(texts)}
        labels = [spelling[text.casefold()] for text in texts]
        order = sorted(set(labels), key=_natural)
    else:
        days, codes = np.unique(table.times(source).astype("datetime64[D]"), return_inverse=True)
        order = _CALENDAR[folded(by)]
        labels = [order[day.weekday() if folded(by) == "weekday" else day.month - 1] for day in days.tolist()]
    with naming(table.path):
        if len(order) > MOST_GROUPS:
            raise InputError(f"--by {by} gives {len(order):,} groups; the limit is {MOST_GROUPS}. Use a coarser one.")
    ranks = np.array([order.index(label) for label in labels])[codes]
    return {label: np.flatnonzero(ranks == rank) for rank, label in enumerate(order) if label in labels}


def _natural(label: str) -> tuple[int, float, str]:
    """Days and months in the calendar's order, numbers by their value, and the rest alphabetically."""
    for names in _CALENDAR.values():
        for place, name in enumerate(names):
            if len(label) >= 2 and name.casefold().startswith(label.casefold()):
                return 0, place, label
    return (1, float(label), label) if label.lstrip("-").replace(".", "", 1).isdecimal() else (2, 0, label.casefold())
