"""The business day of each row: its date, unless the shop trades past midnight."""

import re
from typing import NamedTuple
from zoneinfo import ZoneInfo, available_timezones

import numpy as np
import pandas as pd
import pyarrow as pa

from sidebandit.errors import InputError, listing, shown, unknown
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.sheets import titles
from sidebandit.planning.sheets.columns import Columns
from sidebandit.tables import dates
from sidebandit.tables.cells import as_label
from sidebandit.tables.clocks import split_clocks
from sidebandit.tables.table import Table

HOUR, DAY = 3600, 86_400
_QUIET = 0.05  # of the busiest hour's lines
_NIGHT = 3  # quiet hours that meet midnight are the night, however long the siesta
_DAWN = 5 * HOUR  # sales mostly before this in UTC may be Asia's morning or America's evening before
_LATE = 21 * HOUR  # and a whole hour from this on may be midnight in Europe


class Days(NamedTuple):
    days: Integers  # since 1970
    seconds: Floats | None  # since midnight of that day, so perhaps over a day's; None if there are only dates


def day_from(value: object, what: str, order: str | None = None) -> int:
    """A date that the user gave, in days since 1970."""
    times = dates.from_texts(pa.array([as_label(value)]), lambda _: f"{what} is {shown(value)}", order).clock
    if np.isnat(times[0]):
        raise InputError(f"{what} is {shown(value)}. Give a date, such as 2024-12-31.")
    return int(times.astype("datetime64[D]").astype(np.int64)[0])


def check_clock_options(columns: Columns) -> None:
    _given_start(columns.day_ends)
    _zone(columns.timezone)


def date_column(table: Table, dated: list[str]) -> str:
    """Of the loaded columns of dates, the one that says when a sale was made."""
    if len(dated) > 1:
        varying = [name for name in dated if len(table.labels(name)[0]) > 1] or dated
        dated = [name for name in varying if not titles.BOOKKEEPING_DATE.fits(name)] or varying
    if len(dated) == 1:
        return dated[0]
    times = np.array([table.times(name) for name in dated])
    days = times.astype("datetime64[D]")
    has_clock = ((times != days) & ~np.isnat(times)).any(axis=1)
    apart = np.fmax.reduce(days) - np.fmin.reduce(days)
    if not (apart > np.timedelta64(0)).any():
        return dated[int(np.lexsort((~has_clock, np.isnat(times).sum(axis=1)))[0])]
    if (~has_clock).sum() == 1 and not (apart > np.timedelta64(1, "D")).any():
        return dated[int(has_clock.argmin())]  # the till's own business day, beside the time of each sale
    row = table.rows[(apart > np.timedelta64(0)).argmax()]
    raise InputError(
        f"{table.path}: Several columns hold dates: {listing(dated)}. They differ in row {row}. "
        "Name one with --date-column."
    )


def clock_column(table: Table, unused: list[str]) -> str | None:
    """A column of times of day, beside that of the dates."""
    for name in table.include(titles.CLOCK.among(unused)):
        if all(re.match(r"\d\d?:\d\d|$", text) for text in table.labels(name)[0]) and not table.is_empty(name).all():
            return name
    return None


