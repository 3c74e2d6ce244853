"""How much to order, by trying amounts on paths of demand while a simple rule places the later orders (a rollout).

The rule runs the shelf on the mean demand, and orders what would be short before the delivery after its own, with z
standard deviations of the demand until then added. Its mean follows the demand that each path has shown.
First z is chosen by simulation, and then the one order.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand.panel import SINGLE
from sidebandit.planning.ordering import Lots
from sidebandit.planning.shelf.runs import Period, Run

_SAFETIES = np.linspace(-1.4, 3.5, 8, dtype=SINGLE)  # the values of z that are tried
_THINNED = slice(None, None, 4)  # z is judged on many periods, so a share of the paths will do
_EARLY = 0.1  # the weight of periods that show the rule's lost sales but not yet its waste
_BURIED = 1.3  # the weight of old stock where the freshest sell first: it pays to let it sell, and then order more
_SPACING = 0.35  # standard deviations between the amounts that are tried
_MOST_MOVES = 12
_ALL = slice(None)
_SHORTFALL = 0.35  # of the misses that a service level allows: so many more are accepted, if that is nearer


@dataclass
class Prospect:
    """What lies ahead of some series that share their timing. Arrays are by period, series and path, and broadcast."""

    demand: Floats
    mean: Floats
    variance: Floats
    level: Floats  # the multiple of the mean that the demand before this period suggests
    preorders: Floats  # a part of the demand
    is_open: Mask
    underage: Floats  # the loss from a lost sale
    overage: Floats  # and from a unit that expires
    holding: Floats  # by series alone
    lots: Lots
    deliveries: list[Floats | None]  # what is settled, by period
    is_free: Mask  # by period alone: whether an order can still be placed for it
    lead_time: int
    life: float
    settling: int  # the periods after an arrival, by which a change of rule shows its whole effect
    window: int  # and those after that on which a rule is judged

    def part(self, series: Any, paths: slice) -> "Prospect":
        names = ("demand", "mean", "variance", "level", "preorders", "is_open", "underage", "overage")
        arrays: dict[str, Any] = {name: getattr(self, name)[:, series, paths] for name in names}
        lots = self.lots._replace(step=self.lots.step[series], minimum=self.lots.minimum[series])
        deliveries = [each if each is None else each[series] for each in self.deliveries]
        return replace(self, holding=self.holding[series], lots=lots, deliveries=deliveries, **arrays)

    def cover(self, arrival: int) -> range:
        """The periods that an order must last: until the next can arrive, or it expires."""
        end = arrival + 1
        while end < len(self.is_free) and end < arrival + self.life and not self.is_free[end]:
            end += 1
        return range(arrival, end)

    def deviation(self, arrival: int) -> Floats:
        """Of the demand that is unknown when the order is placed and bears on it, if the days were independent."""
        end = self.cover(arrival).stop
        start = max(0, arrival - int(min(self.lead_time, self.life - 1)))
        return np.asarray(np.sqrt(self.variance[start:end].sum(axis=0)))

    def horizon(self, arrival: int) -> range:
        """The periods on which a rule is judged."""
        start = max(arrival + self.settling, self.cover(arrival).stop)
        return range(start, min(start + self.window, len(self.is_free)))


def levels_shown(demand: Floats, mean: Floats, correlation: Floats) -> Floats:
    """A Prospect's `level`. If periods have the correlation ρ, the forecast weighs as much as (1 − ρ) / ρ of them."""
    correlation = correlation.clip(1e-4, 0.99)[:, None]
    prior = SINGLE(mean[:7].mean(axis=0) * (1 - correlation) / correlation + 1e-6)
    levels = np.ones_like(demand)
    seen = expected = prior
    for period in range(1, len(demand)):
        seen = seen + demand[period - 1]
        expected = expected + mean[period - 1]
        levels[period] = seen / expected
    return levels


