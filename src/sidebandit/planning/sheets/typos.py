"""Typos that would move or split a whole plan, and sheets whose rows are no days."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import date

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.messages import Message
from sidebandit.model.arrays import Integers, Mask
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.sheets.series import Series, nearest_label
from sidebandit.tables.dates import date_of, day_numbers
from sidebandit.tables.table import Table

_FEW_DAYS = 3  # that a typo or two may put apart from the rest
_FAR = 21  # days
_YEAR = 370
_NEXT = 3  # days after the end of a sheet on which its next row may lie
_ESTABLISHED = 7  # rows of a series


def refuse_stray_dates(table: Table, rows: Rows, series: Series, is_end_confirmed: bool) -> None:
    """A few days apart from the rest may be a reopening. They are refused if they look like rows that are missing."""
    starts = rows.day_starts()
    days = rows.days[starts]
    gaps = np.diff(days)
    if len(days) <= 2 * _FEW_DAYS and not (gaps > _YEAR).any():
        return
    if not is_end_confirmed:
        _refuse_stray_end(table, rows, series, days, np.diff(starts, append=len(rows.days)))
    for count in range(1, min(_FEW_DAYS, len(days) // 2) + 1):
        gap = gaps[count - 1]
        if gap > _YEAR:
            found = _meant(rows, days[:count], days[count:]) or (days[count - 1], None)
            raise _stray(table, rows, series, found, f"{gap:,} days before", "Correct it, or remove the row.")


def _refuse_stray_end(table: Table, rows: Rows, series: Series, days: Integers, counts: Integers) -> None:
    """`counts` are the rows on each of the `days`."""
    usual_gap = np.quantile(np.diff(days), 0.9, method="lower")
    for first in reversed(range(max(len(days) // 2, len(days) - _FEW_DAYS), len(days))):
        gap = days[first] - days[first - 1]
        if gap <= usual_gap:
            continue
        is_apart = rows.days >= days[first]
        has_few_rows = 2 * counts[first:].max() <= np.quantile(counts[:first], 0.1, method="lower")
        has_only_known_series = np.isin(rows.series[is_apart], rows.series[~is_apart]).all()
        is_thin = has_few_rows and has_only_known_series and (first == len(days) - 1 or gap >= _FAR)
        meant = _meant(rows, days[first:], days[:first]) if gap >= _FAR else None
        if is_thin or meant or gap > _YEAR:
            remedy = Message("Correct it; or set `last_day={day}` if it is right.", day=str(date_of(days[-1])))
            raise _stray(table, rows, series, meant or (days[first], None), f"{gap:,} days after", remedy)


def _meant(rows: Rows, strays: Integers, others: Integers) -> tuple[int, int] | None:
    """A stray day, and the day among the others that it may stand for, since its series have no row there."""
    weekdays = set((others % 7).tolist())
    is_dense = len(others) > 0.6 * (others[-1] - others[0]) * len(weekdays) / 7
    if not is_dense:
        return None
    for stray in strays.tolist():
        own = rows.series[rows.days == stray]
        for day in mistakable_for(stray):
            is_inside = others[0] <= day <= others[-1] + _NEXT and day % 7 in weekdays
            is_amid_sales = np.isin(rows.series[np.abs(rows.days - day) <= _NEXT], own).any()
            if is_inside and is_amid_sales and not np.isin(own, rows.series[rows.days == day]).any():
                return stray, day
    return None


def mistakable_for(day: int) -> Iterator[int]:
    """The days that differ by a likely typo in the month or the year, or have the day and the month swapped."""
    written: date = date_of(day).item()
    year, month, number = written.timetuple()[:3]
    other_months = [(year, other, number) for other in (month - 1, month + 1, month % 10)]
    other_years = [(year - back, month, number) for back in (1, 2, 10, 100, -1, -10, -100)]
    for parts in [*other_months, (year, number, month), *other_years]:
        with suppress(ValueError):
            if date(*parts) != written:
                yield int(day_numbers(date(*parts)))


def _stray(
    table: Table, rows: Rows, series: Series, found: tuple[int, int | None], where: str, remedy: str
) -> InputError:
    day, meant = found
    place = int((rows.days == day).argmax())
    name = series.for_name(rows.series[place])
    hint = "" if meant is None else f" Did you mean {date_of(meant)}, which has no such row?"
    return table.error(
        f"Row {rows.numbers['row'][place]:.0f} has the date {date_of(day)}{name}, which lies apart, "
        f"{where} the other sales.{hint} " + remedy
    )


def refuse_months(table: Table, rows: Rows) -> None:
    starts = rows.day_starts()
    dates = pd.DatetimeIndex(date_of(rows.days[starts]))
    is_monthly = dates.day.nunique() == 1 or dates.is_month_end.all()
    fewest = 2 if dates[0].day == 1 or dates[0].is_month_end else 3
    if is_monthly and len(dates) >= fewest:
        first, second = rows.numbers["row"][starts[:2]]
        raise table.error(
            f"The rows are months apart, as rows {first:.0f} and {second:.0f} are, so they look like "
            "totals. Orders need the sales of each day: export those."
        )


def refuse_mistyped_names(table: Table, rows: Rows, series: Series) -> None:
    """A name that is written once, on a day that lacks a regular product of nearly that name."""
    counts = np.bincount(rows.series, minlength=len(series))
    rare = np.flatnonzero((counts == 1)[rows.series])
    if not series.by or len(rare) > 100:
        return
    for place in rare.tolist():
        day = rows.days[place]
        key = series.keys[rows.series[place]]
        around = np.unique(rows.days[np.abs(rows.days - day) <= _ESTABLISHED])
        present = np.bincount(rows.series[np.isin(rows.days, around)], minlength=len(series))
        is_missing = (counts >= _ESTABLISHED) & (present == len(around) - 1)
        is_missing[rows.series[rows.days == day]] = False
        for other in (series.keys[j] for j in np.flatnonzero(is_missing).tolist()):
            differing = [(ours, theirs) for ours, theirs in zip(key, other, strict=True) if ours != theirs]
            if len(differing) == 1 and nearest_label(differing[0][0], differing[0][1:]):
                written, meant = differing[0]
                raise table.error(
                    f"Row {rows.numbers['row'][place]:.0f} has {written!r}, which occurs only there, on "
                    f"a day without {meant!r}. Correct it; or, if it is new, give {meant!r} a row for that day too."
                )


def refuse_mistyped_orders(table: Table, ahead: Rows, series: Series, is_sold: Mask) -> None:
    """A name that only a coming day's row has, and that is nearly that of a series which `is_sold`."""
    known = list(map(series.name, np.flatnonzero(is_sold).tolist()))
    for place in np.flatnonzero(~is_sold[ahead.series] & (ahead.number("hindsight") != 1))[:100].tolist():
        written = series.name(ahead.series[place])
        meant = nearest_label(written, known)
        if meant:
            raise table.error(
                f"Row {ahead.numbers['row'][place]:.0f} names {written}, which has no sales. Did you mean {meant!r}? "
                + Message("If it is new, list it in `future`, with yes in a column 'open'.")
            )
