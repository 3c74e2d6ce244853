"""Asking and telling, one decision at a time or in batches."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from fastapi import APIRouter, Request

from sidebandit.errors import ConflictError, InputError, refuse_unused
from sidebandit.files.problems import problem_of
from sidebandit.learning.definition import Definition
from sidebandit.live.experiment import Experiment, events_of, together
from sidebandit.live.storage.log import Event
from sidebandit.messages import Message, mention
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.description import split_outcome
from sidebandit.server.api import bodies
from sidebandit.server.api.groups import Groups
from sidebandit.server.api.replies import AllRecorded, Decision, Decisions, Recorded
from sidebandit.server.api.routing import EXPERIMENTS, ExperimentName, JsonRoute, experiments_of
from sidebandit.workflows.telling import Happened

router = APIRouter(prefix=EXPERIMENTS + "/{name}", route_class=JsonRoute)
_UNANSWERED = ("expire", "withdraw")


@router.post("/decisions")
async def ask(request: Request, name: ExperimentName, body: bodies.Ask | None = None) -> Decision:
    """What to do next. With a `key`, a retry gets the same decision."""
    asked = body or bodies.Ask()
    [decision] = await _groups_of(request).commit(name, lambda experiment, _: _ask(experiment, asked, 1))
    return decision


@router.put("/decisions/{id}", response_model_exclude_none=True)
async def tell(request: Request, name: ExperimentName, id: int, body: bodies.Tell) -> Recorded:
    """What happened. The same answer again counts once; another gets 409, unless it is a correction."""

    def work(experiment: Experiment, definition: Definition) -> Recorded:
        return _tell(experiment, definition.scenario, id, body, body.correct, body.withdraw)

    def alone(experiment: Experiment) -> Recorded:
        with together(experiment) as definition:
            return work(experiment, definition)

    if body.correct or body.withdraw:
        return await experiments_of(request).call(name, alone)
    return await _groups_of(request).commit(name, work)


@router.post("/asks")
async def ask_batch(request: Request, name: ExperimentName, body: bodies.Asks) -> Decisions:
    """Several decisions, in order, all or nothing."""
    if body.asks is None:
        decisions = await experiments_of(request).call(name, lambda experiment: _ask(experiment, body, body.count))
        return Decisions(decisions=decisions)
    others = sorted(body.model_fields_set - {"asks"})
    if others:
        raise InputError(mention(others[0]) + Message(" has no use beside `asks`. Give it in each entry."))
    asks = body.asks
    count = sum(each.count for each in asks)
    if count > bodies.MOST_IN_BATCH:
        raise InputError(f"That is {count:,} decisions; the limit is {bodies.MOST_IN_BATCH:,}. Ask for fewer at once.")

    def work(experiment: Experiment) -> Decisions:
        decisions = []
        with together(experiment):
            for place, each in enumerate(asks):
                with _naming(f"asks[{place}]"):
                    decisions += _ask(experiment, each, each.count)
        return Decisions(decisions=decisions)

    return await experiments_of(request).call(name, work)


@router.post("/tells", response_model_exclude_none=True)
async def tell_batch(request: Request, name: ExperimentName, body: bodies.Tells) -> AllRecorded:
    """Several answers, all or nothing. Corrections go one at a time, since each reads the log again."""

    def work(experiment: Experiment) -> AllRecorded:
        recorded = []
        with together(experiment) as definition:
            for place, each in enumerate(body.tells):
                with _naming(f"tells[{place}]"):
                    recorded.append(_tell(experiment, definition.scenario, each.id, each))
        return AllRecorded(decisions=recorded)

    return await experiments_of(request).call(name, work)


@router.post("/expire")
async def expire(request: Request, name: ExperimentName, body: bodies.Expiry) -> Decisions:
    """Give up on old pending decisions. An answer that comes after all still counts."""
    expired = await experiments_of(request).call(name, lambda experiment: experiment.expire(older_than=body.older_than))
    return Decisions(decisions=[Decision(**each._asdict()) for each in expired])


def as_recorded(events: list[Event], scenario: Scenario | None) -> Recorded:
    """From a decision's events."""
    ask = events[0]
    told = _as_told(events[-1], scenario)
    return Recorded(id=ask.decision or 0, action=ask.data["action"], date=ask.data.get("date"), **told)


