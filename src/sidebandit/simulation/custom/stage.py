"""One thread's arrays for the runs of one policy in an environment."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from numpy.random import Generator

from sidebandit.environments import Environment
from sidebandit.errors import LARGEST, InputError, shown
from sidebandit.estimation.contract import Estimator
from sidebandit.estimation.view import View, bare
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.links import copy_of
from sidebandit.model.problem import Problem
from sidebandit.policies.contract import Policy
from sidebandit.simulation.custom.course import Stretch
from sidebandit.simulation.custom.loop import ASKS_ENVIRONMENT, NEEDS_MEANS, advance
from sidebandit.simulation.custom.truth import Truth
from sidebandit.simulation.environments import gaussian_environment
from sidebandit.simulation.loop import Stage


class CustomStage(Stage):
    def __init__(
        self,
        policy: Policy,
        estimator: Estimator,
        view: View,
        truth: Truth,
        own: Environment | None,
        checkpoints: Integers,
    ) -> None:
        if truth.graphs.is_shown:  # each round's links are cut from those that the policy was told, with their noise
            truth, view = truth._replace(links=view.links), view._replace(links=copy_of(view.links))
        self._truth, self._own, self._gaps = truth, own, np.zeros(len(truth.means))
        super().__init__(policy, estimator, view, gaussian_environment(truth.means, truth.sigma), checkpoints)
        self._reset_each_run(truth.waiting, truth.stretch_end, truth.hindsight)
        self._reset_each_run(truth.graphs.present, truth.graphs.drawn_for)
        if truth.graphs.is_shown:
            self._reset_each_run(view.links)

    def play_on(
        self, problem: Problem, seed: int, run: int, rng: Generator, stretches: Iterator[Stretch]
    ) -> Iterator[None]:
        """As `play`, with this problem's means. `rng` is for an environment of one's own."""
        if problem.means is not None:
            self._truth.means[:], self._gaps[:] = problem.means, problem.gaps
        self._own_rng, self._own_state = rng, self._own.start(problem, rng) if self._own else None
        self._stretches = stretches
        return self.play(seed, run)

    def _bound_loop(self, plan: Any, environment: Any) -> Callable[[int], int]:
        from sidebandit.jit.compiler import bind

        return bind(
            advance,
            plan,
            bare(self.view),
            self._recorder,
            self._block,
            self._truth,
            self._gaps,
            self._nature,
            self.tally,
        )

    def _resume(self, status: int) -> None:
        truth = self._truth
        if status == ASKS_ENVIRONMENT and self._own:
            question = self.view.round(), int(truth.waiting[0]), len(truth.means), self._own_rng
            truth.means[:], truth.readings[:] = ask_environment(self._own, self._own_state, *question)
        elif status == NEEDS_MEANS:
            means = next(self._stretches).means
            truth.sequence[: len(means)] = means
            truth.stretch_end[0] += len(means)
        super()._resume(status)


def ask_environment(own: Environment, state: Any, t: int, action: int, size: int, rng: Generator) -> Floats:
    """The round's means and readings, checked."""
    answer = own.step(state, t, action, rng)
    try:
        both = np.array(answer, float)
    except (TypeError, ValueError):
        both = np.zeros(0)
    if both.shape != (2, size) or not abs(both[0]).max() <= LARGEST or (abs(both[1]) > LARGEST).any():
        raise InputError(
            f"In round {t:,}, {type(own).__name__}.step returned {shown(answer)}. Return (means, readings): "
            f"{size} finite numbers each, or NaN for a reading that does not come."
        )
    return both
