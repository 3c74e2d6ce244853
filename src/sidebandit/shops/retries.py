"""How a retry is told from another request with the same key."""

import hashlib
from contextlib import suppress
from pathlib import Path

import pandas as pd

from sidebandit.files.documents import as_path
from sidebandit.messages import mention
from sidebandit.shops.edits import text
from sidebandit.tables.table import Source


def checked_key(key: str | None) -> str | None:
    return None if key is None else text(key, mention("key"))


def content(table: Source) -> object:
    """A retry may come in another temporary file."""
    return table if isinstance(table, pd.DataFrame) else as_path(table)


def fingerprint(*parts: object) -> str:
    """A `Path` stands for its file's content."""
    digest = hashlib.sha256()
    for part in parts:
        if isinstance(part, pd.DataFrame):
            digest.update(ascii(list(part.columns)).encode())
            for _, column in part.items():
                cells = column.map(ascii) if column.dtype == object else column  # which may hold anything
                digest.update(pd.util.hash_pandas_object(cells, index=False).to_numpy().tobytes())
        elif isinstance(part, Path):
            with suppress(OSError), part.open("rb") as file:  # the reader explains a missing file
                digest.update(hashlib.file_digest(file, "sha256").digest())
        else:
            digest.update(ascii(sorted(part.items()) if isinstance(part, dict) else part).encode())
    return digest.hexdigest()
