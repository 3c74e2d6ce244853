"""What a reader must know before acting on a replay. A doubt undermines the answer; a remark qualifies it."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sidebandit.errors import listing
from sidebandit.estimation.drift.history import moved_at, target_note
from sidebandit.estimation.intervals import Estimates
from sidebandit.estimation.outcomes.distribution import is_missed
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.feedback import Feedback
from sidebandit.scenarios import Bid, Cap, Scenario, Stock
from sidebandit.scenarios.scenario import with_levels
from sidebandit.simulation.results import Results, basis_of
from sidebandit.tables.history import History
from sidebandit.workflows.replay.order import groups_in_time

Findings = Mapping[str, tuple[Sequence[Any], Estimates]]  # by group, or by "" for all rows: levels and estimates
_FAR = 5  # times the next outcome
_LATEST = 0.95  # of the rows
_MOST_TARGETS = 12  # groups that get a note on their target


def findings_of(results: Mapping[str, Results]) -> dict[str, tuple[Sequence[Any], Estimates]]:
    return {label: (each.actions, found) for label, each in results.items() if (found := basis_of(each).estimates)}


def doubts(scenario: Scenario) -> list[str]:
    return [text] if (text := _odd_prices(scenario)) else []


def remarks(scenario: Scenario, past: History | None, findings: Findings) -> list[str]:
    texts = [_repeated_dates(past) if past and isinstance(scenario, Stock) else None]
    texts.append(_far_outcomes(past) if past else None)
    if isinstance(scenario, Cap) and scenario.cut_off is not None:
        texts += _labelled(_targets(scenario, past, findings)) if past else []
    elif not _odd_prices(scenario):
        texts += [_losses(scenario, findings), _edges(scenario, findings)]
    return [text for text in texts if text]


def movement(source: Scenario | Feedback, past: History, findings: Findings) -> list[str]:
    """A doubt, if the rounds of a group are clearly not alike from first to last."""
    places = {}
    for label, rows in groups_in_time(past).items():
        if label in findings:
            scenario = with_levels(source, findings[label][0]) if isinstance(source, Scenario) else None
            if (index := moved_at(past.values[rows], scenario, past.stocked_in(rows))) is not None:
                # A lasting change may be found as a stretch that ends near the last row, which does not date it.
                is_placed = index < _LATEST * len(rows)
                places[label] = f"at about {place_of(past, rows[index])}" if is_placed else "over time"
    if not places:
        return []
    where = places.get("") or listing((f"{place} for {label}" for label, place in places.items()), 4)
    return [
        f"The data have clearly moved {where}. The answer is for all rows together, and may be wrong for "
        "now. Try --drift, or give only the later rows."
    ]


def missed_targets(scenario: Scenario, past: History, findings: Findings) -> list[str]:
    """For a cap with a target, the notes that no level meets it."""
    return _labelled({label: note for label, note in _targets(scenario, past, findings).items() if is_missed(note)})


def _targets(scenario: Scenario, past: History, findings: Findings) -> dict[str, str]:
    notes = {}
    for label, (levels, _) in findings.items() if isinstance(scenario, Cap) and scenario.cut_off else ():
        rows = past.groups.get(label, slice(None))
        if note := target_note(with_levels(scenario, levels), past.values[rows], past.stocked_in(rows)):
            notes[label] = note
    return notes


def _labelled(notes: Mapping[str, str]) -> list[str]:
    """Of many groups, those that miss their target come first, and all of them are counted."""
    labels = sorted(notes, key=lambda label: not is_missed(notes[label])) if len(notes) > _MOST_TARGETS else [*notes]
    texts = [f"{label}: {notes[label]}" if label else notes[label] for label in labels[:_MOST_TARGETS]]
    missed = [label for label in labels[_MOST_TARGETS:] if is_missed(notes[label])]
    return [*texts, f"Nor does any cap meet the target for {listing(missed)}."] if missed else texts


def place_of(past: History, index: int) -> str:
    date = "NaT" if past.times is None else np.datetime_as_string(past.times[index], "D")
    return f"row {past.rows[index]}" + ("" if date == "NaT" else f" ({date})")


def repeated_rows(past: History) -> list[int]:
    """The indices of the rows that have the date of an earlier one in their group."""
    if past.days is None:
        return []
    is_repeat = past.days >= 0
    for rows in _members(past):
        firsts = np.unique(past.days[rows], return_index=True)[1]
        is_repeat[rows[firsts]] = False
    return list(np.flatnonzero(is_repeat).tolist())


def _repeated_dates(past: History) -> str | None:
    """They are too few to move the answer, or the replay would have been refused."""
    places = [place_of(past, index) for index in repeated_rows(past)]
    return f"Counted as a day of its own, though its date repeats: {listing(places, 5)}." if places else None


def _odd_prices(scenario: Scenario) -> str | None:
    if isinstance(scenario, Stock) and scenario.cost >= scenario.price:
        return (
            f"No stock pays: a unit costs {scenario.cost:g} and sells for {scenario.price:g}, so nothing earns more "
            "than stocking 0. Check the price and the cost."
        )
    if isinstance(scenario, Stock) and scenario.salvage >= scenario.cost:
        return (
            f"Any stock would pay: a unit costs {scenario.cost:g} and is still worth {scenario.salvage:g} if left "
            "over, so more is never worse. Check the cost and the salvage value."
        )
    if isinstance(scenario, Cap) and scenario.cost == 0:
        return "Any cap would pay: it costs nothing, so a higher one is never worse. Check the cost."
    return None


def _losses(scenario: Scenario, findings: Findings) -> str | None:
    losing = [label for label, (_, found) in findings.items() if found.means[found.best] <= 0]
    if not losing or not isinstance(scenario, Stock | Cap | Bid):
        return None
    return f"No {scenario.kind} pays{_among(losing)}: of the levels that the history can judge, none earns more than 0."


def _edges(scenario: Scenario, findings: Findings) -> str | None:
    at_edge = [
        label
        for label, (levels, found) in findings.items()
        if len(levels) > 2 and (best := levels[found.best]) in (min(levels), max(levels)) and best != 0
    ]
    if not at_edge:
        return None
    if scenario.levels:
        return f"The best lies at the edge of --levels{_among(at_edge)}: try a wider range."
    return f"The best lies at the edge of the levels that were tried{_among(at_edge)}: one beyond may be better."


def _far_outcomes(past: History) -> str | None:
    values = past.values[:, 0] if past.values.ndim == 2 else past.values
    far = np.sort(np.concatenate([far_rows(values, rows) for rows in _members(past)]))
    if not len(far):
        return None
    places = [f"{values[index]:.15g} in {place_of(past, index)}" for index in far]
    return f"Far above the rest, and counted like them: {listing(places, 5)}. Check for a slip or a total."


def far_rows(values: Floats, rows: Integers) -> Integers:
    """Of these rows, the few with the largest values, if a wide gap parts them from the others."""
    order = rows[np.argsort(-values[rows])]
    order = order[np.isfinite(values[order]) & (values[order] > 0)]
    if len(order) < 5:
        return order[:0]
    top = values[order[: max(1, len(order) // 10) + 1]]
    gaps = np.flatnonzero(top[:-1] > _FAR * top[1:])
    return order[: gaps[-1] + 1 if len(gaps) else 0]


def _members(past: History) -> list[Integers]:
    return list(past.groups.values()) or [np.arange(len(past.values))]


def _among(labels: list[str]) -> str:
    return "" if "" in labels else f" for {listing(labels, 6)}"
