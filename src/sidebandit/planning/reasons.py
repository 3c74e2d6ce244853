"""A few words on why an order is what it is."""

import calendar
from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand.anniversaries import Anniversary, anniversaries_of
from sidebandit.planning.demand.filters import FEATURES, LEVEL, SHOCK, SLOW, STILL
from sidebandit.planning.demand.model import SETTLED
from sidebandit.planning.demand.outlook import Outlook
from sidebandit.planning.public_holidays import HOLIDAY
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.shelf.ages import CRUMB, Shelf
from sidebandit.planning.state import DayOrders, PlannerState
from sidebandit.tables.dates import date_of, weekday_of

ALREADY_ORDERED = "already ordered"
NO_DELIVERY = "no delivery on this weekday"
_TRIAL = "a trial, since no stock shows nothing"
_NOTICEABLE = 0.05  # on the logarithm of demand
_TIMES = ["once", "twice", *(f"{count} times" for count in range(3, 8))]


def reasons(state: PlannerState, day: int, outlook: Outlook, orders: DayOrders) -> list[list[str]]:
    """For each series."""
    activity = state.activity
    ordering = state.ordering
    keeps = state.terms.keeps
    is_new = ~activity.is_known
    is_hidden = state.spread(outlook.hidden.is_hidden)
    sell_outs = (activity.last_sold_out > activity.last_in_shop - 7).sum(axis=0) * ~is_new
    share = ordering.share_met(state.prices)
    phrases = {words: state.spread(chosen) for words, chosen in _features(state, day, outlook).items()}
    # Where most days sell out, the level follows the stock and not the sales.
    phrases |= {words: state.spread(chosen) & (sell_outs < 5) & ~is_hidden for words, chosen in _trends(state, outlook)}
    phrases |= {f"sold out {words} last week": sell_outs == count for count, words in enumerate(_TIMES, 1)}
    phrases |= {
        "demand is hidden by sell-outs, so this is a step up to find it": is_hidden,
        "new: estimated from similar series" if activity.is_known.any() else "no sales yet": is_new,
        "usually closed on this weekday": activity.is_closed_on(weekday_of(day)) & ~activity.is_gone(),
        "not sold lately": activity.is_gone(),
        "little history": ~is_new & (state.spread(state.model.counts.readings) < 2 * SETTLED),
        _TRIAL: orders.is_trial,
        "does not pay at this price": share == 0,
        "more is needed than the largest level": (orders.forecast.quantile(share) > ordering.largest) & ~keeps,
    }
    when = calendar.day_name[weekday_of(day)]
    when = when if state.period == 1 else f"the week of this {when}"
    found = [[when] for _ in is_new]
    for series, words in _recurrences(state, day, outlook).items():
        found[series].append(words)
    for phrase, chosen in phrases.items():
        for series in np.flatnonzero(chosen).tolist():
            found[series].append(phrase)
    return found


def shelf_reasons(
    state: PlannerState, shelf: Shelf, rows: Rows, figures: dict[str, Floats], of_the_day: Sequence[str]
) -> list[str]:
    """For each row: how the stock stands, and then what sets the day of arrival apart. `figures` are a ShelfPlan's."""
    when = cache(partial(_when, state))
    on_shelf = _on_shelf(state, shelf, np.unique(rows.series), when)
    is_late = rows.days - state.last_day <= state.period * state.terms.lead_time[rows.series]
    is_late &= state.terms.delivery_days[rows.series, weekday_of(rows.days)] | (state.period > 1)
    found = []
    for row, series in enumerate(rows.series.tolist()):
        own = {name: figures[name][row] for name in ("on_order", "planned", "lasts_until")}
        weekday, *others = of_the_day[row].split("; ")
        unit = state.ordering.unit[series]
        if figures["is_ordered"][row]:
            words = [ALREADY_ORDERED]
        elif not figures["is_open"][row]:
            words = ["closed"]
        elif not figures["is_free"][row]:
            words = ["too late to order" if is_late[row] else NO_DELIVERY]
        elif state.terms.shelf_life[series] == 1:
            words = [weekday, *others]
        else:
            words = [on_shelf[series]]
            if own["on_order"]:
                words.append(f"{_amount(own['on_order'] * unit)} on the way")
            if own["planned"]:
                words.append(f"{_amount(own['planned'] * unit)} in earlier orders of this plan")
            words += [f"must last until {when(int(own['lasts_until']))}", *others]
            if figures["level"][row] == state.ordering.largest:
                words.append("this is the largest level")
        found.append("; ".join(words + [_TRIAL] * bool(figures["is_trial"][row] and figures["is_free"][row])))
    return found


