"""What the figures share: colours, axes, and names that stay text."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator

from sidebandit.errors import InputError, shown
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats
from sidebandit.words import printable

# Okabe and Ito's palette, which colour-blind readers can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#777777")
PLAIN_NUMBERS = FuncFormatter(lambda value, _: f"{value:,g}")
_LONGEST_NAME = 16


def prepared(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(layout="constrained")[1]
    if not isinstance(ax, Axes):
        raise InputError(f"ax is {shown(ax)}. Give one Matplotlib Axes, or None.")
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def literal(text: object, longest: int = 60) -> str:
    """Text that Matplotlib will not read as mathematics."""
    line = printable(str(text)).replace("\n", " ")
    return (line if len(line) <= longest else line[: longest - 1] + "…").replace("$", r"\$")


def inches(ax: Axes) -> float:
    return float(ax.get_position().width * ax.figure.bbox.width / ax.figure.dpi)


def name_ticks(ax: Axes, actions: Sequence[Name], which: str = "x", share: float = 1.0) -> None:
    """Label positions 0, 1, ... with as many of the names as fit."""
    width = max(2.0, share * inches(ax))
    room = 5 * width if which == "x" else 16
    ticks = list(range(len(actions)))
    if len(actions) > room:
        round_ones = MaxNLocator(int(room / 3), integer=True).tick_values(0, len(actions) - 1)
        ticks = [int(tick) for tick in round_ones if 0 <= tick < len(actions)]
    labels = [literal(actions[tick], _LONGEST_NAME) for tick in ticks]
    if which == "y":
        ax.set_yticks(ticks, labels)
    elif (max(map(len, labels)) + 1) * len(labels) > 12 * width:
        ax.set_xticks(ticks, labels, rotation=50, ha="right", rotation_mode="anchor")
    else:
        ax.set_xticks(ticks, labels)


def action_axis(ax: Axes, actions: Sequence[Name]) -> Floats:
    """Where each action goes along the x axis."""
    name_ticks(ax, actions)
    ax.set(xlabel="Action", xlim=(-0.5 - len(actions) / 50, len(actions) * 1.02 - 0.5))
    return np.arange(len(actions), dtype=float)


def legend_above(ax: Axes, handles: Sequence[Any], labels: Sequence[str]) -> None:
    columns = int(17 * inches(ax) // (max(map(len, labels)) + 5)) or 1
    ax.legend(
        handles,
        [literal(label) for label in labels],
        frameon=False,
        fontsize="small",
        columnspacing=1.0,
        handletextpad=0.4,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        borderaxespad=0.2,
    )
