"""Listening on an address, with one worker or several, until a signal says to stop."""

import ipaddress
import logging
import multiprocessing
import os
import signal
import socket
import threading
import time
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import uvicorn
from uvicorn.supervisors import Multiprocess

from sidebandit.errors import InputError, shown
from sidebandit.messages import Message, mention
from sidebandit.server.forking import ignoring_working_folder
from sidebandit.server.hosts import allowed_name
from sidebandit.server.settings import TOKEN_VARIABLE, Settings
from sidebandit.workflows.answer import Notify
from sidebandit.workflows.experiments import prepare_database

_GRACE = 20  # seconds in which requests may finish after a signal
_LAST_REPLIES = 1  # seconds more, in which to tell the others and close the database
_SHORTEST_SAFE_TOKEN = 16
_MAKE_TOKEN = "Make one with: openssl rand -hex 24"


def run(settings: Settings, host: str, port: int, workers: int, notify: Notify) -> None:
    if settings.token and not (settings.token.isascii() and settings.token.isprintable()):
        raise InputError(f"{TOKEN_VARIABLE} cannot be sent in a header. Use ASCII letters, digits and punctuation.")
    allowed = tuple(map(allowed_name, settings.hosts))
    if allowed:
        _require_safe_token(settings.token, Message("With `allow_host`"), "allow_host")
    with _listening(host, port, settings.token) as listener:
        settings = replace(settings, hosts=(*allowed, host.lower()))
        prepare_database(settings.database)
        config = uvicorn.Config(
            partial(_worker, settings),
            factory=True,
            workers=workers,
            ws="none",
            log_level="warning",
            access_log=False,  # Uvicorn's own would show the query
            server_header=False,
            timeout_graceful_shutdown=_GRACE,
            timeout_worker_healthcheck=120,  # a worker that is importing, or busy, is slow to answer
        )
        if settings.token and len(settings.token) < _SHORTEST_SAFE_TOKEN:
            notify(f"{TOKEN_VARIABLE} is short enough to be guessed by others on this machine. {_MAKE_TOKEN}")
        # Having shut down, Uvicorn raises the signal again.
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        with suppress(KeyboardInterrupt), ignoring_working_folder():
            place = f"[{host}]" if ":" in host else host
            notify(f"Serving on http://{place}:{listener.getsockname()[1]}. Stop with Ctrl-C.")
            if workers == 1:
                uvicorn.Server(config).run([listener])
            else:
                Multiprocess(config, sockets=[listener]).run()


def _require_safe_token(token: str | None, where: str, option: str) -> None:
    if len(token or "") < _SHORTEST_SAFE_TOKEN:
        raise InputError(
            where + f", other machines could read and change everything. Set {TOKEN_VARIABLE} to a secret of at least "
            f"{_SHORTEST_SAFE_TOKEN} characters, or leave out " + mention(option) + f". {_MAKE_TOKEN}"
        )


def _listening(host: str, port: int, token: str | None) -> socket.socket:
    try:
        found = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, *_, address = min(found, key=lambda each: each[0])  # IPv4, if the name has both
        if not ipaddress.ip_address(address[0]).is_loopback:
            _require_safe_token(token, f"On {host}", "host")
        listener = socket.create_server(address, family=family)
    except (OSError, UnicodeError) as error:
        cause = getattr(error, "strerror", None) or "This is no host's name"
        raise InputError(
            f"Cannot listen on {shown(host)}, port {port}: {cause.partition(' (')[0]}. "
            + Message("Choose another `port` or `host`.")
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # or a reply's body waits 40 ms behind its header
    return listener


def _worker(settings: Settings) -> Any:
    from sidebandit.server.app import create_app

    handler = logging.StreamHandler()
    log = logging.getLogger("sidebandit.server")
    handler.setFormatter(logging.Formatter("%(asctime)s %(message)s"))
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    parent = multiprocessing.parent_process()
    if parent:
        threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    _limit_shutdown()
    return create_app(settings)


def _end_with(parent: multiprocessing.process.BaseProcess) -> None:
    """A worker that outlived a killed supervisor would keep the port from the next one, and go on importing."""
    parent.join()
    os._exit(1)


def _limit_shutdown() -> None:
    """Python would wait for a thread that waits for a locked database. Every reply is on disk, so we need not."""
    signalled = threading.Event()
    uvicorns: dict[int, Any] = {each: signal.getsignal(each) for each in (signal.SIGINT, signal.SIGTERM)}

    def handle(number: int, frame: Any) -> None:
        uvicorns[number](number, frame)
        signalled.set()

    def end_in_time() -> None:
        signalled.wait()
        time.sleep(_GRACE + _LAST_REPLIES)
        os._exit(0)

    threading.Thread(target=end_in_time, daemon=True).start()
    for each in uvicorns:
        signal.signal(each, handle)
