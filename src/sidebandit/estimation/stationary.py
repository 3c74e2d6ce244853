"""Estimators for means that stand still, and the plainest of them."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidebandit.estimation.changes import FIRST_BLOCK, MOST_BLOCKS, BlockSums, first_moved, reading_sums
from sidebandit.estimation.contract import Arrays, Estimator
from sidebandit.estimation.evidence import Evidence
from sidebandit.estimation.hurdle import has_atom
from sidebandit.estimation.intervals import (
    Coverage,
    Estimates,
    Widths,
    around,
    best_of,
    hurdle_widths,
    lopsided,
    mean_widths,
)
from sidebandit.estimation.setting import Setting
from sidebandit.estimation.stopping import compare_with_best, stopping_rule
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.round import Contexts, Round

_MANY_ACTIONS = 256  # beyond them there are half as many blocks, to keep the state small


class Stationary(Estimator):
    """Its model only tests that the means do stand still: it copies its running totals at the end of each block."""

    is_stationary = True

    def __init__(self, setting: Setting, averages: Evidence | None = None) -> None:
        super().__init__(setting, averages)
        self._marks: list[Floats] = []
        self._most_marks = MOST_BLOCKS // 2 if setting.size > _MANY_ACTIONS else MOST_BLOCKS
        self._block_length = FIRST_BLOCK
        self._left_in_block = FIRST_BLOCK

    def tick(self) -> None:
        self._left_in_block -= 1
        if self._left_in_block >= 0:
            return
        self._marks.append(self._totals())
        if len(self._marks) == self._most_marks:
            self._marks = self._marks[1::2]
            self._block_length *= 2
        self._left_in_block = self._block_length - 1
        self.is_model_due = True

    def catch_up(self, answers: int, rounds: Iterable[Round]) -> None:
        """None of the answers ended a block, or the model would have been stored."""
        self._left_in_block -= answers

    def readings_behind(self, answered: Floats, context: Contexts | None) -> Floats:
        """A scenario's estimates use all that an outcome shows, even under a blind policy."""
        return np.maximum(self.averages.counts, answered) if self.setting.scenario else self.averages.counts

    def rounds_since_move(self) -> int | None:
        totals = np.array([*self._marks, self._totals()])
        block = first_moved(self._block_sums(totals))
        return None if block is None else (len(totals) - block) * self._block_length - self._left_in_block

    def model_arrays(self) -> Arrays:
        marks = np.reshape(self._marks, (-1, *self._totals().shape))
        return {"marks": marks, "block": np.array([self._block_length, self._left_in_block])}

    def restore_model(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        self._marks = list(np.array(arrays["marks"]).reshape(-1, *self._totals().shape))
        self._block_length, self._left_in_block = arrays["block"].tolist()

    def _totals(self) -> Floats:
        averages = self.averages
        return np.array([averages.counts, averages.estimates, averages.residuals.squares])

    def _block_sums(self, totals: Floats) -> BlockSums:
        """From the totals at the end of each block."""
        return reading_sums(totals, self.averages.noise)


class IndependentMeans(Stationary):
    """Each action's mean is the precision-weighted average of its readings, whose noise is stated or learnt."""

    @staticmethod
    def applies(setting: Setting) -> bool:
        return True

    def estimates(self, context: Contexts | None, candidates: Mask, coverage: Coverage) -> Estimates:
        means = self.averages.estimates.copy()
        best = best_of(means, candidates)
        errors, widths = mean_widths(self.averages, self.averages.errors, coverage)
        if not has_atom(self.averages.residuals) or not coverage.is_anytime:
            return around(best, means, Widths(errors, widths, widths + widths[best]))
        falls, rises = hurdle_widths(self.averages, means, self.averages.counts, coverage.risk / len(means))
        return lopsided(best, means, errors, falls, rises)

    def best(self, candidates: Mask) -> int:
        return best_of(self.averages.estimates, candidates)

    def advantages(self, found: Estimates, candidates: Mask, confidence: float, shifts: Floats | float) -> Floats:
        """By the stopping rule, which is tighter. It does not hold in a scenario, whose readings move together."""
        if self.setting.scenario:
            return super().advantages(found, candidates, confidence, shifts)
        rule = stopping_rule(self.setting.links, confidence)
        compare_with_best(self.averages, candidates, rule)
        return rule.advantages + shifts
