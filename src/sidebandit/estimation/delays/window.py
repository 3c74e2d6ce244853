"""A window's decisions from the time they are made until they mature, and what their successes say of the delays."""

import math
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np

from sidebandit.estimation.context.features import encoded
from sidebandit.estimation.contract import Arrays, copy_into
from sidebandit.estimation.delays.laws import DelayLaws, posterior
from sidebandit.estimation.delays.queue import FREE, GUESSED, NAMED, Context, Matured, OpenDecisions, Success
from sidebandit.estimation.setting import Setting
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.round import NO_ACTION, Round

_GOLDEN = (math.sqrt(5) - 1) / 2  # its multiples spread evenly, and need no generator
_WEIGHED_APART = 1.03  # times the successes


class Totals(NamedTuple):
    """Per seen action. Amounts are as they were told, so never below 0. Users' files hold them in this order."""

    matured: Floats  # readings
    timely: Floats  # successes that came while their decision was open
    overdue: Floats  # successes that came after that
    owed: Floats  # zeros to leave out, one for each overdue success whose decision was counted as 0
    amounts: Floats  # of all successes
    squares: Floats
    largest: Floats
    open_amounts: Floats  # of the open decisions' successes
    open_guessed: Floats  # the part of those that may belong to other decisions
    guesses: Floats  # how many successes ever did
    weighed_at: Floats  # the timely successes, when the `weights` were worked out
    log_likelihoods: Floats  # by law too
    weights: Floats  # by law too: its chance, for guessing a success's decision


class Exposure(NamedTuple):
    """Per seen action: how many matured decisions the open ones are worth, given how few successes are in yet."""

    readings: Floats  # as they count now
    error: Floats  # of that, since the delay is not known
    at_most: Floats  # once all have matured
    arrived: Floats  # by bin too: what one decision is worth
    prior: Floats  # one number: the readings that it takes to see a success, over all actions


