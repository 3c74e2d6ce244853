"""What a reader must know before acting on a replay, and the histories from which it would draw a wrong answer."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.estimation.drift.history import moved_at, target_note
from sidebandit.estimation.intervals import Estimates
from sidebandit.estimation.outcomes.distribution import is_missed
from sidebandit.estimation.outcomes.informative import InformativeCensoringError, check_history
from sidebandit.messages import Message, by_front
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.history import History
from sidebandit.model.sense import Sense
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import censorings_of
from sidebandit.scenarios.scenario import check_plays, checked_outcomes, with_levels
from sidebandit.simulation.history import Source, actions_of

_FAR = 5  # times the next outcome
_FEW_FAR = 3  # outcomes; more are a kind of round, and no slip
_FEW_REPEATS = 0.02  # of the rows
_LATEST = 0.95  # of the rows
_MOST_TARGETS = 12  # groups that get a note on their target
_PROBES = 500  # levels at which a bias is looked for, if the scenario has none of its own


class Finding(NamedTuple):
    """What some rounds say."""

    history: History
    source: Source  # with the levels that these rounds got
    estimates: Estimates


Findings = Mapping[str, Finding]  # by group, or by "" for all rows


def check_days(source: Source, history: History) -> None:
    """A stock's round is a day. Requests and auctions come many a day."""
    repeats = _repeated_rows(history) if isinstance(source, Scenario) and source.is_daily else []
    if len(repeats) > _FEW_REPEATS * len(history.values):
        raise InputError(
            f"Dates repeat{' within groups' if history.by else ''}: {len(repeats):,} of {len(history.values):,} rows "
            f"have the date of an earlier one, the first in {history.place(repeats[0])}. "
            + Message("If the rows are different shops or products, group them by those columns with `by`. ")
            + "If they are single sales, add up each day's first, or use "
            + by_front("a Planner", command="`sidebandit plan`")
            + " with its option for lines. If each had a stock of its own, delete the dates."
        )


def check_foresight(source: Source, history: History, sense: Sense) -> None:
    """Each group, or else all rows."""
    if not isinstance(source, Scenario) or history.stocked is None:
        return
    check_plays(source, history.stocked, checked_outcomes(source, history.values))
    scenario = source if source.levels else with_levels(source, _probes(history.stocked, history.values))
    for censoring in censorings_of(scenario, sense)[:1]:
        check_history(censoring, history.stocked, history.values, history.groups, history.times)


def can_be_pooled(source: Source, history: History, sense: Sense) -> bool:
    """Whether the groups can be judged together too. They cannot if each had the levels that suited it."""
    try:
        check_foresight(source, history._replace(groups={}), sense)
    except InformativeCensoringError:
        return False
    return True


def check_far_outcomes(source: Source, findings: Findings) -> None:
    """Levels that come from the history may follow a slip out to where it lies."""
    if not isinstance(source, Scenario) or source.levels:
        return
    for finding in findings.values():
        values = _first_numbers(finding.history)
        far = _far_rows(values, np.arange(len(values)))
        best = actions_of(finding.source)[finding.estimates.best]
        if 0 < len(far) <= _FEW_FAR and 2 * best > values[far].min():
            raise InputError(
                f"The best level would be {best}, only because of {values[far[0]]:.15g} in "
                f"{finding.history.place(far[0])}, which is far above the rest. Correct a slip, or delete a total. "
                + Message("If it is right, give `levels`.")
            )


def price_warnings(source: Source) -> list[str]:
    """These undermine the answer."""
    return [source.price_warning] if isinstance(source, Scenario) and source.price_warning else []


def movement(findings: Findings) -> list[str]:
    """A warning, if the rounds of a group are clearly not alike from first to last."""
    places = {}
    for label, (history, source, _) in findings.items():
        ordered = history.in_time()
        index = moved_at(ordered.values, source if isinstance(source, Scenario) else None, ordered.stocked)
        if index is not None:
            # A lasting change may be found as a stretch that ends near the last row, which does not date it.
            is_placed = index < _LATEST * len(ordered.values)
            places[label] = f"at about {ordered.place(index)}" if is_placed else "over time"
    if not places:
        return []
    where = places.get("") or listing((f"{place} for {label}" for label, place in places.items()), 4)
    return [
        Message(
            "The data have clearly moved {where}. The answer is for all rows together, and may be wrong for now. "
            "Try `drift`, or give only the later rows.",
            where=where,
        )
    ]


