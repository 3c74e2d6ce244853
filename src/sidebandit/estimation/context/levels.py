"""The trackers for a scenario whose outcome depends on a context."""

import math

import numpy as np

from sidebandit.errors import InputError
from sidebandit.estimation.context.means import ContextMeans, Prediction, best_of, errors_of
from sidebandit.estimation.intervals import Coverage, Estimates, Widths, around
from sidebandit.estimation.noise import least_share
from sidebandit.estimation.outcomes.distribution import estimates_from
from sidebandit.estimation.outcomes.life_table import LifeTable, blank_life_table, summary
from sidebandit.estimation.outcomes.sample import sample_of
from sidebandit.estimation.pairs import Pairs, blank_pairs, no_pairs
from sidebandit.estimation.view import View
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.round import NO_ACTION, Contexts, Round
from sidebandit.scenarios.censoring import Censoring
from sidebandit.scenarios.scenario import Scenario

_FEWEST = 0.5  # rounds' worth, for a cap to be judged
_FEWEST_SHARE = 0.05  # of the first step's rounds, which will do for another step while all are few
_DOUBT = 2.0  # standard errors


class _InScenario(ContextMeans):
    """The outputs go by rank, and the span of each is known beforehand."""

    def __init__(self, view: View, features: int, drift: bool, sign: float, spans: Floats) -> None:
        super().__init__(view, features, drift, sign)
        self._known_spans, self._surface.fits.noise[:] = spans, spans**2 / 4

    def carry_over(self, old: ContextMeans) -> None:
        raise InputError(
            "A Learner with features keeps no past contexts, so it cannot judge a new level by them. "
            "Give every level at the start and limit the choice with `available`, or use an Experiment."
        )

    def _noise_here(self, ratios: Floats, readings: Floats) -> Floats:
        return self._surface.fits.noise

    def _span(self) -> float:
        return 0.0

    def _least_noise(self, readings: Floats) -> Floats:
        return np.asarray(np.array([least_share(each) for each in readings.tolist()]) * self._known_spans**2)


class ContextSteps(_InScenario):
    """A regression for the step from each level to the next, which is free of the noise they share."""

    def __init__(
        self, view: View, features: int, drift: bool, sign: float, typical: Floats, scenario: Scenario
    ) -> None:
        self._depth = np.diff(view.links.starts)
        self._order, self._ranks, size = np.argsort(self._depth), self._depth - 1, len(self._depth)
        steps = np.diff(typical[:, self._order], axis=1, prepend=0.0)
        super().__init__(view, features, drift, sign, np.ptp(steps, axis=0).clip(1e-3 * np.ptp(typical) / size or 1.0))
        self._guess = steps.mean(axis=0)
        self._spacings = np.abs(np.diff(np.array(scenario.levels, float)[self._order]))
        self._widths_for: Floats | None = None
        known = Pairs(
            scenario.concave, self._order, self._depth, np.zeros(size), np.zeros((size, size)), *no_pairs()[5:]
        )
        self.evidence = self.evidence._replace(pairs=blank_pairs(known, learns=False))

    def foresee(self, context: Contexts | None) -> None:
        (steps, readings, noise, *_), pairs = self._predict(context), self.evidence.pairs
        steps, ranks = np.where(readings > 0, steps, self._guess), np.arange(len(steps))
        pairs.counts[:], pairs.guess[:], pairs.means[ranks, (ranks - 1).clip(0)] = readings, steps, steps
        variances = np.cumsum(noise**2)
        if self._widths_for is not self._surface.fits.noise:
            pairs.widths[:] = np.sqrt(np.abs(np.subtract.outer(variances, variances)) + np.diag(variances))
            self._widths_for = self._surface.fits.noise
        worth = variances / np.cumsum(errors_of(readings, noise) ** 2)
        means = np.where(worth > 0, np.cumsum(steps), np.nan)
        self._write(means[self._ranks], worth[self._ranks], np.sqrt(variances)[self._ranks])

    def _estimates(self, prediction: Prediction, candidates: Mask, coverage: Coverage) -> Estimates:
        """The steps' widths are added, which holds however the steps move together."""
        errors = prediction.errors
        some = prediction.averaged.clip(1)
        widths = coverage.of_means(errors, self._known_spans / some, some, len(errors))
        means = np.cumsum(np.where(prediction.readings > 0, prediction.means, np.nan))[self._ranks]
        best, totals = best_of(means, candidates), np.cumsum(widths)[self._ranks]
        with np.errstate(invalid="ignore"):
            between = np.nan_to_num(np.abs(totals - totals[best]), nan=np.inf, posinf=np.inf)
        return around(best, means, Widths(np.cumsum(errors)[self._ranks], totals, between))

    def _predict(self, context: Contexts | None) -> Prediction:
        """A concave payoff gets no steeper, whatever the step did in the other contexts where it was read."""
        found = super()._predict(context)
        if self.evidence.pairs.concave:
            steepest = np.minimum.accumulate((found.means + _DOUBT * found.errors)[1:] / self._spacings)
            found.means[1:] = np.minimum(found.means[1:], steepest * self._spacings)
        return found

    def _trusted(self, guess: Prediction, cautious: Prediction) -> Prediction:
        """Not a step that was read only in other contexts, where the outcome was large enough to call for it."""
        fewest = min(_FEWEST, _FEWEST_SHARE * cautious.readings[0])
        is_read = np.logical_and.accumulate(cautious.readings >= fewest)
        return guess._replace(readings=guess.readings * is_read)

    def _readings(self, round_: Round) -> tuple[Integers, Floats, Floats]:
        depth = 0 if round_.played == NO_ACTION else self._depth[round_.played]
        steps = self._sign * np.asarray(round_.readings)[self._order[:depth]]
        steps[1:] -= steps[:-1].copy()
        return np.arange(depth), steps, np.ones(depth)


