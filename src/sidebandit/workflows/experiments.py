"""Finding a live experiment, and telling how it stands."""

from sidebandit.errors import InputError, listing
from sidebandit.live.experiment import Experiment, definition_of
from sidebandit.report.account import Account
from sidebandit.report.status import status_account
from sidebandit.workflows.answer import Answer


def open_experiment(database: str, name: str | None) -> Experiment:
    if name is None and len(names := Experiment.names(database)) != 1:
        raise InputError(f"Name the experiment after the database. Choose from: {listing(names)}.")
    return Experiment.open(database, names[0] if name is None else name)


def experiment_status(experiment: Experiment, tolerance: float, confidence: float) -> Answer:
    status, definition = experiment.status(tolerance, confidence), definition_of(experiment)
    account = status_account(status, experiment.name)

    def illustrated() -> Account:
        from sidebandit.report import status_charts

        return status_charts.illustrated(account, status, definition.feedback)

    return Answer(account, illustrated, definition.seed)
