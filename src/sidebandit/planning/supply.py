"""What an order from the shelf must know: the count, what is on order, and whether it can still be placed."""

from collections.abc import Mapping

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.messages import Message, by_front
from sidebandit.model.arrays import Mask
from sidebandit.planning.ordering import Ordering
from sidebandit.planning.schedule import Calendar
from sidebandit.planning.sheets.rows import NO_ROWS, Rows
from sidebandit.planning.shelf.terms import GivenTerms
from sidebandit.planning.state import PlannerState
from sidebandit.tables.dates import date_of, weekday_of

_OVERDUE = 7  # days for which an order that has not come may still be on its way
_FREE_KEEPING = Message(
    "keeps for ever at no cost, so no order would be too large. Give `holding`, the cost of keeping a unit overnight, "
    "such as a thousandth of its cost; or a `service_level`; or the days of its `shelf_life`."
)
_AS_FUTURE = Message("Give it as `future`, a table with the date and a column 'delivered'")
_TELL_OF_ORDERS = by_front(
    _AS_FUTURE + ". If nothing is coming, write 0.",
    python=_AS_FUTURE + "; or give the rows to plan that column. If nothing is coming, write 0.",
    page=Message(
        "List it under “Already ordered”, or tick “Nothing is on order”; a file of `future` needs a column 'delivered'."
    ),
)


def check_terms(terms: GivenTerms, ordering: Ordering) -> None:
    """Those that hold for all series."""
    numbers = terms.numbers
    is_free = numbers["holding"] == 0 and "holding" not in terms.columns
    if numbers["shelf_life"] == np.inf and is_free and ordering.service_level is None:
        raise InputError("The stock " + _FREE_KEEPING)
    if ordering.largest < np.inf and (numbers["batch"] or "batch" in terms.columns):
        raise InputError(Message("Give the `levels` or a `batch`, not both."))
    if numbers["minimum_order"] > ordering.largest * ordering.unit:
        raise InputError(Message("`minimum_order` is above all the `levels`. Lower it, or allow a larger amount."))


def refuse_free_keeping(state: PlannerState, wanted: Mask) -> None:
    is_free = wanted & np.isinf(state.terms.shelf_life) & (state.terms.holding == 0)
    if is_free.any() and state.ordering.service_level is None:
        raise InputError(f"The stock{_for(state, is_free)} " + _FREE_KEEPING)


def check_counts(state: PlannerState, history: Mapping[int, Rows], wanted: Mask) -> list[str]:
    """Refuse to order for a shelf that the sheet does not show. Returns a note where its arithmetic fails."""
    size = len(wanted)
    is_uncounted = wanted & state.terms.keeps & state.activity.is_known
    is_unfollowed = np.zeros(size, bool)  # it was open since its count, on a day of which no deliveries are known
    began_empty = np.zeros(size, bool)
    balance = np.zeros(size)
    first = min(history)
    for day in sorted(history, reverse=True):
        if not is_uncounted.any():
            break
        rows = history[day].take(is_uncounted[history[day].series])
        counts = rows.number("left_over")
        is_counted = ~np.isnan(counts)
        delivered = np.nan_to_num(rows.number("delivered"))
        balance[rows.series] += np.where(is_counted, counts, delivered - np.nan_to_num(rows.number("sold")))
        is_unfollowed[rows.series] |= ~is_counted & ("delivered" not in rows.numbers)
        began_empty[rows.series] = (delivered > 0) & (day > first)  # as a new product does
        is_uncounted[rows.series] = ~is_counted

    is_uncounted &= ~(began_empty & (balance > -1e-6))
    if is_uncounted.any():
        raise InputError(
            f"The sales have no count of the shelf{_for(state, is_uncounted)}, and what keeps lowers the next order. "
            + Message(
                "Name the column of what was left at closing with `left_over`, and fill it in for {date} at least.",
                date=date_of(max(history)),
            )
        )
    if is_unfollowed.any():
        raise InputError(
            f"The last row{_for(state, is_unfollowed)} has no count, and what has arrived since the one before is "
            + Message("unknown. Name the column of deliveries with `delivered`, or fill in the count on that row.")
        )
    is_short = balance < -1e-6
    if not is_short.any():
        return []
    return [
        f"Since the last count, more was sold{_for(state, is_short)} than was there or delivered, so the shelf may "
        "hold more than is reckoned. Add the missing delivery, or count it."
    ]


def refuse_counts_ahead(state: PlannerState, ahead: Rows, last: Rows) -> None:
    """A count after the `last` rows may be a morning's or an evening's, unless it only carries theirs forward."""
    is_counted = ~np.isnan(ahead.number("left_over")) & (ahead.number("hindsight") != 1)
    ahead = ahead.take(is_counted & (ahead.days > state.last_day) & state.terms.keeps[ahead.series])
    ahead = ahead.take(np.unique(ahead.series, return_index=True)[1])
    before = last.spread(len(state.setup.series))[0].get("left_over", np.full(len(state.setup.series), np.nan))
    carried = before[ahead.series] + np.nan_to_num(ahead.number("delivered"))
    is_new = ~np.isclose(ahead.number("left_over"), carried) & state.activity.is_known[ahead.series]
    if is_new.any():
        first = int(is_new.argmax())
        name = state.setup.series.for_name(ahead.series[first])
        raise InputError(
            f"{date_of(ahead.days[first])} has a count{name}, but the sales end on {date_of(state.last_day)}. Fill in "
            "the sales up to the count; or, if it was taken before opening, write it on the row of the day before."
        )


