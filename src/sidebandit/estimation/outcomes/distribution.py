"""The one estimator behind every report on a scenario: `replay`, `Learner`, `Experiment` and their status."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from sidebandit.estimation.intervals import Coverage, Estimates, Widths, around
from sidebandit.estimation.outcomes.sample import Sample, kaplan_meier
from sidebandit.estimation.outcomes.tally import Tally
from sidebandit.estimation.outcomes.win_rates import WinRates, win_rates
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.round import Outcome
from sidebandit.scenarios.censoring import Censoring

Fit = Sample | WinRates
_THIN_EVERY = 512  # rounds; at fixed counts, so that a log which is read again gives the same tallies


class Distribution:
    """A tally for each number in the outcome. A level's payoff is a sum with a term for each."""

    def __init__(self, parts: Sequence[Censoring]) -> None:
        self.parts, self._tallies = parts, [Tally() for _ in parts]
        self._waiting: list[tuple[Any, ...]] = []  # adding many rounds at once costs little more than adding one
        self._rounds = 0

    def add(self, outcome: Outcome, times: int) -> None:
        self._waiting.append((times, outcome.level, *np.atleast_1d(outcome.value).tolist()))
        self._rounds += times
        if self._rounds % _THIN_EVERY < times:
            for tally, part in zip(self.tallies(), self.parts, strict=True):
                tally.thin(part.edges)

    def add_history(self, levels: Floats, outcomes: Floats, is_clipped: bool) -> None:
        self._add(np.ones(len(levels)), levels, outcomes.reshape(len(levels), -1), is_clipped)

    def tallies(self) -> list[Tally]:
        if self._waiting:
            table, self._waiting = np.array(self._waiting, float), []
            self._add(table[:, 0], table[:, 1], table[:, 2:], False)
        return self._tallies

    def restore(self, tallies: list[Tally]) -> None:
        self._tallies, self._waiting, self._rounds = tallies, [], int(tallies[0].limits[:, 1].sum())

    def fits(self, has_all_parts: bool) -> list[Fit]:
        pairs = list(zip(self.tallies(), self.parts, strict=True))
        return [
            (win_rates if tally.limits[:, 4].any() else kaplan_meier)(tally, part)
            for tally, part in (pairs if has_all_parts else pairs[:1])
        ]

    def _add(self, times: Floats, levels: Floats, outcomes: Floats, is_clipped: bool) -> None:
        for tally, part, column in zip(self._tallies, self.parts, outcomes.T, strict=True):
            tally.add(part.censored(levels, column, is_clipped), times)


def uses_all_parts(outcomes: Floats) -> bool:
    """Whether some round had a second number that counts: one of 0 does not, and nor does one hidden with the first."""
    return outcomes.ndim == 2 and bool(((outcomes[:, 1] != 0) & (outcomes[:, 0] != -np.inf)).any())


def estimates_from(fits: Sequence[Fit], candidates: Mask, coverage: Coverage) -> Estimates:
    """Adding the parts' widths holds however the parts move together. A level that is not judged has infinite ones."""
    fits = [fit.with_tried() if isinstance(fit, Sample) else fit for fit in fits]
    judged, size = np.all([fit.judged for fit in fits], axis=0), len(candidates)
    means = np.where(judged, np.sum([fit.chances @ fit.table for fit in fits], axis=0), np.nan)
    if not judged.any():
        return around(-1, means, Widths(*np.full((3, size), np.inf)))
    best = int(np.nanargmax(np.where(candidates, means, np.nan))) if (judged & candidates).any() else -1
    widths = np.sum([fit.widths(best, coverage.shared_by(len(fits))) for fit in fits], axis=0)
    return around(best, means, Widths(*np.where(judged, widths, np.inf)))