def remarks(source: Source, history: History, findings: Findings) -> list[str]:
    """These qualify the answer."""
    if not isinstance(source, Scenario):
        return []
    texts = [*(_repeated_dates(history) if source.is_daily else []), *_far_outcomes(history)]
    if source.target:
        return texts + _labelled(_target_notes(findings))
    if source.price_warning:
        return texts
    return texts + _losses(source, findings) + _edges(source, findings)


def missed_targets(findings: Findings) -> list[str]:
    """In a scenario with a target, the notes that no level meets it."""
    return _labelled({label: note for label, note in _target_notes(findings).items() if is_missed(note)})


def _target_notes(findings: Findings) -> dict[str, str]:
    notes = {
        label: target_note(source, history.values, history.stocked)
        for label, (history, source, _) in findings.items()
        if isinstance(source, Scenario) and source.target
    }
    return {label: note for label, note in notes.items() if note}


def _labelled(notes: Mapping[str, str]) -> list[str]:
    """Of many groups, those that miss their target come first, and all of them are counted."""
    labels = list(notes)
    if len(labels) > _MOST_TARGETS:
        labels.sort(key=lambda label: not is_missed(notes[label]))
    texts = [f"{label}: " + notes[label] if label else notes[label] for label in labels[:_MOST_TARGETS]]
    missed = [label for label in labels[_MOST_TARGETS:] if is_missed(notes[label])]
    return [*texts, f"Nor does any cap meet the target for {listing(missed)}."] if missed else texts


def _repeated_dates(history: History) -> list[str]:
    """They are too few to move the answer, or the replay would have been refused."""
    places = [history.place(index) for index in _repeated_rows(history)]
    return [f"Counted as a day of its own, though its date repeats: {listing(places, 5)}."] if places else []


def _repeated_rows(history: History) -> list[int]:
    """The indices of the rows that have the date of an earlier one in their group."""
    if history.days is None:
        return []
    is_repeat = history.days >= 0
    for rows in _members(history):
        firsts = np.unique(history.days[rows], return_index=True)[1]
        is_repeat[rows[firsts]] = False
    return list(np.flatnonzero(is_repeat).tolist())


def _losses(scenario: Scenario, findings: Findings) -> list[str]:
    losing = [label for label, (_, _, found) in findings.items() if found.means[found.best] <= 0]
    if not losing or not scenario.is_profit:
        return []
    return [
        f"No {scenario.wording.level} pays{_among(losing)}: of the levels that the history can judge, none earns more "
        "than 0."
    ]


def _edges(scenario: Scenario, findings: Findings) -> list[str]:
    at_edge = []
    for label, finding in findings.items():
        levels = actions_of(finding.source)
        best = levels[finding.estimates.best]
        if len(levels) > 2 and best in (min(levels), max(levels)) and best != 0:
            at_edge.append(label)
    if not at_edge:
        return []
    if scenario.levels:
        return [Message("The best lies at the edge of `levels`{among}: try a wider range.", among=_among(at_edge))]
    return [f"The best lies at the edge of the levels that were tried{_among(at_edge)}: one beyond may be better."]


def _far_outcomes(history: History) -> list[str]:
    values = _first_numbers(history)
    far = np.sort(np.concatenate([_far_rows(values, rows) for rows in _members(history)]))
    if not len(far):
        return []
    places = [f"{values[index]:.15g} in {history.place(index)}" for index in far]
    return [f"Far above the rest, and counted like them: {listing(places, 5)}. Check for a slip or a total."]


def _far_rows(values: Floats, rows: Integers) -> Integers:
    """Of these rows, the few with the largest values, if a wide gap parts them from the others."""
    order = rows[np.argsort(-values[rows])]
    order = order[np.isfinite(values[order]) & (values[order] > 0)]
    if len(order) < 5:
        return order[:0]
    top = values[order[: max(1, len(order) // 10) + 1]]
    gaps = np.flatnonzero(top[:-1] > _FAR * top[1:])
    return order[: gaps[-1] + 1 if len(gaps) else 0]


def _probes(stocked: Floats, outcomes: Floats) -> list[float]:
    amounts = np.r_[0.0, stocked, outcomes.ravel()]
    amounts = amounts[np.isfinite(amounts) & (amounts >= 0)]
    return list(np.unique(np.quantile(amounts, np.linspace(0, 1, _PROBES), method="nearest")).tolist())


def _first_numbers(history: History) -> Floats:
    return history.values.reshape(len(history.values), -1)[:, 0]


def _members(history: History) -> list[Integers]:
    return list(history.groups.values()) or [np.arange(len(history.values))]


def _among(labels: list[str]) -> str:
    return "" if "" in labels else f" for {listing(labels, 6)}"
