"""Holds a simulation's answers back until their delay has passed."""

from collections import defaultdict

import numpy as np
from numpy.random import SeedSequence

from sidebandit.environments.world import Episode, Lateness
from sidebandit.errors import InputError
from sidebandit.learning.state import State
from sidebandit.model.round import Round

_AT_ONCE = Lateness(lambda action, rng: 0, is_named=True)


class Post:
    def __init__(self, episode: Episode, state: State) -> None:
        self._state = state
        self._lateness = episode.world.lateness or _AT_ONCE
        self._rng = np.random.default_rng(SeedSequence(episode.seed, spawn_key=(episode.run, 2)))
        self._due: defaultdict[int, list[tuple[Round, int]]] = defaultdict(list)  # by round: answers, and whose

    def send(self, answer: Round, t: int) -> None:
        """Take round t's answer, and tell all that are due in that round."""
        late = self._state.late
        readings = answer.readings
        if late:
            for seen, amount in dict(readings).items():
                if amount < 0:
                    raise InputError(f"A reading in round {t:,} is {amount:g}. With a window, give none below 0.")
                if amount:
                    self._hold(answer._replace(readings={seen: amount}), t, self._lateness.draw(seen, self._rng))
        else:
            is_silent = isinstance(readings, dict) and not any(readings.values())
            self._hold(answer, t, 0 if is_silent else self._lateness.draw(answer.played, self._rng))
        for round_, id in self._due.pop(t, ()):
            if late:
                late.answer(round_, id if self._lateness.is_named else None)
            else:
                self._state.apply(round_)

    def _hold(self, answer: Round, t: int, delay: int) -> None:
        self._due[t + delay].append((answer, t))
