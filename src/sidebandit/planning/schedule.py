"""The coming days: when each series is open and can be supplied, and on which it gets an order."""

from copy import deepcopy

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.messages import Message
from sidebandit.model.arrays import Integers, Mask
from sidebandit.planning.ordering import PRICES
from sidebandit.planning.sheets.rows import NO_ROWS, Rows, concatenated
from sidebandit.planning.sheets.series import Series
from sidebandit.planning.shelf.terms import USUAL
from sidebandit.planning.state import PlannerState
from sidebandit.tables.dates import date_of

_LONGEST_CLOSURE = 366  # days
_STANDING = (*PRICES, *USUAL)


class Calendar:
    """Any day after the `last` of the sales, by the shop's habits and by what is known ahead.

    Args:
        state: As it stands on that evening.
        future: What is known ahead, with a row at most for each day and series.
        first: The first day to plan. The future launches no product before it.
        asked: Series that count as sold, even if they were dropped.
    """

    def __init__(self, state: PlannerState, future: Rows, first: int, asked: Mask | bool = False) -> None:
        self.state = state
        self.last = state.last_day
        self.first = first
        self.future = future
        self._future_by_day = dict(future.by_day())
        self._activity = deepcopy(state.activity, {id(each): each for each in state.setup})  # planning changes it
        is_sold = self._activity.is_known & (asked | ~self._activity.is_gone())
        self._sold = [is_sold]  # before the first day, and on each from then on
        self._days: dict[int, Rows] = {}

    def on(self, day: int) -> Rows:
        """A row for each series, in order. `closed` is 1 without customers, and `to_order` with only pre-orders."""
        if day not in self._days:
            self._days[day] = self._worked_out(day)
        return self._days[day]

    def is_sold(self, day: int) -> Mask:
        """Whether each series is in the range by then, open or not."""
        activity = self._activity
        while len(self._sold) <= day - self.first + 1:
            today = self._known(self.first + len(self._sold) - 1)
            is_closed = today.number("closed") == 1
            is_ordered = today.number("preorders") > 0
            is_new = (today.number("named") == 1) & ~activity.is_known
            is_new &= (today.number("open") == 1) | ~(is_ordered | is_closed)
            self._sold.append(self._sold[-1] | is_new | (self._is_back(today) & ~is_closed))
        return self._sold[max(0, day - self.first + 1)]

    def can_arrive(self, day: int) -> Mask:
        return np.asarray(self.state.terms.delivers_on(day) & (self.on(day).numbers["closed"] != 1))

    def can_be_ordered(self, day: int) -> Mask:
        """Whether there is time for tonight's order to arrive."""
        return np.asarray(day > self.last + self.state.period * self.state.terms.lead_time)

    def dates_a_period(self, days: Integers | int, series: Integers | slice = slice(None)) -> Mask:
        """Whether the sheet would have a row of that date."""
        latest = np.where(self._activity.is_known, self._activity.last_in_shop, self.last)
        return np.asarray((days - latest[series]) % self.state.period == 0)

    def is_marked_closed(self, day: int) -> bool:
        return bool((self._future_by_day.get(day, NO_ROWS).number("closed") == 1).any())

    def _known(self, day: int) -> Rows:
        size = len(self.state.setup.series)
        return Rows(np.full(size, day), np.arange(size), *self._future_by_day.get(day, NO_ROWS).spread(size))

    def _is_back(self, today: Rows) -> Mask:
        """Opening a whole shop does not bring back what it has dropped."""
        is_opened = today.number("open") == 1
        if is_opened.any():
            is_opened &= (today.number("named") == 1) | (self._activity.is_known & ~self._activity.is_dropped())
        return np.asarray(is_opened)

    def _worked_out(self, day: int) -> Rows:
        today = self._known(day)
        closed = today.number("closed")
        is_open = ~self._activity.is_usually_closed(day)
        if self.state.period > 1:  # each week counts for a shelf, even of a new product or after weeks without a sale
            is_open = np.where(self.state.terms.needs_shelf, self.dates_a_period(day), is_open)
        is_open &= self.is_sold(day)
        # Nor, on an ordinary day, does it bring Saturday's specials.
        is_named = today.number("named") == 1
        is_open |= self._is_back(today) & (is_named | ~self.state.setup.series.in_a_shop_with(is_open))
        is_open &= closed != 1
        is_to_order = ~is_open & (today.number("preorders") > 0) & (closed != 1)
        found = {"closed": np.where(is_open | is_to_order, closed, 1.0), "to_order": is_to_order.astype(float)}
        return today._replace(numbers=today.numbers | found)


