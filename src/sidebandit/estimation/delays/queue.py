"""The decisions whose window is still open, with the successes that have been told of them."""

import json
from array import array
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sidebandit.estimation.context.features import Value
from sidebandit.estimation.contract import Arrays
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.round import NO_ACTION

Context = tuple[Value, ...]  # empty without features
TOLD = -1  # in place of a seen action: the marks of the decisions that have had any answer
FREE = 0
NAMED = 1
GUESSED = 2
_FEWEST_TO_DROP = 1024


class Success(NamedTuple):
    amount: float
    mark: int  # NAMED, or GUESSED if it may belong to another decision


class Matured(NamedTuple):
    id: int
    action: int  # NO_ACTION if it expired
    context: Context
    is_told: bool
    successes: dict[int, Success]  # by seen action


class Cohort:
    """The decisions for one action in one context, oldest first. Some at the start may have matured."""

    def __init__(self) -> None:
        self.ids = array("q")
        self._marks: dict[int, bytearray] = {}

    def marks(self, seen: int) -> bytearray:
        """Per decision: whether it has a success of this action. Bytes are searched far faster than a list."""
        marks = self._marks.setdefault(seen, bytearray())
        marks.extend(bytes(len(self.ids) - len(marks)))
        return marks

    def places(self, ids: Integers) -> Integers:
        return np.searchsorted(np.frombuffer(self.ids, np.int64), ids)

    def insert(self, id: int) -> None:
        place = bisect_left(self.ids, id)
        for seen in self._marks:
            self.marks(seen).insert(place, FREE)
        self.ids.insert(place, id)

    def remove(self, id: int) -> None:
        place = bisect_left(self.ids, id)
        for seen in self._marks:
            del self.marks(seen)[place]
        del self.ids[place]


