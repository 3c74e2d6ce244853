"""The model's day: move on to it, predict it, and learn from it."""

from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.arrays import SINGLE, Archive, PerSeries
from sidebandit.planning.demand.averaging import Averaging
from sidebandit.planning.demand.breaks import Dips, Jumps, Repeats
from sidebandit.planning.demand.decomposition import Decomposition
from sidebandit.planning.demand.errors import Errors, Sales, errors_of
from sidebandit.planning.demand.features import Features, Values
from sidebandit.planning.demand.filters import (
    FEATURES,
    LEVEL,
    MIDDLE,
    SEASON,
    SHOCK,
    SLOW,
    STILL,
    STRENGTH,
    WEEK,
    Filters,
    Prediction,
)
from sidebandit.planning.demand.forecast import Forecast
from sidebandit.planning.demand.noise import Noise, Shape
from sidebandit.planning.demand.outlook import Average, Effects, Outlook
from sidebandit.planning.demand.pooling import Groups, Pooling
from sidebandit.planning.demand.recurring import Recurrence, hints_on, recurrence_on
from sidebandit.planning.demand.search import Search
from sidebandit.planning.demand.selection import Selected, select

SETTLED = 4  # readings, before which a series' errors teach the others nothing
_PATTERNED = 14  # readings, before which its weekdays are too little known to tell an odd day
_RETIRED = 42  # open days without a reading, after which a series is set aside
_THURSDAY = 3  # 1 January 1970, day 0
_HARMONICS = np.array([[1], [1], [2], [2]])
_PHASES = np.pi / 2 * np.array([[0], [1], [0], [1]])


def weekday_of(day: int) -> int:
    """From 0 for Monday."""
    return (day + _THURSDAY) % 7


class Counts(PerSeries):
    def __init__(self) -> None:
        self.readings = np.zeros(0, np.int64)
        self.last_read = np.zeros(0, np.int64)  # the day
        self.missed = np.zeros(0, np.int64)  # open days since
        self.most = np.zeros(0, SINGLE)  # sold

    def learn(self, day: int, sales: Sales) -> None:
        self.readings += sales.is_read
        self.last_read[sales.is_read] = day
        self.missed = (self.missed + sales.is_read.any()) * ~sales.is_read
        self.most = np.maximum(self.most, sales.sold)


