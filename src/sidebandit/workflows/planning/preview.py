"""A first look at a sales file: its first rows, and the options that are remembered or guessed for it.

Options are remembered for a business, not for a file. Tomorrow's file repeats most of today's rows, and another
business's does not. So the hashes of a few rows, the *marks*, are kept with the options.
"""

import hashlib
import json
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike
from sidebandit.model.arrays import Integers
from sidebandit.planning.sheets.layout import guess_options
from sidebandit.planning.sheets.wide import dates_in_header, title_the_corner
from sidebandit.tables.table import Dialect, Table
from sidebandit.tables.titles import SHOP

FIRST_ROWS = 5
MOST_COLUMNS = 500  # besides those of a sheet with one for each date
MOST_VALUES = 1_000  # of a column, for them to be offered
_TO_OPEN = ("sheet", "encoding", "delimiter")
_MARKS_KEPT = 32
_LEAST_SHARE = 0.6  # a file of the last four weeks has three quarters of last week's rows

Options = dict[str, Any]
Labels = Mapping[str, tuple[list[str], Integers]]  # by title, as from `Table.labels`


class Preview(NamedTuple):
    layout: str  # the same for all files with these columns
    key: str  # under which to save the settings: the layout, and an ending for each business
    marks: str  # to save with them
    titles: list[str]
    first_rows: list[list[str]]
    row_count: int
    columns: list[str]  # the titles that an option may name
    number_columns: list[str]
    values: dict[str, list[str]]  # by title, those by which rows may be left out
    is_wide: bool  # it has a column for each date
    options: Options
    is_remembered: bool
    needs_check: bool  # they were saved without marks, so they may be another business's
    others: Options | None  # if none are remembered, the latest of another file with this layout


def preview_file(path: PathLike, dialect: Dialect, remembered: Mapping[str, Options]) -> Preview:
    """`remembered` has the options that were last used under each key, the latest first."""
    table = _as_remembered(path, dialect, remembered) or _opened(path, dialect)
    titles = _titles(table)
    table.read([], titles)
    labels = {title: table.labels(title) for title in titles}
    dated = dates_in_header(table)
    columns = [title for title in titles if title not in dated]
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"{path}: It has {len(columns):,} columns; the limit here is {MOST_COLUMNS:,}. Remove some.")

    layout = _layout(table)
    marks = _row_hashes(labels, [title for title in titles if title in dated])
    alike = {key: _for_form(each) for key, each in remembered.items() if key.startswith(layout)}
    own = [key for key, each in alike.items() if _continues(marks, each.get("marks", ""))]
    unmarked = [key for key, each in alike.items() if "marks" not in each]
    key = next(iter(own + unmarked), f"{layout}-{_digest(_as_text(marks))[:16]}")
    options = alike.get(key) or guess_options(Table(path, [], table.dialect))
    numbers = [title for title in table.number_titles() if title in columns]
    worded = [title for title in columns if title not in table.date_titles() and len(labels[title][0]) <= MOST_VALUES]
    first_rows = range(min(len(table.rows), FIRST_ROWS))
    return Preview(
        layout=layout,
        key=key,
        marks=_as_text(marks),
        titles=titles,
        first_rows=[[texts[codes[row]] for texts, codes in labels.values()] for row in first_rows],
        row_count=len(table.rows),
        columns=columns,
        number_columns=numbers,
        values={title: sorted(labels[title][0]) for title in worded},
        is_wide=bool(dated),
        options=options | {name: getattr(table.dialect, name) for name in _TO_OPEN},
        is_remembered=key in alike,
        needs_check=key in unmarked,
        others=None if key in alike else next(iter(alike.values()), None),
    )


def _titles(table: Table) -> list[str]:
    counts = Counter(table.header)
    titles = [title for title in table.header if title and counts[title] == 1]
    if not titles:
        raise InputError(f"{table.path}: No column has a name of its own. Add a header row that names the columns.")
    return titles


def _for_form(options: Options) -> Options:
    """The form has the shop's place first. Version 1 of the settings had just one column of sales."""
    by = options.get("by") or []
    column = options.get("column") or []
    return options | {
        "by": [None, *by] if len(by) == 1 and not SHOP.fits(by[0]) else by,
        "column": [column] if isinstance(column, str) else column,
    }


def _as_remembered(path: PathLike, dialect: Dialect, remembered: Mapping[str, Options]) -> Table | None:
    """Some files show their columns only once the sheet or the like is settled, as it was the last time."""
    if any(getattr(dialect, name) for name in _TO_OPEN):
        return None
    ways = {key: replace(dialect, **{name: each.get(name) for name in _TO_OPEN}) for key, each in remembered.items()}
    for way in dict.fromkeys(ways.values()):
        if way == dialect:
            continue
        with suppress(InputError):
            table = _opened(path, way)
            layout = _layout(table)
            if any(key.startswith(layout) and each == way for key, each in ways.items()):
                return table
    return None


def _opened(path: PathLike, dialect: Dialect) -> Table:
    table = Table(path, [], dialect)
    title_the_corner(table)
    return table


def _layout(table: Table) -> str:
    dated = set(dates_in_header(table))
    return _digest(json.dumps(sorted(title for title in table.header if title and title not in dated)))


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def _row_hashes(labels: Labels, dated: Sequence[str]) -> Integers:
    """A hash for each distinct row, with its count, since two tills may well share a line such as "1 May, coffee".

    The rows with the fewest zeros come first, since a day without sales looks alike everywhere. `dated` has the titles
    that are dates. Such a sheet grows sideways, so each of their cells counts as a row.
    """
    hashes = {}
    blanks = {}
    for title, (texts, codes) in sorted(labels.items()):
        hashes[title] = pd.util.hash_array(np.array([f"{title}={text}" for text in texts], object))[codes]
        blanks[title] = np.array([not text.strip("0.,") for text in texts], bool)[codes]
    shared = [title for title in hashes if title not in dated]
    groups = [[*shared, title] for title in dated] or [shared]
    frames = (pd.DataFrame({title: hashes[title] for title in group}) for group in groups)
    rows = np.concatenate([pd.util.hash_pandas_object(frame, index=False) for frame in frames])
    zeros = np.concatenate([np.sum([blanks[title] for title in group], axis=0) for group in groups])
    distinct, firsts, counts = np.unique(rows, return_index=True, return_counts=True)
    marks = (distinct + counts.astype(np.uint64)) % 2**32
    return np.asarray(marks[np.argsort(zeros[firsts], kind="stable")], np.int64)


def _as_text(marks: Integers) -> str:
    return "".join(f"{mark:08x}" for mark in marks[:_MARKS_KEPT])


def _continues(marks: Integers, kept: str) -> bool:
    """Whether the file with these marks is a later state of the one whose marks were kept."""
    earlier = np.frombuffer(bytes.fromhex(kept), ">u4")
    return bool(earlier.size and np.isin(earlier, marks).mean() >= _LEAST_SHARE)
