"""How a shop's last orders did, and whether the user's changes to them helped."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from sidebandit.planning.backtesting.outcomes import FEWEST_WEEKS, Gain, gain_over
from sidebandit.report.account import Section, TextTable
from sidebandit.report.planning.orders import amount_text, short_day
from sidebandit.report.shop_history import History
from sidebandit.words import counted

LAST_ORDERS = "How the last orders did"
CHANGES = "Did your changes help?"
_FEWEST_DAYS = 14  # with a change. With fewer, the weeks may agree by chance, and seem to leave luck no room


class Finding(NamedTuple):
    section: Section
    figures: dict[str, Any]


def last_orders(history: History) -> Finding:
    """Each of the last seven days, over the series whose stock is known."""
    week = history.last_days(7)
    week = week[week["delivered"].notna() | week["left_over"].notna() | week["keeps"]]
    if week["ordered"].isna().all():
        text = [
            "No order of the last week was confirmed. Once one is, and its day's sales are in, this shows how it did."
        ]
        return Finding(Section(LAST_ORDERS, text), {"days": []})
    unsold = week["left_over"].fillna((week["delivered"] - week["sold"]).clip(lower=0))
    parts = {
        "arrived": week["delivered"].fillna((week["sold"] + unsold).mask(week["keeps"])),
        "sold": week["sold"],
        "wasted": unsold.mask(week["keeps"]),
        "sold_out": week["sold_out"] & (week["sold"] > 0),
        "products": 1,
    }
    days = pd.DataFrame(parts).groupby(week["date"]).sum().round(6)
    has_fresh = not week["keeps"].all()

    header = ["Day", "Arrived", "Sold", *["Wasted"] * has_fresh, "Sold out"]
    rows = [
        [short_day(day), *(amount_text(row[title.lower()]) for title in header[1:-1]), _sold_out(row)]
        for day, row in days.iterrows()
    ]
    last = days.iloc[-1]
    wasted = f", {amount_text(last['wasted'])} went to waste" if has_fresh else ""
    text = [
        f"On {short_day(days.index[-1])}, {amount_text(last['arrived'])} arrived, {amount_text(last['sold'])} sold"
        f"{wasted}, and {_sold_out(last)} sold out."
    ]
    if has_fresh and week["keeps"].any():
        text.append("The waste is that of fresh goods alone.")
    figures = days.set_axis(pd.DatetimeIndex(days.index).strftime("%Y-%m-%d")).reset_index().to_dict("records")
    return Finding(Section(LAST_ORDERS, text, TextTable(header, rows)), {"days": figures})


def changes(history: History, has_prices: bool = True) -> Finding:
    """The confirmed amounts against the planner's, on the same days' sales. Nothing is estimated."""
    days = history.days
    changed = days[(days["ordered"] - days["proposed"]).abs() > 1e-9]
    fresh = changed[~changed["keeps"]]
    text = []
    figures: dict[str, Any] = {"changed": len(changed), "judged": len(fresh)}
    if len(fresh):
        extra = fresh["ordered"] - fresh["proposed"]
        sales = _gain(fresh.assign(price=1.0, cost=0.0, salvage=0.0))  # at these prices, profit counts the units sold
        waste = (extra.sum() - sales.high, extra.sum() - sales.low)
        figures |= {"sold_low": sales.low, "sold_high": sales.high, "waste_low": waste[0], "waste_high": waste[1]}
        text.append(
            f"Since {short_day(fresh['date'].min())} you raised {counted(int((extra > 0).sum()), 'order')} and cut "
            f"{int((extra < 0).sum()):,}. That sold {_difference(sales.low, sales.high, 'fewer')} and wasted "
            f"{_difference(*waste, 'fewer')}."
        )
        if has_prices and fresh[["price", "cost"]].notna().all(axis=None):
            gain = _gain(fresh)
            figures |= {"gain_low": gain.low, "gain_high": gain.high, "verdict": gain.verdict}
            text.append(_verdict(gain))
    if len(changed) > len(fresh):
        text.append(
            f"Not judged: {counted(len(changed) - len(fresh), 'change')} to goods that keep, "
            "since the later orders make up for them."
        )
    return Finding(Section(CHANGES, text), figures)


def _gain(changed: pd.DataFrame) -> Gain:
    """A backtest gives the gain of `level` over `stocked`, so the user's amounts take the first place."""
    gain = gain_over(changed.assign(level=changed["ordered"], stocked=changed["proposed"]), "shop")
    if changed["date"].nunique() < _FEWEST_DAYS or gain.weeks < FEWEST_WEEKS:
        return gain._replace(low_with_luck=-np.inf, high_with_luck=np.inf)
    return gain


def _verdict(gain: Gain) -> str:
    if gain.low == gain.high == 0:
        return "You earned the same as with the planner's amounts."
    earned = f"earned {_difference(round(gain.low, 2), round(gain.high, 2), 'less')} than with the planner's amounts"
    if gain.low <= 0 <= gain.high:
        return f"The sales cannot tell: you {earned}, depending on how many more would have bought what sold out."
    if np.isinf(gain.high_with_luck):
        return f"You {earned}, but it is too early to tell that from luck."
    if gain.verdict == "unclear":
        return f"You {earned}, but the weeks differ so much that this may be luck."
    return f"You {earned}, and more steadily than luck would explain."


def _difference(low: float, high: float, less: str) -> str:
    """
    >>> [_difference(*ends, "fewer") for ends in [(3, 3), (-5, -2), (-1, 4), (0, 2), (0, 0)]]
    ['3 more', '2 to 5 fewer', 'between 1 fewer and 4 more', '0 to 2 more', 'no more']
    """
    if low < 0 < high:
        return f"between {amount_text(-low)} {less} and {amount_text(high)} more"
    if low == high == 0:
        return "no more"
    ends = dict.fromkeys(map(amount_text, sorted([abs(low), abs(high)])))
    return f"{' to '.join(ends)} {'more' if high > 0 else less}"


def _sold_out(day: Any) -> str:
    return f"{day['sold_out']:,.0f} of {day['products']:,.0f}"
