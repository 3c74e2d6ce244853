"""What every format offers, and the limits that all share."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple, Protocol

from sidebandit.errors import InputError
from sidebandit.messages import by_front
from sidebandit.tables.columns import Column

MOST_BYTES = 300_000_000
MOST_UNPACKED_BYTES = 2_000_000_000
MOST_ROWS = 5_000_000
MOST_COLUMNS = 100_000
MOST_CELLS = 50_000_000


class Body(NamedTuple):
    """The rows below the header."""

    columns: list[Column]
    leading: Column  # each row's first filled cell, which tells totals and empty rows from data
    notes: Sequence[str] = ()
    merged: Mapping[int, int] = {}  # by a column's place, the first row whose number spans several: perhaps their sum


class RawTable(Protocol):
    """A table in some format, whose header has been found."""

    header: list[str]
    header_row: int  # from 1, or 0 if the titles are in no row
    delimiter: str  # empty unless it is text with several columns
    index: Sequence[int]  # the columns that are pandas' labels of the rows

    def sample(self, place: int) -> list[Any]:
        """Some of the first cells of a column."""

    def body(self, places: Sequence[int]) -> Body:
        """All the cells of these columns."""


def dialect_advice(advice: str) -> str:
    """`advice` names a field of `Dialect` that Python's functions do not take."""
    return by_front(advice, python="To settle that, read the file with pandas, and give the DataFrame.")


def check_size(rows: int, columns: int) -> None:
    if rows > MOST_ROWS or columns > MOST_COLUMNS or rows * columns > MOST_CELLS:
        raise InputError(
            f"The table is over the limit of {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns or {MOST_CELLS:,} cells. "
            "Use a part or a sample of it."
        )


@contextmanager
def failing_as(message: str) -> Iterator[None]:
    """Around a library that decodes a user's file. On damaged bytes they raise anything, and Rust's ones panic."""
    try:
        yield
    except (InputError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:
        raise InputError(message) from error
