"""The part of `Experiment` that asks for decisions, and takes their answers."""

import time
from collections.abc import Iterable, Mapping
from typing import Any

from sidebandit.errors import ConflictError, InputError, NotFoundError, listing, number, whole
from sidebandit.learning.rounds.graphs import MOST_LINKS, Graph
from sidebandit.learning.state import State
from sidebandit.learning.status import Decision
from sidebandit.live import answers
from sidebandit.live.answers import DecisionEvents
from sidebandit.live.days import checked_date
from sidebandit.live.events import as_request, context_data, data_of, draw_data
from sidebandit.live.journal import Journal
from sidebandit.live.storage.log import Event
from sidebandit.messages import Message, about, mention
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback
from sidebandit.model.round import unanswered

MOST_AT_ONCE = 100_000
_MOST_LISTED = 100


class DecisionMethods:
    _journal: Journal

    def ask(
        self,
        available: Iterable[Name] | None = None,
        *,
        key: object = None,
        context: Any = None,
        feedback: Feedback | None = None,
        date: object = None,
    ) -> Decision:
        """Decide what to play next.

        Args:
            available: The actions to choose among; by default, all that are not retired.
            key: A key that was asked with before gets the same decision again: text, a number, a date, a UUID, or a
                tuple of those. With another context, feedback or date, it is refused.
            context: As in `Learner.ask`. It is stored with the decision.
            feedback: As in `Learner.ask`. It is stored too.
            date: The day that it is for, as a date or as text. An imported row of that day counts as the same round.
                By default, any date in the key.

        Returns:
            The decision's id and its action.
        """
        return self.ask_many(1, available, key=key, context=context, feedback=feedback, date=date)[0]

    def ask_many(
        self,
        count: int,
        available: Iterable[Name] | None = None,
        *,
        key: object = None,
        context: Any = None,
        feedback: Feedback | None = None,
        date: object = None,
    ) -> list[Decision]:
        """Decide a batch of plays, all or nothing.

        Args:
            count: How many; at most 100,000.
            available: As in `ask`.
            key: As in `ask`, for the whole batch.
            context: As in `ask`, for the whole batch.
            feedback: As in `ask`, for the whole batch.
            date: As in `ask`, for the whole batch.

        Returns:
            The decisions, in order.
        """
        count = whole(count, "count", 0, MOST_AT_ONCE)
        request = as_request(key)
        day = checked_date(date)
        journal = self._journal
        with journal.writing() as state:
            values = state.reader.values(context)
            graph = state.reader.graph(feedback)
            given = context_data(values, state.definition) | _graph_data(graph, count, state)
            if day:
                given["date"] = day
            earlier = journal.of_request(request, "ask", batch=count, most=count)
            if earlier:
                _check_is_repeat(earlier[0], given)
                return list(map(as_decision, earlier))

            mask = state.mask(available)
            if mask is not None:
                given = {"available": [state.actions[j] for j in mask.nonzero()[0]]} | given
            asks = []
            if count:
                journal.advance()
            for place in range(count):
                data = draw_data(state.decide(mask, values, graph), state) | given
                asks.append(journal.append("ask", journal.counts.asked + 1, data, None if place else request, count))
            return list(map(as_decision, asks))

    def tell(
        self,
        decision: int | None,
        readings: Any,
        *,
        played: Name | None = None,
        correct: bool = False,
        sigma: float | Mapping[Any, float] | None = None,
        date: object = None,
    ) -> Decision:
        """Answer a decision, whose context and feedback are on record. The same answer again counts once.

        With a window, a success may follow a 0, or another action's success. It counts even after the window.

        Args:
            decision: Its id. None means the only pending one or, with `correct`, the last.
            readings: As in `Learner.tell`.
            played: What was really played, if the decision was overruled.
            correct: Replace an earlier answer. Without it, a different answer is refused.
            sigma: As in `Learner.tell`. A correction keeps the earlier answer's, unless it gives its own.
            date: As in `ask`. It replaces the decision's date.

        Returns:
            The decision that was answered.
        """
        day = checked_date(date)
        with self._journal.writing():
            found = find_decision(self._journal, decision, correct)
            answers.tell(self._journal, found, readings, played, correct, sigma, day)
            return as_decision(found.ask)

    def withdraw(self, decision: int) -> Decision:
        """Take back a decision's answer. It then counts as expired, or as silent with a window, and may be told again.

        A retry changes nothing.

        Args:
            decision: Its id.

        Returns:
            The decision.
        """
        with self._journal.writing():
            found = find_decision(self._journal, decision, is_correction=True)
            answers.withdraw(self._journal, found)
            return as_decision(found.ask)

    def set_date(self, decision: int | None, date: object) -> Decision:
        """Give a decision its date, or another one, whether or not it has an answer.

        Args:
            decision: Its id. None means the only pending one.
            date: As in `ask`.

        Returns:
            The decision.
        """
        day = checked_date("" if date is None else date)
        with self._journal.writing():
            found = find_decision(self._journal, decision)
            answers.set_date(self._journal, found, day)
            return as_decision(found.ask)

    def expire(self, decision: int | None = None, *, older_than: float | None = None) -> list[Decision]:
        """Give up on pending decisions. An answer that comes after all still counts.

        With a window, it leaves out one decision that was never carried out, so that its silence does not count as 0.

        Args:
            decision: One decision's id; None means the only pending one.
            older_than: In place of that: all that were asked for more than so many seconds ago.

        Returns:
            The decisions that expired.
        """
        if decision is not None and older_than is not None:
            raise InputError(Message("Give a decision or `older_than`, not both."))
        if older_than is not None and number(older_than, "older_than") < 0:
            raise InputError(mention("older_than") + f" is {older_than!r}. Give the seconds as a number of 0 or more.")
        with self._journal.writing() as state:
            if state.late:
                return _expire_open(self._journal, decision, older_than)
            if older_than is None:
                found = find_decision(self._journal, decision)
                asks = [] if found.later else [found.ask]
            else:
                before = time.time() - number(older_than, "older_than")
                asks = self._journal.log.pending_asks(self._journal.counts.pending, before)
            for ask in asks:
                round_ = unanswered(state.names.position(ask.data["action"]))
                state.apply(round_)
                self._journal.append("expire", ask.decision, data_of(round_, state.definition))
            return list(map(as_decision, asks))


