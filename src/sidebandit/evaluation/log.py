"""An experiment's decisions as they count now: what was on offer, what was drawn, and the latest answer."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError
from sidebandit.evaluation.events import Event, read_events
from sidebandit.evaluation.forecasts import Basis
from sidebandit.learning.definition import Definition, from_document
from sidebandit.learning.exploring import cover
from sidebandit.learning.rounds.graphs import from_edges
from sidebandit.live.export import name_text
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import matrix_of
from sidebandit.model.links import Links
from sidebandit.scenarios import Scenario
from sidebandit.tables.cells import as_label
from sidebandit.tables.history import Source
from sidebandit.tables.table import Dialect
from sidebandit.words import counted


class Spellings:
    """Finds an action by its name, or by what a file makes of that: no outer spaces, 7.0 for 7, 2,5 for 2.5."""

    def __init__(self, names: Actions) -> None:
        self._names, texts = names, [str(name_text(name)) for name in names.names]
        as_saved = {unicodedata.normalize("NFC", text).strip(): place for place, text in enumerate(texts)}
        self._positions = as_saved | {text: place for place, text in enumerate(texts)}

    def position(self, name: object) -> int:
        if not isinstance(name, str):
            return self._names.position(name)
        for form in (name, as_label(name), name_text(written_number(name))):
            if form in self._positions:
                return self._positions[form]
        return self._names.position(name)


def written_number(text: str) -> float | None:
    """A comma is a decimal mark, except where it may be a thousands mark."""
    with suppress(ValueError):
        return float(text if re.search(r"[1-9]\d*,\d{3}$", text) else text.replace(",", "."))
    return None


class Offer:
    """What a decision could choose from. Actions that were added later lie beyond the end of its arrays."""

    def __init__(self, links: Links, available: Mask, explore: float) -> None:
        self.links, self.available, self.explore = links, available, explore
        self._chances: dict[int, dict[int, float]] = {}

    def has(self, action: int) -> bool:
        return action < len(self.available) and bool(self.available[action])

    def chances(self, proposed: int) -> dict[int, float]:
        """Of each action that may have been played."""
        if proposed not in self._chances:
            others = cover(self.links, self.available, proposed) if self.explore else []
            shares = {other: self.explore / len(others) for other in others}
            self._chances[proposed] = {proposed: 1 - self.explore if others else 1.0} | shares
        return self._chances[proposed]


class Answer(NamedTuple):
    played: float  # an action's position; in a scenario, the level in force
    readings: dict[int, float]
    outcome: Any = None


class Decision(NamedTuple):
    id: int
    offer: Offer
    proposed: int
    asked: int
    context: dict[str, Any]
    answer: Answer | None


@dataclass(frozen=True)
class Log:
    definition: Definition  # the latest
    decisions: list[Decision]
    notes: list[str]

    @cached_property
    def names(self) -> Actions:
        return matrix_of(self.definition.feedback).names

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.names)

    @cached_property
    def proposed(self) -> Integers:
        return np.array([each.proposed for each in self.decisions])

    @cached_property
    def asked(self) -> Integers:
        return np.array([each.asked for each in self.decisions])

    @cached_property
    def is_answered(self) -> Mask:
        return np.array([each.answer is not None for each in self.decisions])

    @cached_property
    def played(self) -> Floats:
        """As in `Answer`; NaN where there is none."""
        return np.array([each.answer.played if each.answer else np.nan for each in self.decisions], float)

    @cached_property
    def readings(self) -> tuple[Integers, Integers, Floats]:
        """Each one's round, seen action and value."""
        told = [each.answer.readings if each.answer else {} for each in self.decisions]
        return (
            np.repeat(np.arange(len(told)), [len(each) for each in told]),
            np.fromiter(chain.from_iterable(told), np.int64),
            np.fromiter(chain.from_iterable(each.values() for each in told), float),
        )

    @cached_property
    def basis(self) -> Basis:
        return Basis([each.context for each in self.decisions])

    def each_round(self, chosen: Integers, function: Callable[[Offer, int, int, int], Any]) -> Any:
        """An array of `function(offer, proposed, asked, chosen)`, which is called once for rounds that are alike."""
        _, firsts, kinds = np.unique(self._draws * len(self.names.names) + chosen, True, True)
        rounds = [(self.decisions[first], int(chosen[first])) for first in firsts]
        return np.array([function(each.offer, each.proposed, each.asked, action) for each, action in rounds])[kinds]

    @cached_property
    def _draws(self) -> Integers:
        codes: dict[tuple[Offer, int, int], int] = {}
        return np.array(
            [codes.setdefault((each.offer, each.proposed, each.asked), len(codes)) for each in self.decisions]
        )


