"""A first look at a sales file: its first rows, and the options that are guessed for it."""

from collections import Counter
from typing import Any, NamedTuple

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike
from sidebandit.planning.sheets.layout import guess_options
from sidebandit.planning.sheets.wide import dates_in_header, title_the_corner
from sidebandit.tables.table import Dialect, Table

FIRST_ROWS = 5
MOST_COLUMNS = 500  # besides those of a sheet with one for each date
MOST_VALUES = 1_000  # of a column, for them to be offered
_TO_OPEN = ("sheet", "encoding", "delimiter")


class Preview(NamedTuple):
    titles: list[str]
    first_rows: list[list[str]]
    row_count: int
    columns: list[str]  # the titles that an option may name
    number_columns: list[str]
    values: dict[str, list[str]]  # by title, those by which rows may be left out
    is_wide: bool  # it has a column for each date
    options: dict[str, Any]


def preview_file(path: PathLike, dialect: Dialect) -> Preview:
    table = Table(path, [], dialect)
    title_the_corner(table)
    titles = _titles(table)
    table.read([], titles)
    labels = {title: table.labels(title) for title in titles}
    dated = dates_in_header(table)
    columns = [title for title in titles if title not in dated]
    if len(columns) > MOST_COLUMNS:
        raise InputError(f"{path}: It has {len(columns):,} columns; the limit here is {MOST_COLUMNS:,}. Remove some.")

    options = guess_options(Table(path, [], table.dialect))
    numbers = [title for title in table.number_titles() if title in columns]
    worded = [title for title in columns if title not in table.date_titles() and len(labels[title][0]) <= MOST_VALUES]
    first_rows = range(min(len(table.rows), FIRST_ROWS))
    return Preview(
        titles=titles,
        first_rows=[[texts[codes[row]] for texts, codes in labels.values()] for row in first_rows],
        row_count=len(table.rows),
        columns=columns,
        number_columns=numbers,
        values={title: sorted(labels[title][0]) for title in worded},
        is_wide=bool(dated),
        options=options | {name: getattr(table.dialect, name) for name in _TO_OPEN},
    )


def _titles(table: Table) -> list[str]:
    counts = Counter(table.header)
    titles = [title for title in table.header if title and counts[title] == 1]
    if not titles:
        raise InputError(f"{table.path}: No column has a name of its own. Add a header row that names the columns.")
    return titles
