"""A browser's login: a signed cookie, which holds until it expires or the database says that it was ended."""

import hmac
import secrets
import time
from contextlib import closing

import sqlalchemy as sa

from sidebandit.errors import InputError, StorageError
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.schema import logouts

LIFETIME = 30 * 24 * 3600  # seconds
_TIMEOUT = 60.0  # seconds
_ADD = sa.text(f"INSERT INTO {logouts.name} (login) VALUES (:login) ON CONFLICT DO NOTHING")  # alike on both databases


def new_cookie(token: str) -> str:
    """Its expiry, a name for this login alone, and their signature."""
    return _signed(f"{int(time.time()) + LIFETIME}.{secrets.token_hex(16)}", token)


def login_in(cookie: str, token: str) -> str | None:
    """The login, if the cookie was signed with this token."""
    login = cookie.rpartition(".")[0]
    return login if is_same(cookie, _signed(login, token)) else None


def has_ended(login: str, database: str) -> bool:
    if time.time() >= int(login.partition(".")[0]):
        return True
    with closing(_open(database)) as opened:
        if not opened.is_migrated:  # it has no place for logouts yet
            return False
        with opened.transaction(write=False) as connection:
            return connection.scalar(logouts.select().where(logouts.c.login == login)) is not None


def end(login: str, database: str) -> None:
    with closing(_open(database)) as opened, opened.transaction(write=True) as connection:
        connection.execute(_ADD, {"login": login})


def is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _open(database: str) -> Database:
    try:
        return Database(database, _TIMEOUT)
    except InputError as error:  # the file is gone or damaged, which is not the client's doing
        raise StorageError(error) from None


def _signed(login: str, token: str) -> str:
    return f"{login}.{hmac.new(token.encode(), f'login {login}'.encode(), 'sha256').hexdigest()}"
