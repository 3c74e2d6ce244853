"""What is particular to PostgreSQL: the connection's options, and each transaction's settings."""

import os
import time
from typing import Any

import sqlalchemy as sa

from sidebandit.errors import InputError
from sidebandit.live.storage.address import Address

# Only remote_apply promises more than "on".
_DURABLE = (
    "SELECT set_config('synchronous_commit', 'on', true) WHERE current_setting('synchronous_commit') <> 'remote_apply'"
)


class PostgreSQL:
    is_reusable = True

    def __init__(self, address: Address) -> None:
        self._address = address

    def engine(self, **options: Any) -> sa.Engine:
        url = self._address.url.difference_update_query(["prepare_threshold"])
        arguments = {**url.query, **self._driver_options()}
        return sa.create_engine(url.set(query={}), connect_args=arguments, use_native_hstore=False, **options)

    def prepare(self, cursor: Any, deadline: float) -> None:
        """Nothing is set on the connection, which a pooler may lend to others."""

    def begin(self, cursor: Any, write: bool, deadline: float) -> None:
        wait = f"SET LOCAL lock_timeout = {max(1, round(1000 * (deadline - time.monotonic())))}"
        if write:
            cursor.execute(f"BEGIN ISOLATION LEVEL READ COMMITTED; {wait}; {_DURABLE}", prepare=False)
        else:
            cursor.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; {wait}", prepare=False)

    def commit(self, cursor: Any) -> None:
        cursor.execute("COMMIT")

    def _driver_options(self) -> dict[str, Any]:
        given = self._address.url.normalized_query
        options: dict[str, Any] = {"client_encoding": "utf8"}  # the server converts to the database's own
        if "connect_timeout" not in given and "PGCONNECT_TIMEOUT" not in os.environ:
            options["connect_timeout"] = 10
        if "prepare_threshold" in given:
            threshold = given["prepare_threshold"][-1].lower()
            if threshold != "none" and not threshold.isdecimal():
                raise InputError(
                    f"{self._address.label}: Its prepare_threshold is not understood. Give a whole number, or none."
                )
            options["prepare_threshold"] = None if threshold == "none" else int(threshold)
        return options
