"""All that is known of a sheet's series after some day, and the step to the next day."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from copy import deepcopy
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.activity import Activity
from sidebandit.planning.demand.arrays import widened
from sidebandit.planning.demand.errors import Sales
from sidebandit.planning.demand.features import Values
from sidebandit.planning.demand.forecast import Forecast
from sidebandit.planning.demand.model import SETTLED, DemandModel, weekday_of
from sidebandit.planning.demand.outlook import Outlook
from sidebandit.planning.ordering import PRICES, Ordering
from sidebandit.planning.public_holidays import Holidays
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.sheets.series import Series
from sidebandit.planning.shop_totals import ShopTotals
from sidebandit.tables.dates import date_of

_BUSY = 10.0  # a shop that expects to sell so many units, and sells none, was shut
_FAR, _TIMES = 6.0, 3.0  # an outlier lies so many standard deviations above its forecast, and so many times as high
_WAIT, _LONGEST_WAIT = 20.0, 13  # days between trials; the first is divided by the root of the most ever sold
_NEARLY = 0.9  # of the chance of a sale at which one unit pays
_MOST_STATE = 30_000_000  # series × terms²; some 700 MB


def on_one_thread() -> AbstractContextManager[Any]:
    """A day's matrices are small. BLAS threads gain nothing on them, and on a busy machine they wait for each other."""
    return _threadpools().limit(limits=1, user_api="blas")  # type: ignore[no-any-return]


@cache
def _threadpools() -> Any:
    return ThreadpoolController()


class Setup(NamedTuple):
    series: Series
    ordering: Ordering
    holidays: Holidays | None
    fills_zeros: bool


class Day(NamedTuple):
    """Arrays by series, in units."""

    day: int
    outlook: Outlook
    sold: Floats  # NaN where it was not open
    sold_out: Mask
    stocked: Floats


class Outlier(NamedTuple):
    day: int
    series: int
    sold: float
    usual: float

    def closeness(self) -> float:
        return (1 + self.usual) / self.sold


