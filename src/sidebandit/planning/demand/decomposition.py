"""The history of log demand, without its weekdays and features, split by running medians into three parts:

    u = baseline (±8 weeks) + season (±3 days) + day

This is done for each series and for the total of each group. A median keeps a season's edges sharp, and leaves a single
odd day whole in the last part.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand.arrays import SINGLE, Archive, PerSeries
from sidebandit.planning.demand.pooling import Groups

_NEAR = 3  # days on each side, for the season
_FAR = 56  # and for the baseline
_MEMORY = 365  # readings, of the usual rate and of the variances
_LUMPY = 0.5  # a variance at which large days coincide by chance
_OLDEST = 4 * 366 + 40  # days; what the rules look back


class Record(NamedTuple):
    """A value for each group and then for each series, as they were on some day."""

    values: Floats
    groups: int
    series: Integers

    def like(self, now: "Record") -> Floats:
        """The values for the groups and series of `now`, with NaN for those that this lacks."""
        if self.series is now.series and self.groups == now.groups:
            return self.values
        by_number = np.full(max(self.series.max(initial=0), now.series.max(initial=0)) + 1, np.nan, SINGLE)
        by_number[self.series] = self.values[self.groups :]
        of_groups = np.full(max(self.groups, now.groups), np.nan, SINGLE)
        of_groups[: self.groups] = self.values[: self.groups]
        return np.concatenate([of_groups[: now.groups], by_number[now.series]])


_NOTHING = Record(np.zeros(0, SINGLE), 0, np.zeros(0, np.int64))


class Part:
    """One part's records by day, and its usual variance."""

    def __init__(self, cut: float, consistency: float) -> None:
        """Values are cut at so many standard deviations. `consistency` makes up for that in normal noise."""
        self.records = Archive()
        self._cut = cut
        self._consistency = consistency
        self._variance = self._count = _NOTHING

    def add(self, day: int, record: Record) -> None:
        self.records[day] = record
        while next(iter(self.records)) < day - _OLDEST:
            del self.records[next(iter(self.records))]
        is_read = ~np.isnan(record.values)
        variance = np.fmax(0, self._variance.like(record))
        count = np.minimum(_MEMORY, np.fmax(0, self._count.like(record)) + is_read)
        rate = 1 / np.maximum(1, count)
        squares = self._consistency * np.fmin(record.values**2, self._cut**2 * variance + 0.1 * rate)
        self._variance = record._replace(values=variance + is_read * rate * (squares - variance))
        self._count = record._replace(values=count)

    def variance(self, now: Record) -> Floats:
        """With a floor, which is high while little has been read."""
        return np.asarray(np.fmax(self._variance.like(now), 1e-3 + 0.1 / np.fmax(1, self._count.like(now))))

    def near(self, day: int) -> Record | None:
        """That of the nearest open day, which in a weekly sheet is the nearest week."""
        days = (day + step for step in (0, -1, 1, -2, 2, -3, 3))
        return next((self.records[each] for each in days if each in self.records), None)


class Rates(PerSeries):
    """Running sums, whose ratio is a series' usual rate."""

    def __init__(self) -> None:
        self.sold = np.zeros(0, SINGLE)
        self.exposure = np.zeros(0, SINGLE)

    def usual(self, exposure: Floats) -> Floats:
        return np.asarray(exposure * (self.sold + 1e-3) / (self.exposure + 1e-9) * (self.exposure > 0))

    def learn(self, demand: Floats, exposure: Floats) -> None:
        kept = 1 - (exposure > 0) / SINGLE(_MEMORY)
        most = np.where(self.exposure > 0, 10 * self.usual(exposure) + 10, np.inf)  # a slip must not stay for a year
        self.sold = kept * self.sold + np.minimum(demand, most) * (exposure > 0)
        self.exposure = kept * self.exposure + exposure


