"""The model's day: move on to it, predict it, and learn from it."""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand.ceiling import Ceiling
from sidebandit.planning.demand.features import Features, Values
from sidebandit.planning.demand.filters import (
    FEATURES,
    LEVEL,
    SEASON,
    SHOCK,
    STRENGTH,
    WEEK,
    Filters,
    Prediction,
    widened,
)
from sidebandit.planning.demand.forecast import Forecast
from sidebandit.planning.demand.jumps import FAR, Dips, Jumps, Repeats
from sidebandit.planning.demand.kin import Kin
from sidebandit.planning.demand.noise import Noise, Shape
from sidebandit.planning.demand.readings import SINGLE, Readings, Surprise, surprise

SETTLED = 4  # readings, before which a series' errors teach the others nothing
GUESS = 0.08  # added to the variance of a level that is only borrowed
BACK, BACK_DOUBT = 0.8, 0.4  # shares of a dip that seems over: the level's rise, and its standard deviation
JUMP = 0.05  # added to the variance of a level that seems to have jumped
_HARMONICS, _PHASES = np.array([[1], [1], [2], [2]]), np.pi / 2 * np.array([[0], [1], [0], [1]])
_THURSDAY = 3  # 1 January 1970, day 0


def weekday_of(day: int) -> int:
    """From 0 for Monday."""
    return (day + _THURSDAY) % 7


class Outlook(NamedTuple):
    """A day's forecast, with the working that learning from the day needs."""

    forecast: Forecast
    x: Floats
    state: Floats  # the filters' weighted mean, by term and series
    prediction: Prediction
    roots: Floats  # the filters' forecast, before the kin's shift
    variance: Floats  # of a reading around that
    noise: Floats  # the part of the variance that no state explains
    signals: Floats


