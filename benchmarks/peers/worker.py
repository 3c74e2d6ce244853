"""Times one peer in its own environment: worker.py PEER POLICY K ROUNDS. Each line read gets one of JSON.

A round is choose + update on a Gaussian bandit. The noise is drawn beforehand, which favours the peer. The first
round is not timed, and nor is the loading of our compiled code.
"""

import contextlib
import json
import re
import sys
import threading
import time
from pathlib import Path

import numpy as np


def river(policy, size):
    from river import bandit, proba

    arms = list(range(size))
    agent = bandit.ThompsonSampling(proba.Gaussian(), seed=0) if policy == "thompson" else bandit.UCB(delta=1)
    return lambda: agent.pull(arms), agent.update


def smpybandits(policy, size):
    from SMPyBandits.Policies import UCB, Thompson
    from SMPyBandits.Policies.Posterior import Gauss

    agent = Thompson(size, posterior=Gauss) if policy == "thompson" else UCB(size)
    agent.startGame()
    return agent.choice, agent.getReward


def mabwiser(policy, size):
    from mabwiser.mab import MAB, LearningPolicy

    binary = LearningPolicy.ThompsonSampling(lambda arm, reward: reward > 0.5)
    agent = MAB(list(range(size)), binary if policy == "thompson" else LearningPolicy.UCB1())
    agent.fit(list(range(size)), [0.0] * size)
    return agent.predict, lambda arm, reward: agent.partial_fit([arm], [reward])


def bayesianbandits(policy, size):
    import bayesianbandits as bb

    arms = [bb.Arm(arm, learner=bb.NormalRegressor(alpha=1, beta=1)) for arm in range(size)]
    agent = bb.Agent(arms, bb.ThompsonSampling() if policy == "thompson" else bb.UpperConfidenceBound())
    return lambda: agent.pull()[0], lambda arm, reward: agent.update(np.array([reward]))


def sidebandit(policy, size):
    import sidebandit as sb

    busy, learner = (sb.Learner(sb.Feedback.bandit(size, 1), policy) for _ in range(2))
    for _ in range(300):
        busy.tell(arm := busy.ask(), {arm: 0.0})
    for loading in set(threading.enumerate()) - {threading.current_thread()}:
        loading.join()
    return learner.ask, lambda arm, reward: learner.tell(arm, {arm: reward})


def timed(peer, policy, size, rounds) -> dict[str, float]:
    with contextlib.redirect_stdout(sys.stderr):
        choose, update = globals()[peer](policy, size)
        means, noise = np.linspace(0, 1, size).tolist(), np.random.default_rng(0).normal(size=rounds).tolist()
        update(choose(), 0.0)
        start = time.process_time()
        for draw in noise:
            arm = choose()
            update(arm, means[arm] + draw)
        seconds = time.process_time() - start
    # `getrusage` would report the parent's peak, which a child inherits.
    status = Path("/proc/self/status").read_text()
    peak, private = (int(re.search(rf"{key}:\s*(\d+)", status)[1]) // 1024 for key in ("VmHWM", "RssAnon"))
    return {"seconds": seconds / rounds, "megabytes": peak, "private": private}


if __name__ == "__main__":
    for _ in sys.stdin:
        print(json.dumps(timed(*sys.argv[1:3], *map(int, sys.argv[3:]))), flush=True)
