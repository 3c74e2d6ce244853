"""Finding a live experiment, and telling how it stands."""

from typing import Any

from sidebandit.errors import InputError, StorageError, listing, unknown
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.live.imports.contexts import value_of
from sidebandit.live.storage.database import Database
from sidebandit.report.account import Account
from sidebandit.report.status import Scope, status_account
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
    if name is None and len(names := Experiment.names(database)) != 1:
        raise InputError(f"Name the experiment after the database. Choose from: {listing(names)}.")
    return Experiment.open(database, names[0] if name is None else name)


def context_of(experiment: Experiment, texts: list[str] | None, is_needed: bool = False) -> dict[str, Any] | None:
    """From each `--context name=value`. A feature that is left out is more likely forgotten than missing."""
    features = definition_of(experiment).features if texts or is_needed else None
    if not features:
        if texts:
            raise InputError("The experiment has no features. Leave out --context, or create one with --features.")
        return None
    context = {}
    for text in texts or ():
        name, sign, value = text.partition("=")
        if not sign or name in context:
            raise InputError(f"--context {text}: give each feature once, with its value, such as hour=14.")
        if name not in features.names:
            raise unknown("feature", name, features.names)
        context[name] = value_of(value.strip())
    if absent := [name for name in features.names if name not in context]:
        raise InputError(
            f"The context lacks {listing(absent)}. Give --context {absent[0]}=VALUE, with nothing after = if the "
            "value is missing."
        )
    return context


def experiment_status(
    experiment: Experiment, tolerance: float, confidence: float, context: dict[str, Any] | None = None
) -> Answer:
    status, definition = experiment.status(tolerance, confidence, context=context), definition_of(experiment)
    account = status_account(
        status, experiment.name, Scope(definition.drift, bool(definition.features), context, definition.scenario)
    )

    def illustrated() -> Account:
        from sidebandit.report import status_charts

        return status_charts.illustrated(account, status, definition.feedback)

    return Answer(account, illustrated, definition.seed)
