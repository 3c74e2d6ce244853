"""One policy's compiled runs in an environment."""

from collections.abc import Iterator

import numpy as np

from sidebandit.environments import Environment
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.view import View
from sidebandit.model.arrays import Integers
from sidebandit.model.problem import Problem
from sidebandit.policies.contract import Policy, prepare
from sidebandit.simulation.custom.stage import CustomStage
from sidebandit.simulation.custom.study import Study
from sidebandit.simulation.custom.truth import truth_for
from sidebandit.simulation.loop import Tally


class Runs:
    """One policy's runs on one thread. The stage is made anew only for a problem with another feedback or bounds."""

    view: View
    tally: Tally

    def __init__(self, study: Study, policy: Policy, checkpoints: Integers) -> None:
        self._study, self._policy, self._checkpoints = study, policy, checkpoints
        self._staged_for: object = None

    def play(self, seed: int, run: int) -> Iterator[None]:
        problem, rng = self._study.draw(seed, run)
        if self._staged_for != (problem.feedback, problem.bounds):
            self._staged_for, self._stage = (problem.feedback, problem.bounds), self._new_stage(problem)
            self.view, self.tally = self._stage.view, self._stage.tally
        return self._stage.play_on(problem, seed, run, rng, self._study.course.stretches(problem, rng))

    def _new_stage(self, problem: Problem) -> CustomStage:
        study, source = self._study, self._study.environment.readings
        prepared = prepare(self._policy, Setting(study.told(problem), problem.bounds))
        rows = (
            np.zeros((study.course.length, len(problem.feedback))) if study.environment.changes else study.course.rows
        )
        truth = truth_for(study.environment, problem.feedback, prepared.policy, rows)
        own = source if isinstance(source, Environment) else None
        return CustomStage(prepared.policy, *prepared.start(study.horizon), truth, own, self._checkpoints)
