"""From a user's table to checked rows. Nothing here touches a database."""

import re
from collections import Counter
from datetime import timezone
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, refuse_unused
from sidebandit.estimation.outcomes.foresight import check_rounds
from sidebandit.learning.definition import Definition
from sidebandit.learning.rounds.answers import Reader
from sidebandit.learning.rounds.graphs import check_comparable
from sidebandit.live.events import data_of, graph_of, read_answer
from sidebandit.live.imports.context_columns import read_contexts
from sidebandit.live.imports.exports import exported_rows, open_export
from sidebandit.live.imports.readings import read_readings
from sidebandit.live.imports.rows import Row, Sheet, date_labels
from sidebandit.model.round import as_history
from sidebandit.scenarios import Scenario, Stock
from sidebandit.tables.dates import in_each_order
from sidebandit.tables.groups import By, plain_label
from sidebandit.tables.history import History, Source
from sidebandit.tables.history_file import HistoryFile
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect
from sidebandit.words import printable

_REGULAR = 0.8  # of the days
_ON_THE_QUARTER = re.compile(r".{14}(00|15|30|45):00(?!\.)")


class SheetFile(NamedTuple):
    table: HistoryFile
    played: str | None = None  # without a scenario, the column of the action played
    by: By = None

    def outcomes(self, scenario: Scenario) -> History:
        refuse_unused("a scenario, which has --stocked", played=self.played)
        return self.table.outcomes(scenario, self.by)


def read_sheet(file: SheetFile, definition: Definition) -> Sheet:
    source, column, stocked, dialect, won, second = file.table
    if export := open_export(source, dialect):
        rows = exported_rows(export, definition)
        answers = _checked_again(source, definition, [row.answer for row in rows])
        has_options = any([column, stocked, won, second, file.played, file.by])
        notes = ["This is an exported log, so the options for columns were not used."] if has_options else []
        return Sheet(_name(source), [row._replace(answer=each) for row, each in zip(rows, answers, strict=True)], notes)
    if isinstance(definition.source, Scenario):
        return sheet_of(source, definition, file.outcomes(definition.source), dialect)
    refuse_unused("an experiment without a scenario", column=column, stocked=stocked, won=won, second=second)
    history, played, readings = read_readings(source, definition.source, file.played or "action", file.by, dialect)
    contexts = _contexts(source, definition, history, dialect)
    return _sheet(source, definition, history, _checked(source, definition, history, played, readings, contexts))


def sheet_of(source: Source, definition: Definition, history: History, dialect: Dialect) -> Sheet:
    if definition.scenario and definition.scenario.reveals == "higher":
        history = history._replace(is_clipped=False)  # an outcome above its level is one that was seen
    levels, outcomes = history.as_answers()
    if (
        history.stocked is not None
        and history.is_clipped
        and definition.censorings
        and np.isfinite(history.values).all()
    ):
        levels = definition.censorings[0].levels_exceeded(history.stocked, history.values).tolist()
    contexts = _contexts(source, definition, history, dialect)
    return _sheet(source, definition, history, _checked(source, definition, history, levels, outcomes, contexts))


def _contexts(source: Source, definition: Definition, history: History, dialect: Dialect) -> list[Any] | None:
    if not definition.features:
        return None
    if taken := [name for name in definition.features.names if folded(name) in map(folded, history.columns)]:
        raise InputError(
            f"{_name(source)}: The column {taken[0]!r} would be both a feature and what was seen. Name the outcomes "
            "with --column, or give the feature another name."
        )
    return read_contexts(source, definition.features.names, history, dialect)


def _checked_again(source: Source, definition: Definition, answers: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Another experiment's answers, as this one would have logged them."""
    reader, checked = Reader(definition), []
    for place, answer in enumerate(answers):
        try:
            if graph := graph_of(answer, reader.names):
                check_comparable(graph.seen, graph.sigma, definition.feedback)
            checked.append(data_of(as_history(read_answer(answer, reader)), definition))
        except InputError as error:
            raise InputError(f"{_name(source)}: Answer {place + 1}: {error}") from None
    return checked


def _checked(source: Source, definition: Definition, history: History, *columns: Any) -> list[dict[str, Any]]:
    try:
        rounds = Reader(definition).read_history(*columns)
        check_rounds(definition.censorings, rounds, definition.drift, history.times)
    except InputError as error:
        raise InputError(f"{_name(source)}: {error}") from None
    return [data_of(each, definition) for each in rounds]


def _sheet(source: Source, definition: Definition, history: History, answers: list[dict[str, Any]]) -> Sheet:
    dates, written, groups, notes = _dates(history), _written(history), _groups(history), list(history.notes)
    if len(history.groups) > 1:
        notes.append(
            f"All {len(history.groups):,} groups feed this one experiment, which gives one answer for them all. "
            "If they differ, keep an experiment for each."
        )
    labelled = zip(answers, dates, _instants(history), groups, written, strict=True)
    rows = [Row(answer, date, instant, group, written=text) for answer, date, instant, group, text in labelled]
    if any(written):
        notes.append(f"{history.date_fault} Until then, rows are known by their dates as written.")
    elif history.date_fault:
        notes.append(f"The dates were not used. {history.date_fault}")
    if isinstance(definition.source, Stock):
        notes = _repeated_dates(rows, _name(source)) + notes
    return Sheet(_name(source), rows, notes, None if any(written) else history.date_fault)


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
        return [f"{fault}, and each counts as a round. If they are shops or products, name those columns with --by."]
    raise InputError(
        f"{name}: {fault}, and each would count as a day's sales. If they are different shops or products, name those "
        "columns with --by. If they are single sales, add up each day's rows. If one is a slip, correct it."
    )


def _instants(history: History) -> list[str | None]:
    if history.moments is None:
        return [None] * len(history.rows)
    moments = zip(history.moments.clock.tolist(), history.moments.offset.tolist(), strict=True)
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
