"""Times of day as people write them, and the zones that follow them."""

import re
from typing import Any

import numpy as np
import pyarrow.compute as pc
from numpy.typing import NDArray

Durations = NDArray[np.timedelta64]
_HOURS_AHEAD = {
    **dict.fromkeys(["Z", "UTC", "GMT", "WET"], 0),
    **dict.fromkeys(["CET", "MEZ", "BST", "WEST"], 1),
    **dict.fromkeys(["CEST", "MESZ", "EET"], 2),
    **{"EEST": 3, "MSK": 3, "JST": 9, "KST": 9, "AEST": 10, "AEDT": 11, "NZST": 12, "NZDT": 13},
    **{"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8},
}
_CLOCK = (
    r"(?i)(?:^|T|,? )(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?: ?(?P<half>[ap])\.? ?m\b\.?)?"
    rf"(?: ?(?P<zone>{'|'.join(_HOURS_AHEAD)})\b)?"
    r"(?: ?(?P<sign>[-+])(?P<hours_ahead>\d\d?):?(?P<minutes_ahead>\d\d)?\b)?"
    r"(?: \([a-z ]+ Time\)|\[[\w/]+\])?"  # the zone's name, as JavaScript and Java add it
)
_RESPELLINGS = [  # of the other ways to write a time, in turn. They suit both Arrow's patterns and Python's
    ("[ \t\xa0\u2000-\u200a\u202f\u3000]+", " "),
    ("[\u200e\u200f]|^'", ""),
    (r"^(\d{8}T\d\d)(\d\d)(\d\d)", r"\1:\2:\3"),
    (r"(\d{4}|[./-]\d\d)(,?(?: klo?\.?)? \d\d?)\.(\d\d)\.(\d\d)", r"\1\2:\3:\4"),
    (r"(\d{4}|[./-]\d\d)(,?(?: klo?\.?)? \d\d?)\.(\d\d)", r"\1\2:\3"),
    (r" (\d\d?) ?h ?(\d\d)", r" \1:\2"),
    (r"(\d\d?)[時时点시] ?(\d\d)[分분](?: ?\d\d?[秒초])?", r" \1:\2"),
    (r"(?i) (\d\d?) ?([ap]\.?m\b|Uhr)", r" \1:00 \2"),
    (r"(?:午前|上午|오전) *([\d:]+)", r" \1 AM"),
    (r"(?:午後|下午|晚上|오후) *([\d:]+)", r" \1 PM"),
    (r"π\.?μ\.?$", "AM"),
    (r"μ\.?μ\.?$", "PM"),
    (r"([日)_])(\d\d?:\d\d)", r"\1 \2"),
]
_USUAL = r"^\d+[-/.]\d+[-/.]\d+(?:[ T]\d\d?:\d\d[-+:.\dZ]*(?: [AP]M)?)?$"
_DAY = 86_400


def split_clocks(texts: Any) -> tuple[Any, Durations, Durations]:
    """Each text without its time of day, that time since midnight, and its offset from UTC.

    The time is 0 where a text has none, and NaT where it is impossible. The offset is NaT where none is written.
    """
    if pc.match_substring_regex(texts, _USUAL).false_count:  # a till's million lines are spared the rest
        for pattern, replacement in _RESPELLINGS:
            texts = pc.replace_substring_regex(texts, pattern, replacement)
    found = pc.extract_regex(texts, _CLOCK)
    return pc.replace_substring_regex(texts, _CLOCK, ""), _since_midnight(found), _offsets(found)


def without_clock(text: str) -> str:
    for pattern, replacement in _RESPELLINGS:
        text = re.sub(pattern, replacement, text)
    return re.sub(_CLOCK, "", text)


def _since_midnight(found: Any) -> Durations:
    hour = _number(found, "hour")
    minute = _number(found, "minute")
    second = _number(found, "second")
    half = pc.utf8_lower(_part(found, "half"))
    is_of_twelve = np.asarray(pc.not_equal(half, "")) & (hour <= 12)
    hour = np.where(is_of_twelve, hour % 12 + 12 * np.asarray(pc.equal(half, "p")), hour)
    seconds = 3600 * hour + 60 * minute + second
    digits = pc.utf8_slice_codeunits(pc.utf8_rpad(_part(found, "fraction"), 6, "0"), 0, 6)
    microseconds = 10**6 * seconds + digits.cast("int64").to_numpy()
    is_possible = (seconds <= _DAY) & (minute < 60) & (second <= 60)
    return np.where(is_possible, microseconds, np.nan).astype("timedelta64[us]")


def _offsets(found: Any) -> Durations:
    zones = pc.utf8_upper(_part(found, "zone")).dictionary_encode()
    by_zone = np.array([3600 * _HOURS_AHEAD.get(zone, np.nan) for zone in zones.dictionary.to_pylist()])
    sign = _part(found, "sign")
    seconds = 3600 * _number(found, "hours_ahead") + 60 * _number(found, "minutes_ahead")
    seconds = np.where(pc.equal(sign, "-"), -seconds, seconds)
    return np.where(pc.equal(sign, ""), by_zone[zones.indices.to_numpy()], seconds).astype("timedelta64[s]")


def _part(found: Any, name: str) -> Any:
    return pc.struct_field(found, name).fill_null("")


def _number(found: Any, name: str) -> NDArray[np.int64]:
    return np.asarray(pc.utf8_lpad(_part(found, name), 1, "0").cast("int64"))
