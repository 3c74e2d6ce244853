"""What a scenario says of itself. The command, the API, the page, files and reports are made from this."""

import math
from typing import Any, Literal, NamedTuple


class Parameter(NamedTuple):
    """A number that the constructor takes by this name, and that the scenario keeps and is stored with."""

    name: str
    label: str
    help: str
    example: float | None = None  # only for one that must be given
    kind: Literal["amount", "number", "share"] = "amount"  # of these only a number may be negative
    replaces: tuple[str, ...] = ()  # the parameters that need not be given if this one is

    @property
    def is_required(self) -> bool:
        return self.example is not None


class Wording(NamedTuple):
    title: str = "A level"  # what is chosen each time
    level: str = "level"  # as in "the best stock is"
    payoff: str = "mean"  # what a level's mean is called


class HiddenOutcome(NamedTuple):
    """A way to report an outcome of which only its side of the level is known."""

    field: Literal["cut_off", "won", "lost"]  # of the command and of the API
    label: str
    words: str  # inside a sentence


CUT_OFF = HiddenOutcome("cut_off", "It was cut off", "cut off")


class AnswerForm(NamedTuple):
    """How a round is reported: by its outcome or, if that stayed hidden, by its side of the level."""

    outcome: str = "Outcome"
    seen: str = "The outcome was seen"
    above: HiddenOutcome | None = None
    below: HiddenOutcome | None = None
    second: str | None = None  # the label of an outcome's second number, which may be left out

    @property
    def hidden(self) -> dict[float, HiddenOutcome]:
        """By the outcome that stands for each."""
        sides = {-math.inf: self.below, math.inf: self.above}
        return {outcome: way for outcome, way in sides.items() if way}

    @property
    def outcomes(self) -> dict[str, float]:
        """The outcome that stands for each hidden one, by its field."""
        return {way.field: outcome for outcome, way in self.hidden.items()}

    @property
    def is_won_or_lost(self) -> bool:
        return "won" in self.outcomes

    @property
    def wins_below(self) -> bool:
        """Whether a level wins by lying above the outcome, as a bid does."""
        return self.outcomes.get("won") == -math.inf

    def way_of(self, outcome: float) -> HiddenOutcome:
        """How an infinite outcome is told."""
        return self.hidden.get(outcome, CUT_OFF)


class HistoryColumns(NamedTuple):
    """What a table of past rounds may hold. It has a column of results, or of second numbers, if an answer has."""

    may_exceed_level: bool = True  # a job's log may show more than its cap, but sales cannot pass the stock
    may_be_negative: bool = True
    level_help: str = "What was chosen."
    winning_rule: str = ""  # quoted when a row's result does not fit its outcome


def split_outcome(outcome: Any) -> tuple[float, list[float]]:
    """A stored outcome's first number, and those of the others that were told. One that was not is stored as 0."""
    first, *others = outcome if isinstance(outcome, list) else [outcome]
    return first, [other for other in others if other and math.isfinite(other)]
