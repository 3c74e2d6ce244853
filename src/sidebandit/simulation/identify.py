"""Policies under the stopping rule: how many rounds an answer takes, and how often it is right."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.random import Generator

from sidebandit.environments.catalog import Environments, combined
from sidebandit.environments.world import Episode, Modifier, Step, Stretch, World, world_of
from sidebandit.errors import LONGEST_HORIZON, InputError, between, listing, one_of, unknown, whole
from sidebandit.estimation.intervals import MIXTURE
from sidebandit.estimation.stopping import checked_tolerance, stopping_rule, threshold
from sidebandit.messages import warn
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem, known_means
from sidebandit.policies.catalog import Policies, labelled
from sidebandit.policies.contract import Policy
from sidebandit.policies.track_and_stop import TrackAndStop
from sidebandit.simulation.agent import Agent, LearnerOptions
from sidebandit.simulation.runner import Runs, run, schedule
from sidebandit.simulation.stop import Goal, Stop
from sidebandit.solvers.covering import cover
from sidebandit.solvers.separation import Separation
from sidebandit.theory.conditions import extremes_refused
from sidebandit.theory.identification import separation

if TYPE_CHECKING:
    import pandas as pd

_PATIENCE = 20  # times the expected rounds
_LEAST_CAP = 100_000
_STEPS = 6  # the threshold grows only like the log of the readings, so these settle it
_NEEDS_FIXED_MEANS = "identify needs the problem's own means in every round, or no one action is the best."


@dataclass(frozen=True, eq=False)
class Answers:
    """One policy's runs, with an entry for each.

    Attributes:
        rounds: The rounds played. It is `max_rounds` for a run that did not settle.
        settled: Whether the stopping rule was met.
        correct: Whether it was met on an action within the tolerance of the best. A run that did not settle is
            neither correct nor wrong.
        best: The action with the best estimate at the end; None if nothing was read.
        plays: A row per run, and a column per action.
    """

    rounds: Integers
    settled: Mask
    correct: Mask
    best: tuple[Name | None, ...]
    plays: Integers

    @property
    def wrong(self) -> Mask:
        """Whether the run settled on an action that is worse than the best by more than the tolerance."""
        return self.settled & ~self.correct


class Identification(Mapping[str, Answers]):
    """Each policy's `Answers`, by label."""

    def __init__(self, answers: dict[str, Answers]) -> None:
        self._answers = answers

    def __getitem__(self, label: str) -> Answers:
        if label not in self._answers:
            raise KeyError(str(unknown("policy", label, self._answers)))
        return self._answers[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._answers)

    def __len__(self) -> int:
        return len(self._answers)

    def to_frame(self) -> pd.DataFrame:
        """Sum up the runs.

        Returns:
            A row per policy: the mean `rounds` and its standard error `se`, and the counts of `runs`, of `wrong` ones
            and of `unsettled` ones. Where some are unsettled, `rounds` is too low.
        """
        import pandas as pd

        rows = [
            {
                "rounds": each.rounds.mean(),
                "se": pd.Series(each.rounds).std() / math.sqrt(len(each.rounds)),
                "runs": len(each.rounds),
                "wrong": each.wrong.sum(),
                "unsettled": (~each.settled).sum(),
            }
            for each in self.values()
        ]
        return pd.DataFrame(rows, pd.Index(list(self), name="policy"))

    def __repr__(self) -> str:
        return str(self.to_frame().round(1))

    def _repr_html_(self) -> str:
        return str(self.to_frame().round(1)._repr_html_())


