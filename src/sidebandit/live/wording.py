"""An answer in a user's words."""

import math
from typing import Any

from sidebandit.errors import listing
from sidebandit.learning.definition import Definition

# By the scenario, and by whether the hidden outcome lay above the level.
_HIDDEN = {
    ("stock", True): "sold out",
    ("bid", True): "lost",
    ("bid", False): "won",
    ("reserve", True): "sold",
    ("reserve", False): "not sold",
}
_LEVELS = {"stock": "a stock of", "cap": "a cap of", "bid": "a bid of", "reserve": "a reserve of"}


def answer_words(answer: dict[str, Any], definition: Definition) -> str:
    """From an event's data."""
    played = answer["played"]
    if "readings" in answer:
        readings = listing((f"{name}={value:.12g}" for name, value in answer["readings"]), 3)
        return f"{played} ({readings or 'nothing seen'})"
    kind = getattr(definition.scenario, "kind", "")
    first, *others = answer["outcome"] if isinstance(answer["outcome"], list) else [answer["outcome"]]
    words = f"{first:.12g}" if math.isfinite(first) else _HIDDEN.get((kind, first > 0), "cut off")
    for other in others:
        if other and math.isfinite(other):  # a second bid that was not told is stored as 0
            words += f" (second bid {other:.12g})" if kind == "reserve" else f"/{other:.12g}"
    return words if math.isinf(played) else f"{words} at {_LEVELS.get(kind, 'level')} {played:.12g}"
