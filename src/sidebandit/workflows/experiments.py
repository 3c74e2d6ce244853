"""Finding a live experiment, telling how it stands, and mending or deleting it."""

from collections.abc import Mapping
from contextlib import closing
from typing import Any, NamedTuple

from sidebandit.errors import InputError, StorageError, listing, unknown
from sidebandit.live import browsing, managing
from sidebandit.live.events import feature_value
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.log import Log
from sidebandit.messages import Message, mention
from sidebandit.report.status import Subject, illustrated, status_account
from sidebandit.workflows.answer import Answer


class CorrectedPrices(NamedTuple):
    name: str
    prices: dict[str, float]
    notes: list[str]


def prepare_database(database: str) -> None:
    """Make the file and the tables, if they are new."""
    Database(database, 60.0, create=True).close()


def check_database(database: str) -> None:
    """For a server: a file that has gone since its start must not be made again, empty."""
    try:
        Database(database, 60.0).close()
    except InputError as error:
        raise StorageError(error) from None


def open_experiment(database: str, name: str | None) -> Experiment:
    if name is None:
        names = Experiment.names(database)
        if len(names) != 1:
            raise InputError(f"Name the experiment after the database. Choose from: {listing(names)}.")
        name = names[0]
    return Experiment.open(database, name)


def summary_of(database: str, name: str) -> browsing.Summary:
    found = {each.name: each for each in browsing.summaries(database)}
    if name not in found:
        raise unknown("experiment", name, found) if found else InputError("The database has no experiments.")
    return found[name]


def correct_prices(experiment: Experiment, prices: Mapping[str, float | None]) -> CorrectedPrices:
    corrected = experiment.correct_prices(**prices)
    scenario = definition_of(experiment).scenario
    warning = scenario.price_warning if scenario else None
    return CorrectedPrices(experiment.name, corrected, [warning] if warning else [])


def delete_experiment(database: str, name: str, id: str | None, events: int | None = None) -> None:
    """As `managing.delete`. It is not opened, so one that needs its author's code can be deleted too."""
    log = Log(Database(database, 60.0), name)
    with closing(log.database):
        with log.transaction(write=False):
            log.find()
        managing.delete(log, id, events)


def context_of(experiment: Experiment, texts: list[str] | None, is_needed: bool = False) -> dict[str, Any] | None:
    """From texts like `name=value`. A feature that is left out is more likely forgotten than missing."""
    features = definition_of(experiment).features if texts or is_needed else None
    if not features:
        if texts:
            raise InputError(
                Message("The experiment has no features. Leave out `context`, or create one with `features`.")
            )
        return None
    context = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not sign or name in context:
            raise InputError(
                mention("context") + f" is {text!r}. Give each feature once, with its value, such as hour=14."
            )
        if name not in features.names:
            raise unknown("feature", name, features.names)
        context[name] = feature_value(value.strip())
    absent = [name for name in features.names if name not in context]
    if absent:
        raise InputError(
            Message(
                "The context lacks {absent}. Set `context={example}`, with nothing after = if the value is missing.",
                absent=listing(absent),
                example=f"{absent[0]}=VALUE",
            )
        )
    return context


def experiment_status(
    experiment: Experiment, tolerance: float, confidence: float, context: dict[str, Any] | None = None
) -> Answer:
    status = experiment.status(tolerance, confidence, context=context)
    definition = definition_of(experiment)
    account = status_account(
        status, experiment.name, Subject(definition.drift, bool(definition.features), context, definition.scenario)
    )
    return Answer(account, lambda: illustrated(account, status, definition.feedback), definition.seed)
