"""A history and its features that are given in Python as values, where there is no table to read."""

from collections.abc import Mapping, Sized
from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, shown
from sidebandit.model.alignment import aligned
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import Feedback
from sidebandit.scenarios import Scenario
from sidebandit.simulation.replay import checked_numbers, payoff_columns
from sidebandit.tables.history import History

Columns = dict[str, list[Any]]


def named_and_given(features: Any, history: Any) -> tuple[list[str] | None, Columns]:
    """Features are either names of the history's columns, or values with a row per round."""
    if features is None or (isinstance(features, list | tuple) and not features):
        return None, {}
    names = [features] if isinstance(features, str) else features
    is_table = isinstance(history, pd.DataFrame | pd.Series)
    if isinstance(names, list | tuple | pd.Index) and all(isinstance(name, str) for name in names):
        could_be_values = isinstance(history, Sized) and len(names) == len(history)
        if not could_be_values or (isinstance(history, pd.DataFrame) and set(names) <= set(history.columns)):
            if not is_table:
                raise InputError("history has no columns to name. Give a DataFrame, or the features' values.")
            return list(names), {}
    return None, _columns(aligned(features, history, "features", "history"), history)


def as_history(history: Any, source: Scenario | Feedback, stocked: Any, features: Columns) -> History:
    if isinstance(source, Scenario):
        values = checked_numbers(history, "history", may_be_infinite=True)
    elif stocked is not None:
        raise InputError("stocked needs a scenario. A table of payoffs must be complete.")
    else:
        values = payoff_columns(history, source, "history")
    levels = None if stocked is None else per_round(stocked, len(values))
    return History.of_values(values, levels)._replace(features=features)


def per_round(stocked: Any, rounds: int) -> Floats:
    if (levels := as_floats(stocked, "stocked")).shape not in ((), (rounds,)):
        raise InputError(f"stocked has the shape {levels.shape}, for {rounds:,} rounds. Give one number a round.")
    return np.broadcast_to(levels, rounds)


def _columns(features: Any, history: Any) -> Columns:
    try:
        frame = pd.DataFrame(dict(features) if isinstance(features, Mapping) else features)
    except (TypeError, ValueError):
        raise InputError(
            f"features is {shown(features)}. Give names of columns, or values with a row per round."
        ) from None
    if not isinstance(history, Sized) or len(frame) != len(history) or not frame.columns.is_unique:
        raise InputError(f"features has {len(frame):,} rows. Give one for each round, and no column twice.")
    return {str(title): column.tolist() for title, column in frame.items()}
