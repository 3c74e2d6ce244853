"""From what a user reports to a checked `Round`. Nothing here changes any state."""

import math
import warnings
from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from sidebandit.errors import LARGEST, InputError, listing, number
from sidebandit.learning.definition import Definition
from sidebandit.model.actions import Name
from sidebandit.model.alignment import aligned
from sidebandit.model.feedback import matrix_of
from sidebandit.model.round import Outcome, Round, as_history
from sidebandit.scenarios.cap import Cap
from sidebandit.scenarios.scenario import Scenario, check_levels_known, checked_outcomes, revealed


class Reader:
    def __init__(self, definition: Definition) -> None:
        self._feedback, self._scenario = definition.feedback, definition.scenario
        self._position = matrix_of(self._feedback).names.position
        self._needs_every_payoff = bool(definition.censorings)
        self._seen_by: dict[int, dict[Name, int]] = {}

    def read(self, action: Any, readings: Any) -> Round:
        """The round in which this action was played as asked."""
        if self._scenario:
            return _read_outcome(self._scenario, action, readings, self._needs_every_payoff)
        played = self._position(action)
        seen = self._seen_by.get(played) or self._look_up(played)
        try:
            named = readings.items()
        except AttributeError:
            raise InputError(f"The readings are {readings!r}. Give a dict, such as {{{action!r}: 0.5}}.") from None
        checked = {}
        for name, value in named:
            position = seen[name] if name in seen else self._seen_by_text(played, name)
            if isinstance(value, float) and -LARGEST <= value <= LARGEST:
                checked[position] = value
            elif value is not None:
                checked[position] = number(value, f"The reading of action {name!r}")
        return Round(played, played, checked)

    def read_history(self, actions: Iterable[Any] | None, readings: Iterable[Any]) -> list[Round]:
        """A round for each pair; equal answers give the same object. A refusal names the place in the lists."""
        if not isinstance(readings, Iterable) or not isinstance(actions, Iterable | None):
            raise InputError("Give a list of actions and a list of answers, with an entry for each round.")
        actions, answers = aligned(actions, readings, "The actions", "the answers"), _rows(readings)
        played = [None] * len(answers) if actions is None else _rows(actions)
        if len(played) != len(answers):
            raise InputError(f"There are {len(played):,} actions for {len(answers):,} answers. Give one for each.")
        known: dict[object, Round] = {}
        rounds = []
        for place, (action, answer) in enumerate(zip(played, answers, strict=True)):
            key = (action, answer) if isinstance(answer, int | float) and isinstance(action, Hashable) else place
            if key not in known:
                try:
                    known[key] = as_history(self.read(action, answer))
                except InputError as error:
                    raise InputError(f"Answer {place + 1}: {error}" if len(answers) > 1 else error) from None
            rounds.append(known[key])
        if outcomes := [each.outcome for each in known.values() if each.outcome]:
            check_levels_known(*map(np.array, zip(*outcomes, strict=True)))
        return rounds

    def _look_up(self, played: int) -> dict[Name, int]:
        names = self._feedback.sees(self._feedback.actions[played])
        self._seen_by[played] = {name: self._position(name) for name in names}
        return self._seen_by[played]

    def _seen_by_text(self, played: int, name: object) -> int:
        actions, seen, position = self._feedback.actions, self._seen_by[played], self._position(name)
        if actions[position] not in seen:
            raise InputError(
                f"Action {actions[played]!r} does not see {name!r}. It sees: {listing(seen) or 'nothing'}."
            )
        return position


def warn_of_unmarked_cut_offs(scenario: Scenario | None, rounds: list[Round]) -> None:
    """Logs often record a job that was cut off as having needed just its cap."""
    if not isinstance(scenario, Cap):
        return
    outcomes = [each.outcome for each in rounds if each.outcome]
    at_cap = sum(value == level for level, value in outcomes)
    if at_cap > 1 and not any(value == math.inf for _, value in outcomes):
        warnings.warn(
            f"{at_cap:,} of {len(outcomes):,} outcomes equal their cap, and count as jobs that finished. "
            "If they were cut off, give math.inf for them.",
            stacklevel=3,
        )


def _rows(values: Any) -> list[Any]:
    """A DataFrame gives a number a row if it has one column, and else its rows."""
    if not hasattr(values, "columns"):
        return list(values)
    return values.iloc[:, 0].tolist() if len(values.columns) == 1 else values.to_numpy().tolist()  # type: ignore[no-any-return]


def _read_outcome(scenario: Scenario, action: Any, outcome: Any, everything: bool) -> Round:
    if outcome is None or hasattr(outcome, "items") or isinstance(outcome, str):
        raise InputError(f"The outcome is {outcome!r}. In a scenario, report the outcome itself, such as the sales.")
    level, outcomes = _level(scenario, action), checked_outcomes(scenario, [outcome])
    played, payoffs = revealed(scenario, level, outcomes, everything)
    [value] = outcomes.tolist()
    return Round(played, played, payoffs, Outcome(level, tuple(value) if outcomes.ndim > 1 else value))


def _level(scenario: Scenario, action: Any) -> float:
    if action is None:
        return math.inf if scenario.reveals == "lower" else -math.inf
    if not isinstance(action, str):
        return float(action) if action in (math.inf, -math.inf) else number(action, "The played level")
    try:
        return number(float(action), "The played level")
    except ValueError:
        raise InputError(f"The played level is {action!r}. Give a number.") from None
