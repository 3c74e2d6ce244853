"""The figure of who sees whom."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import LogNorm
from matplotlib.patches import FancyArrowPatch

from sidebandit.figures import axes
from sidebandit.figures.axes import COLOURS
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import as_feedback

_MOST_NODES = 20
_MOST_ARROWS = 45
_MOST_CELLS = 250


def plot_feedback(feedback: Feedback, ax: Axes | None = None) -> Axes:
    """Draw who sees whom: a graph of up to 20 actions and 45 arrows, and otherwise a heat map of the noise.

    Args:
        feedback: The feedback to draw.
        ax: The axes to draw on; by default those of a new figure.

    Returns:
        The axes.
    """
    feedback = as_feedback(feedback)
    ax = axes.prepared(ax)
    (_draw_graph if _is_graph(feedback) else _draw_heat_map)(feedback, ax)
    return ax


def feedback_caption(feedback: Feedback) -> str:
    if _is_graph(feedback):
        return "An arrow leads to what a play shows; a thicker one has less noise. A filled dot sees itself."
    caption = "A coloured cell means that playing the row's action shows the column's."
    if len(feedback) > _MOST_CELLS:
        caption += " Neighbouring actions share a cell, which shows their least noise."
    return caption


def _is_graph(feedback: Feedback) -> bool:
    matrix = matrix_of(feedback)
    return len(feedback) <= _MOST_NODES and int((matrix.played != matrix.seen).sum()) <= _MOST_ARROWS


def _draw_graph(feedback: Feedback, ax: Axes) -> None:
    matrix = matrix_of(feedback)
    angles = 2 * np.pi * (np.arange(len(feedback)) / len(feedback) - (0.25 if len(feedback) == 2 else 0.0))
    points = np.c_[np.sin(angles), np.cos(angles)]
    own = matrix.played == matrix.seen
    least = matrix.sigma[matrix.sigma > 0].min(initial=np.inf)
    for played, seen, level in zip(matrix.played[~own], matrix.seen[~own], matrix.sigma[~own], strict=True):
        style: dict[str, Any] = {
            "linewidth": 0.4 + 1.2 * (least / level if level else 1.0),
            "color": "0.45",
            "mutation_scale": 11,
        }
        ax.add_patch(
            FancyArrowPatch(
                points[played],
                points[seen],
                arrowstyle="-|>",
                shrinkA=7,
                shrinkB=7,
                connectionstyle="arc3,rad=0.1",
                **style,
            )
        )
    filled = np.isin(np.arange(len(feedback)), matrix.seen[own])
    ax.scatter(
        points[:, 0],
        points[:, 1],
        s=110,
        c=np.where(filled, COLOURS[0], "white"),
        edgecolors=COLOURS[0],
        linewidths=1.5,
        zorder=3,
    )
    for name, (x, y) in zip(feedback.actions, points, strict=True):
        side = "center" if abs(x) < 0.1 or len(feedback) == 2 else "left" if x > 0 else "right"
        offset = (0, 16) if len(feedback) == 2 else (11 * x, 15 * y)
        ax.annotate(axes.literal(name, 16), (x, y), offset, textcoords="offset points", ha=side, va="center")
    height = 0.4 if len(feedback) <= 2 else 1.3
    ax.set(xlim=(-1.5, 1.5), ylim=(points[:, 1].mean() - height, points[:, 1].mean() + height), aspect="equal")
    ax.set_axis_off()


def _draw_heat_map(feedback: Feedback, ax: Axes) -> None:
    matrix = matrix_of(feedback)
    size = len(feedback)
    cells = min(len(feedback), _MOST_CELLS)
    positive = matrix.sigma[matrix.sigma > 0]
    least, most = (positive.min(), positive.max()) if positive.size else (1.0, 1.0)
    noise = np.full((cells, cells), np.inf)
    np.minimum.at(noise, (matrix.played * cells // size, matrix.seen * cells // size), matrix.sigma.clip(least))
    extent = (-0.5, size - 0.5, size - 0.5, -0.5)
    norm = LogNorm(least, most if most > least else 2 * least)
    image = ax.imshow(np.ma.masked_invalid(noise), colormaps["cividis"], norm, extent=extent, interpolation="none")
    if most > least:
        bar = ax.figure.colorbar(image, ax=ax, label="Noise (standard deviation)", shrink=0.8)
        ticks = np.geomspace(least, most, 4).tolist()
        bar.set_ticks(ticks, labels=[f"{tick:.2g}" for tick in ticks])
        bar.minorticks_off()
    axes.name_ticks(ax, feedback.actions, "x", share=0.55)
    axes.name_ticks(ax, feedback.actions, "y")
    ax.set(xlabel="Seen", ylabel="Played")
    ax.spines[:].set_visible(True)
