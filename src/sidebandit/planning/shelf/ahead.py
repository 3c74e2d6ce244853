"""The orders of series whose stock keeps or is ordered ahead, and what will come of them."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.sheets.rows import Rows
from sidebandit.planning.shelf.ages import Shelf
from sidebandit.planning.shelf.coming import Coming, look_ahead
from sidebandit.planning.shelf.draws import path_count
from sidebandit.planning.shelf.group import Group, life_within
from sidebandit.planning.state import PlannerState

_MOST_PATHS = 24_000  # of the series that are planned together, so that a period's arrays stay in the cache
_MOST_DRAWS = 2_000_000  # likewise, over all periods
_FIGURES = (
    *("level", "is_trial", "is_free", "is_ordered", "is_open", "on_order", "planned", "lasts_until"),
    *("expected_demand", "demand_low", "demand_high", "sell_out_chance", "expected_waste"),
)
_PROJECTED = ("arriving", "stock", "stock_low", "stock_high")


class ShelfPlan(NamedTuple):
    """In units.

    Attributes:
        figures: By name, for each row. `on_order` and `planned` arrive before it, the latter by this plan's orders.
        projected: For each day and series until its last order must last: what arrives, and the stock at closing.
    """

    figures: dict[str, Floats]
    projected: list[Rows]

    @property
    def levels(self) -> Floats:
        return self.figures["level"]


def plan_ahead(
    state: PlannerState, shelf: Shelf, rows: Rows, coming: Callable[[int], Rows], has_figures: bool = True
) -> ShelfPlan:
    """An order to arrive on each row's day, as seen on the evening of the state's last. The state does not change.

    A series' orders are chosen in turn, each as if the earlier ones were placed and nothing else arrived before it.

    Args:
        state: What is known of demand, prices and terms.
        shelf: As it will stand in the morning.
        rows: Only their days and series are read.
        coming: What is known of any later day.
        has_figures: Whether more than the levels is wanted.
    """
    plan = ShelfPlan({name: np.zeros(len(rows.days)) for name in _FIGURES}, [])
    count = path_count(len(state.setup.series))
    phases = rows.days % state.period  # a weekly sheet's shops may date their rows by different weekdays
    for phase in np.unique(phases).tolist():
        own = np.flatnonzero(phases == phase)
        series, places = np.unique(rows.series[own], return_inverse=True)
        ahead = look_ahead(state.copy(), series, rows.take(own), coming)
        found = {name: np.full(ahead.periods.mean.shape, np.nan) for name in (*_FIGURES, *_PROJECTED)}
        for chosen in _alike(state, series, ahead, count):
            group = Group(state, shelf, series[chosen], ahead, chosen, count)
            for name, period, values in group.plan(has_figures):
                found[name][period, chosen] = np.ravel(values)
        indices = np.searchsorted(ahead.days, rows.days[own])
        for name, values in plan.figures.items():
            values[own] = found[name][indices, places]
        indices, places = np.nonzero(~np.isnan(found["stock"]))
        numbers = {name: found[name][indices, places] for name in _PROJECTED}
        plan.projected.append(Rows(ahead.days[indices], series[places], numbers, {}))
    return plan


def _alike(state: PlannerState, series: Integers, ahead: Coming, count: int) -> Iterator[Integers]:
    """The places of series that share their timing, a few at a time."""
    terms = state.terms.take(series)
    periods = ahead.periods
    is_within = np.arange(len(ahead.days))[:, None] < ahead.end
    life = life_within(terms.shelf_life, ahead.end)
    timing = [terms.lead_time, life, terms.is_freshest, ahead.settling, ahead.window, ahead.end]
    calendar = np.packbits([*(periods.is_free & is_within), *periods.is_asked], axis=0)
    groups: dict[bytes, list[int]] = {}
    for place, key in enumerate(np.vstack([*timing, calendar]).T):
        groups.setdefault(key.tobytes(), []).append(place)
    for places in groups.values():
        size = max(1, min(_MOST_PATHS, _MOST_DRAWS // int(ahead.end[places[0]])) // count)
        yield from np.array_split(np.array(places), -(-len(places) // size))
