"""What simulated and replayed learners share."""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import InputError, flag
from sidebandit.estimation.context.features import Features, as_features
from sidebandit.learning.definition import Definition, define
from sidebandit.learning.state import State
from sidebandit.model.arrays import Integers
from sidebandit.model.feedback import Feedback, for_simulation
from sidebandit.model.problem import Bounds
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario
from sidebandit.simulation.loop import Tally
from sidebandit.simulation.runner import Schedule

MOST_TRACKED_ROUNDS = 10**9  # of all runs together: hours at best
ROUNDS_BETWEEN_PAUSES = 32


class Tracking(NamedTuple):
    """What the learners follow besides the rounds."""

    features: Features | None = None
    drift: bool = False


UNTRACKED = Tracking()


def as_tracking(features: Any, drift: Any) -> Tracking:
    return Tracking(as_features(features), flag(drift, "drift"))


def for_learners(plan: Schedule, learners: int) -> Schedule:
    """On one thread, since these runs hold Python's lock and more threads only slow them."""
    if (rounds := learners * plan.runs * plan.horizon) > MOST_TRACKED_ROUNDS:
        raise InputError(
            f"With features or drift each round is played by itself, and here there are {rounds:,} in all; the limit "
            f"is {MOST_TRACKED_ROUNDS:,}. Use fewer runs or a shorter horizon."
        )
    return replace(plan, jobs=1)


def definition_for(
    source: Feedback | Scenario,
    policy: Policy,
    horizon: int,
    bounds: Bounds | None,
    tracking: Tracking,
    sense: Sense = MAXIMIZE,
) -> Definition:
    if isinstance(source, Feedback):
        source = for_simulation(source)
    features = tracking.features and tracking.features.given
    return define(source, policy, horizon, bounds, 0, sense.minimize, features, tracking.drift)


def learner_seed(seed: int, run: int) -> int:
    return int(np.random.SeedSequence(seed, spawn_key=(run,)).generate_state(1, np.uint64)[0])


def start(definition: Definition, seed: int, run: int) -> State:
    return State(replace(definition, seed=learner_seed(seed, run)))


def blank_tally(checkpoints: Integers) -> Tally:
    return Tally(checkpoints, np.zeros(len(checkpoints)), np.zeros(1, np.int64), np.zeros(1))
