"""What a backtest tells the planner of the coming days: which are open, and their prices and features."""

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.ordering import PRICES
from sidebandit.planning.sheets.rows import NO_ROWS, Rows
from sidebandit.planning.state import PlannerState, shop_medians


class KnownDays:
    """A day without a row is closed, unless the planner would read it as one without a sale, which nobody knows ahead.

    After the history's end the shop keeps its usual days, so that no method runs its shelf down for the last one.
    """

    def __init__(self, state: PlannerState, rows: Rows) -> None:
        self._state = state
        self._rows = dict(rows.by_day())
        self._last = int(rows.days[-1])
        self._usual = np.zeros(len(state.setup.series))
        self._told: dict[int, Rows] = {}

    def move_on(self, usual: Floats) -> None:
        """To the next evening, with each series' usual demand."""
        self._usual = usual
        self._told = {}

    def on(self, day: int) -> Rows:
        """A row for each series."""
        if day not in self._told:
            self._told[day] = self._tell(day)
        return self._told[day]

    def is_open(self, day: int) -> Mask:
        return np.asarray(self.on(day).numbers["closed"] == 0)

    def takes_delivery(self, day: int) -> Mask:
        return self.is_open(day) & self._state.can_deliver(day)

    def _tell(self, day: int) -> Rows:
        state = self._state
        activity = state.activity
        size = len(self._usual)
        numbers, features = self._rows.get(day, NO_ROWS).spread(size)
        if day > self._last:
            is_closed = activity.is_usually_closed(day) | activity.is_gone()
        else:
            sold = numbers.get("sold", np.full(size, np.nan))
            keeps = state.terms.keeps
            is_unlisted = activity.unlisted_zeros(day, sold, state.setup.fills_zeros, "stocked" in numbers, keeps)
            sold[is_unlisted] = 0.0
            if is_unlisted.any():
                for values in features.values():
                    values[is_unlisted] = shop_medians(values, state.setup.series.shops)[is_unlisted]
            was_empty = keeps & (sold == 0) & (numbers.get("sold_out", 0) == 1)
            is_closed = np.isnan(sold) | activity.is_shut(sold, self._usual, was_empty)
        prices = {role: numbers[role] for role in PRICES if role in numbers}
        return Rows(np.full(size, day), np.arange(size), prices | {"closed": is_closed.astype(float)}, features)
