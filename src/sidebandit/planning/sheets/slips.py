"""Slips of the pen that would move or split a whole plan, and sheets whose rows are no days."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.model.arrays import Integers
from sidebandit.planning.sheets.rows import Rows, date_of
from sidebandit.planning.sheets.series import Series, nearest_label
from sidebandit.tables.table import Table

_FEW_DAYS = 3  # that a slip or two may put apart from the rest
_FAR, _YEAR = 21, 370  # days
_NEXT = 3  # days after the end of a sheet on which its next row may lie
_ESTABLISHED = 7  # rows of a series


def refuse_stray_dates(table: Table, rows: Rows, series: Series, is_end_confirmed: bool) -> None:
    """A few days apart from the rest may be a reopening. They are refused if they look like rows that are missing."""
    days, counts = _days_and_counts(rows)
    gaps = np.diff(days)
    if len(days) <= 2 * _FEW_DAYS and not (gaps > _YEAR).any():
        return
    usual = np.quantile(gaps, 0.9, method="lower")
    ends = [] if is_end_confirmed else range(len(days) - 1, max(len(days) // 2, len(days) - _FEW_DAYS) - 1, -1)
    for end in (end for end in ends if gaps[end - 1] > usual):
        is_thin = 2 * counts[end:].max() <= np.quantile(counts[:end], 0.1, method="lower")
        is_thin &= bool(np.isin(rows.series[rows.days >= days[end]], rows.series[rows.days < days[end]]).all())
        is_thin &= end == len(days) - 1 or gaps[end - 1] >= _FAR
        meant = _meant(rows, days[end:], days[:end]) if gaps[end - 1] >= _FAR else None
        if is_thin or meant or gaps[end - 1] > _YEAR:
            remedy = f"Correct it; or give --last-day {date_of(days[-1])} if it is right."
            raise _stray(table, rows, series, meant or (days[end], None), f"{gaps[end - 1]:,} days after", remedy)
    for end in (end for end in range(1, min(_FEW_DAYS, len(days) // 2) + 1) if gaps[end - 1] > _YEAR):
        found = _meant(rows, days[:end], days[end:]) or (days[end - 1], None)
        raise _stray(table, rows, series, found, f"{gaps[end - 1]:,} days before", "Correct it, or remove the row.")


def _days_and_counts(rows: Rows) -> tuple[Integers, Integers]:
    """For rows that are sorted by day."""
    starts = np.flatnonzero(np.r_[True, rows.days[1:] != rows.days[:-1]])
    return rows.days[starts], np.diff(starts, append=len(rows.days))


def _meant(rows: Rows, strays: Integers, others: Integers) -> tuple[int, int] | None:
    """A stray day, and the day among the others that it may stand for, since its series have no row there."""
    weekdays = set((others % 7).tolist())
    is_dense = len(others) > 0.6 * (others[-1] - others[0]) * len(weekdays) / 7
    for stray in strays.tolist() if is_dense else []:
        own = rows.series[rows.days == stray]
        for day in mistakable_for(stray):
            is_inside = others[0] <= day <= others[-1] + _NEXT and day % 7 in weekdays
            is_amid_sales = np.isin(rows.series[np.abs(rows.days - day) <= _NEXT], own).any()
            if is_inside and is_amid_sales and not np.isin(own, rows.series[rows.days == day]).any():
                return stray, day
    return None


def mistakable_for(day: int) -> Iterator[int]:
    """The days that differ by a likely slip in the month or the year, or have the day and the month swapped."""
    written: date = date_of(day).item()
    year, month, number = written.year, written.month, written.day
    others = [(year, number, month), *((year - back, month, number) for back in (1, 2, 10, 100, -1, -10, -100))]
    for parts in [(year, month - 1, number), (year, month + 1, number), (year, month % 10, number), *others]:
        with suppress(ValueError):
            if date(*parts) != written:
                yield (date(*parts) - date(1970, 1, 1)).days


def _stray(
    table: Table, rows: Rows, series: Series, found: tuple[int, int | None], where: str, remedy: str
) -> InputError:
    day, meant = found
    place = int((rows.days == day).argmax())
    name = f" for {series.name(rows.series[place])}" if series.by else ""
    hint = "" if meant is None else f" Did you mean {date_of(meant)}, which has no such row?"
    return InputError(
        f"{table.path}: Row {rows.numbers['row'][place]:.0f} has the date {date_of(day)}{name}, which lies apart, "
        f"{where} the other sales.{hint} {remedy}"
    )


def refuse_months(table: Table, rows: Rows) -> None:
    days = pd.DatetimeIndex(date_of(_days_and_counts(rows)[0]))
    is_monthly = days.day.nunique() == 1 or days.is_month_end.all()
    if is_monthly and len(days) > (1 if days[0].day == 1 or days[0].is_month_end else 2):
        first, second = (rows.numbers["row"][(rows.days == day).argmax()] for day in np.unique(rows.days)[:2])
        raise InputError(
            f"{table.path}: The rows are months apart, as rows {first:.0f} and {second:.0f} are, so they look like "
            "totals. Orders need the sales of each day: export those."
        )


def refuse_mistyped_names(table: Table, rows: Rows, series: Series) -> None:
    """A name that is written once, on a day that lacks a regular product of nearly that name."""
    counts = np.bincount(rows.series, minlength=len(series))
    rare = np.flatnonzero((counts == 1)[rows.series])
    if not series.by or len(rare) > 100:
        return
    for place in rare.tolist():
        day, key = rows.days[place], series.keys[rows.series[place]]
        around = np.unique(rows.days[np.abs(rows.days - day) <= _ESTABLISHED])
        present = np.bincount(rows.series[np.isin(rows.days, around)], minlength=len(series))
        is_missing = (counts >= _ESTABLISHED) & (present == len(around) - 1)
        is_missing[rows.series[rows.days == day]] = False
        for other in (series.keys[j] for j in np.flatnonzero(is_missing).tolist()):
            differing = [(ours, theirs) for ours, theirs in zip(key, other, strict=True) if ours != theirs]
            if len(differing) == 1 and nearest_label(differing[0][0], differing[0][1:]):
                written, meant = differing[0]
                raise InputError(
                    f"{table.path}: Row {rows.numbers['row'][place]:.0f} has {written!r}, which occurs only there, on "
                    f"a day without {meant!r}. Correct it; or, if it is new, give {meant!r} a row for that day too."
                )
