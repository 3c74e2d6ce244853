"""The figures of means, regret and plays."""

from collections.abc import Mapping, Sequence
from itertools import cycle

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from sidebandit.figures import axes
from sidebandit.figures.axes import COLOURS
from sidebandit.model.actions import Name

_DASHES = ("solid", "dashed", "dashdot", "dotted")
_MARKERS = "os^DvP"
_MANY = 60  # actions, beyond which marks shrink


def plot_means(
    actions: Sequence[Name],
    means: ArrayLike,
    low: ArrayLike | None = None,
    high: ArrayLike | None = None,
    best: Name | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw each action's mean and its interval.

    Args:
        actions: The names, in order.
        means: One per action. A NaN is shaded, as a mean that the data cannot judge.
        low: The low end of each interval.
        high: The high end. An interval is drawn only where both ends are given and finite.
        best: The name of the action to mark as best.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.
    """
    ax = axes.prepared(ax)
    values = np.asarray(means, float)
    places = axes.action_axis(ax, actions)
    size = 5 if len(actions) <= _MANY else 1.5
    shown: dict[str, object] = {"mean": ax.plot(places, values, "o", color=COLOURS[0], markersize=size)[0]}
    if low is not None and high is not None:
        bounded = np.isfinite(np.subtract(high, low))
        below, above = (np.asarray(end)[bounded] for end in (low, high))
        shown["interval"] = ax.vlines(places[bounded], below, above, color=COLOURS[5], linewidth=size / 3, zorder=1)
    if best is not None:
        place = list(actions).index(best)
        shown[f"best: {best}"] = ax.plot(place, values[place], "D", color=COLOURS[1], markersize=7)[0]
    if np.isnan(values).any():
        spans = [(place - 0.5, 1) for place in places[np.isnan(values)]]
        shown["cannot be judged"] = ax.broken_barh(
            spans, (0, 1), transform=ax.get_xaxis_transform(), color="0.9", linewidth=0, zorder=0
        )
    ax.set_ylabel("Mean a round")
    axes.legend_above(ax, list(shown.values()), list(shown))
    return ax


def plot_regret(
    rounds: ArrayLike,
    curves: Mapping[str, ArrayLike],
    floors: Mapping[str, ArrayLike] | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw mean regret over time, with a 95% band for the mean where there are several runs.

    The scale is logarithmic if the final values are positive and differ by more than a factor of ten.

    Args:
        rounds: The rounds at which the regret was recorded.
        curves: By label, the regret so far: a row per run and a column for each of `rounds`.
        floors: By label, a lower bound: a value for each of `rounds`, or one number for the last.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.
    """
    ax = axes.prepared(ax)
    times = np.asarray(rounds)
    lines = []
    finals = []
    for runs, colour, dash in zip(map(np.asarray, curves.values()), cycle(COLOURS), cycle(_DASHES)):
        mean = runs.mean(axis=0)
        lines += ax.plot(times, mean, color=colour, linestyle=dash)
        finals.append(mean[-1])
        if len(runs) > 1:
            half_width = 1.96 * runs.std(axis=0, ddof=1) / np.sqrt(len(runs))
            ax.fill_between(times, mean - half_width, mean + half_width, color=colour, alpha=0.2, linewidth=0)
    for floor in map(np.atleast_1d, (floors or {}).values()):
        lines += ax.plot(times[-len(floor) :], floor, "k:" if len(floor) > 1 else "k^", clip_on=len(floor) > 1)
        if floor[-1] > 0:
            finals.append(floor[-1])
    if 0 < 10 * min(finals) < max(finals):
        ax.set_yscale("log")
        ax.set_ylim(bottom=min(finals) / 5)
    ax.set(xlabel="Round", ylabel="Regret so far")
    ax.locator_params("x", nbins=int(axes.inches(ax)) + 1)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_formatter(axes.PLAIN_NUMBERS)
    axes.legend_above(ax, lines, [*curves, *(floors or {})])
    return ax


def plot_plays(
    actions: Sequence[Name], plays: Mapping[str, ArrayLike], needed: ArrayLike | None = None, ax: Axes | None = None
) -> Axes:
    """Draw how often each action was played, on a logarithmic scale.

    With over 60 actions, each label's plays are sorted instead, which shows how widely they were spread.

    Args:
        actions: The names, in order.
        plays: By label, the plays of each action.
        needed: The plays of each action that a lower bound asks for, drawn as grey bars.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.
    """
    ax = axes.prepared(ax)
    labels = list(plays)
    marks: list[Artist] = []
    places = np.arange(len(actions))
    is_few = len(actions) <= _MANY
    shifts = (np.arange(len(plays)) - (len(plays) - 1) / 2) * 0.6 / max(1, len(plays))
    for counts, shift, colour, marker, dash in zip(
        plays.values(), shifts, cycle(COLOURS), cycle(_MARKERS), cycle(_DASHES)
    ):
        if is_few:
            marks += ax.plot(places + shift, counts, marker, color=colour, markersize=4.5, clip_on=False)
        else:
            marks += ax.plot(places + 1, np.sort(counts)[::-1], color=colour, linestyle=dash)
    if needed is not None:
        heights = np.asarray(needed)
        edges = np.arange(len(actions) + 1) - 0.5
        if not is_few:
            heights = np.sort(heights)[::-1]
            edges += 1
        marks.append(ax.stairs(heights, edges, fill=True, facecolor="0.85", edgecolor="0.6", linewidth=0.6, zorder=0))
        labels.append("what the bound asks")
    if is_few:
        axes.action_axis(ax, actions)
    else:
        ax.set(xscale="log", xlabel="Actions, from the most played to the least")
        ax.xaxis.set_major_formatter(axes.PLAIN_NUMBERS)
    ax.set_yscale("symlog", linthresh=1, linscale=0.5)
    ax.set(ylabel="Plays", ylim=(0, 2 * max(1, ax.dataLim.y1)))
    ax.yaxis.set_major_formatter(axes.PLAIN_NUMBERS)
    axes.legend_above(ax, marks, labels)
    return ax
