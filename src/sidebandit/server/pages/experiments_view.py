"""An experiment and its decisions in the page's words."""

import math
import re
from typing import Any, NamedTuple

from sidebandit.learning.definition import SCENARIOS, Definition
from sidebandit.live.events import graph_of
from sidebandit.live.export import name_text
from sidebandit.live.storage.log import Event
from sidebandit.model.feedback import matrix_of
from sidebandit.report.account import Account
from sidebandit.words import counted
from sidebandit.workflows.replay.cautions import doubts


class Wording(NamedTuple):
    title: str
    outcome: str
    ways: dict[str, str]  # to answer, by the API's field


WORDING = {
    "stock": Wording("How much to stock", "Units sold", {"outcome": "Some were left", "cut_off": "It sold out"}),
    "cap": Wording("A cap", "What the job needed", {"outcome": "The job finished", "cut_off": "The job hit its cap"}),
    "bid": Wording(
        "A bid",
        "Best rival's price",
        {"outcome": "A price was shown", "won": "Won, with no price shown", "lost": "Lost, with no price shown"},
    ),
    "reserve": Wording(
        "A reserve price",
        "Highest bid",
        {"outcome": "The highest bid was shown", "won": "Sold, with the highest bid hidden", "lost": "Did not sell"},
    ),
}


class DecisionView(NamedTuple):
    """All as text, which is empty for what there is not."""

    id: int
    action: str
    played: str
    context: str
    date: str
    standing: str  # of a decision with no answer
    shows: list[str]  # without a scenario, the actions that the play shows
    answer: str = ""
    way: str = "outcome"
    outcome: str = ""
    second: str = ""
    readings: dict[str, str] = {}  # noqa: RUF012 - never changed


def summary(definition: Definition) -> str:
    size, parts = len(definition.feedback), []
    if scenario := definition.scenario:
        kind, levels = getattr(scenario, "kind", ""), scenario.levels
        parts.append(f"{WORDING[kind].title}: {counted(size, 'level')}, {_text(min(levels))} to {_text(max(levels))}")
        given = {name.replace("_", " "): getattr(scenario, name, None) for name in SCENARIOS[kind][1]}
        if target := given.pop("cut off", None):
            parts.append(f"at most {100 * target:g}% cut off")
        parts += [f"{name} {_text(value)}" for name, value in given.items() if value]
    else:
        parts += [counted(size, "action"), f"{'lower' if definition.sense.minimize else 'higher'} is better"]
    if definition.features:
        parts.append(counted(len(definition.features.names), "feature"))
    if definition.drift:
        parts.append("with drift")
    return " · ".join([*parts, f"policy {definition.policy.name}"])


def for_page(account: Account, definition: Definition) -> Account:
    """A status with the doubts that the command line gives at creation, and without its options."""
    means, *others = account.sections
    text = [each.replace("; --json lists all", "; the link under Export lists all") for each in means.text]
    answer = [re.sub(r"drift=True \(--drift[^)]*\)", "“May drift”", each) for each in account.answer]
    answer += doubts(definition.scenario) if definition.scenario else []
    return account._replace(answer=answer, sections=[means._replace(text=text), *others])


def view_of(events: list[Event], definition: Definition, played: str | None = None) -> DecisionView:
    """From a decision's events. `played` is an action that the user is about to put on record."""
    ask, last = events[0].data, events[-1].data
    context = ", ".join(f"{name} {_text(value) or 'unknown'}" for name, value in ask.get("context", {}).items())
    level = last.get("played", ask["action"]) if played is None else played
    shows = [] if definition.scenario else _shown_by(level, ask, definition)
    text = _text if definition.scenario else str
    standing = {"ask": "Pending", "withdraw": "Withdrawn"}.get(events[-1].kind, "Expired")
    id = events[0].decision or 0
    view = DecisionView(id, text(ask["action"]), text(level), context, ask.get("date", ""), standing, shows)
    if "outcome" in last:
        return _with_outcome(view, last["outcome"], getattr(definition.scenario, "kind", ""))
    if "readings" in last:
        readings = {str(action): _text(value) for action, value in last["readings"]}
        answer = ", ".join(f"{action}: {value}" for action, value in readings.items())
        return view._replace(readings=readings, answer=answer or "Nothing was seen")
    return view


def _shown_by(action: Any, ask: dict[str, Any], definition: Definition) -> list[str]:
    feedback, names = definition.feedback, matrix_of(definition.feedback).names
    if graph := graph_of(ask, names):
        return [str(feedback.actions[seen]) for seen in graph.shows(names.position(action))]
    return list(map(str, feedback.sees(action)))


def _with_outcome(view: DecisionView, outcome: Any, kind: str) -> DecisionView:
    outcome, second = outcome if isinstance(outcome, list) else (outcome, 0.0)
    wording, second = WORDING[kind], _text(second) if second else ""
    if math.isfinite(outcome):
        view = view._replace(outcome=_text(outcome), answer=f"{wording.outcome}: {_text(outcome)}")
    else:
        way = "cut_off" if "cut_off" in wording.ways else "won" if (outcome > 0) == (kind == "reserve") else "lost"
        view = view._replace(way=way, answer=wording.ways[way])
    return view._replace(second=second, answer=f"{view.answer}; second bid: {second}") if second else view


def _text(value: Any) -> str:
    return name_text(value) or ""
