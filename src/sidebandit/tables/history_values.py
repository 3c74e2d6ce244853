"""From what Python's users give as a history to a `History`. A DataFrame is read as a file is, if it needs reading."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, shown
from sidebandit.model.alignment import aligned
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import Feedback
from sidebandit.model.history import History, checked_numbers, payoff_columns
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.scenario import outcome_shape
from sidebandit.tables.history import HistoryFile, read_history
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect

_LEVEL = "level in force"  # the title of a column for `stocked`, when that is given as values


def as_history(
    history: Any,
    source: Scenario | Feedback,
    *,
    stocked: Any = None,
    column: Any = None,
    by: Any = None,
    won: Any = None,
    second: Any = None,
    date_column: Any = None,
    features: Any = None,
    drift: bool = False,
) -> History:
    """The arguments are those of `replay`. With features or drift the rounds' order counts, so dates are looked for."""
    stocked = aligned(stocked, history, "stocked", "history")
    feature_titles, feature_values = _titles_or_values(features, history)
    titles = [column, by, won, second, date_column, feature_titles]
    names_columns = isinstance(stocked, str) or any(title is not None for title in titles)
    needs_dates = (drift or bool(feature_values)) and _may_have_dates(history)
    if not (names_columns or needs_dates or _needs_reading(history, source)):
        return _from_values(history, source, stocked)._replace(features=feature_values)

    frame = _as_frame(history)
    if stocked is not None and not isinstance(stocked, str):
        frame = frame.assign(**{_LEVEL: _per_round(stocked, len(frame))})
        stocked = _LEVEL
    if isinstance(history, pd.Series) and column is None and isinstance(source, Scenario):
        column = _title_of(history)
    dialect = Dialect(date_column=as_title(date_column))
    file = HistoryFile(frame, as_title(column), stocked, dialect, as_title(won), as_title(second))
    read = read_history(file, source, _group_titles(by), feature_titles)
    kept = {name: [values[row - 1] for row in read.rows] for name, values in feature_values.items()}
    return read._replace(features=read.features or kept, keys=_keys_as_held(frame, read))


def _needs_reading(history: Any, source: Scenario | Feedback) -> bool:
    """A frame with just a column of numbers for each number of an outcome is a list of outcomes."""
    if not isinstance(history, pd.DataFrame) or not isinstance(source, Scenario):
        return False
    if history.shape[1] == 1:
        return bool(history.isna().any(axis=None))  # reading skips the gaps
    shape = outcome_shape(source)
    if shape and not source.answers.second:
        return False  # the reader knows no such outcome
    return bool(history.shape[1:] != shape or _has_other_than_numbers(history))


def _may_have_dates(history: Any) -> bool:
    if isinstance(history, pd.DataFrame) and _has_other_than_numbers(history):
        return True
    return isinstance(getattr(history, "index", None), pd.DatetimeIndex)


def _has_other_than_numbers(frame: pd.DataFrame) -> bool:
    return bool(frame.select_dtypes("number").shape != frame.shape)


def _from_values(history: Any, source: Scenario | Feedback, stocked: Any) -> History:
    if isinstance(source, Feedback):
        if stocked is not None:
            raise InputError("stocked needs a scenario. A table of payoffs must be complete.")
        return History.of_values(payoff_columns(history, source, "history"))
    if isinstance(history, pd.DataFrame) and history.shape[1] == 1:
        history = history.iloc[:, 0]
    outcomes = checked_numbers(history, "history", may_be_infinite=True)
    if stocked is None:
        return History.of_values(outcomes)
    return History.of_values(
        outcomes, checked_numbers(_per_round(stocked, len(outcomes)), "stocked", may_be_infinite=True)
    )


def _per_round(stocked: Any, rounds: int) -> Floats:
    levels = as_floats(stocked, "stocked")
    if levels.shape not in ((), (rounds,)):
        raise InputError(f"stocked has the shape {levels.shape}, for {rounds:,} rounds. Give one number a round.")
    return np.broadcast_to(levels, rounds)


def _titles_or_values(features: Any, history: Any) -> tuple[list[str] | None, dict[str, list[Any]]]:
    """Features are either titles of the history's columns, or values with a row per round."""
    if features is None or (isinstance(features, list | tuple) and not features):
        return None, {}
    texts = [features] if isinstance(features, str) else features
    if isinstance(texts, list | tuple | pd.Index) and all(isinstance(text, str) for text in texts):
        could_be_values = isinstance(history, Sized) and len(texts) == len(history)
        are_columns = isinstance(history, pd.DataFrame) and set(texts) <= set(history.columns)
        if are_columns or not could_be_values:
            if not isinstance(history, pd.DataFrame | pd.Series):
                raise InputError("history has no columns to name. Give a DataFrame, or the features' values.")
            return list(texts), {}
    return None, _feature_values(aligned(features, history, "features", "history"), history)


def _feature_values(features: Any, history: Any) -> dict[str, list[Any]]:
    try:
        frame = pd.DataFrame(dict(features) if isinstance(features, Mapping) else features)
    except (TypeError, ValueError):
        raise InputError(
            f"features is {shown(features)}. Give names of columns, or values with a row per round."
        ) from None
    if not isinstance(history, Sized) or len(frame) != len(history) or not frame.columns.is_unique:
        raise InputError(f"features has {len(frame):,} rows. Give one for each round, and no column twice.")
    return {str(title): column.tolist() for title, column in frame.items()}


def _as_frame(history: Any) -> pd.DataFrame:
    """An index with names or dates becomes columns, so that rows can be grouped by it."""
    frame = history.to_frame(_title_of(history)) if isinstance(history, pd.Series) else history
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"history is a {type(history).__name__}, which has no columns to name. Give a DataFrame.")
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def _title_of(series: Any) -> str:
    return "outcome" if series.name is None else str(series.name)


def as_title(name: object) -> str | None:
    if name is not None and not isinstance(name, str | int | np.integer):
        raise InputError(f"{shown(name)} is not a column's name. Put the values in the DataFrame, and name them.")
    return None if name is None else str(name)


def _group_titles(by: Any) -> list[str]:
    if by is None:
        return []
    names = by if isinstance(by, list | tuple) else [by]
    if not names:
        raise InputError("by is empty. Give a column's name, or leave it out.")
    return [str(as_title(name)) for name in names]


def _keys_as_held(frame: pd.DataFrame, history: History) -> dict[str, tuple[Any, ...]]:
    """Each group's values as the frame holds them, such as the number 7 and not the text."""
    places = {folded(str(title)): place for place, title in enumerate(frame.columns)}

    def held(row: int, title: str, text: str) -> Any:
        if folded(title) not in places:  # a weekday or a month
            return text
        value = frame.iat[row, places[folded(title)]]
        return value.item() if isinstance(value, np.generic) else value

    keys = {}
    for label, rounds in history.groups.items():
        row = history.rows[rounds[0]] - 1
        keys[label] = tuple(held(row, *pair) for pair in zip(history.by, history.keys[label], strict=True))
    return keys
