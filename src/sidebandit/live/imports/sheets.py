"""From a user's table to checked rows. Nothing here touches a database."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, refuse_unused
from sidebandit.learning.answers import Reader
from sidebandit.learning.definition import Definition
from sidebandit.live.events import answer_of, data_of
from sidebandit.live.imports.exports import exported_rows, open_export
from sidebandit.live.imports.readings import read_readings
from sidebandit.live.imports.rows import Row, Sheet
from sidebandit.scenarios import Scenario, Stock
from sidebandit.tables.groups import By
from sidebandit.tables.history import History, Source
from sidebandit.tables.history_file import HistoryFile
from sidebandit.words import printable

_FEW_DAYS = 12  # up to here a day can be taken for a month, and values in order say little of which days they are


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
        pairs = [answer_of(row.answer) for row in rows]
        answers = _checked(source, definition, [played for played, _ in pairs], [seen for _, seen in pairs])
        has_options = any([column, stocked, won, second, file.played, file.by])
        notes = ["This is an exported log, so the options for columns were not used."] if has_options else []
        return Sheet(_name(source), [row._replace(answer=each) for row, each in zip(rows, answers, strict=True)], notes)
    if isinstance(definition.source, Scenario):
        return sheet_of(source, definition, file.outcomes(definition.source))
    refuse_unused("an experiment without a scenario", column=column, stocked=stocked, won=won, second=second)
    history, played, readings = read_readings(source, definition.source, file.played or "action", file.by, dialect)
    return _sheet(source, definition, history, _checked(source, definition, played, readings))


def sheet_of(source: Source, definition: Definition, history: History) -> Sheet:
    if definition.scenario and definition.scenario.reveals == "higher":
        history = history._replace(is_clipped=False)  # an outcome above its level is one that was seen
    return _sheet(source, definition, history, _checked(source, definition, *history.as_answers()))


def _checked(source: Source, definition: Definition, *history: Any) -> list[dict[str, Any]]:
    try:
        rounds = Reader(definition).read_history(*history)
    except InputError as error:
        raise InputError(f"{_name(source)}: {error}") from None
    return [data_of(each, definition.feedback.actions) for each in rounds]


def _sheet(source: Source, definition: Definition, history: History, answers: list[dict[str, Any]]) -> Sheet:
    dates, groups, notes = _dates(history), _groups(history), list(history.notes)
    if len(history.groups) > 1:
        notes.append(
            f"All {len(history.groups):,} groups feed this one experiment, which gives one answer for them all. "
            "If they differ, keep an experiment for each."
        )
    if history.date_fault and history.days is not None:
        if len(np.unique(history.days)) <= _FEW_DAYS:
            raise InputError(f"{history.date_fault} Rows are known by their dates, so that each counts once.")
        notes.append(f"The dates were not used. {history.date_fault}")
    if isinstance(definition.source, Stock):
        notes += _check_one_a_day(source, dates, groups)
    return Sheet(_name(source), list(map(Row, answers, dates, groups)), notes)


def _check_one_a_day(source: Source, dates: list[str | None], groups: list[str | None]) -> list[str]:
    """A stock is chosen once a day, so a date that repeats most likely means several shops, or single sales."""
    dated = [(date, group) for date, group in zip(dates, groups, strict=True) if date]
    for (date, group), count in Counter(dated).items():
        if count > 1:
            raise InputError(
                f"{_name(source)}: Dates repeat: {' '.join(filter(None, [date, group]))} has {count:,} rows. Name the "
                "columns that tell them apart with --by, such as the shop; or add up each day's rows."
            )
    if len({(date[:10], group) for date, group in dated}) < len(dated):
        return ["Dates repeat at other times, and each row counts as a round. If they are single sales, add them up."]
    return []


def _dates(history: History) -> list[str | None]:
    if history.times is None:
        return [None] * len(history.rows)
    texts = np.datetime_as_string(history.times, "s").tolist()
    return [None if text == "NaT" else text.removesuffix("T00:00:00").replace("T", " ") for text in texts]


def _groups(history: History) -> list[str | None]:
    """The same whatever the order of the columns, and the case of the letters."""
    groups = np.full(len(history.rows), None, object)
    for label, rows in history.groups.items():
        by_column = sorted(zip(map(str.casefold, history.by), history.keys[label], strict=True))
        groups[rows] = " / ".join(value.casefold() for _, value in by_column)
    return list(groups)


def _name(source: Source) -> str:
    return "a DataFrame" if isinstance(source, pd.DataFrame) else printable(Path(source).name)
