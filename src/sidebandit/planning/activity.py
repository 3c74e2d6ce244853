"""When each series is open, and whether it is still sold."""

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand.panel import widened
from sidebandit.planning.public_holidays import Holidays
from sidebandit.planning.sheets.series import Series
from sidebandit.tables.dates import date_of, weekday_of

NEVER = -(10**9)
SURE_SALE = 5  # a mean at which under 1% of days sell nothing
BUSY = 10.0  # a shop that expects to sell so many units, and sells none, was shut
_WEEKS_MISSED = 3
_SILENT_DAYS = 14
_MONTHS = 3  # in a row, that make a rule
_LONGEST_MONTH = 45  # days
_LAST_WEEK = 4  # after the first to the fourth
_IDLE_DAYS = 10  # open days without a sale, before which no series counts as dropped
_LONGEST_IDLE = 56  # and after which each does
_MISSED_SALES = 10  # expected in such days, beyond which they are no chance
_FORGOTTEN = 400  # such days, after which a missing row is no zero; even a seasonal product would have come back
_NONE = np.zeros(1, bool)


class Activity:
    """Arrays have an entry for each series. Some have a row for each weekday too."""

    def __init__(self, series: Series, holidays: Holidays | None) -> None:
        self._series = series
        self._holidays = holidays
        # Days.
        self.last_day_open = np.zeros(0, np.int32)
        self.last_read = np.zeros(0, np.int32)
        self.last_in_shop = np.zeros(0, np.int32)
        self.last_open = np.zeros((7, 0), np.int32)
        self.last_shut = np.zeros((7, 0), np.int32)
        self.last_sold_out = np.zeros((7, 0), np.int32)
        # The series' sales.
        self._open_days = np.zeros(0, np.int32)
        self._total = np.zeros(0)
        self._rate = np.zeros(0)  # lately, for each day of its shop
        self._idle = np.zeros(0, np.int32)  # its shop's days since its last sale
        self._own_days_idle = np.zeros(0, np.int32)  # of those, the ones on its own weekdays
        self._gaps = np.zeros(0, np.int32)  # its own weekdays without a row
        self._has_listed_zeros = False
        self._weeks_missed = np.zeros((7, 0), np.int32)
        self._weeks_unsold = np.zeros((7, 0), np.int32)
        # Its shop's days, since the series' first.
        self._days = np.zeros(0, np.int32)
        self._weekly_steps = np.zeros(0, np.int32)  # how often it opened just a week after the last time
        self._rhythm = np.zeros(0, np.int32)  # the greatest common divisor of the days between its open ones
        self._holidays_open = np.zeros(0, np.int32)
        self._holidays_closed = np.zeros(0, np.int32)
        # By weekday and week of the month: the months in a row in which it opened, or minus those in which not.
        self._weeks_of_month = np.zeros((7, _LAST_WEEK + 1, 0), np.int16)

    def grow(self, size: int) -> None:
        for name, value in vars(self).items():
            if isinstance(value, np.ndarray):
                setattr(self, name, widened(value, size, NEVER if name.startswith("last") else 0))

    @property
    def is_known(self) -> Mask:
        return self.last_day_open > NEVER

    @property
    def is_weekly(self) -> bool:
        """Whether the sheet has a row a week."""
        return bool((2 * self._weekly_steps > self._days).any() and not (self._rhythm % 7).any())

    def note(
        self, day: int, sold: Floats, sold_out: Mask, is_shut: Mask, is_unlisted: Mask, is_empty: Mask = _NONE
    ) -> None:
        """`sold` is NaN where it was not on sale or the shop was shut, and 0 where a zero `is_unlisted`.

        Where the shelf of goods that keep `is_empty`, no sale does not mean that nobody asked.
        """
        weekday = weekday_of(day)
        is_open = ~np.isnan(sold)
        is_shop_open = self._series.in_a_shop_with(is_open)
        is_trading = is_shop_open & (is_open | self.is_known)
        self._note_holidays(day, is_shop_open)
        self._note_missed_weekdays(day, is_open)
        self._note_shop_days(day, is_trading)
        is_unstocked = sold_out & (sold == 0)
        self.last_read[is_open & ~(is_unstocked & self.is_known)] = day
        self.last_day_open[is_open] = day
        self.last_open[weekday][is_open] = day
        self.last_shut[weekday][is_shut] = day
        self.last_sold_out[weekday][sold_out & (sold > 0)] = day

        is_own_day = is_trading & ~self.is_closed_on(weekday)
        is_unsold = ~(sold > 0)
        self._gaps += is_unlisted | (is_own_day & ~is_open)
        self._has_listed_zeros |= bool(((sold == 0) & ~is_unlisted).any())
        self._open_days += is_open
        self._idle += is_trading
        self._note_sales(np.flatnonzero(~is_unsold), sold)
        self._idle *= is_unsold
        self._own_days_idle = (self._own_days_idle + (is_own_day & ~is_empty)) * is_unsold
        self._weeks_unsold[weekday] = (self._weeks_unsold[weekday] + (is_open & ~is_empty)) * is_unsold

    def _note_sales(self, selling: Integers, sold: Floats) -> None:
        """A sale is spread over the days since the last."""
        days = self._idle[selling]
        share = (days / self._days[selling].clip(1, 28)).clip(0, 1)
        rate = self._rate[selling]
        self._rate[selling] = rate + share * (sold[selling] / days - rate)
        self._total[selling] += sold[selling]

    def _note_missed_weekdays(self, day: int, is_open: Mask) -> None:
        """A break of over a week, such as a vacation, says nothing about weekdays."""
        gaps = day - self.last_day_open
        back = np.flatnonzero(is_open & (gaps > 1) & (gaps <= 7))
        days_ago = (weekday_of(day) - np.arange(7)[:, None]) % 7
        self._weeks_missed[:, back] += days_ago < gaps[back]
        self._weeks_missed[weekday_of(day)] *= ~is_open

    def _note_shop_days(self, day: int, is_trading: Mask) -> None:
        """Also the days since the shop last traded, unless that is longer ago than a month and a half."""
        steps = (day - self.last_in_shop) * (is_trading & (self.last_in_shop > NEVER))
        np.gcd(self._rhythm, steps, out=self._rhythm, where=self._rhythm != 1)
        self._weekly_steps += steps == 7
        steps *= steps < _LONGEST_MONTH
        for days_ago in range(steps.max() - 1, 0, -1):
            for week in _weeks_of_month(day - days_ago):
                runs = self._weeks_of_month[weekday_of(day - days_ago), week]
                np.copyto(runs, np.minimum(runs, 0) - 1, where=steps > days_ago)
        for week in _weeks_of_month(day):
            runs = self._weeks_of_month[weekday_of(day), week]
            np.copyto(runs, np.maximum(runs, 0) + 1, where=is_trading)
        self.last_in_shop[is_trading] = day
        self._days += is_trading

    def _note_holidays(self, day: int, is_shop_open: Mask) -> None:
        """A holiday counts as closed once the shop has opened again within the week."""
        if not self._holidays:
            return
        self._holidays_open += is_shop_open & (self._holidays.name(day) is not None)
        for past in range(day - 6, day):
            if self._holidays.name(past):
                is_missed = is_shop_open & (day - 7 <= self.last_in_shop) & (self.last_in_shop < past)
                self._holidays_closed += is_missed & ~self.is_closed_on(weekday_of(past))

    def unlisted_zeros(self, day: int, sold: Floats, is_till: bool, has_stock: bool, is_on_shelf: Mask = _NONE) -> Mask:
        """The series that have no row although their shop sold something, and were on sale all the same.

        A slow seller that `is_on_shelf` from earlier days was, whatever else the sheet lists.
        """
        is_missing = np.isnan(sold) & self.is_known & (self._idle < _FORGOTTEN)
        if is_missing.any():
            is_on_sale = ~self._is_special(weekday_of(day)) if is_till else self.has_unlisted_zeros() & (not has_stock)
            is_missing &= is_on_sale | (is_on_shelf & (self._total < SURE_SALE * self._open_days))
        if is_missing.any():
            is_missing &= self._series.in_a_shop_with(sold > 0)
        return np.asarray(is_missing)

    def has_unlisted_zeros(self) -> Mask:
        """A slow seller that often has no row while its shop is open, in a sheet that never has a row of 0."""
        is_slow = self._total < SURE_SALE * self._open_days
        return np.asarray((20 * self._gaps > 20 + self._days) & is_slow & (not self._has_listed_zeros))

    def is_shut(self, sold: Floats, usual: Floats, is_empty: Mask = _NONE) -> Mask:
        """A sheet may list a closed day with zeros. Until a shop has sold something, it has not opened."""
        is_silent = ~np.isnan(sold) & ~self._series.in_a_shop_with(sold > 0)
        if not is_silent.any():
            return np.asarray(is_silent)
        shops = self._series.shops
        expected = np.bincount(shops, usual * (is_silent & self.is_known & ~is_empty))[shops]
        return np.asarray(is_silent & ((expected >= BUSY) | ~self._series.in_a_shop_with(self.is_known)))

    def was_listed_as_shut(self, day: int) -> Mask:
        """Whether the last month's rows for this weekday had stock, or gave none, and no sale in the whole shop."""
        weekday = weekday_of(day)
        return np.asarray(self.is_closed_on(weekday) & (self.last_shut[weekday] > day - 29))

    def is_closed_on(self, weekday: int) -> Mask:
        """It has never been open on that weekday, or not in the last three weeks in which it traded."""
        missed = self._weeks_missed[weekday]
        return np.asarray((missed >= _WEEKS_MISSED) | ((missed > 0) & (self.last_open[weekday] == NEVER)))

    def is_usually_closed(self, day: int) -> Mask:
        """By its weekday, its week or a holiday. A series too young to have met those does as its shop does."""
        weekday = weekday_of(day)
        in_a_shop_with = self._series.in_a_shop_with
        has_opened = self.last_open[weekday] > NEVER
        is_closed = self.is_closed_on(weekday)
        is_open = has_opened & ~is_closed & ~self.is_gone()
        is_closed |= in_a_shop_with(is_closed) & ~in_a_shop_with(is_open)
        is_closed |= self._sells_nothing_on(weekday) | self._is_off_week(day)
        opens, closes = self._by_week_of_month(day)
        is_closed = (is_closed | closes) & ~(opens & has_opened)
        if self._holidays and self._holidays.name(day):
            is_closed |= in_a_shop_with(self._holidays_closed >= 2) & ~in_a_shop_with(self._holidays_open > 0)
        return np.asarray(is_closed)

    def is_dropped(self) -> Mask:
        """It has gone without a sale, in a shop that traded, for longer than chance explains."""
        is_idle = (self._idle >= _IDLE_DAYS) & (self._idle * self._rate >= _MISSED_SALES)
        is_idle &= self._own_days_idle >= _WEEKS_MISSED  # a weekly special may miss a week or two
        return np.asarray(is_idle | (self._idle >= _LONGEST_IDLE))

    def is_gone(self) -> Mask:
        """It was dropped, or its whole shop has stopped while others went on."""
        is_shop_gone = self.last_in_shop < self.last_in_shop.max() - _SILENT_DAYS
        return np.asarray(self.is_known & (self.is_dropped() | is_shop_gone))

    def _is_off_week(self, day: int) -> Mask:
        """Its shop opens only every so many weeks, as a market does, and this is not such a day."""
        has_rhythm = (self._rhythm > 0) & (self._rhythm % 7 == 0) & (self._days > _WEEKS_MISSED)
        return np.asarray(has_rhythm & ((day - self.last_in_shop) % self._rhythm.clip(1) > 0))

    def _by_week_of_month(self, day: int) -> tuple[Mask, Mask]:
        """Whether it opens, and whether it closes, because this is the first or another such weekday of its month.

        That takes three months in a row, in which the same weekday of another week went the other way.
        """
        runs = self._weeks_of_month[weekday_of(day)]
        own = runs[_weeks_of_month(day)]
        is_regular = runs.max(axis=0) >= _MONTHS
        is_regular &= runs.min(axis=0) <= -_MONTHS
        is_regular &= (self._rhythm <= 7) | (self._rhythm >= 28)  # a fortnight keeps its weeks for months
        opens = is_regular & (own.max(axis=0) >= _MONTHS) & (own.max(axis=0) > -own.min(axis=0) - 1)
        return opens, is_regular & (own.min(axis=0) <= -_MONTHS) & ~opens

    def _is_special(self, weekday: int) -> Mask:
        """It sells too well to have gone unsold on that weekday by chance, so it is made only on others."""
        return np.asarray((self.last_open[weekday] == NEVER) & (self._total >= SURE_SALE * self._open_days))

    def _sells_nothing_on(self, weekday: int) -> Mask:
        """Its shop lists that weekday, but has sold nothing on it for longer than chance explains."""
        shops = self._series.shops
        weeks = self._weeks_unsold[weekday]
        may_sell = (self.last_open[weekday] > NEVER) & (weeks < _WEEKS_MISSED) & ~self.is_gone()
        missed = np.bincount(shops, weeks * self._total / self._open_days.clip(1))[shops]
        return np.asarray((missed >= _MISSED_SALES) & ~self._series.in_a_shop_with(may_sell))


def _weeks_of_month(day: int) -> list[int]:
    """A fourth Sunday may be the last too."""
    today = date_of(day).item()
    is_last = date_of(day + 7).item().month != today.month
    return sorted({(today.day - 1) // 7, *[_LAST_WEEK] * is_last})
