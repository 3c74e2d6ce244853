"""The token: a bearer header for programs, and for browsers a form that gives a cookie.

The cookie is signed, and holds until it expires or the database says that its login was ended. Addresses are relative
and the cookie has no path, so all of it works under a proxy's prefix.
"""

import asyncio
import hmac
import math
import re
import secrets
import time
from contextlib import closing
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote

import sqlalchemy as sa
from anyio import to_thread
from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import cookie_parser

from sidebandit.errors import InputError, StorageError
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.schema import logouts
from sidebandit.server.errors import public_message, refusal, wants_page
from sidebandit.server.pages.layout import templates
from sidebandit.server.settings import TOKEN_VARIABLE, Settings

COOKIE = "sidebandit"
LIFETIME = 30 * 24 * 3600  # of a login, in seconds
_TIMEOUT = 60.0  # seconds to wait for the database
# Both databases spell it alike.
_ADD_LOGOUT = sa.text(f"INSERT INTO {logouts.name} (login) VALUES (:login) ON CONFLICT DO NOTHING")
DELAY = 1.0  # seconds that a wrong token costs
_MEMORY = 60.0  # seconds for which a wrong token is remembered
_MOST_KNOWN = 10_000
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_OWN_ADD_LOGOUTRESS = re.compile(r"/(?!/)[\w%/.~-]*(\?[!-~]*)?", re.ASCII)
router = APIRouter(include_in_schema=False)


class Throttle:
    """Slows those who guess the token, without ever refusing the right one.

    If only wrong tokens waited, a guesser would hang up on each reply that did not come at once. So after a
    wrong token the right one waits too, but only the first time that it comes from an address.
    """

    def __init__(self) -> None:
        self._last_wrong = -math.inf
        self._known: set[str] = set()

    async def slow(self, address: str, is_right: bool) -> None:
        now = time.monotonic()
        if not is_right:
            self._last_wrong = now
            await asyncio.sleep(DELAY)
        elif address not in self._known:
            if now - self._last_wrong < _MEMORY:
                await asyncio.sleep(DELAY)
            if len(self._known) >= _MOST_KNOWN:
                self._known.pop()
            self._known.add(address)


async def is_admitted(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return await _slowed(request, is_same(given.strip(), token))
    cookie = _cookie(request)
    if not cookie:
        return False
    login = login_in(cookie, token)
    await _slowed(request, login is not None)  # to sign a cookie is to guess the token, too
    if login is None:
        return False
    return not await to_thread.run_sync(has_ended, login, request.app.state.settings.database)


def challenge(request: Request) -> Response:
    if wants_page(request):
        query = request.scope["query_string"].decode("latin-1")
        address = quote(request.scope["path"]) + (f"?{query}" if query else "")
        return _form(request, address if request.method == "GET" else "/", 401)
    message = "The token is missing or wrong. Send the header Authorization: Bearer TOKEN, or log in at /login."
    return refusal(request, 401, message, _CHALLENGE)


@router.get("/login")
async def login_page(request: Request) -> Response:
    return _form(request, "/", 200) if request.app.state.settings.token else RedirectResponse("./", 303)


@router.post("/login")
async def log_in(request: Request, token: Annotated[str, Form()] = "", then: Annotated[str, Form()] = "/") -> Response:
    response = RedirectResponse(f".{then}" if _OWN_ADD_LOGOUTRESS.fullmatch(then) else "./", 303)
    wanted = request.app.state.settings.token
    if wanted:
        if not await _slowed(request, is_same(token.strip(), wanted)):
            return _form(request, then, 401, is_wrong=True)
        _set_cookie(request, response, new_cookie(wanted), LIFETIME)
    return response


@router.post("/logout")
async def log_out(request: Request) -> Response:
    settings: Settings = request.app.state.settings
    response: Response = RedirectResponse("./login", 303)
    login = settings.token and login_in(_cookie(request), settings.token)
    if login:
        try:
            await to_thread.run_sync(end_login, login, settings.database)
        except StorageError as error:
            message = f"This browser is logged out, but a copy of its cookie would work until {TOKEN_VARIABLE} changes."
            response = refusal(request, 503, f"{message} {public_message(error, settings)}")
    _set_cookie(request, response, "", 0)
    return response


async def _slowed(request: Request, is_right: bool) -> bool:
    await request.app.state.throttle.slow(request.client.host if request.client else "", is_right)
    return is_right


def _cookie(request: Request) -> str:
    """A server at a shorter prefix has one of the same name. Ours is sent first, and the parser keeps the last."""
    cookies = request.headers.get("cookie", "").split(";")
    return cookie_parser(";".join(reversed(cookies))).get(COOKIE, "")


def _set_cookie(request: Request, response: Response, value: str, seconds: int) -> None:
    # Behind a proxy, only the browser's Origin may tell of TLS.
    is_secure = request.scope["scheme"] == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(COOKIE, value, seconds, path=None, httponly=True, samesite="lax", secure=is_secure)


def _form(request: Request, then: str, status: int, is_wrong: bool = False) -> Response:
    style = files("sidebandit.server.pages").joinpath("static/style.css").read_text("utf-8")  # /static needs the token
    values = {"then": then, "is_wrong": is_wrong, "style": style}
    return templates.TemplateResponse(request, "login.html", values, status, _CHALLENGE)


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


def end_login(login: str, database: str) -> None:
    with closing(_open(database)) as opened, opened.transaction(write=True) as connection:
        connection.execute(_ADD_LOGOUT, {"login": login})


def is_same(given: str, wanted: str) -> bool:
    return hmac.compare_digest(given.encode(errors="replace"), wanted.encode())


def _open(database: str) -> Database:
    try:
        return Database(database, _TIMEOUT)
    except InputError as error:  # the file is gone or damaged, which is not the client's doing
        raise StorageError(error) from None


def _signed(login: str, token: str) -> str:
    return f"{login}.{hmac.new(token.encode(), f'login {login}'.encode(), 'sha256').hexdigest()}"
