"""Numbers and dates as people write them. A whole column is read by one convention, and never by a guess."""

import re
from collections.abc import Callable
from contextlib import suppress
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from dateutil import parser

from sidebandit.errors import LARGEST, InputError
from sidebandit.model.arrays import Floats

Place = Callable[[int], str]  # from a cell's index to its row, column and content in words
_ORNAMENTS = r"""^=?["']|"$|[\p{Sc}\p{Cf}]|^\s*(?:EUR|USD|GBP|CHF)|(?:EUR|USD|GBP|CHF)\s*$"""
_NUMERIC_DATE = re.compile(r"(\d{1,4})\s?([-/.])\s?(\d{1,2})\s?[-/.]\s?(\d{1,4})\.?(?:[ T,].*)?")
_CELLS_AT_ONCE = 100_000  # each step of reading numbers copies their text
_SERIAL_ZERO = date(1899, 12, 30)  # of spreadsheets' day numbers


def read_numbers(texts: Any, place: Place, decimal: str | None, delimiter: str) -> Floats:
    readings = {mark: np.empty(len(texts)) for mark in decimal or ".,"}
    for start in range(0, len(texts), _CELLS_AT_ONCE):
        plain = _without_ornaments(texts.slice(start, _CELLS_AT_ONCE))
        for mark, values in readings.items():
            values[start : start + _CELLS_AT_ONCE] = _with_decimal(plain, mark)
    best = min(readings.values(), key=lambda values: np.count_nonzero(np.isnan(values)))
    for bad in np.flatnonzero(~(np.abs(best) <= LARGEST))[:1]:
        if any(abs(values[bad]) <= LARGEST for values in readings.values()):
            raise InputError(f"{place(bad)}, but other cells have the other decimal mark. Use one throughout.")
        raise InputError(f"{place(bad)}. Give a number, or leave the cell empty to skip the row.")
    if not decimal and not np.isnan(readings[","]).any() and not np.isnan(readings["."]).any():
        differ = readings["."] != readings[","]
        by_points = pc.match_substring(texts, ".").to_numpy(zero_copy_only=False)
        # A file with commas between its columns has decimal points, and so has a column of three decimals throughout.
        is_settled = by_points[differ].all() and (delimiter == "," or (delimiter != ";" and by_points.all()))
        if differ.any() and not is_settled:
            odd = int(differ.argmax())
            raise InputError(
                f"{place(odd)}, which could be {readings['.'][odd]:g} or {readings[','][odd]:g}. "
                "Name the decimal mark: --decimal . or --decimal ,"
            )
    return best


def is_number(text: str) -> bool:
    return bool(re.fullmatch(r"\W{0,3}\d[\d\s.,'’]*(?:[eE][-+]?\d+)?\W{0,3}", text)) and not is_date(text)


def as_label(text: str) -> str:
    """A cell as a name: without the exponent that marks a workbook's own numbers, or the guard against formulas."""
    return text.removesuffix("e0") if is_number(text) else re.sub(r"^'(?=[-=+@'])", "", text)


def is_date(text: str) -> bool:
    return bool(_NUMERIC_DATE.fullmatch(text) and len(re.split(r"[-/. T,]+", text)[2]) != 3) or bool(_spelt_date(text))


def read_dates(texts: list[str], place: Place, order: str | None) -> list[date]:
    """`order` is "dmy", "mdy" or "ymd". Without it, the order must be the only one that fits every date."""
    readings = {each: [_date(text, each) for text in texts] for each in ([order] if order else ["dmy", "mdy", "ymd"])}
    fitting = {each: [day for day in days if day] for each, days in readings.items() if all(days)}
    if not fitting:
        bad = min(readings.values(), key=lambda days: days.count(None)).index(None)
        raise InputError(f"{place(bad)}. Give a date, such as 2024-12-31, and the same order throughout.")
    # Two-digit years and days can swap; only the true order keeps the dates close together.
    spans = {each: max(days) - min(days) for each, days in fitting.items()}
    if "ymd" in fitting and len(fitting) > 1 and spans["ymd"] > 2 * min(spans.values()):
        del fitting["ymd"]
    if "mdy" in fitting and "dmy" in fitting and all(text.count(".") >= 2 for text in texts):
        del fitting["mdy"]
    (first, days), *others = fitting.items()
    for other, other_days in others:
        for odd in (index for index, day in enumerate(days) if day != other_days[index]):
            raise InputError(
                f"{place(odd)}, which could be {days[odd]:%d %B %Y} or {other_days[odd]:%d %B %Y}. "
                f"Name the order: --date-order {first} or --date-order {other}."
            )
    return days


def _without_ornaments(texts: Any) -> Any:
    plain = pc.utf8_trim_whitespace(pc.replace_substring_regex(texts, _ORNAMENTS, ""))
    return pc.replace_substring_regex(pc.replace_substring(plain, "−", "-"), r"^(?:\((.*)\)|-\s+(.*))$", r"-\1\2")


def _with_decimal(texts: Any, mark: str) -> Floats:
    """NaN where a text is no number with this decimal mark."""
    group = "[" + ("," if mark == "." else ".") + r"'’\p{Zs}]"
    whole = rf"(?:[1-9]\d{{0,2}}(?:{group}\d{{3}})+|[1-9]\d?(?:,\d\d)+,\d{{3}}|\d+)"
    written = rf"^[-+]?(?:{whole}(?:[{mark}]\d*)?|[{mark}]\d+)(?:[eE][-+]?\d+)?$"
    bare = pc.replace_substring(pc.replace_substring_regex(texts, group, ""), mark, ".")
    by_exponent = pc.match_substring_regex(texts, r"^[-+]?\d+\.\d+[eE][-+]?\d+$")
    fits = pc.and_(pc.match_substring_regex(texts, written), pc.less_equal(pc.count_substring(bare, "."), 1))
    chosen = pc.if_else(by_exponent, texts, pc.if_else(fits, bare, None))
    return np.asarray(pc.cast(chosen, pa.float64()).to_numpy(zero_copy_only=False))


def _date(text: str, order: str) -> date | None:
    with suppress(ValueError, OverflowError):
        if match := _NUMERIC_DATE.fullmatch(text):
            first, _, middle, last = match.groups()
            parts = dict(zip("ymd" if len(first) == 4 else order, (first, middle, last), strict=True))
            year = datetime.strptime(parts["y"], "%Y" if len(parts["y"]) == 4 else "%y").year
            return date(year, int(parts["m"]), int(parts["d"]))
        if re.fullmatch(r"\d{8}(T.*)?", text):
            return datetime.strptime(text[:8], "%Y%m%d").date()
        if re.fullmatch(r"[2-7]\d{4}([.,]\d+(e0)?)?", text):
            return _SERIAL_ZERO + timedelta(int(text[:5]))
    return _spelt_date(text)


def _spelt_date(text: str) -> date | None:
    """A date with an English month's name, if it has a day, a month and a year."""
    with suppress(ValueError, OverflowError):
        if re.search(r"(?i)jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec", text):
            defaults = datetime(2000, 1, 1), datetime(2004, 3, 3)
            one, other = (parser.parse(text, default=each, dayfirst=True, ignoretz=True).date() for each in defaults)
            return one if one == other else None
    return None
