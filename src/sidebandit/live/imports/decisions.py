"""The columns of a table with a row for each decision: the action, its reward and its propensity."""

from collections.abc import Sequence

import numpy as np

from sidebandit.errors import unknown
from sidebandit.live.export import Spellings
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.tables.table import Table

_LEAST_PROPENSITY = 1e-15
_ROUNDING = 1e-6  # of a sum in single precision


def read_actions(table: Table, title: str, actions: Sequence[Name]) -> Integers:
    """Each row's position among the actions."""
    names = Actions(actions)
    spellings = Spellings(actions, table.path)
    texts, codes = table.labels(title)
    found = [names.find(spellings.meant_by(text)) for text in texts]
    positions = np.array([-1 if each is None else each for each in found])[codes]
    if (positions < 0).any():
        text = texts[codes[positions.argmin()]]
        table.refuse(positions < 0, title, f". {unknown('action', text, actions)}")
    return positions


def read_rewards(table: Table, title: str) -> Floats:
    """NaN where it is missing. Yes and no are 1 and 0; among ticks alone, an empty cell is a no."""
    table.refuse_merged([title])
    is_word = table.words(title)
    if not (is_word.any() and table.holds_flags(title)):
        return table.numbers([title], may_be_blank=True)[:, 0]
    is_yes = table.flags(title)
    is_empty = table.is_empty(title)
    has_no = np.any(~is_yes & ~is_empty)
    return np.where(is_empty & has_no, np.nan, is_yes)


def read_propensities(table: Table, title: str) -> Floats:
    """No row is skipped for a bad one: which rows have them depends on what was played."""
    remedy = "Give the probability with which that row's action was chosen: above 0, and at most 1."
    table.refuse(table.is_empty(title), title, ", so its propensity is missing. " + remedy)
    is_text = table.words(title) & ~table.matching(title, r"\d\s*%$")
    table.refuse(is_text, title, ", which is no number. " + remedy)
    values = table.numbers([title], may_be_infinite=True)[:, 0]
    if (values <= 0).all() and values.any():
        remedy += " If these are logarithms, take their exponential."
    elif (values == 0).any():
        remedy += " If it was rounded, export more digits."
    table.refuse(values < _LEAST_PROPENSITY, title, ", but the action was played. " + remedy)
    if values.min() >= 1:
        remedy += " If these are inverse weights, divide 1 by them."
    if values.max() <= 100:
        remedy += " If these are percentages, divide them by 100."
    table.refuse(values > 1 + _ROUNDING, title, ", which is above 1. " + remedy)
    return np.minimum(values, 1.0)
