"""The best action for each value of a feature, in the page's words."""

import math
from typing import NamedTuple

from sidebandit.errors import listing
from sidebandit.estimation.context.features import Value
from sidebandit.learning.segments import Segment
from sidebandit.live.events import feature_value
from sidebandit.live.export import name_text
from sidebandit.words import counted

_MOST_NAMED = 4  # actions


class SegmentView(NamedTuple):
    value: str
    answers: str
    best: str
    held: str  # the other features' values
    standing: str
    doubt: str
    is_settled: bool
    context: list[str]  # as a query has it


def segment_view(segment: Segment, feature: str) -> SegmentView:
    status = segment.status
    context = status.context or {}
    held = ", ".join(f"{name} = {_briefly(value)}" for name, value in context.items() if name != feature)
    standing, doubt = _standing(segment)
    return SegmentView(
        value=name_text(segment.value) or "",
        answers=counted(segment.answers, "answer") if segment.answers else "",
        best="" if status.best is None else str(status.best),
        held=held and f"for {held}",
        standing=standing,
        doubt=doubt,
        is_settled=standing == "Settled",
        context=[f"{name}={_as_typed(value)}" for name, value in context.items()],
    )


def _standing(segment: Segment) -> tuple[str, str]:
    """A value with a best action for only some of its rounds is not called settled."""
    status = segment.status
    if status.best is None or math.isinf(status.shortfall):
        return "Not settled", "Too few answers like these: this is a guess."
    if status.settled and segment.elsewhere:
        return "Partly settled", f"Leading in its other contexts: {listing(segment.elsewhere, _MOST_NAMED)}."
    if status.settled:
        return "Settled", ""
    if status.rivals:
        return "Not settled", f"Could still be better: {listing(status.rivals, _MOST_NAMED)}."
    return "Not settled", "The results have moved."


def _briefly(value: Value) -> str:
    return f"{value:g}" if isinstance(value, float) else value or "missing"


def _as_typed(value: Value) -> str:
    if not isinstance(value, str):
        return "" if value is None else repr(value)
    return value if feature_value(value.strip()) == value else f'"{value}"'
