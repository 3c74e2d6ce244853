"""Adds the figures to the account of a backtest. Their size does not grow with the days or the series."""

from functools import partial

import numpy as np
import pandas as pd

from sidebandit.figures.backtest import plot_days, plot_gains, plot_over_time
from sidebandit.model.arrays import Floats
from sidebandit.planning.backtesting.outcomes import course_of, sums
from sidebandit.report.account import Account, Chart, Section
from sidebandit.report.planning.backtest import GAIN, SERIES, Scores

_MOST_PERIODS = 110
_DETAIL_DAYS = 42


def illustrated(account: Account, scores: Scores) -> Account:
    ranked = scores.ranked()
    if len(ranked) > 1:
        caption = f"Each series' gain over {scores.rival_name(scores.rivals[0])}."
        draw = partial(plot_gains, ranked["gain_low"].to_numpy(), ranked["gain_high"].to_numpy(), "Gain")
        account = account.adding(SERIES, Chart(caption, draw))
    totals, *series = account.sections
    return account._replace(sections=[totals, *_over_time(scores), *series, *_details(scores, ranked)])


def _over_time(scores: Scores) -> list[Section]:
    days = scores.days
    elapsed = (days["date"] - days["date"].min()).dt.days.to_numpy()
    length = 1 if elapsed.max() < 13 else 7 * (1 + int(elapsed.max()) // (7 * _MOST_PERIODS))
    last = (elapsed.max() + 1) // length - 1  # a stub of a week would show as a spike, so it joins this one
    periods = np.unique(np.minimum(elapsed // length, last), return_inverse=True)[1]
    each = {1: "day", 7: "week"}.get(length, f"{length // 7} weeks")
    grouped = days.groupby(periods)
    dates = grouped["date"].max().to_numpy()
    open_days = grouped["date"].nunique().to_numpy()
    totals = {method: pd.DataFrame(sums(days, method, periods)) for method in scores.total.index}

    gains = {f"over the {rival}": _band(totals[rival].cumsum(), "gain") for rival in scores.rivals}
    sell_outs = {method: _band(100 * table.div(table["days"], axis=0), "sell_outs") for method, table in totals.items()}
    units = {}
    for name, amounts in ({"sold": days["sold"]} | {each: course_of(days, each).stock for each in totals}).items():
        per_day = np.bincount(periods, amounts) / open_days
        units[name] = (per_day, per_day)
    unknown = " A band spans what the history's sell-outs leave unknown." if days["sold_out"].any() else ""
    stock = "morning stock" if scores.keeps else "stock"
    charts = {
        GAIN: (gains, "The planner's gain so far", f"The planner's profit less each rival's.{unknown}"),
        "Sales and stock" if scores.keeps else "Sales and orders": (
            units,
            "Units per open day",
            f"The history's sales and each method's {stock}, by {each}.",
        ),
        "Sell-outs": (sell_outs, "Days sold out, in %", f"How often each method's stock sold out, by {each}.{unknown}"),
    }
    if scores.keeps and any(table["waste_high"].any() for table in totals.values()):
        waste = {method: _band(table.cumsum(), "waste") for method, table in totals.items()}
        charts["Waste"] = (waste, "Units wasted so far", f"What expired on each method's shelf.{unknown}")
    return [
        Section(title, chart=Chart(caption, partial(plot_over_time, dates, drawn, label)))
        for title, (drawn, label, caption) in charts.items()
    ]


def _band(table: pd.DataFrame, figure: str) -> tuple[Floats, Floats]:
    return table[f"{figure}_low"].to_numpy(), table[f"{figure}_high"].to_numpy()


def _details(scores: Scores, ranked: pd.DataFrame) -> list[Section]:
    places = {len(ranked) // 2: "A middling result", 0: "The best result", len(ranked) - 1: "The worst result"}
    sections = []
    by = list(scores.terms.by)
    for place in sorted(places):
        row = ranked.iloc[place]
        days = scores.days[(scores.days[by] == row[by]).all(axis=1)] if by else scores.days
        days = days[days["date"] > days["date"].max() - pd.Timedelta(days=_DETAIL_DAYS)]
        stocks = {method: course_of(days, method).stock for method in scores.total.index}
        draw = partial(plot_days, days["date"].to_numpy(), days["sold"].to_numpy(), days["sold_out"].to_numpy(), stocks)
        title = f"{places[place]}: {scores.name(row)}" if len(ranked) > 1 else f"Day by day: {scores.name(row)}"
        sections.append(
            Section(title.removesuffix(": "), chart=Chart("The last days' sales, and each method's stock.", draw))
        )
    return sections
