"""The day that a text names. A whole column is read in one order and one language, and never by a guess.

The names of months and weekdays come from Unicode's locale data.
"""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from typing import Any, NamedTuple

from sidebandit.errors import InputError
from sidebandit.messages import Message, by_front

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
_ENGLISH = "en"
_LANGUAGES = [
    _ENGLISH,
    *("de", "de_AT", "fr", "es", "ca", "pt", "it", "nl", "sv", "da", "nb", "fi", "is", "et", "lv", "lt", "pl"),
    *("cs", "sk", "sl", "hr", "sr_Latn", "hu", "ro", "el", "tr", "ru", "uk", "bg", "sr", "ja", "zh", "zh_Hant", "ko"),
]
# As in "the 2nd of May", "2 de maio", "1er mai", "terça-feira", "2 maja 2025 r." and "2 May 2025 at 9:30".
_FILLERS = {
    *("st", "nd", "rd", "th", "of", "the", "at", "de", "del", "d", "den", "der", "er", "le", "o", "feira", "r", "roku"),
    *("г", "года", "р", "року", "m", "g", "gada", "um", "uhr", "kl", "klo", "a", "as", "las", "alle", "ore", "om", "в"),
}
_NOT_IN_UNICODE = {"de": {"mrz": 3, "maerz": 3}, "de_AT": {"feber": 2}, "es": {"set": 9, "setiembre": 9}}


class Meaning(NamedTuple):
    """What a date's words say in one language."""

    language: str
    month: int | None
    weekday: int | None  # 0 is Monday


class WrittenDate(NamedTuple):
    """A date before its order and its language are known."""

    numbers: tuple[str, ...]  # three, or two beside a month's name
    order: str | None  # if the text allows only one
    meanings: list[Meaning]


def is_day(text: str) -> bool:
    written = _parse(text)
    if written is None:
        return False
    return len(written.numbers) == 3 or any(_day(written, "dmy", each.month) for each in written.meanings)


def read_days(texts: list[str], place: Place, order: str | None) -> list[date]:
    """Without `order`, the dates must allow only one."""
    dates = _in_one_language(texts, place)
    readings = {each: _until_unfit(dates, each) for each in ([order] if order else ORDERS)}
    fitting = {each: days for each, days in readings.items() if len(days) == len(texts)}
    if not fitting:
        raise InputError(place(max(map(len, readings.values()))) + f". {REMEDY}")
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
                place(odd)
                + f", which could be {days[odd]:%d %B %Y} or {other_days[odd]:%d %B %Y}. "
                + _name_the_order(first, other)
            )
    return days


def _name_the_order(first: str, other: str) -> str:
    advice = Message("set `date_order={first}` or `date_order={other}`.", first=first, other=other)
    in_python = "Give a DataFrame of real dates: see pandas.to_datetime. Or, for an import, " + advice
    return by_front("Name the order: " + advice, python=in_python)


@lru_cache(10_000)
def _parse(text: str) -> WrittenDate | None:
    if len(text) > _LONGEST:
        return None
    text = unicodedata.normalize("NFKC", text).strip(" ,")
    found = _NUMERIC.fullmatch(text) or _PACKED.fullmatch(text) or _EAST_ASIAN.fullmatch(text)
    if found:
        before = _words_of(found["before"] or "")
        words = before or _words_of(found["after"] or "")
        weekdays = _meanings(words, has_month=False) if words else []
        if before and not weekdays:
            return None
        is_year_first = len(found[2]) == 4 or found.re is _EAST_ASIAN
        return WrittenDate(found.group(2, 3, 4), "ymd" if is_year_first else None, weekdays)
    numbers = tuple(re.findall(r"\d+", text))
    has_day_and_year = sorted(map(len, numbers)) in ([1, 2], [2, 2], [1, 4], [2, 4])
    months = _meanings(_words_of(text), has_month=True) if has_day_and_year else []
    if not months:
        return None
    order = "ymd" if len(numbers[0]) == 4 else None if _MONTH_IN_THE_MIDDLE.fullmatch(text) else "dmy"
    return WrittenDate(numbers, order, months)


