"""What an experiment returns. Programs and pickles look for `Decision` and `Status` here."""

from typing import NamedTuple

from sidebandit.learning.status import Decision, Status

__all__ = ["Decision", "Import", "Imported", "Status"]


class _Counts(NamedTuple):
    new: int
    known: int
    changed: int
    notes: tuple[str, ...]


class Imported(_Counts):
    """What an import did with a table's rows. It unpacks into the first four.

    Attributes:
        new: The rows that were added as rounds.
        known: Those that the experiment had already.
        changed: Those that replaced an earlier row's values.
        notes: What was changed, skipped or assumed, in words.
        id: The number by which to undo it; None if it changed nothing.
    """

    id: int | None = None


class Import(NamedTuple):
    """An import that has not been undone.

    Attributes:
        id: The number by which to undo it, from 1.
        source: Its file's name.
        new: The rows that it added as rounds.
        changed: Those that replaced an earlier row's values.
    """

    id: int
    source: str
    new: int
    changed: int
