"""From a database or an exported log, and rules as users write them, to what those would have earned."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sidebandit.errors import InputError, refuse_unused
from sidebandit.evaluation.evaluate import Evaluation, evaluation_of
from sidebandit.evaluation.log import read_log
from sidebandit.evaluation.rules import Rule, choices_of, notes_on
from sidebandit.messages import Message
from sidebandit.report.evaluation import evaluation_account
from sidebandit.tables.table import Dialect, Table
from sidebandit.workflows.answer import Answer, Notify
from sidebandit.workflows.experiments import open_experiment

_EXPORTS = (".csv", ".tsv", ".txt", ".xlsx", ".parquet", ".gz")


class Rules(NamedTuple):
    actions: Sequence[str]
    files: Sequence[Path]
    columns: Sequence[str]  # of the exported log


def evaluate_log(
    source: str,
    name: str | None,
    given: Rules,
    dialect: Dialect,
    confidence: float,
    skip_unavailable: bool,
    notify: Notify,
) -> Answer:
    """Among several rules, one that the log cannot judge gets the reason in place of a value."""
    if not any(given):
        raise InputError(Message("Give a rule: `action` to play always the same, `rule` with a table, or `column`."))
    if "://" not in source and source.lower().endswith(_EXPORTS):
        if name is not None:
            raise InputError(f"An exported log holds one experiment. Leave out {name!r}.")
        log = read_log(Path(source), dialect)
        title = Path(source).name
    elif given.columns:
        raise InputError(
            Message("`column` needs an exported log, to which you have added that column. Give that file.")
        )
    else:
        if not given.files:
            refuse_unused("a database", sheet=dialect.sheet, encoding=dialect.encoding, delimiter=dialect.delimiter)
        with open_experiment(source, name) as experiment:
            log = read_log(experiment, dialect)
            title = experiment.name
    rules: dict[str, Rule] = {f"always {action}": action for action in given.actions}
    rules |= {str(path): _rule_table(path, dialect, notify) for path in given.files}
    rules |= {f"column {column}": _rule_column(Path(source), column, dialect) for column in given.columns}
    choices = {label: choices_of(rule, log) for label, rule in rules.items()}  # a faulty rule refuses the call
    found: dict[str, Evaluation | InputError] = {}
    for label, chosen in choices.items():
        try:
            found[label] = evaluation_of(log, None, chosen, confidence, skip_unavailable, notes_on(rules[label], log))
        except InputError as refusal:
            found[label] = refusal
    refusals = [each for each in found.values() if isinstance(each, InputError)]
    if len(refusals) == len(found):
        raise refusals[0]
    account = evaluation_account(found, title, log.definition.sense.minimize)
    return Answer(account, lambda: account)


def _rule_table(path: Path, dialect: Dialect, notify: Notify) -> pd.DataFrame:
    table = Table(path, ["action"], dialect)
    names = [title for title in table.header if title and not title.startswith("Unnamed: ")]
    table.read(["action"], names, names_in=["action", *names], has_totals=False)
    for note in table.notes:
        notify(f"{path}: " + note)
    return _texts(table, names)


def _rule_column(path: Path, column: str, dialect: Dialect) -> pd.DataFrame:
    table = Table(path, ["kind", "decision", column], dialect)
    table.read(["kind"], ["decision", column], names_in=[column], has_totals=False)
    frame = _texts(table, ["kind", "decision", column])
    asks = frame[(frame["kind"] == "ask") & (frame[column] != "")]
    return pd.DataFrame({"decision": asks["decision"], "action": asks[column]})


def _texts(table: Table, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: table.texts(name) for name in names})
