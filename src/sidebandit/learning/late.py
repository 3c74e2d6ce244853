"""Answers under a window: from a checked round to the open decisions, and on to the estimator once they mature."""

from __future__ import annotations

from typing import TYPE_CHECKING

from sidebandit.errors import ConflictError, InputError, whole
from sidebandit.estimation.delays.estimator import LateSuccesses
from sidebandit.estimation.delays.queue import NAMED, Context
from sidebandit.model.round import NO_ACTION, Round, as_history

if TYPE_CHECKING:
    from sidebandit.learning.state import State


class LateAnswers:
    """A decision is pending until it has any answer or matures. It is open to a success until it matures."""

    def __init__(self, state: State, estimator: LateSuccesses) -> None:
        self._state = state
        self.estimator = estimator
        self.window = estimator.window

    def add_decision(self, action: int, context: Context) -> None:
        self.window.add(action, context)
        self._count_matured()

    def advance(self, time: float) -> None:
        self.window.now = max(self.window.now, time)
        self._count_matured()

    def answer(self, round_: Round, id: int | None) -> None:
        """Take in an answer to this decision, or to any for the action that was played.

        A zero only ends the wait: were it to count at once, while successes take their time, the mean would be too low.
        """
        played = round_.played
        context = tuple(round_.features or ())
        queue = self.window.open
        is_open = id is not None and id >= queue.first
        if id is not None and is_open and queue.action(id) != played:
            self._reassign(id, played)
        successes = {seen: amount for seen, amount in dict(round_.readings).items() if amount}
        takers = []
        for seen, amount in successes.items():
            if seen in self.window.shown[played]:
                takers.append(self.window.add_success(played, context, seen, amount, id))
                if takers[-1] is None:
                    self._state.apply(as_history(round_._replace(readings={seen: amount})))
        ended = [self._end_wait(each) for each in (*takers, id)]
        if id is None and not any(ended) and None not in takers:
            self._end_wait(queue.untold(played, context))

    def expire(self, id: int) -> None:
        """Leave a decision out, so that its silence does not count as 0."""
        if id >= self.window.open.first:
            self._reassign(id, NO_ACTION)

    def tell(self, round_: Round, id: object, instead_of: int | None) -> None:
        """As `answer`, after the checks that an experiment makes against its log."""
        queue = self.window.open
        actions = self._state.actions
        played = round_.played
        if queue.end == 1 or not self._was_asked(played if instead_of is None else instead_of):
            raise InputError(
                f"Action {actions[played]!r} was never asked for, so this answers no decision. With a window, ask for "
                "every decision, or add whole rounds with observe."
            )
        if id is None:
            self.answer(round_, None if instead_of is None else self.pending_id(instead_of, round_))
            return
        checked = whole(id, "decision", most=queue.end - 1)
        if checked >= queue.first:
            asked = queue.action(checked)
            is_other = asked not in (played, instead_of, NO_ACTION) or (asked != played and checked in queue.successes)
            if is_other or queue.context(checked) != tuple(round_.features or ()):
                raise InputError(
                    f"Decision {checked:,} was for another action or context. Give learner.asked as it stood just "
                    "after that ask; if the decision was overruled, give instead_of too."
                )
            round_ = self._without_repeats(round_, checked)
        self.answer(round_, checked)

    def pending_id(self, action: int, round_: Round | None = None) -> int:
        """The latest pending decision for an action, in this round's context if there is one."""
        context = tuple(round_.features or ()) if round_ else None if self._state.definition.features else ()
        id = self.window.open.untold(action, context)
        if id is None:
            raise InputError(
                f"No play of action {self._state.actions[action]!r} is pending{' in this context' * bool(context)}. "
                "Name one that was asked for, whose window has not passed."
            )
        return id

    def _was_asked(self, action: int) -> bool:
        state = self._state
        return bool(state.pending[action] or state.view.evidence.plays[action] or state.plays()[action])

    def _without_repeats(self, round_: Round, id: int) -> Round:
        readings = dict(round_.readings)
        for seen, success in self.window.open.successes.get(id, {}).items():
            if success.mark == NAMED and readings.pop(seen, 0.0) not in (0.0, success.amount):
                raise ConflictError(
                    f"Decision {id:,} already has the success {success.amount:.12g}. Tell each decision's total once."
                )
        return round_._replace(readings=readings)

    def _reassign(self, id: int, action: int) -> None:
        self._end_wait(id)
        self.window.open.reassign(id, action)
        self._state.block.size[0] = 0

    def _end_wait(self, id: int | None) -> bool:
        """Whether the decision was still pending."""
        queue = self.window.open
        if id is None or id < queue.first or queue.is_told(id):
            return False
        self._state.pending[queue.action(id)] -= 1
        queue.mark_told(id)
        return True

    def _count_matured(self) -> None:
        state = self._state
        for round_, is_pending in self.window.matured():
            state.pending[round_.played] += not is_pending  # `apply` ends a pending play
            if round_.is_history:
                state.view.evidence.plays[round_.played] += 1
            state.apply(round_)
