"""A shop's stock and options, as they are stored."""

import json
from collections.abc import Mapping
from datetime import timedelta
from typing import Any

import numpy as np

from sidebandit.errors import InputError, shown
from sidebandit.planning import supply
from sidebandit.planning.arguments import from_arguments
from sidebandit.planning.options import DEFAULTS, OPTIONS, PlanOptions, Scope
from sidebandit.planning.ordering import PRICES, Ordering
from sidebandit.planning.reader import SalesReader
from sidebandit.scenarios import Stock


def stock_as_data(stock: Stock) -> dict[str, Any]:
    Ordering(stock, has_holding=True)  # refuses what is no stock
    return {
        "levels": [float(level) for level in stock.levels] or None,
        **{role: getattr(stock, role) for role in PRICES},
        "step": stock.step if stock.has_step else None,
        "service_level": stock.service_level,
    }


def with_options(options: PlanOptions, changes: Mapping[str, Any]) -> PlanOptions:
    """The changes are arguments of `Planner`, or say how a file is written. None clears one."""
    of_file = {name: value for name, value in changes.items() if name in OPTIONS and OPTIONS[name].scope is Scope.FILE}
    checked = from_arguments(**{name: changes[name] for name in changes.keys() - of_file.keys()})._replace(**of_file)
    return options._replace(**{name: getattr(checked, name) for name in changes})


def as_data(stock: Stock, options: PlanOptions) -> dict[str, Any]:
    """Refuses what a planner would."""
    setup = SalesReader(stock, options).setup
    supply.check_terms(setup.terms, setup.ordering)
    options.dialect  # noqa: B018
    given = {name: value for name, value in options._asdict().items() if value != DEFAULTS[name]}
    return {"stock": stock_as_data(stock), "options": json.loads(json.dumps(given, default=_plain))}


def _plain(value: object) -> object:
    if isinstance(value, timedelta):
        return f"{value / timedelta(days=1):g} days"
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, set):
        return sorted(value)
    raise InputError(f"{shown(value)} cannot be stored as an option. Give it as text or a number.")
