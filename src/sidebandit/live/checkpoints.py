"""States as they stood at earlier events, so that a correction need not read the log from its start."""

import io
import struct
from typing import NamedTuple

from sidebandit.learning import snapshot
from sidebandit.learning.state import State
from sidebandit.live.storage.log import Counts

EVENTS_APART = 500  # so no call has more than this many to catch up with
MOST_BYTES = 2**21  # of all but the latest, since they are written together
_HEADER = struct.Struct("<7q")


class Checkpoint(NamedTuple):
    counts: Counts
    snapshot: bytes
    model: bytes

    def fill(self, state: State) -> bool:
        """False if another release took it, or it is damaged. The state is then of no use."""
        return snapshot.fill_from_bytes(state, self.snapshot) and snapshot.fill_model(state, self.model)


def take(state: State, counts: Counts) -> Checkpoint:
    return Checkpoint(counts, snapshot.to_bytes(state), snapshot.model_to_bytes(state))


def age_class(event: int, end: int) -> int:
    """Each class reaches twice as far back from the end of the log as the one before."""
    return ((end - event) // EVENTS_APART).bit_length()


def thinned(earlier: list[Checkpoint], end: int) -> list[Checkpoint]:
    """The oldest of each age class, as far back as there is room. Both lists have the latest first."""
    kept = []
    room = MOST_BYTES
    for each in {age_class(each.counts.events, end): each for each in earlier}.values():
        room = room - len(each.snapshot) - len(each.model)
        if room >= 0:
            kept.append(each)
    return kept


def to_bytes(checkpoints: list[Checkpoint]) -> bytes:
    return b"".join(_HEADER.pack(*counts, len(first), len(last)) + first + last for counts, first, last in checkpoints)


def from_bytes(content: bytes) -> list[Checkpoint]:
    """Up to the first that is not whole."""
    stream = io.BytesIO(content)
    found = []
    while len(header := stream.read(_HEADER.size)) == _HEADER.size:
        *counts, first, last = _HEADER.unpack(header)
        if min(first, last) <= 0 or stream.tell() + first + last > len(content):
            break
        found.append(Checkpoint(Counts(*counts), stream.read(first), stream.read(last)))
    return found
