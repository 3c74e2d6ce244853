"""From a user's table to checked rows. Nothing here touches a database."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timezone
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing, refuse_unused
from sidebandit.estimation.context.features import as_features
from sidebandit.estimation.outcomes.informative import check_rounds
from sidebandit.learning.definition import Definition
from sidebandit.learning.rounds.answers import Reader
from sidebandit.learning.rounds.graphs import check_comparable
from sidebandit.live.events import data_of, feature_value, graph_of, read_answer
from sidebandit.live.export import open_export, read_export, refusing_damage
from sidebandit.live.imports.decisions import read_actions, read_rewards
from sidebandit.live.imports.rows import ImportedTable, Row, date_labels, rows_in
from sidebandit.messages import Message, mention
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import Feedback
from sidebandit.model.history import History
from sidebandit.model.round import as_history
from sidebandit.scenarios import Scenario
from sidebandit.tables.dates import in_each_order
from sidebandit.tables.features import read_feature
from sidebandit.tables.groups import By, Grouping
from sidebandit.tables.guessing import guess_role
from sidebandit.tables.history import HistoryFile, history_of, read_history
from sidebandit.tables.labels import plain_label
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect, Source, Table
from sidebandit.tables.titles import ACTION, REWARD
from sidebandit.words import printable

_MOST_BLANK = 0.2  # of the rewards, before an empty cell is suspected of meaning 0
_REGULAR = 0.8  # of the days
_ON_THE_QUARTER = re.compile(r".{14}(00|15|30|45):00(?!\.)")


class SheetFile(NamedTuple):
    table: HistoryFile
    played: str | None = None  # without a scenario, the column of the action played
    by: By = None

    def outcomes(self, scenario: Scenario) -> History:
        refuse_unused(Message("a scenario, which has `stocked`"), played=self.played)
        return read_history(self.table, scenario, self.by)


def read_sheet(file: SheetFile, definition: Definition) -> ImportedTable:
    source, column, stocked, dialect, won, second = file.table
    export = open_export(source, dialect)
    if export:
        has_options = any([column, stocked, won, second, file.played, file.by])
        notes = ["This is an exported log, so the options for columns were not used."] if has_options else []
        return ImportedTable(
            _name(source), _checked_again(source, definition, _exported_rows(export, definition)), notes
        )
    if isinstance(definition.source, Scenario):
        return sheet_of(source, definition, file.outcomes(definition.source), dialect)
    refuse_unused("an experiment without a scenario", stocked=stocked, won=won, second=second)
    history, played, readings = _read_readings(file, definition)
    contexts = _contexts(source, definition, history, dialect)
    return _sheet(source, definition, history, _checked(source, definition, history, played, readings, contexts))


def sheet_of(source: Source, definition: Definition, history: History, dialect: Dialect) -> ImportedTable:
    if definition.scenario and definition.scenario.reveals == "higher":
        history = history._replace(is_clipped=False)  # an outcome above its level is one that was seen
    levels, outcomes = history.as_answers()
    if history.stocked is not None and history.is_clipped and definition.censorings:
        levels = definition.censorings[0].levels_exceeded(history.stocked, history.values).tolist()
    contexts = _contexts(source, definition, history, dialect)
    return _sheet(source, definition, history, _checked(source, definition, history, levels, outcomes, contexts))


def _contexts(source: Source, definition: Definition, history: History, dialect: Dialect) -> list[Any] | None:
    if not definition.features:
        return None
    taken = [name for name in definition.features.names if folded(name) in map(folded, history.columns)]
    if taken:
        raise InputError(
            f"{_name(source)}: The column {taken[0]!r} would be both a feature and what was seen. "
            + Message("Name the outcomes with `column`, or give the feature another name.")
        )
    return _read_contexts(source, definition.features.names, history, dialect)


def _read_contexts(source: Source, names: Sequence[str], history: History, dialect: Dialect) -> list[dict[str, Any]]:
    """A context for each of the history's rounds. An empty cell is a missing value, and loses no round."""
    if isinstance(source, pd.DataFrame) and all(list(source.columns).count(name) == 1 for name in names):
        return source[list(names)].iloc[history.rows - 1].to_dict("records")  # type: ignore[no-any-return]
    table = Table(source, [*history.columns, *names], dialect)
    table.read([], [*history.columns, *names])
    columns = [read_feature(table, name).values(feature_value) for name in names]
    by_row = dict(zip(table.rows.tolist(), zip(*columns, strict=True), strict=True))
    return [dict(zip(names, by_row[row], strict=True)) for row in history.rows.tolist()]


def _checked(source: Source, definition: Definition, history: History, *columns: Any) -> list[dict[str, Any]]:
    try:
        rounds = Reader(definition).read_history(*columns)
        check_rounds(definition.censorings, rounds, definition.drift, history.times)
    except InputError as error:
        raise InputError(f"{_name(source)}: " + str(error)) from None
    return [data_of(each, definition) for each in rounds]


