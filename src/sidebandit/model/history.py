"""Past rounds as one value, wherever they were read from."""

from collections.abc import Hashable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from sidebandit.errors import LARGEST, InputError, listing
from sidebandit.model.actions import Actions
from sidebandit.model.arrays import Floats, Integers, as_floats
from sidebandit.model.feedback import Feedback

Times = NDArray[np.datetime64]


class History(NamedTuple):
    """Each array, and each feature, has an entry for each round."""

    values: Floats  # its outcome, or a payoff for each action
    stocked: Floats | None  # the level in force, if it cut the outcomes off
    is_clipped: bool  # an outcome that was cut off is recorded as its level, and not as infinite
    rows: Integers  # its number in the table
    features: dict[str, list[Any]]
    columns: list[str]  # those that `values` came from; none if there was no table
    notes: list[str]  # on how the table was read
    by: list[str]  # the columns that divide the rounds into groups
    groups: dict[str, Integers]  # the rounds of each, by its label
    keys: dict[str, tuple[Any, ...]]  # each group's value in each of `by`
    times: Times | None = None  # if one column gives them beyond doubt
    days: Integers | None = None  # a number that the rounds of one day share; -1 for no date
    date_fault: str | None = None  # why a table with dates has no `times`
    written_dates: NDArray[np.object_] | None = None  # in that case their texts, if there is one column
    clocks: Times | None = None  # beside `times`: as written, to the microsecond
    utc_offsets: NDArray[np.timedelta64] | None = None  # of those clocks; NaT where none is written

    @classmethod
    def of_values(cls, values: Floats, stocked: Floats | None = None) -> "History":
        """Rounds without dates, groups or features. If none is marked as cut off, any may have been."""
        is_clipped = bool(np.isfinite(values).all())
        rows = np.arange(len(values)) + 1
        return cls(values, stocked, is_clipped, rows, features={}, columns=[], notes=[], by=[], groups={}, keys={})

    @property
    def group_values(self) -> dict[str, Hashable]:
        """By each group's label: its value, or its tuple of values for several columns."""
        return {label: key if len(key) > 1 else key[0] for label, key in self.keys.items()}

    def take(self, rounds: Integers) -> "History":
        """These rounds in this order, as one group."""
        fields: dict[str, Any] = self._asdict()
        arrays: dict[str, Any] = {name: each[rounds] for name, each in fields.items() if isinstance(each, np.ndarray)}
        features = {name: [values[index] for index in rounds.tolist()] for name, values in self.features.items()}
        return self._replace(**arrays, features=features, groups={}, keys={})

    def by_group(self) -> dict[str, "History"]:
        """Each group's rounds, or all under the label ""."""
        return {label: self.take(rounds) for label, rounds in self.groups.items()} or {"": self}

    def in_time(self) -> "History":
        """By their dates, if there are any. Rounds of one date, and those with none, keep their neighbours."""
        if self.times is None or np.isnat(self.times).all():
            return self
        rounds = np.arange(len(self.times))
        dated = self.times[~np.isnat(self.times)]
        is_newest_first = dated[0] > dated[-1] and (dated[:-1] >= dated[1:]).all()
        if is_newest_first:
            rounds = rounds[::-1]
        times = self.times[rounds]
        is_undated = np.isnat(times)
        last_dated = np.maximum.accumulate(np.where(is_undated, is_undated.argmin(), np.arange(len(times))))
        return self.take(rounds[np.argsort(times[last_dated], kind="stable")])

    def place(self, index: int) -> str:
        """Where a user finds this round."""
        if self.times is None or np.isnat(self.times[index]):
            return f"row {self.rows[index]}"
        return f"row {self.rows[index]} ({np.datetime_as_string(self.times[index], 'D')})"

    def as_answers(self) -> tuple[list[float] | None, list[Any]]:
        """The levels in force, and the outcomes with infinity for those that were cut off."""
        if self.stocked is None:
            return None, self.values.tolist()
        outcomes = np.where(self.values >= self.stocked, np.inf, self.values) if self.is_clipped else self.values
        return self.stocked.tolist(), outcomes.tolist()


def payoff_columns(history: Any, feedback: Feedback, what: str) -> Floats:
    """A frame's columns are found by name, unless the actions are only counted."""
    if hasattr(history, "columns") and feedback.actions != tuple(range(len(history.columns))):
        titles = Actions(map(str, history.columns))
        missing = [name for name in feedback.actions if titles.find(str(name)) is None]
        if missing:
            raise InputError(f"The table has no column for action {listing(missing)}. It has: {listing(titles.names)}.")
        history = history.iloc[:, [titles.position(str(name)) for name in feedback.actions]]
    payoffs = checked_numbers(history, what)
    if payoffs.shape[1:] != (len(feedback),):
        raise InputError(
            f"{what} has the shape {payoffs.shape}. Give a column for each of the {len(feedback)} actions."
        )
    return payoffs


def checked_numbers(values: Any, what: str, may_be_infinite: bool = False) -> Floats:
    numbers = as_floats(values, what)
    if not numbers.size:
        raise InputError(f"{what} is empty. Give an entry or a row for each round, and at least one.")
    if numbers.ndim not in (1, 2):
        raise InputError(f"{what} has the shape {numbers.shape}. Give an entry or a row for each round.")
    is_fine = (np.abs(numbers) <= LARGEST) | (np.isinf(numbers) & may_be_infinite)
    if not is_fine.all():
        place = np.argwhere(~is_fine)[0]
        raise InputError(
            f"{what}{place.tolist()} is {numbers[tuple(place)]}. Give a finite number, or drop that round."
        )
    return numbers
