"""Times of day as people write them, and the zones that follow them."""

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
CLOCK = (
    r"(?i)(?:T|,?\s+)(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?)?"
    r"(?:\s*(?P<half>[ap])\.?\s?m\b\.?)?"
    rf"(?:\s*(?P<zone>{'|'.join(_HOURS_AHEAD)})\b)?"
    r"(?:\s*(?P<sign>[-+])(?P<hours_ahead>\d\d?):?(?P<minutes_ahead>\d\d)?\b)?"
)
_DAY = 86_400


def read_clocks(texts: Any) -> tuple[Durations, Durations]:
    """Each text's time since midnight, and its offset from UTC.

    The time is 0 where a text has none, and NaT where it is impossible. The offset is NaT where none is written.
    """
    found = pc.extract_regex(texts, CLOCK)
    return _since_midnight(found), _offsets(found)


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
