"""All of an experiment's decisions and imports, a page at a time."""

from typing import Annotated

from fastapi import APIRouter, Query, Request

from sidebandit.live import browsing
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.server.api.bodies import RequestBody
from sidebandit.server.api.decisions import as_recorded
from sidebandit.server.api.replies import Import, Recorded, Reply
from sidebandit.server.api.routing import EXPERIMENTS, ExperimentName, JsonRoute, experiments_of

router = APIRouter(prefix=EXPERIMENTS + "/{name}", route_class=JsonRoute)


class Search(RequestBody, strict=False):  # a query is all text
    date: str | None = None
    """The day that a decision is for, or else was asked on; an import's own day, or one among its rows'."""
    key: str | None = None
    """Any part of a decision's key, or of an imported file's name."""
    before: int | None = None
    """The `next` of the page before."""
    limit: int = 50


class DecisionSearch(Search):
    pending: bool = False
    """Only those that wait for an answer."""


class DecisionRecord(Recorded):
    key: str | None = None
    time: float
    """Of its asking, in seconds since 1970."""
    context: dict[str, str | float | None] | None = None


class DecisionPage(Reply):
    decisions: list[DecisionRecord]
    """The latest first."""
    next: int | None = None
    """Left out on the last page."""


class ImportRecord(Import):
    time: float
    first_day: str | None = None
    last_day: str | None = None
    undone: bool


class ImportPage(Reply):
    imports: list[ImportRecord]
    """The latest first."""
    next: int | None = None
    """Left out on the last page."""


@router.get("/decisions", response_model_exclude_none=True)
async def find_decisions(
    request: Request, name: ExperimentName, query: Annotated[DecisionSearch, Query()]
) -> DecisionPage:
    """Each with its answer as it now stands."""

    def work(experiment: Experiment) -> DecisionPage:
        scenario = definition_of(experiment).scenario
        page = browsing.find_decisions(experiment, **dict(query))
        records = []
        for events in page.items:
            ask = events[0]
            recorded = dict(as_recorded(events, scenario))
            records.append(DecisionRecord(**recorded, key=ask.key, time=ask.time, context=ask.data.get("context")))
        return DecisionPage(decisions=records, next=page.next)

    return await experiments_of(request).call(name, work)


@router.get("/imports/all", response_model_exclude_none=True)
async def find_imports(request: Request, name: ExperimentName, query: Annotated[Search, Query()]) -> ImportPage:
    """With those that were undone."""
    page = await experiments_of(request).call(name, lambda experiment: browsing.find_imports(experiment, **dict(query)))
    return ImportPage(imports=[ImportRecord(**each._asdict()) for each in page.items], next=page.next)
