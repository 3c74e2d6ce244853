"""A policy's play when answers come late, as a `Learner` would hand it out, but compiled."""

import numpy as np

from sidebandit.environments.world import world_of
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.view import open_round
from sidebandit.jit.compiler import bind
from sidebandit.learning.kernels import hand_out
from sidebandit.model.block import empty_block, is_empty
from sidebandit.policies.contract import prepare
from sidebandit.simulation.sampling import draw_gaussian, edges_for, sampler_for


def _run(bundle, delay, batch):
    rule, view, state, block, rng, sampler, recorder, asked = bundle.parts
    told = 0
    for t in range(len(asked)):
        while t % batch == 0 and told < t - delay:
            view.pending[asked[told]] -= 1
            view.evidence.plays[asked[told]] += 1
            open_round(view, asked[told])
            draw_gaussian(sampler, recorder, view, asked[told], 1, rng)
            told += 1
        if is_empty(block):
            rule(view, state, block, rng)
        asked[t] = hand_out(view, block)


def regret_with_late_answers(problem, policy, horizon, runs, delay, batch) -> float:
    world = world_of(problem, horizon)
    prepared = prepare(policy, Setting(problem.feedback, problem.bounds))
    asked = np.zeros(horizon, np.int64)
    total = 0.0
    for seed in range(runs):
        estimator, view = prepared.start(horizon)
        sampler = sampler_for(world, edges_for(world, policy, view.links), estimator.recorder, is_plain=True)
        sampler.payoffs[:] = problem.means
        parts = view, policy.start(view), empty_block(len(problem.means)), np.random.default_rng(seed)
        bind(_run, type(policy).rule, *parts, sampler, estimator.recorder, asked)(delay, batch)
        total += problem.gaps[asked].sum()
    return total / runs
