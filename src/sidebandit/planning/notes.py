"""Notes on what a plan had to assume, where the user may know better."""

from collections.abc import Collection, Sequence

import numpy as np

from sidebandit.errors import listing
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats
from sidebandit.planning.schedule import Calendar
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.sheets.series import Series
from sidebandit.planning.state import Outlier, PlannerState
from sidebandit.tables.dates import date_of

_LONG_SILENCE = 3  # days; longer than a weekend


def on_outliers(outliers: list[Outlier], series: Series) -> list[str]:
    def words(each: Outlier) -> str:
        usual = f"{each.usual:.1f}" if each.usual < 9.95 else f"{each.usual:.0f}"
        return f"{each.sold:.12g} on {date_of(each.day)}{series.for_name(each.series)} (usually {usual})"

    furthest = listing(map(words, outliers), 5)
    return [f"Far above the usual, and given little weight: {furthest}. Check for a slip."] if outliers else []


def on_history(state: PlannerState, last: int) -> list[str]:
    activity = state.activity
    series = state.setup.series
    notes = []
    is_silent = activity.is_known & ~activity.is_gone() & (activity.last_in_shop <= last - _LONG_SILENCE)
    shops = {series.shops[j]: j for j in np.flatnonzero(is_silent).tolist()}.values()
    silent = [f"{series.shop_name(j)} since {date_of(activity.last_in_shop[j])}" for j in shops]
    if silent:
        notes.append(f"No sale in {listing(silent, 5)}. That is taken as a closure which is now over.")
    if activity.is_weekly:
        notes.append(Message("The sheet has a row a week, so each order is for a week. For four, set `days=28`."))
    if activity.is_weekly and state.terms.needs_shelf.any():
        notes.append("Lead times and shelf lives without a unit are in weeks too, and each week has one delivery.")
    if state.unfinished:
        shares = [f"{series.shop_name(j)} sold {share:.0%} of the usual" for j, share in state.unfinished.items()]
        notes.append(
            f"The last day, {date_of(last)}, may not be complete, so nothing is learnt from it yet: "
            f"{listing(shares, 5)}. " + Message("If it is complete, give it as `last_day`.")
        )
    if not state.setup.fills_zeros:
        gappy = np.flatnonzero(activity.has_unlisted_zeros() & ~activity.is_gone()).tolist()
        if gappy:
            notes.append(
                f"A day without a row counts as one without a sale for: {listing(map(series.name, gappy), 5)}."
            )
    return notes


def on_hindsight(state: PlannerState, asked: Rows) -> list[str]:
    is_past = asked.days <= state.activity.last_day_open[asked.series]
    if is_past.any():
        first = date_of(asked.days[is_past].min())
        return [f"The sales already reach {first}, so its orders have hindsight. To judge past days, use a backtest."]
    return []


def on_skipped_deliveries(calendar: Calendar, planned: Rows) -> list[str]:
    """If an order for goods that keep could still be placed before the plan starts."""
    keeps = calendar.state.terms.keeps & np.isin(np.arange(len(calendar.state.setup.series)), planned.series)
    for day in range(calendar.last + 1, calendar.first if keeps.any() else 0):
        is_open = calendar.can_be_ordered(day) & np.isnan(calendar.on(day).number("delivered"))
        if (keeps & is_open & calendar.can_arrive(day)).any():
            return [
                Message("Before `start`, the shop is taken to sell as usual and to get only what is on order. ")
                + Message("If it is closed then, or orders more, say so in `future`.")
            ]
    return []


def on_features(planned: Rows, names: Sequence[str], seen: Collection[str], flags: Collection[str]) -> list[str]:
    notes = []
    missing = [name for name in names if name not in planned.features]
    if missing:
        notes.append(f"No value of {listing(missing)} is given for the planned days, so they count as usual ones.")
    unseen = [name for name, values in planned.features.items() if name not in seen and (values == 1).any()]
    if unseen:
        notes.append(f"Never seen in the sales, so without effect: {listing(map(repr, unseen))}.")
    odd = [name for name, each in planned.features.items() if name in flags and not _are_flags(each)]
    if odd:
        notes.append(f"The sales had only 0 or 1 for {listing(odd)}, so another value counts as the nearer of those.")
    return notes


def _are_flags(values: Floats) -> bool:
    return bool(np.isin(np.nan_to_num(values), (0, 1)).all())


def on_coverage(future: Rows, planned: Rows, first: int, features: Sequence[str], looks_around: bool) -> list[str]:
    """A plan that `looks_around` its orders' days has a use for rows on other days."""
    if not looks_around and not ((first <= future.days) & (future.days <= planned.days[-1])).any():
        last = planned.days[-1]
        period = f"for {date_of(first)}" if first == last else f"from {date_of(first)} to {date_of(last)}"
        return [f"The future has no row {period}. " + Message("To plan other days, give `start` or `days`.")]
    uncovered = np.setdiff1d(planned.days, future.days)
    if features and uncovered.size:
        return [f"The future has no row for {listing(date_of(uncovered), 7)}; those count as ordinary days."]
    return []
