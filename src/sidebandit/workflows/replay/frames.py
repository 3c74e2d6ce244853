"""`replay` for Python: it takes arrays, and reads a DataFrame as the command line reads a file."""

import warnings
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, flag, for_python, listing, refuse_unused, shown
from sidebandit.model.alignment import aligned
from sidebandit.model.arrays import as_floats
from sidebandit.model.feedback import Feedback
from sidebandit.model.problem import as_feedback
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.scenarios import Reserve, Scenario
from sidebandit.scenarios.scenario import checked_outcomes, outcome_shape
from sidebandit.simulation import replay as simulation
from sidebandit.simulation.results import Results
from sidebandit.simulation.runner import Progress
from sidebandit.tables.history import History, read_payoffs
from sidebandit.tables.history_file import HistoryFile
from sidebandit.tables.layout import folded
from sidebandit.tables.table import Dialect
from sidebandit.workflows.levels import with_levels_for
from sidebandit.workflows.replay.arrays import as_history, named_and_given, per_round
from sidebandit.workflows.replay.cautions import doubts, findings_of, missed_targets, movement, remarks
from sidebandit.workflows.replay.files import check_options
from sidebandit.workflows.replay.order import source_for
from sidebandit.workflows.replay.refusals import check_days, check_far_outcomes, check_foresight, check_prices
from sidebandit.workflows.replay.tracked import replay_groups

_LEVEL = "level in force"  # the title of a column for `stocked`, when that is given as values


