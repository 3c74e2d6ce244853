"""An experiment's other pages: all its decisions, all its imports, and its settings."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response

from sidebandit.errors import ConflictError
from sidebandit.live.browsing import find_decisions, find_imports, id_of
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.scenarios.catalog import is_built_in, parameters_of
from sidebandit.server.api.routing import experiments_of
from sidebandit.server.errors import public_message
from sidebandit.server.pages.experiments_view import api_address, moment, typed, view_of
from sidebandit.server.pages.layout import templates
from sidebandit.words import counted

router = APIRouter()


class Search:
    """The query's terms. A form sends its empty fields too."""

    def __init__(
        self, date: str = "", key: str = "", before: Annotated[int | None, Query(ge=0, lt=2**31)] = None
    ) -> None:
        self.date = date or None
        self.key = key.strip() or None
        self.before = before
        self.is_narrowed = bool(self.date or self.key)


@router.get("/decisions")
async def decisions(request: Request, name: str, search: Annotated[Search, Depends()]) -> Response:
    def work(experiment: Experiment) -> dict[str, Any]:
        definition = definition_of(experiment)
        found = find_decisions(experiment, date=search.date, key=search.key, before=search.before)
        views = [view_of(events, definition) for events in found.items]
        return {"decisions": views, "next": found.next, "has_features": definition.features is not None}

    shown = await experiments_of(request).call(name, work)
    return templates.TemplateResponse(request, "experiments/decisions.html", shown | {"name": name, "search": search})


@router.get("/imports")
async def imports(request: Request, name: str, search: Annotated[Search, Depends()]) -> Response:
    found = await experiments_of(request).call(
        name, lambda each: find_imports(each, date=search.date, key=search.key, before=search.before)
    )
    shown = {"name": name, "search": search, "imports": found.items, "next": found.next, "moment": moment}
    return templates.TemplateResponse(request, "experiments/imports.html", shown)


@router.get("/settings")
async def settings(request: Request, name: str) -> Response:
    shown = await experiments_of(request).call(name, _settings)
    return templates.TemplateResponse(request, "experiments/settings.html", shown)


async def unopened(request: Request, name: str, error: ConflictError) -> Response:
    """The page of one that needs its author's code. It can still be deleted."""
    listed = {each.name: each for each in await experiments_of(request).summaries()}
    if name not in listed:
        raise error
    shown = {
        "name": name,
        "id": listed[name].id,
        "api": api_address(name),
        "contents": f"{counted(listed[name].asked, 'decision')} and any imported rounds",
        "fault": public_message(error, request.app.state.settings),
    }
    return templates.TemplateResponse(request, "experiments/settings.html", shown, 409)


def _settings(experiment: Experiment) -> dict[str, Any]:
    scenario = definition_of(experiment).scenario
    prices = parameters_of(scenario) if scenario and is_built_in(scenario) else {}
    status = experiment.status()
    return {
        "name": experiment.name,
        "id": id_of(experiment),
        "api": api_address(experiment.name),
        "prices": {parameter: typed(value) for parameter, value in prices.items()},
        "contents": f"{counted(status.asked, 'decision')} and {counted(status.imported, 'imported round')}",
    }