class DemandModel:
    def __init__(self, groupings: int) -> None:
        self.filters, self.features, self.kin = Filters(), Features(), Kin(groupings)
        self.noise, self.shape = Noise(), Shape()
        self.jumps, self.dips, self.repeats, self.ceiling = Jumps(), Dips(), Repeats(), Ceiling()
        self.day: int | None = None
        self.readings, self._last_read = np.zeros((2, 0), np.int64)

    def grow(self, groups: Integers) -> None:
        """Make room for more series. `groups` has a row per grouping; see `Kin`."""
        if (size := groups.shape[1]) > len(self.readings):
            for part in (self.filters, self.features, self.noise, self.jumps, self.dips, self.repeats, self.ceiling):
                part.grow(size)
            self.kin.grow(groups)
            self.readings, self._last_read = widened(self.readings, size), widened(self._last_read, size)

    def predict(self, day: int, values: Values, wanted: Mask) -> Outlook:
        """Move on to this day. A wanted series that was never read starts from its kin."""
        filters, weekday, is_known = self.filters, weekday_of(day), self.readings > 0
        if (days := 0 if self.day is None else day - self.day) > 0:
            usual = np.exp(filters.state[LEVEL, 0])
            filters.advance(days, self.noise.variance(usual) / usual**2)
            self.kin.fade(max(0, days - 3))  # a weekend's closure leaves the last errors fresh
        self.day = day if self.day is None else max(day, self.day)
        for variance in self.features.new_terms(values):
            filters.add_term(variance)
        weights = filters.weights(is_known).astype(SINGLE)
        if (is_new := wanted & ~is_known).any():
            filters.start(is_new, self.kin.borrowed((filters.state * weights).sum(axis=1), is_known, is_new))
            filters.covariance[LEVEL, LEVEL][:, is_new] += GUESS * is_known.any()
        state = np.einsum("tfs,fs->ts", filters.state, weights)
        prediction = filters.predict(x := self._regressors(day, values))

        each = np.exp(prediction.logs)
        roots = (weights * each).sum(axis=0)
        doubt = (weights * (prediction.variances * each**2 + (each - roots) ** 2)).sum(axis=0)
        noise = self.noise.variance(roots, weekday)
        scale, effects = np.sqrt(doubt + noise), effects_of(state, x)
        pull, precision = 3 * roots * doubt / scale**3, wanted * is_known * roots / scale
        signals = self.kin.signals(day, effects, pull, precision, self._last_read < day - 1) * is_known
        forecast = Forecast(
            *self.ceiling.held(roots + scale * self.kin.shift(signals), scale, noise), self.shape.cumulative
        )
        return Outlook(forecast, x, state, prediction, roots, scale**2, noise, signals)

    def learn(self, outlook: Outlook, values: Values, readings: Readings) -> Surprise:
        """Take in the day that was last predicted. Returns how surprising it was."""
        assert self.day is not None
        (centre, scale, _), is_read = outlook.forecast, readings.is_read
        is_settled, is_first = is_read & (self.readings >= SETTLED), is_read & (self.readings == 0)
        is_first |= self.was_misled(outlook, readings)
        self.filters.update(
            self._recentred(outlook.prediction, readings, is_first),
            readings,
            np.where(is_first, self.noise.variance(readings.roots), outlook.noise),
        )
        found = surprise(readings, outlook.roots, outlook.variance)
        self.noise.learn(weekday_of(self.day), found.square, (is_read & ~is_first) * outlook.noise / outlook.variance)
        self.shape.learn(((np.array([readings.low, readings.high]) - centre) / scale)[:, is_settled])
        self.kin.learn(self.day, outlook.signals, found, is_settled)
        self.features.learn(values, is_read)
        self.ceiling.learn(readings)
        self._follow_jumps(readings, found, is_read & ~is_first)
        self._learn_from_outliers(outlook, readings, found, is_read & ~is_first)
        self.readings += is_read
        self._last_read[is_read] = self.day
        return found

    def was_misled(self, outlook: Outlook, readings: Readings) -> Mask:
        """Whether a series' second reading is so far below its first that the first must have been a slip."""
        return np.asarray(
            readings.is_read & (self.readings == 1) & (readings.sides == 0) & (4 * readings.roots < outlook.roots)
        )

    def _follow_jumps(self, readings: Readings, found: Surprise, chosen: Mask) -> None:
        levels, has_jumped = self.filters.state[LEVEL], self.jumps.watch(found, readings, chosen)
        sell_outs = np.exp(np.where(readings.sides > 0, found.log_likelihood, np.inf))
        rise = self.dips.watch(levels, self.jumps.is_falling, has_jumped, sell_outs, chosen)
        levels += BACK * rise
        self.filters.covariance[LEVEL, LEVEL] += JUMP * has_jumped + (BACK_DOUBT * rise) ** 2

    def _learn_from_outliers(self, outlook: Outlook, readings: Readings, found: Surprise, chosen: Mask) -> None:
        assert self.day is not None
        filters, kinds = self.filters, enumerate(self.features.terms, FEATURES.start)
        is_far = (np.abs(found.distance) > FAR) & (found.distance * readings.sides >= 0)
        gaps = np.log(readings.roots / outlook.roots) * is_far
        for term in [WEEK.start + weekday_of(self.day), *(term for term, (_, kind) in kinds if kind == "flag")]:
            if (is_at_work := chosen & (outlook.x[term] != 0)).any():
                shared = self.repeats.watch(term, gaps, is_at_work)
                filters.state[term] += shared
                filters.covariance[term, term] += (shared / 3) ** 2
                gaps *= shared == 0

    def _regressors(self, day: int, values: Values) -> Floats:
        x, weekday, week = np.zeros_like(self.filters.state[:, 0]), weekday_of(day), self.filters.state[WEEK, 1]
        angles = 2 * np.pi * day / 365.25 * _HARMONICS + _PHASES
        x[LEVEL] = x[SHOCK] = x[WEEK.start + weekday] = 1.0
        x[STRENGTH], x[SEASON] = week[weekday] - week.mean(axis=0), np.sin(angles)
        x[FEATURES] = self.features.regressors(values, week, weekday)
        return x

    def _recentred(self, prediction: Prediction, readings: Readings, is_first: Mask) -> Prediction:
        """A series' first reading sets its level, unless it is one-sided and leaves its kin's guess standing."""
        if not is_first.any():
            return prediction
        gap = np.log(readings.roots) - prediction.logs
        is_alone = not self.readings.any()
        gap *= is_first & (is_alone | (gap * readings.sides >= 0))
        self.filters.state[LEVEL] += gap
        return prediction._replace(logs=prediction.logs + gap)


def effects_of(state: Floats, x: Floats) -> Floats:
    """On the logarithm of the root: that of the weekday, and that of the season and the features."""
    terms = state * x
    return np.array(
        [terms[WEEK].sum(axis=0) - state[WEEK].mean(axis=0) + terms[STRENGTH], terms[SEASON.start :].sum(axis=0)]
    )
