"""The spreadsheet rule that a backtest compares with: a quantile of the last eight open same weekdays."""

import numpy as np

from sidebandit.model.arrays import Floats, Mask

WEEKS = 8
SELL_OUT_FACTOR = 1.2


class SpreadsheetRule:
    def __init__(self, series: int) -> None:
        self._recent = np.full((8, WEEKS, series), np.nan)  # by weekday, and last for any day

    def quantile(self, weekday: int, share: Floats) -> Floats:
        """Rounded. A series that has not yet seen this weekday goes by its last days; a new one has NaN."""
        same = self._recent[weekday]
        series = np.arange(len(share))
        ordered = np.sort(np.where(np.isnan(same[-1]), self._recent[-1], same), axis=0)
        place = share * np.maximum(0, (~np.isnan(ordered)).sum(axis=0) - 1)
        below = ordered[np.floor(place).astype(int), series]
        above = ordered[np.ceil(place).astype(int), series]
        return np.asarray(np.round(below + (above - below) * (place % 1)))

    def learn(self, weekday: int, sold: Floats, sold_out: Mask) -> None:
        """A day that sold out counts as a fifth more than its stock, and at least one more."""
        counted = np.where(sold_out, np.maximum(SELL_OUT_FACTOR * sold, sold + 1), sold)
        is_open = ~np.isnan(sold)
        for recent in (self._recent[weekday], self._recent[-1]):
            np.copyto(recent, np.concatenate([recent[1:], counted[None]]), where=is_open)
