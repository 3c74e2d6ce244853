"""What a backtest returns: each day's orders, and what they would have earned."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sidebandit.errors import one_of
from sidebandit.model.arrays import Floats

METHODS = {"planner": "level", "rule": "rule", "shop": "stocked"}  # and each one's column of stocks
FIGURES = [f"{name}_{end}" for name in ("profit", "waste", "sell_outs", "days_met", "gain") for end in ("low", "high")]
FEWEST_WEEKS = 4
_MOST_STRETCHES = 13


class Backtest:
    """The planner, the spreadsheet rule and the shop's own stock, over the same days.

    Where the history sold out, the demand is only known to be at least the sales. So each figure comes as a low and a
    high bound, which are equal wherever the history can tell. Nothing is estimated.

    Attributes:
        notes: What was noticed in the table.
    """

    def __init__(self, _days: pd.DataFrame, _by: list[str], _series: Any, _notes: list[str]) -> None:
        self._days = _days
        self._by = _by
        self._series = _series
        self.notes = _notes

    def to_frame(self, what: str = "days") -> pd.DataFrame:
        """The results as a tidy table.

        Args:
            what: "days", "series" or "total".

        Returns:
            For "days", a row per scored day and series: `date`, the columns of `by`, `sold`, `sold_out`, the stocks
            `level` (the planner's), `rule` and `stocked` (the shop's), and `price`, `cost` and `salvage`.
            Otherwise a row per `method`, in each series or overall, with its `days` and with `_low` and `_high` for
            each of `profit`, `waste`, `sell_outs`, `days_met` (those on which all demand was met) and `gain`, which is
            the planner's profit less this method's. The shop's row counts only days whose stock is known.
        """
        if one_of(what, "table", ["days", "series", "total"]) == "days":
            return self._days.copy()
        _, first, groups = np.unique(self._series * (what == "series"), return_index=True, return_inverse=True)
        names = self._days[self._by if what == "series" else []].iloc[first].reset_index(drop=True)
        parts = [names.assign(method=method, **sums(self._days, method, groups)) for method in METHODS]
        table = pd.concat(parts).sort_index(kind="stable")
        return table[table["days"] > 0].reset_index(drop=True)

    def __repr__(self) -> str:
        total = self.to_frame("total")
        ranges = (
            f"{row.method} {' to '.join(dict.fromkeys([f'{row.profit_low:,.0f}', f'{row.profit_high:,.0f}']))}"
            for row in total.itertuples()
        )
        return f"<Backtest: profit over {len(self._days):,} days of a series: {', '.join(ranges)}>"

    def _repr_html_(self) -> str:
        return str(self.to_frame("total").to_html(index=False))


def sums(days: pd.DataFrame, method: str, groups: Any) -> dict[str, Any]:
    """A method's `days` and `FIGURES` in each group, over the days on which its stock is known."""
    stock, level, sold, price, cost, salvage = (
        days[name].to_numpy(float) for name in (METHODS[method], "level", "sold", "price", "cost", "salvage")
    )

    def profit(stock: Floats, demand: Floats) -> Floats:
        return np.asarray((price - salvage) * np.minimum(stock, demand) - (cost - salvage) * stock)

    def figures(demand: Floats) -> dict[str, Any]:
        return {
            "profit": profit(stock, demand),
            "waste": np.maximum(0.0, stock - demand),
            "sell_outs": (demand >= stock) & (demand > 0),
            "days_met": demand <= stock,
            "gain": profit(level, demand) - profit(stock, demand),
        }

    # Each figure moves one way with the demand, so its ends are at the least and the most that demand can be.
    least = figures(sold)
    most = figures(np.where(days["sold_out"], np.inf, sold))
    is_known = ~np.isnan(stock)
    found: dict[str, Any] = {"days": np.bincount(groups, is_known).astype(np.int64)}
    for name in least:
        for end, pick in (("low", np.minimum), ("high", np.maximum)):
            each = np.where(is_known, pick(least[name], most[name]), 0.0)
            found[f"{name}_{end}"] = np.bincount(groups, each).round(9)
    return found


class Gain(NamedTuple):
    """The planner's profit less a rival's: its bounds, and those widened for luck to a 95% interval."""

    low: float
    high: float
    low_with_luck: float
    high_with_luck: float
    weeks: int

    @property
    def verdict(self) -> str:
        if self.low_with_luck > 0:
            return "better"
        return "worse" if self.high_with_luck < 0 else "unclear"


def gain_over(days: pd.DataFrame, rival: str) -> Gain:
    """Luck is judged by batch means: good days come in runs and series share them, so whole weeks go together."""
    days = days[days[METHODS[rival]].notna()]
    weeks = np.unique((days["date"] - days["date"].min()).dt.days // 7, return_inverse=True)[1]
    whole_weeks = min(int(weeks.max()) + 1, ((days["date"].max() - days["date"].min()).days + 1) // 7)
    count = min(max(1, whole_weeks), _MOST_STRETCHES)
    stretches = sums(days, rival, weeks * count // (weeks.max() + 1))

    def margin(gains: Floats) -> float:
        if whole_weeks < FEWEST_WEEKS:
            return math.inf
        residuals = gains - gains.sum() * stretches["days"] / len(days)
        return float(stdtrit(count - 1, 0.975) * np.sqrt((residuals**2).sum() * count / (count - 1)))

    low, high = (round(float(stretches[name].sum()), 6) for name in ("gain_low", "gain_high"))
    return Gain(low, high, low - margin(stretches["gain_low"]), high + margin(stretches["gain_high"]), whole_weeks)
