"""The histories and prices from which a replay would draw a confident wrong answer."""

import math

import numpy as np

from sidebandit.errors import InputError
from sidebandit.estimation.outcomes.informative import InformativeCensoringError, check_history
from sidebandit.model.arrays import Floats
from sidebandit.model.sense import as_sense
from sidebandit.scenarios import Scenario, Stock
from sidebandit.scenarios.censoring import censorings_of
from sidebandit.scenarios.scenario import check_plays, checked_outcomes, with_levels
from sidebandit.tables.history import History
from sidebandit.workflows.replay.cautions import Findings, far_rows, place_of, repeated_rows

_FEW_REPEATS = 0.02  # of the rows
_FEW_FAR = 3  # outcomes; more are a kind of round, and no slip
_PROBES = 500  # levels at which a bias is looked for, if the scenario has none of its own


def check_prices(scenario: object) -> None:
    if not isinstance(scenario, Stock) or str in map(type, (scenario.price, scenario.cost, scenario.salvage)):
        return
    if scenario.cost >= scenario.price:
        raise InputError(
            f"No stock pays: a unit costs {scenario.cost:g} and sells for {scenario.price:g}. Give a price above the "
            "cost. Are they swapped?"
        )
    if scenario.salvage > scenario.cost:
        raise InputError(
            f"Any stock would pay: a unit costs {scenario.cost:g} and is still worth {scenario.salvage:g} if left "
            "over. Give a salvage value below the cost."
        )
    fractile = (scenario.price - scenario.cost) / (scenario.price - scenario.salvage)
    if scenario.service_level is not None and not math.isclose(scenario.service_level, fractile):
        raise InputError("A replay goes by the prices or by a service level. Give one or the other.")


def check_days(scenario: object, past: History) -> None:
    """Only a stock's round is a day. Requests and auctions come many a day."""
    repeats = repeated_rows(past) if isinstance(scenario, Stock) else []
    if len(repeats) > _FEW_REPEATS * len(past.values):
        raise InputError(
            f"Dates repeat{' within groups' if past.by else ''}: {len(repeats):,} of {len(past.values):,} rows have "
            f"the date of an earlier one, the first in {place_of(past, repeats[0])}. If the rows are different shops "
            "or products, group them by those columns with --by. If they are single sales, add up each day's first, "
            "or use `sidebandit plan` with its option for lines. If each had a stock of its own, delete the dates."
        )


def check_foresight(scenario: object, past: History, minimize: bool) -> None:
    """Each group, or else all rows."""
    if not isinstance(scenario, Scenario) or past.stocked is None:
        return
    outcomes = checked_outcomes(scenario, past.values)
    check_plays(scenario, past.stocked, outcomes)
    if not scenario.levels:
        scenario = with_levels(scenario, _probes(past.stocked, past.values))
    for censoring in censorings_of(scenario, as_sense(minimize))[:1]:
        check_history(censoring, past.stocked, past.values, past.groups, past.times)


def can_be_pooled(scenario: object, past: History, minimize: bool) -> bool:
    """Whether the groups can be judged together too. They cannot if each had the levels that suited it."""
    try:
        check_foresight(scenario, past._replace(groups={}), minimize)
    except InformativeCensoringError:
        return False
    return True


def check_far_outcomes(scenario: object, past: History, findings: Findings) -> None:
    """Levels that come from the history may follow a slip out to where it lies."""
    if not isinstance(scenario, Scenario) or scenario.levels:
        return
    values = past.values.reshape(len(past.values), -1)[:, 0]
    for label, (levels, found) in findings.items():
        rows = past.groups.get(label, np.arange(len(values)))
        far = far_rows(values, rows)
        if 0 < len(far) <= _FEW_FAR and 2 * levels[found.best] > values[far].min():
            raise InputError(
                f"The best level would be {levels[found.best]}, only because of {values[far[0]]:.15g} in "
                f"{place_of(past, far[0])}, which is far above the rest. Correct a slip, or delete a total. If it is "
                "right, give --levels."
            )


def _probes(stocked: Floats, outcomes: Floats) -> list[float]:
    amounts = np.r_[0.0, stocked, outcomes.ravel()]
    amounts = amounts[np.isfinite(amounts) & (amounts >= 0)]
    return list(np.unique(np.quantile(amounts, np.linspace(0, 1, _PROBES), method="nearest")).tolist())
