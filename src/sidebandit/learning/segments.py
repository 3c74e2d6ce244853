"""The best action for each value of a categorical feature."""

from collections import Counter
from statistics import median_low
from typing import NamedTuple

from sidebandit.errors import between
from sidebandit.estimation.context.features import PastContexts, Value
from sidebandit.learning.state import State
from sidebandit.learning.status import Status, status_of
from sidebandit.messages import mention
from sidebandit.model.actions import Name

MOST_VALUES = 30  # of a feature; the commonest are judged
_FEW_NUMBERS = 7  # a feature with no more, such as a weekday or a yes and a no, is taken value by value too
_PROBES = 12  # past contexts of one value, in which another action may lead


class Segment(NamedTuple):
    """The rounds in which a feature has one value."""

    value: Value
    answers: int | None  # numbers are not counted
    status: Status  # with the other features at their usual values in this segment
    elsewhere: tuple[Name, ...]  # the other actions that lead in some of its past contexts


class Breakdown(NamedTuple):
    features: list[str]  # all that are categorical
    feature: str
    segments: list[Segment]
    left_out: int  # rarer values


def breakdown_of(state: State, feature: str | None, tolerance: float, confidence: float) -> Breakdown | None:
    """By `feature`, or else the first that is categorical; None if none is. The verdicts hold together."""
    confidence = between(confidence, mention("confidence"), high=1)
    past = state.estimator.past_contexts()
    if not state.definition.features or not past.sample:
        return None
    names = state.definition.features.names
    values = {name: _values_of(past, place) for place, name in enumerate(names)}
    categorical = [name for name in names if values[name]]
    if not categorical:
        return None
    if feature is None or feature not in categorical:
        feature = min(categorical, key=lambda name: len(values[name]) > MOST_VALUES)
    place = names.index(feature)
    judged = list(values[feature].items())[:MOST_VALUES]
    of_each = 1 - (1 - confidence) / len(judged)
    segments = []
    for value, answers in judged:
        rows = [row for row in past.sample if row[place] == value]
        usual = [_usual(column) for column in zip(*(rows or past.sample), strict=True)]
        usual[place] = value
        status = status_of(state, tolerance, of_each, usual)
        others = rows or [[*row[:place], value, *row[place + 1 :]] for row in past.sample]
        elsewhere = tuple(each for each in _leaders(state, _spread(others), of_each) if each != status.best)
        segments.append(Segment(value, answers, status, elsewhere))
    return Breakdown(categorical, feature, segments, len(values[feature]) - len(judged))


def _values_of(past: PastContexts, place: int) -> dict[Value, int | None]:
    """With their answers, where those were counted. Empty for a feature that is a quantity."""
    column = [row[place] for row in past.sample]
    numbers = Counter(value for value in column if isinstance(value, float))
    if len(numbers) > _FEW_NUMBERS or 2 * len(numbers) > numbers.total():  # or they have not come again yet
        return {}
    return dict([*past.categories[place].items(), *((number, None) for number in sorted(numbers))])


def _usual(column: tuple[Value, ...]) -> Value:
    numbers = [value for value in column if isinstance(value, float)]
    return median_low(numbers) if 2 * len(numbers) > len(column) else Counter(column).most_common(1)[0][0]


def _spread(rows: list[list[Value]]) -> list[tuple[Value, ...]]:
    """A few distinct ones, from the first to the last in the order of their values."""
    distinct = sorted({*map(tuple, rows)}, key=lambda row: [(type(value).__name__, value or 0) for value in row])
    if len(distinct) <= _PROBES:
        return distinct
    return [distinct[round(k * (len(distinct) - 1) / (_PROBES - 1))] for k in range(_PROBES)]


def _leaders(state: State, contexts: list[tuple[Value, ...]], confidence: float) -> list[Name]:
    """The one that leads most often comes first."""
    leads: Counter[int] = Counter()
    for context in contexts:
        row = state.verdict_context(context).row
        leads[state.estimates_in_gains(confidence, row).best] += 1
    return [state.actions[best] for best, _ in leads.most_common() if best >= 0]
