"""What a rule plays in each round: one action, or each of several with a probability."""

from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeAlias

import numpy as np

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers, Mask

MOST_PROBABILITIES = 200_000_000  # rounds times actions
_ROUNDING = 0.02  # by which a round's probabilities may miss 1


class Probabilities(NamedTuple):
    actions: Integers  # the position of each column's action
    table: Floats  # a row for each round, which adds up to 1


Choices: TypeAlias = Integers | Probabilities  # the former has the position of each round's action


def as_choices(actions: Integers, table: Floats, place: Callable[[int], str]) -> Choices:
    """Checked, and without rounding errors. `place` names a row of the table, to begin a message."""
    totals = table.sum(axis=1)
    is_bad = ~(table.min(axis=1, initial=0) >= 0) | ~(np.abs(totals - 1) <= _ROUNDING)
    if is_bad.any():
        row = int(is_bad.argmax())
        fault = f"The probabilities add up to {totals[row]:g}"
        if not table[row].min(initial=0) >= 0:
            fault = "A probability is missing or negative"
        raise InputError(f"{place(row)}: {fault}. Give each action a number from 0 to 1, with a sum of 1.")
    if (table.max(axis=1) == totals).all():
        return np.asarray(actions[table.argmax(axis=1)])
    return Probabilities(actions, table if np.abs(totals - 1).max() < 1e-12 else table / totals[:, None])


def check_size(rounds: int, actions: int) -> None:
    if rounds * actions > MOST_PROBABILITIES:
        raise InputError(
            f"The rule has {actions:,} probabilities for each of {rounds:,} rounds; the limit is "
            f"{MOST_PROBABILITIES:,} in all. Use a part of the log."
        )


def in_rounds(choices: Choices, rows: Integers | Mask) -> Choices:
    if isinstance(choices, np.ndarray):
        return choices[rows]
    check_size(len(rows), len(choices.actions))
    return choices._replace(table=choices.table[rows])


def repeated(choices: Choices, rounds: int) -> Choices:
    """One round's choices, for all."""
    if isinstance(choices, np.ndarray):
        return np.repeat(choices, rounds)
    return choices._replace(table=np.broadcast_to(choices.table, (rounds, len(choices.actions))))


def parts_of(choices: Choices) -> Iterator[tuple[Integers, Floats]]:
    """Rules without chance, each with its share of every round."""
    if isinstance(choices, np.ndarray):
        yield choices, np.ones(len(choices))
        return
    for action, shares in zip(choices.actions, choices.table.T, strict=True):
        if shares.any():
            yield np.full(len(shares), action), shares


def probabilities_of(choices: Choices, actions: Integers) -> Floats:
    """Of playing the given action in each round."""
    if isinstance(choices, np.ndarray):
        return np.asarray(choices == actions, float)
    columns = np.full(max(actions.max(), choices.actions.max()) + 1, -1)
    columns[choices.actions] = np.arange(len(choices.actions))
    return np.where(columns[actions] < 0, 0.0, choices.table[np.arange(len(actions)), columns[actions]])


def share_among(choices: Choices, is_marked: Mask) -> Floats:
    """The probability, in each round, of playing one of the marked actions."""
    if isinstance(choices, np.ndarray):
        return is_marked[choices].astype(float)
    return np.asarray(choices.table.sum(axis=1, where=is_marked[choices.actions]))
