"""How the API and the pages name the fields in a message."""

import json
from collections.abc import Mapping
from contextvars import ContextVar
from functools import partial

from fastapi import Request

from sidebandit.messages import Front, Mention
from sidebandit.planning.options import OPTIONS
from sidebandit.workflows.planning.options import advised_value


def page_front(labels: Mapping[str, str], choices: Mapping[str, Mapping[str, str]] | None = None) -> Front:
    """`choices` has the words for a field's values. A field without a label goes by its name."""
    return Front("page", partial(_as_label, labels, choices or {}))


def front_of(request: Request) -> Front:
    """The pages' scripts call the API too, and say so in a header."""
    path = request.scope["path"]
    if path.startswith("/api/") and request.headers.get("sidebandit-front") != "page":
        return API
    return ORDERS_PAGE if path.startswith("/api/shops") else PAGE


def _as_field(field: Mention) -> str:
    if field.value is None:
        return f"`{field.name}`"
    return f"`{field.name}={json.dumps(advised_value(field), ensure_ascii=False)}`"


def _as_label(labels: Mapping[str, str], choices: Mapping[str, Mapping[str, str]], field: Mention) -> str:
    label = labels.get(field.name, field.name.replace("_", " ").capitalize())
    if field.value is None or field.value is True:
        return f"“{label}”"
    return f"“{label}” to {_in_words(field.value, choices.get(field.name, {}))}"


def _in_words(value: object, choices: Mapping[str, str]) -> str:
    if isinstance(value, Mapping):
        return " and ".join(f"“{title}” with {_in_words(cells, choices)}" for title, cells in value.items())
    if isinstance(value, list | tuple):
        return " and ".join(_in_words(each, choices) for each in value)
    if isinstance(value, str):
        return f"“{choices.get(value, value)}”" if value else "no value"
    return str(value)


API = Front("api", _as_field)
EXPERIMENT_LABELS = {  # of the form for an import, and of those that a note may name
    "column": "Column of outcomes",
    "stocked": "Column of levels",
    "won": "Column of wins or sales",
    "second": "Column of second bids",
    "played": "Column of the action played",
    "by": "Columns of groups",
    "date_column": "Column of dates",
    "date_order": "Order of dates",
    "decimal": "Decimal mark",
    "sheet": "Excel sheet",
    "drift": "May drift",
}
PAGE = page_front(EXPERIMENT_LABELS)
EVALUATION_LABELS = EXPERIMENT_LABELS | {
    "reward": "Column of rewards",
    "propensity": "Column of propensities",
    "action": "Always play",
    "column": "Column of the rule's actions",
    "probabilities": "Columns of probabilities begin with",
    "rule": "Table of cases",
    "skip_unavailable": "Leave out rounds without the action",
}
ORDER_LABELS = {name: option.label for name, option in OPTIONS.items()} | {"future": "Coming days"}
ORDERS_PAGE = page_front(ORDER_LABELS, {name: option.choices for name, option in OPTIONS.items()})
current_front = ContextVar("current_front", default=API)  # of the request in progress
