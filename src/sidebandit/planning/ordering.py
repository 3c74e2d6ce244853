"""From a forecast and the prices to a stock."""

from typing import Any

import numpy as np

from sidebandit.errors import InputError
from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.forecast import Forecast
from sidebandit.scenarios import Stock

PRICES = ("price", "cost", "salvage")


class Ordering:
    """Stocks are counted in `unit`s here: 1, or the step where that is finer."""

    def __init__(self, stock: Stock) -> None:
        if not isinstance(stock, Stock):
            raise InputError("A plan needs the stock scenario, such as scenarios.Stock(price=1, cost=0.4).")
        given = {role: getattr(stock, role) for role in PRICES}
        self.columns = {role: name for role, name in given.items() if isinstance(name, str)}
        self.prices = np.array([np.nan if role in self.columns else given[role] for role in PRICES])
        if stock.service_level is None and self.prices[2] >= self.prices[1]:
            raise InputError(
                f"Any stock would pay: a unit costs {stock.cost:g} and is still worth {stock.salvage:g} if left over. "
                "Give a cost above the salvage value, or a service level."
            )
        self.service_level, levels = stock.service_level, np.unique(np.array(stock.levels, float))
        is_whole = bool((levels % 1 == 0).all())
        self.unit = min(1.0, stock.step if is_whole else float(np.diff(np.union1d(levels, 0)).min()))
        self._levels, self._step = levels / self.unit, stock.step / self.unit

    @property
    def can_order_one(self) -> bool:
        return bool(self.around(1.0)[1] == 1)

    @property
    def largest(self) -> float:
        return float(self._levels[-1]) if len(self._levels) else np.inf

    def share_met(self, prices: Floats) -> Floats:
        """The chance of meeting the demand that is asked for, or that earns most: the newsvendor's critical ratio."""
        price, cost, salvage = prices
        if self.service_level is not None:
            return np.full(len(price), self.service_level)
        return np.asarray(np.divide(price - cost, price - salvage, out=np.zeros(len(price)), where=price > cost))

    def best(self, forecast: Forecast, prices: Floats, extra: Any = 0.0) -> Floats:
        """`extra` is sold for certain, on top of the forecast."""
        share = self.share_met(prices)
        wanted = np.where(share > 0, forecast.quantile(share), 0.0) + extra
        lower, upper = self.around(wanted)
        if self.service_level is not None or (lower == upper).all():
            return upper
        lower = np.where(lower < extra, upper, lower)
        gain = forecast.expected_sales(upper - extra) - forecast.expected_sales(lower - extra)
        return np.where(gain > (1 - share) * (upper - lower), upper, lower)

    def around(self, amounts: Any) -> tuple[Floats, Floats]:
        """The nearest stocks that can be ordered, below and above."""
        if not len(self._levels):
            steps = np.round(amounts / self._step, 9)
            return np.floor(steps) * self._step, np.ceil(steps) * self._step
        below, above = np.searchsorted(self._levels, amounts, "right") - 1, np.searchsorted(self._levels, amounts)
        return self._levels[below.clip(0)], self._levels[above.clip(max=len(self._levels) - 1)]

    def as_amounts(self, units: Floats) -> Any:
        """In the user's own measure; as integers where all stocks are whole."""
        amounts = (units * self.unit).round(9)
        return (
            amounts.astype(np.int64)
            if self.unit == 1 and self._step % 1 == 0 and not (self._levels % 1).any()
            else amounts
        )
