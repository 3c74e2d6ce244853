"""A policy's play when answers come late, as a `Learner` would hand it out, but compiled."""

import numpy as np

from sidebandit.estimation.setting import Setting
from sidebandit.jit.compiler import bind
from sidebandit.learning.kernels import hand_out
from sidebandit.model.block import empty_block, is_empty
from sidebandit.model.feedback import matrix_of
from sidebandit.policies.contract import prepare
from sidebandit.simulation.environments import answer_gaussian, gaussian_environment, play


def _run(bundle, delay, batch):
    rule, view, recorder, state, block, rng, environment, asked = bundle.parts
    told = 0
    for t in range(len(asked)):
        while t % batch == 0 and told < t - delay:
            view.pending[asked[told]] -= 1
            play(answer_gaussian, environment, view, recorder, asked[told], 1, rng)
            told += 1
        if is_empty(block):
            rule(view, state, block, rng)
        asked[t] = hand_out(view, block)


def regret_with_late_answers(problem, policy, horizon, runs, delay, batch) -> float:
    environment, asked, total = (
        gaussian_environment(problem.means, matrix_of(problem.feedback).sigma),
        np.zeros(horizon, np.int64),
        0.0,
    )
    for seed in range(runs):
        estimator, view = prepare(policy, Setting(problem.feedback, problem.bounds)).start(horizon)
        parts = (
            view,
            estimator.recorder,
            policy.start(view),
            empty_block(len(environment.means)),
            np.random.default_rng(seed),
            environment,
            asked,
        )
        bind(_run, type(policy).rule, *parts)(delay, batch)
        total += environment.gaps[asked].sum()
    return total / runs
