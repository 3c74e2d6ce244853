"""From a rule, in any form that users give, to what it would have played in each round."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import partial
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, listing, shown, unknown
from sidebandit.evaluation.cases import is_blank, notes_on_cases, rows_by_case, rows_by_decision
from sidebandit.evaluation.choices import Choices, as_choices, check_size, in_rounds, repeated
from sidebandit.evaluation.log import Log
from sidebandit.evaluation.table_log import TableLog
from sidebandit.live.export import written_number
from sidebandit.messages import Message, by_front
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.tables.cells import as_label
from sidebandit.tables.layout import folded

Rule: TypeAlias = Name | Mapping[Any, float] | Callable[[Any], Any] | pd.DataFrame | ArrayLike
_REMARKS = ("comment", "comments", "note", "notes", "remark", "remarks")  # any other title may be a misspelt feature
_MOST_KEPT = 1000  # different lists of actions that a function's answers are remembered to have


def choices_of(rule: Rule, log: Log) -> Choices:
    size = len(log.ids)
    if isinstance(rule, pd.DataFrame):
        return _by_table(rule, log)
    if callable(rule):
        return _by_round(_answers(rule, log), log)
    if not _is_several(rule):
        return np.full(size, _position(rule, log, "The rule"))
    if isinstance(rule, Mapping) or (len(_shape(rule)) < 2 and not _is_for_each_round(rule, log)):
        actions, shares = _Spreads(log).read(rule, "The rule")
        return repeated(as_choices(actions, shares[None], lambda _: "The rule"), size)
    shape = _shape(rule)
    if len(shape) == 1:
        answers = pd.Series(rule).iloc[:size]
        if answers.dtype == object and any(map(_is_several, answers)):
            return _by_round(answers, log)
        return _positions(answers, log, partial(_for_round, log))
    count = len(log.names.names)
    if shape[1:] != (count,) or not _is_for_each_round(rule, log):
        raise InputError(
            f"The rule has the shape {shape}. Give a row for each of the {size:,} decisions, and a column for each of "
            f"the {count:,} actions: {listing(log.names.names, 5)}." + _if_never_played(log)
        )
    return as_choices(np.arange(count), _numbers(rule, "The rule")[:size], partial(_for_round, log))


def notes_on(rule: Rule, log: Log) -> list[str]:
    if not isinstance(rule, pd.DataFrame):
        return []
    table = _titled(rule, log)
    conditions = [name for name in _split(table, log)[1] if name in log.features]
    return notes_on_cases(table[conditions], log)


def is_listed(rule: Any, log: Log) -> bool:
    """Whether its rows are paired with the log's, one by one."""
    has_conditions = isinstance(rule, pd.DataFrame) and _split(_titled(rule, log), log)[1]
    return not has_conditions and _is_for_each_round(rule, log)


def _is_for_each_round(rule: Any, log: Log) -> bool:
    """Whether it is as long as the log, with or without the decisions that still wait for an answer."""
    return _shape(rule)[:1] in [(len(log.ids),), (len(log.ids) + log.waiting,)]


def _shape(values: Any) -> tuple[int, ...]:
    try:
        return tuple(np.shape(values))
    except ValueError:
        raise InputError("The rule's rows differ in length. Give each a probability for every action.") from None


def _is_several(value: Any) -> bool:
    return not isinstance(value, str | int | float) and np.iterable(value)


def _for_round(log: Log, index: int) -> str:
    return f"The rule, for {log.place(index)}"


def _if_never_played(log: Log) -> str:
    remedy = Message(" For one that the log never played, give all the actions in `feedback`.")
    other = " Leave out of the rule any action that the log never played."
    return by_front(remedy, command=other, api=other, page=other) if isinstance(log, TableLog) else ""


def _find(action: Any, log: Log) -> int | None:
    if isinstance(action, bool | np.bool_) and isinstance(log.names.names[0], str):
        action = str(action)  # as a table's column of them is read
    try:
        return log.names.position(log.spellings.meant_by(action) if isinstance(action, str) else action)
    except InputError:
        return None


