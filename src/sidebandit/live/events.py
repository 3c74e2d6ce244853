"""What the events of a log mean. Their data are plain JSON, with actions by name.

An answer is `played`, with `readings` (name and value pairs) or `outcome`. With features it has `context`, a value
by name. Where the graph or the noise was not the usual, it has `shows`: a name and a noise level for all that the play
was to show. The data by kind:

    create, add, policy, prices: `definition`, as it stands after the event; add also has `action`, and prices the
        `earlier` ones
    rename: `name`, and the `earlier` one
    ask: `action`, and `available` if the choice was limited; `date`; `context`; `feedback` (played, seen, noise) if
        the round had its own; with `explore`, `chance`, and `proposed` if the policy chose another action
    tell: an answer, and `asked` unless the decision had expired
    correct: an answer
    convert: with a window, the answer after a later success, and `new`: the actions whose successes those are
    withdraw: nothing; the decision's answer does not count, as if it had expired
    date: `date`, the day that the decision is for
    observe: an answer, and `row` (what it is known by) if it was imported
    insert: as observe, but it counts just `before` an earlier event
    revise: an answer and `row`, which replace those of the observe or insert event number `of`
    tie: `rows`, pairs of an imported row's event and the decision that it duplicates, or null for none
    undo: `first` and `last`, the events of an import that no longer count
    stage: `first` and `last`, the numbers just before it, which are set aside for a long import's events
    commit: the same two, once those events are all there. Until then, nobody sees them
    expire: `asked`
    retire, restore: `action`

The first of a batch with a key also has `batch`, the batch's size. The last event of an import also has
`import`, the fields of `imports.summaries.ImportSummary`.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.learning.definition import Definition
from sidebandit.learning.exploring import Draw
from sidebandit.learning.late import LateAnswers
from sidebandit.learning.rounds.answers import Reader
from sidebandit.learning.rounds.graphs import Graph, from_edges
from sidebandit.learning.state import State
from sidebandit.live.amendments import AMENDMENTS
from sidebandit.live.storage.log import Event, LogCounts
from sidebandit.messages import about
from sidebandit.model.actions import Actions, Name
from sidebandit.model.keys import key_text
from sidebandit.model.round import NO_ACTION, Round, as_history, unanswered
from sidebandit.scenarios.scenario import outcome_words

LONGEST_TEXT = 200  # of an experiment's name or a request's key
_MOST_KNOWN = 5_000  # rounds, each with a payoff for every level
_NUMBER = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?")
_WORDS = {"": None, "nan": None, "true": 1.0, "false": 0.0}
ANSWERS = frozenset({"tell", "observe"})  # the rounds that were played
# At these the policy starts afresh from the evidence, so what it did before them need not be played again.
RESTARTS = AMENDMENTS | {"create", "add", "retire", "restore", "policy", "prices", "commit"}
KINDS = RESTARTS | ANSWERS | {"ask", "expire", "date", "convert", "rename", "stage"}
TIMED = frozenset({"ask", "tell", "convert", "expire"})  # before each, the decisions whose window has passed mature


def data_of(round_: Round, definition: Definition) -> dict[str, Any]:
    """Equal rounds have equal data."""
    actions = definition.feedback.actions
    data: dict[str, Any] = {}
    if round_.outcome:
        data = {"played": round_.outcome.level, "outcome": np.asarray(round_.outcome.value).tolist()}
    elif round_.played != NO_ACTION:
        readings = [[actions[j], float(round_.readings[j])] for j in sorted(round_.readings)]
        data = {"played": actions[round_.played], "readings": readings}
    if round_.shows is not None:
        data["shows"] = [[actions[j], sigma] for j, sigma in sorted(round_.shows.items())]
    if round_.features is not None:
        data |= context_data(round_.features, definition)
    return data if round_.asked == NO_ACTION else data | {"asked": actions[round_.asked]}


def round_of(event: Event, state: State) -> Round:
    asked = state.names.position(event.data["asked"]) if "asked" in event.data else NO_ACTION
    if event.kind == "expire":
        return unanswered(asked)
    return read_answer(event.data, state.reader)._replace(asked=asked, is_history=event.kind == "observe")


def read_answer(data: dict[str, Any], reader: Reader) -> Round:
    round_ = reader.read_on(graph_of(data, reader.names), *answer_of(data))
    return reader.in_context(round_, data.get("context"))


def read_rounds(answers: Iterable[dict[str, Any]], reader: Reader) -> Iterator[Round]:
    return map(history_reader(reader), answers)


def history_reader(reader: Reader) -> Callable[[dict[str, Any]], Round]:
    """Reads answers as history. Outcomes repeat, and to read one costs more than to learn from it."""
    known: dict[tuple[float, float], Round] = {}

    def read(answer: dict[str, Any]) -> Round:
        if not isinstance(answer.get("outcome"), float) or "context" in answer or len(known) >= _MOST_KNOWN:
            return as_history(read_answer(answer, reader))
        key = answer["played"], answer["outcome"]
        if key not in known:
            known[key] = as_history(read_answer(answer, reader))
        return known[key]

    return read


def context_data(values: list[Any] | None, definition: Definition) -> dict[str, Any]:
    features = definition.features
    return {"context": dict(zip(features.names, values, strict=True))} if features and values else {}


def feature_value(text: str) -> float | str | None:
    """From a table, a form or a command line. What looks like a number is one, unless it is in double quotes."""
    if len(text) > 1 and text[0] == text[-1] == '"':
        return text[1:-1]
    return float(text) if _NUMBER.fullmatch(text) else _WORDS.get(text.lower(), text)


def draw_data(drawn: Draw, state: State) -> dict[str, Any]:
    data: dict[str, Any] = {"action": state.actions[drawn.action]}
    if state.definition.explore:
        data["chance"] = float(drawn.chance)
    return data if drawn.proposed == drawn.action else data | {"proposed": state.actions[drawn.proposed]}


def graph_of(data: dict[str, Any], names: Actions) -> Graph | None:
    """A decision's own graph, or the part of it that an answer holds."""
    if "shows" in data:
        return from_edges([[data["played"], *each] for each in data["shows"]], names)
    return from_edges(data["feedback"], names) if "feedback" in data else None


