"""Listing and creating experiments, and how one stands."""

from typing import Annotated, Any, Literal

from anyio import to_thread
from fastapi import APIRouter, Query, Request

from sidebandit.errors import ConflictError, InputError, refuse_unused
from sidebandit.files.problems import ProblemFile, problem_of
from sidebandit.live.experiment import Experiment
from sidebandit.live.imports.sheets import SheetFile
from sidebandit.messages import Message, about, mention
from sidebandit.model.problem import Problem
from sidebandit.server.api import replies
from sidebandit.server.api.bodies import NewExperiment, Question, ScenarioParameters
from sidebandit.server.api.routing import EXPERIMENTS, ExperimentName, JsonRoute, experiments_of
from sidebandit.workflows.choices import ScenarioChoice, build_feedback
from sidebandit.workflows.experiment_files import create_experiment
from sidebandit.workflows.experiments import check_database, context_of, experiment_status

router = APIRouter(route_class=JsonRoute)
_MOST_LINKED_ACTIONS = 1_000  # their links grow as the square, so a small request could busy a worker for a minute


class Summary(replies.Reply):
    name: str
    id: str
    """Tells it from an earlier or a later experiment of the name."""
    kind: str
    """A built-in scenario's, "own scenario" or "actions"."""
    actions: int
    features: list[str]
    drift: bool
    window: float | None
    """In seconds. With one, `told` and `pending` are null, since silence is not logged."""
    asked: int
    told: int | None
    pending: int | None
    expired: int
    state: Literal["new", "imported", "waiting", "running"]
    created: float
    """In seconds since 1970, as is `changed`."""
    changed: float


class Summaries(replies.Reply):
    experiments: list[Summary]


@router.get("/healthz")
async def health(request: Request) -> replies.Health:
    """Whether the database answers. It needs no token."""
    await experiments_of(request).names()
    return replies.Health(status="ok")


@router.get(EXPERIMENTS)
async def list_experiments(request: Request) -> replies.Names:
    return replies.Names(experiments=await experiments_of(request).names())


@router.get("/api/summaries")
async def list_summaries(request: Request) -> Summaries:
    """Each experiment's kind and state. None is opened for it."""
    return Summaries(experiments=[Summary(**each._asdict()) for each in await experiments_of(request).summaries()])


@router.post(EXPERIMENTS, status_code=201)
async def create(request: Request, body: NewExperiment) -> replies.Created:
    """A name that is taken gets 409."""
    return await to_thread.run_sync(create_from, request.app.state.settings.database, body)


@router.get(EXPERIMENTS + "/{name}", response_model=replies.Status)
async def status(request: Request, name: ExperimentName, query: Annotated[Question, Query()]) -> Any:
    """Which action is best so far, and whether that is settled: the JSON of `sidebandit experiment status`."""

    def work(experiment: Experiment) -> dict[str, Any]:
        context = context_of(experiment, query.context)
        return experiment_status(experiment, query.tolerance, query.confidence, context).account.document

    return await experiments_of(request).call(name, work)


def check_fits_address(name: str) -> None:
    if name in (".", ".."):
        raise InputError(about("name", f"The name {name!r} cannot stand in an address. Choose another."))


def create_from(database: str, body: NewExperiment, history: SheetFile | None = None) -> replies.Created:
    check_fits_address(body.name)
    levels = "; ".join(map(str, body.levels)) if isinstance(body.levels, list) else body.levels
    parameters = {name: getattr(body, name) for name in ScenarioParameters.model_fields}
    choice = ScenarioChoice(body.scenario, levels, parameters)
    check_database(database)
    problem = _problem(body, choice)
    notes: list[str] = []
    if problem is None and levels is None and history is None:
        raise InputError(Message('Give a scenario\'s `levels`, such as "4:48:4", or `actions`, or a `feedback`.'))
    passed_on = {"policy", "horizon", "seed", "minimize", "features", "drift", "explore", "window"}
    options = body.model_dump(include=passed_on)
    try:
        created = create_experiment(
            database, body.name, choice, history=history, feedback=problem, notify=notes.append, **options
        )
    except InputError:
        if body.name in Experiment.names(database):
            fault = f"The experiment {body.name!r} exists. Use it, or choose another name."
            raise ConflictError(about("name", fault)) from None
        raise
    return replies.Created(**created._asdict(), notes=notes)


def _problem(body: NewExperiment, choice: ScenarioChoice) -> Problem | None:
    if isinstance(body.feedback, ProblemFile):
        refuse_unused(Message("a problem as `feedback`"), actions=body.actions)
        return problem_of(body.feedback)
    if body.actions is not None:
        refuse_unused(mention("actions"), **choice.given)
        if body.feedback not in (None, "bandit") and len(body.actions) > _MOST_LINKED_ACTIONS:
            raise InputError(
                Message(
                    "The feedback {shape!r} takes at most {most:,} `actions` here. Use fewer, or "
                    "create the experiment from Python.",
                    shape=body.feedback,
                    most=_MOST_LINKED_ACTIONS,
                )
            )
        return Problem(None, build_feedback(body.feedback or "bandit", body.actions))
    if body.feedback:
        raise InputError(
            Message("The feedback {shape!r} needs the actions' names. Give them as `actions`.", shape=body.feedback)
        )
    return None