def best_safety(prospect: Prospect, run: Run, arrival: int) -> Floats:
    """The z that loses least, once the rule has settled."""
    judged = prospect.horizon(arrival)
    safeties = np.broadcast_to(_SAFETIES[:, None, None], (len(_SAFETIES), *prospect.holding.shape))
    losses: Any = 0.0
    outcomes = roll_out(prospect.part(_ALL, _THINNED), run.part(_ALL, _THINNED), arrival, None, safeties, judged.stop)
    for period, outcome in outcomes:
        losses = losses + (1 if period in judged else _EARLY) * _loss(prospect, period, outcome)
    losses = np.broadcast_to(losses, safeties.shape)
    best = losses.argmin(axis=0)[None]
    around = (best + np.arange(-1, 2)[:, None, None]).clip(0, len(_SAFETIES) - 1)
    return _vertex(_SAFETIES[around], np.take_along_axis(losses, around, axis=0)).astype(SINGLE)


def least_loss(prospect: Prospect, run: Run, arrival: int, safety: Floats) -> Floats:
    """Start from the rule's order, and move while a neighbour loses less. Of equals, the smaller is taken."""
    lots = prospect.lots
    end = prospect.horizon(arrival).stop

    def loss(amounts: Floats, series: Any = _ALL) -> Any:
        own = prospect.part(series, _ALL)
        outcomes = roll_out(own, run.part(series, _ALL), arrival, amounts, safety[series], end)
        # A sharp end would favour the amount that puts some waste just beyond it.
        return sum(min(1, (end - period) / own.window) * _loss(own, period, outcome) for period, outcome in outcomes)

    spacing = np.maximum(0.5, _SPACING * prospect.deviation(arrival))
    middle = lots.above(_shortage(prospect, run, prospect.deliveries, arrival, safety).mean(-1, float, keepdims=True))
    amounts = np.array([lots.below(middle - spacing), middle, lots.above(middle + spacing)])
    losses = loss(amounts)
    for _ in range(_MOST_MOVES):
        best = losses.argmin(axis=0)
        is_down = (best == 0) & (amounts[0] < amounts[1])
        is_up = best == 2
        moving = np.flatnonzero(is_down | is_up)
        if not len(moving):
            break
        further = np.where(is_down, lots.below(amounts[0] - spacing), lots.above(amounts[2] + spacing))
        amounts = _moved(amounts, further, is_down, is_up)
        further_loss = np.zeros(further.shape)
        further_loss[moving] = loss(further[moving], moving)
        losses = _moved(losses, further_loss, is_down, is_up)
    return lots.nearest(_vertex(amounts, losses))


def for_service(prospect: Prospect, run: Run, arrival: int, service_level: float) -> Floats:
    """The order that meets all demand on this share of the open periods that it must last, found by bisection."""
    lots = prospect.lots
    cover = prospect.cover(arrival)
    at_arrival = _at_arrival(prospect, run, arrival)
    open_periods = np.maximum(1, prospect.is_open[cover].sum(axis=0))

    def service(amounts: Floats) -> Any:
        missed = [(outcome.lost > 0).mean(-1, keepdims=True) for outcome in _through(prospect, at_arrival, amounts)]
        return 1 - sum(missed) / open_periods

    too_few = np.full(prospect.holding.shape, -1.0)
    enough = np.ceil(prospect.demand[cover].sum(axis=0, dtype=float).max(axis=-1, keepdims=True))
    while (enough - too_few > 1).any():
        middle = np.ceil((too_few + enough) / 2)
        is_met = service(middle) >= service_level
        enough = np.where(is_met, middle, enough)
        too_few = np.where(is_met, too_few, middle)
    # Whole units overshoot, so always to round up would give several points too much.
    upper = lots.above(enough)
    lower = lots.below(np.minimum(upper, enough - 1))
    shortfall = service_level - service(lower)
    is_nearer = shortfall < np.minimum(service(upper) - service_level, _SHORTFALL * (1 - service_level))
    return np.where(is_nearer, lower, upper)


