"""Series that share their timing: each of their orders in turn, and its figures."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from scipy.special import ndtri

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand.forecast import DemandForecast
from sidebandit.planning.demand.panel import SINGLE
from sidebandit.planning.shelf import choice
from sidebandit.planning.shelf.ages import Shelf
from sidebandit.planning.shelf.coming import LONG_LIFE, Coming, Periods
from sidebandit.planning.shelf.draws import even_paths
from sidebandit.planning.shelf.runs import Run
from sidebandit.planning.state import PlannerState

RANGE = (0.05, 0.95)


def life_within(life: Floats, end: Integers) -> Floats:
    """Lives that outlast the periods looked at are all the same."""
    return np.where(np.isfinite(life), np.minimum(life, end + 1), life)


class Group:
    """`series` are their numbers in the sheet, `chosen` their places in `ahead`, and `count` that of the paths."""

    def __init__(
        self, state: PlannerState, shelf: Shelf, series: Integers, ahead: Coming, chosen: Integers, count: int
    ) -> None:
        first = chosen[0]
        end = int(ahead.end[first])
        terms = state.terms.take(series)
        periods = Periods._make(each[:end, chosen, None] for each in ahead.periods)
        correlation = ahead.correlation[chosen]
        customers = even_paths(periods.mean[..., 0], periods.variance[..., 0], ahead.shape, correlation, count)
        demand = customers * periods.has_customers + SINGLE(periods.preorders)
        self._shelf_life = terms.shelf_life[:, None]
        # The end of a long life is out of sight. Each night is charged its share of the loss instead.
        decay = np.where(self._shelf_life > LONG_LIFE, periods.overage.mean(axis=0) / self._shelf_life, 0.0)
        life = float(life_within(terms.shelf_life, ahead.end[chosen])[0])
        mean = demand.mean(axis=-1, keepdims=True)
        self._prospect = choice.Prospect(
            demand,
            mean,
            demand.var(axis=-1, keepdims=True),
            choice.levels_shown(demand, mean, correlation),
            SINGLE(periods.preorders),
            periods.is_open,
            periods.underage,
            periods.overage,
            (terms.holding * state.ordering.unit[series])[:, None] + decay,
            state.ordering.lots(series, state.minimum),
            [each if each.any() else None for each in SINGLE(np.nan_to_num(periods.delivered))],
            periods.is_free[:, 0, 0],
            int(terms.lead_time[0]),
            life,
            int(ahead.settling[first]),
            int(ahead.window[first]),
        )
        stock = SINGLE(shelf.fresher[-1, series, None])
        lasting = SINGLE(shelf.lasting(series, terms.shelf_life, end)[..., None])
        self._start = Run(stock, lasting, life, bool(terms.is_freshest[0]))
        self._periods = periods
        self._ahead = ahead
        self._service_level = state.ordering.service_level
        self._trial_day = state.next_trial()[series, None]

    def plan(self, has_figures: bool) -> Iterator[tuple[str, int, Any]]:
        """Each figure's name, its period, and its values by series."""
        prospect = self._prospect
        ordered = np.nan_to_num(self._periods.delivered)
        arrivals = np.flatnonzero(self._periods.is_asked[:, 0, 0]).tolist()
        planned = np.zeros(ordered.shape)
        run = self._start.branch()
        for arrival in arrivals:
            while run.now < arrival - prospect.lead_time:
                run.step(prospect.deliveries[run.now], prospect.demand[run.now])
            safety = self._safety(run, arrival)
            is_trial: Any = False
            if prospect.is_free[arrival]:
                planned[arrival], is_trial = self._order(run, arrival, safety)
                prospect.deliveries[arrival] = SINGLE(planned[arrival])
            level = planned[arrival] + ordered[arrival]
            yield "level", arrival, level
            if has_figures:
                yield "is_trial", arrival, is_trial
                yield "on_order", arrival, ordered[:arrival].sum(axis=0)
                yield "planned", arrival, planned[:arrival].sum(axis=0)
                yield "expected_waste", arrival, self._waste(run, arrival, level, safety)
        if has_figures:
            yield from self._figures(arrivals, planned + ordered)

    def _safety(self, run: Run, arrival: int) -> Floats:
        if self._service_level is None and self._prospect.life > 1:
            return choice.best_safety(self._prospect, run, arrival)
        return np.full(self._prospect.holding.shape, ndtri(self._service_level or 0.5), SINGLE)

    def _order(self, run: Run, arrival: int, safety: Floats) -> tuple[Floats, Any]:
        """The amounts, and which are trials."""
        prospect = self._prospect
        if prospect.life == 1:
            return self._periods.newsvendor[arrival], self._periods.is_trial[arrival]
        pays: Any = True
        if self._service_level is None:
            pays = (prospect.underage[prospect.cover(arrival)] > 0).any(axis=0)
            amounts = choice.least_loss(prospect, run, arrival, safety) * pays
        else:
            amounts = choice.for_service(prospect, run, arrival, self._service_level)
        if prospect.preorders[prospect.cover(arrival)].any():
            amounts = np.maximum(amounts, choice.for_preorders(prospect, run, arrival))

        # An empty shelf shows nothing, so the forecast could never be corrected.
        is_bare = (self._start.stock == 0) & (amounts == 0)
        for delivered in prospect.deliveries:
            if delivered is not None:
                is_bare &= delivered == 0
        is_trial = is_bare & pays & self._periods.has_customers[arrival]
        is_trial &= self._ahead.days[arrival] >= self._trial_day
        return np.where(is_trial, prospect.lots.above(np.ones(amounts.shape)), amounts), is_trial

    def _waste(self, run: Run, arrival: int, level: Floats, safety: Floats) -> Any:
        """Of this order's units. Where the freshest sell first, it depends on the later orders."""
        prospect = self._prospect
        if prospect.life == np.inf:
            return 0.0
        expiry = arrival + int(prospect.life)
        if expiry <= len(prospect.is_free):
            *_, (_, last) = choice.roll_out(prospect, run, arrival, level, safety, expiry)
            return (last.closing - last.kept).mean(axis=-1)
        # Beyond the paths, demand is taken to go on as it was on them, and the oldest to sell first.
        _, first = next(choice.roll_out(prospect, run, arrival, level, safety, arrival + 1))
        left = first.closing.mean(axis=-1, dtype=float)
        totals = prospect.demand.sum(axis=0, dtype=float)
        times = (self._shelf_life[:, 0] - 1) / len(prospect.demand)
        mean = np.maximum(1e-6, times * totals.mean(axis=-1))
        variance = np.maximum(mean, times * totals.var(axis=-1))
        return (left - DemandForecast(mean, variance, self._ahead.shape).expected_sales(left)).clip(0, level[:, 0])

    def _figures(self, arrivals: list[int], arriving: Floats) -> Iterator[tuple[str, int, Any]]:
        """Those that follow from the settled deliveries alone."""
        prospect = self._prospect
        days = self._ahead.days
        run = self._start.branch()
        is_empty = []
        for period in range(prospect.cover(arrivals[-1]).stop):
            is_stocked = run.stock + SINGLE(arriving[period]) > 0
            closing = run.step(prospect.deliveries[period], prospect.demand[period]).closing
            is_empty.append((closing == 0) & (is_stocked | (prospect.demand[period] > 0)))
            yield "arriving", period, arriving[period]
            yield from _summary(("stock", "stock_low", "stock_high"), period, closing)
        for arrival in arrivals:
            cover = prospect.cover(arrival)
            total = prospect.demand[cover].sum(axis=0)
            yield from _summary(("expected_demand", "demand_low", "demand_high"), arrival, total)
            yield "sell_out_chance", arrival, np.any(is_empty[arrival : cover.stop], axis=0).mean(axis=-1)
            yield (
                "lasts_until",
                arrival,
                np.where(prospect.is_open[cover], days[cover, None, None], days[arrival]).max(0),
            )
            yield "is_free", arrival, prospect.is_free[arrival]
            yield "is_ordered", arrival, ~np.isnan(self._periods.delivered[arrival])
            yield "is_open", arrival, prospect.is_open[arrival]


def _summary(names: tuple[str, str, str], period: int, paths: Floats) -> Iterator[tuple[str, int, Any]]:
    """The mean and the range."""
    ranked = np.sort(paths, axis=-1)
    low, high = (ranked[:, int(share * ranked.shape[-1])] for share in RANGE)
    for name, values in zip(names, (paths.mean(axis=-1, dtype=float), low, high), strict=True):
        yield name, period, values