def replay(
    history: ArrayLike,
    scenario: Scenario | Feedback,
    policies: Policies = "ids",
    horizon: int | None = None,
    runs: int | None = None,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    stocked: ArrayLike | None = None,
    sigma: str = "learn",
    minimize: bool = False,
    progress: Progress | None = None,
    column: str | None = None,
    by: str | Sequence[str] | None = None,
    won: str | None = None,
    second: str | None = None,
    date_column: str | None = None,
    features: Sequence[str] | ArrayLike | None = None,
    drift: bool = False,
) -> Any:
    """As `simulate`, but each round draws a past round and reveals only what the played action would have seen.

    With `features` or `drift`, each run is instead a `Learner` that goes once through the history, in the order of its
    dates or else of its rows. Each policy then also runs without the option, as "ids without drift", and regret is
    against the best fixed action in hindsight: see `Results.mean_payoffs`.

    What the command line would note of a table, such as skipped rows, is a `UserWarning` here.

    Args:
        history: With a scenario, a list of outcomes or a DataFrame with a row per round. Otherwise a column of
            payoffs per action; by name in a frame.
        scenario: A scenario, a `Feedback` or a NetworkX graph. A scenario without levels gets them from the history.
        policies: As in `simulate`.
        horizon: The rounds in each run; by default the length of the history, up to 10,000 unless it is in order.
        runs: The runs of each policy. By default 200 or, in order, 1 to 10: about 20,000 rounds in all.
        seed: The same seed gives the same results.
        jobs: The most threads to use; None for one per core. Runs in order use one.
        stocked: The level that was in force in each round, if it cut the outcomes off: the values, or a column's
            name. A Series is paired with the history by its index.
        sigma: What the policies know of the noise: "learn", "table" (taken from the whole history) or "known"
            (the feedback's own).
        minimize: The payoffs are costs.
        progress: Called now and then with the share that is done.
        column: The column of outcomes, unless only one can be.
        by: A column, "weekday" or "month", or a list of those, to replay each group by itself.
        won: For a bid or a reserve, the column that says won or lost, or sold or not.
        second: For a reserve, the column of the second-highest bid.
        date_column: The column of dates, if there are several.
        features: What is known before each round: names of columns, or "weekday", "month" or "hour" of the dates; or
            the values themselves, with a row per round.
        drift: The learners allow for means that move.

    Returns:
        Each policy's runs, and each action's mean in the history. With `by`, a dict of those from each group's
        value, or from its tuple of values for several columns.

    >>> from sidebandit.scenarios import Stock
    >>> replay([3, 4, 4, 4], Stock([2, 4, 6], price=1, cost=0.5), stocked=[4, 4, 4, 4]).means.tolist()
    [1.0, 1.75, nan]
    >>> sales = pd.DataFrame({"item": ["roll", "cake", "roll", "cake"], "sold": [200, 3, 231, 2]})
    >>> found = replay(sales, Stock(price=1, cost=0.4), column="sold", by="item")
    >>> found["roll"].best, found["cake"].best
    (231, 3)
    """
    options: dict[str, Any] = {"horizon": horizon, "runs": runs, "seed": seed, "jobs": jobs}
    options |= {"sigma": sigma, "minimize": minimize}
    check_prices(scenario)
    chosen, stocked = labelled(policies), aligned(stocked, history, "stocked", "history")
    run: Callable[..., Results] = partial(simulation.replay, policies=chosen, **options)
    named, given = named_and_given(features, history)
    is_in_order = flag(drift, "drift") or bool(named or given)
    names = [column, by, won, second, date_column, named, stocked if isinstance(stocked, str) else None]
    if all(name is None for name in names) and not (is_in_order and _may_have_dates(history)):
        if isinstance(scenario, Scenario) and isinstance(history, pd.DataFrame) and history.shape[1] == 1:
            history = history if history.isna().any(axis=None) else history.iloc[:, 0]  # reading skips the gaps
        if is_in_order and not _needs_reading(history, scenario):
            source = _as_source(scenario)
            check_options(source, chosen, **options)
            past = as_history(history, source, stocked, given)
            found = _in_order(past, source, chosen, drift, progress, **options)
            _warn(past.notes)
            return found[""]
        if not is_in_order and not _needs_reading(history, scenario):
            results = run(history, _levelled(scenario, history, stocked), stocked=stocked, progress=progress)
            source, findings = _as_source(scenario), findings_of({"": results})
            past = as_history(history, source, stocked, {})
            with _in_pythons_words():
                check_foresight(source, past, minimize)
                check_far_outcomes(source, past, findings)
            if isinstance(scenario, Scenario) and not scenario.levels:
                _warn(_cautions(scenario, None, {"": results}))
            _warn(missed_targets(source, past, findings) if isinstance(source, Scenario) else [])
            _warn(movement(source, past, findings))
            return results

    frame, source = _as_frame(history), _as_source(scenario)
    check_options(source, chosen, **options)
    if stocked is not None and not isinstance(stocked, str):
        frame, stocked = frame.assign(**{_LEVEL: per_round(stocked, len(frame))}), _LEVEL
    if isinstance(history, pd.Series) and column is None and isinstance(source, Scenario):
        column = _title(history)
    dialect = Dialect(date_column=_name(date_column))
    past = _read(HistoryFile(frame, _name(column), stocked, dialect, _name(won), _name(second)), source, by, named)
    if is_in_order:
        if given:
            past = past._replace(features={name: [each[row - 1] for row in past.rows] for name, each in given.items()})
        found = _in_order(past, source, chosen, drift, progress, **options)
        _warn([*(doubts(source) if isinstance(source, Scenario) else []), *past.notes])
        return {_key(frame, past, label): each for label, each in found.items()} if past.groups else found[""]

    with _in_pythons_words():
        check_days(source, past)
        check_foresight(source, past, minimize)
    found, groups = {}, past.groups or {"": np.arange(len(past.values))}
    for done, (label, rows) in enumerate(groups.items()):
        report = partial(_report, progress, done, len(groups)) if progress else None
        own = source_for(source, past, rows)
        try:
            found[label] = run(past.values[rows], own, stocked=past.stocked_in(rows), progress=report)
        except simulation.NothingJudgedError:
            if not past.groups:
                raise
    with _in_pythons_words():
        check_far_outcomes(source, past, findings_of(found))
    if unjudged := [label for label in groups if label not in found]:
        past.notes.append(f"Left out the groups in which no level can be judged: {listing(unjudged)}.")
    _warn(movement(source, past, findings_of(found)))
    _warn(_cautions(source, past, found) if isinstance(source, Scenario) else past.notes)
    return {_key(frame, past, label): each for label, each in found.items()} if past.groups else found[""]