def _position(action: Any, log: Log, place: str) -> int:
    position = _find(action, log)
    if position is None:
        raise InputError(f"{place}: {unknown('action', action, log.names.names)}" + _if_never_played(log))
    return position


def _positions(actions: pd.Series, log: Log, place: Callable[[int], str]) -> Integers:
    try:
        codes, distinct = pd.factorize(actions, use_na_sentinel=False)
    except TypeError:
        raise InputError("The rule's column of actions holds lists or mappings. Give one action in each row.") from None
    firsts = np.unique(codes, return_index=True)[1]
    found = [_position(action, log, place(first)) for action, first in zip(distinct.tolist(), firsts, strict=True)]
    return np.array(found, np.int64)[codes]  # type: ignore[no-any-return]


def _numbers(values: Any, place: str) -> Floats:
    try:
        return np.asarray(values, float)
    except (TypeError, ValueError):
        raise InputError(f"{place}: Some probabilities are no numbers. Give numbers from 0 to 1.") from None


class _Spreads:
    """Reads one round's probabilities: by action, or a list in the actions' order."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._all = np.arange(len(log.names.names))
        self._known: dict[tuple[Any, ...], Integers] = {}

    def read(self, given: Any, place: str) -> tuple[Integers, Floats]:
        """The actions' positions, and their probabilities."""
        if not isinstance(given, Mapping | pd.Series):
            if _shape(given) != self._all.shape:
                raise InputError(
                    f"{place} is {shown(given)}. Give an action, or a probability for each of the {len(self._all):,} "
                    f"actions; or one of those for each of the {len(self._log.ids):,} decisions."
                )
            return self._all, _numbers(given, place)
        names = tuple(given.keys())
        if names not in self._known:
            if len(self._known) > _MOST_KEPT:
                self._known.clear()
            self._known[names] = _distinct([_position(name, self._log, place) for name in names], names, place)
        shares = _numbers(given if isinstance(given, pd.Series) else list(given.values()), place)
        if shares.ndim > 1:
            raise InputError(f"{place}: Give one number for each action.")
        return self._known[names], shares


def _distinct(positions: Sequence[int | None], names: Sequence[Any], place: str) -> Integers:
    if len(set(positions)) < len(positions):
        raise InputError(f"{place}: An action comes twice among {listing(map(repr, names))}. Give each once.")
    return np.array(positions, np.int64)


def _answers(rule: Callable[[Any], Any], log: Log) -> Iterator[Any]:
    for context in _contexts(log):
        try:
            yield rule(context)
        except KeyError as error:
            if log.features and not isinstance(log, TableLog):
                raise
            raise InputError(f"The rule looks for {error}, but " + _what_contexts_hold(log)) from error


def _by_round(answers: Iterable[Any], log: Log) -> Choices:
    """Each answer is an action, or probabilities."""
    size = len(log.ids)
    count = len(log.names.names)
    spreads = _Spreads(log)
    chosen = np.full(size, -1)
    table = None  # made once a round has probabilities
    for index, answer in enumerate(answers):
        if not _is_several(answer):
            chosen[index] = _position(answer, log, _for_round(log, index))
            continue
        if table is None:
            check_size(size, count)
            table = np.zeros((size, count))
        actions, shares = spreads.read(answer, _for_round(log, index))
        table[index, actions] = shares
    if table is None:
        return chosen
    table[chosen >= 0, chosen[chosen >= 0]] = 1
    return as_choices(np.arange(count), table, partial(_for_round, log))


def _what_contexts_hold(log: Log) -> str:
    if isinstance(log, TableLog):
        return f"a context has only: {listing(log.features) or 'nothing'}. A rule cannot use how its round went."
    return "the log has no contexts. Create the experiment with features."


