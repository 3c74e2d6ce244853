"""When each series is open, and whether it is still sold."""

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand.anniversaries import date_from
from sidebandit.planning.demand.arrays import widened
from sidebandit.planning.demand.model import weekday_of

NEVER = -(10**9)
_WEEKS_MISSED = 3
_SILENT_DAYS = 14
_MONTHS, _LONGEST_MONTH = 3, 45  # in a row, that make a rule; days
_LAST_WEEK = 4  # after the first to the fourth
SURE_SALE = 5  # a mean at which under 1% of days sell nothing
_IDLE_DAYS, _LONGEST_IDLE, _MISSED_SALES = 10, 56, 10  # open days without a sale, and the sales expected in them


class Activity:
    """Arrays have an entry per series; some have a row per weekday too."""

    def __init__(self) -> None:
        self.last_open, self.last_shut, self.last_sold_out = np.zeros((3, 7, 0), np.int64)
        self.last_read, self.last_in_shop = np.zeros((2, 0), np.int64)
        self._weeks_missed, self._weeks_unsold = np.zeros((2, 7, 0))
        self._idle, self._rate, self._days, self.gaps, self.zeros = np.zeros((5, 0))
        self._own_days_idle, self._total, self._open_days = np.zeros((3, 0))
        # By weekday and week of the month: the months in a row in which the shop opened, or minus those in which not.
        self._weeks_of_month = np.zeros((7, _LAST_WEEK + 1, 0), np.int16)
        self._weekly_steps = np.zeros(0, np.int64)  # how often its shop opened just a week after the last time
        self._rhythm = np.zeros(0, np.int64)  # the greatest common divisor of the days between its shop's open ones

    def grow(self, size: int) -> None:
        for name, array in vars(self).items():
            setattr(self, name, widened(array, size, NEVER if name.startswith("last") else 0))

    @property
    def is_known(self) -> Mask:
        return np.asarray(self.last_open.max(axis=0) > NEVER)

    def note(self, day: int, sold: Floats, sold_out: Mask, is_shut: Mask, is_unlisted: Mask, shops: Integers) -> None:
        """`sold` is NaN where it was not on sale or the shop was shut, and 0 where a zero `is_unlisted`."""
        weekday, is_open, before = weekday_of(day), ~np.isnan(sold), self.last_open.max(axis=0)
        # A longer break, such as a vacation, says nothing about weekdays.
        days_ago = (weekday - np.arange(7)[:, None]) % 7
        self._weeks_missed += (is_open & (day - before <= 7)) & (days_ago < day - before)
        self._weeks_missed[weekday] *= ~is_open
        is_unstocked = sold_out & (sold == 0)
        self.last_open[weekday, is_open], self.last_shut[weekday, is_shut] = day, day
        self.last_sold_out[weekday, sold_out & (sold > 0)] = day
        self.last_read[is_open & (~is_unstocked | (before == NEVER))] = day
        is_trading = (np.bincount(shops, is_open) > 0)[shops] & (is_open | (before > NEVER))
        has_traded = is_trading & (self.last_in_shop > NEVER)
        self._rhythm[has_traded] = np.gcd(self._rhythm, day - self.last_in_shop)[has_traded]
        self._weekly_steps += has_traded & (self.last_in_shop == day - 7)
        self._note_week_of_month(day, is_trading)
        self.last_in_shop[is_trading] = day
        self.gaps += is_unlisted | (is_trading & ~is_open & ~self.is_closed_on(weekday))
        self.zeros += (sold == 0) & ~is_unlisted
        self._idle, self._days = self._idle + is_trading, self._days + is_trading
        share = np.minimum(1.0, self._idle / self._days.clip(1, 28))
        self._rate = np.where(sold > 0, self._rate + share * (sold / self._idle.clip(1) - self._rate), self._rate)
        self._idle *= ~(sold > 0)
        self._own_days_idle = (self._own_days_idle + (is_trading & ~self.is_closed_on(weekday))) * ~(sold > 0)
        self._weeks_unsold[weekday] = (self._weeks_unsold[weekday] + is_open) * ~(sold > 0)
        self._total, self._open_days = self._total + np.nan_to_num(sold), self._open_days + is_open

    def _note_week_of_month(self, day: int, is_trading: Mask) -> None:
        """Also the days since the shop last traded, unless that is longer ago than a month and a half."""
        last = np.where(is_trading & (self.last_in_shop > day - _LONGEST_MONTH), self.last_in_shop, day)
        for past in range(int(last.min()) + 1, day):
            for week in _weeks_of_month(past):
                runs = self._weeks_of_month[weekday_of(past), week]
                np.copyto(runs, np.minimum(runs, 0) - 1, where=last < past)
        for week in _weeks_of_month(day):
            runs = self._weeks_of_month[weekday_of(day), week]
            np.copyto(runs, np.maximum(runs, 0) + 1, where=is_trading)

    def is_closed_on(self, weekday: int) -> Mask:
        """It has never been open on that weekday, or not in the last three weeks in which it traded."""
        return np.asarray(self._weeks_missed[weekday] >= np.where(self.last_open[weekday] == NEVER, 1, _WEEKS_MISSED))

    @property
    def is_weekly(self) -> bool:
        """Whether the sheet has a row a week."""
        return bool((2 * self._weekly_steps > self._days).any() and not (self._rhythm % 7).any())

    def is_off_week(self, day: int) -> Mask:
        """Its shop opens only every so many weeks, as a market does, and this is not such a day."""
        has_rhythm = (self._rhythm > 0) & (self._rhythm % 7 == 0) & (self._days > _WEEKS_MISSED)
        return np.asarray(has_rhythm & ((day - self.last_in_shop) % self._rhythm.clip(1) > 0))

    def by_week_of_month(self, day: int) -> tuple[Mask, Mask]:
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

    def is_special(self, weekday: int) -> Mask:
        """It sells too well to have gone unsold on that weekday by chance, so it is made only on others."""
        return np.asarray((self.last_open[weekday] == NEVER) & (self._total >= SURE_SALE * self._open_days))

    def sells_nothing_on(self, weekday: int, shops: Integers) -> Mask:
        """Its shop lists that weekday, but has sold nothing on it for longer than chance explains."""
        weeks = self._weeks_unsold[weekday]
        may_sell = (self.last_open[weekday] > NEVER) & (weeks < _WEEKS_MISSED) & ~self.is_gone()
        missed = np.bincount(shops, weeks * self._total / self._open_days.clip(1))
        return np.asarray(((missed >= _MISSED_SALES) & (np.bincount(shops, may_sell) == 0))[shops])

    def is_dropped(self) -> Mask:
        """It has gone without a sale, in a shop that traded, for longer than chance explains."""
        is_idle = (self._idle >= _IDLE_DAYS) & (self._idle * self._rate >= _MISSED_SALES)
        is_idle &= self._own_days_idle >= _WEEKS_MISSED  # a weekly special may miss a week or two
        return np.asarray(is_idle | (self._idle >= _LONGEST_IDLE))

    def is_gone(self) -> Mask:
        """It was dropped, or its whole shop has stopped while others went on."""
        is_shop_gone = self.last_in_shop < self.last_in_shop.max() - _SILENT_DAYS
        return np.asarray(self.is_known & (self.is_dropped() | is_shop_gone))

    def has_unlisted_zeros(self) -> Mask:
        """A slow seller that often has no row while its shop is open, in a sheet that never has a row of 0."""
        is_slow = self._total < SURE_SALE * self._open_days
        return np.asarray((self.gaps > 1 + self._days / 20) & is_slow & (not self.zeros.any()))


def _weeks_of_month(day: int) -> list[int]:
    """A fourth Sunday may be the last too."""
    today = date_from(day)
    is_last = date_from(day + 7).month != today.month
    return sorted({(today.day - 1) // 7, *[_LAST_WEEK] * is_last})
