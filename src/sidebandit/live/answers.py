"""A decision's answer: told, corrected, dated or withdrawn. Call these inside a journal's `writing`."""

from collections.abc import Sequence
from typing import Any

from sidebandit.errors import ConflictError
from sidebandit.learning.state import State
from sidebandit.live.amendments import Amendments
from sidebandit.live.events import answer_of, answer_words, apply_event, content_of, data_of, graph_of
from sidebandit.live.imports.duplicates import Duplicates, searched_days
from sidebandit.live.imports.rows import told_row
from sidebandit.live.imports.summaries import ImportIndex
from sidebandit.live.journal import Journal
from sidebandit.live.storage.log import OF_IMPORTS, Event
from sidebandit.messages import Message
from sidebandit.model.actions import Name
from sidebandit.model.round import NO_ACTION, Round


class DecisionEvents:
    """One decision's part of the log.

    Attributes:
        ask: With its latest date.
        answer: The tell that counts, with its latest correction; None if there is none.
        later: The events after the ask as they were logged, without those that set the date.
    """

    def __init__(self, events: list[Event]) -> None:
        self._events = events
        self.ask, *amended = Amendments(events).current(events)
        self.answer = next((event for event in amended if event.kind == "tell"), None)
        self.later = [event for event in events[1:] if event.kind != "date"]

    def then(self, event: Event) -> "DecisionEvents":
        return DecisionEvents([*self._events, event])

    def was_told(self, data: dict[str, Any]) -> bool:
        """Whether this is the answer that counts, or one that it has corrected."""
        told = [event for event in self.later if self.answer and event.number >= self.answer.number]
        return content_of(data) in [content_of(event.data) for event in told]


def tell(
    journal: Journal,
    decision: DecisionEvents,
    readings: Any,
    played: Name | None,
    correct: bool,
    sigma: Any,
    date: str | None,
) -> None:
    state = journal.state
    earlier = decision.answer
    round_ = _read(state, decision, readings, played, correct, sigma)
    data = data_of(round_, state.definition)
    dated = _with_date(journal, decision, date)
    is_redated = dated is not decision
    later = _later_successes(earlier.data, data) if state.late and earlier and not correct else None
    if earlier is None:
        journal.advance()
        if state.late:
            state.late.answer(round_, decision.ask.decision)
        else:
            state.apply(round_)
        _reconcile(journal, dated, journal.append("tell", decision.ask.decision, data))
    elif later is not None:
        if later["new"]:
            journal.advance()
            apply_event(state, journal.append("convert", decision.ask.decision, later))
        if is_redated:
            _reconcile(journal, dated, match_afresh=True)
    elif correct and content_of(earlier.data) != content_of(data):
        correction = journal.append("correct", decision.ask.decision, data)
        _reconcile(journal, dated, correction, amended=[earlier.number], match_afresh=is_redated)
    elif not decision.was_told(data):
        raise ConflictError(
            Message(
                "Decision {id} already has the answer {words:.200}{noise}. To replace it, set `correct=True`.",
                id=decision.ask.decision,
                words=answer_words(earlier.data, state.definition),
                noise=", with other noise" if answer_of(data) == answer_of(earlier.data) else "",
            )
        )
    elif is_redated:
        _reconcile(journal, dated, match_afresh=True)


def withdraw(journal: Journal, decision: DecisionEvents) -> None:
    id = decision.ask.decision
    if not decision.later:
        raise ConflictError(f"Decision {id} has no answer to withdraw. If none will come, expire it.")
    if decision.answer:
        withdrawal = journal.append("withdraw", id, {})
        _reconcile(journal, decision, withdrawal, amended=[decision.answer.number], match_afresh=True)


def set_date(journal: Journal, decision: DecisionEvents, date: str | None) -> None:
    dated = _with_date(journal, decision, date)
    if dated is not decision:
        _reconcile(journal, dated, match_afresh=True)


def _later_successes(earlier: dict[str, Any], told: dict[str, Any]) -> dict[str, Any] | None:
    """With a window, a success may follow a 0 or another action's success. None if the two answers conflict."""
    known = dict(earlier["readings"])
    new = {seen: amount for seen, amount in told["readings"] if amount and amount != known.get(seen)}
    is_denial = any(known.values()) and not any(amount for _, amount in told["readings"])
    if told["played"] != earlier["played"] or is_denial or any(map(known.get, new)):
        return None
    return told | {"readings": [list(pair) for pair in (known | new).items()], "new": list(new)}


def _with_date(journal: Journal, decision: DecisionEvents, date: str | None) -> DecisionEvents:
    if date in (None, decision.ask.data.get("date")):
        return decision
    return decision.then(journal.append("date", decision.ask.decision, {"date": date}))


def _read(
    state: State, decision: DecisionEvents, readings: Any, played: Name | None, correct: bool, sigma: Any
) -> Round:
    ask = decision.ask.data
    corrected = decision.answer.data if (correct or state.late) and decision.answer else {}
    if played is None:
        played = corrected.get("played", ask["action"])
    keeps_noise = "shows" in corrected and str(played) == str(corrected["played"])
    graph = graph_of(corrected if keeps_noise else ask, state.names)
    round_ = state.reader.with_silence(state.reader.read_on(graph, played, readings, sigma))
    asked = NO_ACTION if decision.later else state.names.position(ask["action"])
    return state.reader.in_context(round_._replace(asked=asked), ask.get("context"))


def _reconcile(
    journal: Journal,
    decision: DecisionEvents,
    latest: Event | None = None,
    amended: Sequence[int] = (),
    match_afresh: bool = False,
) -> None:
    """Find the imported row that duplicates the decision, and gather the evidence again if the past has changed.

    `latest` was just logged for the decision, and amends the events `amended`. A duplicate that was found earlier is
    kept, unless we `match_afresh`.
    """
    changes = {}
    if journal.import_events():
        changes = _changed_duplicates(ImportIndex(journal), decision.then(latest) if latest else decision, match_afresh)
    if changes:
        journal.append("tie", OF_IMPORTS, {"rows": list(changes.items())})
    if changes and journal.state.definition.drift:  # an inserted row counts before its own event
        journal.amend()
    elif changes or amended:
        journal.amend(min([*changes, *amended]))


def _changed_duplicates(imports: ImportIndex, decision: DecisionEvents, match_afresh: bool) -> dict[int, int | None]:
    id = decision.ask.decision
    others = {row: other for row, other in imports.duplicates.items() if other != id}
    ours = imports.duplicates.keys() - others.keys()
    if ours and not match_afresh:
        return {}
    found = _duplicates_of(imports, decision.ask, decision.answer, others) if decision.answer else set()
    return dict.fromkeys(ours - found) | dict.fromkeys(found - ours, id)


def _duplicates_of(imports: ImportIndex, ask: Event, answer: Event, taken: dict[int, int]) -> set[int]:
    told = told_row(ask, answer)
    assert told.asked
    days = searched_days(told.asked)
    labelled = imports.labelled()
    later = [each for each in labelled if each.first > ask.number and _spans(each.days, days)]
    earlier = [each for each in labelled if each.first <= ask.number and _spans(each.whole_days, told.asked.days)]
    if not later and not earlier:
        return set()
    duplicates = Duplicates(imports.rows_of([each for each in labelled if _spans(each.days, days)]), [told], taken)
    duplicates.refuse_ambiguous()
    return duplicates.decisions.keys() - taken.keys()


def _spans(span: Sequence[str], days: Sequence[str]) -> bool:
    return bool(span) and any(span[0] <= day <= span[1] for day in days)