class Decomposition:
    def __init__(self) -> None:
        self.rates = Rates()
        self.days = Part(cut=3, consistency=1.0)
        self.seasons = Part(cut=1.5, consistency=1.3)  # a season fills many days, and would pass for the usual scatter
        self._raw = Archive()  # by day: u
        self._smooth = Archive()  # baseline + season
        self._baselines = Archive()  # by week
        self._usual = _NOTHING
        self._rise = _NOTHING  # of the log of the usual rate so far

    def learn(self, day: int, groups: Groups, series: Integers, demand: Floats, exposure: Floats) -> None:
        """u = log(sold / usual) + the rise of log usual so far. So a group's u does not jump as series come and go.

        `exposure` is the factor of the weekday and the features, and 0 where nothing was read.
        """

        def totals(values: Floats) -> Floats:
            return np.concatenate([groups.totals(values), values], dtype=SINGLE) + 0.5

        usual = self.rates.usual(exposure)
        self.rates.learn(demand, exposure)
        before, after = totals(usual), totals(self.rates.usual(exposure) * (usual > 0))
        now = Record(np.log(totals(demand * (usual > 0)) / before), groups.count, series)
        rise = np.nan_to_num(self._rise.like(now))
        self._rise = now._replace(values=rise + np.log(after / before))
        self._usual = now._replace(values=np.where(before > 0.5, before, self._usual.like(now)))
        self._raw[day] = now._replace(values=np.where(before > 0.5, now.values + rise, np.nan))
        self._split_days(day, now)
        self._split_seasons(day, now)

    def noise(self, part: Part, now: Record) -> Floats:
        """A part's variance: at least that of counting, and all but infinite where sales come in lumps."""
        counting = (1 if part is self.days else 1 / 4) / (self._usual.like(now) + 0.5)
        variance = part.variance(now)
        return np.where(variance < _LUMPY, np.fmax(variance, counting), 100)

    def ratios(self, days: list[int], series: Integers) -> Floats:
        """By day and series, how many times its baseline the demand was; NaN where that is not known."""
        now = Record(np.zeros(0), 0, series)
        ratios = np.full((len(days), len(series)), np.nan)
        for row, day in zip(ratios, days, strict=True):
            records = (self.days.records.get(day), self.seasons.near(day))
            parts = np.array([record.like(now) for record in records if record]).reshape(-1, len(series))
            np.copyto(row, np.exp(np.nansum(parts, axis=0)), where=~np.isnan(parts).all(axis=0))
        return ratios

    def _split_days(self, today: int, now: Record) -> None:
        for day in [each for each in self._raw if each <= today - _NEAR and each not in self.days.records]:
            smooth = median([record.like(now) for each, record in self._raw.items() if abs(each - day) <= _NEAR])
            self._smooth[day] = now._replace(values=smooth)
            self.days.add(day, now._replace(values=self._raw[day].like(now) - smooth))
        _forget(self._raw, today - 2 * _NEAR)

    def _split_seasons(self, today: int, now: Record) -> None:
        for day in [each for each in self._smooth if each <= today - _FAR - _NEAR and each not in self.seasons.records]:
            week = day // 7
            if week not in self._baselines:
                weekly = {each // 7: record for each, record in self._smooth.items() if abs(each - day) <= _FAR}
                self._baselines[week] = now._replace(values=median([each.like(now) for each in weekly.values()]))
                _forget(self._baselines, week)
            season = self._smooth[day].like(now) - self._baselines[week].like(now)
            self.seasons.add(day, now._replace(values=season))
        _forget(self._smooth, today - 2 * _FAR - 7)


def median(rows: list[Floats] | Floats) -> Floats:
    """Of each column, without its NaN."""
    count = (~np.isnan(rows)).sum(axis=0)
    ordered = np.sort(rows, axis=0)
    columns = np.arange(len(count))
    return np.asarray((ordered[(count - 1) // 2, columns] + ordered[count // 2, columns]) / 2)


def _forget(archive: Archive, first: int) -> None:
    while archive and next(iter(archive)) < first:
        del archive[next(iter(archive))]
