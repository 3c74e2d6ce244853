"""Every refusal in one shape: {"error": ...} for programs, and a page for people."""

import json
import logging
import re
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sidebandit.errors import ConflictError, InputError, NotFoundError, SolverError, StorageError, shown
from sidebandit.live.storage.address import parse_address
from sidebandit.messages import parts_of, spelled
from sidebandit.server.background import CLIENT_LEFT
from sidebandit.server.pages.layout import templates
from sidebandit.server.settings import Settings
from sidebandit.server.spelling import front_of
from sidebandit.server.transfers import unavailable

log = logging.getLogger("sidebandit.server")
_REMEDIES = {
    "Not Found": "There is nothing at this address. /openapi.json lists the routes; write a / in a name as %2F.",
    "Method Not Allowed": "This address does not take this method. /openapi.json lists those that it takes.",
    **dict.fromkeys(
        ["Missing boundary in multipart.", "Invalid multipart data."],
        "The body is no valid multipart form. Let your HTTP client build it and its Content-Type, as curl -F does.",
    ),
}


def handle_errors(app: FastAPI) -> None:
    for kind in (
        InputError,
        SolverError,
        StorageError,
        RequestValidationError,
        HTTPException,
        ClientDisconnect,
        OSError,
    ):
        app.add_exception_handler(kind, answer)


def refusal(request: Request, status: int, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """A page's script also gets the message's parts, to name each field as its own form does."""
    front = front_of(request)
    body: dict[str, Any] = {"error": spelled(message, front)}
    if wants_page(request):
        return templates.TemplateResponse(request, "error.html", {"message": body["error"]}, status, headers)
    if "sidebandit-front" in request.headers:
        body["parts"] = [
            part if isinstance(part, str) else {"field": part.name, "value": part.value, "is_shown": part.is_shown}
            for part in parts_of(message, front)
        ]
    return Response(json.dumps(body), status, headers, "application/json")


def wants_page(request: Request) -> bool:
    return "text/html" in request.headers.get("accept", "") and not request.scope["path"].startswith("/api/")


def public_message(error: Exception, settings: Settings) -> str:
    """Without where the database is, or what its driver said of that."""
    message = str(error)
    if message.startswith(_label(settings)):
        message = message.removeprefix(_label(settings))
    return re.sub(r" \(.*\)", "", message) if isinstance(error, StorageError) else message


async def answer(request: Request, error: Exception) -> Response:
    cause = error.__cause__ if isinstance(error, HTTPException) else error  # FastAPI wraps what stops a body
    if isinstance(cause, ClientDisconnect):
        return refusal(request, CLIENT_LEFT, "The request was cut off. Send it again.")
    if isinstance(cause, OSError):
        error = unavailable(cause)
    if isinstance(error, HTTPException):
        return refusal(request, error.status_code, _REMEDIES.get(error.detail, error.detail), error.headers)
    if isinstance(error, RequestValidationError):
        return refusal(request, 400, _explained(error))
    settings = request.app.state.settings
    status = _status(error, settings)
    message = public_message(error, settings)
    if status == 503:
        log.error("%s", error)
        return refusal(request, status, message, {"Retry-After": "1"})
    return refusal(request, status, message)


def _status(error: Exception, settings: Settings) -> int:
    if isinstance(error, NotFoundError):
        return 404
    if isinstance(error, ConflictError):
        return 409
    if isinstance(error, StorageError) or str(error).startswith(_label(settings)):  # such as a damaged file
        return 503
    return 400 if isinstance(error, InputError) else 500


def _label(settings: Settings) -> str:
    return f"{parse_address(settings.database).label}: "


def _explained(error: RequestValidationError) -> str:
    """A misspelt name comes first, since it is the likely cause of a missing one."""
    fault: Any = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    steps = "".join(f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in fault["loc"][1:])
    place = f"`{steps.removeprefix('.')}`" if steps else "The body"
    if fault["type"] == "extra_forbidden":
        return f"{place} is no field of this request. Check the spelling; /openapi.json lists the fields."
    if fault["type"] == "missing":
        return f"{place} is missing. Add it."
    remedy = "Give a JSON object" if fault["type"] in ("model_attributes_type", "model_type") else fault["msg"]
    return f"{place} is {shown(fault['input'], 60)}. {remedy}."