def read_log(source: Source, dialect: Dialect, scenario: Scenario | None = None) -> Log:
    """`scenario` stands in for one of the user's own, which a log cannot hold."""
    try:
        return _Reader(read_events(source, dialect), scenario).log()
    except InputError:
        raise
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError):
        label = "The log" if isinstance(source, pd.DataFrame) else f"{source}: The log"
        raise InputError(f"{label} was edited or is damaged. Export it again.") from None


class _Reader:
    def __init__(self, events: dict[int, Event], scenario: Scenario | None) -> None:
        if 1 not in events or events[1].kind != "create":
            raise InputError(
                'The log lacks its first row, of the kind "create", which says how the decisions were made. Keep '
                "that row, and those that add or retire an action."
            )
        self._events, self._scenario = events, scenario
        self._retired: set[int] = set()
        self._offers: dict[str, Offer] = {}
        self._decisions: dict[int | None, Decision] = {}

    def log(self) -> Log:
        for event in self._events.values():
            if "definition" in event.details:
                self._define(event.details["definition"])
            elif event.kind in ("retire", "restore"):
                change = self._retired.add if event.kind == "retire" else self._retired.discard
                change(self._position(event.action))
                self._offers = {}
            elif event.kind == "ask":
                self._decisions[event.decision] = self._decision(event)
            elif event.kind in ("tell", "correct") and event.decision in self._decisions:
                self._decisions[event.decision] = self._decisions[event.decision]._replace(answer=self._answer(event))
            elif event.kind == "withdraw" and event.decision in self._decisions:
                self._decisions[event.decision] = self._decisions[event.decision]._replace(answer=None)
        decisions = list(self._decisions.values())
        while decisions and decisions[-1].answer is None:
            decisions.pop()
        if not decisions:
            raise InputError(
                "The log has no decision with an answer. Imported history does not count, since nobody knows the "
                "chances with which it was played. Ask and tell first, or give the history to replay."
            )
        return Log(self._definition, decisions, self._notes(len(self._decisions) - len(decisions)))

    def _notes(self, waiting: int) -> list[str]:
        kinds, notes = Counter(each.kind for each in self._events.values()), []
        if waiting:
            notes.append(f"Left out the last {counted(waiting, 'decision')}, with no answer yet.")
        if kinds["observe"] or kinds["insert"]:
            notes.append("Left out the history that was never asked for, since its chances are not known.")
        if absent := max(self._events) - len(self._events):
            notes.append(
                f"The log lacks {counted(absent, 'event')}. The answer holds only if they were left out regardless "
                "of what was played and earned, as by date."
            )
        return notes

    def _define(self, document: dict[str, Any]) -> None:
        is_own = "scenario" in document and not document["scenario"]["kind"]
        # The policy plays no part, and one of the user's own could not be loaded.
        self._definition = from_document(document, "ids", self._scenario if is_own else None)
        self._matrix, self._offers = matrix_of(self._definition.feedback), {}
        self._position = Spellings(self._matrix.names).position

    def _decision(self, event: Event) -> Decision:
        details, asked = event.details, self._position(event.action)
        proposed = self._matrix.names.position(details["proposed"]) if "proposed" in details else asked
        offer = self._offer(details.get("available"), details.get("feedback"))
        logged, derived = 1.0 if event.chance is None else event.chance, offer.chances(proposed).get(asked, np.inf)
        if not abs(logged - derived) <= 0.01 * logged:
            raise InputError(
                f"Decision {event.decision} has {'no chance' if event.chance is None else f'the chance {logged:g}'}, "
                "which does not follow from the rest of the log. Export it again, with its column of chances and "
                "the rows that add or retire an action."
            )
        features = self._definition.features
        context = {name: details["context"][name] for name in features.names} if features else {}
        return Decision(int(event.decision or 0), offer, proposed, asked, context, None)

    def _offer(self, listed: list[Name] | None, edges: list[list[Any]] | None) -> Offer:
        if (key := json.dumps([listed, edges])) not in self._offers:
            names, links = self._matrix.names, self._matrix.links
            available = np.full(len(names.names), listed is None)
            available[[names.position(name) for name in listed or ()]] = True
            available[list(self._retired)] = False
            links = links if edges is None else from_edges(edges, names).links(links, is_blind=False)
            self._offers[key] = Offer(links, available, self._definition.explore)
        return self._offers[key]

    def _answer(self, event: Event) -> Answer:
        if not self._definition.scenario:
            return Answer(self._position(event.action), {self._position(j): value for j, value in event.values.items()})
        everything = np.inf if self._definition.scenario.reveals == "lower" else -np.inf
        level = float(event.action.replace(",", ".")) if event.action else everything
        return Answer(level, {}, event.details["outcome"] if "outcome" in event.details else event.values[""])
