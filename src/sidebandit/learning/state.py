"""All that a learner knows, and how `State.apply` takes a `Round` to the next state."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any, cast

import numpy as np
from numpy.random import Generator

from sidebandit.errors import LARGEST, InputError
from sidebandit.estimation.drift.watch import Watch
from sidebandit.estimation.evidence import adopt_life_table
from sidebandit.estimation.intervals import Coverage, Estimates, estimate, under_concavity
from sidebandit.estimation.outcomes.distribution import Distribution, estimates_from, uses_all_parts
from sidebandit.estimation.outcomes.life_table import absorb_round
from sidebandit.estimation.pending import blank_backlog
from sidebandit.estimation.tracker import Tracker
from sidebandit.estimation.view import View
from sidebandit.jit.tiers import Tiered
from sidebandit.learning import exploring, kernels
from sidebandit.learning.definition import Definition
from sidebandit.learning.rounds.answers import Reader
from sidebandit.learning.rounds.graphs import Graph, weight
from sidebandit.learning.trackers import Judged, judged_context, tracker_for
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Mask
from sidebandit.model.block import empty_block
from sidebandit.model.feedback import matrix_of
from sidebandit.model.links import pair_codes
from sidebandit.model.round import NO_ACTION, Contexts, Outcome, Round, Shows
from sidebandit.policies.contract import compiled_part, hand_back, view_for_python

_LOWEST = -LARGEST


class State:
    """The evidence, the pending plays and the policy's own state. `Learner` and `Experiment` each hold one."""

    def __init__(self, definition: Definition) -> None:
        self.definition, self.reader, self.names = definition, Reader(definition), matrix_of(definition.feedback).names
        self.actions, self.policy = self.names.names, definition.prepared.policy
        self.view = definition.prepared.view_for(definition.horizon)
        if definition.seed:  # the default seed leaves ties to the order in which the actions were given
            np.random.default_rng(np.random.SeedSequence(definition.seed).spawn(1)[0]).shuffle(self.view.order)
        self.tracker = tracker_for(definition, self.view)
        self.policy_view = self.view._replace(evidence=self.tracker.evidence) if self.tracker else self.view
        self.watch_afresh()
        self.python_view = view_for_python(self.policy, self.policy_view)
        self.distribution = Distribution(definition.censorings) if definition.censorings else None
        self.retired = np.zeros(len(self.actions), bool)
        self._seen, self._values = np.zeros(len(self.actions), np.int64), np.zeros(len(self.actions))
        self._own_weights = np.zeros(len(self.actions))
        # A memoryview reads and writes one number several times faster than an array does.
        self.pending, self._seen_slots, self._value_slots = self.view.pending.data, self._seen.data, self._values.data
        self.backlog = blank_backlog(len(self.actions))
        self._record = Tiered(kernels.record, self.view, self.backlog, self._seen, self._values, definition.sense.sign)
        self.asks_plainly = not (self.tracker or self.distribution or definition.explore)
        self.restart(np.random.default_rng(definition.seed))

    @property
    def model(self) -> Tracker | Watch:
        """What it keeps beside the plain evidence, in arrays that change their shapes."""
        return self.tracker or cast(Watch, self.watch)

    def watch_afresh(self) -> None:
        """Without a tracker, watch whether the means move. All the evidence so far is the first block."""
        self.watch = None if self.tracker else Watch(self.view.evidence)
        self.has_ended_block = False  # since an experiment last stored the watch

    def restart(self, rng: Generator) -> None:
        """Let the policy start afresh from the evidence."""
        self.view.available[:], self.view.looks[:], self.offers_all = ~self.retired, 0, True
        self.rng, self.policy_state, self.block = (
            rng,
            self.policy.start(self.python_view),
            empty_block(len(self.actions)),
        )
        self._next_play = self._bound_to(self.policy_view)

    def ask(self, available: Mask | None = None, context: Contexts | None = None, graph: Graph | None = None) -> int:
        """The next play, which is pending from now on. `graph` is this round's feedback, if it is not the usual."""
        if self.tracker:
            self.tracker.foresee(context)
            self.block.size[0] = 0  # it was planned for another context, or another time
        if self.distribution:
            self._refresh_averages()
        if available is not None or not self.offers_all:
            offered, self.offers_all = ~self.retired if available is None else available, available is None
            if not np.array_equal(offered, self.view.available):
                self.view.available[:], self.block.size[0] = offered, 0
        if graph:
            return self._play_on(self._view_with(graph))
        while (action := self._next_play.run(1)) < 0:
            hand_back(self.policy, self.python_view, self.policy_state, self.block, self.rng)
        return action

    def ask_plainly(self) -> Name:
        """`ask` with no arguments and fewer checks, for a state that `asks_plainly`. It gives the name."""
        while self.offers_all:
            if (action := self._next_play.run(1)) >= 0:
                return self.actions[action]
            hand_back(self.policy, self.python_view, self.policy_state, self.block, self.rng)
        return self.actions[self.ask()]

    def draw(self, available: Mask | None, context: Contexts | None, graph: Graph | None) -> exploring.Draw:
        """As `ask`, with the share of decisions that is left to chance."""
        if not (explore := self.definition.explore):
            return exploring.Draw(action := self.ask(available, context, graph), action, 1.0)
        looks, usual = self.view.looks.copy(), matrix_of(self.definition.feedback).links
        proposed, links = self.ask(available, context, graph), graph.links(usual, False) if graph else usual
        drawn = exploring.draw(links, self.view.available, proposed, explore, self.rng)
        if drawn.action != proposed:
            self.pending[proposed] -= 1
            self.pending[drawn.action] += 1
            self.view.looks[:], self.block.size[0] = looks, 0
        return drawn

    def count_decision(self, action: int) -> None:
        """Count a decision that the policy did not make here: one from a log, or a user's own (NO_ACTION)."""
        self._refresh_averages()
        self.view.clock[0] += 1
        if action != NO_ACTION:
            self.pending[action] += 1

    def apply(self, round_: Round, times: int = 1) -> None:
        """Take in a round; history may come several times over."""
        if self.tracker:
            self.track(round_, times)
        self.count(round_, times)

    def track(self, round_: Round, times: int = 1) -> None:
        """The tracker's half of `apply`."""
        if not self.tracker or not (round_.outcome or round_.played != NO_ACTION):
            return
        if isinstance(readings := round_.readings, dict):
            if not self.policy.uses_side_observations:
                readings = {seen: value for seen, value in readings.items() if seen == round_.played}
            weights = None if round_.shows is None else self._weights(round_.played, round_.shows)
            round_ = round_._replace(readings=readings, weights=weights and {seen: weights[seen] for seen in readings})
        self.tracker.learn(round_, times)

    def count(self, round_: Round, times: int = 1) -> None:
        """The other half: the pending plays and the plain evidence."""
        asked, played, readings, outcome, is_history, _, _, shows, _ = round_
        if self.watch and not is_history and (played != NO_ACTION or outcome) and self.watch.tick():
            self.has_ended_block = True
        if asked != NO_ACTION:
            self.pending[asked] -= 1
        if asked != played or asked == NO_ACTION:
            self.block.size[0] = 0  # the rest of the block was planned without this
        if outcome and self.distribution:
            self._learn_outcome(self.distribution, outcome, round_, times)
        if played == NO_ACTION:
            return
        if not isinstance(readings, dict):
            self._values[:] = readings
            self._record.run(played, kernels.WHOLE_ROW, times, is_history)
        elif shows is None:
            seen_slots, value_slots = self._seen_slots, self._value_slots
            for slot, (seen, value) in enumerate(readings.items()):
                seen_slots[slot], value_slots[slot] = seen, value  # type: ignore[call-overload]
            self._record.run(played, len(readings), times, is_history)
        else:
            weights = self._weights(played, shows)
            count = len(weights)
            self._seen[:count], self._own_weights[:count] = list(weights), list(weights.values())
            self._values[:count] = [readings.get(seen, math.nan) for seen in weights]
            self._record_weighed.run(played, count, times, is_history)

    def take_plain_answer(self, action: Any, readings: Any) -> bool:
        """Reading and `apply` in one, for a dict of floats to a pending play. False, with no change, for all else."""
        try:
            played, seen = self.reader.plays[action]
            if type(readings) is not dict or not self.watch or not (waiting := self.pending[played]):
                return False
            count = 0
            for name in readings:
                if not (isinstance(value := readings[name], float) and _LOWEST <= value <= LARGEST):
                    return False
                self._seen_slots[count] = seen[name]
                self._value_slots[count] = value  # type: ignore[call-overload]
                count += 1
        except (KeyError, TypeError):
            return False
        if self.watch.tick():
            self.has_ended_block = True
        self.pending[played] = waiting - 1
        self._record.run(played, count, 1, 0)
        return True

    def judged(self, context: Any) -> Judged:
        """The checked context of a verdict, with notes on values that were never seen."""
        values = None if context is None else self.reader.values(context)
        return judged_context(self.definition, self.tracker, values, ~self.retired)

    def estimates(self, confidence: float, context: Contexts | None = None) -> Estimates:
        return self.as_told(self.estimates_in_gains(confidence, context))

    def estimates_in_gains(self, confidence: float, context: Contexts | None) -> Estimates:
        evidence = self.view.evidence
        coverage = Coverage(1 - confidence, True)
        if self.tracker:
            return self.tracker.estimates(context, ~self.retired, coverage)
        if self.distribution:
            return estimates_from(self.distribution.fits(not evidence.life.in_use[0]), ~self.retired, coverage)
        return estimate(evidence, ~self.retired, coverage)

    def as_told(self, found: Estimates) -> Estimates:
        """With costs as costs, and with what a scenario's concavity adds."""
        scenario = self.definition.scenario
        if scenario and scenario.concave and found.best >= 0:
            found = under_concavity(found, np.array(scenario.levels, float))
        return found.converted(self.definition.sense)

    def best(self) -> int:
        """As in `estimates`, which costs far more."""
        if self.definition.scenario or self.tracker:
            return self.estimates(0.95).best
        means = np.where(self.retired, np.nan, self.view.evidence.estimates)
        return -1 if np.isnan(means).all() else int(np.nanargmax(means))

    def mask(self, available: Iterable[Name] | None) -> Mask | None:
        """The checked form of a user's list of available actions."""
        if available is None:
            return None
        if isinstance(available, str) or not isinstance(available, Iterable):
            raise InputError(f"available is {available!r}. Give a list of actions.")
        mask = np.zeros(len(self.actions), bool)
        mask[[self.names.position(name) for name in available]] = True
        if not (mask := mask & ~self.retired).any():
            raise InputError("No action is available. Give at least one that is not retired.")
        return mask

    def check_retirement(self, action: Name) -> int:
        position = self.names.position(action)
        if self.retired.sum() - self.retired[position] == len(self.actions) - 1:
            raise InputError(f"Action {action!r} is the last one left. Add another before you retire it.")
        return position

    def retired_position(self, name: Name) -> int | None:
        position = self.names.find(name)
        return position if position is not None and self.retired[position] else None

    def _weights(self, played: int, shows: Shows) -> dict[int, float]:
        noise, sees_all = self.view.links.noise, self.policy.uses_side_observations
        return {j: weight(float(noise[j]), sigma) for j, sigma in shows.items() if sees_all or j == played}

    def _view_with(self, graph: Graph) -> View:
        usual, evidence = self.view.links, self.policy_view.evidence
        links = graph.links(usual, not self.policy.uses_side_observations)
        missed = evidence.audit.missed
        if evidence.audit.misses.any():  # they are filed by link
            missed = np.zeros(len(links.seen))
            _, ours, theirs = np.intersect1d(pair_codes(links), pair_codes(usual), True, return_indices=True)
            missed[ours] = evidence.audit.missed[theirs]
        evidence = evidence._replace(audit=evidence.audit._replace(missed=missed))
        return self.policy_view._replace(links=links, evidence=evidence)

    def _play_on(self, view: View) -> int:
        """No block is carried into such a round, or out of it."""
        next_play, self.block.size[0] = self._bound_to(view), 0
        while (action := next_play.run(1)) < 0:
            hand_back(self.policy, view_for_python(self.policy, view), self.policy_state, self.block, self.rng)
        self.block.size[0] = 0
        return action

    def _learn_outcome(self, distribution: Distribution, outcome: Outcome, round_: Round, times: int) -> None:
        distribution.add(outcome, times)
        life, first, values = self.view.evidence.life, distribution.parts[0], np.array([outcome.value])
        life.in_use[0] &= not uses_all_parts(values)
        censored = first.censored(np.array([outcome.level]), values.ravel()[:1])
        absorb_round(life, first, censored, self.definition.sense.convert(np.asarray(round_.readings)), times)
        life.is_ahead[0] |= round_.asked == NO_ACTION or round_.asked != round_.played or life.hidden[0] > 0

    def _refresh_averages(self) -> None:
        life = self.view.evidence.life
        if life.is_ahead[0] and life.in_use[0] and self.policy.uses_side_observations:
            adopt_life_table(self.view.evidence)
            life.is_ahead[0] = False

    def _bound_to(self, view: View) -> Tiered:
        return Tiered(kernels.next_play, *compiled_part(self.policy, view, self.policy_state), self.block, self.rng)

    @cached_property
    def _record_weighed(self) -> Tiered:
        parts = self.view, self.backlog, self._seen, self._values, self._own_weights, self.definition.sense.sign
        return Tiered(kernels.record_weighed, *parts)
