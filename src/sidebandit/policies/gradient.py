"""The inventory field's own rule: stochastic gradient ascent on the stock."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.errors import InputError
from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy, Policy
from sidebandit.scenarios import Scenario, Stock


class State(NamedTuple):
    critical_ratio: float  # the share of days on which the best stock does not sell out
    width: float  # the highest level less the lowest
    levels: Floats
    sold_out: Floats  # per level: a payoff above this means that it sold out
    stock: Floats  # one number: q, as its distance below the highest level
    counted: Integers  # the plays that have moved q


@kernel
def plan_gradient(view: View, state: State, block: Block, rng: Generator) -> None:
    days = 0
    for level in range(len(state.levels)):
        days += state.counted[level]
    for level in range(len(state.levels)):
        while state.counted[level] < view.evidence.plays[level]:
            state.counted[level], days = state.counted[level] + 1, days + 1
            slope = state.critical_ratio - (view.evidence.latest[level] <= state.sold_out[level])
            state.stock[0] = min(0.0, max(-state.width, state.stock[0] + slope * state.width / days))
    nearest = view.leader()
    for level in range(len(state.levels)):
        distance = abs(state.levels[level] - state.stock[0])
        if view.available[level] and distance < abs(state.levels[nearest] - state.stock[0]):
            nearest = level
    block.add(nearest)


@dataclass(frozen=True)
class Gradient(CompiledPolicy):
    """Play the level nearest to q, which starts at the highest. It runs in the `Stock` scenario only.

    After day t, q moves by (highest − lowest) / t times the profit's slope: up if the stock sold out, else down.
    """

    name = "gradient"
    rule = plan_gradient
    stored_names = ("levels", "sold_out", "stock", "counted")

    def in_scenario(self, scenario: Scenario | None) -> Policy:
        if not isinstance(scenario, Stock):
            raise InputError("The policy 'gradient' needs the stock scenario. Choose another policy.")
        return _StockGradient(scenario)


@dataclass(frozen=True)
class _StockGradient(Gradient):
    name = Gradient.name

    stock: Stock = field()

    def start(self, view: View) -> State:
        stock, levels, plays = self.stock, np.array(self.stock.levels, float), view.evidence.plays
        margin, leftover = stock.price - stock.cost, stock.price - stock.salvage
        start = levels[view.leader()] if plays.any() else levels.max()
        sold_out = (margin - 1e-9 * leftover) * levels - 1e-300
        top = levels.max()
        return State(
            margin / leftover, float(np.ptp(levels)), levels - top, sold_out, np.array([start - top]), plays.copy()
        )
