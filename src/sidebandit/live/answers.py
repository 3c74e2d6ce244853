"""What may happen to a decision after it was asked for. Call these inside a journal's `writing`."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from sidebandit.errors import ConflictError
from sidebandit.learning.state import State
from sidebandit.live.events import answer_of, content_of, data_of, graph_of
from sidebandit.live.imports.rows import told_row
from sidebandit.live.imports.standing import Imports
from sidebandit.live.imports.ties import Ties, searched_days
from sidebandit.live.journal import FILED, Journal
from sidebandit.live.storage.log import Event
from sidebandit.live.wording import answer_words
from sidebandit.model.actions import Name
from sidebandit.model.round import NO_ACTION, Round


class Record(NamedTuple):
    """A decision's events."""

    ask: Event  # with its latest date
    later: list[Event]  # without those that set the date

    @classmethod
    def of(cls, events: list[Event]) -> "Record":
        ask = events[0]
        for event in events:
            if event.kind == "date":
                ask = ask._replace(data=ask.data | event.data)
        return cls(ask, [event for event in events[1:] if event.kind != "date"])

    @property
    def answers(self) -> list[Event]:
        """The tell that stands, and then its corrections."""
        answers: list[Event] = []
        for event in self.later:
            answers = [*answers, event] if event.kind in ("tell", "correct") else []
        return answers

    def then(self, event: Event) -> "Record":
        return Record.of([self.ask, *self.later, event])


def tell(
    journal: Journal, record: Record, readings: Any, played: Name | None, correct: bool, sigma: Any, date: str | None
) -> None:
    earlier = record.answers
    round_ = _read(journal.state, record, readings, played, correct, sigma)
    data = data_of(round_, journal.state.definition)
    contents = [content_of(each.data) for each in earlier]
    dated = _with_date(journal, record, date)
    if not earlier:
        journal.state.apply(round_)
        _settle(journal, dated.then(journal.note("tell", record.ask.decision, data)))
    elif correct and contents[-1] != content_of(data):
        corrected = dated.then(journal.note("correct", record.ask.decision, data))
        _settle(journal, corrected, amended=[earlier[0].number], is_loosened=dated != record)
    elif content_of(data) not in contents:
        noise = ", with other noise" if answer_of(data) == answer_of(earlier[-1].data) else ""
        words = answer_words(earlier[-1].data, journal.state.definition)
        raise ConflictError(
            f"Decision {record.ask.decision} already has the answer {words:.200}{noise}. "
            "To replace it, tell it as a correction: correct=True, or --correct."
        )
    elif dated != record:
        _settle(journal, dated, is_loosened=True)


def withdraw(journal: Journal, record: Record) -> None:
    if not record.later:
        raise ConflictError(f"Decision {record.ask.decision} has no answer to withdraw. If none will come, expire it.")
    if record.answers:
        withdrawn = record.then(journal.note("withdraw", record.ask.decision, {}))
        _settle(journal, withdrawn, amended=[record.answers[0].number], is_loosened=True)


def set_date(journal: Journal, record: Record, date: str | None) -> None:
    dated = _with_date(journal, record, date)
    if dated != record:
        _settle(journal, dated, is_loosened=True)


def _with_date(journal: Journal, record: Record, date: str | None) -> Record:
    if date in (None, record.ask.data.get("date")):
        return record
    return record.then(journal.note("date", record.ask.decision, {"date": date}))


def _read(state: State, record: Record, readings: Any, played: Name | None, correct: bool, sigma: Any) -> Round:
    ask = record.ask.data
    corrected = record.answers[-1].data if correct and record.answers else {}
    if played is None:
        played = corrected.get("played", ask["action"])
    keeps_noise = "shows" in corrected and str(played) == str(corrected["played"])
    round_ = state.reader.read_on(graph_of(corrected if keeps_noise else ask, state.names), played, readings, sigma)
    asked = NO_ACTION if record.later else state.names.position(ask["action"])
    return state.reader.in_context(round_._replace(asked=asked), ask.get("context"))


def _settle(journal: Journal, record: Record, amended: Sequence[int] = (), is_loosened: bool = False) -> None:
    """Tie the decision to its day's imported row, and gather the evidence again if the past has changed.

    A tie that it has holds, unless it `is_loosened`.
    """
    changes = _changed_ties(Imports(journal), record, is_loosened) if journal.filed() else {}
    if changes:
        journal.note("tie", FILED, {"rows": list(changes.items())})
    if changes and journal.state.definition.drift:  # an inserted row counts before its own event
        journal.amend()
    elif changes or amended:
        journal.amend(min([*changes, *amended]))


def _changed_ties(imports: Imports, record: Record, is_loosened: bool) -> dict[int, int | None]:
    others = {row: decision for row, decision in imports.ties.items() if decision != record.ask.decision}
    ours = imports.ties.keys() - others.keys()
    if ours and not is_loosened:
        return {}
    found = _rows_for(imports, record, others) if record.answers else set()
    return dict.fromkeys(ours - found) | dict.fromkeys(found - ours, record.ask.decision)


def _rows_for(imports: Imports, record: Record, taken: dict[int, int]) -> set[int]:
    told = told_row(record.ask, record.answers[0]._replace(data=record.answers[-1].data))
    assert told.asking
    days = searched_days(told.asking)

    def meets(span: Sequence[str], days: Sequence[str]) -> bool:
        return bool(span) and any(span[0] <= day <= span[1] for day in days)

    standing = imports.labelled()
    if not any(
        meets(each.days, days) if each.first > record.ask.number else meets(each.whole_days, told.asking.days)
        for each in standing
    ):
        return set()
    ties = Ties(imports.rows_of([each for each in standing if meets(each.days, days)]), [told], taken)
    ties.refuse_doubts()
    return ties.decisions.keys() - taken.keys()
