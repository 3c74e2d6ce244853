"""The figures of a backtest. A figure that the history only bounds is a band between its low and its high end."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sidebandit.figures.axes import COLOURS, inches, legend_above, prepared
from sidebandit.model.arrays import Floats, Mask

_COLOURS = {"planner": COLOURS[0], "rule": COLOURS[1], "shop": COLOURS[2], "sold": "#444444"}
_NUMBERS = FuncFormatter(lambda value, _: f"{value:,.10g}")
_DATES = ["%Y", "%b", "%d %b", "", "", ""]  # for ticks that are years, months or days apart
_MOST_STEPS = 200


def plot_over_time(dates: Any, bands: Mapping[str, tuple[Floats, Floats]], label: str, ax: Axes | None = None) -> Axes:
    """`bands` has a low and a high end under each label, whose last word is a method or "sold"."""
    ax = prepared(ax)
    for name, (low, high) in bands.items():
        colour = _COLOURS[name.split()[-1]]
        style: dict[str, Any] = {"color": colour, "linewidth": 1.4, "marker": "o" if len(dates) < 3 else ""}
        ax.plot(dates, low, label=name, **style)
        if not np.array_equal(low, high, equal_nan=True):
            ax.plot(dates, high, **style)
            ax.fill_between(dates, low, high, color=colour, alpha=0.18, linewidth=0)
    return _with_dates(ax, dates, label)


def plot_days(dates: Any, sold: Floats, sold_out: Mask, stocks: Mapping[str, Floats], ax: Axes | None = None) -> Axes:
    """One series: its sales as bars, and each method's stock as a line."""
    ax = prepared(ax)
    ax.bar(dates, sold, width=0.8, color="#c9ced4", label="sold")
    for name, stock in stocks.items():
        width = 1.6 if name == "planner" else 0.9
        order = 3 if name == "planner" else 2
        ax.plot(dates, stock, ".-", color=_COLOURS[name], linewidth=width, markersize=3, zorder=order, label=name)
    if sold_out.any():
        ax.plot(dates[sold_out], sold[sold_out], "^", color="black", markersize=4, zorder=4, label="sold out")
    return _with_dates(ax, dates, "Units")


def plot_gains(low: Floats, high: Floats, label: str, ax: Axes | None = None) -> Axes:
    """Series from the least gain to the most. Past 200, neighbours share a step, which spans them all."""
    ax = prepared(ax)
    order = np.argsort(low + high)
    edges = np.linspace(0, len(low), min(len(low), _MOST_STEPS) + 1).round().astype(int)
    least = np.minimum.reduceat(low[order], edges[:-1])
    most = np.maximum.reduceat(high[order], edges[:-1])
    ax.stairs(least.clip(0), edges + 0.5, fill=True, color=_COLOURS["planner"], label="gained")
    ax.stairs(most.clip(max=0), edges + 0.5, fill=True, color=_COLOURS["rule"], label="lost")
    if (least < most).any():
        ax.stairs(most, edges + 0.5, baseline=least, fill=True, color="#c9ced4", label="somewhere in here")
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set(xlabel="Series, from the least gain to the most", ylabel=label, xlim=(0.5, len(low) + 0.5))
    ax.xaxis.set_major_locator(MaxNLocator("auto", integer=True))
    return _finished(ax)


def _with_dates(ax: Axes, dates: Any, label: str) -> Axes:
    span = dates[-1] - dates[0]
    if span < np.timedelta64(6, "D"):
        ax.set_xlim(dates[0] - np.timedelta64(3, "D"), dates[0] + span + np.timedelta64(3, "D"))
    ticks = AutoDateLocator(minticks=2, maxticks=max(5, int(1.3 * inches(ax))))  # type: ignore[no-untyped-call]
    firsts = ["", "%Y", *_DATES[2:]]  # January shows its year
    labels = ConciseDateFormatter(ticks, None, _DATES, firsts, show_offset=False)  # type: ignore[no-untyped-call]
    ax.xaxis.set(major_locator=ticks, major_formatter=labels)
    ax.axhline(0, color="black", linewidth=0.6)
    ax.set_ylabel(label)
    return _finished(ax)


def _finished(ax: Axes) -> Axes:
    ax.yaxis.set_major_formatter(_NUMBERS)
    legend_above(ax, *ax.get_legend_handles_labels())
    return ax