def content_of(data: dict[str, Any]) -> tuple[Any, ...]:
    """Equal for two answers to one decision that say the same."""
    return *answer_of(data), data.get("shows")


def answer_of(data: dict[str, Any]) -> tuple[Name, Any]:
    return data["played"], data["outcome"] if "outcome" in data else dict(data["readings"])


def answer_words(answer: dict[str, Any], definition: Definition) -> str:
    """An event's answer, as a user would say it."""
    if definition.scenario:
        return outcome_words(definition.scenario, answer["outcome"], answer["played"])
    readings = listing((f"{name}={value:.12g}" for name, value in answer["readings"]), 3)
    return f"{answer['played']} ({readings or 'nothing seen'})"


def counts_after(counts: LogCounts, event: Event) -> LogCounts:
    _, defined_at, asked, told, expired = counts
    if event.kind == "ask":
        asked += 1
    elif event.kind == "expire":
        expired += 1
    elif event.kind == "withdraw":
        told -= 1
        expired += 1
    elif event.kind in ("tell", "withdrawn"):
        told += 1
        if "asked" not in event.data:  # it came after all
            expired -= 1
    if "definition" in event.data or event.kind == "rename":
        defined_at = event.number
    return LogCounts(event.number, defined_at, asked, told, expired)


def absent_from(log: list[Event]) -> int:
    """How many events were taken out of it. An import that was staged and never committed left only unused numbers."""
    committed = [event.data for event in log if event.kind == "commit"]
    unused = [event.data for event in log if event.kind == "stage" and event.data not in committed]
    return log[-1].number - len(log) - sum(int(span["last"] - span["first"] + 1) for span in unused)


def log_id(created: float) -> str:
    """An experiment is told from others by the millisecond of its creation, which every export shows."""
    return str(round(created * 1000))


def as_request(key: object) -> str | None:
    return None if key is None else checked_text(key_text(key), "key")


def checked_text(text: object, field: str) -> str:
    if isinstance(text, str) and 0 < len(text) <= LONGEST_TEXT and text.isprintable():
        return text
    raise InputError(
        about(field, f"The {field} is {text!r:.60}. Give text of 1 to {LONGEST_TEXT} printable characters.")
    )


def apply_event(state: State, event: Event) -> None:
    """Take in an event, for a policy that will start afresh."""
    if state.late and event.kind in TIMED:
        _apply_timed(state, state.late, event)
    elif event.kind in ("tell", "observe", "expire"):
        state.apply(round_of(event, state))
    elif event.kind == "withdrawn" and "asked" in event.data and not state.late:  # with a window, it is silence
        state.apply(unanswered(state.names.position(event.data["asked"])))
    elif event.kind == "ask":
        state.count_decision(state.names.position(event.data["action"]))
    elif event.kind in ("retire", "restore"):
        state.retired[state.names.position(event.data["action"])] = event.kind == "retire"


def _apply_timed(state: State, late: LateAnswers, event: Event) -> None:
    data = event.data
    late.advance(event.time)
    if event.kind == "ask":
        context = state.reader.values(data.get("context")) or ()
        state.count_decision(state.names.position(data["action"]), tuple(context))
    elif event.kind == "expire":
        late.expire(event.decision or 0)
    else:
        readings = [pair for pair in data["readings"] if event.kind == "tell" or pair[0] in data["new"]]
        late.answer(read_answer(data | {"readings": readings}, state.reader), event.decision)
