"""The rows that add up other rows. A product may be called Colgate Total, so an ambiguous label must fit the sums."""

from collections.abc import Iterator, Sequence

import numpy as np
import pyarrow as pa

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.tables import cells
from sidebandit.tables.columns import Column
from sidebandit.tables.formats.sheets import Body

_SUMS = (
    r"((grand|sub|sous|daily|day|weekly|week)[-_ ]?)?(totals?|total[ei]|totaal|sum|summe|gesamt(ergebnis)?)"
    r"|total g[eé]n[eé]ral|totalt|i alt|yhteensä|toplam|(gesamt|zwischen|tages|wochen|monats)[-_ ]?summe|insgesamt"
    r"|razem|celkem|összesen|итого|всего|[合小总総][計计]|합계"
)
_WORDS = rf"{_SUMS}|average|mean|durchschnitt|mittelwert|moyenne"
SUM_LABEL = rf"(?i)^[^\pL\pN]*({_SUMS})[^\pL\pN]*$"  # Average, though, may be a product's size
_ALONE = rf"(?i)^({_WORDS})[^\pL\pN]*$"
_AMONG_WORDS = rf"(?i)(^|[^\pL])({_WORDS}|ergebnis|summa|suma|somme)($|[^\pL])"
_PERHAPS = rf"{_AMONG_WORDS}|^alle?($|[^\pL])"
_MOST_COLUMNS = 30  # of a wide table, the first show enough
_AGREEING = 0.9  # the share of a label's rows that must fit the sums; a person's adding may slip


def total_rows(body: Body) -> Mask:
    columns = body.columns[:_MOST_COLUMNS]
    naming = [column for column in columns if not cells.holds(column, cells.is_number)]
    certain = body.leading.matching(_ALONE)
    labels = np.full(len(certain), -1)  # a number for each text that may mark a total
    if naming:
        unnamed = np.all([column.codes < 0 for column in naming], axis=0) & (body.leading.codes >= 0)
        labels[unnamed] = 0 if 2 * unnamed.sum() < len(unnamed) else -1
    first = 1
    for column in [body.leading, *naming]:
        marked = column.matching(_PERHAPS)
        if marked.any() and cells.holds(column, cells.is_date):
            certain |= column.matching(_AMONG_WORDS)
        labels[marked] = first + column.codes[marked]
        first += len(column.texts)
    labels[certain] = -1
    if (labels < 0).all():
        return certain
    amounts = [values for column in columns if cells.holds(column, cells.is_number) for values in _readings(column)]
    return certain | _confirmed(labels, certain, amounts, naming)


def _readings(column: Column) -> list[Floats]:
    """With either decimal mark, and 0 for what is no number."""
    typed = list(map(cells.typed_numbers, column.typed))
    texts = pa.chunked_array([column.texts])
    by_entry = [np.concatenate([cells.with_mark(texts, mark), *typed]) for mark in ".,"]
    return [column.spread(np.where(np.abs(values) < 1e15, values, 0), 0) for values in by_entry]


def _confirmed(labels: Integers, certain: Mask, amounts: Sequence[Floats], keys: Sequence[Column]) -> Mask:
    """The rows of those labels whose amounts, in some column and in one way, are sums of the other rows'."""
    rows = np.flatnonzero(labels >= 0)
    which = np.unique(labels[rows], return_inverse=True)[1]
    is_total = np.zeros(which.max() + 1, bool)
    has_amount = np.zeros_like(is_total)
    for values in amounts:
        is_filled = values[rows] != 0
        filled = np.bincount(which, is_filled)
        has_amount |= filled > 0
        beside = np.pad(values, 1)
        is_telling = is_filled & (values[rows] != beside[rows]) & (values[rows] != beside[rows + 2])
        for is_sum in _sums(values, certain | (labels >= 0), keys):
            fits = is_sum[rows]
            agrees = np.bincount(which, fits) >= _AGREEING * np.bincount(which)
            agrees &= (filled > 0) & (np.bincount(which, fits & is_filled) >= _AGREEING * filled)
            if (fits & agrees[which] & is_telling).any():  # a row that only repeats its neighbour proves nothing
                is_total |= agrees
    confirmed = np.zeros(len(labels), bool)
    confirmed[rows] = is_total[which] | (is_total.any() & ~has_amount[which] & (labels[rows] > 0))
    return confirmed


def _sums(values: Floats, apart: Mask, keys: Sequence[Column]) -> Iterator[Mask]:
    """Which of the rows `apart` add up the rows above them; those below them; and those of their day, shop or item."""
    yield _adds_up_above(values, apart)
    yield _adds_up_above(values[::-1], apart[::-1])[::-1]
    for key in keys:
        by_key = np.bincount(key.codes + 1, np.where(apart, 0, values)).astype(float)
        yield _same(values, by_key[key.codes + 1])


def _adds_up_above(values: Floats, apart: Mask) -> Mask:
    """As far as the last total. One that follows another directly, as a week's does a day's, may reach further."""
    running = np.cumsum(np.where(apart, 0, values))[apart]
    starts = np.append(0, running)
    follows_another = np.append(False, apart[:-1])[apart] & (values[apart] != 0)
    reaches_a_start = np.isin(np.round(running - values[apart], 6), np.round(starts, 6))
    fits = np.zeros(len(values), bool)
    fits[apart] = _same(values[apart], np.diff(starts)) | (follows_another & reaches_a_start)
    return fits


def _same(values: Floats, sums: Floats) -> Mask:
    return np.isclose(values, sums, rtol=1e-6, atol=1e-9)
