"""What the arithmetic of sales, deliveries and counts says about a sheet's columns."""

import numpy as np

from sidebandit.messages import Message, mention
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.sheets.rows import Rows
from sidebandit.tables.table import Table

_RECENT = 56  # days that are looked at
_FEWEST = 6  # rows that agree, which chance does not explain
_OFTEN = 0.6
_SELDOM = 0.25
_READINGS = {
    "left_over": "what was left at closing",
    "stocked": "the stock after the morning's delivery",
    "opening": "the stock before the morning's delivery",
}


class Ledger:
    """The latest rows, each beside its series' row before."""

    def __init__(self, rows: Rows) -> None:
        """The rows are sorted by day. Without a number `delivered`, only days without a delivery can add up."""
        starts = rows.day_starts()
        recent = rows.take(slice(starts[max(0, len(starts) - _RECENT)], None))
        order = np.argsort(recent.series, kind="stable")
        is_next = np.diff(recent.series[order]) == 0
        self.rows = recent
        self.before: Integers = order[:-1][is_next]
        self.after: Integers = order[1:][is_next]
        self.sold = np.nan_to_num(recent.number("sold"))
        self.delivered = np.nan_to_num(recent.number("delivered"))

    def closing(self, amounts: Floats, reading: str) -> Floats:
        """What was left each evening, if the amounts are read in one of the `_READINGS`."""
        return amounts - self.sold * (reading != "left_over") + self.delivered * (reading == "opening")

    def carries_over(self, left: Floats) -> tuple[Mask, Mask]:
        """For each pair: whether it could show that stock was carried over, and whether it does."""
        expected = left[self.before] + self.delivered[self.after] - self.sold[self.after]
        is_telling = (left[self.before] > 0) & (self.sold[self.after] > 0) & ~np.isnan(left[self.after])
        return is_telling, is_telling & np.isclose(left[self.after], expected)

    def share_carried(self, left: Floats) -> float:
        is_telling, agrees = self.carries_over(left)
        return float(agrees.sum() / is_telling.sum()) if agrees.sum() >= _FEWEST else 0.0


def refuse_misread_counts(table: Table, rows: Rows, role: str, title: str) -> None:
    """For goods that keep: a column of counts that adds up only if it was taken at another time of day."""
    ledger = Ledger(rows)
    amounts = ledger.rows.numbers[role]
    shares = {reading: ledger.share_carried(ledger.closing(amounts, reading)) for reading in _READINGS}
    best = max(shares, key=lambda reading: shares[reading])
    if shares[best] > _OFTEN and shares[role] < _SELDOM:
        moved = Message("Move each count to the row of the day before, and name the column with `left_over`.")
        raise table.error(
            mention(role) + f" is {title!r}, but beside the sales and deliveries that column adds up as "
            f"{_READINGS[best]}. " + (moved if best == "opening" else "Name it with " + mention(best) + ".")
        )


def carried_over(rows: Rows) -> Integers:
    """The series whose rows show that what is left is sold later."""
    ledger = Ledger(rows)
    recent = ledger.rows
    size = int(recent.series.max()) + 1
    is_telling, agrees = ledger.carries_over(recent.number("stocked") - ledger.sold)
    series = recent.series[ledger.after]
    agreeing = np.bincount(series, agrees, size)
    is_carried = (agreeing >= _FEWEST) & (agreeing > _OFTEN * np.bincount(series, is_telling, size))

    # Or it often sells on days on which nothing came, and what came is enough for all of it.
    selling = np.bincount(recent.series, ledger.sold > 0, size)
    unsupplied = np.bincount(recent.series, (ledger.sold > 0) & (ledger.delivered == 0), size)
    is_enough = np.bincount(recent.series, ledger.delivered - 0.8 * ledger.sold, size) > 0
    return np.flatnonzero(is_carried | (is_enough & (unsupplied >= np.maximum(_FEWEST, _SELDOM * selling))))