def _sheet(source: Source, definition: Definition, history: History, answers: list[dict[str, Any]]) -> ImportedTable:
    dates = _dates(history)
    written = _written(history)
    groups = _groups(history)
    notes = list(history.notes)
    if len(history.groups) > 1:
        notes.append(
            f"All {len(history.groups):,} groups feed this one experiment, which gives one answer for them all. "
            "If they differ, keep an experiment for each."
        )
    labelled = zip(answers, dates, _instants(history), groups, written, strict=True)
    rows = [Row(answer, date, instant, group, written=text) for answer, date, instant, group, text in labelled]
    if any(written):
        notes.append((history.date_fault or "") + " Until then, rows are known by their dates as written.")
    elif history.date_fault:
        notes.append("The dates were not used. " + history.date_fault)
    if definition.scenario and definition.scenario.is_daily:
        notes = _repeated_dates(rows, _name(source)) + notes
    return ImportedTable(_name(source), rows, notes, None if any(written) else history.date_fault)


def _repeated_dates(rows: list[Row], name: str) -> list[str]:
    """A stock is chosen once a day. More rows are shops or shifts if each day has as many, and else likely sales."""
    counts = Counter((row.day or row.written, row.group) for row in rows if row.when)
    if max(counts.values(), default=1) == 1:
        return []
    [(usual, days)] = Counter(counts.values()).most_common(1)
    is_regular = usual > 1 and days >= max(2, _REGULAR * len(counts))
    times = [(row.instant or row.when, row.group) for row in rows if row.when]
    is_shifts = len(set(times)) == len(times) and all(_ON_THE_QUARTER.match(row.instant or "") for row in rows)
    day, count = counts.most_common(1)[0]
    fault = f"Dates repeat: {' '.join(filter(None, day))} has {count:,} rows"
    if is_regular or is_shifts:
        return [
            fault
            + Message(", and each counts as a round. If they are shops or products, name those columns with `by`.")
        ]
    raise InputError(
        Message(
            "{name}: {fault}, and each would count as a day's sales. If they are different shops or products, name "
            "those columns with `by`. If they are single sales, add up each day's rows. If one is a slip, correct it.",
            name=name,
            fault=fault,
        )
    )


def _instants(history: History) -> list[str | None]:
    if history.clocks is None or history.utc_offsets is None:
        return [None] * len(history.rows)
    moments = zip(history.clocks.tolist(), history.utc_offsets.tolist(), strict=True)
    return [
        clock and clock.replace(tzinfo=None if offset is None else timezone(offset)).isoformat(" ")
        for clock, offset in moments
    ]


def _dates(history: History) -> list[str | None]:
    return [None] * len(history.rows) if history.times is None else date_labels(history.times)


def _written(history: History) -> list[str | None]:
    """The dates' texts, if all that is unclear is the order of day, month and year."""
    texts = [] if history.written_dates is None else history.written_dates.tolist()
    if texts and len(in_each_order(sorted(set(texts) - {""}))) > 1:
        return [text or None for text in texts]
    return [None] * len(history.rows)


def _groups(history: History) -> list[str | None]:
    """The same whatever the order of the columns, and the case of the letters."""
    groups = np.full(len(history.rows), None, object)
    for label, rows in history.groups.items():
        by_column = sorted(zip(map(str.casefold, history.by), history.keys[label], strict=True))
        groups[rows] = " / ".join(plain_label(value) for _, value in by_column)
    return list(groups)


def _name(source: Source) -> str:
    return "a DataFrame" if isinstance(source, pd.DataFrame) else printable(Path(str(source)).name)


def _read_readings(file: SheetFile, definition: Definition) -> tuple[History, list[Name], list[dict[Name, float]]]:
    """Without a scenario: each row's played action, and its reward or the columns that are named after the actions."""
    feedback = definition.feedback
    table = _open_readings(file)
    features = definition.features.names if definition.features else ()
    played = file.played or guess_role(table, ACTION, features, "action", mention("played"))
    others = [name for name in feedback.actions if folded(str(name)) != folded(played)]
    seen = [] if file.table.column else _with_columns(table, others)
    titles = list(map(str, seen)) or [file.table.column or _guess_reward(table, [played, *features], feedback)]
    if folded(played) in map(folded, titles):
        raise table.error(f"The column {played!r} would be both the action and its reward. Name another.")
    grouping = Grouping(table, file.by)
    table.read([played, *grouping.required], [*titles, *grouping.optional])
    table.refuse_merged(titles)
    values = table.numbers(titles, may_be_blank=True) if seen else read_rewards(table, titles[0])[:, None]
    if not seen and not definition.window:  # under a window, silence is 0
        _check_blanks(table, titles[0], values)
    actions = [feedback.actions[position] for position in read_actions(table, played, feedback.actions)]
    answers = []
    for index, (action, row) in enumerate(zip(actions, values.tolist(), strict=True)):
        answers.append(
            {name: value for name, value in zip(seen or [action], row, strict=True) if not math.isnan(value)}
        )
        unseen = answers[-1].keys() - feedback.sees(action).keys()
        if unseen:
            place = table.place(index, min(map(str, unseen)) if seen else titles[0])
            raise InputError(f"{table.path}: {place}, which {str(action)!r} does not see. Leave it empty.")
    return history_of(table, grouping, titles, values), actions, answers