def _in_one_language(texts: list[str], place: Place) -> list[WrittenDate]:
    """The Polish listopad is November, and the Croatian one October. The other rows tell which is meant."""
    dates = []
    for index, text in enumerate(texts):
        written = _parse(text)
        if written is None:
            raise InputError(place(index) + f". {REMEDY}")
        dates.append(written)
    languages = [{meaning.language for meaning in each.meanings} - {_ENGLISH} for each in dates]
    shared = set.intersection(*filter(None, languages)) if any(languages) else set()
    for index, written in enumerate(dates):
        kept = [meaning for meaning in written.meanings if meaning.language in shared] or written.meanings
        if len({meaning.month for meaning in kept}) > 1:
            raise InputError(place(index) + ", whose month differs between languages. Write it as in 2024-12-31.")
        dates[index] = written._replace(meanings=kept)
    return dates


def _until_unfit(dates: list[WrittenDate], order: str) -> list[date]:
    days = []
    for written in dates:
        day = _day(written, order, written.meanings[0].month if written.meanings else None)
        if day is None:
            break
        days.append(day)
    return days


def _day(written: WrittenDate, order: str, month: int | None) -> date | None:
    order = written.order or order
    parts = dict(zip(order.replace("m", "") if month else order, written.numbers, strict=True))
    with suppress(ValueError, OverflowError):
        year = int(parts["y"])
        if len(parts["y"]) == 2:
            year += 2000 if year < 69 else 1900
        if len(parts["y"]) in (2, 4):
            return date(year, month or int(parts["m"]), int(parts["d"]))
    return None


def _weekdays_agree(dates: list[WrittenDate], days: list[date]) -> bool:
    return all(
        not written.meanings or any(meaning.weekday in (None, day.weekday()) for meaning in written.meanings)
        for written, day in zip(dates, days, strict=True)
    )


def _words_of(text: str) -> list[str]:
    """In lower case and without accents. Those that say nothing are left out."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return [word for word in re.findall(r"[^\W\d_]+", plain.casefold().replace("ı", "i")) if word not in _FILLERS]


@cache
def _names(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """The months and the weekdays, by each way to write them."""
    from babel import Locale

    locale = Locale.parse(language)
    return _spellings(locale.months, 3) | _NOT_IN_UNICODE.get(language, {}), _spellings(locale.days, 2)


def _meanings(words: Sequence[str], has_month: bool) -> list[Meaning]:
    """In each language in which the words are a month, if one is wanted, and at most a weekday besides.

    English, which software writes in any country, comes first: Mar is not short for the Finnish marraskuu.
    """
    if not has_month <= len(words) <= has_month + 1:
        return []
    found = []
    for language in _LANGUAGES:
        months, weekdays = _names(language)
        for ordered in {tuple(words), tuple(reversed(words))}:
            month = months.get(ordered[0]) if has_month else None
            weekday = weekdays.get(ordered[-1]) if len(words) > has_month else None
            if (month is not None) + (weekday is not None) == len(words):
                found.append(Meaning(language, month, weekday))
        if found and language == _ENGLISH:
            break
    return found


def _spellings(names: Any, shortest: int) -> dict[str, int]:
    """Each name, and each beginning of it that no other name shares."""
    whole = {}
    beginnings = defaultdict(set)
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated", "short"):
            for number, name in names[context].get(width, {}).items():
                for word in _words_of(name)[:1] if not re.search(r"\d", name) else []:
                    whole[word] = number
                    for length in range(shortest, len(word)):
                        beginnings[word[:length]].add(number)
    return {word: min(numbers) for word, numbers in beginnings.items() if len(numbers) == 1} | whole
