"""A policy in memory: ask what to play, and tell what was seen."""

from __future__ import annotations

import threading
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import numpy as np

from sidebandit.errors import InputError, between, whole
from sidebandit.estimation.intervals import as_frame
from sidebandit.learning.answers import Outcome, paired_up
from sidebandit.learning.definition import define
from sidebandit.learning.snapshot import carry_over
from sidebandit.learning.state import Agent
from sidebandit.model.actions import Name
from sidebandit.model.feedback import Feedback
from sidebandit.model.matrix import Neighbours
from sidebandit.model.problem import Bounds
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

if TYPE_CHECKING:
    import pandas as pd

    from sidebandit.files.documents import PathLike

MOST_AT_ONCE = 10_000_000


class Learner:
    """Ask and tell. Threads may share one, and it pickles. A call that raises `InputError` changes nothing.

    `feedback` is a `Feedback`, and answers are then dicts of readings; or a scenario, and they are then outcomes.
    `bounds` is the range of any mean. With `minimize=True` the readings are costs.

    >>> learner = Learner(Feedback.full(["tea", "coffee"], sigma=0.1))
    >>> learner.tell(learner.ask(), {"tea": 0.2, "coffee": 0.9})
    >>> learner.ask()
    'coffee'
    """

    _agent: Agent
    _keys: set[str]
    _outcomes: Counter[Outcome]  # a scenario's answers, by which a level that is added later is judged
    _lock: threading.Lock

    def __init__(
        self,
        feedback: Feedback | Scenario,
        policy: str | Policy = "ids",
        horizon: int | None = None,
        bounds: Bounds | None = None,
        seed: int = 0,
        *,
        minimize: bool = False,
    ) -> None:
        self._begin(Agent(define(feedback, policy, horizon, bounds, seed, minimize)), set(), Counter())

    @property
    def actions(self) -> tuple[Name, ...]:
        """The names, those of retired actions too."""
        return self._agent.actions

    @property
    def best(self) -> Name | None:
        """The action with the best estimate; None until one has been read."""
        with self._lock:
            best = self._agent.estimates(0.95).best
            return self.actions[best] if best >= 0 else None

    @property
    def pending(self) -> int:
        """How many plays were asked for and are not yet told or expired."""
        return int(self._agent.view.pending.sum())

    def ask(self, available: Iterable[Name] | None = None) -> Name:
        """The action to play next, among the `available` ones if those are given."""
        with self._lock:
            agent = self._agent
            return agent.actions[agent.ask(None if available is None else agent.mask(available))]

    def ask_many(self, count: int, available: Iterable[Name] | None = None) -> list[Name]:
        """A batch of plays. Each allows for the answers that those before it will bring."""
        with self._lock:
            agent, count = self._agent, whole(count, "count", 0, MOST_AT_ONCE)
            mask = agent.mask(available)
            return [agent.actions[agent.ask(mask)] for _ in range(count)]

    def tell(self, action: Name, readings: Any, *, instead_of: Name | None = None, key: object = None) -> None:
        """Report a round: what was played, and any part of what it showed. Answers may come late and in any order.

        To overrule a decision, name it in `instead_of`; there is no need if it is the only one pending. An answer
        whose `key` was told before is ignored, so that a retry counts once.
        """
        with self._lock:
            agent = self._agent
            played, checked, outcome = agent.reader.read(action, readings)
            if key is not None and str(key) in self._keys:
                return
            if instead_of is None and played >= 0 and agent.player.pending[played] > 0:
                agent.player.pending[played] -= 1
                agent.player.record(played, checked)
            else:
                self._overrule(instead_of, played)
                agent.observe(played, checked, is_play=True)
            if outcome:
                self._outcomes[outcome] += 1
            if key is not None:
                self._keys.add(str(key))

    def expire(self, action: Name) -> None:
        """Give up on a pending play whose answer will never come."""
        with self._lock:
            self._agent.close(self._pending_position(action), -1)

    def observe(self, action: Name | None, readings: Any) -> None:
        """Add data that was never asked for, such as earlier history. It counts as no play and no round.

        In a scenario, `action` is the level that was in force, on the grid or not; None if nothing cut the outcome off.
        """
        self.observe_many([action], [readings])

    def observe_many(self, actions: Iterable[Name | None] | None, readings: Iterable[Any]) -> None:
        """As `observe`, for each pair. If one is refused, none is added."""
        played, answers = paired_up(actions, readings)
        with self._lock:
            checked = self._agent.reader.read_many(played, answers)
            for (position, values, outcome), times in checked:
                self._agent.observe(position, values, times)
                if outcome:
                    self._outcomes[outcome] += times

    def add_action(self, name: Name, sees: Neighbours = None, seen_by: Neighbours = None) -> None:
        """Add an action, or bring back a retired one. The evidence stays, and the policy starts afresh from it.

        `sees` (by default, itself) and `seen_by` map names to noise levels; lists will do if all noise is alike.
        A scenario needs neither, and judges the new level by the outcomes so far.
        """
        with self._lock:
            old = self._agent
            if (position := old.retired_position(name)) is not None and sees is None and seen_by is None:
                old.retired[position] = False
                old.restart(old.player.rng)
                return
            new = Agent(old.definition.with_action(name, sees, seen_by))
            for outcome, times in self._outcomes.items():
                new.observe(*new.reader.read(*outcome)[:2], times)
            if not new.definition.scenario:
                carry_over(old.view, new.view)
            new.retired[:-1], new.view.pending[:-1], new.view.clock[:] = old.retired, old.view.pending, old.view.clock
            new.view.evidence.plays[:-1] = old.view.evidence.plays
            new.restart(old.player.rng)
            self._agent = new

    def retire_action(self, name: Name) -> None:
        """Never ask for this action again. Its evidence stays, and late answers still count."""
        with self._lock:
            self._agent.retired[self._agent.check_retirement(name)] = True
            self._agent.restart(self._agent.player.rng)

    def estimates(self, confidence: float = 0.95) -> pd.DataFrame:
        """A row per action: `plays`, `mean`, `se`, `low`, `high`, `gap`, `gap_low`, `gap_high` and `retired`.

        The gap is to the best action. The intervals hold together, however often one looks.
        """
        with self._lock:
            agent = self._agent
            found = agent.estimates(between(confidence, "confidence", high=1))
            return as_frame(found, agent.definition, agent.view.evidence, agent.retired)

    def save(self, path: PathLike) -> None:
        """Write a JSON file, atomically: a crash leaves the old file or the new one."""
        from sidebandit.learning import saving

        with self._lock:
            saving.write(path, saving.snapshot(self._agent, self._keys, self._outcomes))

    @classmethod
    def load(cls, path: PathLike, *, policy: str | Policy | None = None, scenario: Scenario | None = None) -> Learner:
        """Go on from a saved file. A policy or a scenario of your own must be given again."""
        from sidebandit.learning import saving

        learner = cls.__new__(cls)
        learner._begin(*saving.read(path, policy, scenario))
        return learner

    def __getstate__(self) -> tuple[Any, ...]:
        from sidebandit.learning import saving

        with self._lock:
            return saving.snapshot(self._agent, self._keys, self._outcomes), *self._agent.definition.own_code()

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        from sidebandit.learning import saving

        self._begin(*saving.restore(*state))

    def __repr__(self) -> str:
        agent = self._agent
        return (
            f"<Learner: {agent.definition.policy.name}, {len(self.actions):,} actions, {agent.view.clock[0]:,} rounds>"
        )

    def _begin(self, agent: Agent, keys: set[str], outcomes: Counter[Outcome]) -> None:
        self._agent, self._keys, self._outcomes, self._lock = agent, keys, outcomes, threading.Lock()

    def _overrule(self, instead_of: Name | None, played: int) -> None:
        agent = self._agent
        if instead_of is not None:
            agent.close(self._pending_position(instead_of), played)
        elif self.pending == 1:
            agent.close(int(np.argmax(agent.view.pending)), played)
        else:
            agent.view.clock[0] += 1

    def _pending_position(self, action: Name) -> int:
        position = self._agent.position(action)
        if self._agent.view.pending[position] == 0:
            raise InputError(f"No play of action {action!r} is pending. Name one that was asked for and not yet told.")
        return position
