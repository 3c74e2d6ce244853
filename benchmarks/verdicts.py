"""Verdicts on traffic that is far from the model: python benchmarks/verdicts.py [STUDY ...]

The studies are unstated, late and lost. A status is read each time that the rounds have grown by 10%.
"""

import heapq
import math
import sys
import warnings

import numpy as np
from common import row

import sidebandit as sb

RATES = (0.02, 0.03)


def run(learner, answer, rounds, seed, is_stopped=True):
    """The first settled status or else the last, and the plays. `answer` gives a reading and its delay."""
    rng = np.random.default_rng(seed)
    plays = np.zeros(len(learner.actions), int)
    coming, look, settled = [], 1, None
    for now in range(1, rounds + 1):
        action = learner.ask()
        plays[action] += 1
        value, delay = answer(action, rng)
        heapq.heappush(coming, (now + delay, action, value))
        while coming and coming[0][0] <= now:
            _, played, value = heapq.heappop(coming)
            learner.tell(played, {played: value})
        if now == look and not settled:
            look += 1 + look // 10
            status = learner.status()
            settled = status if status.settled else None
            if settled and is_stopped:
                break
    return settled or learner.status(), plays


def click(action, rng):
    return float(rng.random() < RATES[action]), 0


def revenue(action, rng):
    return click(action, rng)[0] * rng.lognormal(3.5, 1.5), 0


def unstated(runs=200, rounds=20_000) -> None:
    """The second action is the better. A stated noise of 1 is wrong for both kinds of reading."""
    row("Readings", "Noise", "Wrong leader at the end", "Settled", "Wrongly", "Plays of the worse")
    for answer in (revenue, click):
        for noise in ({}, {"sigma": 1}):
            leaders, verdicts, worse = 0, [], 0
            for seed in range(runs):
                learner = sb.Learner(sb.Feedback.bandit(2, **noise), seed=seed)
                status, plays = run(learner, answer, rounds, seed, is_stopped=False)
                leaders += learner.best == 0
                verdicts += [status.best] if status.settled else []
                worse += plays[0]
            row(answer.__name__, noise.get("sigma", "left out"), leaders, *_tally(verdicts), worse // runs)


def late(runs=50) -> None:
    """Failures are told at once, and successes after exponential delays."""
    row("Rates", "Mean delays", "Most rounds", "Settled", "Wrongly", "Median rounds")
    cases = [
        (RATES, (200, 5000), 150_000),
        ((0.2, 0.3), (200, 5000), 60_000),
        ((0.2, 0.22), (2000, 20_000), 10_000),
        ((0.5, 0.52), (2000, 50_000), 10_000),
    ]
    for rates, delays, rounds in cases:

        def answer(action, rng, rates=rates, delays=delays):
            return (1.0, rng.exponential(delays[action])) if rng.random() < rates[action] else (0.0, 0)

        row(rates, delays, rounds, *_outcomes(answer, runs, rounds))


def lost(runs=50, rounds=100_000) -> None:
    """Clicks, of which the delays and losses say nothing. No decision is ever expired."""
    row("Delay", "Never answered", "Settled", "Wrongly", "Median rounds")
    for delay, share in ((0, 0), (20, 0), (20, 0.05), (20, 0.3)):

        def answer(action, rng, delay=delay, share=share):
            return click(action, rng)[0], math.inf if rng.random() < share else delay

        row(delay, share, *_outcomes(answer, runs, rounds))


def _outcomes(answer, runs, rounds):
    learners = (sb.Learner(sb.Feedback.bandit(2, "learn"), "track-and-stop", seed=seed) for seed in range(runs))
    ends = [run(learner, answer, rounds, seed)[0] for seed, learner in enumerate(learners)]
    median = np.median([each.asked if each.settled else math.inf for each in ends])
    return *_tally([each.best for each in ends if each.settled]), f"{median:,.0f}"


def _tally(verdicts):
    return len(verdicts), verdicts.count(0)


if __name__ == "__main__":
    warnings.simplefilter("ignore", UserWarning)  # of the noise that is stated wrongly on purpose
    studies = {"unstated": unstated, "late": late, "lost": lost}
    for chosen in sys.argv[1:] or studies:
        studies[chosen]()
