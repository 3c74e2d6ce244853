"""An experiment's decisions as they count now: what was on offer, what was drawn, and the latest answer."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple, TypeAlias

import numpy as np
import pandas as pd

from sidebandit.errors import InputError, listing
from sidebandit.evaluation.forecasts import DesignMatrix
from sidebandit.evaluation.table_log import LogColumns, TableLog
from sidebandit.learning.definition import Definition, from_document
from sidebandit.learning.exploring import cover
from sidebandit.learning.rounds.graphs import from_edges
from sidebandit.live.amendments import Amendments
from sidebandit.live.events import absent_from
from sidebandit.live.experiment import Experiment, whole_log
from sidebandit.live.export import NEEDED_COLUMNS, Spellings, open_export, read_export, refusing_damage
from sidebandit.live.storage.log import Event
from sidebandit.model.actions import Actions, Name
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.links import Links
from sidebandit.scenarios import Scenario
from sidebandit.tables.table import Dialect, Source, Table
from sidebandit.words import counted

_WHAT_TO_GIVE = " Give an experiment's whole to_frame(), or a table with each decision's action, reward and propensity."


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
    waiting: int = 0  # the decisions after the last answer, which are left out

    @property
    def features(self) -> tuple[str, ...]:
        return self.definition.features.names if self.definition.features else ()

    @property
    def has_array_contexts(self) -> bool:
        return self.definition.features is not None and isinstance(self.definition.features.given, int)

    def values(self, name: str) -> list[Any]:
        return [each.context[name] for each in self.decisions]

    def place(self, index: int) -> str:
        return f"decision {self.decisions[index].id}"

    @cached_property
    def ids(self) -> Integers:
        return np.array([each.id for each in self.decisions])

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


Log: TypeAlias = DecisionLog | TableLog


def read_log(
    source: Experiment | Source, dialect: Dialect, columns: LogColumns, given: Feedback | Scenario | None = None
) -> Log:
    """An experiment's, or anyone's table of decisions. `given` is the feedback or scenario that the user stated."""
    export = None if isinstance(source, Experiment) else _open_export(source, dialect, columns)
    if isinstance(source, Experiment):
        events = whole_log(source)
    elif export:
        events = read_export(export)
    elif isinstance(given, Scenario):
        raise InputError(
            "The log is not an experiment's, so it holds rewards and not a scenario's outcomes. Give None in place of "
            "the scenario, or give an experiment's to_frame()."
        )
    else:
        return TableLog(source, columns, dialect, None if given is None else given.actions)
    if any(columns):
        raise InputError("This is an experiment's own log, whose columns and features are known. Name none of them.")
    scenario = given if isinstance(given, Scenario) else None  # stands in for the user's own, which a log cannot hold
    if (events[0].number, events[0].kind) != (1, "create"):
        raise InputError(
            'The log lacks its first row, of the kind "create", which says how the decisions were made. Keep that '
            "row, and those that add or retire an action."
        )
    with refusing_damage("The log" if isinstance(source, Experiment | pd.DataFrame) else f"{source}: The log"):
        builder = _LogBuilder(scenario)
        for event in Amendments(events).in_effect(events):
            builder.add(event)
        absent = absent_from(events)
    return builder.build(absent)


def _open_export(source: Source, dialect: Dialect, columns: LogColumns) -> Table | None:
    """None for any other table. Part of an export is refused, since its rows are not decisions."""
    export = open_export(source, dialect)
    if export is None and isinstance(source, pd.DataFrame) and not any(columns):
        absent = [name for name in NEEDED_COLUMNS if name not in source]
        is_part = set(source.columns) <= set(NEEDED_COLUMNS) or {"event", "kind"} <= set(source.columns)
        if absent and is_part:
            raise InputError(f"The log lacks the columns {listing(absent)}." + _WHAT_TO_GIVE)
    return export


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
                "chances with which it was played. Ask and tell first. If the history has propensities, evaluate "
                "that table itself; otherwise give it to replay."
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
        return DecisionLog(self._definition, decisions, notes, waiting)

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
