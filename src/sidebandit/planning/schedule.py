"""Which series get an order on which of the coming days."""

import numpy as np

from sidebandit.errors import listing
from sidebandit.model.arrays import Mask
from sidebandit.planning.sheets.rows import NO_ROWS, Rows, concatenated
from sidebandit.planning.sheets.series import Series
from sidebandit.planning.state import PlannerState
from sidebandit.tables.dates import date_of

_LONGEST_CLOSURE = 366  # days


def open_rows(state: PlannerState, first: int, days: int, future: Rows) -> tuple[Rows, list[str]]:
    """The series that are open and still sold, on so many days from the first on which any is; and notes.

    The number `to_order` is 1 where only a pre-order calls for the row.
    """
    series = state.setup.series
    activity = state.activity
    everyone = np.arange(len(series))
    future_by_day = dict(future.by_day())
    is_known = activity.is_known
    is_sold = is_known & ~activity.is_gone()
    parts: list[Rows] = []
    closures = []
    day = first
    end = first + _LONGEST_CLOSURE
    while day < end:
        today = future_by_day.get(day, NO_ROWS).over(Rows(np.full(len(series), day), everyone, {}, {}))
        is_closed = today.number("closed") == 1
        is_opened = today.number("open") == 1
        is_named = today.number("named") == 1
        is_ordered = today.number("preorders") > 0

        is_new = is_named & ~is_known & (is_opened | ~(is_ordered | is_closed))
        # Opening a whole shop brings back neither what it has dropped nor, on an ordinary day, Saturday's specials.
        is_back = is_opened & (is_named | (is_known & ~activity.is_dropped()))
        is_sold |= is_new | (is_back & ~is_closed)
        is_open = is_sold & ~activity.is_usually_closed(day)
        is_open |= is_back & (is_named | ~series.in_a_shop_with(is_open))
        is_open &= ~is_closed

        chosen = is_open | (is_ordered & ~is_closed)
        if chosen.any():
            if not parts:
                end = day + days
            parts.append(today._replace(numbers=today.numbers | {"to_order": (~is_open).astype(float)}).take(chosen))
            closed = _closed(series, is_sold, chosen)
            if closed:
                closures.append(f"{date_of(day)} ({listing(closed, 8)})")
        elif state.period == 1 or is_closed.any():  # the days between a weekly sheet's rows are no closure
            closures.append(str(date_of(day)))
        day += 1

    rows = concatenated(parts or [NO_ROWS])
    lists = [
        ("Closed, so no order", closures if parts else [], 7),
        ("Left out, as no longer sold", _names(series, is_known & ~is_sold), 50),
        ("Not in the sales, so taken as new", _names(series, np.isin(everyone, rows.series) & ~is_known), 12),
    ]
    return rows, [f"{heading}: {listing(items, most)}." for heading, items, most in lists if items]


def _closed(series: Series, is_sold: Mask, chosen: Mask) -> list[str]:
    """Whole shops, and then single series."""
    is_left_out = is_sold & ~chosen
    is_shop_open = series.in_a_shop_with(chosen)
    shops = {series.shops[j]: series.shop_name(j) for j in np.flatnonzero(is_left_out & ~is_shop_open).tolist()}
    return [*shops.values(), *_names(series, is_left_out & is_shop_open)]


def _names(series: Series, chosen: Mask) -> list[str]:
    return sorted(map(series.name, np.flatnonzero(chosen).tolist()))
