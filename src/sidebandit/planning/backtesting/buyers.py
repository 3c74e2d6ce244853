"""How the planner and the rule order in a backtest, each from its own shelf and its own sales."""

from abc import ABC, abstractmethod

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.activity import NEVER
from sidebandit.planning.backtesting.known_days import KnownDays
from sidebandit.planning.backtesting.rule import SpreadsheetRule, share_when_kept
from sidebandit.planning.backtesting.stockrooms import Stockroom
from sidebandit.planning.sheets.rows import Rows, concatenated
from sidebandit.planning.shelf.ahead import plan_ahead
from sidebandit.planning.state import Day, PlannerState
from sidebandit.planning.supply import refuse_free_keeping
from sidebandit.tables.dates import weekday_of

_LONGEST_CYCLE = 14  # periods from one delivery to the next, beyond which the rule does not look


class Buyer(ABC):
    def __init__(self, state: PlannerState, known: KnownDays, period: int) -> None:
        size = len(state.setup.series)
        self.room = Stockroom(size)
        self._state = state
        self._known = known
        self._period = period
        self._decided = np.full(size, NEVER)  # the last day of arrival whose order can no longer be changed

    @abstractmethod
    def order_for(self, today: Day, wanted: Mask) -> None:
        """For series that do not need the shelf, as on the evening before."""

    @abstractmethod
    def order_ahead(self, first: int, last: int) -> None:
        """For the others, on the evenings before these days. The shelf stands at the morning of the `first`."""

    def _due(self, first: int, last: int) -> dict[int, Mask]:
        """By day of arrival, the series whose orders have to be placed on those evenings."""
        state = self._state
        is_ordered = state.terms.needs_shelf & state.activity.is_known
        if not is_ordered.any():
            return {}
        lead = state.terms.lead_time * self._period
        earliest = np.where(self._decided >= first - self._period, self._decided + self._period, first + lead)
        self._decided = np.where(is_ordered, np.maximum(self._decided, last + lead), self._decided)
        due = {}
        for day in range(earliest[is_ordered].min(), self._decided.max() + 1, self._period):
            chosen = is_ordered & (earliest <= day) & (day <= self._decided) & self._known.takes_delivery(day)
            if chosen.any():
                due[day] = chosen
        return due


class PlannerBuyer(Buyer):
    def order_for(self, today: Day, wanted: Mask) -> None:
        stocks = self._state.orders(today.day, today.outlook, wanted).stocks
        self.room.order(today.day, stocks * self._state.can_deliver(today.day), wanted)

    def order_ahead(self, first: int, last: int) -> None:
        due = self._due(first, last)
        if not due:
            return
        refuse_free_keeping(self._state, np.any(list(due.values()), axis=0))
        rows = concatenated([self._known.on(day).take(chosen) for day, chosen in due.items()])
        levels = plan_ahead(self._state, self.room.shelf, rows, self._coming, has_figures=False).levels
        for day, chosen in due.items():
            amounts = np.zeros(len(chosen))
            amounts[chosen] = levels[rows.days == day]
            self.room.order(day, amounts, chosen)

    def _coming(self, day: int) -> Rows:
        rows = self._known.on(day)
        return rows._replace(numbers=rows.numbers | {"delivered": self.room.arriving(day) * self._state.ordering.unit})


class RuleBuyer(Buyer):
    def __init__(self, state: PlannerState, known: KnownDays, period: int) -> None:
        super().__init__(state, known, period)
        self.floored = 0  # rows in which the rule's quantile was 0
        self._rule = SpreadsheetRule(len(state.setup.series))
        self._first_arrival = np.full(len(state.setup.series), np.inf)  # nothing is sold from its shelf before

    def learn(self, today: Day, stock: Floats) -> None:
        """A day without any stock of goods that keep shows nothing, as it may be any weekday before a delivery."""
        sold = np.where(self._state.terms.keeps & (stock == 0), np.nan, np.minimum(today.sold, stock))
        self._rule.learn(weekday_of(today.day), sold, today.sold_out | (today.sold >= stock))

    def order_for(self, today: Day, wanted: Mask) -> None:
        delivers = self._state.can_deliver(today.day)
        self.room.order(today.day, self._for_one_day(today.day, wanted & delivers) * delivers, wanted)

    def order_ahead(self, first: int, last: int) -> None:
        keeps = self._state.terms.keeps
        for day, chosen in self._due(first, last).items():
            self._first_arrival[chosen] = np.minimum(self._first_arrival[chosen], day)
            amounts = np.where(keeps, self._top_up(first, day, chosen), self._for_one_day(day, chosen & ~keeps))
            self.room.order(day, amounts, chosen)

    def _for_one_day(self, day: int, wanted: Mask) -> Floats:
        """The nearest stock to its quantile that can be ordered, and at least 1."""
        share = np.nan_to_num(self._state.ordering.share_met(self._state.prices))
        quantile = self._rule.quantile(weekday_of(day), share)
        self.floored += int((wanted & (share > 0) & (quantile == 0)).sum())
        return np.where(share > 0, self._nearest(np.fmax(1.0, quantile)), 0.0)

    def _top_up(self, first: int, arrival: int, wanted: Mask) -> Floats:
        """Up to the level for the days from the `first` until the next delivery, and to at least 1."""
        state = self._state
        periods = np.zeros((7, len(wanted)))
        for day in range(first, arrival, self._period):
            periods[weekday_of(day)] += self._known.is_open(day) & (day >= self._first_arrival)
        cycle = np.zeros(len(wanted))
        is_needed = wanted.copy()
        while is_needed.any() and cycle.max() < _LONGEST_CYCLE:
            day = arrival + int(cycle.max()) * self._period
            periods[weekday_of(day)] += is_needed & self._known.is_open(day)
            cycle += is_needed
            is_needed &= (cycle < state.terms.shelf_life) & ~self._known.takes_delivery(day + self._period)
        share = state.ordering.share_met(state.prices)
        if state.ordering.service_level is None:
            share = share_when_kept(state.prices, state.terms, cycle)
        position = self.room.here_and_coming(arrival)
        short = np.maximum(0.0, np.maximum(1.0, self._rule.up_to(periods, share)) - position)
        return np.where(share > 0, self._nearest(short), 0.0)

    def _nearest(self, wanted: Floats) -> Floats:
        """That can be ordered, but never nothing where something is wanted."""
        ordering = self._state.ordering
        lower, upper = ordering.around(wanted, self._state.minimum)
        return np.where((wanted - lower < upper - wanted) & (lower > 0), lower, upper) * (wanted > 0)