def _groups_of(request: Request) -> Groups:
    groups: Groups = request.app.state.groups
    return groups


@contextmanager
def _naming(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(mention(place) + ": " + str(error)) from None


def _ask(experiment: Experiment, body: bodies.Ask, count: int) -> list[Decision]:
    graph = problem_of(body.feedback).feedback if body.feedback else None
    decisions = experiment.ask_many(
        count, body.available, key=body.key, context=body.context, feedback=graph, date=body.date
    )
    return [Decision(**each._asdict()) for each in decisions]


def _tell(
    experiment: Experiment,
    scenario: Scenario | None,
    id: int,
    body: bodies.AnswerBody,
    correct: bool = False,
    withdraw: bool = False,
) -> Recorded:
    """Inside `together`, so that a refusal takes back what was told."""
    has_outcome = body.outcome is not None or body.cut_off
    answers = sum([body.readings is not None, has_outcome, body.won, body.lost])
    ways = answers + body.expire + withdraw
    if ways > 1 or not (ways or body.date is not None):
        raise InputError(
            Message("Give one of `readings`, `outcome`, `cut_off`, `won`, `lost`, `expire` and `withdraw`.")
        )
    if answers:
        answer = _answer(body, scenario)
        experiment.tell(id, answer, played=body.played, correct=correct, sigma=body.sigma, date=body.date)
    else:
        instead = mention("expire") if body.expire else "no answer"
        refuse_unused(instead, second=body.second, sigma=body.sigma, played=body.played, correct=correct)
        if body.expire:
            experiment.expire(id)
        if withdraw:
            experiment.withdraw(id)
        if body.date is not None:
            experiment.set_date(id, body.date)
    events = events_of(experiment, id)
    if body.expire and events[-1].kind not in _UNANSWERED:
        raise ConflictError(
            Message("Decision {id} has an answer, so it cannot expire. Use `correct`, or `withdraw`.", id=id)
        )
    played = events[-1].data.get("played")
    if body.cut_off and body.outcome not in (None, played):
        raise InputError(
            Message(
                "What is cut off shows only its level, {played}, not {outcome:g}. Leave out `outcome` or `cut_off`, "
                "or give the real level as `played`.",
                played=played,
                outcome=body.outcome,
            )
        )
    return as_recorded(events, scenario)


def _answer(body: bodies.AnswerBody, scenario: Scenario | None) -> Any:
    if scenario is None:
        if body.readings is None or body.second is not None:
            raise InputError(
                Message('This experiment has no scenario. Give just the `readings` by action: {{"north": 0.7}}.')
            )
        return body.readings
    if body.readings is not None:
        raise InputError(
            Message("In a scenario, the readings follow from the outcome. Give `outcome`, such as the sales.")
        )
    happened = Happened(None if body.cut_off else body.outcome, body.cut_off, body.won, body.lost, body.second)
    happened.check()
    return happened.answer(scenario)


def _as_told(event: Event, scenario: Scenario | None) -> dict[str, Any]:
    """JSON has no infinity, so an outcome that was not seen is put as it is told."""
    if event.kind == "ask":
        return {}
    if event.kind in _UNANSWERED:
        return {"expired": True}
    played = event.data["played"]
    told = {"played": int(played) if scenario and played % 1 == 0 else played}
    if scenario is None:
        return told | {"readings": {str(action): value for action, value in event.data["readings"]}}
    outcome, others = split_outcome(event.data["outcome"])
    if others:
        told["second"] = others[0]
    return told | ({"outcome": outcome} if math.isfinite(outcome) else {scenario.answers.way_of(outcome).field: True})
