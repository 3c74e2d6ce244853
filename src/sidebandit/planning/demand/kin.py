"""What series learn from each other: a regression of the filters' errors on signals from a series' kin.

Its kin are all series and, where several columns name a series, those that share each, such as its shop and its
product. The weights are fitted as the days come, so series share only as far as that has helped.
"""

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand.filters import widened
from sidebandit.planning.demand.readings import Surprise

KEPT, RIDGE, YEAR_KEPT = 0.999, 10.0, 0.7
OWN_RATES, KIN_RATES = np.array([[0.3], [0.07]]), np.array([[1.0], [0.3]])  # of running means of the errors
FLAT, _TOWARDS_FLAT = 0.3, 3  # the prior weight of the signal that doubts a weekday effect; its row
APART = 0.5  # an effect that lies much further than this from its kin's is the series' own
WEEK_RATE = 0.4  # of that on the same weekday
_RING, _SWEEPS = 368, 3  # days; of backfitting


class Kin:
    def __init__(self, groupings: int) -> None:
        self.groups = np.zeros((groupings, 0), np.int64)  # each series' group in each; the first holds them all
        self._own, self._recent, self._years = np.zeros((2, 0)), np.zeros((2, 0)), np.zeros((_RING, 0))
        self._weeks = np.zeros((7, 0))
        self._year_days = np.full(_RING, np.iinfo(np.int64).min)
        size = 7 + 6 * groupings
        self._prior = FLAT * (np.arange(size) == _TOWARDS_FLAT)
        self._gram, self._moments, self._weights = np.zeros((size, size)), np.zeros(size), np.zeros(size)

    def grow(self, groups: Integers) -> None:
        self.groups, self._own = groups, widened(self._own, groups.shape[1])
        self._recent, self._weeks, self._years = (
            widened(each, groups.max() + 1) for each in (self._recent, self._weeks, self._years)
        )

    def totals(self, values: Floats) -> Floats:
        """By group."""
        sums = np.bincount(self.groups.ravel(), np.concatenate([values] * len(self.groups)), self._recent.shape[1])
        return np.asarray(sums, float)

    def borrowed(self, values: Floats, is_known: Mask, chosen: Mask) -> Floats:
        """For each row of values, what the chosen series' groups add up to, as fitted to the known ones in turn."""
        fitted = np.zeros(values.shape)
        for groups in [*self.groups] * _SWEEPS:
            counts = np.maximum(1, np.bincount(groups, is_known))
            fitted += np.array([(np.bincount(groups, row * is_known) / counts)[groups] for row in values - fitted])
        return fitted[:, chosen]

    def signals(self, day: int, effects: Floats, pull: Floats, weights: Floats, was_closed: Mask) -> Floats:
        """A row per signal.

        `effects` has today's weekday effect and that of the season and the features, `pull` how far a doubt in them
        could move the forecast, and `weights` how precisely each series is known.
        """
        total, everywhere = self.totals(weights) + 1e-9, self.groups[:1]
        of_kin = [(self.totals(weights * effect) / total)[self.groups] - effect for effect in effects]
        kin_errors = [*self._recent, self._weeks[day % 7], self._errors_on(day - 365)]
        around = sum(self._errors_on(day - days) for days in (360, 361, 362, 363, 366, 367)) / 3
        return np.concatenate(
            [
                self._own,
                was_closed[None],
                *(each / (1 + (each / APART) ** 2) * pull for each in (-effects, *of_kin)),
                *(each[self.groups] for each in kin_errors),
                *(np.asarray(each)[everywhere] for each in (self._errors_on(day - 364), around)),
            ]
        )

    def shift(self, signals: Floats) -> Floats:
        """Of each forecast, in its standard deviations."""
        return self._weights @ signals

    def learn(self, day: int, signals: Floats, found: Surprise, chosen: Mask) -> None:
        """`found` is against the filters' forecast, before the shift."""
        information = found.information * chosen
        self._moments = KEPT * self._moments + signals @ (found.score * chosen)
        self._gram = KEPT * self._gram + (signals * information) @ signals.T
        ridge = RIDGE * np.sqrt(max(1, chosen.sum()))
        self._weights = np.linalg.solve(self._gram + ridge * np.eye(len(signals)), self._moments + ridge * self._prior)
        counts = self.totals(chosen.astype(float))
        self._own += OWN_RATES * (found.score - self._own) * chosen
        means = self.totals(found.score * chosen) / (counts + 1)
        self._recent += KIN_RATES * (means - self._recent) * (counts > 0)
        self._weeks[day % 7] += WEEK_RATE * (means - self._weeks[day % 7]) * (counts > 0)
        # What comes back each year is often an outlier, so here it keeps more of its size.
        errors = np.sign(found.score) * np.maximum(
            np.abs(found.score), (found.distance * np.sign(found.score)).clip(max=4)
        )
        yearly = self.totals(errors * chosen) / (counts + 1) + YEAR_KEPT * self._errors_on(day - 365)
        self._years[day % _RING], self._year_days[day % _RING] = yearly, day

    def fade(self, days: int) -> None:
        """As if so many days had gone as predicted."""
        self._own *= (1 - OWN_RATES) ** days
        self._recent *= (1 - KIN_RATES) ** days

    def _errors_on(self, day: int) -> Floats:
        return self._years[day % _RING] if self._year_days[day % _RING] == day else np.zeros(self._years.shape[1])
