"""`sidebandit serve`: the web page and the HTTP service."""

import os
from importlib.util import find_spec
from typing import Annotated

from typer import Argument, Option

from sidebandit.cli.output import warn
from sidebandit.errors import InputError


def serve(
    database: Annotated[str, Argument(help="An SQLite file, which is made if new, or a PostgreSQL URL.")] = "shop.db",
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen. Beyond this machine, set SIDEBANDIT_TOKEN.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(metavar="N", min=0, max=65535, help="0 takes any that is free.")] = 8000,
    workers: Annotated[int, Option(metavar="N", min=1, max=64, help="Processes that answer requests.")] = 1,
    allow_host: Annotated[
        list[str] | None, Option(metavar="NAME", help="A name by which clients or a proxy call the server. Repeatable.")
    ] = None,
) -> None:
    """Serve the web page and the HTTP API."""
    if not all(map(find_spec, ("fastapi", "uvicorn", "python_multipart"))):
        raise InputError('The server needs more packages. In sidebandit\'s checkout, run: pip install ".[server]"')
    from sidebandit.server.running import run
    from sidebandit.server.settings import TOKEN_VARIABLE, Settings

    token = os.environ.get(TOKEN_VARIABLE, "").strip() or None
    names = tuple(name for each in allow_host or [] for name in each.split(","))
    run(Settings(database, token, names), host, port, workers, warn)
