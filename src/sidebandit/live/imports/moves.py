"""Whether imported history clearly moved. It is judged in the order of its dates, however it was imported."""

from sidebandit.learning.definition import Definition
from sidebandit.learning.state import State
from sidebandit.live.events import read_rounds
from sidebandit.live.imports.rows import Row
from sidebandit.live.imports.standing import Imports


def day_of_move(definition: Definition, history: list[Row]) -> str | None:
    """With drift a move is followed, and with features their model looks for one."""
    rows = sorted((row for row in history if row.date), key=lambda row: (row.date, row.group or ""))
    if definition.is_tracked or not rows:
        return None
    state = State(definition)
    assert state.watch
    for round_ in read_rounds((row.answer for row in rows), state.reader):
        state.watch.tick()
        state.apply(round_)
    since = state.watch.rounds_since_move()
    return None if since is None else rows[-since].day


def note_on_move(imports: Imports, definition: Definition) -> str | None:
    standing = imports.labelled()
    if not standing or definition.is_tracked:
        return None
    day = standing[-1].moved if standing[-1].is_watched else day_of_move(definition, imports.rows_of(standing))
    return day and (
        f"The imported data have clearly moved, roughly on {day}. The estimates mix the rounds before and since, so "
        "the best action may be another by now, and nothing is settled. Start again with drift=True (--drift on the "
        "command line), which learns how fast to forget."
    )