def _on_shelf(state: PlannerState, shelf: Shelf, chosen: Integers, when: Callable[[int], str]) -> dict[int, str]:
    """By series: how much there is, and the last day of the oldest units, if that is within a week or two periods."""
    by_age = shelf.by_age[:, chosen] * state.ordering.unit[chosen]
    oldest = len(by_age) - 1 - (by_age[::-1] > CRUMB).argmax(axis=0)
    periods_left = state.terms.shelf_life[chosen] - oldest
    is_guessed = state.records.has_guessed_ages(state.terms)
    period = state.period
    phrases = {}
    for place, (series, total) in enumerate(zip(chosen.tolist(), by_age.sum(axis=0).tolist(), strict=True)):
        phrases[series] = f"{_amount(total) if total > CRUMB else 'none'} on the shelf"
        if total > CRUMB and periods_left[place] <= max(2, 7 // period):
            expiring = by_age[oldest[place], place]
            part = f"{_amount(expiring)} of them" if expiring < total - CRUMB else "which"
            verb = "expires" if expiring == 1 else "expire"
            last = when(state.last_day + period * int(periods_left[place]))
            guess = "probably " * bool(is_guessed[series])
            phrases[series] += f", {part} {guess}{verb} {'on' if period == 1 else 'in'} {last}"
    return phrases


def _when(state: PlannerState, day: int) -> str:
    """By its weekday, where that cannot be mistaken."""
    date = date_of(day).item()
    if state.period > 1:
        return f"the week of {date.day} {calendar.month_name[date.month]}"
    weekday = calendar.day_name[weekday_of(day)]
    return weekday if day <= state.last_day + 7 else f"{weekday} {date.day} {calendar.month_name[date.month]}"


def _amount(amount: float) -> str:
    return f"{round(amount, 3):,.15g}"


def _features(state: PlannerState, day: int, outlook: Outlook) -> dict[str, Mask]:
    holidays = state.setup.holidays
    phrases = {}
    terms = zip(state.model.features.terms, outlook.x[FEATURES], outlook.effects.features, strict=True)
    for (name, kind), x, effect in terms:
        if kind == "flag":
            holiday = holidays.within(day, state.period) if holidays and name == HOLIDAY else None
            phrases[holiday or name] = x == 1
        elif kind == "number":
            phrases[f"high {name}"] = (np.abs(effect) > _NOTICEABLE) & (x > 0)
            phrases[f"low {name}"] = (np.abs(effect) > _NOTICEABLE) & (x < 0)
    return phrases


def _trends(state: PlannerState, outlook: Outlook) -> list[tuple[str, Mask]]:
    terms = state.model.filters.state
    weights = outlook.average.weights
    above_slow = terms[LEVEL] + terms[SHOCK] - terms[LEVEL, SLOW]
    is_moving = (state.model.counts.readings > 0) & (weights[STILL] < 0.5)
    lately = (weights * above_slow)[SLOW:].sum(axis=0) * is_moving
    phrases = []
    for effect, up, down in [
        (outlook.effects.season, "high season", "low season"),
        (lately, "selling more lately", "selling less lately"),
    ]:
        is_felt = _is_felt(effect, outlook)
        phrases += [(up, is_felt & (effect > 0)), (down, is_felt & (effect < 0))]
    return phrases


def _recurrences(state: PlannerState, day: int, outlook: Outlook) -> dict[int, str]:
    """By series."""
    recurrence = outlook.effects.recurrence
    phrases = {}
    is_felt = _is_felt(recurrence.effect, outlook)
    for place in np.unique(recurrence.anniversary[is_felt]).tolist():
        anniversary = anniversaries_of(day)[place]
        chosen = np.flatnonzero(is_felt & (recurrence.anniversary == place))
        series = state.model.panel.series[chosen]
        anniversary = anniversary._replace(days=anniversary.days or anniversary.around)
        ratios = state.model.history.ratios(list(anniversary.days), series)
        for each, number, own in zip(chosen.tolist(), series.tolist(), ratios.T, strict=True):
            phrases[number] = _recurrence(anniversary, own, recurrence.effect[each], bool(recurrence.is_season[each]))
    return phrases


def _recurrence(anniversary: Anniversary, ratios: Floats, effect: float, is_season: bool) -> str:
    subject = f"the days around {anniversary.name} were" if is_season else f"{anniversary.name} was"
    is_known = ~np.isnan(ratios)
    ratio = float(np.exp(np.log(ratios[is_known]).mean())) if is_known.any() else 1.0
    if np.log(ratio) * np.sign(effect) < _NOTICEABLE:
        return f"{subject} {'busy' if effect > 0 else 'quiet'} for similar series"
    years = sorted({date_of(day).item().year for day in np.array(anniversary.days)[is_known].tolist()})
    when = f"{years[0]} to {years[-1]}" if len(years) > 1 else str(years[0])
    when = when if anniversary.is_yearly else f"the last {is_known.sum()} months"
    return f"{subject} {ratio:.1f} times {'the usual' if is_season else 'a usual day'} in {when}"


def _is_felt(effect: Floats, outlook: Outlook) -> Mask:
    units = outlook.forecast.mean * -np.expm1(-effect)
    return np.asarray((np.abs(effect) > 2 * _NOTICEABLE) & (np.abs(units) >= 1))
