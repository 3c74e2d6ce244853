"""The day that a text names. A whole column is read in one order and one language, and never by a guess."""

import re
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from sidebandit.errors import InputError
from sidebandit.tables.date_words import ENGLISH, Meaning, meanings, words_of

Place = Callable[[int], str]  # from a cell's index to its row, column and content in words
REMEDY = "Give a date between the years 1700 and 2199, such as 2024-12-31, and the same order throughout."
ORDERS = ["dmy", "mdy", "ymd"]
_BEFORE = r"(?P<before>[^\W\d]\D*)?"
_AFTER = r"\.?(?P<after>[ T,(].*)?"
_NUMERIC = re.compile(rf"{_BEFORE}(\d{{1,4}}) ?[-/.] ?(\d\d?) ?[-/.] ?(\d{{4}}|\d\d?){_AFTER}")
_PACKED = re.compile(rf"{_BEFORE}(\d{{4}})(\d\d)(\d\d){_AFTER}")
_EAST_ASIAN = re.compile(rf"{_BEFORE}(\d{{4}}|\d\d) ?[年년] ?(\d\d?) ?[月월] ?(\d\d?) ?[日일号](?P<after>.*)")
_MONTH_IN_THE_MIDDLE = re.compile(r"\d\d\W?[^\W\d]+\W?\d\d?")
_LONGEST = 100  # characters


class Written(NamedTuple):
    """A date before its order and its language are known."""

    numbers: tuple[str, ...]  # three, or two beside a month's name
    order: str | None  # if the text leaves no doubt of it
    meanings: list[Meaning]


def is_day(text: str) -> bool:
    written = _parse(text)
    if written is None:
        return False
    return len(written.numbers) == 3 or any(_day(written, "dmy", each.month) for each in written.meanings)


def read_days(texts: list[str], place: Place, order: str | None) -> list[date]:
    """Without `order`, the dates must leave no doubt of it."""
    dates = _in_one_language(texts, place)
    readings = {each: _until_unfit(dates, each) for each in ([order] if order else ORDERS)}
    fitting = {each: days for each, days in readings.items() if len(days) == len(texts)}
    if not fitting:
        raise InputError(f"{place(max(map(len, readings.values())))}. {REMEDY}")
    fitting = {each: days for each, days in fitting.items() if _weekdays_agree(dates, days)} or fitting
    # Two-digit years and days can swap; only the true order keeps the dates close together.
    spans = {each: max(days) - min(days) for each, days in fitting.items()}
    if "ymd" in fitting and len(fitting) > 1 and spans["ymd"] > 2 * min(spans.values()):
        del fitting["ymd"]
    if "mdy" in fitting and "dmy" in fitting and all(re.search(r"\d\. ?\d\d?\.", text) for text in texts):
        del fitting["mdy"]
    (first, days), *others = fitting.items()
    for other, other_days in others:
        if days != other_days:
            odd = next(index for index, day in enumerate(days) if day != other_days[index])
            raise InputError(
                f"{place(odd)}, which could be {days[odd]:%d %B %Y} or {other_days[odd]:%d %B %Y}. "
                f"Name the order: --date-order {first} or --date-order {other}."
            )
    return days


@lru_cache(10_000)
def _parse(text: str) -> Written | None:
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).strip(" ,")
    found = _NUMERIC.fullmatch(text) or _PACKED.fullmatch(text) or _EAST_ASIAN.fullmatch(text)
    if found:
        before = words_of(found["before"] or "")
        words = before or words_of(found["after"] or "")
        weekdays = meanings(words, has_month=False) if words else []
        if before and not weekdays:
            return None
        is_year_first = len(found[2]) == 4 or found.re is _EAST_ASIAN
        return Written(found.group(2, 3, 4), "ymd" if is_year_first else None, weekdays)
    numbers = tuple(re.findall(r"\d+", text))
    has_day_and_year = sorted(map(len, numbers)) in ([1, 2], [2, 2], [1, 4], [2, 4])
    months = meanings(words_of(text), has_month=True) if has_day_and_year else []
    if not months:
        return None
    order = "ymd" if len(numbers[0]) == 4 else None if _MONTH_IN_THE_MIDDLE.fullmatch(text) else "dmy"
    return Written(numbers, order, months)


def _in_one_language(texts: list[str], place: Place) -> list[Written]:
    """The Polish listopad is November, and the Croatian one October. The other rows tell which is meant."""
    dates = []
    for index, text in enumerate(texts):
        written = _parse(text)
        if written is None:
            raise InputError(f"{place(index)}. {REMEDY}")
        dates.append(written)
    languages = [{meaning.language for meaning in each.meanings} - {ENGLISH} for each in dates]
    shared = set.intersection(*filter(None, languages)) if any(languages) else set()
    for index, written in enumerate(dates):
        kept = [meaning for meaning in written.meanings if meaning.language in shared] or written.meanings
        if len({meaning.month for meaning in kept}) > 1:
            raise InputError(f"{place(index)}, whose month differs between languages. Write it as in 2024-12-31.")
        dates[index] = written._replace(meanings=kept)
    return dates


def _until_unfit(dates: list[Written], order: str) -> list[date]:
    days = []
    for written in dates:
        day = _day(written, order, written.meanings[0].month if written.meanings else None)
        if day is None:
            break
        days.append(day)
    return days


def _day(written: Written, order: str, month: int | None) -> date | None:
    order = written.order or order
    parts = dict(zip(order.replace("m", "") if month else order, written.numbers, strict=True))
    with suppress(ValueError, OverflowError):
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 2000 if year < 69 else 1900
        if len(parts["y"]) in (2, 4):
            return date(year, month or int(parts["m"]), int(parts["d"]))
    return None


def _weekdays_agree(dates: list[Written], days: list[date]) -> bool:
    return all(
        not written.meanings or any(meaning.weekday in (None, day.weekday()) for meaning in written.meanings)
        for written, day in zip(dates, days, strict=True)
    )
