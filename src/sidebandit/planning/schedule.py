"""Which series get an order on which of the coming days."""

import numpy as np

from sidebandit.errors import listing
from sidebandit.model.arrays import Mask
from sidebandit.planning.activity import NEVER
from sidebandit.planning.chain import Chain
from sidebandit.planning.demand.model import weekday_of
from sidebandit.planning.sheets.rows import NO_ROWS, Rows, date_of, joined
from sidebandit.planning.sheets.series import Series

_LONGEST_CLOSURE = 366  # days


def open_rows(chain: Chain, first: int, days: int, future: Rows) -> tuple[Rows, list[str]]:
    """The series that are open and still sold, on so many days from the first on which any is; and notes.

    The number `to_order` is 1 where only a pre-order calls for the row.
    """
    series, known, is_known = chain.setup.series, dict(future.by_day()), chain.activity.is_known
    is_sold, is_new = is_known & ~chain.activity.is_gone(), np.zeros(len(series), bool)
    everyone, parts = np.arange(len(series)), list[Rows]()
    closures, end = list[str](), first + _LONGEST_CLOSURE
    for day in range(first, end + days):
        if day >= end:
            break
        today = known.get(day, NO_ROWS).over(Rows(np.full(len(series), day), everyone, {}, {}))
        is_closed, is_opened, is_named = (today.number(role) == 1 for role in ("closed", "open", "named"))
        is_ordered = today.number("preorders") > 0
        is_new |= is_named & ~is_known & (is_opened | ~(is_ordered | is_closed))
        # Opening a whole shop brings back neither what it has dropped nor, on an ordinary day, Saturday's specials.
        is_back = is_opened & (is_named | (is_known & ~chain.activity.is_dropped()))
        is_sold |= is_new | (is_back & ~is_closed)
        is_open = is_sold & ~_is_usually_closed(chain, day)
        is_open = (is_open | (is_back & (is_named | ~series.in_a_shop_with(is_open)))) & ~is_closed
        chosen = is_open | (is_ordered & ~is_closed)
        if not chosen.any():
            is_between_weeks = chain.period > 1 and not is_closed.any()
            closures += [] if is_between_weeks else [str(date_of(day))]
        elif closed := _closed(series, is_sold, chosen):
            closures.append(f"{date_of(day)} ({listing(closed, 8)})")
        if chosen.any():
            end = end if parts else day + days
            parts.append(today._replace(numbers=today.numbers | {"to_order": 1.0 - is_open}).take(chosen))
    rows = joined(parts or [NO_ROWS])
    lists = {
        "Closed, so no order": (closures if parts else [], 7),
        "Left out, as no longer sold": (_names(series, is_known & ~is_sold), 50),
        "Not in the sales, so taken as new": (_names(series, np.isin(everyone, rows.series) & ~is_known), 12),
    }
    return rows, [f"{words}: {listing(*items)}." for words, items in lists.items() if items[0]]


def _is_usually_closed(chain: Chain, day: int) -> Mask:
    """A series too young to have met this weekday, or holidays, does as its shop does."""
    activity, weekday, in_a_shop_with = chain.activity, weekday_of(day), chain.setup.series.in_a_shop_with
    is_closed, is_sold = activity.is_closed_on(weekday), ~activity.is_gone()
    is_open = (activity.last_open[weekday] > NEVER) & ~is_closed & is_sold
    is_closed |= in_a_shop_with(is_closed) & ~in_a_shop_with(is_open)
    is_closed |= activity.sells_nothing_on(weekday, chain.setup.series.shops) | activity.is_off_week(day)
    opens, closes = activity.by_week_of_month(day)
    is_closed = (is_closed | closes) & ~(opens & (activity.last_open[weekday] > NEVER))
    if (holidays := chain.setup.holidays) and holidays.name(day):
        is_closed |= in_a_shop_with(chain.holidays_closed >= 2) & ~in_a_shop_with(chain.holidays_open > 0)
    return np.asarray(is_closed)


def _closed(series: Series, is_sold: Mask, chosen: Mask) -> list[str]:
    """Whole shops, and then single series."""
    is_left_out, is_shop_open = is_sold & ~chosen, series.in_a_shop_with(chosen)
    shops = {series.shops[j]: series.shop_name(j) for j in np.flatnonzero(is_left_out & ~is_shop_open).tolist()}
    return [*shops.values(), *_names(series, is_left_out & is_shop_open)]


def _names(series: Series, chosen: Mask) -> list[str]:
    return sorted(map(series.name, np.flatnonzero(chosen).tolist()))
