"""Spreads runs over threads. Each run has its own seed, so the number of threads changes nothing."""

import math
import os
import threading
from collections.abc import Callable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass

import numpy as np

from sidebandit.errors import InputError, shown, whole
from sidebandit.learning.setting import Setting
from sidebandit.model.arrays import Integers
from sidebandit.policies.contract import Policy
from sidebandit.simulation.environments import Environment
from sidebandit.simulation.loop import Stage
from sidebandit.simulation.results import PolicyResult

Progress = Callable[[float], None]
MOST_RESULT_CELLS = 250_000_000  # 2 GB
_CHECKPOINTS = 64  # evenly spaced, and as many again spaced by ratio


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
    if progress and not callable(progress):
        raise InputError(f"progress is {shown(progress)}. Give a function of the share that is done, or None.")
    rounds, feedback = _checkpoints(plan.horizon), setting.feedback
    if (cells := len(policies) * plan.runs * (len(rounds) + len(feedback))) > MOST_RESULT_CELLS:
        raise InputError(
            f"The results would hold {cells:,} numbers; the limit is {MOST_RESULT_CELLS:,}. Use fewer runs."
        )
    prepared = {label: setting.prepare(policy) for label, policy in policies.items()}
    environments = {label: environment_for(policy) for label, policy in policies.items()}
    results = {
        label: PolicyResult(np.zeros((plan.runs, len(rounds))), np.zeros((plan.runs, len(feedback)), np.int64))
        for label in policies
    }
    labels, stop = list(policies), threading.Event()
    waiting, rounds_played = iter(range(len(labels) * plan.runs)), [0] * plan.jobs

    def work(worker: int) -> None:
        staged = None
        for task in waiting:
            label, run, before = labels[task // plan.runs], task % plan.runs, rounds_played[worker]
            if label != staged:
                view = prepared[label].view_for(plan.horizon)
                staged, stage = label, Stage(prepared[label].policy, view, environments[label], rounds)
            for _ in stage.play(plan.seed, plan.first_run + run):
                rounds_played[worker] = before + int(view.clock[0])
                if stop.is_set():
                    return
            results[label].curve[run], results[label].plays[run] = stage.tally.curve, view.evidence.plays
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
