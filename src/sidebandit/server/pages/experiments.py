"""The pages for experiments. They show; their scripts make changes through the API."""

from typing import Annotated, Any
from urllib.parse import urlencode

from fastapi import APIRouter, Depends, Query, Request, Response
from markupsafe import Markup
from pydantic import BaseModel

from sidebandit.errors import ConflictError
from sidebandit.learning.status import Status
from sidebandit.live.events import feature_value
from sidebandit.live.experiment import Experiment, decision_events, definition_of
from sidebandit.live.segments import breakdown
from sidebandit.model.feedback import Feedback
from sidebandit.policies import catalog as policy_catalog
from sidebandit.report.account import MEANS
from sidebandit.report.page import figure
from sidebandit.report.status import illustrated, status_account
from sidebandit.scenarios import catalog as scenario_catalog
from sidebandit.server import background
from sidebandit.server.api.routing import experiments_of
from sidebandit.server.errors import wants_page
from sidebandit.server.pages import experiments_records
from sidebandit.server.pages.experiments_segments import segment_view
from sidebandit.server.pages.experiments_view import (
    DecisionView,
    api_address,
    for_page,
    history_uses,
    listed_view,
    summary,
    typed,
    view_of,
    ways_to_answer,
)
from sidebandit.server.pages.layout import templates
from sidebandit.server.spelling import EXPERIMENT_LABELS
from sidebandit.workflows.experiments import context_of, experiment_status

router = APIRouter(prefix="/experiments", include_in_schema=False)
router.include_router(experiments_records.router)
_MOST_LISTED = 8  # of the latest decisions, and of the pending ones


class Judging:
    """The query's terms for the verdict."""

    def __init__(
        self, tolerance: float = 0.0, confidence: float = 0.95, context: Annotated[list[str] | None, Query()] = None
    ) -> None:
        self.tolerance = tolerance
        self.confidence = confidence
        self.context = context
        self.is_usual = (tolerance, confidence, context) == (0.0, 0.95, None)

    def query(self, name: str, feature: str, context: list[str] | None) -> str:
        terms = {"name": name, "tolerance": self.tolerance, "confidence": self.confidence, "by": feature}
        return urlencode(terms | {"context": context or []}, doseq=True)


class TypedAsk(BaseModel):
    key: str
    date: str | None = None
    context: dict[str, str | int | float]


@router.get("")
async def show(
    request: Request,
    judging: Annotated[Judging, Depends()],
    name: str | None = None,
    decision: int | None = None,
    played: str | None = None,
) -> Response:
    """All experiments, or one. Its form for answers is for `decision`, or else the latest that is pending."""
    if name is None:
        listed = {
            "experiments": [*map(listed_view, await experiments_of(request).summaries())],
            "policies": [(each, each) for each in policy_catalog.BUILT_IN],
            "scenarios": scenario_catalog.BUILT_IN,
            "labels": EXPERIMENT_LABELS,
            "uses": history_uses({**scenario_catalog.BUILT_IN, "actions": None}),
        }
        return templates.TemplateResponse(request, "experiments/list.html", listed)
    try:
        shown = await experiments_of(request).call(name, lambda each: _standing(each, judging, decision, played))
    except ConflictError as error:
        if not wants_page(request):
            raise
        return await experiments_records.unopened(request, name, error)
    return templates.TemplateResponse(request, "experiments/experiment.html", shown)


@router.post("/ask")
async def ask(request: Request, name: str, body: TypedAsk) -> dict[str, Any]:
    """As the API's, but a context is text, and is read as in an imported table."""
    context = {feature: feature_value(str(text)) for feature, text in body.context.items()}

    def work(experiment: Experiment) -> dict[str, Any]:
        has_features = definition_of(experiment).features is not None
        given = context if context or has_features else None
        return experiment.ask(key=body.key, context=given, date=body.date)._asdict()

    return await experiments_of(request).call(name, work)


@router.get("/segments")
async def segments(
    request: Request, name: str, judging: Annotated[Judging, Depends()], by: str | None = None
) -> Response:
    """The best action for each value of the feature `by`."""
    found = await experiments_of(request).call(
        name, lambda each: breakdown(each, by, judging.tolerance, judging.confidence)
    )
    if found is None:
        return Response(media_type="text/html")
    views = [segment_view(each, found.feature) for each in found.segments]
    shown = {
        "breakdown": found,
        "confidence": judging.confidence,
        "features": {feature: judging.query(name, feature, judging.context) for feature in found.features},
        "segments": [each._asdict() | {"query": judging.query(name, found.feature, each.context)} for each in views],
    }
    return templates.TemplateResponse(request, "experiments/segments.html", shown)


@router.get("/figures")
async def figures(request: Request, name: str, judging: Annotated[Judging, Depends()]) -> Response:
    def work(experiment: Experiment) -> tuple[Status, Feedback]:
        context = context_of(experiment, judging.context)
        status = experiment.status(judging.tolerance, judging.confidence, context=context)
        return status, definition_of(experiment).feedback

    drawn = await background.run(draw, *await experiments_of(request).call(name, work))
    return templates.TemplateResponse(request, "experiments/figures.html", {"figures": drawn})


def draw(status: Status, feedback: Feedback) -> list[tuple[str, Markup]]:
    sections = illustrated(status_account(status, ""), status, feedback).sections
    if status.best is None:
        sections = [each for each in sections if each.title != MEANS]
    return [(each.title, figure(each.chart, each.title, is_small=True)) for each in sections if each.chart]


def _standing(experiment: Experiment, judging: Judging, decision: int | None, played: str | None) -> dict[str, Any]:
    definition = definition_of(experiment)
    scenario = definition.scenario
    context = context_of(experiment, judging.context)
    account = experiment_status(experiment, judging.tolerance, judging.confidence, context).account
    pending = [each["id"] for each in account.document["pending_decisions"]]
    listed = {*range(account.document["asked"], 0, -1)[:_MOST_LISTED], *sorted(pending)[-_MOST_LISTED:]}

    def view(id: int, played: str | None = None) -> DecisionView:
        return view_of(decision_events(experiment, id), definition, played)

    if decision is None:
        decision = max(pending, default=None)
    return {
        "name": experiment.name,
        "api": api_address(experiment.name),
        "judging": judging,
        "judged": dict(text.split("=", 1) for text in judging.context or ()),
        "typed": typed,
        "uses": history_uses({"": scenario}),
        "account": for_page(account, definition),
        "summary": summary(definition),
        "labels": EXPERIMENT_LABELS,
        "scenario": scenario,
        "ways": ways_to_answer(scenario.answers) if scenario else {},
        "features": definition.features.names if definition.features else (),
        "actions": [(str(action), action) for action in definition.feedback.actions],
        "decisions": [view(id) for id in sorted(listed, reverse=True)],
        "last_import": next(reversed(experiment.imports()), None),
        "chosen": None if decision is None else view(decision, played),
    }