def as_decision(ask: Event) -> Decision:
    return Decision(ask.decision or 0, ask.data["action"])


def latest_pending(journal: Journal) -> list[Event]:
    asks = journal.log.pending_asks(min(journal.counts.pending, _MOST_LISTED))
    since = journal.open_since()
    return [ask for ask in asks if since is None or ask.time > since]


def find_decision(journal: Journal, decision: int | None, is_correction: bool = False) -> DecisionEvents:
    """By a user's id. None means the only pending decision or, for a correction, the last."""
    counts = journal.counts
    if isinstance(decision, Decision):
        decision = decision.id
    elif decision is None and is_correction and counts.asked and not counts.pending:
        decision = counts.asked
    elif decision is None:
        ids = [ask.decision for ask in latest_pending(journal)]
        if len(ids) != 1 or is_correction:
            found = f"The pending ones are: {listing(ids)}" if ids else "None is pending"
            raise InputError(f"Say which decision, by its id (the last was {counts.asked}). {found}.")
        decision = ids[0]
    if not counts.asked:
        raise NotFoundError("No decision has been asked for yet. Ask first.")
    try:
        checked = whole(decision, "The decision's id", most=counts.asked)
    except InputError as error:
        raise NotFoundError(error) from None
    return DecisionEvents(journal.of_decision(checked))


def _expire_open(journal: Journal, decision: int | None, older_than: float | None) -> list[Decision]:
    if older_than is not None:
        raise InputError(
            Message(
                "With a window, silence counts as 0 by itself, and to expire the silent decisions would leave only "
                "the successes. Leave out `older_than`."
            )
        )
    found = find_decision(journal, decision)
    if found.later:
        return []
    journal.advance()
    late = journal.state.late
    id = found.ask.decision or 0
    assert late
    if id < late.window.open.first:
        raise ConflictError(f"The window of decision {id} has passed, so it counts as 0, and can no longer expire.")
    late.expire(id)
    journal.append("expire", id, {"asked": found.ask.data["action"]})
    return [as_decision(found.ask)]


def _graph_data(graph: Graph | None, count: int, state: State) -> dict[str, Any]:
    if graph and count * len(graph.seen) > MOST_LINKS:
        raise InputError(
            f"Each of the {count:,} decisions would store {len(graph.seen):,} links; the limit is {MOST_LINKS:,} in "
            "all. Ask for fewer at a time."
        )
    return {"feedback": graph.edges(state.actions)} if graph else {}


def _check_is_repeat(earlier: Event, given: dict[str, Any]) -> None:
    if any(earlier.data.get(part) != given.get(part) for part in ("context", "feedback", "date")):
        fault = f'The key "{earlier.key}" was used with another context or feedback, or for another date.'
        raise ConflictError(about("key", f"{fault} Give each request its own key."))
