"""Each output's mean as a function of the context. It keeps sums and a sample, so its size does not grow with time."""

import math
from collections.abc import Mapping
from copy import deepcopy
from typing import Any

import numpy as np

from sidebandit.estimation.context.basis import FeatureMap
from sidebandit.estimation.context.regression import CautiousForecast, NoiseRule, PosteriorForecast, Regressions
from sidebandit.estimation.context.seen import EVEN, LATEST, Reservoir, SeenValues
from sidebandit.estimation.contract import Arrays
from sidebandit.estimation.recursions import cusum
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.round import Contexts

_REFIT_SHARE = 0.25  # of the rounds in the sums
_STEPS = 3  # towards the prior, on a new basis
_MEMORIES = 48, 384, 3072  # rounds, of the challengers
_RECENT = 0.2  # of the rounds in the first regressions: those that a verdict must also agree with
# Log odds that the context matters.
_FIRST_ODDS = 1.0
_LEAST_ODDS = -3.0  # a small effect would take long to lift a lower least
_CERTAIN = 20.0
_MOST_GAIN = 4.0  # in log likelihood, from one reading, so that a wild one decides nothing
_TAKEOVER = 12.0  # a challenger's lead in log likelihood
_REMEMBERED = 256  # contexts whose regressors are kept, since segments come again and again