def _open_readings(file: SheetFile) -> Table:
    """The header and the sheet are found by the usual title of the actions, if the table has it."""
    named = [title for title in (file.played, file.table.column) if title]
    if not file.played:
        with suppress(InputError):
            return Table(file.table.path, ["action", *named], file.table.dialect)
    return Table(file.table.path, named, file.table.dialect)


def _guess_reward(table: Table, taken: Sequence[str], feedback: Feedback) -> str:
    try:
        return guess_role(table, REWARD, taken, "reward", mention("column"))
    except InputError as error:
        raise InputError(str(error) + f" Or give a column for each action: {listing(feedback.actions)}.") from None


def _check_blanks(table: Table, title: str, rewards: Floats) -> None:
    """A log that writes only its successes would teach that every action always succeeds."""
    is_blank = np.isnan(rewards[:, 0])
    if is_blank.mean() > _MOST_BLANK and not (rewards == 0).any():
        table.refuse(is_blank, title, ", and no reward is 0. Write 0 where nothing was earned, or delete those rows.")
    table.note(is_blank, "Learnt nothing from", f"no value for {title}")


def _with_columns(table: Table, actions: Sequence[Name]) -> list[Name]:
    """A title's case and spacing are ignored, unless they alone tell two actions apart."""
    alike = Counter(folded(str(name)) for name in actions)
    titles = set(table.header)
    found = [name for name in actions if table.has(str(name))]
    seen = [name for name in found if alike[folded(str(name))] == 1 or str(name) in titles]
    claimed = Counter(folded(str(name)) for name in seen)
    columns = Counter(map(folded, table.header))
    unclear = [name for name in found if alike[folded(str(name))] > 1]
    unclear = [name for name in unclear if columns[folded(str(name))] > claimed[folded(str(name))]]
    if unclear:
        raise InputError(
            f"{table.path}: The titles do not tell the actions {listing(map(repr, unclear))} apart. Spell them "
            "exactly, or add those rounds with observe_many, in Python."
        )
    return seen


def _exported_rows(table: Table, definition: Definition) -> list[Row]:
    """The rounds that count in another experiment's log. Their answers are not yet checked."""
    events = read_export(table, definition.feedback.actions)
    if events[0].kind != "create" or events[-1].number != len(events):
        raise InputError(f"{table.path}: The exported log lacks some events. Export it again, and leave it whole.")
    with refusing_damage(f"{table.path}: The exported log"):
        created = events[0].data
        _check_scenario(table, created["definition"], definition.document())
        rows, duplicates = rows_in(events, created["log"])
        _check_features_and_noise(table, created["definition"], rows, definition)
        # A decision takes over the labels of the row that duplicates it, but for its own origin.
        labels = {duplicates[row.event]: row.labels for row in rows if row.event in duplicates}
        counting = []
        for row in rows:
            if row.event not in duplicates:
                inherited = labels.get(row.asked.decision, {}) if row.asked else {}
                counting.append(Row(row.answer, **(row.labels | inherited))._replace(origin=row.origin))
        return counting


def _checked_again(source: Source, definition: Definition, rows: list[Row]) -> list[Row]:
    """With another experiment's answers as this one would have logged them."""
    reader = Reader(definition)
    checked = []
    for number, row in enumerate(rows, 1):
        answer = {name: part for name, part in row.answer.items() if definition.features or name != "context"}
        try:
            graph = graph_of(answer, reader.names)
            if graph:
                check_comparable(graph.seen, graph.sigma, definition.feedback)
            checked.append(row._replace(answer=data_of(as_history(read_answer(answer, reader)), definition)))
        except InputError as error:
            raise InputError(f"{_name(source)}: Answer {number}: " + str(error)) from None
    return checked


def _check_features_and_noise(table: Table, theirs: dict[str, Any], rows: list[Row], ours: Definition) -> None:
    features = as_features(theirs.get("features"))
    logged = features.names if features else ()
    absent = [name for name in ours.features.names if name not in logged] if ours.features else []
    if absent:
        raise InputError(
            f"{table.path}: The log lacks the features {listing(map(repr, absent))}. Import it into an experiment "
            "without them, or import a table that has a column for each."
        )
    has_own_noise = any("shows" in row.answer for row in rows)
    if has_own_noise and (theirs["feedback"]["sigma"] == "learn") != ours.feedback.learns_noise:
        raise InputError(
            f"{table.path}: Some rounds in the log have their own feedback, and only one of the two experiments "
            "learns its noise. Import it into one that treats noise as it did."
        )


def _check_scenario(table: Table, theirs: dict[str, Any], ours: dict[str, Any]) -> None:
    """The same numbers mean something else in another scenario."""
    there, here = (
        f"the {each['scenario']['kind'] or 'custom'} scenario" if "scenario" in each else "no scenario"
        for each in (theirs, ours)
    )
    if there != here:
        raise InputError(
            f"{table.path}: The log is of an experiment with {there}, but this one has {here}. "
            "Import it into one of its own kind."
        )
