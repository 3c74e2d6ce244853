"""The pages for experiments. They show; their scripts make changes through the API."""

from typing import Annotated, Any
from urllib.parse import quote

from fastapi import APIRouter, Depends, Query, Request, Response
from markupsafe import Markup
from pydantic import BaseModel

from sidebandit.learning.status import Status
from sidebandit.live.events import feature_value
from sidebandit.live.experiment import Experiment, decision_events, definition_of
from sidebandit.model.feedback import Feedback
from sidebandit.policies import catalog as policy_catalog
from sidebandit.report.account import MEANS
from sidebandit.report.page import figure
from sidebandit.report.status import illustrated, status_account
from sidebandit.scenarios import catalog as scenario_catalog
from sidebandit.server import background
from sidebandit.server.api.routing import EXPERIMENTS, experiments_of
from sidebandit.server.pages.experiments_view import DecisionView, for_page, summary, view_of, ways_to_answer
from sidebandit.server.pages.layout import templates
from sidebandit.server.spelling import EXPERIMENT_LABELS
from sidebandit.workflows.experiments import context_of, experiment_status

router = APIRouter(prefix="/experiments", include_in_schema=False)
_MOST_LISTED = 8  # of the latest decisions, and of the pending ones


class Judging:
    """The query's terms for the verdict."""

    def __init__(
        self, tolerance: float = 0.0, confidence: float = 0.95, context: Annotated[list[str] | None, Query()] = None
    ) -> None:
        self.tolerance = tolerance
        self.confidence = confidence
        self.context = context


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
            "names": await experiments_of(request).names(),
            "policies": [(each, each) for each in policy_catalog.BUILT_IN],
            "scenarios": scenario_catalog.BUILT_IN,
        }
        return templates.TemplateResponse(request, "experiments/list.html", listed)
    shown = await experiments_of(request).call(name, lambda each: _standing(each, judging, decision, played))
    return templates.TemplateResponse(request, "experiments/experiment.html", shown)


@router.post("/ask")
async def ask(request: Request, name: str, body: TypedAsk) -> dict[str, Any]:
    """As the API's, but a context is text, and is read as in an imported table."""
    context = {feature: feature_value(str(typed)) for feature, typed in body.context.items()}

    def work(experiment: Experiment) -> dict[str, Any]:
        has_features = definition_of(experiment).features is not None
        given = context if context or has_features else None
        return experiment.ask(key=body.key, context=given, date=body.date)._asdict()

    return await experiments_of(request).call(name, work)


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
        "api": f"{EXPERIMENTS.removeprefix('/')}/{quote(experiment.name, safe='')}",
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
