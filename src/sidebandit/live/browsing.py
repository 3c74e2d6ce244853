"""Looking things up without reading a log: a database's experiments, and an experiment's decisions and imports."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import closing
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any, Generic, NamedTuple, TypeVar

from sidebandit.errors import whole
from sidebandit.estimation.context.features import as_features
from sidebandit.live.answers import DecisionEvents
from sidebandit.live.days import checked_date, day_of, shifted, stated_days
from sidebandit.live.events import checked_text, log_id
from sidebandit.live.experiment import Experiment, journal_of
from sidebandit.live.imports.summaries import ImportIndex
from sidebandit.live.journal import Journal
from sidebandit.live.storage import registry
from sidebandit.live.storage.database import Database
from sidebandit.live.storage.log import Event

if TYPE_CHECKING:
    from sidebandit.files.documents import PathLike

MOST_ON_PAGE = 1_000
Item = TypeVar("Item")


class Summary(NamedTuple):
    name: str
    id: str  # tells it from an earlier or a later experiment of the name
    kind: str  # a built-in scenario's, "own scenario" or "actions"
    actions: int
    features: list[str]
    drift: bool
    window: float | None  # in seconds
    asked: int
    told: int | None  # this and the next are None with a window, since silence is not logged
    pending: int | None
    expired: int
    state: str  # "new", "imported" (history, but no decision), "waiting" (for an answer) or "running"
    created: float  # in seconds since 1970
    changed: float


class ImportRecord(NamedTuple):
    id: int
    source: str
    new: int
    changed: int
    time: float  # in seconds since 1970
    first_day: str | None  # of its rows
    last_day: str | None
    undone: bool


class Page(NamedTuple, Generic[Item]):
    items: list[Item]  # the latest first
    next: int | None  # the `before` of the next page


def summaries(database: PathLike) -> list[Summary]:
    """By name. It opens no experiment, so it lists one that needs its author's code too."""
    with closing(Database(database, 60.0)) as opened, opened.transaction(write=False) as connection:
        return list(map(_summary, registry.overview(connection)))


def id_of(experiment: Experiment) -> str:
    return log_id(journal_of(experiment).log.created)


def find_decisions(
    experiment: Experiment,
    *,
    date: object = None,
    key: str | None = None,
    pending: bool = False,
    before: int | None = None,
    limit: int = 50,
) -> Page[list[Event]]:
    """Each as `decision_events` gives it, and with its batch's key.

    `date` is the day that a decision is for, or else that of its asking. `key` is any part of a key.
    """
    day = checked_date(date or None)
    part = checked_text(key, "key") if key else None
    limit = whole(limit, "limit", most=MOST_ON_PAGE)
    journal = journal_of(experiment)
    with journal.reading():
        last = min(journal.counts.asked, _last_id(before))
        found = list(islice(_matching(journal, last, day, part, pending), limit + 1))
    return Page(found[:limit], found[limit - 1][0].decision if len(found) > limit else None)


def find_imports(
    experiment: Experiment, *, date: object = None, key: str | None = None, before: int | None = None, limit: int = 50
) -> Page[ImportRecord]:
    """With those that were undone. `date` is an import's own day or lies among its rows'; `key` is in its source."""
    day = checked_date(date or None)
    limit = whole(limit, "limit", most=MOST_ON_PAGE)
    last_id = _last_id(before)
    journal = journal_of(experiment)
    found = []
    with journal.reading():
        index = ImportIndex(journal)
        active = index.active()
        for id, each in reversed(index.by_id().items()):
            [last] = journal.log.between(each.last, each.last)
            first_day, last_day = each.days if each.days and each.days[0] else ("", "")
            is_of_day = day is None or day == day_of(last.time) or first_day <= day <= last_day
            if id <= last_id and is_of_day and (key or "").casefold() in each.source.casefold():
                days = first_day or None, last_day or None
                found.append(ImportRecord(id, each.source, each.new, each.changed, last.time, *days, id not in active))
    return Page(found[:limit], found[limit - 1].id if len(found) > limit else None)


def _last_id(before: int | None) -> int:
    return 2**62 if before is None else whole(before, "before") - 1


def _summary(row: dict[str, Any]) -> Summary:
    definition = row["definition"]
    window = definition["window"]["length"] if "window" in definition else None
    features = as_features(definition.get("features"))
    pending = row["asked"] - row["told"] - row["expired"]
    if row["asked"]:
        state = "waiting" if pending and not window else "running"
    else:
        state = "imported" if row["has_history"] else "new"
    return Summary(
        name=row["name"],
        id=log_id(row["created"]),
        kind=(definition["scenario"]["kind"] or "own scenario") if "scenario" in definition else "actions",
        actions=len(definition["actions"]),
        features=list(features.names) if features else [],
        drift=definition.get("drift", False),
        window=window,
        asked=row["asked"],
        told=None if window else row["told"],
        pending=None if window else pending,
        expired=row["expired"],
        state=state,
        created=row["created"],
        changed=row["changed"],
    )


def _matching(journal: Journal, last: int, day: str | None, key: str | None, pending: bool) -> Iterator[list[Event]]:
    since = journal.open_since()
    for id, batch_key in _candidates(journal, last, day, key):
        found = DecisionEvents(journal.log.of_decision(id))
        ask = found.ask
        is_pending = not found.later and (since is None or ask.time > since)
        if (is_pending or not pending) and (day is None or day in (stated_days(ask) or [day_of(ask.time)])):
            yield [ask._replace(key=ask.key or batch_key), *found.later]


def _candidates(journal: Journal, last: int, day: str | None, key: str | None) -> Iterator[tuple[int, str | None]]:
    """Decisions, the latest first, with their batch's key if that is known. The database leaves out what it can."""
    if key:
        for ask in journal.log.asks_with_key(key, last):
            first = ask.decision or 0
            for id in reversed(range(first, min(first + ask.data.get("batch", 1), last + 1))):
                yield id, ask.key
    elif day:
        start, end = (datetime.fromisoformat(each).timestamp() for each in (day, shifted(day, 1)))
        for id in journal.log.decisions_near(day, start, end, last):
            yield id, None
    else:
        for id in range(last, 0, -1):
            yield id, None
