"""The figures with the captions that they have in a page."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from sidebandit import figures
from sidebandit.figures.feedback import feedback_caption
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import Feedback
from sidebandit.report.account import Chart
from sidebandit.theory.analysis import Analysis


class RequiredPlays(NamedTuple):
    """Where a lower bound says that the plays must go."""

    plays: Floats
    meaning: str


def required_plays(analysis: Analysis) -> RequiredPlays | None:
    finite = analysis.finite_time
    if finite and finite.allocation is not None:
        meaning = "Grey is the cheapest way to gather what the finite-time bound demands; other ways cost more."
        return RequiredPlays(finite.allocation, meaning)
    if analysis.asymptotic and 0 < analysis.asymptotic.value < math.inf:
        meaning = "Grey is the exploration that the limit asks for, times log T. It promises nothing at this horizon."
        return RequiredPlays(analysis.asymptotic.allocation * math.log(analysis.horizon), meaning)
    return None


def feedback_chart(feedback: Feedback) -> Chart:
    return Chart(feedback_caption(feedback), partial(figures.plot_feedback, feedback))


def means_chart(actions: Sequence[Name], means: Any, low: Any, high: Any, best: Name | None) -> Chart:
    caption = "The true means."
    if low is not None:
        caption = (
            "Each mean with its interval. "
            "Two intervals can overlap though one action is surely better, if they share their luck."
        )
    return Chart(caption, partial(figures.plot_means, actions, means, low, high, best))


def plays_chart(actions: Sequence[Name], plays: Mapping[str, Floats], required: RequiredPlays | None = None) -> Chart:
    caption = "The plays of each action, on a logarithmic scale." + (f" {required.meaning}" if required else "")
    return Chart(caption, partial(figures.plot_plays, actions, plays, required.plays if required else None))