class ContextHazards(_InScenario):
    """For caps: a regression for the chance that a job which reaches a level's cell ends there.

    A job that finished then shows that the higher caps would have been wasted, with no need to try them.
    """

    def __init__(self, view: View, features: int, drift: bool, sign: float, censoring: Censoring) -> None:
        super().__init__(view, features, drift, sign, np.ones(len(censoring.edges)))
        self._censoring, self._gain_spans = censoring, view.evidence.learnt.spans
        self.evidence = self.evidence._replace(life=blank_life_table(censoring, view.evidence.life.typical))

    def foresee(self, context: Contexts | None) -> None:
        life = self._fill(self.evidence.life, self._predict(context))
        means, variances, rounds = summary(life._replace(sums=life.events.clip(1)[:, None] * life.typical[:-1]))
        noise = np.sqrt(np.maximum(variances, least_share(rounds.max()) * self._gain_spans**2))
        self._write(np.where(rounds > 0, means, np.nan), rounds, noise)

    def _estimates(self, prediction: Prediction, candidates: Mask, coverage: Coverage) -> Estimates:
        life = self._fill(blank_life_table(self._censoring, self.evidence.life.typical), prediction)
        return estimates_from([sample_of(life, life.typical[:-1], self._censoring, _FEWEST)], candidates, coverage)

    def _fill(self, life: LifeTable, prediction: Prediction) -> LifeTable:
        """With the rounds that the regressions are worth in this context. All jobs of a cell pay a cap alike."""
        hazards = prediction.means
        readings = prediction.readings
        if prediction.is_average:  # the hazards of the average context are not those of all jobs together
            averages, spreads = self._surface.fits.averages()
            hazards, readings = averages + self._origins, (readings > 0) / spreads
        life.at_risk[:], life.events[:] = readings, hazards.clip(0, 1) * readings
        np.multiply(life.events[:, None], life.typical[:-1], out=life.sums)
        return life

    def _readings(self, round_: Round) -> tuple[Integers, Floats, Floats]:
        edges, (level, need) = self._censoring.edges, round_.outcome or (-math.inf, math.inf)
        has_ended = need != math.inf
        cell = int(edges.searchsorted(need if has_ended else np.nextafter(level, math.inf), "right"))
        cells = np.arange(min(cell + has_ended, len(edges)))
        return cells, np.asarray(cells == cell, float), np.ones(len(cells))
