"""From what a user reports to what the evidence takes. Nothing here changes any state."""

import math
from collections.abc import Hashable, Iterable
from typing import Any, NamedTuple

from sidebandit.errors import LARGEST, InputError, listing, number
from sidebandit.learning.definition import Definition
from sidebandit.learning.player import Readings
from sidebandit.model.actions import Name
from sidebandit.model.feedback import matrix_of
from sidebandit.scenarios import Scenario

_IGNORED = -1  # in place of a link: seen, but by a policy that throws side observations away


class Outcome(NamedTuple):
    """A scenario's answer in plain numbers, which can be counted again when there are more levels."""

    played: float
    outcome: float | tuple[float, ...]


Answer = tuple[int, Readings, Outcome | None]


def paired_up(actions: Iterable[Any] | None, readings: Iterable[Any]) -> tuple[list[Any], list[Any]]:
    answers = list(readings)
    played = [None] * len(answers) if actions is None else list(actions)
    if len(played) != len(answers):
        raise InputError(f"There are {len(played):,} actions for {len(answers):,} answers. Give one for each.")
    return played, answers


class Reader:
    def __init__(self, definition: Definition) -> None:
        self._feedback, self._used, self._scenario = (
            definition.feedback,
            definition.prepared.feedback,
            definition.scenario,
        )
        self._position, self._sign = matrix_of(self._feedback).names.position, -1.0 if definition.minimize else 1.0
        self._links_of: dict[int, dict[Name, int]] = {}

    def read(self, action: Any, readings: Any) -> Answer:
        """The played position, which is −1 for a play short of every level, and the checked readings."""
        if self._scenario:
            return self._read_outcome(self._scenario, action, readings)
        played = self._position(action)
        links = self._links_of.get(played) or self._look_up(played)
        try:
            named = readings.items()
        except AttributeError:
            raise InputError(f"The readings are {readings!r}. Give a dict, such as {{{action!r}: 0.5}}.") from None
        checked = {}
        for name, value in named:
            link = links[name] if name in links else self._link_by_text(played, name)
            if not (isinstance(value, float) and -LARGEST <= value <= LARGEST):
                if value is None:
                    continue
                value = number(value, f"The reading of action {name!r}")
            if link != _IGNORED:
                checked[link] = self._sign * value
        return played, checked, None

    def read_many(self, actions: list[Any], answers: list[Any]) -> list[tuple[Answer, int]]:
        """Each checked answer, and how often it comes. A refusal names the place in the lists."""
        found: dict[object, tuple[Answer, int]] = {}
        for place, (action, answer) in enumerate(zip(actions, answers, strict=True)):
            key = (action, answer) if isinstance(answer, int | float) and isinstance(action, Hashable) else place
            try:
                checked, times = found.get(key) or (self.read(action, answer), 0)
            except InputError as error:
                raise InputError(f"Answer {place + 1}: {error}" if len(answers) > 1 else error) from None
            found[key] = checked, times + 1
        return list(found.values())

    def _read_outcome(self, scenario: Scenario, action: Any, outcome: Any) -> Answer:
        if outcome is None or hasattr(outcome, "items") or isinstance(outcome, str):
            raise InputError(
                f"The outcome is {outcome!r}. In a scenario, report the outcome itself, such as the sales."
            )
        if action is None:
            played = math.inf if scenario.reveals == "lower" else -math.inf
        elif isinstance(action, str):
            try:
                played = number(float(action), "The played level")
            except ValueError:
                raise InputError(f"The played level is {action!r}. Give a number.") from None
        else:
            played = action if action in (math.inf, -math.inf) else number(action, "The played level")
        level, row = scenario._revealed(played, outcome)
        plain = tuple(map(float, outcome)) if hasattr(outcome, "__len__") else float(outcome)
        return level, row, Outcome(played, plain)

    def _look_up(self, played: int) -> dict[Name, int]:
        actions, used = self._feedback.actions, matrix_of(self._used).links
        links = dict.fromkeys(self._feedback.sees(actions[played]), _IGNORED)
        links |= {actions[used.seen[link]]: link for link in range(*used.starts[played : played + 2])}
        self._links_of[played] = links
        return links

    def _link_by_text(self, played: int, name: object) -> int:
        actions, links = self._feedback.actions, self._links_of[played]
        if (seen := actions[self._position(name)]) not in links:
            raise InputError(
                f"Action {actions[played]!r} does not see {name!r}. It sees: {listing(links) or 'nothing'}."
            )
        return links[seen]
