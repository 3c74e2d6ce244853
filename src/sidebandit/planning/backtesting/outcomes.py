"""What a backtest returns: each day's orders, and what they would have earned."""

import math
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from sidebandit.errors import one_of
from sidebandit.model.arrays import Floats
from sidebandit.planning.backtesting.stockrooms import Course

METHODS = {"planner": "level", "rule": "rule", "shop": "stocked"}  # and a column that is filled where it is known
FIGURES = [f"{name}_{end}" for name in ("profit", "waste", "sell_outs", "days_met", "gain") for end in ("low", "high")]
# What a backtest has besides, unless every series is a newsvendor's.
SHELF_FIGURES = [f"{name}_{end}" for name in ("lost_sales", "mean_stock", "holding_cost") for end in ("low", "high")]
SHELF_COLUMNS = ["holding", "shelf_life", *(f"{method}_{name}" for method in METHODS for name in Course._fields)]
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

            With a shelf life, a lead time or other such terms, `level` and `rule` are what arrives. "days" then also
            has `holding`, `shelf_life` and, as in `planner_stock`, each method's morning `stock`, its `waste` and what
            it `kept` overnight, each with a `_low`. The others gain `lost_sales`, `mean_stock` and `holding_cost`.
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


def has_shelf(days: pd.DataFrame) -> bool:
    return set(SHELF_COLUMNS) <= set(days.columns)


def course_of(days: pd.DataFrame, method: str) -> Course:
    if has_shelf(days):
        return Course(*(days[f"{method}_{name}"].to_numpy(float) for name in Course._fields))
    stock = days[METHODS[method]].to_numpy(float)
    waste = np.maximum(0.0, stock - days["sold"].to_numpy(float))
    none = np.zeros(len(days))
    return Course(stock, stock, waste, np.where(days["sold_out"], 0.0, waste), none, none)


def sums(days: pd.DataFrame, method: str, groups: Any) -> dict[str, Any]:
    """A method's `days` and its figures in each group, over the days on which its stock is known."""
    least, most = _at_the_ends(days, method)
    planner = [each["profit"] for each in _at_the_ends(days, "planner")]
    least["gain"] = planner[0] - least["profit"]
    most["gain"] = planner[1] - most["profit"]
    names = FIGURES
    if has_shelf(days):
        names = FIGURES + SHELF_FIGURES
        # Hidden customers may save one method's waste days later and not the other's, so the ends are set apart.
        is_apart = (days["shelf_life"] > 1).to_numpy() & (method != "planner")
        least["gain"] = np.where(is_apart, planner[0] - most["profit"], least["gain"])
        most["gain"] = np.where(is_apart, planner[1] - least["profit"], most["gain"])

    is_known = days[METHODS[method]].notna().to_numpy()
    found: dict[str, Any] = {"days": np.bincount(groups, is_known).astype(np.int64)}
    for column in names:
        name, end = column.rsplit("_", 1)
        pick = np.minimum if end == "low" else np.maximum
        total = np.bincount(groups, np.where(is_known, pick(least[name], most[name]), 0.0))
        found[column] = (total / np.maximum(1, found["days"]) if name == "mean_stock" else total).round(9)
    return found


def _at_the_ends(days: pd.DataFrame, method: str) -> tuple[dict[str, Any], dict[str, Any]]:
    """Each day's figures at the least and at the most that demand can be. Their totals move one way with it.

    A unit is paid for when it is sold or wasted, so the stock at the start and at the end counts at its cost.
    """
    sold, price, cost, salvage = (days[name].to_numpy(float) for name in ("sold", "price", "cost", "salvage"))
    holding = days["holding"].to_numpy(float) if has_shelf(days) else 0.0
    course = course_of(days, method)

    def figures(demand: Floats, stock: Floats, waste: Floats, kept: Floats) -> dict[str, Any]:
        # From the fuller shelf at both ends, since a method would have replaced what hidden customers took.
        sales = np.minimum(course.stock, demand)
        return {
            "profit": (price - salvage) * sales - (cost - salvage) * (sales + waste) - holding * kept,
            "waste": waste,
            "sell_outs": (demand >= stock) & (demand > 0),
            "days_met": demand <= stock,
            "lost_sales": np.maximum(0.0, demand - stock),
            "mean_stock": np.maximum(0.0, stock - demand),
            "holding_cost": holding * kept,
        }

    least = figures(sold, course.stock, course.waste, course.kept)
    most = figures(np.where(days["sold_out"], np.inf, sold), course.stock_low, course.waste_low, course.kept_low)
    return least, most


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
