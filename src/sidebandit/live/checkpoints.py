"""How an experiment's state is stored: a snapshot at every call, and now and then a checkpoint.

A snapshot lacks the model, which may take megabytes. It names the latest checkpoint, from which the model follows by
the log. Earlier checkpoints are kept so that a correction need not read the log from its start.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from sidebandit.learning import snapshot, upgrade
from sidebandit.learning.container import Container, split
from sidebandit.learning.state import State
from sidebandit.live.events import ANSWERS, apply_event, round_of
from sidebandit.live.storage.log import Log, LogCounts
from sidebandit.model.round import Round

EVENTS_APART = 500  # so no call has more than this many to catch up with
MOST_BYTES = 2**21  # of all but the latest, since they are written together


class Checkpoint(NamedTuple):
    """A whole state, as it stood at these counts."""

    counts: LogCounts
    content: bytes

    @classmethod
    def take(cls, state: State, counts: LogCounts) -> "Checkpoint":
        values, arrays = snapshot.take(state)
        return cls.of(Container(values | {"counts": counts}, arrays))

    @classmethod
    def of(cls, container: Container) -> "Checkpoint":
        return cls(LogCounts(*container.values["counts"]), container.to_bytes())

    def restore(self, state: State) -> bool:
        """False if it does not fit. The state is then of no use."""
        try:
            container = Container.from_bytes(self.content)
            snapshot.restore_model(state, container)
            return snapshot.restore(state, container)
        except (KeyError, ValueError):
            return False


class StateStore:
    """Stores one journal's state, and loads what others have stored."""

    def __init__(self, log: Log) -> None:
        self._log = log
        self._stored_at: LogCounts | None = None  # the stored checkpoint that the state in memory follows from, if any
        self._unstored: list[Checkpoint] = []  # otherwise, those that it follows from

    def reset(self, checkpoints: Iterable[Checkpoint] = ()) -> None:
        """Call it when the state in memory is replaced, with the checkpoints that hold for the new one."""
        self._stored_at = None
        self._unstored = list(checkpoints)

    def checkpoints(self) -> list[Checkpoint]:
        """The latest first, up to any that is damaged."""
        if self._stored_at is None:
            return self._unstored
        found = []
        with suppress(ValueError):
            for content in split(self._log.checkpoints()):
                found.append(Checkpoint(LogCounts(*Container.from_bytes(content).values["counts"]), content))
        return found

    def store(self, state: State, counts: LogCounts) -> None:
        estimator = state.estimator
        if self._stored_at is None or estimator.is_model_due or counts.events - self._stored_at.events >= EVENTS_APART:
            kept = [Checkpoint.take(state, counts), *_thinned(self.checkpoints(), counts.events)]
            self._log.store_checkpoints(b"".join(each.content for each in kept))
            self._stored_at = counts
            self._unstored = []
            estimator.is_model_due = False
        container = snapshot.take(state, with_model=False)
        container.values["checkpoint"] = self._stored_at
        self._log.store(counts, container.to_bytes())

    def load(self, state: State, content: bytes, start: LogCounts, end: LogCounts) -> bool:
        """Bring a state that stands at `start` up to the stored snapshot, which stands at `end`.

        False if that is damaged, or if another release stored it for another version of the policy or the model. The
        state is then of no use.
        """
        try:
            if upgrade.is_container(content):
                latest = Container.from_bytes(content)
                stored_at = LogCounts(*latest.values["checkpoint"])
                is_behind = stored_at != self._stored_at
                self._stored_at = stored_at
            else:
                latest, earlier = upgrade.stored_state(content, self._log.checkpoints, state.definition, end)
                is_behind = True
                self.reset(map(Checkpoint.of, earlier))
            if state.late:
                return self._play_on(state, start, is_behind) and snapshot.restore(state, latest)
            if not snapshot.restore(state, latest):
                return False
            if is_behind:
                start, checkpoint = self.checkpoints()[0]
                snapshot.restore_model(state, Container.from_bytes(checkpoint))
        except (LookupError, ValueError):
            return False
        state.catch_up(end.told - start.told, self._rounds_after(start, state))
        return True

    def _play_on(self, state: State, start: LogCounts, is_behind: bool) -> bool:
        """With a window, any event may let earlier decisions mature, so each is taken in whole."""
        if is_behind:
            checkpoint = self.checkpoints()[0]
            start = checkpoint.counts
            if not checkpoint.restore(state):
                return False
        for event in self._log.after(start.events):
            apply_event(state, event)
        return True

    def _rounds_after(self, start: LogCounts, state: State) -> Iterator[Round]:
        """No amendment lies among them, since each is stored with a checkpoint."""
        for event in self._log.after(start.events):
            if event.kind in ANSWERS:
                yield round_of(event, state)


def age_class(event: int, end: int) -> int:
    """Each class reaches twice as far back from the end of the log as the one before."""
    return ((end - event) // EVENTS_APART).bit_length()


def _thinned(earlier: list[Checkpoint], end: int) -> list[Checkpoint]:
    """The oldest of each age class, as far back as there is room. Both lists have the latest first."""
    kept = []
    room = MOST_BYTES
    for each in {age_class(each.counts.events, end): each for each in earlier}.values():
        room -= len(each.content)
        if room >= 0:
            kept.append(each)
    return kept
