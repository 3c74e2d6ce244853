"""Which tracker a definition calls for, and which contexts it can judge."""

from typing import Any, NamedTuple

from sidebandit.errors import InputError
from sidebandit.estimation.context.features import Value, encoded
from sidebandit.estimation.context.seen import named
from sidebandit.estimation.drift.means import MovingMeans
from sidebandit.estimation.drift.outcomes import MovingOutcome
from sidebandit.estimation.tracker import Tracker
from sidebandit.estimation.view import View
from sidebandit.learning.definition import Definition
from sidebandit.model.arrays import Mask
from sidebandit.model.round import Contexts
from sidebandit.scenarios import Cap

_GUESS = "The means are only a guess from other contexts, and nothing is settled."


class Judged(NamedTuple):
    """The context that a verdict is for."""

    row: Contexts | None = None
    values: dict[str, Value] | None = None  # by feature
    notes: tuple[str, ...] = ()  # on the values that were never seen, or too seldom


def tracker_for(definition: Definition, view: View) -> Tracker | None:
    """`view` has the plain evidence. None where the means are fixed, and the policy reads that."""
    if definition.features:
        return _for_context(definition, view, len(definition.features.names))
    if definition.drift:
        return _for_drift(definition, view)
    return None


def judged_context(definition: Definition, tracker: Any, values: list[Value] | None, candidates: Mask) -> Judged:
    """A value that was never seen is refused if the best action depends on which known one was meant."""
    if values is None or definition.features is None:
        return Judged()
    names = definition.features.names
    row = encoded(values)
    notes = []
    for feature in tracker.beyond_reach(row):
        if tracker.seen.has(row, feature):
            notes.append(f"{named(names[feature], values[feature])} is too rare or too new to judge. {_GUESS}")
            continue
        words = tracker.seen.in_words(feature, names[feature], values[feature])
        leaders = {tracker.leader(each, candidates) for each in tracker.seen.stand_ins(row, feature)}
        if len(leaders) > 1:
            raise InputError(f"{words} The best action depends on this feature, so give a value that was seen.")
        notes.append(f"{words} {_GUESS}")
    return Judged(row, dict(zip(names, values, strict=True)), tuple(notes))


def _for_context(definition: Definition, view: View, features: int) -> Tracker:
    from sidebandit.estimation.context.levels import ContextHazards, ContextSteps  # only now, since they load SciPy
    from sidebandit.estimation.context.means import ContextMeans

    shared, scenario = (view, features, definition.drift, definition.sense.sign), definition.scenario
    if scenario is None or definition.setting.typical is None or not definition.policy.uses_side_observations:
        return ContextMeans(*shared)
    if isinstance(scenario, Cap):
        return ContextHazards(*shared, definition.censorings[0])
    return ContextSteps(*shared, definition.setting.typical, scenario)


def _for_drift(definition: Definition, view: View) -> Tracker:
    if definition.censorings and definition.prepared.policy.uses_side_observations:
        return MovingOutcome(view, definition.sense, definition.censorings)
    return MovingMeans(view, definition.sense)
