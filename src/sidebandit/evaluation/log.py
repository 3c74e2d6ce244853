"""An experiment's decisions as they count now: what was on offer, what was drawn, and the latest answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing
from sidebandit.evaluation.forecasts import DesignMatrix
from sidebandit.learning.definition import Definition, from_document
from sidebandit.learning.exploring import cover
from sidebandit.learning.rounds.graphs import from_edges
from sidebandit.live.amendments import Amendments
from sidebandit.live.experiment import Experiment, whole_log
from sidebandit.live.export import NEEDED_COLUMNS, Spellings, read_export, refusing_damage
from sidebandit.live.storage.log import Event
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import matrix_of
from sidebandit.model.links import Links
from sidebandit.scenarios import Scenario
from sidebandit.tables.table import Dialect, Source, Table
from sidebandit.words import counted

_WHAT_TO_GIVE = " Give an experiment's to_frame(), or a file from `sidebandit experiment export`."


class Offer:
    """What a decision could choose from. Actions that were added later lie beyond the end of its arrays."""

    def __init__(self, links: Links, available: Mask, explore: float) -> None:
        self.links = links
        self.available = available
        self.explore = explore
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


class LoggedAnswer(NamedTuple):
    played: float  # an action's position; in a scenario, the level in force
    readings: dict[int, float]
    outcome: Any = None


class LoggedDecision(NamedTuple):
    id: int
    offer: Offer
    proposed: int
    asked: int
    context: dict[str, Any]
    answer: LoggedAnswer | None


@dataclass(frozen=True)
class DecisionLog:
    definition: Definition  # the latest
    decisions: list[LoggedDecision]
    notes: list[str]

    @cached_property
    def names(self) -> Actions:
        return matrix_of(self.definition.feedback).names

    @cached_property
    def spellings(self) -> Spellings:
        return Spellings(self.names.names, "The rule", has_exact_names=True)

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
        """As in `LoggedAnswer`; NaN where there is none."""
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
    def design(self) -> DesignMatrix:
        return DesignMatrix([each.context for each in self.decisions])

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


def read_log(source: Experiment | Source, dialect: Dialect, scenario: Scenario | None = None) -> DecisionLog:
    """`scenario` stands in for one of the user's own, which a log cannot hold."""
    events = whole_log(source) if isinstance(source, Experiment) else read_export(_open_table(source, dialect))
    if (events[0].number, events[0].kind) != (1, "create"):
        raise InputError(
            'The log lacks its first row, of the kind "create", which says how the decisions were made. Keep that '
            "row, and those that add or retire an action."
        )
    with refusing_damage("The log" if isinstance(source, Experiment | pd.DataFrame) else f"{source}: The log"):
        builder = _LogBuilder(scenario)
        for event in Amendments(events).in_effect(events):
            builder.add(event)
    return builder.build(absent=events[-1].number - len(events))


def _open_table(source: Source, dialect: Dialect) -> Table:
    absent = [name for name in NEEDED_COLUMNS if name not in source] if isinstance(source, pd.DataFrame) else []
    if absent:
        raise InputError(f"The log lacks the columns {listing(absent)}." + _WHAT_TO_GIVE)
    try:
        return Table(source, NEEDED_COLUMNS, dialect)
    except InputError as error:
        raise InputError(str(error) + _WHAT_TO_GIVE) from None


class _LogBuilder:
    """Follows the events in effect, and so knows what was on offer at each decision."""

    def __init__(self, scenario: Scenario | None) -> None:
        self._scenario = scenario
        self._retired: set[int] = set()
        self._offers: dict[str, Offer] = {}
        self._decisions: dict[int | None, LoggedDecision] = {}
        self._has_history = False

    def add(self, event: Event) -> None:
        if "definition" in event.data:
            self._define(event.data["definition"])
        elif event.kind in ("retire", "restore"):
            change = self._retired.add if event.kind == "retire" else self._retired.discard
            change(self._position(event.data["action"]))
            self._offers = {}
        elif event.kind == "ask":
            self._decisions[event.decision] = self._decision(event)
        elif event.kind == "tell" and event.decision in self._decisions:
            self._decisions[event.decision] = self._decisions[event.decision]._replace(answer=self._answer(event.data))
        elif event.kind == "observe":
            self._has_history = True

    def build(self, absent: int) -> DecisionLog:
        """`absent` is how many events were taken out of the log."""
        decisions = list(self._decisions.values())
        while decisions and decisions[-1].answer is None:
            decisions.pop()
        if not decisions:
            raise InputError(
                "The log has no decision with an answer. Imported history does not count, since nobody knows the "
                "chances with which it was played. Ask and tell first, or give the history to replay."
            )
        notes = []
        waiting = len(self._decisions) - len(decisions)
        if waiting:
            notes.append(f"Left out the last {counted(waiting, 'decision')}, with no answer yet.")
        if self._has_history:
            notes.append("Left out the history that was never asked for, since its chances are not known.")
        if absent:
            notes.append(
                f"The log lacks {counted(absent, 'event')}. The answer holds only if they were left out regardless "
                "of what was played and earned, as by date."
            )
        return DecisionLog(self._definition, decisions, notes)

    def _define(self, document: dict[str, Any]) -> None:
        is_own = "scenario" in document and not document["scenario"]["kind"]
        # The policy plays no part, and one of the user's own could not be loaded.
        self._definition = from_document(document, "ids", self._scenario if is_own else None)
        self._matrix = matrix_of(self._definition.feedback)
        self._position = self._matrix.names.position
        self._offers = {}

    def _decision(self, ask: Event) -> LoggedDecision:
        data = ask.data
        asked = self._position(data["action"])
        proposed = self._position(data["proposed"]) if "proposed" in data else asked
        offer = self._offer(data.get("available"), data.get("feedback"))
        logged = data.get("chance", 1.0)
        derived = offer.chances(proposed).get(asked, np.inf)
        if not abs(logged - derived) <= 0.01 * logged:
            raise InputError(
                f"Decision {ask.decision} has {f'the chance {logged:g}' if 'chance' in data else 'no chance'}, "
                "which does not follow from the rest of the log. Export it again, with its column of chances and "
                "the rows that add or retire an action."
            )
        features = self._definition.features
        context = {name: data["context"][name] for name in features.names} if features else {}
        return LoggedDecision(ask.decision or 0, offer, proposed, asked, context, None)

    def _offer(self, listed: list[Name] | None, edges: list[list[Any]] | None) -> Offer:
        key = json.dumps([listed, edges])
        if key not in self._offers:
            names = self._matrix.names
            links = self._matrix.links
            available = np.full(len(names.names), listed is None)
            available[[names.position(name) for name in listed or ()]] = True
            available[list(self._retired)] = False
            links = links if edges is None else from_edges(edges, names).links(links, is_blind=False)
            self._offers[key] = Offer(links, available, self._definition.explore)
        return self._offers[key]

    def _answer(self, data: dict[str, Any]) -> LoggedAnswer:
        scenario = self._definition.scenario
        if scenario is None:
            readings = {self._position(seen): value for seen, value in data["readings"]}
            return LoggedAnswer(self._position(data["played"]), readings)
        reveals_all = np.inf if scenario.reveals == "lower" else -np.inf
        return LoggedAnswer(reveals_all if data["played"] is None else data["played"], {}, data["outcome"])