def identify(
    problem: Problem,
    policies: Policies = "track-and-stop",
    confidence: float = 0.95,
    runs: int = 200,
    seed: int = 0,
    jobs: int | None = 1,
    *,
    tolerance: float = 0.0,
    sigma: str = "known",
    environment: Environments = None,
    max_rounds: int | None = None,
) -> Identification:
    """Play each policy until the best action is settled, by the rule of `Learner.status`.

    The rule is checked after every round at first, and then whenever the rounds have grown by 1%.

    Args:
        problem: The means and the feedback, or a `ScenarioProblem`. A tie for best needs a tolerance.
        policies: A name, a `Policy`, a list of those, or a dict from labels to those. None is told a horizon.
        confidence: The chance that a run settles on a wrong action is at most 1 − this.
        runs: The runs of each policy.
        seed: The same seed gives the same results, on any number of threads.
        jobs: Threads; None for one per core.
        tolerance: An action that is worse than the best by at most this is a right answer. A `track-and-stop` without
            a tolerance of its own is given this one, and it explores until this confidence at least.
        sigma: "known", or "learn" to hide the noise levels from the policies and the rule.
        environment: As in `simulate`, as long as the means stay the same within a run.
        max_rounds: A run ends here if it has not settled, with a warning. By default it is 20 times what
            `track-and-stop` should need with known noise, and at least 100,000.

    Returns:
        By label, each policy's `rounds`, `settled`, `correct`, `wrong` and `best`, with an entry per run.

    >>> from sidebandit import Feedback
    >>> found = identify(Problem([0.9, 0.1], Feedback.bandit(2, sigma=0.01)), runs=3)
    >>> found["track-and-stop"].rounds.tolist(), found["track-and-stop"].best
    ([12, 12, 12], (0, 0, 0))
    """
    goal = Goal(between(confidence, "confidence", high=1), checked_tolerance(tolerance))
    plan = schedule(runs, seed, jobs)
    options = LearnerOptions(one_of(sigma, "source of noise levels", ["known", "learn"]))
    agents = {label: Agent(_aiming_at(goal, policy), options) for label, policy in labelled(policies).items()}
    modifiers = [*combined(environment), _FixedMeans()]
    first = Episode(world_of(problem, 1).modified_by(modifiers), plan.seed, 0).world.problem
    _refuse_tie(first, goal.tolerance)
    stop = Stop(_usual_cap(first, goal) if max_rounds is None else whole(max_rounds, "max_rounds"), goal)
    world = world_of(problem, stop.rounds).modified_by(modifiers)
    with extremes_refused(problem):
        played = run(world, agents, stop, plan)

    answers = {label: _answers(world, goal, each) for label, each in played.items()}
    capped = [f"{(~each.settled).sum():,} of {label}" for label, each in answers.items() if not each.settled.all()]
    if capped:
        warn(
            f"Some runs had not settled after {stop.rounds:,} rounds ({listing(capped)}), so their mean is too "
            "low. Raise max_rounds or the tolerance.",
            stacklevel=2,
        )
    return Identification(answers)


def expected_plays(problem: Problem, found: Separation, confidence: float) -> Floats:
    """The fewest plays at which the stopping rule is met, if the readings keep their ratios and hit the true means."""
    size = len(found.needs)
    if size == 1:
        return np.ones(1)
    links = matrix_of(problem.feedback).links
    exponent = stopping_rule(links, confidence).exponent
    best = int(problem.gaps.argmin())
    readings = np.zeros(size)
    for _ in range(_STEPS):
        plain = found.needs * np.vectorize(threshold)(exponent, readings[best], readings) / 2
        readings = plain / 2 + np.sqrt(plain) * np.sqrt(plain / 4 + MIXTURE)  # n² / (n + mixture) = plain
    return cover(links, np.ones(size), np.maximum(1.0, readings), np.ones(size, bool)).plays


class _FixedMeans(Modifier):
    """Refuses means that move. Those of a user's own environment are known only as they come."""

    def modify(self, world: World) -> World:
        if world.path:
            raise InputError(f"{_NEEDS_FIXED_MEANS} Leave out the environment that moves them, or use simulate.")
        start_steps = world.start_steps
        if start_steps is None:
            return world

        def start_checked_steps(problem: Problem, rng: Generator) -> Step:
            step = start_steps(problem, rng)

            def checked_step(t: int, action: int) -> Stretch:
                stretch = step(t, action)
                if (stretch.means != problem.means).any():
                    raise InputError(f"{_NEEDS_FIXED_MEANS} In round {t:,}, the environment gave others.")
                return stretch

            return checked_step

        return replace(world, start_steps=start_checked_steps)


def _aiming_at(goal: Goal, policy: Policy) -> Policy:
    if type(policy) is TrackAndStop:
        return TrackAndStop(policy.tolerance or goal.tolerance, max(policy.confidence, goal.confidence))
    return policy


def _refuse_tie(problem: Problem, tolerance: float) -> None:
    tied = np.flatnonzero(problem.gaps == 0)
    if len(tied) > 1 and tolerance == 0:
        raise InputError(
            f"Actions {listing(repr(problem.feedback.actions[j]) for j in tied)} tie for best, so none is the "
            "answer. Give a tolerance above 0, and any of them will do."
        )


def _usual_cap(problem: Problem, goal: Goal) -> int:
    expected = expected_plays(problem, separation(problem, goal.tolerance, deadline=0.0), goal.confidence).sum()
    return int(min(LONGEST_HORIZON, max(_LEAST_CAP, _PATIENCE * expected)))


def _answers(world: World, goal: Goal, runs: Runs) -> Answers:
    means = runs.drawn_means if world.draw_problem else np.broadcast_to(known_means(world.problem), runs.plays.shape)
    gaps = means.max(axis=1) - means[np.arange(len(means)), runs.best]
    # A gap that equals the tolerance but for rounding, as 0.8 − 0.7 does 0.1, is within it.
    correct = runs.is_settled & (gaps <= goal.tolerance * (1 + 1e-12))
    names = tuple(world.problem.feedback.actions[j] if j >= 0 else None for j in runs.best)
    return Answers(runs.plays.sum(axis=1), runs.is_settled, correct, names, runs.plays)
