"""Learners on a history in its real order, beside the same learners without their features or drift."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from sidebandit.errors import InputError, one_of
from sidebandit.estimation.view import View
from sidebandit.learning.definition import Definition
from sidebandit.learning.state import State
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.feedback import Feedback, states_noise, with_noise
from sidebandit.model.problem import Problem
from sidebandit.model.round import Contexts
from sidebandit.model.sense import as_sense
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.problem import payoff_range
from sidebandit.scenarios.scenario import feedback_in
from sidebandit.simulation.custom.course import rows_of
from sidebandit.simulation.replay import payoff_columns
from sidebandit.simulation.results import Basis, PolicyResult, Results
from sidebandit.simulation.runner import Progress, Stager, run_stages, schedule
from sidebandit.simulation.tracked.comparison import variants
from sidebandit.simulation.tracked.learning import (
    ROUNDS_BETWEEN_PAUSES,
    Tracking,
    blank_tally,
    definition_for,
    for_learners,
    start,
)
from sidebandit.simulation.tracked.script import Script, script_of_outcomes, script_of_table


def replay_in_order(
    history: Floats,
    source: Scenario | Feedback,
    policies: dict[str, Policy],
    tracking: Tracking,
    contexts: Contexts | None,
    *,
    stocked: Floats | None,
    horizon: int | None,
    runs: int,
    seed: int,
    sigma: str,
    minimize: bool,
    progress: Progress | None,
) -> Results:
    """Regret is against the one action that is best over all the rounds that are played."""
    sense, learners = as_sense(minimize), variants(tracking)
    plan = for_learners(schedule(horizon or len(history), runs, seed, 1), len(policies) * len(learners))
    if plan.horizon > len(history):
        raise InputError(
            f"The history has {len(history):,} rounds, and with features or drift each is played once. "
            "Give a horizon of at most that, or leave it out."
        )
    history, bounds = history[: plan.horizon], None
    if isinstance(source, Scenario):
        one_of(sigma, "source of noise levels with features or drift", ["learn"])
        script = script_of_outcomes(history, source, None if stocked is None else stocked[: plan.horizon], sense)
        actions, feedback = source.levels, feedback_in(script.source)  # type: ignore[arg-type]
    else:
        table = payoff_columns(history, source, "history")
        script, bounds = script_of_table(table, _told(source, table, sigma)), payoff_range(table)
        actions, feedback = source.actions, source

    gains = sense.convert(script.payoffs)
    best = int(gains.mean(axis=0).argmax())
    stagers: dict[str, Stager] = {}
    cut_offs: dict[str, list[float]] = {}
    for label, policy in policies.items():
        for suffix, own in learners.items():
            definition = definition_for(script.source, policy, plan.horizon, bounds, own, sense)
            State(definition)  # refuse now, and not after the learners before it have run
            shown, shares = contexts if own.features else None, cut_offs.setdefault(label + suffix, [])
            stagers[label + suffix] = partial(_Runs, definition, script, shown, gains, best, shares)
    played, rounds = run_stages(stagers, len(feedback), plan, progress)
    for label, result in played.items():
        plays = np.zeros((plan.runs, len(actions)), np.int64)
        plays[:, script.judged] = result.plays
        played[label] = PolicyResult(result.curve, plays)
    means = np.full(len(actions), np.nan)
    means[script.judged] = script.payoffs.mean(axis=0)
    basis = Basis(Problem(None, with_noise(feedback, gains.std(axis=0))), sense=sense, hindsight=means)
    if script.is_cut_off is not None:
        basis = basis._replace(cut_off={label: float(np.mean(each)) for label, each in cut_offs.items()})
    return Results(played, actions, rounds, plan.seed, basis)


def _told(feedback: Feedback, table: Floats, sigma: str) -> Feedback:
    one_of(sigma, "source of noise levels", ["learn", "table", *(["known"] if states_noise(feedback) else [])])
    return feedback if sigma == "known" else with_noise(feedback, "learn" if sigma == "learn" else table.std(axis=0))


class _Runs:
    view: View

    def __init__(
        self,
        definition: Definition,
        script: Script,
        contexts: Contexts | None,
        gains: Floats,
        best: int,
        cut_offs: list[float],
        checkpoints: Integers,
    ) -> None:
        self._definition, self._script, self._contexts = definition, script, contexts
        self._gains, self._best, self.tally = gains, best, blank_tally(checkpoints)
        self._cut_offs = cut_offs  # for a cap, each run adds its share

    def play(self, seed: int, run: int) -> Iterator[None]:
        state, gains, contexts = start(self._definition, seed, run), self._gains, self._contexts
        self.view, played = state.view, np.zeros(len(gains), np.int64)
        answer = self._script.answers_for(state.reader, state.policy.uses_side_observations)
        for t in range(len(gains)):
            context = contexts and rows_of(contexts, slice(t, t + 1))
            played[t] = action = state.ask(context=context)
            state.apply(answer(t, action)._replace(context=context))
            if t % ROUNDS_BETWEEN_PAUSES == 0:
                yield
        regrets = np.cumsum(gains[:, self._best] - gains[np.arange(len(gains)), played])
        self.tally.curve[:] = regrets[self.tally.checkpoints - 1]
        if self._script.is_cut_off is not None:
            self._cut_offs.append(float(self._script.is_cut_off[np.arange(len(gains)), played].mean()))