class Surface:
    """The first regressions decide. With drift, others forget at fixed rates, and take over if they predict better."""

    def __init__(self, outputs: int, features: int, budget: int, noise_of: NoiseRule, drift: bool) -> None:
        self._budget = budget
        self._noise_of = noise_of
        self._drift = drift
        self.sample = Reservoir(features, outputs)
        self.seen = SeenValues(features)
        self.basis = FeatureMap(self.sample.all(), budget)
        self._all = [Regressions(outputs, self.basis) for _ in range(1 + len(_MEMORIES) if drift else 1)]
        self._leads = np.zeros(len(self._all) - 1)
        self._based_at = 0
        self.takeovers = 0
        self._last: tuple[bytes, Floats, PosteriorForecast] | None = None
        self._rows: dict[bytes, Floats] = {}
        self.log_odds = _FIRST_ODDS  # that the context matters: how much better it has predicted than plain averages

    @property
    def fits(self) -> Regressions:
        return self._all[0]

    @property
    def memory(self) -> float:
        """In rounds. With drift it is the mean time between takeovers, so that an unread action grows unsure.

        It starts longer where events are rare, since only they can show a move.
        """
        if not self._drift:
            return math.inf
        return (self.sample.rounds + EVEN / float(self.fits.rate[0])) / (1 + self.takeovers)

    @property
    def _memories(self) -> tuple[float, ...]:
        """Of each set of regressions. The last grows while the means stand still, so that intervals keep shrinking."""
        memory = self.memory
        return memory, *_MEMORIES[:-1], max(_MEMORIES[-1], _RECENT * memory / 2)

    def forecast(self, context: Contexts | None) -> PosteriorForecast:
        """The regressions' alone, without the plain averages."""
        return self._look(context)[1] if context else self.fits.forecast(self._typical_row())

    def predict(self, context: Contexts | None) -> tuple[Floats, Floats, Floats]:
        """Per output: the mean, its variance over the noise's, and the noise's variance here over its average.

        With no context, it is the average over those seen.
        """
        forecast = self.forecast(context)
        ratios = self.fits.noise_ratios(forecast)
        if self.log_odds >= _CERTAIN:
            return forecast.means, forecast.spreads, ratios
        averages, spreads = self.fits.averages()
        chance = np.maximum(1 / (1 + math.exp(-self.log_odds)), self.fits.neglect())
        return (
            averages + chance * (forecast.means - averages),
            spreads + chance * (forecast.spreads - spreads),
            1 + chance * (ratios - 1),
        )

    def predict_cautiously(self, context: Contexts | None) -> list[CautiousForecast]:
        """As `predict`, but allowing for effects that are not yet found.

        With drift, a second is from a challenger that forgets sooner. A slow move misleads the first regressions long
        before any challenger takes over.
        """
        row = self._look(context)[0] if context else self._typical_row()
        found = [self.fits]
        if self._drift:
            wanted = max(1.0, _RECENT * self.fits.rounds.sum())
            found.append(self._all[1 + int(np.abs(np.log(np.divide(self._memories[1:], wanted))).argmin())])
        return [fits.cautious_forecast(self.basis, row) for fits in found]

    def learn(self, context: Contexts, outputs: Integers, values: Floats, weights: Floats) -> Floats:
        """Take in a round. Returns each reading's error, in standard deviations."""
        row, first = self._look(context)
        self._last = None
        forecasts = [first, *(fits.forecast(row) for fits in self._all[1:])]
        errors = values - np.array([self.fits.averages()[0], *(each.means for each in forecasts)])[:, outputs]
        z_scores = errors / np.sqrt((first.spreads[outputs] + 1 / weights) * self.fits.noise[outputs])
        # Squared errors, since any other loss favours the usual reading over the mean, and so ignores rare clicks.
        gains = ((z_scores[1] ** 2 - z_scores**2) / 2).clip(-_MOST_GAIN, _MOST_GAIN).sum(axis=1)
        self.log_odds = min(max(self.log_odds - float(gains[0]), _LEAST_ODDS), 2 * _CERTAIN)
        for fits, forecast in zip(self._all, forecasts, strict=True):
            fits.update(row, forecast, outputs, values, weights)
        self.sample.add(context, outputs, values, weights)
        if self._drift:
            self._compare(gains[2:])
        for fits, memory in zip(self._all, self._memories, strict=False):
            if fits.rounds[1] >= _REFIT_SHARE * fits.rounds[0]:
                fits.refit(self.basis, self._noise_of, math.exp(-fits.rounds[1] / memory))
        if self._needs_new_basis():
            self.change_basis()
        return np.asarray(z_scores[1])

    def move_ends(self, ends: Floats, has_moved: Mask) -> None:
        """Count the readings that tie with these from now on. No earlier one lies at an end that has moved."""
        for fits in self._all:
            fits.ends = ends.copy()
            fits.ties[:, has_moved] = 0.0

    def change_basis(self) -> None:
        """Draw the basis anew, and learn the prior from scratch. Sums move over by least squares on the sample."""
        sample = self.sample
        old_basis = self.basis
        olds = self._all
        self.basis = FeatureMap(sample.all(), self._budget, self.seen.recurring())
        self._based_at = sample.rounds
        self._last = None
        self._rows = {}
        self._all = [Regressions(len(old.noise), self.basis) for old in olds]
        rows = self.basis.regressors(sample.even())
        is_whole = sample.rounds <= EVEN and not self.takeovers
        if self._drift or not is_whole:
            even = sample.even()
            rare = self.basis.rows_for_rare()
            both = Contexts(np.vstack([even.numbers, rare.numbers]), np.vstack([even.labels, rare.labels]))
            mapping: Any = np.linalg.lstsq(old_basis.regressors(both), self.basis.regressors(both), rcond=1e-4)[0]
        for fits, old in zip(self._all, olds, strict=True):
            fits.ends = old.ends
            if is_whole and fits is self.fits:
                fits.add_rows(rows, sample.values[: len(rows)], sample.weights[: len(rows)])
            else:
                fits.add_projected(old, mapping)
            fits.fit(self.basis, self._noise_of, _STEPS)
        if is_whole:
            self.fits.set_scatter(rows, sample.values[: len(rows)], sample.weights[: len(rows)])

    def arrays(self) -> Arrays:
        basis = self.basis
        counts = np.array([self._based_at, self.takeovers])
        own = {
            "leads": self._leads,
            "counts": counts,
            "log_odds": np.array([self.log_odds]),
            "basis.whitening": basis.whitening,
            "basis.rare": basis.rare,
        }
        own |= {"basis.numbers": basis.sample.numbers, "basis.labels": basis.sample.labels} | self.seen.arrays()
        return own | {f"{part}.{name}": getattr(each, name) for part, each in self._parts() for name in each.STORED}

    def restore(self, arrays: Mapping[str, Any]) -> None:
        sample = Contexts(np.array(arrays["basis.numbers"]), np.array(arrays["basis.labels"]))
        self.basis = FeatureMap(sample, self._budget, arrays["basis.rare"], np.array(arrays["basis.whitening"]))
        self._last = None
        self._rows = {}
        self.seen.restore(arrays)
        self._leads = np.array(arrays["leads"])
        self._based_at, self.takeovers = arrays["counts"].tolist()
        self.log_odds = float(arrays["log_odds"][0])
        for part, each in self._parts():
            vars(each).update({name: np.array(arrays[f"{part}.{name}"]) for name in each.STORED})

    def add_output(self, units: Floats) -> None:
        """One that has no readings. `units` multiplies the weights of the others'."""
        sample = self.sample
        unread = np.zeros((EVEN, 1))
        sample.values = np.hstack([sample.values, unread])
        sample.weights = np.hstack([sample.weights * units, unread])
        for fits in self._all:
            fits.add_output(self.basis, units)

    def _parts(self) -> list[tuple[str, Reservoir | Regressions]]:
        return [("sample", self.sample), *((f"fits{place}", fits) for place, fits in enumerate(self._all))]

    def _compare(self, gains: Floats) -> None:
        """Page's test of each challenger's gains in log likelihood."""
        self._leads = cusum(self._leads, gains, 0.0)
        if self._leads.max() > _TAKEOVER:
            winner = 1 + int(self._leads.argmax())
            for place in (0, *range(winner + 1, len(self._all))):
                self._all[place] = deepcopy(self._all[winner])
            self._leads[:] = 0.0
            self.takeovers = self.takeovers + 1

    def _needs_new_basis(self) -> bool:
        """Each change blurs the sums a little, so they grow rare once the sample no longer holds every round."""
        rounds = self.sample.rounds
        if rounds <= EVEN:
            return rounds & (rounds - 1) == 0
        since = rounds - self._based_at
        is_due = rounds % LATEST == 0 and since * since >= LATEST * rounds / 4
        return since >= 3 * self._based_at or (is_due and not self.basis.covers(self.sample.latest()))

    def _typical_row(self) -> Floats:
        return np.asarray(self.basis.regressors(self.sample.even()).mean(axis=0))

    def _look(self, context: Contexts) -> tuple[Floats, PosteriorForecast]:
        """The regressors and the forecast. A context mostly comes twice running: to decide on, and with its answer."""
        key = context.numbers.tobytes() + context.labels.tobytes()
        if self._last is None or self._last[0] != key:
            if key not in self._rows:
                if len(self._rows) == _REMEMBERED:
                    self._rows.clear()
                self._rows[key] = self.basis.regressors(context)[0]
            row = self._rows[key]
            self._last = key, row, self.fits.forecast(row)
        return self._last[1:]
