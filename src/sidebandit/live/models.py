"""Stores a state's model, which may take megabytes, only now and then. In between, it follows from the log."""

import struct
from collections.abc import Iterable

from sidebandit.learning import snapshot
from sidebandit.learning.state import State
from sidebandit.live import checkpoints
from sidebandit.live.checkpoints import Checkpoint
from sidebandit.live.events import ANSWERS, round_of
from sidebandit.live.storage.log import Counts, Log

_MARK = b"sidebandit model"  # as long as the digest with which a bare snapshot begins
_HEADER = struct.Struct(f"<{len(_MARK)}s5q")


class Models:
    """A model is stored in a checkpoint, with some earlier ones: every so many events, and when a watch ends a block.

    The stored state begins with the counts at which the stored model stands.
    """

    def __init__(self, log: Log) -> None:
        self._log = log
        self._stored_at: Counts | None = None  # None if there is none, or if the one in memory does not follow from it
        self._unstored: list[Checkpoint] = []  # those that the one in memory then follows from

    def forget(self, earlier: Iterable[Checkpoint] = ()) -> None:
        """Call it when the state in memory is replaced, with the checkpoints that hold for the new one."""
        self._stored_at = None
        self._unstored = list(earlier)

    def checkpoints(self) -> list[Checkpoint]:
        """The latest first."""
        return checkpoints.from_bytes(self._log.checkpoints()) if self._stored_at else self._unstored

    def store(self, state: State, counts: Counts) -> bytes:
        """Store the model if it is due. Returns what goes before the snapshot."""
        if (
            self._stored_at is None
            or state.has_ended_block
            or counts.events - self._stored_at.events >= checkpoints.EVENTS_APART
        ):
            earlier = checkpoints.thinned(self.checkpoints(), counts.events)
            self._log.store_checkpoints(checkpoints.to_bytes([checkpoints.take(state, counts), *earlier]))
            self._stored_at = counts
            self._unstored = []
            state.has_ended_block = False
        return _HEADER.pack(_MARK, *self._stored_at)

    def catch_up(self, state: State, ours: Counts, stored_at: Counts | None, end: Counts) -> bool:
        """Bring the model from where it stands in memory to the end of the log. False if the stored one is unfit."""
        if stored_at is None:  # schema 1 had none, so its watch starts from here
            self.forget()
            state.watch_afresh()
            return not state.tracker
        if stored_at != self._stored_at:
            found = checkpoints.from_bytes(self._log.checkpoints())
            if not (found and snapshot.fill_model(state, found[0].model)):
                return False
            ours = self._stored_at = stored_at
        if state.watch:
            for _ in range(end.told - ours.told):  # none of them ended a block, or the model would have been stored
                state.watch.tick()
        else:
            for event in self._log.after(ours.events):
                if event.kind in ANSWERS:
                    state.track(round_of(event, state))
        return True


def split(content: bytes) -> tuple[Counts | None, bytes]:
    """Where the stored model stands, if there is one, and the bare snapshot."""
    if content[: len(_MARK)] != _MARK:
        return None, content
    return Counts(*_HEADER.unpack_from(content)[1:]), content[_HEADER.size :]