class Window:
    """Time is in decisions or in seconds, and never runs backwards."""

    def __init__(self, setting: Setting) -> None:
        from scipy.sparse import csr_array

        assert setting.window
        size = setting.size
        links = setting.links
        self.length = setting.window.length
        self.is_timed = setting.window.is_timed
        self.now = 0.0
        self.open = OpenDecisions()
        self.laws = DelayLaws(self.length, is_whole=not self.is_timed)
        self._counts = np.zeros((len(Totals._fields) - 2, size))
        self._by_law = np.zeros((2, size, len(self.laws.arrived)))
        self.totals = Totals._make([*self._counts, *self._by_law])
        self.shown = [seen.tolist() for seen in np.split(links.seen, links.starts[1:-1])]
        self._observers = csr_array((np.ones(len(links.seen)), links.seen, links.starts), (size, size)).T.tocsr()
        added_after = setting.window.added_after
        self._added_after = dict(enumerate(added_after, size - len(added_after)))
        self._matured = self.totals.matured.data
        self._owed = self.totals.owed.data

    def add(self, action: int, context: Context) -> None:
        if not self.is_timed:
            self.now += 1
        self.open.add(action, context, self.now)

    def matured(self) -> Iterator[tuple[Round, bool]]:
        """The rounds whose window has passed by now, with a 0 for silence; and whether each was still pending."""
        while decision := self.open.pop(self.now - self.length):
            if decision.action != NO_ACTION:
                yield self._round_of(decision), not decision.is_told

    def add_success(self, played: int, context: Context, seen: int, amount: float, id: int | None) -> int | None:
        """Give it to its decision or, without one, to a likely one. Returns which; None if that has matured."""
        totals = self.totals
        totals.amounts[seen] += amount
        totals.squares[seen] += amount * amount
        totals.largest[seen] = max(totals.largest[seen], amount)
        mark = NAMED
        if id is None or seen in self.open.successes.get(id, ()):  # a guess has taken its place
            id, mark = self._guess(played, context, seen)
        elif id >= self.open.first:
            age = self.now - self.open.time(id)
            totals.log_likelihoods[seen] += np.log(self.laws.densities[:, self.laws.bin_of(age)])
        if id is None or id < self.open.first:
            totals.overdue[seen] += 1
            totals.owed[seen] += 1
            return None
        self.open.add_success(id, seen, Success(amount, mark))
        totals.timely[seen] += 1
        totals.open_amounts[seen] += amount
        if mark == GUESSED:
            totals.open_guessed[seen] += amount
            totals.guesses[seen] += 1
        return id

    def exposure(self) -> Exposure:
        totals = self.totals
        histogram = self._histogram()
        by_law = histogram @ self.laws.arrived.T
        successes = totals.timely[:, None]
        matured = totals.matured[:, None]
        weights = posterior(totals.log_likelihoods, successes, 1 + matured + by_law)
        prior = (1 + matured.sum() + (weights * by_law).sum()) / (1 + successes.sum())
        exposures = prior + matured + by_law
        weights = posterior(totals.log_likelihoods, successes, exposures)
        # The rate goes with one over the exposure, so that is what is averaged.
        inverse = (weights / exposures).sum(axis=1)
        spread = np.sqrt((weights * (1 / exposures - inverse[:, None]) ** 2).sum(axis=1))
        at_most = histogram.sum(axis=1)
        readings = (1 / inverse - prior - totals.matured).clip(0.0, at_most)
        return Exposure(readings, spread / inverse**2, at_most, weights @ self.laws.arrived, np.array([prior]))

    def in_context(self, context: Context, arrived: Floats) -> Floats:
        """Of the open decisions in this very context, a row each for: their worth, number, successes and guesses."""
        edges = self._bin_edges()
        found = np.zeros((4, len(self.shown)))
        for played, shown in enumerate(self.shown):
            cohort = self.open.cohort(played, context)
            if cohort.ids:
                places = cohort.places(edges)
                counts = places[1:] - places[:-1]
                start = int(places[0])
                for seen in shown:
                    marks = cohort.marks(seen)
                    guessed = marks.count(GUESSED, start)
                    successes = guessed + marks.count(NAMED, start)
                    found[:, seen] += counts @ arrived[seen], len(marks) - start, successes, guessed
        return found

    def arrays(self) -> Arrays:
        return self._totals_by_name() | self.open.arrays() | {"window.now": np.array([self.now])}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        copy_into(self._totals_by_name(), arrays)
        self.open.restore(arrays)
        self.now = float(arrays["window.now"][0])

    def carry_over(self, old: "Window") -> None:
        for new_total, old_total in zip(self.totals, old.totals, strict=True):
            new_total[:-1] = old_total
        self.open = old.open
        self.now = old.now

    def _totals_by_name(self) -> Arrays:
        return {"window.counts": self._counts, "window.laws": self._by_law}

    def _round_of(self, decision: Matured) -> Round:
        id, action, context, _, successes = decision
        readings = {}
        is_whole = True
        for seen in self.shown[action]:
            if seen in successes:
                readings[seen] = self._take_out(seen, successes[seen])
            elif id <= self._added_after.get(seen, 0):
                is_whole = False
                continue
            elif self._owed[seen]:
                self._owed[seen] -= 1
                is_whole = False
            else:
                readings[seen] = 0.0
            self._matured[seen] += 1
        # As history, the readings that are left out do not pass for ones that failed to come.
        if not context:
            return Round(action, action, readings, None, not is_whole)
        return Round(action, action, readings, None, not is_whole, encoded(list(context)), features=list(context))

    def _take_out(self, seen: int, success: Success) -> float:
        totals = self.totals
        totals.open_amounts[seen] = max(0.0, totals.open_amounts[seen] - success.amount)
        if success.mark == GUESSED:
            totals.open_guessed[seen] = max(0.0, totals.open_guessed[seen] - success.amount)
        return success.amount

    def _guess(self, played: int, context: Context, seen: int) -> tuple[int | None, int]:
        """A decision that has no such success yet, drawn by the chance that this is its own; and the mark."""
        totals = self.totals
        cohort = self.open.cohort(played, context)
        places = cohort.places(self._bin_edges())
        marks = cohort.marks(seen)
        start = int(places[0])
        if marks.find(FREE, start) < 0:
            return None, GUESSED
        counts = places[1:] - places[:-1]
        rates = self.laws.densities @ counts
        totals.log_likelihoods[seen] += np.log(rates)
        # The laws' weights cost a pass over all open decisions, so they are worked out only now and then.
        if totals.timely[seen] >= totals.weighed_at[seen] * _WEIGHED_APART:
            exposures = 1 + totals.matured[seen] + self.laws.arrived @ self._histogram()[seen]
            totals.weights[seen] = posterior(totals.log_likelihoods[seen], totals.timely[seen], exposures)
            totals.weighed_at[seen] = totals.timely[seen]
        weights = totals.weights[seen]
        chances = np.cumsum((weights / rates) @ self.laws.densities * counts)
        drawn = (0.5 + totals.timely[seen] * _GOLDEN) % 1 * chances[-1]
        place = min(int(np.interp(drawn, np.r_[0.0, chances], places)), len(marks) - 1)
        nearest = [each for each in (marks.rfind(FREE, start, place), marks.find(FREE, place)) if each >= 0]
        is_sure = bool(context) and len(marks) - start == 1
        return cohort.ids[min(nearest, key=lambda each: abs(each - place))], NAMED if is_sure else GUESSED

    def _bin_edges(self) -> Integers:
        return self.open.bin_edges(self.now - self.laws.edges)

    def _histogram(self) -> Floats:
        """By seen action and bin: the open decisions that show it."""
        edges = self._bin_edges()
        size = len(self.shown)
        histogram = self._observers @ self.open.histogram(edges, size)
        for seen, id in self._added_after.items():
            if id >= self.open.first:
                histogram[seen] = (self._observers @ self.open.histogram(np.maximum(edges, id + 1), size))[seen]
        return np.asarray(histogram)
