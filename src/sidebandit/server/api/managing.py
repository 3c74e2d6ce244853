"""Renaming an experiment, correcting its prices and deleting it."""

from typing import Annotated

from anyio import to_thread
from fastapi import APIRouter, Query, Request

from sidebandit.live.experiment import Experiment
from sidebandit.server import background
from sidebandit.server.api.bodies import RequestBody, ScenarioParameters
from sidebandit.server.api.experiments import check_fits_address
from sidebandit.server.api.replies import Note, Reply
from sidebandit.server.api.routing import EXPERIMENTS, ExperimentName, JsonRoute, experiments_of
from sidebandit.server.api.sheets import database_with
from sidebandit.server.opened import check_is_among
from sidebandit.workflows.experiments import CorrectedPrices, correct_prices, delete_experiment

router = APIRouter(prefix=EXPERIMENTS + "/{name}", route_class=JsonRoute)


class NewName(RequestBody):
    name: str


class Named(Reply):
    name: str


class Prices(Named):
    prices: dict[str, float]
    """All the scenario's parameters, as they are now."""
    notes: list[Note]


@router.post("/rename")
async def rename(request: Request, name: ExperimentName, body: NewName) -> Named:
    """A name that is taken gets 409. The earlier name then gets 404."""
    check_fits_address(body.name)
    await experiments_of(request).call(name, lambda experiment: experiment.rename(body.name))
    return Named(name=body.name)


@router.post("/prices")
async def prices(request: Request, name: ExperimentName, body: ScenarioParameters) -> Prices:
    """Value every round, past and future, at other prices. Those that are left out stay."""
    corrected = await background.run(_correct, await database_with(request, name), name, dict(body))
    return Prices(**corrected._asdict())


@router.delete("")
async def delete(
    request: Request,
    name: ExperimentName,
    id: Annotated[str | None, Query(description="From the list. If the name is another's by now, 409.")] = None,
) -> Named:
    """Remove it and its log for good. To keep the log, export it first."""
    check_is_among(name, await experiments_of(request).names())
    await to_thread.run_sync(delete_experiment, request.app.state.settings.database, name, id)
    return Named(name=name)


def _correct(database: str, name: str, prices: dict[str, float | None]) -> CorrectedPrices:
    with Experiment.open(database, name) as experiment:
        return correct_prices(experiment, prices)
