"""Bayesian linear regressions that share their regressors and their prior, which is learnt from the evidence."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.linalg.blas import dger
from scipy.linalg.lapack import dposv, dpotrf, dpotri

from sidebandit.estimation.context.basis import CATEGORY, LINE, FeatureMap
from sidebandit.estimation.hurdle import side_of
from sidebandit.estimation.noise import least_share, unused_residuals
from sidebandit.model.arrays import Floats, Integers, Mask

NoiseRule = Callable[[Floats, Floats, Floats], Floats]  # the residuals' squares, their freedom, the readings: variances

_FLAT = 1e-6  # readings: the weight of the constant's prior
_APART = 20.0  # times the shared prior variance, beyond which an output keeps its own
_LEAST = 15.0  # the prior variances add up to at least so many times that of the mean of all readings
_OWN = 5.0  # the same for a neglected output's lines and categories, and the mean of its own readings
_NEGLECT = 2000.0  # rounds to each of its readings
_FREE = 100.0  # times the noise's variance: in a verdict, the least prior variance of a line or a category
_SMOOTH = 1.0  # the same for the other kinds together, which is divided by the root of the readings
_LOG_ODDS = 0.9  # the standard deviation of a context's effect on the log odds of an event, before any is seen
_GUESSED = 0.35  # coefficients' worth of weight for that guess
_COMMON_EVENTS = 2.5  # the weight of all outputs' level in each one's, for a policy
_FADED = 1e-3  # events, which rounding alone may leave in the sums
_POOLED = 30.0  # readings' worth of weight for the other outputs' noise


class PosteriorForecast(NamedTuple):
    """Per output, for one row of regressors."""

    means: Floats
    spreads: Floats  # their variances over the noise's
    gains: Floats  # the covariances times the row


class CautiousForecast(NamedTuple):
    """Per output, for one row of regressors."""

    means: Floats
    spreads: Floats  # their variances over the noise's
    from_noise: Floats  # the part of those that the readings' noise causes; the rest is the prior's
    noise: Floats  # its variance at this row
    ties: Floats  # a column for each end of the range: the share of the readings that lie there


class EventSums(NamedTuple):
    """As the readings' own sums, had every event been of one size: their root mean square."""

    moments: Floats
    squares: Floats
    size: float
    rate: float  # of all outputs


