"""What an estimator is."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import NDArray

from sidebandit.estimation.context.features import PastContexts, Value
from sidebandit.estimation.evidence import Evidence, blank_averages
from sidebandit.estimation.information import independent_posterior
from sidebandit.estimation.intervals import Coverage, Estimates, under_concavity
from sidebandit.estimation.recorder import averaging, carry_averages, recover_ends, refresh_nothing
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.stopping import is_too_early
from sidebandit.jit.tiers import Tiered
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.round import Contexts, Round

Arrays = dict[str, NDArray[Any]]


class Estimator(ABC):
    """It takes in rounds, and gives means, errors, intervals and what a play would teach. All of those are in gains.

    What it learns has two parts. The *statistics* count alike in any order, and are small. They take in readings
    through `recorder` and outcomes through `add_outcome`. The *model* may depend on the rounds' order, and be large.
    It takes in whole rounds through `follow`. Neither depends on what was asked between the rounds.

    Attributes:
        averages: Each action's own average, which every estimator keeps, with the plays and the missed readings.
        recorder: The kernels that a learner and a compiled simulation hand readings to.
        evidence: The means and errors that a policy reads. `predict` brings them up to date.
        posterior: What a play would teach. An estimator that replaces it may replace `evidence` at the same time.
        is_model_due: Whether the model must be stored now, because `catch_up` could not reach it from the last one.
    """

    # Whether the means are the same in every round. A plan then outlives its round, and a compiled loop will do.
    is_stationary: ClassVar[bool] = False

    def __init__(self, setting: Setting, averages: Evidence | None = None) -> None:
        """One that works inside another estimator is given the other's `averages`."""
        self.setting = setting
        self.averages = averages or blank_averages(setting)
        self.recorder = averaging(self.averages, setting.links)
        self.evidence = self.averages
        self.posterior = independent_posterior(self.is_stationary)
        self.is_model_due = False

    @staticmethod
    @abstractmethod
    def applies(setting: Setting) -> bool:
        """Whether the catalogue may choose it."""

    @property
    def size(self) -> int:
        """About how many numbers a decision and its answer may touch."""
        return len(self.setting.links.seen)

    # Taking in rounds

    def tick(self) -> None:  # noqa: B027
        """An answer is about to be counted. History is no answer."""

    def add_outcome(self, round_: Round, times: int) -> None:  # noqa: B027
        """Count a scenario's outcome, at any level. `recorder` gets the payoffs that it shows."""

    def follow(self, round_: Round, times: int) -> None:  # noqa: B027
        """Let the model take in a round that was played, or that has an outcome."""

    def catch_up(self, answers: int, rounds: Iterable[Round]) -> None:
        """Bring a stored model up to date with the rounds since, of which so many were answers."""
        for round_ in rounds:
            self.follow(round_, 1)

    def carry_over(self, old: Any) -> None:
        """Take on what an estimator with one action fewer has learnt. A scenario's outcomes are counted again first."""
        self.averages.plays[:-1] = old.averages.plays
        if not self.setting.scenario:
            carry_averages(old.recorder, self.recorder)

    # What a policy reads

    @property
    def is_always_current(self) -> bool:
        """Whether `predict` has nothing to do."""
        return self.is_stationary and self.recorder.refresh is refresh_nothing

    def refresh(self) -> None:
        """Bring `evidence` up to date with the statistics."""
        if self.recorder.refresh is not refresh_nothing:
            self._refresh.run()

    def predict(self, context: Contexts | None) -> None:
        """Bring `evidence` and `posterior` up to date for the next decision."""
        self.refresh()

    # What a user reads

    @abstractmethod
    def estimates(self, context: Contexts | None, candidates: Mask, coverage: Coverage) -> Estimates:
        """The means now and in this context, with their intervals."""

    def best(self, candidates: Mask) -> int:
        """The candidate with the best estimate, or −1."""
        return self.estimates(None, candidates, Coverage(0.05, is_anytime=True)).best

    def advantages(self, found: Estimates, candidates: Mask, confidence: float, shifts: Floats | float) -> Floats:
        """The most by which each action may be better than the best, were its gap in `found` less by its shift.

        The gaps' intervals allow for estimates that move together.
        """
        shifted = found._replace(gap_low=found.gap_low - shifts)
        advantages = 0.0 - under_concavity(shifted, self.setting.scenario).gap_low
        if is_too_early(self.averages, candidates):
            advantages[np.arange(len(advantages)) != found.best] = np.inf
        return np.where(candidates, advantages, -np.inf)

    def readings_behind(self, answered: Floats, context: Contexts | None) -> Floats:
        """How many readings each estimate is worth, after the answers have brought so many."""
        self.predict(context)
        return self.evidence.counts

    def check_context(self, values: list[Value], candidates: Mask) -> tuple[str, ...]:
        """Notes on the features' values that a verdict cannot rest on. It may refuse them."""
        return ()

    def past_contexts(self) -> PastContexts:
        return PastContexts([], [])

    def notes(self, candidates: Mask) -> list[str]:
        """What else a user should know about the estimates, in words."""
        return []

    def rounds_since_move(self) -> int | None:
        """About how long ago means that it takes to stand still moved; None unless they clearly did."""
        return None

    def has_moved(self) -> bool:
        """Whether the data have clearly moved, in a way that it does not follow."""
        return self.rounds_since_move() is not None

    # Storage. The names are in users' files, so they never change.

    def arrays(self) -> Arrays:
        """The statistics themselves, not copies."""
        averages = self.averages
        residuals = averages.residuals
        ends = residuals.ends
        arrays = {
            "evidence.plays": averages.plays,
            "evidence.estimates": averages.estimates,
            "evidence.errors": averages.errors,
            "evidence.counts": averages.counts,
            "evidence.noise": averages.noise,
            "evidence.unread": averages.unread,
            "evidence.latest": averages.latest,
        }
        if residuals.is_learnt:
            arrays |= {"spread.scatter": residuals.squares, "spread.spans": residuals.spans}
        if residuals.learns_spans:
            arrays |= {"spread.extent": residuals.extent}
            arrays |= {"ends.counts": ends.counts, "ends.totals": ends.totals, "ends.reach": ends.reach}
            arrays |= {"ends.modes": ends.modes.table, "ends.all_modes": ends.modes.overall}
        if residuals.is_checked:
            arrays |= {"audit.squares": residuals.squares, "audit.freedom": residuals.freedom}
        if averages.delivery.misses[0]:  # a number for each link would mostly dwarf the rest
            arrays |= {"audit.missed": averages.delivery.missed, "audit.misses": averages.delivery.misses}
        return arrays

    def restore(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on, exactly, from what `arrays` gave."""
        delivery = self.averages.delivery
        if delivery.misses[0]:
            delivery.missed[:] = 0.0
        delivery.misses[:] = arrays.get("audit.misses", 0)
        own = self.arrays()
        lacking = {name: np.zeros_like(own[name]) for name in own if name.startswith("ends.") and name not in arrays}
        copy_into(own, {**lacking, **arrays})
        recover_ends(self.averages)

    def model_arrays(self) -> Arrays:
        """The model. Its shapes may change from round to round."""
        return {}

    def restore_model(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        """Go on, exactly, from what `model_arrays` gave."""
        copy_into(self.model_arrays(), arrays)

    @cached_property
    def _refresh(self) -> Tiered:
        return Tiered(run_refresh, self.recorder)


def run_refresh(bundle: Any) -> None:
    recorder = bundle.parts[0]
    recorder.refresh(recorder)


def copy_into(own: Arrays, stored: Mapping[str, NDArray[Any]]) -> None:
    """Raises KeyError or ValueError if the stored arrays do not fit."""
    for name, array in own.items():
        array[...] = stored[name].reshape(array.shape)
