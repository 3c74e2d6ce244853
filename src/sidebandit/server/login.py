"""The token: a bearer header for programs, and for browsers a form that gives a cookie.

Addresses are relative and the cookie has no path, so all of it works under a proxy's prefix.
"""

import re
from importlib.resources import files
from typing import Annotated
from urllib.parse import quote

from anyio import to_thread
from fastapi import APIRouter, Form, Request, Response
from fastapi.responses import RedirectResponse
from starlette.requests import cookie_parser

from sidebandit.errors import StorageError
from sidebandit.server import logins
from sidebandit.server.errors import public_message, refusal, wants_page
from sidebandit.server.pages.layout import templates
from sidebandit.server.settings import TOKEN_VARIABLE, Settings

COOKIE = "sidebandit"
_CHALLENGE = {"WWW-Authenticate": "Bearer"}
_OWN_ADDRESS = re.compile(r"/(?!/)[\w%/.~-]*(\?[!-~]*)?", re.ASCII)
router = APIRouter(include_in_schema=False)


async def is_admitted(request: Request, token: str) -> bool:
    scheme, _, given = request.headers.get("authorization", "").partition(" ")
    if scheme.lower() == "bearer":
        return await _slowed(request, logins.is_same(given.strip(), token))
    cookie = _cookie(request)
    if not cookie:
        return False
    login = logins.login_in(cookie, token)
    await _slowed(request, login is not None)  # to sign a cookie is to guess the token, too
    if login is None:
        return False
    return not await to_thread.run_sync(logins.has_ended, login, request.app.state.settings.database)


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
    response = RedirectResponse(f".{then}" if _OWN_ADDRESS.fullmatch(then) else "./", 303)
    wanted = request.app.state.settings.token
    if wanted:
        if not await _slowed(request, logins.is_same(token.strip(), wanted)):
            return _form(request, then, 401, is_wrong=True)
        _set_cookie(request, response, logins.new_cookie(wanted), logins.LIFETIME)
    return response


@router.post("/logout")
async def log_out(request: Request) -> Response:
    settings: Settings = request.app.state.settings
    response: Response = RedirectResponse("./login", 303)
    login = settings.token and logins.login_in(_cookie(request), settings.token)
    if login:
        try:
            await to_thread.run_sync(logins.end, login, settings.database)
        except StorageError as error:
            message = f"This browser is logged out, but a copy of its cookie would work until {TOKEN_VARIABLE} changes."
            response = refusal(request, 503, f"{message} {public_message(error, settings)}")
    _set_cookie(request, response, "", 0)
    return response


async def _slowed(request: Request, is_right: bool) -> bool:
    await request.app.state.guesses.slow(request.client.host if request.client else "", is_right)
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
