"""From a database or a log in a file, and rules as users write them, to what those would have earned."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from sidebandit.errors import InputError, listing, refuse_unused
from sidebandit.evaluation.evaluate import Evaluation, evaluation_of
from sidebandit.evaluation.log import Log, read_log
from sidebandit.evaluation.rules import Rule, choices_of, notes_on
from sidebandit.evaluation.table_log import LogColumns, TableLog
from sidebandit.files.documents import PathLike
from sidebandit.messages import Message, mention
from sidebandit.report.evaluation import evaluation_account
from sidebandit.tables.table import Dialect, Table
from sidebandit.workflows.answer import Answer, Notify
from sidebandit.workflows.experiments import open_experiment

_TABLES = (".csv", ".tsv", ".txt", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".parquet", ".pq", ".gz", ".zip")


class Rules(NamedTuple):
    actions: Sequence[str]
    files: Sequence[PathLike]
    columns: Sequence[str]  # of the log, each with an action for every decision
    prefixes: Sequence[str] = ()  # each begins the titles of the log's columns that hold a rule's probabilities


class Terms(NamedTuple):
    confidence: float = 0.95
    skip_unavailable: bool = False
    minimize: bool = False  # for a table of decisions; an experiment knows


def evaluate_log(
    source: str, name: str | None, given: Rules, columns: LogColumns, dialect: Dialect, terms: Terms, notify: Notify
) -> Answer:
    """`source` is a database or a file."""
    if "://" not in source and source.lower().endswith(_TABLES):
        if name is not None:
            raise InputError(f"A file holds one log. Leave out {name!r}.")
        return evaluate_file(Path(source), given, columns, dialect, terms, notify)
    _check_given(given)
    if given.columns or given.prefixes:
        field = mention("column" if given.columns else "probabilities")
        raise InputError(field + " needs an exported log, to which you have added that column. Give that file.")
    if not given.files:
        refuse_unused("a database", sheet=dialect.sheet, encoding=dialect.encoding, delimiter=dialect.delimiter)
    with open_experiment(source, name) as experiment:
        log = read_log(experiment, dialect, columns)
        title = experiment.name
    return _judged(log, title, _stated(given, dialect, notify), terms)


def evaluate_file(
    path: PathLike, given: Rules, columns: LogColumns, dialect: Dialect, terms: Terms, notify: Notify
) -> Answer:
    """An exported log, or anyone's table of decisions."""
    _check_given(given)
    features = [each.strip() for text in columns.features for each in text.split(",") if each.strip()]
    log = read_log(path, dialect, columns._replace(features=features))
    rules = _stated(given, dialect, notify)
    rules |= {f"column {column}": _rule_column(path, log, column, dialect) for column in given.columns}
    rules |= {f"columns {prefix}…": _rule_columns(path, log, prefix, dialect) for prefix in given.prefixes}
    return _judged(log, Path(str(path)).name, rules, terms)


def _check_given(given: Rules) -> None:
    if not any(given):
        raise InputError(
            Message("Give a rule: `action` to play always the same, `rule` with a table, `column` or `probabilities`.")
        )


def _stated(given: Rules, dialect: Dialect, notify: Notify) -> dict[str, Rule]:
    rules: dict[str, Rule] = {f"always {action}": action for action in given.actions}
    return rules | {str(path): _rule_table(path, dialect, notify) for path in given.files}


def _judged(log: Log, title: str, rules: dict[str, Rule], terms: Terms) -> Answer:
    """Among several rules, one that the log cannot judge gets the reason in place of a value."""
    minimize = terms.minimize
    if not isinstance(log, TableLog):
        refuse_unused("an experiment's own log", minimize=minimize)
        minimize = log.definition.sense.minimize
    choices = {label: choices_of(rule, log) for label, rule in rules.items()}  # a faulty rule refuses the call
    found: dict[str, Evaluation | InputError] = {}
    for label, chosen in choices.items():
        try:
            notes = notes_on(rules[label], log)
            found[label] = evaluation_of(log, None, chosen, terms.confidence, terms.skip_unavailable, notes)
        except InputError as refusal:
            found[label] = refusal
    refusals = [each for each in found.values() if isinstance(each, InputError)]
    if len(refusals) == len(found):
        raise refusals[0]
    account = evaluation_account(found, title, minimize)
    return Answer(account, lambda: account)


def _rule_table(path: PathLike, dialect: Dialect, notify: Notify) -> pd.DataFrame:
    table = _open_rule(path, dialect)
    names = [title for title in table.header if title and not title.startswith("Unnamed: ")]
    required = ["action"] if table.has("action") else []
    table.read(required, names, names_in=[*required, *names], has_totals=False)
    for note in table.notes:
        notify(f"{path}: " + note)
    return _texts(table, names)


def _open_rule(path: PathLike, dialect: Dialect) -> Table:
    """One that gives probabilities has no column of actions by which to find its header."""
    with suppress(InputError):
        return Table(path, ["action"], dialect)
    return Table(path, [], dialect)


def _rule_columns(path: PathLike, log: Log, prefix: str, dialect: Dialect) -> pd.DataFrame:
    table = log.table if isinstance(log, TableLog) else Table(path, ["kind", "decision"], dialect)
    titles = [title for title in table.header if title.startswith(prefix) and title != prefix]
    if not titles:
        examples = listing((f"{prefix}{name}" for name in log.names.names), 3)
        raise table.error("No column fits " + mention("probabilities") + f". Give one for each action: {examples}.")
    names = [title.removeprefix(prefix) for title in titles]
    if isinstance(log, TableLog):
        return pd.DataFrame(log.numbers(titles), columns=names)
    table.read(["kind"], ["decision", *titles], has_totals=False)
    frame = pd.DataFrame(table.numbers(titles, may_be_blank=True), columns=names)
    is_given = table.where("kind", "ask".__eq__) & frame.notna().any(axis=1)
    return frame.assign(decision=table.texts("decision"))[is_given]


def _rule_column(path: PathLike, log: Log, column: str, dialect: Dialect) -> pd.DataFrame:
    if isinstance(log, TableLog):
        return pd.DataFrame({"action": log.texts(column)})
    table = Table(path, ["kind", "decision", column], dialect)
    table.read(["kind"], ["decision", column], names_in=[column], has_totals=False)
    frame = _texts(table, ["kind", "decision", column])
    asks = frame[(frame["kind"] == "ask") & (frame[column] != "")]
    return pd.DataFrame({"decision": asks["decision"], "action": asks[column]})


def _texts(table: Table, names: list[str]) -> pd.DataFrame:
    return pd.DataFrame({name: table.texts(name) for name in names})
