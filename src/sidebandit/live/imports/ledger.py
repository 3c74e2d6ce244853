"""Imports in the log: adding one, taking one back, and listing those that stand."""

import json
import math
from typing import Any, NamedTuple

from sidebandit.errors import InputError, listing
from sidebandit.live.events import round_of
from sidebandit.live.imports.matching import Matching
from sidebandit.live.imports.rows import UNLABELLED_IMPORT, Entry, Row, Sheet, log_id, rows_in
from sidebandit.live.journal import Journal
from sidebandit.live.status import Imported
from sidebandit.live.storage.log import Event, Log
from sidebandit.words import counted

# An import's last event and its undoing are filed under this id, which no decision has, so that an index finds them.
_FILED_UNDER = 0


class Import(NamedTuple):
    first: int  # of its events
    last: int
    source: str
    new: int
    changed: int


def standing_imports(log: Log) -> list[Import]:
    """Oldest first, without those that were undone. The rest of the log is not read."""
    filed = log.of_decision(_FILED_UNDER)
    imports = [Import(last=each.number, **each.data["import"]) for each in filed if each.kind != "undo"]
    for event in log.of_requests_between("import 0", "import g"):
        if event.kind == "observe" and UNLABELLED_IMPORT.fullmatch(event.key or ""):
            size = event.data.get("batch", 1)
            imports.append(Import(event.number, event.number + size - 1, "a file", size, 0))
    undone = {each.data["first"] for each in filed if each.kind == "undo"}
    return sorted(each for each in imports if each.first not in undone)


def add(journal: Journal, sheet: Sheet) -> Imported:
    entries = [
        Entry(
            Event(row.number, row.kind, row.decision, json.loads(row.data)), row.time, json.loads(row.request or "null")
        )
        for row in journal.log.rows()
    ]
    log, first = log_id(entries[0].time), journal.counts.events + 1
    matching = Matching(sheet.rows, logged := rows_in(entries, log))

    added, revised, changes = [], [], []
    file = f"{log}/{first}"
    files: dict[str | None, str] = {}  # by group, the file that its rows without dates go on with
    for place, row in enumerate(sheet.rows):
        if (earlier := matching.earlier.get(place)) is None:
            is_labelled = row.when or row.origin
            added.append(_data(row if is_labelled else row._replace(sheet=files.get(row.group, file))))
        elif earlier.decision is None and not (row.origin or "").startswith(f"{log}/"):
            files[row.group] = earlier.sheet or file
            now = (row._replace(origin=earlier.origin) if row.when else earlier)._replace(answer=row.answer)
            if is_changed := now.content != earlier.content:
                changes.append(f"{_name(row, place)} from {_words(earlier)} to {_words(row)}")
            if is_changed or now.labels != earlier.labels:
                revised.append(_data(now) | {"of": earlier.event})

    cautions = []
    if journal.state.definition.drift and added:
        if all("date" in data["row"] for data in added):
            added.sort(key=lambda data: data["row"]["date"])
        cautions = _on_order(added, logged)
    events = [("observe", data) for data in added] + [("revise", data) for data in revised]
    summary = {"first": first, "source": sheet.source, "new": len(added), "changed": len(changes)}
    for count, (kind, data) in enumerate(events, 1):
        is_last = count == len(events)
        event = journal.note(kind, _FILED_UNDER if is_last else None, data | {"import": summary} if is_last else data)
        if not revised:
            journal.state.apply(round_of(event, journal.state))
    if revised:
        journal.amend()
    notes = [*sheet.notes, *([f"Changed {listing(changes, 5)}."] if changes else []), *matching.notes, *cautions]
    return Imported(len(added), len(sheet.rows) - len(added) - len(changes), len(changes), tuple(notes))


def undo(journal: Journal) -> Imported:
    if not (imports := standing_imports(journal.log)):
        raise InputError(f"Experiment {journal.log.name!r} has no import to undo.")
    latest = imports[-1]
    journal.note("undo", _FILED_UNDER, {"first": latest.first, "last": latest.last})
    journal.amend()
    restored = f", and {counted(latest.changed, 'change')} taken back" if latest.changed else ""
    note = f"Undid the import of {latest.source}: {counted(latest.new, 'round')} removed{restored}."
    if not latest.new and not latest.changed:
        note += " It had only given dates or groups to earlier rounds."
    return Imported(latest.new, 0, latest.changed, (note,))


def _on_order(added: list[dict[str, Any]], logged: list[Row]) -> list[str]:
    """With drift, what comes last in the log counts most, whenever it happened."""
    earlier, first = [row for row in logged if row.answer], added[0]["row"].get("date")
    if not earlier or (first and all(row.day and row.day <= first[:10] for row in earlier)):
        return []
    return [
        f"With drift, these rows count as more recent than the {counted(len(earlier), 'round')} already there. "
        "If they are older, undo the import, or start a new experiment with them first."
    ]


def _data(row: Row) -> dict[str, Any]:
    return row.answer | {"row": row.labels}


def _name(row: Row, place: int) -> str:
    return " ".join(filter(None, [row.when or f"round {place + 1:,}", row.group]))


def _words(row: Row) -> str:
    context = listing((f"{name}={value}" for name, value in row.answer.get("context", {}).items()), 3)
    return f"{_answer_words(row)} with {context}" if context else _answer_words(row)


def _answer_words(row: Row) -> str:
    played = row.answer["played"]
    if "readings" in row.answer:
        return f"{played} ({listing((f'{name}={value:g}' for name, value in row.answer['readings']), 3)})"
    outcome = row.answer["outcome"]
    text = "/".join(f"{value:.12g}" for value in (outcome if isinstance(outcome, list) else [outcome]))
    return text if math.isinf(played) else f"{text} at level {played:g}"
