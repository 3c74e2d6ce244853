"""The inventory field's own rule: stochastic gradient ascent on the stock."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from sidebandit.errors import InputError
from sidebandit.estimation.view import View
from sidebandit.jit import kernel
from sidebandit.messages import about
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.block import Block
from sidebandit.policies.contract import CompiledPolicy, Policy
from sidebandit.scenarios import Scenario


class GradientState(NamedTuple):
    critical_ratio: float  # the share of days on which the best stock does not sell out
    width: float  # the highest level less the lowest
    levels: Floats
    stock: Floats  # one number: q, as its distance below the highest level
    counted: Integers  # the plays that have moved q
    tried: Floats  # the life table's counts at that time
    passed: Floats


@kernel
def plan_gradient(view: View, state: GradientState, block: Block, rng: Generator) -> None:
    """It goes by the raw sell-outs, which a life table counts. The averages only break ties."""
    life = view.posterior.model
    days = 0
    for level in range(len(state.levels)):
        days += state.counted[level]
    for rank, level in enumerate(life.order):
        tried = life.tried[rank] - state.tried[rank]
        passed = life.passed[rank] - state.passed[rank]
        state.tried[rank] = life.tried[rank]
        state.passed[rank] = life.passed[rank]
        while state.counted[level] < view.evidence.plays[level]:
            state.counted[level] += 1
            days += 1
            # The days of a batch share their sell-outs, so that their order does not matter.
            slope = state.critical_ratio - (1 - passed / tried) if tried > 0 else 0.0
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
    needs_fixed_means = True
    needs_readings = True
    needs_posterior = True
    version = 2
    stored_names = ("levels", "stock", "counted", "tried", "passed")

    def in_scenario(self, scenario: Scenario | None) -> Policy:
        if scenario is None or scenario.critical_ratio is None:
            raise InputError(about("policy", "The policy 'gradient' needs the stock scenario. Choose another policy."))
        return _StockGradient(scenario.critical_ratio, tuple(scenario.levels))


@dataclass(frozen=True)
class _StockGradient(Gradient):
    name = Gradient.name

    critical_ratio: float
    levels: tuple[Name, ...]

    def start(self, view: View) -> GradientState:
        levels = np.array(self.levels, float)
        plays = view.evidence.plays
        life = view.posterior.model
        highest = levels.max()
        first = levels[view.leader()] if plays.any() else highest
        return GradientState(
            critical_ratio=self.critical_ratio,
            width=float(np.ptp(levels)),
            levels=levels - highest,
            stock=np.array([first - highest]),
            counted=plays.copy(),
            tried=life.tried.copy(),
            passed=life.passed.copy(),
        )
