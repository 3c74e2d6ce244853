"""Each POST replies with lines of JSON: `progress` as the work goes on, then `result`, or `error` and its `field`."""

import asyncio
import json
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import suppress
from importlib.resources import files
from typing import Annotated, Any

from fastapi import APIRouter, HTTPException, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import ValidationError

from sidebandit.errors import InputError, StorageError
from sidebandit.live.storage.remembered import recall, remember
from sidebandit.server import background
from sidebandit.server.api.plans import PlanForm
from sidebandit.server.errors import log, public_message
from sidebandit.server.pages.layout import templates
from sidebandit.server.pages.orders import jobs
from sidebandit.server.pages.orders.wording import LABELS, misfit, refusal
from sidebandit.workflows.answer import Progress
from sidebandit.workflows.planning.options import OPTIONS

router = APIRouter(include_in_schema=False)
Work = Callable[[PlanForm, background.Upload, Progress], Awaitable[str]]  # gives JSON
_LISTS = [name for name, option in OPTIONS.items() if option.kind == list[str]]
_FOR_ONE_DAY = ("last_day", "start")
_TICK = 0.25  # seconds
_FAILED = "The server failed while working on this file, through a fault of its own. Its log has the cause."


@router.get("/")
def page(request: Request) -> Response:
    background.warm_up()
    return templates.TemplateResponse(request, "orders.html", {"labels": LABELS})


@router.get("/orders/sample.csv")
def sample() -> Response:
    return Response((files("sidebandit") / "data/bakery.csv").read_bytes(), media_type="text/csv")


@router.post("/orders/preview")
async def preview(request: Request) -> Response:
    async def work(form: PlanForm, sales: background.Upload, progress: Progress) -> str:
        remembered = {}
        with suppress(InputError, StorageError):  # orders need no database
            remembered = await asyncio.to_thread(recall, request.app.state.settings.database)
        return await background.run(jobs.preview, sales, form.options().dialect, remembered)

    return await _streamed(request, work)


@router.post("/orders/plan")
async def plan(
    request: Request,
    layout: Annotated[str, Query(pattern="^[0-9a-f]{64}(-[0-9a-f]{16})?$")],
    marks: Annotated[str, Query(pattern="^([0-9a-f]{8}){0,64}$")] = "",
) -> Response:
    """`layout` and `marks` are the preview's `key` and `marks`."""

    async def work(form: PlanForm, sales: background.Upload, progress: Progress) -> str:
        options = form.options()
        async with background.on_disk(form.future) as future:
            sheet = await background.run(jobs.order_sheet, sales, options, future, progress=progress)
        settings = {name: getattr(options, name) for name in OPTIONS if name not in _FOR_ONE_DAY}
        settings |= options.columns()._asdict() | {"marks": marks, "source": str(sales)}
        is_remembered = False
        with suppress(InputError, StorageError):
            await asyncio.to_thread(remember, request.app.state.settings.database, layout, settings)
            is_remembered = True
        return f'{{"sheet": {sheet}, "is_remembered": {json.dumps(is_remembered)}}}'

    return await _streamed(request, work)


@router.post("/orders/backtest")
async def backtest(request: Request) -> Response:
    async def work(form: PlanForm, sales: background.Upload, progress: Progress) -> str:
        return await background.run(jobs.backtest, sales, form.options(), progress=progress)

    return await _streamed(request, work)


async def _streamed(request: Request, work: Work) -> Response:
    sent, shares = await request.form(max_files=2), [0.0]
    fields: dict[str, Any] = {**sent, **{name: sent.getlist(name) for name in _LISTS}}

    async def last_line() -> str:
        try:
            form = PlanForm.model_validate(fields)
            async with background.on_disk(form.file) as sales:
                return f'{{"result": {await work(form, sales, shares.append)}}}'
        except ValidationError as error:
            return json.dumps(misfit(error))
        except InputError as error:
            return json.dumps(refusal(str(error), fields))
        except HTTPException as error:
            return json.dumps({"error": error.detail})
        except StorageError as error:
            return json.dumps({"error": public_message(error, request.app.state.settings)})
        except Exception:  # the reply has begun, so raising would look like a lost connection
            log.exception("The work on a sales file failed.")
            return json.dumps({"error": _FAILED})
        finally:
            await sent.close()

    async def lines() -> AsyncIterator[str]:
        task = asyncio.create_task(last_line())
        try:
            while not (await asyncio.wait([task], timeout=_TICK))[0]:
                yield json.dumps({"progress": shares[-1]}) + "\n"
            yield task.result() + "\n"
        finally:
            task.cancel()  # if the browser has gone

    return StreamingResponse(lines(), media_type="application/x-ndjson", headers={"X-Accel-Buffering": "no"})
