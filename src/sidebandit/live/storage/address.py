"""Where a database is: a file's path or a URL. A password never leaves this file in words."""

import os
import re
from pathlib import Path
from typing import NamedTuple

from sqlalchemy import URL, make_url
from sqlalchemy.exc import ArgumentError

from sidebandit.errors import InputError
from sidebandit.files.documents import PathLike

_FORM = "Give a file's path, or postgresql://user:password@host:port/database, with any @ in the password as %40."


class Address(NamedTuple):
    url: URL
    path: Path | None  # of an SQLite file
    label: str  # safe to print

    def scrubbed(self, message: str) -> str:
        for secret in (self.url.password, *self.url.normalized_query.get("password", ())):
            message = message.replace(secret, "***") if secret else message
        return message


def parse_address(database: PathLike) -> Address:
    if not isinstance(database, str | os.PathLike):
        raise InputError(f"The database is given as {type(database).__name__}. {_FORM}")
    text = os.fspath(database)
    if "://" not in text and not re.match(r"postgres[\w+]*:", text):
        return _file(text)
    try:
        url = make_url(text) if text.count("@") <= 1 else None
    except (ArgumentError, ValueError):
        url = None
    if url and url.get_backend_name() == "sqlite":
        return _file(url.database or "")
    if (
        not url
        or url.drivername not in ("postgres", "postgresql", "postgresql+psycopg")
        or ("@" in text and not url.username)
    ):
        raise InputError(f"The database's URL is not understood. {_FORM}")
    shown = URL.create("postgresql", url.username, None, url.host, url.port, url.database)
    return Address(url.set(drivername="postgresql+psycopg"), None, str(shown))


def _file(text: str) -> Address:
    if text in ("", ":memory:") or "\0" in text:
        raise InputError(f"An experiment needs a file or a server; in memory, use a Learner. {_FORM}")
    return Address(URL.create("sqlite"), Path(text).expanduser().absolute(), text)
