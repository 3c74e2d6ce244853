"""What a backtest returns: each day's orders, and what they would have earned."""

from typing import Any

import numpy as np
import pandas as pd

from sidebandit.errors import one_of
from sidebandit.model.arrays import Floats

METHODS = {"planner": "level", "rule": "rule", "shop": "stocked"}  # and each one's column of stocks


class Backtest:
    """The planner, the spreadsheet rule and the shop's own stock, over the same days.

    Where the history sold out, the demand is only known to be at least the sales. So each figure comes as a low and a
    high bound, which are equal wherever the history can tell. Nothing is estimated.

    Attributes:
        notes: What was noticed in the table.
    """

    def __init__(self, _days: pd.DataFrame, _by: list[str], _series: Any, _notes: list[str]) -> None:
        self._days, self._by, self._series, self.notes = _days, _by, _series, _notes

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
        parts = [names.assign(method=method, **self._sums(column, groups)) for method, column in METHODS.items()]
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

    def _sums(self, column: str, groups: Any) -> dict[str, Any]:
        stock, level, sold, price, cost, salvage = (
            self._days[name].to_numpy(float) for name in (column, "level", "sold", "price", "cost", "salvage")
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
        least, most, is_known = figures(sold), figures(np.where(self._days["sold_out"], np.inf, sold)), ~np.isnan(stock)
        sums: dict[str, Any] = {"days": np.bincount(groups, is_known).astype(np.int64)}
        for name in least:
            for end, pick in (("low", np.minimum), ("high", np.maximum)):
                sums[f"{name}_{end}"] = np.bincount(groups, np.where(is_known, pick(least[name], most[name]), 0.0))
        return sums
