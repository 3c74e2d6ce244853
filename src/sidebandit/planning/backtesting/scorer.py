"""Takes the planner, the rule and the shop through a history, each with its own shelf, and keeps what each day gave."""

from functools import partial
from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.backtesting.buyers import PlannerBuyer, RuleBuyer
from sidebandit.planning.backtesting.known_days import KnownDays
from sidebandit.planning.backtesting.outcomes import METHODS
from sidebandit.planning.backtesting.stockrooms import Course, ShopStockroom
from sidebandit.planning.ordering import PRICES
from sidebandit.planning.sheets.rows import NO_ROWS, Rows
from sidebandit.planning.state import Day, PlannerState

_RUN_IN = 14  # days at the end of the warm-up, and at most half of it, in which the methods fill their own shelves
_ADDED_UP = ("waste", "waste_low", "kept", "kept_low")


class Scorer:
    """A series that needs the shelf has no limit on its stock, and is not scored, until its first order arrives."""

    def __init__(self, state: PlannerState, rows: Rows, period: int, warm_up: int) -> None:
        state.grow()
        size = len(state.setup.series)
        self.days: list[dict[str, Any]] = []
        self._state = state
        self._period = period
        self._first_scored = int(rows.days[0]) + warm_up
        self._first_ordering = self._first_scored - min(_RUN_IN, warm_up // 2)
        self._next = int(rows.days[0])
        self._known = KnownDays(state, rows)
        self._planner = PlannerBuyer(state, self._known, period)
        self._rule = RuleBuyer(state, self._known, period)
        self._shop = ShopStockroom(size, period)
        self._is_supplied = np.zeros(size, bool)
        # What the shelves have cost since each series' last row.
        self._unbooked = {f"{method}_{name}": np.zeros(size) for method in METHODS for name in _ADDED_UP}

    @property
    def floored(self) -> int:
        return self._rule.floored

    def step(self, day: int, rows: Rows) -> None:
        """Through the closed days before this one, and then through it."""
        state = self._state
        knows_period = state.period >= self._period  # it takes some rows to see that they are weeks
        is_ordering = day >= self._first_ordering and knows_period
        if is_ordering:
            self._planner.order_ahead(self._next, day)  # it learns nothing while the shop is closed
        if state.terms.needs_shelf.any():
            for closed in range(self._next, day, self._period):
                if is_ordering:
                    self._rule.order_ahead(closed, closed)
                none = np.zeros(len(self._is_supplied))
                self._run_shelves(closed, none, none > 0, self._run_shop(closed, NO_ROWS)[0])
        if is_ordering:
            self._rule.order_ahead(day, day)
        shop, is_empty = self._run_shop(day, rows)
        sold_out = (rows.number("sold_out") == 1) | is_empty[rows.series]
        rows = rows._replace(numbers=rows.numbers | {"sold_out": sold_out.astype(float)})
        state.step(day, rows, partial(self._restock, shop))
        self._next = day + self._period

    def table(self) -> dict[str, Any]:
        """The scored rows. What a shelf cost after its series' last open day is put on that day."""
        scored = {name: np.concatenate([each[name] for each in self.days]) for name in self.days[0]}
        series, from_end = np.unique(scored["series"][::-1], return_index=True)
        for name in self._unbooked.keys() & scored.keys():
            scored[name][-1 - from_end] += self._as_amounts(self._unbooked[name])[series]
        return scored

    def _run_shop(self, day: int, rows: Rows) -> tuple[Course, Mask]:
        state = self._state
        blank = np.full(len(self._is_supplied), np.nan)
        if state.setup.terms.is_usual:  # the day's stock says it all
            return Course(*[blank] * len(Course._fields)), blank == 0
        numbers, _ = rows.spread(len(blank))
        delivered, sold, left = (
            numbers.get(role, blank) / state.ordering.unit for role in ("delivered", "sold", "left_over")
        )
        terms = state.terms.updated(numbers)
        is_out = (numbers.get("sold_out", blank) == 1) & (terms.keeps | ~np.isnan(delivered))
        course, is_empty = self._shop.run(day, delivered, sold, np.where(is_out, 0.0, left), terms)
        has_records = "delivered" in numbers or "stocked" in numbers  # sell-outs alone show only the shop's best days
        return course if has_records else course._replace(stock=blank), is_empty

    def _restock(self, shop: Course, today: Day) -> Floats:
        """The planner's stocks; where it does not supply the series yet, no limit."""
        state = self._state
        day = today.day
        is_open = ~np.isnan(today.sold)
        is_daily = ~state.terms.needs_shelf
        if day >= self._first_scored and (is_open & is_daily).any():
            for buyer in (self._planner, self._rule):
                buyer.order_for(today, is_open & is_daily)
        arriving = [buyer.room.arriving(day) for buyer in (self._planner, self._rule)]
        self._is_supplied = ~np.isnan(arriving[0]) | (self._is_supplied & ~is_daily)

        is_scored = is_open & self._is_supplied & (day >= self._first_scored)
        courses = self._run_shelves(day, np.nan_to_num(today.sold), today.sold_out & is_scored, shop)
        if is_scored.any():
            self._keep(today, arriving, courses, is_scored)
        self._rule.learn(today, np.where(self._is_supplied, courses["rule"].stock, np.inf))
        self._known.move_on(state.spread(today.outlook.usual))
        return np.where(self._is_supplied, courses["planner"].stock, np.inf)

    def _run_shelves(self, day: int, sold: Floats, may_be_more: Mask, shop: Course) -> dict[str, Course]:
        terms = self._state.terms
        courses = {
            "planner": self._planner.room.run(day, sold, may_be_more, terms),
            "rule": self._rule.room.run(day, sold, may_be_more, terms),
            "shop": shop,
        }
        if day >= self._first_scored:
            for method, course in courses.items():
                for name in _ADDED_UP:
                    self._unbooked[f"{method}_{name}"] += getattr(course, name) * self._is_supplied
        return courses

    def _keep(self, today: Day, arriving: list[Floats], courses: dict[str, Course], is_scored: Mask) -> None:
        state = self._state
        stocked = np.where(state.terms.keeps | np.isnan(today.stocked), courses["shop"].stock, today.stocked)
        columns = {
            "day": np.full(len(is_scored), today.day),
            "series": np.arange(len(is_scored)),
            "sold": self._as_amounts(today.sold),
            "sold_out": today.sold_out,
            "level": state.ordering.as_amounts(np.nan_to_num(arriving[0])),
            "rule": state.ordering.as_amounts(np.nan_to_num(arriving[1])),
            "stocked": self._as_amounts(stocked),
            **dict(zip(PRICES, state.prices, strict=True)),
        }
        if not state.setup.terms.is_usual:
            columns |= {"holding": state.terms.holding, "shelf_life": state.terms.shelf_life}
            for method, course in courses.items():
                for name, today_alone in zip(Course._fields, course, strict=True):
                    units = self._unbooked[f"{method}_{name}"] if name in _ADDED_UP else today_alone
                    columns[f"{method}_{name}"] = self._as_amounts(np.where(np.isnan(course.stock), np.nan, units))
        self.days.append({name: values[is_scored] for name, values in columns.items()})
        for units in self._unbooked.values():
            units[is_scored] = 0.0

    def _as_amounts(self, units: Floats) -> Floats:
        return np.asarray((units * self._state.ordering.unit).round(9))