def _needs_reading(history: Any, scenario: Any) -> bool:
    """A frame with just a column of numbers for each number of an outcome is a list of outcomes."""
    if not isinstance(history, pd.DataFrame) or not isinstance(scenario, Scenario):
        return False
    if outcome_shape(scenario) and not isinstance(scenario, Reserve):
        return False
    return bool(history.shape[1:] != outcome_shape(scenario) or history.select_dtypes("number").shape != history.shape)


def _levelled(scenario: Any, history: Any, stocked: Any) -> Any:
    if not isinstance(scenario, Scenario) or scenario.levels:
        return scenario
    if not len(outcomes := checked_outcomes(scenario, history)):
        raise InputError("history is empty. Give an outcome for each round, and at least one.")
    limits = None if stocked is None else per_round(stocked, len(outcomes))
    return with_levels_for(scenario, History.of_values(as_floats(history, "history"), limits))


def _as_frame(history: Any) -> pd.DataFrame:
    """An index with names or dates becomes columns, so that rows can be grouped by it."""
    frame = history.to_frame(_title(history)) if isinstance(history, pd.Series) else history
    if not isinstance(frame, pd.DataFrame):
        raise InputError(f"history is a {type(history).__name__}, which has no columns to name. Give a DataFrame.")
    if isinstance(frame.index, pd.DatetimeIndex) and frame.index.name is None:
        frame = frame.rename_axis("date")
    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    return (frame.reset_index(named) if named else frame).reset_index(drop=True)


def _as_source(scenario: Any) -> Scenario | Feedback:
    if isinstance(scenario, Scenario):
        return scenario
    return Feedback.from_graph(scenario, "learn") if hasattr(scenario, "to_directed") else as_feedback(scenario)


def _read(file: HistoryFile, source: Scenario | Feedback, by: Any, features: list[str] | None) -> History:
    names = [] if by is None else [str(_name(name)) for name in (by if isinstance(by, list | tuple) else [by])]
    if by is not None and not names:
        raise InputError("by is empty. Give a column's name, or leave it out.")
    with _in_pythons_words():
        if isinstance(source, Scenario):
            return file.outcomes(source, names, features)
        refuse_unused("a table of payoffs", column=file.column, stocked=file.stocked, won=file.won, second=file.second)
        is_named = source.actions != tuple(range(len(source)))
        actions = list(map(str, source.actions)) if is_named else None
        return read_payoffs(file.path, actions, names, file.dialect, features)


def _may_have_dates(history: Any) -> bool:
    if isinstance(history, pd.DataFrame) and history.select_dtypes("number").shape != history.shape:
        return True
    return isinstance(getattr(history, "index", None), pd.DatetimeIndex)


def _in_order(past: History, source: Scenario | Feedback, *arguments: Any, **options: Any) -> dict[str, Results]:
    with _in_pythons_words():
        return replay_groups(past, source, *arguments, **options)


@contextmanager
def _in_pythons_words() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(for_python(str(error))) from None


def _name(name: object) -> str | None:
    if name is not None and not isinstance(name, str | int | np.integer):
        raise InputError(f"{shown(name)} is not a column's name. Put the values in the DataFrame, and name them.")
    return None if name is None else str(name)


def _title(series: Any) -> str:
    return "outcome" if series.name is None else str(series.name)


def _key(frame: pd.DataFrame, past: History, label: str) -> Hashable:
    """A group's values as the frame holds them, such as the number 7 and not the text."""
    places = {folded(str(title)): place for place, title in enumerate(frame.columns)}
    row = past.rows[past.groups[label][0]] - 1
    values = [
        frame.iat[row, places[folded(name)]] if folded(name) in places else text
        for name, text in zip(past.by, past.keys[label], strict=True)
    ]
    key = tuple(value.item() if isinstance(value, np.generic) else value for value in values)
    return key if len(key) > 1 else key[0]


def _cautions(scenario: Scenario, past: History | None, results: dict[str, Results]) -> list[str]:
    return [*doubts(scenario), *(past.notes if past else []), *remarks(scenario, past, findings_of(results))]


def _warn(notes: list[str]) -> None:
    for note in notes:
        warnings.warn(for_python(note), stacklevel=3)


def _report(progress: Progress, done: int, parts: int, share: float) -> None:
    progress((done + share) / parts)