def _contexts(log: Log) -> Iterator[Any]:
    rows = zip(*map(log.values, log.features), strict=True) if log.features else repeat((), len(log.ids))
    for row in rows:
        yield _as_array(row) if log.has_array_contexts else dict(zip(log.features, map(_plain, row), strict=True))


def _plain(value: Any) -> Any:
    """Every number is stored as a float, but a rule may use a whole one as an index."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _as_array(row: Sequence[Any]) -> Any:
    values = [np.nan if value is None else value for value in row]
    return np.array(values, object if any(isinstance(value, str) for value in values) else float)


def _titled(table: pd.DataFrame, log: Log) -> pd.DataFrame:
    known = ["action", "decision", *log.features]
    titles = {folded(name): name for name in known}
    table = table.rename(columns=lambda title: title if title in known else titles.get(folded(str(title)), str(title)))
    if table.columns.has_duplicates:
        raise InputError(f"The rule has the columns {listing(table.columns)}. Give each once.")
    return table


def _split(table: pd.DataFrame, log: Log) -> tuple[list[str], list[str]]:
    """The titles of what the rule plays, and those of its conditions."""
    titles = [name for name in table.columns if folded(name) not in _REMARKS or name in log.features]
    if "action" in titles:
        return ["action"], [name for name in titles if name != "action"]
    if _actions_titled(titles, log) is not None:
        return titles, []
    conditions = [name for name in titles if name in ("decision", *log.features)]
    return [name for name in titles if name not in conditions], conditions


def _actions_titled(titles: list[str], log: Log) -> Integers | None:
    """The actions that these titles name, perhaps after a beginning that they share, such as p_."""
    for start in range(min(map(len, titles), default=0)):
        if len({title[:start] for title in titles}) > 1:
            break
        if all(_find(title[start:], log) is not None for title in reversed(titles)):
            return _distinct([_find(title[start:], log) for title in titles], titles, "The rule's columns")
    return None


def _by_table(table: pd.DataFrame, log: Log) -> Choices:
    table = _titled(table, log)
    plays, conditions = _split(table, log)
    if not len(table):
        raise InputError("The rule has no rows. Give at least one.")
    is_paired = not conditions and _is_for_each_round(table, log)
    if is_paired:
        table = table.iloc[: len(log.ids)]
    place = partial(_for_round, log) if is_paired else lambda row: f"Case {row + 1} of the rule"
    if plays == ["action"]:
        choices: Choices = _positions(table["action"], log, place)
    else:
        choices = _in_columns(table[plays], log, place)
    if is_paired:
        return choices
    if not conditions and len(table) == 1:
        return repeated(choices, len(log.ids))
    if conditions == ["decision"] and "decision" not in log.features:
        return in_rounds(choices, rows_by_decision(table["decision"], choices, log))
    others = [name for name in conditions if name not in log.features]
    if others:
        raise unknown("column of the rule", others[0], [*log.features, "decision"])
    return in_rounds(choices, rows_by_case(table[conditions], choices, log))


def _in_columns(table: pd.DataFrame, log: Log, place: Callable[[int], str]) -> Choices:
    """A column of probabilities for each action that the rule plays."""
    actions = _actions_titled(list(table.columns), log)
    if actions is None:
        others = [title for title in table.columns if _find(title, log) is None]
        raise InputError(
            f'The rule has no column "action", and these name neither an action nor a feature: {listing(others, 5)}. '
            f"Give that column, or one of probabilities for each of: {listing(log.names.names, 5)}."
            + _if_never_played(log)
        )
    texts = table.select_dtypes(exclude=["number", "bool"]).columns
    if len(texts):
        table = table.assign(**{title: table[title].map(_written_probability) for title in texts})
    return as_choices(actions, table.to_numpy(float, na_value=np.nan), place)


def _written_probability(cell: Any) -> float | None:
    if is_blank(cell):
        return None
    text = as_label(cell).strip()
    number = written_number(text.removesuffix("%"))
    return number / 100 if number and text.endswith("%") else number
