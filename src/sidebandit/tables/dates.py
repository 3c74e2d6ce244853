"""Dates and times as people write them. A whole column is read in one order, and never by a guess."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats
from sidebandit.tables.clocks import CLOCK, Durations, read_clocks

Place = Callable[[int], str]  # from a cell's index to its row, column and content in words
Times = NDArray[np.datetime64]
REMEDY = "Give a date, such as 2024-12-31, and the same order throughout."
_NUMERIC_DATE = re.compile(r"(\d{1,4})\s?[-/.]\s?(\d{1,2})\s?[-/.]\s?(\d{4}|\d\d?)\.?(?:[ T,].*)?")
_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_MONTH_IN_THE_MIDDLE = re.compile(r"\d\d\W?[A-Za-z]+\W?\d\d?")
_ORDERS = ["dmy", "mdy", "ymd"]
_DAY = 86_400
_SERIAL_OF_1970 = 25_569
# Beyond these lie only slips and stand-ins for "never", such as 9999-12-31. pandas holds little more.
_EARLIEST = np.datetime64("1700-01-01")
_LATEST = np.datetime64("2199-12-31")


class Moments(NamedTuple):
    """Dates with their times of day, to the microsecond."""

    clock: Times  # as written, whatever the zone; NaT for an empty cell
    offset: Durations  # of that clock from UTC, in seconds; NaT where none is written. Unix times have 0

    @property
    def instants(self) -> Times:
        """In UTC where the offset is known, and else as written."""
        return np.where(np.isnat(self.offset), self.clock, self.clock - self.offset)


def is_date(text: str) -> bool:
    return bool(_NUMERIC_DATE.fullmatch(text) or _spelt_date(text, False))


def from_texts(texts: Any, place: Place, order: str | None) -> Moments:
    """`order` is "dmy", "mdy" or "ymd". Without it, the order must be the only one that fits every date."""
    with suppress(pa.ArrowInvalid):  # plain ISO, at a hundred times the speed
        return from_times(texts.cast(pa.timestamp("us")).to_numpy())
    texts = pc.replace_substring_regex(texts, r"[\p{Zs}\t]+", " ")
    is_count = pc.match_substring_regex(texts, r"^\d+([.,]\d+)?$")
    counts = pc.replace_substring(pc.if_else(is_count, texts, None), ",", ".").cast(pa.float64())
    clock, offset = from_numbers(counts.to_numpy(zero_copy_only=False))
    written = np.flatnonzero(~np.asarray(is_count))
    if len(written):
        texts = pc.replace_substring_regex(texts.take(written), r"^(\d{8}T\d\d)(\d\d)(\d\d)", r"\1:\2:\3")
        days = pc.replace_substring_regex(texts, CLOCK, "").dictionary_encode()
        codes = days.indices.to_numpy()
        read = _days(days.dictionary.to_pylist(), lambda code: place(written[(codes == code).argmax()]), order)
        since_midnight, offset[written] = read_clocks(texts)
        clock[written] = from_times(read).clock[codes] + since_midnight
    return Moments(clock, offset)


def from_times(times: Times) -> Moments:
    """Times of any unit, without a zone. Those out of range become NaT before a finer unit could wrap them around."""
    days = times.astype("datetime64[D]")
    in_range = (days >= _EARLIEST) & (days <= _LATEST)
    clock = np.where(in_range, times, np.datetime64("NaT", "D")).astype("datetime64[us]")
    return Moments(clock, np.full(len(times), "NaT", "timedelta64[s]"))


def in_each_order(texts: list[str]) -> dict[str, Times]:
    """The times under each order that fits all the texts, to the second."""
    fitting = {}
    for order in _ORDERS:
        with suppress(InputError):
            fitting[order] = from_texts(pa.array(texts, pa.string()), str, order).clock.astype("datetime64[s]")
    return fitting


def from_numbers(values: Floats) -> Moments:
    """Spreadsheets' day numbers, 20241231, and seconds to nanoseconds since 1970. Their ranges do not overlap."""
    microseconds = np.full(len(values), np.nan)
    offset = np.full(len(values), "NaT", "timedelta64[s]")
    is_serial = (values >= 20_000) & (values < 80_000)
    serials = values[is_serial]
    # Eight decimals of a day cannot tell milliseconds: 0.8333333 is 20:00.
    step = np.where(np.round(serials, 8) == serials, 1e6, 1e3)
    microseconds[is_serial] = np.round((serials - _SERIAL_OF_1970) * _DAY * 1e6 / step) * step
    for per_second in (1, 1e3, 1e6, 1e9):
        since_1970 = (values >= 1e8 * per_second) & (values < 5e9 * per_second)
        microseconds[since_1970] = np.round(values[since_1970] * (1e6 / per_second))
        offset[since_1970] = 0
    clock = microseconds.astype("datetime64[us]")
    packed = (values >= 19e6) & (values < 22e6) & (values == np.floor(values))
    if packed.any():
        clock[packed] = pd.to_datetime(values[packed].astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
    return Moments(clock, offset)


def _days(texts: list[str], place: Place, order: str | None) -> Times:
    readings = {each: _until_unfit(texts, each) for each in ([order] if order else _ORDERS)}
    fitting = {each: days for each, days in readings.items() if len(days) == len(texts)}
    if not fitting:
        raise InputError(f"{place(max(map(len, readings.values())))}. {REMEDY}")
    # Two-digit years and days can swap; only the true order keeps the dates close together.
    spans = {each: max(days) - min(days) for each, days in fitting.items()}
    if "ymd" in fitting and len(fitting) > 1 and spans["ymd"] > 2 * min(spans.values()):
        del fitting["ymd"]
    if "mdy" in fitting and "dmy" in fitting and all(text.count(".") >= 2 for text in texts):
        del fitting["mdy"]
    (first, days), *others = fitting.items()
    for other, other_days in others:
        if days != other_days:
            odd = next(index for index, day in enumerate(days) if day != other_days[index])
            raise InputError(
                f"{place(odd)}, which could be {days[odd]:%d %B %Y} or {other_days[odd]:%d %B %Y}. "
                f"Name the order: --date-order {first} or --date-order {other}."
            )
    return np.array(days, "datetime64[s]")


def _until_unfit(texts: list[str], order: str) -> list[date]:
    days = []
    for text in texts:
        if (day := _date(text, order)) is None:
            break
        days.append(day)
    return days


def _date(text: str, order: str) -> date | None:
    with suppress(ValueError):
        if match := _NUMERIC_DATE.fullmatch(text) or re.fullmatch(r"(\d{4})(\d\d)(\d\d)(?:T.*)?", text):
            parts = dict(zip("ymd" if len(match[1]) == 4 else order, match.groups(), strict=True))
            year = datetime.strptime(parts["y"], "%Y" if len(parts["y"]) == 4 else "%y").year
            return date(year, int(parts["m"]), int(parts["d"]))
    return _spelt_date(text, order == "ymd" and bool(_MONTH_IN_THE_MIDDLE.fullmatch(text)))


@lru_cache(10_000)
def _spelt_date(text: str, year_first: bool) -> date | None:
    """A date with an English month's name, if it has a day, a month and a year."""
    with suppress(ValueError, ArithmeticError):
        if len(text) < 60 and _MONTH.search(text):
            one, other = (
                parser.parse(text, default=default, dayfirst=not year_first, yearfirst=year_first, ignoretz=True).date()
                for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
            )
            return one if one == other else None
    return None
