"""Weekdays as people list them."""

import re

from sidebandit.tables.labels import plain_label

_LANGUAGES = [
    "monday tuesday wednesday thursday friday saturday sunday",
    "montag dienstag mittwoch donnerstag freitag samstag sonntag",
    "lundi mardi mercredi jeudi vendredi samedi dimanche",
    "lunes martes miércoles jueves viernes sábado domingo",
    "lunedì martedì mercoledì giovedì venerdì sabato domenica",
    "maandag dinsdag woensdag donderdag vrijdag zaterdag zondag",
]
_SHORT = {"m": "mon", "w": "wed", "f": "fri", "weds": "wed", "mwf": "mon,wed,fri", "sonnabend": "samstag"}
_GROUPS = {
    r"daily|every ?day|any( ?day)?|all( days)?|täglich|tous les jours|diario|dagelijks": "mon-sun",
    r"week ?days|work(ing )?days|business days": "mon-fri",
    r"weekends?": "sat-sun",
}
_RANGE = re.compile(r"\s*(?:[-–—]|\b(?:to|through|thru|till|until|bis|au|à|a|al|t/m|tot)\b)\s*")
_BETWEEN = re.compile(r"(?:[\s,;/&+|]|\b(?:and|every|on|only|und|et|y|e|en)\b)+")


def parse_weekdays(text: str) -> set[int] | None:
    """Monday is 0. None if the text is anything else, or could mean other days in another language.

    >>> parse_weekdays("Tues. & Fridays"), parse_weekdays("Sa-Mo"), parse_weekdays("route")
    ({1, 4}, {0, 5, 6}, None)
    """
    text = text.casefold().replace(".", " ")
    for words, days in _GROUPS.items():
        text = re.sub(rf"\b(?:{words})\b", days, text)
    text = re.sub(r"\w+", lambda word: _SHORT.get(word[0], word[0]), _RANGE.sub("-", text))
    spans = [part.split("-") for part in _BETWEEN.split(text) if part]
    english, *others = (_in_language(spans, names.split()) for names in _LANGUAGES)
    meanings = {frozenset(each) for each in others if each}
    return english or (set(*meanings) if len(meanings) == 1 else None)


def _in_language(spans: list[list[str]], names: list[str]) -> set[int] | None:
    weekdays: set[int] = set()
    for span in spans:
        days = [_weekday(word, names) for word in span]
        if -1 in days:
            return None
        if len(days) == 2:
            days = [(days[0] + later) % 7 for later in range((days[1] - days[0]) % 7 + 1)]
        weekdays.update(days)  # three or more, as in Mon-Wed-Fri, are a list
    return weekdays


def _weekday(word: str, names: list[str]) -> int:
    """-1 unless it is the start or the plural of just one name."""
    word = plain_label(word)
    fitting = [day for day, name in enumerate(names) if len(word) > 1 and f"{plain_label(name)}s".startswith(word)]
    return fitting[0] if len(fitting) == 1 else -1
