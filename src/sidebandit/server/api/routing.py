"""How requests are read: a name in a path may hold a slash, and JSON is taken strictly."""

import json
import math
from collections.abc import Callable, Coroutine
from typing import Annotated, Any
from urllib.parse import unquote

from fastapi import Path, Request, Response
from fastapi.routing import APIRoute
from pydantic import AfterValidator
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Receive, Scope, Send

from sidebandit.files.documents import no_repeats
from sidebandit.server.opened import OpenExperiments
from sidebandit.server.settings import MOST_BODY_BYTES

EXPERIMENTS = "/api/experiments"
SHOPS = "/api/shops"
ExperimentName = Annotated[str, Path(description="Percent-encoded, with %2F for a slash."), AfterValidator(unquote)]
ShopName = ExperimentName


class WholeNames:
    """A path is decoded before it is routed, which would split a name at %2F. `ExperimentName` decodes it later."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope.get("raw_path", b"").startswith((f"{EXPERIMENTS}/".encode(), f"{SHOPS}/".encode())):
            scope = {**scope, "path": scope["raw_path"].decode("latin-1")}
        await self._app(scope, receive, send)


class JsonRoute(APIRoute):
    """The body is JSON whatever its Content-Type says, so that a plain `curl -d` works."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handler = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            scope = {**request.scope, "headers": [(b"content-type", b"application/json"), *request.headers.raw]}
            return await handler(_JsonRequest(scope, request.receive))

        return strictly


class _JsonRequest(Request):
    async def json(self) -> Any:
        body = await self.body()
        if len(body) > MOST_BODY_BYTES:  # it passed for an upload
            raise HTTPException(413, f"The body is over {MOST_BODY_BYTES // 10**6} MB, the limit. Send less at a time.")
        return parse_json(body)


def parse_json(text: bytes | str) -> Any:
    try:
        document = json.loads(text, object_pairs_hook=no_repeats, parse_float=_finite, parse_constant=_finite)
        json.dumps(document, ensure_ascii=False).encode()  # half of a surrogate pair could not be exported
    except RecursionError:
        raise HTTPException(400, "The JSON nests too deeply. No field needs more than five levels.") from None
    except UnicodeError:
        raise HTTPException(400, "The JSON is not valid Unicode. Send it as UTF-8.") from None
    except ValueError as error:
        cause = str(error).partition("; use sys.")[0]
        raise HTTPException(400, f"The body is not valid JSON: {cause}. Correct it there.") from None
    return document


def experiments_of(request: Request) -> OpenExperiments:
    experiments: OpenExperiments = request.app.state.experiments
    return experiments


def _finite(text: str) -> float:
    number = float(text)
    if math.isfinite(number):
        return number
    raise ValueError(f"{text:.30} is no finite number")
