"""The ways in which a day comes again: by its date, by Easter, or by its place in the month."""

import calendar
from collections.abc import Callable
from datetime import date, timedelta
from functools import lru_cache
from typing import NamedTuple

from dateutil.easter import easter

_EPOCH = date(1970, 1, 1)
_YEARS = 4
_MONTHS = 6
_AROUND_EASTER = range(-53, 64)  # from carnival to Corpus Christi
_FEASTS = {
    **{-52: "Fat Thursday", -48: "Shrove Monday", -47: "Shrove Tuesday", -46: "Ash Wednesday", -7: "Palm Sunday"},
    **{-3: "Maundy Thursday", -2: "Good Friday", -1: "Easter Saturday", 0: "Easter Sunday", 1: "Easter Monday"},
    **{38: "the eve of Ascension Day", 39: "Ascension Day", 48: "Whit Saturday", 49: "Whit Sunday", 50: "Whit Monday"},
    **{59: "the eve of Corpus Christi", 60: "Corpus Christi"},
}
_FIXED_FEASTS = {(12, 24), (12, 25), (12, 26), (12, 31), (1, 1), (1, 6), (2, 14), (5, 1), (7, 4), (10, 31)}
_ORDINALS = ["first", "second", "third", "fourth"]


class Rule(NamedTuple):
    name: str  # of the day under this rule
    days: tuple[int, ...]  # on which it fell before, the latest first; since 1970
    is_yearly: bool
    fits_one_year: bool = False  # whether one occurrence is better explained by this rule than by another
    around: tuple[int, ...] = ()  # the days around which to look for a season
    is_feast: bool = False


def date_from(day: int) -> date:
    return _EPOCH + timedelta(day)


@lru_cache(2048)
def rules_for(day: int) -> tuple[Rule, ...]:
    today = date_from(day)
    month, weekday = calendar.month_name[today.month], calendar.day_name[today.weekday()]
    week = (today.day - 1) // 7
    days_left = _length(today.year, today.month) - today.day
    years = [(today.year - back, today.month) for back in range(1, _YEARS + 1)]
    months = [divmod(12 * today.year + today.month - 1 - back, 12) for back in range(1, _MONTHS + 3)]
    months = [(year, index + 1) for year, index in months]

    def by_number(year: int, month: int) -> int:
        return today.day

    def by_week(year: int, month: int) -> int:
        return (today.weekday() - date(year, month, 1).weekday()) % 7 + 7 * week + 1

    def by_last_week(year: int, month: int) -> int:
        last = _length(year, month)
        return last - (date(year, month, last).weekday() - today.weekday()) % 7

    def from_the_end(year: int, month: int) -> int:
        return _length(year, month) - days_left

    def apart_from_feasts(days: tuple[int, ...]) -> tuple[int, ...]:
        return tuple(each for each in days if not _is_feast(each))[:_MONTHS]

    is_feast = (today.month, today.day) in _FIXED_FEASTS
    on_date = tuple(each for each in _days(years, by_number) if is_feast or not _is_feast(each))
    # One busy day at a weekend is likelier to belong to its week of the month than to its date.
    fits_date = is_feast or not (_is_feast(day) or (on_date and _is_movable(on_date[0])))
    rules = [
        Rule(f"{today.day} {month}", on_date, True, fits_date, _days(years, by_number), is_feast),
        Rule(f"day {today.day} of the month", _days(months, by_number)[:_MONTHS], False),
    ]
    weeks = {_ORDINALS[week]: by_week} if week < len(_ORDINALS) else {}
    weeks |= {"last": by_last_week} if days_left < 7 else {}
    for ordinal, number_in in weeks.items():
        fits_week = today.weekday() >= calendar.SATURDAY and (ordinal != "last" or len(weeks) == 1)
        rules.append(
            Rule(f"the {ordinal} {weekday} of {month}", apart_from_feasts(_days(years, number_in)), True, fits_week)
        )
        rules.append(Rule(f"the {ordinal} {weekday} of the month", apart_from_feasts(_days(months, number_in)), False))
    if days_left < 3:
        name = ["the last day", "the last day but one", "the last day but two"][days_left]
        rules.append(Rule(f"{name} of the month", _days(months[:_MONTHS], from_the_end), False))
    after = _after_easter(day)
    if after in _AROUND_EASTER:
        name = _FEASTS.get(after, f"the day {abs(after)} days {'before' if after < 0 else 'after'} Easter")
        days = tuple((easter(year) - _EPOCH).days + after for year, _ in years)
        rules.append(Rule(name, days, True, after in _FEASTS, days, after in _FEASTS))
    return tuple(rules)


def _days(months: list[tuple[int, int]], number_in: Callable[[int, int], int]) -> tuple[int, ...]:
    numbered = [(year, month, number_in(year, month)) for year, month in months]
    return tuple((date(*each) - _EPOCH).days for each in numbered if each[2] <= _length(*each[:2]))


@lru_cache(4096)
def _is_feast(day: int) -> bool:
    return (date_from(day).month, date_from(day).day) in _FIXED_FEASTS or _after_easter(day) in _FEASTS


def _is_movable(day: int) -> bool:
    """A day at a weekend, or one of the days of Thanksgiving."""
    when = date_from(day)
    return when.weekday() >= calendar.SATURDAY or (when.month == 11 and when.day > 20)


def _after_easter(day: int) -> int:
    today = date_from(day)
    sunday: date = easter(today.year)
    return (today - sunday).days


@lru_cache(128)
def _length(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]
