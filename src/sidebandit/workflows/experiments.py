"""Finding a live experiment, and telling how it stands."""

from typing import Any

from sidebandit.errors import InputError, StorageError, listing, unknown
from sidebandit.live.events import feature_value
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.live.storage.database import Database
from sidebandit.messages import Message, mention
from sidebandit.report.status import Subject, illustrated, status_account
from sidebandit.workflows.answer import Answer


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
