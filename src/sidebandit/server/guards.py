"""What every request passes before it reaches a route: where it comes from, its token and its size."""

import asyncio
import time
from urllib.parse import quote

from fastapi import Request, Response
from python_multipart.multipart import parse_options_header
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from sidebandit.errors import StorageError, shown
from sidebandit.server import background, hosts, login
from sidebandit.server.errors import answer, log, refusal
from sidebandit.server.settings import MOST_BODY_BYTES, MOST_UPLOAD_BYTES, TOKEN_VARIABLE, Settings
from sidebandit.server.spelling import current_front, front_of

_HEADERS = {
    b"content-security-policy": b"default-src 'self'; img-src 'self' data: blob:; style-src 'self' 'unsafe-inline'; "
    b"base-uri 'none'; form-action 'self'; frame-ancestors 'none'",
    b"x-content-type-options": b"nosniff",
    b"x-frame-options": b"DENY",
    b"referrer-policy": b"same-origin",  # with no-referrer, a browser sends our own forms with a null Origin
    b"cross-origin-resource-policy": b"same-origin",
    b"cache-control": b"no-store",
}
_MOST_LOGIN_BYTES = 10_000  # all that one without the token can make us read
_STOPPING = "The server is stopping. The call may or may not have been stored; repeat it with the same key or id."


class Guards:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app = app
        self._settings = settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        method = scope["method"]
        if method == "HEAD":  # Uvicorn, which keeps its own scope, leaves out the body
            scope = {**scope, "method": "GET"}
        background.client_messages.set(receive)
        request = Request(scope)
        current_front.set(front_of(request))
        started = time.perf_counter()
        status = 0
        most = _most_bytes(request)
        path = quote(scope["path"][:300])  # the query may hold what users would not log

        async def send_guarded(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status = message["status"]
                own = dict(message["headers"])
                message["headers"] = [*message["headers"], *(each for each in _HEADERS.items() if each[0] not in own)]
            await send(message)

        try:
            respond = await self._refusal(request, most) or self._app
            await respond(scope, _whole(_limited(receive, most), request), send_guarded)
        except asyncio.CancelledError:  # by Uvicorn, when the time to finish is over
            if status:
                raise
            await refusal(request, 503, _STOPPING, {"Retry-After": "1"})(scope, receive, send_guarded)
        except Exception:
            if not status:
                message = "The server failed, through a fault of its own. Its log has the details."
                await refusal(request, 500, message)(scope, receive, send_guarded)
            raise
        finally:
            client = request.client.host if request.client else "-"
            elapsed = time.perf_counter() - started
            log.info("%s %s %s %d %.1f ms", quote(client, ":"), method, path, status, 1000 * elapsed)

    async def _refusal(self, request: Request, most: int) -> Response | None:
        settings = self._settings
        header = request.headers.get("host", "")
        host = hosts.parse_host(header)
        if not host or not hosts.is_ours(host, request, settings):
            options = "--allow-host" if settings.token else f"{TOKEN_VARIABLE} and --allow-host"
            remedy = f"Use localhost or the server's own address, or start it with {options} for that name."
            return refusal(request, 403, f"The Host header is {shown(header)}, which is not allowed. {remedy}")
        if hosts.is_from_another_site(host, request, settings):
            remedy = "Open this server's own page, or call it from a program. A proxy must pass on the Host header."
            return refusal(request, 403, f"The request came from another site's page. {remedy}")
        is_open = request.scope["path"] in ("/healthz", "/login")
        try:
            if settings.token and not is_open and not await login.is_admitted(request, settings.token):
                return login.challenge(request)
        except StorageError as error:  # so nobody knows whether this login was ended
            return await answer(request, error)
        if int(request.headers.get("content-length", 0)) > most:
            return refusal(request, 413, _too_large(most))
        return None


def _most_bytes(request: Request) -> int:
    if request.scope["path"] == "/login":
        return _MOST_LOGIN_BYTES
    is_upload = request.headers.get("content-type", "").lower().startswith("multipart/form-data")
    return MOST_UPLOAD_BYTES if is_upload else MOST_BODY_BYTES


def _limited(receive: Receive, most: int) -> Receive:
    """A chunked body does not say its length beforehand."""
    size = 0

    async def counting() -> Message:
        nonlocal size
        message = await receive()
        size += len(message.get("body", b""))
        if size > most:
            raise HTTPException(413, _too_large(most))
        return message

    return counting


def _whole(receive: Receive, request: Request) -> Receive:
    """The parser would silently drop the last field of a form that lacks its closing line."""
    boundary = parse_options_header(request.headers.get("content-type"))[1].get(b"boundary")
    if not boundary:
        return receive
    closing = b"--%s--" % boundary
    tail = b""
    is_opened = False
    is_closed = False

    async def checking() -> Message:
        nonlocal tail, is_opened, is_closed
        message = await receive()
        latest = tail + message.get("body", b"")
        tail = latest[-len(closing) :]
        is_opened = is_opened or closing[:-2] in latest  # if never, it may be JSON under another type
        is_closed = is_closed or closing in latest
        if message["type"] == "http.request" and not message.get("more_body") and is_opened and not is_closed:
            raise HTTPException(400, "Invalid multipart data.")
        return message

    return checking


def _too_large(most: int) -> str:
    return f"The request is over {most / 1e6:g} MB, which is the limit. Send less at a time, or use the command line."