class PlannerState:
    def __init__(self, setup: Setup, resolutions: Floats) -> None:
        """`resolutions` are those of `weights.resolutions`; a series beyond them is counted in whole units."""
        self.resolutions, self.ordering = resolutions, setup.ordering
        self.setup, self.model, self.activity = setup, DemandModel(len(setup.series.groups)), Activity()
        self.prices = np.zeros((len(PRICES), 0))  # the latest
        self._latest, self._most = np.zeros((2, 0))  # sales
        self.outliers: list[Outlier] = []
        self.totals = ShopTotals(setup.fills_zeros)
        # On the last day: a series of each shop that looks unfinished, and that shop's share of its usual sales.
        self.unfinished: dict[int, float] = {}
        self.holidays_open, self.holidays_closed = np.zeros((2, 0))

    @property
    def period(self) -> int:
        """The days that a row stands for."""
        return 7 if self.activity.is_weekly else 1

    def copy(self) -> "PlannerState":
        """One that may be changed. It shares the setup."""
        return deepcopy(self, {id(self.setup): self.setup})

    def grow(self) -> None:
        if (new := (size := len(self.setup.series)) - self.prices.shape[1]) > 0:
            self.ordering = Ordering(self.ordering.stock, widened(self.resolutions, size, 1.0))
            self.activity.grow(size)
            self._latest, self._most = widened(self._latest, size), widened(self._most, size)
            self.prices = np.c_[self.prices, np.repeat(self.setup.ordering.prices[:, None], new, axis=1)]
            self.holidays_open, self.holidays_closed = (
                widened(self.holidays_open, size),
                widened(self.holidays_closed, size),
            )

    def predict(self, day: int, numbers: dict[str, Floats], features: dict[str, Floats], wanted: Mask) -> Outlook:
        """The holidays are added to `features`."""
        for row, role in zip(self.prices, PRICES, strict=True):
            if role in numbers:
                np.copyto(row, numbers[role], where=~np.isnan(numbers[role]))
        if self.setup.holidays:
            features |= self.setup.holidays.features(day, self.period, len(wanted))
        self.model.admit(wanted, self.setup.series.groups)
        size = len(self.model.series)
        terms = len(self.model.filters.state) + 3 * len(features.keys() - dict(self.model.features.terms))
        if size * terms**2 > _MOST_STATE:
            raise InputError(f"{size:,} series are too many for {len(features)} features. Split the sheet.")
        return self.model.predict(day, self._for_model(features))

    def spread(self, values: Any, fill: float = 0) -> Any:
        """From an entry for each of the model's series to one for each of the sheet's."""
        wide = np.full(self.prices.shape[1], fill, float if values.dtype.kind == "f" else values.dtype)
        wide[self.model.series] = values
        return wide

    def forecast(self, outlook: Outlook) -> Forecast:
        """For each of the sheet's series. That of a series which was not wanted may mean nothing."""
        mean, variance = outlook.forecast.mean, outlook.forecast.variance
        return Forecast(self.spread(mean, 100.0), self.spread(variance, 100.0), outlook.forecast.shape)

    def _for_model(self, features: dict[str, Floats]) -> Values:
        return self.model.features.completed({name: values[self.model.series] for name, values in features.items()})

    def step(
        self, day: int, rows: Rows, restock: Callable[[Day], Floats] | None = None, may_be_unfinished: bool = False
    ) -> None:
        """Learn from a day. `restock` gives a stock in place of the shop's own, beyond which nothing is seen.

        If the day `may_be_unfinished`, nothing is learnt from a shop whose sales look like a part of it.
        """
        self.grow()
        shops, unit = self.setup.series.shops, self.ordering.unit
        numbers, features = rows.spread(len(shops))
        sold, sold_out = numbers["sold"] / unit, numbers.get("sold_out", np.zeros(len(shops))) == 1
        is_unlisted = self._unlisted_zeros(day, sold, "stocked" in numbers)
        if is_unlisted.any():
            sold[is_unlisted] = 0.0
            for values in features.values():
                values[is_unlisted] = _shop_medians(values, shops)[is_unlisted]
        outlook = self.predict(day, numbers, features, ~np.isnan(sold))
        usual, readings = self.spread(outlook.forecast.mean), self.spread(self.model.counts.readings)
        is_shut = self._is_shut(usual, sold, shops)
        sold[is_shut] = np.nan
        is_shut &= ~sold_out
        if restock:
            stock = restock(Day(day, outlook, sold, sold_out, numbers.get("stocked", sold * np.nan) / unit))
            sold, sold_out = np.minimum(sold, stock), sold_out | (sold >= stock)
        is_full = ~np.isnan(sold) & ~sold_out & (readings > SETTLED)
        shares, is_short = self.totals.compare(shops, np.where(is_full, sold, 0.0), usual * is_full)
        if may_be_unfinished:
            stated = numbers.get("unfinished", np.full(len(shops), np.nan))
            sold[self._pass_over(stated, shares, is_short, ~np.isnan(sold))] = np.nan

        series = self.model.series
        sales = Sales.of(sold[series].astype(outlook.forecast.mean.dtype), sold_out[series])
        was_misled = self.spread(self.model.was_misled(outlook, sales))
        errors = self.model.learn(outlook, self._for_model(features), sales)
        is_far = self.spread(errors.distance > _FAR) & (sold > _TIMES * usual + _BUSY) & (readings > 0)
        self._note_outliers(was_misled, self.activity.last_read, self._latest, sold)
        self._note_outliers(is_far, np.full(len(sold), day), sold, usual)
        np.copyto(self._latest, sold, where=self.spread(sales.is_read))
        np.copyto(self._most, sold, where=sold > self._most)
        self._count_holidays(day, ~np.isnan(sold), shops)
        self.activity.note(day, sold, sold_out, is_shut, is_unlisted, shops)

    def _pass_over(self, stated: Floats, shares: Floats, is_short: Mask, is_open: Mask) -> Mask:
        """The known series of the shops whose day is unfinished: as `stated`, or else by its sales."""
        series = self.setup.series
        is_short = np.where(np.isnan(stated), is_short, stated == 1) & is_open
        is_short = series.in_a_shop_with(is_short) & ~series.in_a_shop_with(stated == 0)
        firsts = np.flatnonzero(is_short)[np.unique(series.shops[is_short], return_index=True)[1]]
        self.unfinished = dict(zip(firsts.tolist(), shares[firsts].tolist(), strict=True))
        return np.asarray(is_short & self.activity.is_known)

    def orders(self, day: int, outlook: Outlook, wanted: Mask, extra: Floats | float = 0.0) -> tuple[Floats, Mask]:
        """The stocks, in units, and which of them are only a trial. Those not wanted mean nothing."""
        ordering, (price, cost, salvage) = self.ordering, self.prices
        if ordering.service_level is None and (is_odd := wanted & ~((salvage < cost) & (price >= 0))).any():
            j = int(is_odd.argmax())
            raise InputError(
                f"On {date_of(day)}, {self.setup.series.name(j)} has the price {price[j]:g}, the cost {cost[j]:g} and "
                f"the salvage value {salvage[j]:g}. Give all three, with the cost above the salvage value."
            )
        prices = np.where(wanted, self.prices, np.array([[1.0], [0.5], [0.0]]))
        forecast = self.forecast(outlook)
        stocks = ordering.best(forecast, prices, extra, self.spread(outlook.hidden.limit, np.inf))
        # A stock of 0 shows nothing, so it could never be corrected.
        is_trial = wanted & (stocks == 0)
        if is_trial.any():
            share = ordering.share_met(prices)
            is_close = forecast.chance_of_at_least(np.ones(len(share))) > _NEARLY * (1 - share)
            is_trial &= (share > 0) & (self._is_due_a_trial(day) | (is_close & ordering.can_order_one))
        stocks = np.where(is_trial, ordering.around(np.ones(len(stocks)))[1], stocks)
        return np.where(self.was_listed_as_shut(day) & (extra == 0), 0.0, stocks), is_trial

    def _unlisted_zeros(self, day: int, sold: Floats, has_stock: bool) -> Mask:
        """The series that have no row although their shop sold something, and were on sale all the same."""
        activity = self.activity
        is_missing = np.isnan(sold) & activity.is_known & self.setup.series.in_a_shop_with(sold > 0)
        if self.setup.fills_zeros:
            return np.asarray(is_missing & ~activity.is_special(weekday_of(day)))
        return np.asarray(is_missing & activity.has_unlisted_zeros() & (not has_stock))

    def _is_due_a_trial(self, day: int) -> Mask:
        """Sooner where much was once sold, and at once after a sell-out."""
        last_read, waits = self.activity.last_read, np.minimum(_LONGEST_WAIT, _WAIT / np.sqrt(1 + self._most))
        is_due = (day - last_read >= waits) | (self.activity.last_sold_out.max(axis=0) == last_read)
        return np.asarray(self.activity.is_known & is_due)

    def was_listed_as_shut(self, day: int) -> Mask:
        """Whether the last month's rows for this weekday had stock, or gave none, and no sale in the whole shop."""
        weekday = weekday_of(day)
        return np.asarray(self.activity.is_closed_on(weekday) & (self.activity.last_shut[weekday] > day - 29))

    def _note_outliers(self, chosen: Mask, days: Integers, sold: Floats, usual: Floats) -> None:
        unit = self.ordering.unit
        self.outliers += [
            Outlier(int(days[j]), j, sold[j] * unit[j], usual[j] * unit[j]) for j in chosen.nonzero()[0].tolist()
        ]

    def _is_shut(self, usual: Floats, sold: Floats, shops: Integers) -> Mask:
        """A sheet may list a closed day with zeros. Until a shop has sold something, it has not opened."""
        is_listed, is_known = ~np.isnan(sold), self.activity.is_known
        expected = np.bincount(shops, usual * (is_listed & is_known))
        is_silent = np.bincount(shops, sold > 0) == 0
        return np.asarray(is_listed & (is_silent & ((expected >= _BUSY) | (np.bincount(shops, is_known) == 0)))[shops])

    def _count_holidays(self, day: int, is_open: Mask, shops: Integers) -> None:
        """A holiday counts as closed once the shop has opened again within the week."""
        if not (holidays := self.setup.holidays):
            return
        is_trading, before = (np.bincount(shops, is_open) > 0)[shops], self.activity.last_in_shop
        self.holidays_open += is_trading & (holidays.name(day) is not None)
        for past in range(day - 6, day):
            if holidays.name(past):
                is_missed = is_trading & (day - 7 <= before) & (before < past)
                self.holidays_closed += is_missed & ~self.activity.is_closed_on(weekday_of(past))


def _shop_medians(values: Floats, shops: Integers) -> Floats:
    """For each series. A line that is not there cannot give the day's weather, but its shop's other lines do."""
    return np.asarray(pd.Series(values).groupby(shops).transform("median"))
