"""The ways in which a day comes again: by its date, by Easter, or by its place in the month."""

import calendar
from collections.abc import Callable, Iterator
from datetime import date
from functools import lru_cache
from typing import NamedTuple

from dateutil.easter import easter

from sidebandit.tables.dates import date_of, day_numbers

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
_LAST_DAYS = ["the last day", "the last day but one", "the last day but two"]
Months = list[tuple[int, int]]  # each a year and a month, the latest first


class Anniversary(NamedTuple):
    name: str  # of the day in this sense
    days: tuple[int, ...]  # on which it fell before, the latest first; since 1970
    is_yearly: bool
    fits_one_year: bool = False  # whether one occurrence is better explained by this than by another anniversary
    around: tuple[int, ...] = ()  # the days around which to look for a season
    is_feast: bool = False


@lru_cache(2048)
def anniversaries_of(day: int) -> tuple[Anniversary, ...]:
    """The first is by date. If the day is near Easter, the last is by that."""
    today = _date(day)
    years = [(today.year - back, today.month) for back in range(1, _YEARS + 1)]
    months = [divmod(12 * today.year + today.month - 1 - back, 12) for back in range(1, _MONTHS + 3)]
    months = [(year, index + 1) for year, index in months]
    return (
        _by_date(day, years),
        *_by_day_of_month(today, months),
        *_by_weekday(today, years, months),
        *_by_easter(day, years),
    )


def _by_date(day: int, years: Months) -> Anniversary:
    today = _date(day)
    is_feast = (today.month, today.day) in _FIXED_FEASTS
    around = _days(years, lambda *_: today.day)
    days = around if is_feast else _without_feasts(around)
    fits_one_year = is_feast or not (_is_feast(day) or any(map(_is_movable, days[:1])))
    return Anniversary(f"{today.day} {calendar.month_name[today.month]}", days, True, fits_one_year, around, is_feast)


def _by_day_of_month(today: date, months: Months) -> Iterator[Anniversary]:
    yield Anniversary(f"day {today.day} of the month", _days(months, lambda *_: today.day)[:_MONTHS], False)
    left = _length(today.year, today.month) - today.day
    if left < len(_LAST_DAYS):
        days = _days(months[:_MONTHS], lambda year, month: _length(year, month) - left)
        yield Anniversary(f"{_LAST_DAYS[left]} of the month", days, False)


def _by_weekday(today: date, years: Months, months: Months) -> Iterator[Anniversary]:
    week = (today.day - 1) // 7

    def from_the_start(year: int, month: int) -> int:
        return (today.weekday() - date(year, month, 1).weekday()) % 7 + 7 * week + 1

    def from_the_end(year: int, month: int) -> int:
        last = _length(year, month)
        return last - (date(year, month, last).weekday() - today.weekday()) % 7

    weeks = {_ORDINALS[week]: from_the_start} if week < len(_ORDINALS) else {}
    if today.day + 7 > _length(today.year, today.month):
        weeks["last"] = from_the_end
    for place, (ordinal, number_in) in enumerate(weeks.items()):
        name = f"the {ordinal} {calendar.day_name[today.weekday()]} of"
        fits_one_year = today.weekday() >= calendar.SATURDAY and place == 0
        days = _without_feasts(_days(years, number_in))
        yield Anniversary(f"{name} {calendar.month_name[today.month]}", days, True, fits_one_year)
        yield Anniversary(f"{name} the month", _without_feasts(_days(months, number_in))[:_MONTHS], False)


def _by_easter(day: int, years: Months) -> Iterator[Anniversary]:
    after = after_easter(day)
    if after in _AROUND_EASTER:
        name = _FEASTS.get(after, f"the day {abs(after)} days {'before' if after < 0 else 'after'} Easter")
        days = tuple(_easter(year) + after for year, _ in years)
        yield Anniversary(name, days, True, after in _FEASTS, days, after in _FEASTS)


def _without_feasts(days: tuple[int, ...]) -> tuple[int, ...]:
    """What a feast sold belongs to that feast, and to no other anniversary."""
    return tuple(day for day in days if not _is_feast(day))


def _days(months: Months, number_in: Callable[[int, int], int]) -> tuple[int, ...]:
    """In each of these months that has it, the day with that number."""
    numbered = [(month, number_in(*month)) for month in months]
    return tuple(_first_day(*month) + number - 1 for month, number in numbered if number <= _length(*month))


@lru_cache(4096)
def _is_feast(day: int) -> bool:
    return (_date(day).month, _date(day).day) in _FIXED_FEASTS or after_easter(day) in _FEASTS


def _is_movable(day: int) -> bool:
    """One busy day at a weekend or around Thanksgiving is likelier to belong to its weekday than to its date."""
    when = _date(day)
    return when.weekday() >= calendar.SATURDAY or (when.month == 11 and when.day > 20)


def after_easter(day: int) -> int:
    return day - _easter(_date(day).year)


@lru_cache(16)
def _easter(year: int) -> int:
    return int(day_numbers(easter(year)))


@lru_cache(1024)
def _date(day: int) -> date:
    return date_of(day).item()  # type: ignore[no-any-return]


@lru_cache(128)
def _first_day(year: int, month: int) -> int:
    return int(day_numbers(date(year, month, 1)))


@lru_cache(128)
def _length(year: int, month: int) -> int:
    return calendar.monthrange(year, month)[1]
