"""Dates and times as people write them. A whole column is read in one order, and never by a guess."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser
from numpy.typing import NDArray

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats

Place = Callable[[int], str]  # from a cell's index to its row, column and content in words
Times = NDArray[np.datetime64]
REMEDY = "Give a date, such as 2024-12-31, and the same order throughout."
_NUMERIC_DATE = re.compile(r"(\d{1,4})\s?[-/.]\s?(\d{1,2})\s?[-/.]\s?(\d{4}|\d\d?)\.?(?:[ T,].*)?")
_MONTH = re.compile(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec")
_MONTH_IN_THE_MIDDLE = re.compile(r"\d\d\W?[A-Za-z]+\W?\d\d?")
_CLOCK = (
    r"(?i)(?:T|,?\s+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,]\d+)?)?"
    r"(?:\s*(?P<half>[ap])\.?m\.?)?(?:\s*(?:Z|UTC|GMT))?(?:\s*[-+]\d\d:?(?:\d\d)?)?"
)
_ORDERS = ["dmy", "mdy", "ymd"]
_DAY, _SERIAL_OF_1970 = 86_400, 25_569


def is_date(text: str) -> bool:
    return bool(_NUMERIC_DATE.fullmatch(text) or _spelt_date(text, False))


def from_texts(texts: Any, place: Place, order: str | None) -> Times:
    """Times as the clock showed them, whatever zone follows.

    `order` is "dmy", "mdy" or "ymd". Without it, the order must be the only one that fits every date.
    """
    with suppress(pa.ArrowInvalid):  # plain ISO, at a hundred times the speed
        return np.asarray(texts.cast(pa.timestamp("us")).to_numpy(), "datetime64[s]")
    is_count = pc.match_substring_regex(texts, r"^\d+([.,]\d+)?$")
    counted, times = is_count.to_numpy(zero_copy_only=False), np.empty(len(texts), "datetime64[s]")
    times[counted] = from_numbers(pc.replace_substring(texts.filter(is_count), ",", ".").cast(pa.float64()).to_numpy())
    if len(written := np.flatnonzero(~counted)):
        texts = pc.replace_substring_regex(texts.take(written), r"^(\d{8}T\d\d)(\d\d)(\d\d)", r"\1:\2:\3")
        days = pc.replace_substring_regex(texts, _CLOCK, "").dictionary_encode()
        codes = days.indices.to_numpy()
        read = _days(days.dictionary.to_pylist(), lambda code: place(written[(codes == code).argmax()]), order)
        times[written] = read[codes] + _time_of_day(texts)
    return times


def in_each_order(texts: list[str]) -> dict[str, Times]:
    """The times under each order that fits all the texts."""
    fitting = {}
    for order in _ORDERS:
        with suppress(InputError):
            fitting[order] = from_texts(pa.array(texts, pa.string()), str, order)
    return fitting


def from_numbers(values: Floats) -> Times:
    """Spreadsheets' day numbers, 20241231, and seconds or milliseconds since 1970. Their ranges do not overlap."""
    seconds = np.full(len(values), np.nan)
    serial = (values >= 20_000) & (values < 80_000)
    seconds[serial] = np.round((values[serial] - _SERIAL_OF_1970) * _DAY)
    for per_second in (1, 1000):
        since_1970 = (values >= 1e8 * per_second) & (values < 5e9 * per_second)
        seconds[since_1970] = values[since_1970] // per_second
    times = seconds.astype("datetime64[s]")
    if (packed := (values >= 19e6) & (values < 22e6) & (values == np.floor(values))).any():
        times[packed] = pd.to_datetime(values[packed].astype(np.int64).astype(str), format="%Y%m%d", errors="coerce")
    return times


def _time_of_day(texts: Any) -> NDArray[np.timedelta64]:
    """Midnight where a text has none, and NaT where it has an impossible one."""
    clocks = pc.extract_regex(texts, _CLOCK)
    hour, minute, second = (
        pc.utf8_lpad(pc.struct_field(clocks, part).fill_null(""), 1, "0").cast(pa.int64()).to_numpy()
        for part in ("hour", "minute", "second")
    )
    half = pc.utf8_lower(pc.struct_field(clocks, "half").fill_null("")).to_numpy(zero_copy_only=False)
    hour = np.where((half == "") | (hour > 12), hour, hour % 12 + np.where(half == "p", 12, 0))
    seconds = 3600 * hour + 60 * minute + second
    return np.where((seconds <= _DAY) & (minute < 60) & (second <= 60), seconds, np.nan).astype("timedelta64[s]")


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