class OpenDecisions:
    """Decisions are numbered from 1, without gaps. Those from `first` on, and before `end`, are open."""

    def __init__(self) -> None:
        self.first = 1
        self.end = 1
        self.successes: dict[int, dict[int, Success]] = {}  # by decision and seen action
        self._base = 1  # the decision at the start of the columns, from which matured ones are dropped in bulk
        self._times = array("d")
        self._actions = array("q")
        self._told = bytearray()
        self._contexts: list[Context] = []
        self._cohorts: defaultdict[tuple[int, Context], Cohort] = defaultdict(Cohort)
        self._indexed = 1  # the first decision that is in no cohort yet

    def add(self, action: int, context: Context, time: float) -> None:
        self._times.append(time)
        self._actions.append(action)
        self._told.append(FREE)
        self._contexts.append(context)
        self.end += 1

    def pop(self, until: float) -> Matured | None:
        """The oldest decision, if it was made by then."""
        id = self.first
        row = id - self._base
        if id == self.end or self._times[row] > until:
            return None
        oldest = Matured(id, self._actions[row], self._contexts[row], bool(self._told[row]), self.successes.pop(id, {}))
        self.first += 1
        if row >= _FEWEST_TO_DROP and row >= self.end - id:
            self._drop_matured()
        return oldest

    def action(self, id: int) -> int:
        return self._actions[id - self._base]

    def context(self, id: int) -> Context:
        return self._contexts[id - self._base]

    def time(self, id: int) -> float:
        return self._times[id - self._base]

    def is_told(self, id: int) -> bool:
        return bool(self._told[id - self._base])

    def mark_told(self, id: int) -> None:
        self._told[id - self._base] = NAMED
        self._mark(id)

    def add_success(self, id: int, seen: int, success: Success) -> None:
        self.successes.setdefault(id, {})[seen] = success
        self._mark(id)

    def reassign(self, id: int, action: int) -> None:
        """Another action was played in its place, or none. It must have no success."""
        if id < self._indexed:
            self._cohorts[self.action(id), self.context(id)].remove(id)
            self._cohorts[action, self.context(id)].insert(id)
        self._actions[id - self._base] = action
        self._mark(id)

    def cohort(self, action: int, context: Context) -> Cohort:
        """They are made only when asked for, since a learner whose successes name their decisions may need none."""
        start = max(self._indexed, self.first)
        self._indexed = self.end
        for id in range(start, self.end):
            row = id - self._base
            self._cohorts[self._actions[row], self._contexts[row]].ids.append(id)
            if self._told[row] or id in self.successes:
                self._mark(id)
        return self._cohorts.get((action, context)) or Cohort()

    def untold(self, action: int, context: Context | None) -> int | None:
        """The latest decision for this action that has had no answer; in any context, if that is None."""
        if context is None:
            actions, told = self._open_columns()
            rows = np.flatnonzero((actions == action) & (told == FREE))
            return self.first + int(rows[-1]) if len(rows) else None
        cohort = self.cohort(action, context)
        place = cohort.marks(TOLD).rfind(FREE, bisect_left(cohort.ids, self.first))
        return cohort.ids[place] if place >= 0 else None

    def bin_edges(self, times: Floats) -> Integers:
        """The first decision after each of these rising times; the outer edges take in all open ones."""
        edges = np.searchsorted(np.frombuffer(self._times), times, "right") + self._base
        edges[0] = self.first
        edges[-1] = self.end
        return np.maximum(edges, self.first)

    def histogram(self, edges: Integers, size: int) -> Integers:
        """By action and bin, how many decisions there are."""
        bins = len(edges) - 1
        actions = np.frombuffer(self._actions, np.int64)[edges[0] - self._base :]
        codes = (actions - NO_ACTION) * bins + np.repeat(np.arange(bins), np.diff(edges))
        return np.bincount(codes, minlength=(size + 1) * bins).reshape(-1, bins)[1:]

    def told_counts(self, size: int) -> Integers:
        """Per action, its open decisions that have had an answer."""
        actions, told = self._open_columns()
        return np.bincount(actions[(told != FREE) & (actions != NO_ACTION)], minlength=size)

    def arrays(self) -> Arrays:
        start = self.first - self._base
        actions, told = self._open_columns()
        contexts = self._contexts[start:] if self._contexts and self._contexts[-1] else []
        successes = [(id, seen, *each) for id, row in self.successes.items() for seen, each in row.items()]
        return {
            "open.first": np.array([self.first]),
            "open.times": np.array(self._times[start:], float),
            "open.actions": actions,
            "open.told": told,
            "open.contexts": np.frombuffer(json.dumps(contexts).encode(), np.uint8),
            "open.successes": np.array(sorted(successes), float).reshape(-1, 4),
        }

    def restore(self, arrays: Mapping[str, Any]) -> None:
        self.first = int(arrays["open.first"][0])
        self._base = self.first
        self._times = array("d", arrays["open.times"].astype(float).tobytes())
        self._actions = array("q", arrays["open.actions"].astype(np.int64).tobytes())
        self._told = bytearray(arrays["open.told"].tobytes())
        self._contexts = [*map(tuple, json.loads(arrays["open.contexts"].tobytes()))] or [()] * len(self._times)
        self.end = self.first + len(self._times)
        self.successes = {}
        for id, seen, amount, mark in arrays["open.successes"].tolist():
            self.successes.setdefault(int(id), {})[int(seen)] = Success(amount, int(mark))
        self._drop_matured()

    def _open_columns(self) -> tuple[Integers, Any]:
        start = self.first - self._base
        return np.array(self._actions[start:], np.int64), np.array(self._told[start:], np.uint8)

    def _mark(self, id: int) -> None:
        if id >= self._indexed:
            return
        cohort = self._cohorts[self.action(id), self.context(id)]
        place = bisect_left(cohort.ids, id)
        cohort.marks(TOLD)[place] = self._told[id - self._base]
        for seen, success in self.successes.get(id, {}).items():
            cohort.marks(seen)[place] = success.mark

    def _drop_matured(self) -> None:
        for column in (self._times, self._actions, self._told, self._contexts):
            del column[: self.first - self._base]
        self._base = self.first
        self._cohorts.clear()
        self._indexed = self.first
