"""The words in a written date: the names of months and weekdays, which come from Unicode's locale data."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from functools import cache
from typing import Any, NamedTuple

ENGLISH = "en"
_LANGUAGES = [
    ENGLISH,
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


def words_of(text: str) -> list[str]:
    """In lower case and without accents. Those that say nothing are left out."""
    plain = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return [word for word in re.findall(r"[^\W\d_]+", plain.casefold().replace("ı", "i")) if word not in _FILLERS]


@cache
def _names(language: str) -> tuple[dict[str, int], dict[str, int]]:
    """The months and the weekdays, by each way to write them."""
    from babel import Locale

    locale = Locale.parse(language)
    return _spellings(locale.months, 3) | _NOT_IN_UNICODE.get(language, {}), _spellings(locale.days, 2)


def meanings(words: Sequence[str], has_month: bool) -> list[Meaning]:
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
        if found and language == ENGLISH:
            break
    return found


def _spellings(names: Any, shortest: int) -> dict[str, int]:
    """Each name, and each beginning of it that no other name shares."""
    whole = {}
    beginnings = defaultdict(set)
    for context in ("format", "stand-alone"):
        for width in ("wide", "abbreviated", "short"):
            for number, name in names[context].get(width, {}).items():
                for word in words_of(name)[:1] if not re.search(r"\d", name) else []:
                    whole[word] = number
                    for length in range(shortest, len(word)):
                        beginnings[word[:length]].add(number)
    return {word: min(numbers) for word, numbers in beginnings.items() if len(numbers) == 1} | whole
