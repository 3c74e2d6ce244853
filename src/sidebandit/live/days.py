"""The day that a decision is for: as it was given, as its key says, or by when it was asked and told."""

import re
from contextlib import suppress
from datetime import date, datetime, timedelta
from functools import lru_cache

from sidebandit.errors import InputError, shown
from sidebandit.live.storage.log import Event
from sidebandit.messages import about

_YEAR_FIRST = re.compile(
    r"(?<!\d)(\d{4})[-/._](\d\d?)[-/._](\d\d?)(?!\d)"
    r"|(?<![0-9A-Za-z])(20\d\d)(\d\d)(\d\d)(?![0-9A-SU-Za-z])"
    r"|(?:date|datetime)\((\d{4}), (\d\d?), (\d\d?)"  # a date inside a tuple
)
_YEAR_LAST = re.compile(
    r"(?<![\d.])\d\d?([-/.])\d\d?\1(?:\d{4}|\d\d)(?!\d)"
    r"|(?<!\d)\d\d?(?:st|nd|rd|th)?\.?[- ]?[^\W\d_]{3,9}\.?,?[- ]?\d{4}(?!\d)"
    r"|[^\W\d_]{3,9}\.? \d\d?(?:st|nd|rd|th)?,? \d{4}(?!\d)"
)
_NEAR = 7  # days from the asking, within which one reading of 01/02/2024 is plainly the one meant


def checked_date(given: object) -> str | None:
    """A user's date, as ISO text."""
    if given is None:
        return None
    days = _readings(str(given))
    if len(days) > 1:
        raise InputError(
            about("date", f"The date {shown(given)} could be {days[0]} or {days[1]}. Give it in that form.")
        )
    if not days:
        raise InputError(about("date", f"The date is {shown(given)}. Give a day, such as 2024-12-31."))
    return days[0]


def stated_days(ask: Event) -> tuple[str, ...]:
    """Its date, or each day that its key may mean."""
    if "date" in ask.data:
        return (ask.data["date"],)
    days = _readings(ask.key or "")
    if len(days) < 2:
        return days
    asked = datetime.fromtimestamp(ask.time).date()
    return tuple(day for day in days if abs((date.fromisoformat(day) - asked).days) <= _NEAR) or days


def day_of(time: float) -> str:
    """By this machine's clock."""
    return date.fromtimestamp(time).isoformat()


def days_between(first: str, last: str) -> tuple[str, ...]:
    count = (date.fromisoformat(last) - date.fromisoformat(first)).days
    return tuple(shifted(first, step) for step in range(max(count, 0) + 1))


def shifted(day: str, days: int) -> str:
    return (date.fromisoformat(day) + timedelta(days)).isoformat()


def _readings(text: str) -> tuple[str, ...]:
    found = _YEAR_FIRST.search(text)
    if found:
        with suppress(ValueError):
            return (date(*map(int, filter(None, found.groups()))).isoformat(),)
    found = _YEAR_LAST.search(text)
    return _in_any_order(found[0]) if found else ()


@lru_cache(4096)
def _in_any_order(text: str) -> tuple[str, ...]:
    from sidebandit.tables.dates import in_each_order  # only now, so that a plain tell needs no pandas

    days = {order: str(times[0])[:10] for order, times in in_each_order([text]).items()}
    if text.count(".") == 2:  # as in a table, points mean that the day comes first
        days.pop("mdy", None)
    return tuple(sorted({day for order, day in days.items() if order != "ymd" and day != "NaT"}))