def on_order(ahead: Rows, state: PlannerState) -> Rows:
    """Of the sales' rows after the last day, what was ordered by that evening. With hindsight, an empty cell is 0.

    A 0 beyond the lead time is no order, as a sheet's coming rows may be filled in advance.
    """
    is_hindsight = ahead.number("hindsight") == 1
    is_settled = ahead.days <= state.last_day + state.period * state.terms.lead_time[ahead.series]
    delivered = np.where(is_hindsight, np.nan_to_num(ahead.number("delivered")), ahead.number("delivered"))
    numbers = {role: np.where(is_hindsight, np.nan, each) for role, each in ahead.numbers.items() if role in _STANDING}
    numbers |= {"delivered": delivered, "named": np.where(is_hindsight, np.nan, 1.0)}
    rows = Rows(ahead.days, ahead.series, numbers, {})
    return rows.take(
        (ahead.days > state.last_day) & ~np.isnan(delivered) & (is_settled | (~is_hindsight & (delivered > 0)))
    )


def without_open_zeros(future: Rows, state: PlannerState) -> Rows:
    """A 0 within the longest lead time says that nothing is on order, and leaves a quicker series free to order."""
    if "delivered" not in future.numbers:
        return future
    ahead = (future.days - state.last_day) / state.period
    lead_time = state.terms.lead_time
    is_open = (future.numbers["delivered"] == 0) & (lead_time[future.series] < ahead) & (ahead <= lead_time.max())
    return future._replace(
        numbers=future.numbers | {"delivered": np.where(is_open, np.nan, future.numbers["delivered"])}
    )


def open_rows(calendar: Calendar, days: int) -> tuple[Rows, list[str]]:
    """The orders that can still be placed, for so many days; and notes.

    The days begin with the first on which any series is open. But a series that keeps, is ordered ahead or has its
    delivery days begins with its own next order.
    """
    state = calendar.state
    series = state.setup.series
    terms = state.terms
    is_apart = terms.needs_shelf | ~terms.delivery_days.all(axis=1)
    ends = calendar.first + state.period * terms.lead_time + _LONGEST_CLOSURE
    may_come = calendar.is_sold(calendar.last) | _may_be_launched(calendar)
    has_begun = np.zeros(len(series), bool)
    has_opened = np.zeros(len(series), bool)
    parts: list[Rows] = []
    closures = []
    placed = []
    day = calendar.first
    while (may_come & (day < ends)).any():
        today = calendar.on(day)
        is_open = today.numbers["closed"] != 1
        has_opened |= is_open
        is_due = (day < ends) & calendar.can_be_ordered(day) & terms.delivers_on(day)
        is_placed = is_due & is_open & ~np.isnan(today.number("delivered"))
        chosen = is_due & is_open & ~is_placed
        begins = np.where(is_apart, chosen, (chosen & ~is_apart).any()) & ~has_begun
        ends[begins] = day + days
        has_begun |= begins

        if chosen.any():
            parts.append(today.take(chosen))
        if is_placed.any():
            placed.append(f"{date_of(day)}" + (f" ({listing(_names(series, is_placed), 5)})" if series.by else ""))
        is_missed = is_due & calendar.is_sold(day) & ~is_open
        if is_open.any() and is_missed.any():
            closures.append(f"{date_of(day)} ({listing(_closed(series, is_missed, is_open), 8)})")
        elif is_missed.any() and (state.period == 1 or calendar.is_marked_closed(day)):
            closures.append(str(date_of(day)))  # the days between a weekly sheet's rows are no closure
        day += 1

    is_sold = calendar.is_sold(day - 1)
    _refuse_unsupplied(series, is_apart & is_sold & has_opened & ~has_begun & ~terms.delivery_days.all(axis=1))
    rows = concatenated(parts or [NO_ROWS])
    is_known = state.activity.is_known
    is_planned = np.isin(np.arange(len(series)), rows.series)
    lists = [
        ("Closed, so no order", closures if parts else [], 7),
        ("Already ordered, so no new order", placed, 7),
        ("Left out, as no longer sold", _names(series, is_known & ~is_sold), 50),
        ("Not in the sales, so taken as new", _names(series, is_planned & ~is_known), 12),
    ]
    return rows, [f"{heading}: {listing(items, most)}." for heading, items, most in lists if items]


def _may_be_launched(calendar: Calendar) -> Mask:
    """The series that the future may launch, bring back or pre-order."""
    future = calendar.future
    is_known = calendar.state.activity.is_known
    is_called = (future.number("open") == 1) | (future.number("preorders") > 0) | ~is_known[future.series]
    return np.isin(np.arange(len(is_known)), future.series[is_called & (future.days >= calendar.first)])


def _refuse_unsupplied(series: Series, is_unsupplied: Mask) -> None:
    if is_unsupplied.any():
        names = series.for_names(np.flatnonzero(is_unsupplied))
        raise InputError(
            Message("The `delivery_days`{names} never fall on a day with sales. ", names=names)
            + "For goods that come while the shop is closed, give the next open day."
        )


def _closed(series: Series, is_left_out: Mask, is_open: Mask) -> list[str]:
    """Whole shops, and then single series."""
    is_shop_open = series.in_a_shop_with(is_open)
    shops = {series.shops[j]: series.shop_name(j) for j in np.flatnonzero(is_left_out & ~is_shop_open).tolist()}
    return [*shops.values(), *_names(series, is_left_out & is_shop_open)]


def _names(series: Series, chosen: Mask) -> list[str]:
    return sorted(map(series.name, np.flatnonzero(chosen).tolist()))