class Regressions:
    """One for each output. A reading of weight w has the output's noise variance over w.

    The sums are sufficient statistics. The posterior follows each reading, and `refit` works it out anew.
    """

    STORED = (
        "gram",
        "moments",
        "squares",
        "scatter",
        "readings",
        "noise",
        "priors",
        "shared",
        "coefficients",
        "covariances",
        "rounds",
        "ends",
        "ties",
        "rate",
    )

    def __init__(self, outputs: int, basis: FeatureMap) -> None:
        columns = len(basis)
        groups = len(basis.kinds)
        self.gram = np.zeros((outputs, columns, columns))
        self.moments = np.zeros((outputs, columns))
        self.squares = np.zeros(outputs)
        self.readings = np.zeros(outputs)
        self.scatter = np.zeros((outputs, columns))  # as `moments`, for the squared residuals
        self.noise = np.ones(outputs)
        self.priors = np.ones((outputs, groups))
        self.shared = np.ones(groups)
        self.coefficients = np.zeros_like(self.moments)
        self.covariances = np.zeros_like(self.gram)  # over the noise
        self.rounds = np.zeros(2)  # those in the sums at the last refit, less what has faded; and those since
        self.ends = np.full((outputs, 2), np.nan)  # of the readings' range; NaN where ties are not counted
        self.ties = np.zeros((outputs, 2, columns))  # as `moments`, for whether a reading lies at each end
        self.rate = np.ones(1)  # of events at the last refit; 1 unless most readings tie at one end

    def forecast(self, row: Floats) -> PosteriorForecast:
        gains = (self.covariances.reshape(-1, len(row)) @ row).reshape(-1, len(row))
        return PosteriorForecast(self.coefficients @ row, np.maximum(gains @ row, 1e-300), gains)

    def cautious_forecast(self, basis: FeatureMap, row: Floats) -> CautiousForecast:
        """For a verdict.

        The learnt prior shrinks an effect that is not yet found to nothing, and its uncertainty with it. Here lines
        and categories are all but free, and the other kinds may have an effect well above what would be noticed.
        """
        smooth = np.outer(_SMOOTH / np.sqrt(self.gram[:, 0, 0].clip(1)), _even_shares(basis))
        least = self.noise[:, None] * np.where(_is_plain(basis), _FREE, smooth)
        ridges = self._ridges(basis, np.maximum(self.priors, least))
        gains = np.array([dposv(gram + np.diag(ridge), row)[1] for gram, ridge in zip(self.gram, ridges, strict=True)])
        noise = np.maximum(self.noise, (gains * self.scatter).sum(axis=1))
        spreads = np.maximum(gains @ row, 1e-300)
        from_noise = np.maximum(spreads - (ridges * gains**2).sum(axis=1), 1e-6 * spreads)
        return CautiousForecast((gains * self.moments).sum(axis=1), spreads, from_noise, noise, self.tied(gains))

    def tied(self, gains: Floats) -> Floats:
        """Per output and end: the share of the readings that lie there, at the row that has these gains."""
        return np.asarray((self.ties @ gains[:, :, None])[:, :, 0])

    def drawn_together(self, forecast: PosteriorForecast, origins: Floats) -> tuple[Floats, Floats, Floats]:
        """The means, spreads and ties, had each output also met a few events at the level of all, in a typical context.

        Without them, an output with no luck at first would be written off in every context at once.
        """
        spreads = self.covariances[:, 0, 0]
        levels = self.coefficients[:, 0] + origins
        ties = self.tied(self.covariances[:, 0])
        readings = (self.readings > 0) / spreads
        total = readings.sum()
        common_ties = readings @ ties / total
        usual = (min(1.0, max(0.5, *common_ties.tolist())) * total + 1) / (total + 2)
        gains = forecast.gains[:, 0]
        pulls = gains / (spreads + usual * (1 - usual) / _COMMON_EVENTS)
        return (
            forecast.means + origins + pulls * (readings @ levels / total - levels),
            np.maximum(forecast.spreads - pulls * gains, 1e-300),
            self.tied(forecast.gains) + pulls[:, None] * (common_ties - ties),
        )

    def averages(self) -> tuple[Floats, Floats]:
        """Per output, with no regard to the context: the mean, and its variance over the noise's."""
        weights = self.gram[:, 0, 0] + _FLAT
        return self.moments[:, 0] / weights, 1 / weights

    def neglect(self) -> Floats:
        """Per output, from 0 to 1: how far its readings have fallen behind the rounds."""
        return np.asarray(np.minimum(1.0, self.rounds.sum() / (_NEGLECT * self.readings.clip(1))) ** 2)

    def noise_ratios(self, forecast: PosteriorForecast) -> Floats:
        """Per output: the noise's variance at the forecast's row, over its average."""
        here = np.einsum("ok,ok->o", forecast.gains, self.scatter) * self.gram[:, 0, 0]
        return np.asarray(np.divide(here, self.scatter[:, 0], out=np.ones(len(here)), where=self.scatter[:, 0] > 0))

    def update(
        self, row: Floats, forecast: PosteriorForecast, outputs: Integers, values: Floats, weights: Floats
    ) -> None:
        """Take in a round's readings, by Sherman and Morrison's formula."""
        gains = forecast.gains[outputs]
        spreads = forecast.spreads[outputs] + 1 / weights
        errors = values - forecast.means[outputs]
        self.coefficients[outputs] += gains * (errors / spreads)[:, None]
        self.scatter[outputs] += (weights * errors**2 / spreads)[:, None] * row
        for output, gain, spread, value, weight in zip(
            outputs.tolist(), gains, spreads.tolist(), values.tolist(), weights.tolist(), strict=True
        ):
            dger(-1 / spread, gain, gain, a=self.covariances[output].T, overwrite_a=True)
            dger(weight, row, row, a=self.gram[output].T, overwrite_a=True)
            for end in range(2):
                if value == self.ends[output, end]:
                    self.ties[output, end] += weight * row
        self.moments[outputs] += (weights * values)[:, None] * row
        self.squares[outputs] += weights * values * values
        self.readings[outputs] += 1
        self.rounds[1] += 1

    def add_rows(self, rows: Floats, values: Floats, weights: Floats) -> None:
        """Add to the sums alone. `values` and `weights` have a column per output."""
        for output, weight in enumerate(weights.T):
            seen = rows[weight > 0]
            self.gram[output] += seen.T * weight[weight > 0] @ seen
        self.moments += (weights * values).T @ rows
        self.ties += np.tensordot(weights[:, :, None] * (values[:, :, None] == self.ends), rows, (0, 0))
        self.squares += (weights * values**2).sum(axis=0)
        self.readings += (weights > 0).sum(axis=0)
        self.rounds[0] += len(rows)

    def set_scatter(self, rows: Floats, values: Floats, weights: Floats) -> None:
        """From the residuals of a fit to these same rows."""
        self.scatter = (weights * (values - rows @ self.coefficients.T)).T ** 2 @ rows

    def add_projected(self, old: "Regressions", mapping: Floats) -> None:
        """Add sums from another basis, whose rows times `mapping` stand for this one's."""
        self.gram += mapping.T @ old.gram @ mapping
        self.moments += old.moments @ mapping
        self.scatter += old.scatter @ mapping
        self.ties += old.ties @ mapping
        self.squares += old.squares
        self.readings += old.readings
        self.rounds += old.rounds

    def add_output(self, basis: FeatureMap, units: Floats) -> None:
        for weighted in (self.gram, self.moments, self.squares, self.noise):
            weighted.T[...] *= units
        self.scatter *= units[:, None] ** 2
        for name in ("gram", "moments", "scatter", "squares", "readings", "coefficients", "covariances", "ties"):
            setattr(self, name, np.r_[getattr(self, name), np.zeros_like(getattr(self, name)[:1])])
        self.ends = np.r_[self.ends, self.ends[:1]]
        self.noise = np.r_[self.noise, self.noise.mean()]
        self.priors = np.vstack([self.priors, self.shared])
        self._solve(basis)

    def fit(self, basis: FeatureMap, noise_of: NoiseRule, steps: int) -> None:
        """Start from a prior under which the context explains as much as the noise does."""
        weights = self.gram[:, 0, 0].clip(1e-300)
        self.noise = noise_of(
            (self.squares - self.moments[:, 0] ** 2 / weights).clip(0), (self.readings - 1).clip(0), self.readings
        )
        self.shared = self.noise.mean() * _even_shares(basis)
        self.priors[:] = self.shared
        self._solve(basis)
        for _ in range(steps):
            self.refit(basis, noise_of)

    def refit(self, basis: FeatureMap, noise_of: NoiseRule, kept: float = 1.0) -> None:
        """A step of MacKay's fixed point for the prior and the noise; then the posterior, from a share of the sums."""
        members = np.eye(len(basis.kinds))[basis.groups]
        ridges = self._ridges(basis, self.priors)
        determined = (1 - ridges * np.einsum("okk->ok", self.covariances)).clip(0) @ members
        freedom = (self.readings - determined.sum(axis=1)).clip(0)
        sizes = self.coefficients**2 @ members
        events = self._event_sums()
        self.rate[0] = events.rate if events else 1.0
        if events:  # whether they happen says more than their skewed sizes do
            coefficients = (self.covariances @ events.moments[:, :, None])[:, :, 0]
            squares = _unexplained(events.squares, events.moments, coefficients, ridges)
            self.noise = _noise_of_events(squares, freedom, events.size)
            sizes = np.maximum(sizes, coefficients**2 @ members)
            guess = (_LOG_ODDS * events.size * events.rate * (1 - events.rate)) ** 2
        else:
            squares = _unexplained(self.squares, self.moments, self.coefficients, ridges)
            self.noise = noise_of(squares, freedom, self.readings)
            guess = 0.0
        self._learn_prior(basis, sizes, determined + 1e-12, guess)
        self.rounds[:] = self.rounds.sum(), 0
        for sums in (self.gram, self.moments, self.scatter, self.ties, self.squares, self.readings, self.rounds):
            sums *= kept
        self._solve(basis)

    def _event_sums(self) -> EventSums | None:
        """None unless most readings tie at one end of their range."""
        counts = self.gram[:, 0, 0]
        overall = unused_residuals(1)
        overall.ends.totals[:] = *self.ties[:, :, 0].sum(axis=0), counts.sum()
        overall.spans[0] = np.ptp(self.ends[0])
        side = side_of(overall)
        if side == 0:
            return None
        end = 0 if side > 0 else 1
        atoms = self.ends[:, end]
        moments = self.gram[:, 0] - self.ties[:, end]
        events = moments[:, 0].sum()
        squares = (self.squares - 2 * atoms * self.moments[:, 0] + atoms**2 * counts).sum()
        size = float(np.sqrt(squares / events) if events > _FADED and squares > 0 else overall.spans[0])
        return EventSums(size * moments, size**2 * moments[:, 0], size, (events + 1) / (counts.sum() + 2))

    def _learn_prior(self, basis: FeatureMap, sizes: Floats, determined: Floats, guess: float) -> None:
        """A group's variance is its coefficients' sum of squares over how many of them the readings determine.

        The outputs pool theirs, and each group leans on the others of its kind, so that few readings are enough.
        `guess` is the sum of the variances, where the readings' kind suggests one. It only ever raises them.
        """
        is_shared = self.priors <= self.shared
        size = (sizes * is_shared).sum(axis=0)
        count = (determined * is_shared).sum(axis=0) + 1e-12
        of_its_kind = np.bincount(basis.kinds)[basis.kinds]
        usual_size, usual_count = (np.bincount(basis.kinds, each)[basis.kinds] / of_its_kind for each in (size, count))
        least = _LEAST * _even_shares(basis) / max(1 / self.noise.max(), (self.gram[:, 0, 0] / self.noise).sum())
        least = np.maximum(least, (size + _GUESSED * guess * _even_shares(basis)) / (count + _GUESSED) * (guess > 0))
        self.shared = np.maximum((size + usual_size) / (count + usual_count), least)
        self.priors = np.where(sizes / determined > _APART * self.shared, sizes / determined, self.shared)
        # An action that is poor on average may be the best somewhere, which the others' readings cannot rule out.
        own = _OWN * self.neglect() * self.noise / self.gram[:, 0, 0].clip(1)
        self.priors = np.maximum(self.priors, np.outer(own, _even_shares(basis) * _is_plain(basis)))

    def _ridges(self, basis: FeatureMap, priors: Floats) -> Floats:
        ridges: Floats = (self.noise[:, None] / priors)[:, basis.groups]
        ridges[:, 0] = 0.0
        least = _FLAT * np.maximum(1.0, 1e-3 * self.gram[:, :1, 0])  # or rounding may spoil the solve
        return np.maximum(ridges, least)

    def _solve(self, basis: FeatureMap) -> None:
        for output, ridge in enumerate(self._ridges(basis, self.priors)):
            upper = dpotri(dpotrf((self.gram[output] + np.diag(ridge)).T, overwrite_a=True)[0], overwrite_c=True)[0]
            np.add(upper, upper.T, out=self.covariances[output])
            np.fill_diagonal(self.covariances[output], upper.diagonal())
        self.coefficients = (self.covariances @ self.moments[:, :, None])[:, :, 0]


def _unexplained(squares: Floats, moments: Floats, coefficients: Floats, ridges: Floats) -> Floats:
    """Per output, the residuals' sum of squares."""
    return np.asarray((squares - (coefficients * (moments + ridges * coefficients)).sum(axis=1)).clip(0))


def _noise_of_events(squares: Floats, freedom: Floats, size: float) -> Floats:
    """Each output's is drawn towards that of all, with the weight of at least one event."""
    overall = max(squares.sum() / max(1.0, freedom.sum()), least_share(freedom.sum()) * size**2)
    weight = max(_POOLED, size**2 / overall)
    return np.asarray((squares + weight * overall) / (freedom + weight))


def _is_plain(basis: FeatureMap) -> Mask:
    """Per group: whether it is a line, or a feature's categories."""
    return np.isin(basis.kinds, (LINE, CATEGORY))


def _even_shares(basis: FeatureMap) -> Floats:
    """Per group: the same for each kind, and within a kind for each group."""
    counts = np.bincount(basis.kinds)
    return np.asarray(1 / counts[basis.kinds] / max(1, np.count_nonzero(counts) - 1))
