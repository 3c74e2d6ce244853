"""From a forecast and the prices to a stock, in the units in which each series is counted."""

from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import InputError
from sidebandit.messages import about
from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand.forecast import DemandForecast
from sidebandit.planning.sheets.rows import Rows
from sidebandit.scenarios import Stock

PRICES = ("price", "cost", "salvage")
_COARSE = 20  # units a day, from which a whole one is fine enough


class Lots(NamedTuple):
    """The amounts that can be ordered, in units: multiples of a step, or levels; but none between 0 and a minimum."""

    step: Any
    levels: Floats
    minimum: Any = 0.0

    def above(self, amounts: Any) -> Floats:
        """The least that is no less; or else the largest level."""
        if np.any(self.minimum):
            amounts = np.where(amounts > 0, np.maximum(amounts, self.minimum), amounts)
        if not len(self.levels):
            return np.asarray(np.ceil(np.round(amounts / self.step, 9)) * self.step)
        return np.asarray(self.levels.take(np.searchsorted(self.levels, amounts), mode="clip"))

    def below(self, amounts: Any) -> Floats:
        """The largest that is no more; or else the least."""
        if len(self.levels):
            lower = self.levels[(np.searchsorted(self.levels, amounts, "right") - 1).clip(0)]
        else:
            lower = np.floor(np.round(amounts / self.step, 9)) * self.step
        return np.where(lower < np.round(self.minimum, 9), 0.0, lower)

    def nearest(self, amounts: Floats) -> Floats:
        lower = self.below(amounts)
        upper = self.above(amounts)
        return np.where(amounts - lower <= upper - amounts, lower, upper)


class Ordering:
    """Stocks are counted in `unit`s here: 1, or finer where the step is, or for a series that is weighed."""

    def __init__(self, stock: Stock, resolutions: Floats | None = None, has_holding: bool = False) -> None:
        """With `resolutions`, there is a `unit` for each series. If it `has_holding` costs, waste may be free."""
        if not isinstance(stock, Stock):
            raise InputError("A plan needs the stock scenario, such as scenarios.Stock(price=1, cost=0.4).")
        given = {role: getattr(stock, role) for role in PRICES}
        self.columns = {role: name for role, name in given.items() if isinstance(name, str)}
        self.prices = np.array([np.nan if role in self.columns else given[role] for role in PRICES])
        price, cost, salvage = self.prices
        if price <= cost:
            raise InputError(
                about("price", f"At a price of {price:g} and a cost of {cost:g}, nothing pays. Were they swapped?")
            )
        if stock.service_level is None and (salvage > cost or (salvage == cost and not has_holding)):
            raise InputError(
                about(
                    "cost",
                    f"Any stock would pay: a unit costs {cost:g} and is still worth {salvage:g} if left over. "
                    "Give a cost above the salvage value, or a service level.",
                )
            )
        self.service_level = stock.service_level
        self.stock = stock
        self.has_holding = has_holding
        levels = np.unique(np.array(stock.levels, float))
        has_fractions = (levels % 1).any()
        finest = float(np.diff(np.union1d(levels, 0)).min()) if has_fractions else stock.step
        self.unit: Any = min(1.0, finest)
        self._levels = levels / self.unit
        if resolutions is not None:
            self.unit = np.minimum(self.unit, np.ones(len(resolutions)) if len(levels) else resolutions)
        self._usual_step = stock.step / self.unit if stock.has_step else 1.0
        self._step = self._usual_step
        self._is_whole = not has_fractions and not (np.round(self._step * self.unit, 9) % 1).any()

    @property
    def largest(self) -> float:
        return float(self._levels[-1]) if len(self._levels) else np.inf

    def set_batches(self, batches: Floats) -> None:
        """Each series' own step, in whole amounts; 0 for the usual one."""
        self._step = np.where(batches > 0, batches / self.unit, self._usual_step) if batches.any() else self._usual_step

    def share_met(self, prices: Floats) -> Floats:
        """The chance of meeting the demand that is asked for, or that earns most: the newsvendor's critical ratio."""
        price, cost, salvage = prices
        if self.service_level is not None:
            return np.full(len(price), self.service_level)
        return np.asarray(np.divide(price - cost, price - salvage, out=np.zeros(len(price)), where=price > cost))

    def best(self, forecast: DemandForecast, share: Floats, extra: Any, most: Floats, minimum: Any = 0.0) -> Floats:
        """`extra` is sold for certain, on top of the forecast, of which at `most` so much is to be met."""
        wanted = np.where(share > 0, np.minimum(forecast.quantile(share), most), 0.0) + extra
        lower, upper = self.around(wanted, minimum)
        if self.service_level is not None or (lower == upper).all():
            return upper
        lower = np.where(lower < extra, upper, lower)
        gain = forecast.expected_sales(upper - extra) - forecast.expected_sales(lower - extra)
        return np.where(gain > (1 - share) * (upper - lower), upper, lower)

    def around(self, amounts: Any, minimum: Any = 0.0) -> tuple[Floats, Floats]:
        """The nearest stocks that can be ordered, below and above."""
        lots = Lots(self._step, self._levels, minimum)
        return lots.below(amounts), lots.above(amounts)

    def lots(self, series: Integers, minimum: Floats) -> Lots:
        """For these series, as a column. Where stock keeps, it must be possible to order nothing."""
        step = np.broadcast_to(self._step, minimum.shape)[series, None]
        levels = np.union1d(self._levels, 0) if len(self._levels) else self._levels
        return Lots(step, levels, minimum[series, None])

    def as_amounts(self, units: Floats, series: Any = slice(None)) -> Any:
        """For each of these series, in the user's own measure; as integers where all stocks are whole."""
        amounts = (units * self.unit[series]).round(9)
        is_whole = self._is_whole and not (amounts != amounts.round()).any()  # what was ordered by hand may not be
        return amounts.astype(np.int64) if is_whole else amounts


def tally(rows: Rows, size: int) -> Floats:
    """For each series: the days with a sale, those with a fraction other than halves and quarters, and the total."""
    sold = np.nan_to_num(rows.number("sold"))
    is_fraction = (4 * sold).round(6) % 1 > 0
    return np.array([np.bincount(rows.series, each, size) for each in (sold > 0, is_fraction, sold)])


def resolutions(tallies: Floats) -> Floats:
    """1 for what is counted. For what is weighed, a tenth; or a hundredth, if it sells under 1 a day."""
    days, fractions, total = tallies
    is_weighed = (2 * fractions > days) & (total < _COARSE * days)
    return np.where(is_weighed, np.where(total < days, 0.01, 0.1), 1.0)