def on_missing_rows(state: PlannerState, wanted: Mask) -> list[str]:
    """A note on the shelves of which the last day says nothing, although they are usually on sale then."""
    activity = state.activity
    is_missing = wanted & state.terms.keeps & activity.is_known & (activity.last_day_open < state.last_day)
    if not is_missing.any() or state.unfinished:
        return []
    is_missing &= ~activity.is_usually_closed(state.last_day) & ~activity.is_gone()
    words = (
        f"{date_of(state.last_day)} has no sales{_for(state, is_missing)}, so nothing is taken off the shelf for it."
    )
    return [words] if is_missing.any() else []


def check_on_order(calendar: Calendar, wanted: Mask, is_told: bool) -> list[str]:
    """Deliveries within the lead time are settled. Unless the user `is_told` of any, that is refused.

    Returns a note on those that are taken as none.
    """
    state = calendar.state
    silent = []
    for day in range(calendar.last + 1, calendar.last + state.period * int(state.terms.lead_time.max()) + 1):
        is_settled = wanted & state.terms.keeps & ~calendar.can_be_ordered(day)
        is_silent = is_settled & calendar.can_arrive(day) & np.isnan(calendar.on(day).number("delivered"))
        if is_silent.any() and not is_told:
            raise InputError(
                f"With the lead time, what arrives on {date_of(day)}{_for(state, is_silent)} is already settled, but "
                "nothing says what is on order. " + _TELL_OF_ORDERS
            )
        if is_silent.any():
            silent.append(f"{date_of(day)}{_for(state, is_silent)}")
    days = "; ".join(silent[:7]) + " and later" * (len(silent) > 7)
    return [f"No order is listed, so nothing is taken to arrive on {days}."] if silent else []


def gets_an_order(asked: Rows, state: PlannerState) -> Mask:
    is_delivery_day = state.terms.delivery_days[asked.series, weekday_of(asked.days)]
    return np.asarray(is_delivery_day & np.isnan(asked.number("delivered")) & (asked.number("closed") != 1))


def refuse_within_weeks(calendar: Calendar) -> None:
    """A weekly sheet does not say whether a row's date begins its week or ends it."""
    state = calendar.state
    coming = calendar.future
    is_within = (coming.days > calendar.last) & ~calendar.dates_a_period(coming.days, coming.series)
    is_within &= (coming.number("delivered") > 0) | ((coming.number("open") == 1) & (coming.number("named") == 1))
    if is_within.any():
        first = int(is_within.argmax())
        name = state.setup.series.for_name(coming.series[first])
        raise InputError(
            f"A delivery{name} is dated {date_of(coming.days[first])}, but the sales have a row a week. Give it the "
            f"date that its week's row will have, such as {date_of(calendar.last + state.period)}."
        )


def refuse_unplaceable(calendar: Calendar, asked: Rows) -> None:
    """Rows to plan that are past or within the lead time, or that a shelf has twice."""
    state = calendar.state
    terms = state.terms.take(asked.series)
    is_open = gets_an_order(asked, state)
    earliest = calendar.last + state.period * (terms.lead_time + 1)
    is_late = terms.needs_shelf & ((asked.days <= calendar.last) | (is_open & (asked.days <= earliest - state.period)))
    if is_late.any():
        first = int(is_late.argmax())
        remedy = "Give what was ordered under 'delivered', 0 if nothing, or leave the row out."
        raise InputError(
            f"{_row(state, asked, first)} can no longer be ordered: the sales reach {date_of(calendar.last)}, and an "
            f"order of that evening arrives on {date_of(earliest[first])} at the earliest. "
            + (remedy if asked.days[first] > calendar.last else "To judge past days, use a backtest.")
        )
    places = np.unique(np.c_[asked.days, asked.series], axis=0, return_index=True)[1]
    is_repeated = terms.needs_shelf & ~np.isin(np.arange(len(asked.days)), places)
    if is_repeated.any():
        raise InputError(f"{_row(state, asked, int(is_repeated.argmax()))} is there twice. Give each delivery one row.")


def on_overdue(state: PlannerState, ordered: Rows, history: Mapping[int, Rows]) -> list[str]:
    """A note on recent orders of which the sales show no delivery, on their day or since."""
    last = max(history)
    due = ordered.take((ordered.number("delivered") > 0) & (ordered.days <= last) & (ordered.days > last - _OVERDUE))
    is_overdue = np.full(len(due.days), "delivered" in history[last].numbers)
    for day in range(last - _OVERDUE, last + 1):
        rows = history.get(day, NO_ROWS)
        is_overdue &= ~(np.isin(due.series, rows.series[rows.number("delivered") > 0]) & (due.days <= day + 1))
    due = due.take(is_overdue)
    name = state.setup.series.for_name
    found = [
        f"{amount:g}{name(series)} on {date_of(day)}"
        for amount, series, day in zip(due.number("delivered"), due.series, due.days, strict=True)
    ]
    remedy = "If that is still coming, give it its new date."
    return [f"Ordered, but not among the deliveries, so not counted: {listing(found, 5)}. {remedy}"] if found else []


def _row(state: PlannerState, rows: Rows, place: int) -> str:
    name = state.setup.series.for_name(rows.series[place])
    return f"Row {rows.numbers['row'][place]:.0f}, of {date_of(rows.days[place])}{name},"


def _for(state: PlannerState, chosen: Mask) -> str:
    return state.setup.series.for_names(np.flatnonzero(chosen))
