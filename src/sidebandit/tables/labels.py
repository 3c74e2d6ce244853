"""Names in cells: when two are the same, their order, and the rows that share several."""

import calendar
import re
import unicodedata
from collections.abc import Sequence

import numpy as np
import pandas as pd
import pyarrow as pa

from sidebandit.model.arrays import Integers
from sidebandit.tables.clocks import split_clocks

Key = tuple[str, ...]  # a label from each of several columns
Labels = tuple[list[str], Integers]  # a column's different texts, and each row's place among them
CALENDAR = {"weekday": list(calendar.day_name), "month": list(calendar.month_name)[1:]}
_WIDTHS_AND_LIGATURES = re.compile("[\uff00-\uffef\ufb00-\ufb06]+")
_INVISIBLE = re.compile("[\u00ad\u200b\u200e\u200f\u2060\ufeff]")


def plain_label(label: str) -> str:
    """A name without its letter case, spacing and full stop. Maße and Masse stay apart, and so do m² and m2.

    >>> [plain_label(label) for label in ("RYE  Loaf", "Maße", "m²", "Joe’s")]
    ['rye loaf', 'maße', 'm²', "joe's"]
    """
    if not label.isascii():
        label = _WIDTHS_AND_LIGATURES.sub(lambda found: unicodedata.normalize("NFKC", found[0]), label)
        label = unicodedata.normalize("NFC", _INVISIBLE.sub("", label)).replace("’", "'")
    return " ".join(label.lower().split()).removesuffix(".") or label


def natural_order(label: str) -> tuple[int, float, str]:
    """Days and months in the calendar's order, numbers by their value, and the rest alphabetically."""
    for names in CALENDAR.values():
        for place, name in enumerate(names):
            if len(label) >= 2 and name.casefold().startswith(label.casefold()):
                return 0, place, label
    if re.fullmatch(r"-?\d+(\.\d+)?", label):
        return 1, float(label), label
    return 2, 0, label.casefold()


def joint_codes(first: Integers, *others: Integers) -> Integers:
    """A number for each row's combination of codes, ordered by the first and then by the next. Others are from 0."""
    joint = first.copy()
    for codes in others:
        if joint.max() >= 2**32:  # or the product could overflow
            joint = ranks(joint)
        joint *= codes.max() + 1
        joint += codes
    return joint


def ranks(codes: Integers) -> Integers:
    """The codes in the same order, numbered from 0 without gaps."""
    if codes.min() < 0 or codes.max() > len(codes):
        return np.asarray(pd.factorize(codes, sort=True)[0])
    return np.asarray((np.cumsum(np.bincount(codes) > 0) - 1)[codes])  # counting is quicker than hashing


def count_repeats(codes: Integers) -> int:
    """How many rows have the code of an earlier one."""
    ordered = np.sort(codes, kind="stable")  # quickest for rows that are mostly in order
    return int(np.count_nonzero(ordered[1:] == ordered[:-1]))


def combinations(columns: Sequence[Labels], row_count: int) -> tuple[list[Key], Integers]:
    """The different combinations of these columns' labels, in order, and each row's place among them."""
    codes = ranks(joint_codes(np.zeros(row_count, np.int64), *(places for _, places in columns)))
    examples = np.empty(codes.max() + 1, np.int64)
    examples[codes] = np.arange(row_count)
    keys = [tuple(texts[places[row]] for texts, places in columns) for row in examples.tolist()]
    return keys, codes


def days_as_written(dates: Labels) -> Integers:
    """A number that the rows of one day share, and -1 for no date. The dates need not be readable."""
    texts, codes = dates
    bare = split_clocks(pa.array(texts, pa.string()))[0].to_pylist()
    return np.asarray(pd.factorize(np.array([text or None for text in bare], object), sort=True)[0][codes])