class DemandModel:
    """Its arrays have an entry for each of `series`: those on sale lately. So time does not grow with past ones."""

    def __init__(self, groupings: int) -> None:
        self.series = np.zeros(0, np.int64)
        self.groups = Groups(np.zeros((groupings, 0), np.int64), 1)
        self.day = self._last_learnt = np.iinfo(np.int32).min
        self.counts = Counts()
        self.filters = Filters()
        self.averaging = Averaging()
        self.features = Features()
        self.noise = Noise()
        self.shape = Shape()
        self.pooling = Pooling()
        self.history = Decomposition()
        self.search = Search()
        self.jumps = Jumps()
        self.dips = Dips()
        self.repeats = Repeats()
        self._retired = Archive()  # by series, its last state

    def admit(self, wanted: Mask, groups: Integers) -> None:
        """Make room for the wanted series, and set aside those long unread. `groups` has a row for each grouping."""
        is_new = wanted.copy()
        is_new[self.series] = False
        is_idle = (self.counts.missed > _RETIRED) & ~wanted[self.series]
        if not is_new.any() and 4 * is_idle.sum() <= len(self.series):
            return
        for place in np.flatnonzero(is_idle & (self.counts.readings > 0)).tolist():
            self._retired[int(self.series[place])] = self.filters.state[:, SLOW, place].copy()
        kept = np.flatnonzero(~is_idle)
        self.series = np.concatenate([self.series[kept], np.flatnonzero(is_new)])
        numbers = groups[:, self.series]
        self.groups = Groups(numbers, max(self.groups.count, int(numbers.max(initial=0)) + 1))
        for part in [*vars(self).values(), self.pooling.own, self.history.rates]:
            if isinstance(part, PerSeries):
                part.select(kept, len(self.series))

    def predict(self, day: int, values: Values) -> Outlook:
        """Move on to this day, and forecast it."""
        is_known = self.counts.readings > 0
        self._advance(day, values)
        weights = self.averaging.weights(is_known)
        self._start(weights, is_known)
        state = np.einsum("tfs,fs->ts", self.filters.state, weights)
        x = self._regressors(day, values)
        recurrence = self._recurrence(day, state * x)
        prediction = self.filters.predict(x, recurrence.effect)
        selected = select(self.filters, prediction, is_known)
        effects = _effects(state, x, selected, recurrence)
        average = self._average(day, weights, selected, effects)

        # log μ ← log μ + σ s · β, where σ is the standard deviation of log demand.
        deviation = np.sqrt(average.variance) / average.mean
        signals = self._signals(day, selected, average, effects, deviation) * is_known
        factor = np.exp(np.clip(deviation * self.pooling.shift(signals, self.groups), -0.5, 0.5))

        hidden = self.search.hidden(weekday_of(day), average.mean, np.exp(effects.of_the_day))
        moments = hidden.moments(average.mean * factor, average.variance * factor**1.5)
        forecast = Forecast(*moments, self.shape.cumulative)
        return Outlook(forecast, x, prediction, selected, average, effects, signals, hidden)

    def learn(self, outlook: Outlook, values: Values, sales: Sales) -> Errors:
        """Take in the day that was last predicted. Returns the errors of its forecast."""
        weekday, is_hidden = weekday_of(self.day), outlook.hidden.is_hidden
        self.search.learn(weekday, sales, np.exp(outlook.effects.of_the_day))
        is_first = (sales.is_read & (self.counts.readings == 0)) | self.was_misled(outlook, sales)
        is_usual = sales.is_read & ~is_first & ~(is_hidden & sales.is_censored)
        is_settled = is_usual & (self.counts.readings >= SETTLED)
        if is_hidden.any():  # the first demand that is seen may move the level all the way
            self._doubt_level(outlook.prediction, (is_hidden & is_usual) * constants.SEARCH_VARIANCE)
            sales = outlook.hidden.guessed(sales)
        if is_first.any():
            outlook = self._recentred(outlook, sales, is_first)

        self._learn_states(outlook, sales, is_usual)
        average = outlook.average
        errors = errors_of(sales, average.mean, average.variance)
        self._learn_noise(outlook, sales, errors, is_usual, is_settled)
        self.pooling.learn(weekday, self.groups, outlook.signals, average.mean, errors, is_settled)
        self.features.learn(values, sales.is_read)
        is_weekly = self.counts.last_read == self.day - 7
        is_patterned = sales.is_read & ((self.counts.readings >= _PATTERNED) | is_weekly)
        exposure = np.exp(outlook.effects.weekday + outlook.effects.features.sum(axis=0)) * is_patterned
        self.history.learn(self.day, self.groups, self.series, errors.demand, exposure)
        self._follow_breaks(outlook, errors, is_usual)
        self.counts.learn(self.day, sales)
        self._last_learnt = self.day
        return errors

    def was_misled(self, outlook: Outlook, sales: Sales) -> Mask:
        """Whether a series' second reading is so far below its first that the first must have been a slip."""
        is_second = sales.is_read & ~sales.is_censored & (self.counts.readings == 1)
        return np.asarray(is_second & (sales.sold > 0) & (16 * (sales.sold + 1) < outlook.average.mean))

    def _advance(self, day: int, values: Values) -> None:
        days = day - self.day
        if days > 0 and self.counts.readings.any():
            usual = np.exp(self.filters.state[LEVEL, SLOW])
            self.filters.advance(days, self.day - self._last_learnt, self.noise.dispersion(usual) / usual)
            self.pooling.fade(max(0, days - 3))  # a weekend's closure leaves the last errors fresh
        self.day = max(day, self.day)
        for variance in self.features.new_terms(values):
            self.filters.add_term(variance)

    def _start(self, weights: Floats, is_known: Mask) -> None:
        """A series that was never read starts from its groups, and one that comes back from its own past."""
        if is_known.all():
            return
        state = self.groups.additive_fit((self.filters.state * weights).sum(axis=1), is_known)
        for place in np.flatnonzero(~is_known).tolist():
            past = self._retired.get(int(self.series[place]), ())
            state[: len(past), place] = past
        self.filters.start(~is_known, state[:, ~is_known])

    def _regressors(self, day: int, values: Values) -> Floats:
        weekday = weekday_of(day)
        week = self.filters.state[WEEK, MIDDLE]
        x = np.zeros_like(self.filters.state[:, MIDDLE])
        x[[LEVEL, SHOCK, WEEK.start + weekday]] = 1.0
        x[STRENGTH] = week[weekday] - week.mean(axis=0)
        x[SEASON] = np.sin(2 * np.pi * day / 365.25 * _HARMONICS + _PHASES)
        x[FEATURES] = self.features.regressors(values, week, weekday)
        return x

    def _recurrence(self, day: int, terms: Floats) -> Recurrence:
        """A flagged day that fell short in earlier years may only have shown that its flag was overrated then."""
        recurrence = recurrence_on(day, self.history, self.groups, self.series)
        of_flags = terms[[row for row, (_, kind) in enumerate(self.features.terms, FEATURES.start) if kind != "number"]]
        least = np.where(of_flags.any(axis=0), -np.maximum(0, of_flags.sum(axis=0)), -np.inf)
        return recurrence._replace(effect=np.maximum(recurrence.effect, least))

    def _average(self, day: int, weights: Floats, selected: Selected, effects: Effects) -> Average:
        """μ = Σ w μᵢ and V = Σ w (μ Dᵢ + μᵢ² qᵢ + (μᵢ − μ)²), over the filters. The still one's D is 1."""
        ceiling = constants.BEYOND * (self.counts.most + 2) * np.exp(np.maximum(0, effects.of_the_day))
        means = np.minimum(selected.means, np.where(self.counts.readings >= _PATTERNED, ceiling, np.inf))
        mean = (weights * means).sum(axis=0)
        dispersions = np.ones_like(means)
        dispersions[SLOW:] = self.noise.dispersion(mean, weekday_of(day))
        doubt = (weights * (selected.variances * means**2 + (means - mean) ** 2)).sum(axis=0)
        noise = (weights * dispersions).sum(axis=0) * mean + effects.recurrence.variance * mean**2
        return Average(weights, dispersions, mean, doubt + noise, doubt)

    def _signals(self, day: int, selected: Selected, average: Average, effects: Effects, deviation: Floats) -> Floats:
        """For the pooled regression. In a still world only the shrinkage counts, unless many series share the rest."""
        weekday, pooling = weekday_of(day), self.pooling
        of_the_year = effects.season + effects.features.sum(axis=0)
        shrinkage = pooling.shrinkage(
            self.groups, np.array([effects.weekday, of_the_year]), (self.counts.readings > 0) / deviation
        )
        shrinkage *= 3 * average.doubt / average.variance / deviation
        is_ordinary = np.abs(effects.of_the_day) < constants.LARGE_EFFECT / 2
        hints = hints_on(day, self.history, self.groups, self.series) * (np.abs(effects.recurrence.effect) < 0.1)
        hints[0] *= average.weights[STILL]  # the moving filters follow a season by themselves
        suggestions: list[Any] = [
            *hints,
            np.log(selected.means[SLOW:] / average.mean),
            [pooling.habit(weekday, average.mean) * is_ordinary, of_the_year],
        ]
        was_closed = self.counts.last_read < day - 1
        errors = np.concatenate([pooling.past_errors(weekday, self.groups), [was_closed, np.ones_like(deviation)]])
        errors *= np.minimum(1, 0.8 / deviation)  # a slow seller's deviation is mostly the luck of counting
        others = np.concatenate([np.clip(np.concatenate(suggestions) / np.maximum(0.1, deviation), -3, 3), errors])
        moving = 1 - float(average.weights[STILL].mean()) / len(deviation) ** 0.5
        return np.concatenate([shrinkage, moving * others])

    def _recentred(self, outlook: Outlook, sales: Sales, is_first: Mask) -> Outlook:
        """A series' first reading sets its level, unless it is a sell-out that leaves its groups' guess standing."""
        prediction, average = outlook.prediction, outlook.average
        ratio = (sales.sold + 0.3) / average.mean
        is_alone = not self.counts.readings.any()
        ratio = np.where(is_first & (is_alone | ~sales.is_censored | (ratio > 1)), ratio, 1)
        self.filters.state[LEVEL] += np.log(ratio)
        self._doubt_level(prediction, is_first * 2 / (sales.sold + 0.5))
        mean = average.mean * ratio
        np.copyto(average.dispersions[SLOW:], self.noise.dispersion(mean), where=is_first)
        fresh = mean * (average.dispersions[SLOW] + prediction.variances[SLOW] * mean)
        return outlook._replace(
            prediction=prediction._replace(means=prediction.means * ratio),
            average=average._replace(mean=mean, variance=np.where(is_first, fresh, average.variance)),
        )

    def _doubt_level(self, prediction: Prediction, variance: Floats) -> None:
        """Add to the level's variance, in the filters and in their prediction."""
        for each in (self.filters.variance(LEVEL), prediction.variances, prediction.gains[LEVEL]):
            each += variance

    def _learn_states(self, outlook: Outlook, sales: Sales, is_usual: Mask) -> None:
        """Each filter learns from its own error, and is scored by it."""
        prediction, average = outlook.prediction, outlook.average
        dispersions = average.dispersions + outlook.effects.recurrence.variance * prediction.means
        total = dispersions + prediction.variances * prediction.means
        errors = errors_of(sales, prediction.means, total * prediction.means)
        information = np.where(outlook.hidden.is_hidden, sales.is_read, errors.information)
        self.filters.update(prediction, errors._replace(information=information), dispersions)
        self.averaging.learn(sales, prediction.means, total, errors, average.weights, is_usual)

    def _learn_noise(self, outlook: Outlook, sales: Sales, errors: Errors, is_usual: Mask, is_settled: Mask) -> None:
        """A day counts by the share of its variance that is noise, and as the moving filters would have seen it."""
        average = outlook.average
        noise = average.dispersions[SLOW] * average.mean
        moving = average.variance + average.weights[STILL] * (noise - average.mean)
        squares = errors.square * np.where(sales.is_censored, 1, average.variance / moving)
        self.noise.learn(weekday_of(self.day), squares, is_usual * noise / moving)
        chosen = np.flatnonzero(is_settled & ~outlook.forecast.is_slow)
        centre, scale = (each[chosen] for each in outlook.forecast.roots)
        sold = sales.sold[chosen]
        low = np.where(sold > 0, (np.sqrt(np.maximum(0.0, sold - 0.5)) - centre) / scale, -np.inf)
        high = np.where(sales.is_censored[chosen], np.inf, (np.sqrt(sold + 0.5) - centre) / scale)
        self.shape.learn(low, high)

    def _follow_breaks(self, outlook: Outlook, errors: Errors, chosen: Mask) -> None:
        filters = self.filters
        has_jumped = self.jumps.watch(errors, chosen)
        rise = self.dips.watch(filters.state[LEVEL], self.jumps.is_falling, has_jumped, errors, chosen)
        filters.state[LEVEL] += 0.8 * rise  # most of the way back, give or take half
        filters.variance(LEVEL)[:] += SINGLE(constants.JUMP_VARIANCE) * has_jumped + (0.4 * rise) ** 2

        is_far = (errors.distance > constants.OUTLIER) | ((errors.distance < -constants.OUTLIER) & (errors.tail == 1))
        gaps = np.log((errors.demand + 0.1) / outlook.average.mean) * is_far
        flags = [term for term, (_, kind) in enumerate(self.features.terms, FEATURES.start) if kind == "flag"]
        for term in [WEEK.start + weekday_of(self.day), *flags]:
            shared = self.repeats.watch(term, gaps, chosen & (outlook.x[term] == 1))
            if shared.any():
                filters.state[term] += shared
                filters.variance(term)[:] += (shared / 3) ** 2
                gaps *= shared == 0


def _effects(state: Floats, x: Floats, selected: Selected, recurrence: Recurrence) -> Effects:
    terms = state * x
    weekday = terms[WEEK].sum(axis=0) - state[WEEK].mean(axis=0) + terms[STRENGTH]
    return Effects(weekday, terms[SEASON].sum(axis=0), terms[FEATURES] * selected.chances, recurrence)
