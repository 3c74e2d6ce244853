"""A feature from a table: a column of numbers or words, or the weekday, month or hour of the dates."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd

from sidebandit.estimation.context.features import Value
from sidebandit.model.arrays import Floats, Integers
from sidebandit.tables.dates import Times
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Table

FROM_DATES = ("weekday", "month", "hour")


class FeatureColumn(NamedTuple):
    """Each row has a number, a word or neither."""

    numbers: Floats  # NaN for no number
    words: list[str]  # the different ones, as written
    codes: Integers  # each row's place among the words; -1 for no word

    def values(self, meaning: Callable[[str], Value]) -> list[Value]:
        """Each row's number, the `meaning` of its word, or None."""
        meanings = np.array([*map(meaning, self.words), None], object)
        return list(np.where(np.isnan(self.numbers), meanings[self.codes], self.numbers.astype(object)))


def read_feature(table: Table, name: str, may_mix: bool = False) -> FeatureColumn:
    """A column of mostly numbers is numeric, and refuses a word unless it `may_mix`. Any other is all words."""
    is_word = table.words(name)
    is_filled = ~table.is_empty(name)
    if 2 * is_word.sum() >= is_filled.sum():
        is_word = is_filled
        numbers = np.full(len(is_word), np.nan)
    elif may_mix:
        table.note(is_word, "Took a cell as a category in", f"a text among the numbers of {name}")
        numbers = table.numbers_beside(name, is_word)
    else:
        return FeatureColumn(table.numbers([name], may_be_blank=True)[:, 0], [], np.full(len(is_word), -1))
    texts, places = table.labels(name)
    codes = np.full(len(is_word), -1)
    codes[is_word], used = pd.factorize(places[is_word])
    return FeatureColumn(numbers, [texts[place] for place in used], codes)


def from_dates(times: Times, name: str) -> list[Value]:
    """A weekday is a category. Neighbouring months and hours are alike, so those are numbers."""
    moments = pd.DatetimeIndex(times)
    parts = {"weekday": moments.day_name().str.lower(), "month": moments.month * 1.0, "hour": moments.hour * 1.0}
    return [None if pd.isna(value) else value for value in parts[folded(name)].tolist()]