def for_preorders(prospect: Prospect, run: Run, arrival: int) -> Floats:
    """The least order that leaves no pre-order unmet on any path, if its units are put aside."""
    run = _at_arrival(prospect, run, arrival)
    short: Any = 0.0
    for period in prospect.cover(arrival):
        short = short + run.step(prospect.deliveries[period], prospect.preorders[period]).lost
    return prospect.lots.above(short.max(axis=-1, keepdims=True).astype(float).round(4))


def roll_out(
    prospect: Prospect, run: Run, arrival: int, amounts: Floats | None, safety: Floats, end: int
) -> Iterator[tuple[int, Period]]:
    """Each period from the arrival on. `run` stands where the order is placed; without `amounts` the rule places it."""
    run = run.branch()
    lots = Lots(*(each.astype(SINGLE) for each in prospect.lots))
    deliveries = prospect.deliveries.copy()
    if amounts is not None:
        deliveries[arrival] = amounts.astype(SINGLE)
    for period in range(run.now, end):
        later = period + prospect.lead_time
        if arrival + (amounts is not None) <= later < end and prospect.is_free[later]:
            deliveries[later] = lots.above(_shortage(prospect, run, deliveries, later, safety))
        outcome = run.step(deliveries[period], prospect.demand[period])
        if period >= arrival:
            yield period, outcome


def _shortage(prospect: Prospect, run: Run, deliveries: list[Floats | None], arrival: int, safety: Floats) -> Any:
    """The rule's order, before rounding."""
    run = run.branch()
    level = prospect.level[run.now]
    for period in range(run.now, arrival):
        run.step(deliveries[period], level * prospect.mean[period])
    if run.is_freshest and run.life < np.inf:
        run.stock = _BURIED * run.stock
    cover = prospect.cover(arrival)
    expected = prospect.mean[cover.start : cover.stop].sum(axis=0)
    factor = np.maximum(0, 1 + safety * prospect.deviation(arrival) / np.maximum(expected, 1e-6))
    return sum(run.step(deliveries[period], level * (factor * prospect.mean[period])).lost for period in cover)


def _at_arrival(prospect: Prospect, run: Run, arrival: int) -> Run:
    run = run.branch()
    for period in range(run.now, arrival):
        run.step(prospect.deliveries[period], prospect.demand[period])
    return run


def _through(prospect: Prospect, at_arrival: Run, amounts: Floats) -> Iterator[Period]:
    """The periods that an order must last."""
    run = at_arrival.branch()
    for period in prospect.cover(run.now):
        delivered = amounts.astype(SINGLE) if period == at_arrival.now else prospect.deliveries[period]
        yield run.step(delivered, prospect.demand[period])


def _loss(prospect: Prospect, period: int, outcome: Period) -> Any:
    """The mean over the paths."""
    lost, closing, kept = (np.einsum("...p->...", each)[..., None] / each.shape[-1] for each in outcome)
    return prospect.underage[period] * lost + prospect.overage[period] * (closing - kept) + prospect.holding * kept


def _moved(three: Floats, new: Floats, is_down: Mask, is_up: Mask) -> Floats:
    return np.where(is_down, np.array([new, *three[:2]]), np.where(is_up, np.array([*three[1:], new]), three))


def _vertex(x: Floats, y: Floats) -> Floats:
    """Where the parabola through three points is lowest; or the best of them, if that is not the middle one."""
    left = (x[1] - x[0]) * (y[2] - y[1])
    right = (x[2] - x[1]) * (y[0] - y[1])
    is_valley = (left > 0) & (right > 0)
    shift = (right * (x[2] - x[1]) - left * (x[1] - x[0])) / np.where(is_valley, 2 * (left + right), 1)
    best = np.take_along_axis(x, y.argmin(axis=0)[None], axis=0)[0]
    return np.asarray(np.where(is_valley, x[1] + shift, best))
