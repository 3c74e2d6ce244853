"""A replay with features or drift, of a table that has been read: each group by itself, in the order of time."""

from functools import partial
from typing import Any

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Integers
from sidebandit.model.feedback import Feedback
from sidebandit.policies import Policy
from sidebandit.scenarios import Scenario
from sidebandit.simulation.custom.course import encoded_rows, rows_of
from sidebandit.simulation.replay import NothingJudgedError
from sidebandit.simulation.results import Results
from sidebandit.simulation.runner import Progress, schedule
from sidebandit.simulation.tracked.comparison import variants
from sidebandit.simulation.tracked.learning import Tracking, as_tracking, for_learners
from sidebandit.simulation.tracked.replayed import replay_in_order
from sidebandit.tables.history import History
from sidebandit.workflows.replay.order import groups_in_time, source_for
from sidebandit.workflows.replay.refusals import check_days

_MOST_NOTES = 10  # of levels that were left out
_USUAL_ROUNDS = 20_000  # of all runs, which differ only by the policy's own draws
_MOST_USUAL_RUNS = 10


def tracking_of(past: History, drift: bool) -> Tracking:
    return as_tracking(list(past.features) or None, drift)


def replay_groups(
    past: History,
    source: Scenario | Feedback,
    policies: dict[str, Policy],
    drift: bool,
    progress: Progress | None,
    *,
    horizon: int | None,
    runs: int | None,
    jobs: int | None,
    **options: Any,
) -> dict[str, Results]:
    """By each group's label, or by "" for all rows. What a user should know is added to `past.notes`."""
    check_days(source, past)
    tracking, groups = tracking_of(past, drift), _ordered(past, drift)
    short = [label for label in past.groups if len(groups[label]) < (horizon or 0)]
    if short:
        raise InputError(
            f"With features or drift each round is played once, and these groups have fewer than {horizon:,}: "
            f"{listing(short)}. Give a shorter horizon, or leave it out."
        )
    rounds = sum(min(len(rows), horizon or len(rows)) for rows in groups.values())
    if runs is None:
        runs = min(max(1, _USUAL_ROUNDS // rounds), _MOST_USUAL_RUNS)
    for_learners(schedule(rounds, runs, 0, jobs), len(policies) * len(variants(tracking)))
    rows_of_values = zip(*past.features.values(), strict=True)
    contexts = encoded_rows(tracking.features, rows_of_values) if tracking.features else None
    found, done = {}, 0.0
    for label, rows in groups.items():
        share = len(rows) / len(past.values)
        try:
            found[label] = replay_in_order(
                past.values[rows],
                source_for(source, past, rows),
                policies,
                tracking,
                contexts and rows_of(contexts, rows),
                stocked=past.stocked_in(rows),
                horizon=horizon,
                runs=runs,
                progress=progress and partial(_report, progress, done, share),
                **options,
            )
        except NothingJudgedError as error:
            refusal = error
        done += share
    if not found:
        raise refusal
    if unjudged := [label for label in groups if label not in found]:
        past.notes.append(f"Left out the groups that were cut off too often to be played again: {listing(unjudged)}.")
    past.notes.extend(_left_out(found))
    return found


def _ordered(past: History, drift: bool) -> dict[str, Integers]:
    if past.date_fault and drift:
        raise InputError(f"{past.date_fault} The dates are needed, since drift follows the order of time.")
    groups = groups_in_time(past)
    if past.date_fault:
        past.notes.append(f"Played the rows in the table's order, since its dates were not read. {past.date_fault}")
    elif any((np.diff(rows) < 0).any() for rows in groups.values()):
        past.notes.append("Played the rows in the order of their dates, which is not the table's.")
    return groups


def _left_out(found: dict[str, Results]) -> list[str]:
    notes = []
    for label, results in found.items():
        if unjudged := [results.actions[j] for j in np.flatnonzero(np.isnan(results.means))]:
            where = f" for {label}" if label else ""
            notes.append(
                f"Left out the levels {listing(unjudged, 6)}{where}: some rounds were cut off before them. "
                "With those levels, a learner might gain more."
            )
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"Levels were left out for {len(notes) - _MOST_NOTES:,} more groups too."]
    return notes


def _report(progress: Progress, done: float, share: float, part: float) -> None:
    progress(done + share * part)
