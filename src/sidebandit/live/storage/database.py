"""One connection to SQLite or PostgreSQL, and durable transactions on it."""

import os
import sqlite3
import threading
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import sqlalchemy as sa
from sqlalchemy.exc import DBAPIError

from sidebandit.errors import InputError, between
from sidebandit.files.documents import PathLike
from sidebandit.live.storage.address import parse_address
from sidebandit.live.storage.faults import FOREIGN, explained
from sidebandit.live.storage.schema import REVISIONS, VERSION_TABLE

_MIGRATION_LOCK = 0x51DEBA4D
_PAGE_BYTES = 4096  # SQLite's default


class Database:
    def __init__(self, database: PathLike, timeout: float, create: bool = False) -> None:
        self.address, self.timeout = parse_address(database), between(timeout, "timeout", high=2e6)
        self.lock, self._process, self._may_create = threading.RLock(), os.getpid(), create
        self._connection: sa.Connection | None = None
        self._cursor: Any = None
        self._compiled: dict[sa.ClauseElement, str] = {}
        self._check_file()
        self._engine = self._new_engine()
        self._driver_error = self._engine.dialect.loaded_dbapi.Error
        try:
            self._migrate()
        except BaseException:
            self.close()
            raise
        self._may_create = False

    @contextmanager
    def transaction(self, write: bool) -> Iterator[sa.Connection]:
        """All or nothing, and on disk when it ends. A reader sees one moment's data and blocks no writer."""
        with self.lock:
            try:
                connection = self._begin(write)
                yield connection
                self._cursor.execute("COMMIT")
            except BaseException as error:
                cause: Any = error.orig if isinstance(error, DBAPIError) else error
                is_fault = isinstance(cause, self._driver_error)
                is_lost = is_fault and self._is_lost(cause)
                self._roll_back(keep_connection=isinstance(error, InputError))
                if is_fault:
                    raise explained(cause, self.address, is_lost) from None
                raise

    def run(self, statement: sa.ClauseElement, *parameters: dict[str, Any]) -> Any:
        """Run one of a few fixed statements, once for each set of parameters, and return the driver's cursor.

        Going straight to the driver halves the cost of a decision.
        """
        if (text := self._compiled.get(statement)) is None:
            text = self._compiled[statement] = str(statement.compile(self._engine))
        if len(parameters) == 1:
            return self._cursor.execute(text, *parameters)
        return self._cursor.executemany(text, parameters)

    def close(self) -> None:
        with self.lock:
            if self._connection is not None:
                self._release()
            self._connection = self._cursor = None

    def refusal(self, message: str) -> InputError:
        return InputError(f"{self.address.label}: {message}")

    def _begin(self, write: bool) -> sa.Connection:
        if self.address.path:
            statement = "BEGIN IMMEDIATE" if write else "BEGIN"
        else:
            statement = "BEGIN ISOLATION LEVEL " + ("READ COMMITTED" if write else "REPEATABLE READ")
        if self._process != os.getpid():
            self.close()
        if self._connection is not None:
            try:
                self._cursor.execute(statement)
                return self._connection
            except self._driver_error as error:
                if not self._is_lost(error):
                    raise
                self.close()  # the server went away while we were idle; nothing has been sent, so try afresh
        self._connection, self._process = self._engine.connect(), os.getpid()
        self._release = weakref.finalize(self, _release, self._connection, self._process)
        self._cursor = self._connection.connection.cursor()
        self._cursor.execute(statement)
        return self._connection

    def _is_lost(self, error: Any) -> bool:
        return self._cursor is not None and self._engine.dialect.is_disconnect(error, self._cursor.connection, None)

    def _roll_back(self, keep_connection: bool) -> None:
        """Closing a connection rolls it back too, whatever state it is in."""
        if keep_connection and self._connection is not None:
            with suppress(self._driver_error):
                self._cursor.execute("ROLLBACK")
                return
        self.close()

    def _new_engine(self) -> sa.Engine:
        options: dict[str, Any] = {"poolclass": sa.NullPool, "isolation_level": "AUTOCOMMIT", "hide_parameters": True}
        if path := self.address.path:
            return sa.create_engine(
                self.address.url, creator=lambda: self._connect_sqlite(path), paramstyle="named", **options
            )
        try:
            engine = sa.create_engine(self.address.url, connect_args={"connect_timeout": 10}, **options)
        except ImportError:
            raise InputError("PostgreSQL needs a driver. Install it: pip install 'sidebandit[postgres]'") from None
        settings = f"SET lock_timeout = {max(1, round(1000 * self.timeout))}; SET synchronous_commit = on"
        sa.event.listen(engine, "connect", lambda connection, _: connection.execute(settings))
        return engine

    def _connect_sqlite(self, path: Path) -> sqlite3.Connection:
        uri = f"{path.as_uri()}?mode={'rwc' if self._may_create else 'rw'}"
        connection = sqlite3.connect(uri, self.timeout, isolation_level=None, check_same_thread=False, uri=True)
        connection.executescript("PRAGMA synchronous = FULL; PRAGMA fullfsync = ON")
        if self._may_create and connection.execute("PRAGMA page_count").fetchone() == (0,):
            with suppress(sqlite3.OperationalError):  # a process that creates it at the same moment has done this
                connection.execute("PRAGMA journal_mode = WAL")
        return connection

    def _check_file(self) -> None:
        if (path := self.address.path) is None:
            return
        if not os.path.isfile(path):  # noqa: PTH113 - unlike Path.is_file, it never raises
            if not self._may_create or os.path.exists(path):  # noqa: PTH110
                raise self.refusal("There is no such database file. Check the path, or create an experiment first.")
            if not path.parent.is_dir():
                raise self.refusal("There is no such folder. Create it, or choose another path.")
        elif path.stat().st_size % _PAGE_BYTES and not Path(f"{path}-wal").exists():
            # SQLite would read a last page that is cut short as if zeros followed.
            raise self.refusal(
                "This is no database of sidebandit's, or it is cut short. Check the path, or restore it."
            )

    def _migrate(self) -> None:
        with self.transaction(write=False) as connection:
            if self._revision(connection) == REVISIONS[-1]:
                return
        from alembic import command, config

        settings = config.Config()
        settings.set_main_option("script_location", str(Path(__file__).parent / "migrations").replace("%", "%%"))
        with _alembic_lock, self.transaction(write=True) as settings.attributes["connection"]:
            if not self.address.path:
                settings.attributes["connection"].execute(sa.select(sa.func.pg_advisory_xact_lock(_MIGRATION_LOCK)))
            command.upgrade(settings, REVISIONS[-1])

    def _revision(self, connection: sa.Connection) -> str | None:
        tables = sa.inspect(connection).get_table_names()
        if VERSION_TABLE not in tables:
            # A server's database may be shared with other programs; a file is ours alone.
            if not self._may_create or (tables and self.address.path):
                raise self.refusal(FOREIGN if self.address.path else "It holds no experiments. Create one first.")
            return None
        revision: str | None = connection.scalar(
            sa.select(sa.column("version_num")).select_from(sa.table(VERSION_TABLE))
        )
        if revision not in REVISIONS:
            raise self.refusal(
                f"It has schema version {revision}; this release reads up to {REVISIONS[-1]}. Upgrade sidebandit."
            )
        return revision


_alembic_lock = threading.Lock()  # Alembic keeps its context in a global
_inherited: list[sa.Connection] = []


def _release(connection: sa.Connection, process: int) -> None:
    if process == os.getpid():
        connection.invalidate()
        connection.close()
    else:
        _inherited.append(connection)  # after a fork it is the parent's, and closing it here would close it there
