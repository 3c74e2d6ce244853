"""How long a decision waits for its success."""

import re
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import InputError, number, shown, whole
from sidebandit.messages import mention

MOST_DECISIONS = 10**8  # each takes some 40 bytes while it is open
_UNITS = {"week": 604_800, "day": 86_400, "hour": 3_600, "minute": 60, "second": 1}
_SPELLINGS = {spelling: unit for unit in _UNITS for spelling in (unit, unit + "s", unit[0])}
_SPELLINGS |= {"min": "minute", "mins": "minute", "sec": "second", "secs": "second", "hr": "hour", "hrs": "hour"}
_PART = re.compile(r"\s*(\d{1,15}(?:\.\d{1,9})?)\s*([a-z]+)")
_SHORTEST = 0.001  # seconds
_LONGEST = 3_660 * _UNITS["day"]


class WindowLength(NamedTuple):
    length: float
    is_timed: bool  # in seconds, not in decisions
    added_after: tuple[int, ...] = ()  # for each action that was added later, the decisions that did not show it

    def __str__(self) -> str:
        count = self.length
        unit = "decision"
        if self.is_timed:
            unit = next((name for name, size in _UNITS.items() if name != "week" and count % size == 0), "second")
            count /= _UNITS[unit]
        return f"{count:,.12g} {unit}{'' if count == 1 else 's'}"


def in_decisions(window: Any) -> WindowLength | None:
    """The checked form of a learner's window."""
    if window is None:
        return None
    if isinstance(window, timedelta | np.timedelta64 | str):
        raise InputError(
            mention("window") + f" is {shown(window)}. Give a number of decisions, such as 5000. Only an experiment "
            "keeps the time."
        )
    return WindowLength(whole(window, mention("window"), most=MOST_DECISIONS), is_timed=False)


def in_time(window: Any) -> WindowLength | None:
    """The checked form of an experiment's window: a timedelta, seconds, or text such as "7d" or "1h 30min"."""
    if window is None:
        return None
    seconds = _seconds(window)
    if seconds is None or not _SHORTEST <= seconds <= _LONGEST:
        raise InputError(
            mention("window") + f" is {shown(window)}. Give a time from a millisecond to ten years: seconds, or a "
            "number with s, min, h, d or w, such as 7d."
        )
    return WindowLength(seconds, is_timed=True)


def _seconds(window: Any) -> float | None:
    if isinstance(window, np.timedelta64):
        window = window.astype("timedelta64[us]").item()
    if isinstance(window, timedelta):
        return window.total_seconds()
    try:
        if not isinstance(window, str):
            return None if isinstance(window, bool) else number(window, "")
        return float(window)
    except ValueError:
        return _written_seconds(window.strip()) if isinstance(window, str) and len(window) < 100 else None


def _written_seconds(text: str) -> float | None:
    parts = _PART.findall(text.lower())
    is_months = re.search(r"\dM\b", text)
    if is_months or _PART.sub("", text.lower()) or not all(unit in _SPELLINGS for _, unit in parts):
        return None
    return sum(float(count) * _UNITS[_SPELLINGS[unit]] for count, unit in parts)