def business_days(table: Table, date: str, clock: str | None, shops: Integers, columns: Columns) -> Days:
    """Each shop's day ends in its quiet hours, unless the user says when, and has the date on which it began."""
    moments = table.moments(date)
    seconds = moments.clock.astype("datetime64[s]").view(np.int64)
    is_split = clock is not None and not (seconds % DAY).any()
    if clock and is_split:
        seconds = seconds + _seconds_of_day(table, clock)
    days = seconds // DAY
    if (days * DAY == seconds).all():  # quicker than the remainders
        return Days(days, None)
    offsets = moments.offset.astype("timedelta64[s]")
    if titles.UTC.fits(date) or (clock and titles.UTC.fits(clock)):
        offsets = np.where(np.isnat(offsets), np.timedelta64(0, "s"), offsets)
    zone = _zone(columns.timezone)
    if zone:
        seconds = _in_zone(seconds, offsets, zone)
    starts = np.zeros(len(seconds), np.int64)
    given = _given_start(columns.day_ends)
    for rows in pd.Series(shops).groupby(shops).indices.values():
        starts[rows] = _quiet_start(seconds[rows], is_split) if given is None else given
    days = (seconds - starts) // DAY
    if not zone and (offsets == np.timedelta64(0)).all():
        _check_utc(table, date, seconds - DAY * days)
    if given is None:
        table.note(days != seconds // DAY, "Moved", "after midnight, to the day before; --day-ends sets the hour")
    return Days(days, (seconds - DAY * days).astype(float))


def _seconds_of_day(table: Table, clock: str) -> Integers:
    texts, codes = table.labels(clock)
    since_midnight = split_clocks(pa.array(texts, pa.string()))[1]
    return np.asarray(np.nan_to_num(since_midnight / np.timedelta64(1, "s")).astype(np.int64)[codes])


def _quiet_start(seconds: Integers, may_be_dated_by_till: bool) -> int:
    """The time of day, in seconds, before which a sale belongs to the day before."""
    of_day = seconds % DAY
    is_timed = of_day > 0
    lines = np.bincount(of_day[is_timed] // HOUR, minlength=24)
    is_quiet = lines <= _QUIET * lines.max()
    if not is_timed.all():
        if is_quiet[23]:  # dates without a time, which must stay
            return 0
        is_quiet[0] = False
    if is_quiet.all() or not is_quiet.any():
        return 0
    busy = np.flatnonzero(~is_quiet)
    closing, opening = busy[-1] + 1 - 24, busy[0]
    if opening - closing >= _NIGHT:
        return max(0, int((closing + opening) * HOUR / 2))
    pauses = (np.diff(busy) - 1) * (busy[:-1] < 12)  # a night is over by noon
    if not pauses.any():
        return 0
    closing, opening = busy[pauses.argmax()] + 1, busy[pauses.argmax() + 1]
    start = int((closing + opening) * HOUR / 2)
    return 0 if may_be_dated_by_till and _is_dated_by_till(seconds // DAY, of_day < start) else start


def _is_dated_by_till(days: Integers, is_early: np.ndarray) -> bool:
    """Whether the lines after midnight go with the evening of their own date, more than with that before."""
    early, late = (np.bincount(days - days.min(), each) for each in (is_early, ~is_early))
    return bool(early @ late > early[1:] @ late[:-1] * (1 + 2 / len(early)))


def _check_utc(table: Table, date: str, seconds: Integers) -> None:
    """Refuse times in UTC whose local date cannot be told."""
    clocks = np.unique(seconds)
    if len(clocks) <= 2:  # days, written as their local midnight
        is_doubtful = clocks.min() >= _LATE and not (clocks % HOUR).any()
    else:
        is_doubtful = np.median(seconds % DAY) < _DAWN
    if is_doubtful:
        raise InputError(
            f"{table.path}: {table.place(0, date)}. The times are in UTC, and most are so near midnight there that the "
            "shop's own date is unclear. Give its --timezone, such as America/Chicago, Asia/Tokyo or UTC."
        )


def _in_zone(seconds: Integers, offsets: np.ndarray, zone: ZoneInfo) -> Integers:
    """Times without an offset are local already."""
    is_zoned = ~np.isnat(offsets)
    instants = pd.to_datetime(seconds[is_zoned] - offsets[is_zoned].astype(np.int64), unit="s", utc=True)
    local = seconds.copy()
    local[is_zoned] = instants.tz_convert(zone).tz_localize(None).as_unit("s").asi8
    return local


def _zone(name: str | None) -> ZoneInfo | None:
    if name is None:
        return None
    known = {each.lower(): each for each in sorted(available_timezones())}
    if str(name).lower() not in known:
        raise unknown("time zone", name, known.values())
    return ZoneInfo(known[name.lower()])


def _given_start(day_ends: str | None) -> int | None:
    """A day that ends after noon ends on its own date, so the next starts before midnight."""
    if day_ends is None:
        return None
    found = re.fullmatch(r"(\d\d?)(?::([0-5]\d))?(?::00)?\s*(?:([ap])m)?", str(day_ends).strip().lower())
    if not found or int(found[1]) > 24:
        raise InputError(f"--day-ends is {shown(day_ends)}. Give a time of day, such as 04:00.")
    hour = int(found[1]) % 12 + 12 * (found[3] == "p") if found[3] else int(found[1])
    start = hour * HOUR + 60 * int(found[2] or 0)
    return start if start <= DAY // 2 else start - DAY
