"""Spreads runs over threads. Each run has its own seed, so the number of threads changes nothing."""

import math
import os
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from typing import Protocol

import numpy as np

from sidebandit.errors import InputError, shown, whole
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.view import View
from sidebandit.model.arrays import Integers
from sidebandit.policies.contract import Policy, prepare
from sidebandit.simulation.environments import Environment
from sidebandit.simulation.loop import Stage, Tally
from sidebandit.simulation.results import PolicyResult

Progress = Callable[[float], None]
MOST_RESULT_CELLS = 250_000_000  # 2 GB
_CHECKPOINTS = 64  # evenly spaced, and as many again spaced by ratio


class Playable(Protocol):
    view: View
    tally: Tally

    def play(self, seed: int, run: int) -> Iterator[None]: ...


Stager = Callable[[Integers], Playable]  # makes one thread's stage for a policy, given the checkpoints


@dataclass(frozen=True)
class Schedule:
    horizon: int
    runs: int
    seed: int
    jobs: int
    first_run: int = 0


def schedule(horizon: int, runs: int, seed: int, jobs: int | None) -> Schedule:
    threads = (os.cpu_count() or 1) if jobs is None else whole(jobs, "jobs", most=1024)
    return Schedule(whole(horizon, "horizon"), whole(runs, "runs"), whole(seed, "seed", 0, math.inf), threads)


def run_policies(
    policies: dict[str, Policy],
    setting: Setting,
    environment_for: Callable[[Policy], Environment],
    plan: Schedule,
    progress: Progress | None,
) -> tuple[dict[str, PolicyResult], Integers]:
    """Run each policy on the part of the feedback that it uses. Also returns the rounds of the curves."""

    def stager(policy: Policy) -> Stager:
        prepared, environment = prepare(policy, setting), environment_for(policy)
        return lambda rounds: Stage(prepared.policy, *prepared.start(plan.horizon), environment, rounds)

    return run_stages(
        {label: stager(policy) for label, policy in policies.items()}, len(setting.feedback), plan, progress
    )


def run_stages(
    stagers: dict[str, Stager], actions: int, plan: Schedule, progress: Progress | None
) -> tuple[dict[str, PolicyResult], Integers]:
    if progress and not callable(progress):
        raise InputError(f"progress is {shown(progress)}. Give a function of the share that is done, or None.")
    rounds = _checkpoints(plan.horizon)
    if (cells := len(stagers) * plan.runs * (len(rounds) + actions)) > MOST_RESULT_CELLS:
        raise InputError(
            f"The results would hold {cells:,} numbers; the limit is {MOST_RESULT_CELLS:,}. Use fewer runs."
        )
    results = {
        label: PolicyResult(np.zeros((plan.runs, len(rounds))), np.zeros((plan.runs, actions), np.int64))
        for label in stagers
    }
    labels, stop = list(stagers), threading.Event()
    waiting, rounds_played = iter(range(len(labels) * plan.runs)), [0] * plan.jobs

    def work(worker: int) -> None:
        staged = None
        for task in waiting:
            label, run, before = labels[task // plan.runs], task % plan.runs, rounds_played[worker]
            if label != staged:
                staged, stage = label, stagers[label](rounds)
            for _ in stage.play(plan.seed, plan.first_run + run):
                rounds_played[worker] = before + int(stage.view.clock[0])
                if stop.is_set():
                    return
            results[label].curve[run], results[label].plays[run] = stage.tally.curve, stage.view.evidence.plays
            rounds_played[worker] = before + plan.horizon
            if stop.is_set():
                return

    with ThreadPoolExecutor(plan.jobs) as pool:
        try:
            running = {pool.submit(work, worker) for worker in range(plan.jobs)}
            while running:
                finished, running = wait(running, timeout=0.1, return_when=FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                if progress:
                    progress(sum(rounds_played) / (len(labels) * plan.runs * plan.horizon))
        finally:
            stop.set()
    return results, rounds


def _checkpoints(horizon: int) -> Integers:
    spaced = np.concatenate([np.linspace(1, horizon, _CHECKPOINTS), np.geomspace(1, horizon, _CHECKPOINTS)])
    return np.unique(spaced.round().astype(np.int64).clip(1, horizon))
