"""A scenario's answers as users read them."""

import math
from typing import Any

from sidebandit.scenarios.description import split_outcome
from sidebandit.scenarios.scenario import Scenario


def outcome_words(scenario: Scenario, outcome: Any, played: float) -> str:
    """A stored outcome and the level in force, inside a sentence.

    >>> from sidebandit.scenarios import Reserve, Stock
    >>> outcome_words(Stock([20], 1, 0.4), math.inf, 20), outcome_words(Reserve([5]), [7, 6], 5)
    ('sold out at a stock of 20', '7 (second bid 6) at a reserve of 5')
    """
    answers = scenario.answers
    first, others = split_outcome(outcome)
    words = f"{first:.12g}" if math.isfinite(first) else answers.way_of(first).words
    for other in others:
        words += f" ({answers.second.lower()} {other:.12g})" if answers.second else f"/{other:.12g}"
    return words if math.isinf(played) else f"{words} at a {scenario.wording.level} of {played:.12g}"
