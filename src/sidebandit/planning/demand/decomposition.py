"""The history of log demand, without its weekdays and features, split by robust running means into three parts:

    u = baseline (±8 weeks) + season (±3 days) + day

This is done for each series and for the total of each group. The baseline is a median. The season leaves out the days
that are far from its median, so its edges stay sharp, and a single odd day stays whole in the last part.
"""

from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand.panel import SINGLE, Archive, CrossSection, Panel, PerSeries

_NEAR = 3  # days on each side, for the season
_FAR = 56  # and for the baseline
_SKIPPED = 2.0  # standard deviations from the median, beyond which a day is no part of its season
_MEMORY = 365  # readings, of the usual rate and of the variances
_LUMPY = 0.5  # a variance at which large days coincide by chance
_OLDEST = 4 * 366 + 40  # days; as far as anniversaries look back
_NOTHING = CrossSection(np.zeros(0, SINGLE), 0, np.zeros(0, np.int64))


class Component:
    """One part's cross-sections by day, and its usual variance."""

    def __init__(self, cut: float, consistency: float) -> None:
        """Values are cut at so many standard deviations. `consistency` makes up for that in normal noise."""
        self.by_day = Archive()
        self.last_day = np.iinfo(np.int32).min
        self._cut = cut
        self._consistency = consistency
        self._variance = _NOTHING
        self._count = _NOTHING

    def add(self, day: int, panel: Panel, values: Floats) -> None:
        self.by_day[day] = panel.section(values)
        self.by_day.forget_before(day - _OLDEST)
        self.last_day = day
        is_read = SINGLE(~np.isnan(values))
        variance = or_zero(self._variance.on(panel))
        count = (or_zero(self._count.on(panel)) + is_read).clip(0, _MEMORY)
        rate = 1 / count.clip(1, _MEMORY)
        squares = self._consistency * np.fmin(values**2, self._cut**2 * variance + 0.1 * rate)
        self._variance = panel.section(variance + is_read * rate * (squares - variance))
        self._count = panel.section(count)

    def variance(self, panel: Panel) -> Floats:
        """With a floor, which is high while little has been read."""
        floor = 1e-3 + 0.1 / np.fmax(1, self._count.on(panel))
        return np.asarray(np.fmax(self._variance.on(panel), floor))

    def on_days(self, days: tuple[int, ...], panel: Panel) -> list[Floats]:
        """The values of those that were open."""
        return [self.by_day[day].on(panel) for day in days if day in self.by_day]

    def near(self, day: int) -> CrossSection | None:
        """That of the nearest open day, which in a weekly sheet is the nearest week."""
        for step in (0, -1, 1, -2, 2, -3, 3):
            if day + step in self.by_day:
                return self.by_day[day + step]  # type: ignore[no-any-return]
        return None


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
        self.days = Component(cut=3, consistency=1.0)
        # A season fills many days, and would pass for the usual scatter.
        self.seasons = Component(cut=1.5, consistency=1.3)
        self._raw = Archive()  # by day: u
        self._smooth = Archive()  # baseline + season
        self.baselines = Archive()  # by week, over the usual rate
        self._baseline = _NOTHING  # the latest
        self._usual = _NOTHING
        self._rise = _NOTHING  # of the log of the usual rate so far

    def learn(self, day: int, panel: Panel, demand: Floats, exposure: Floats) -> None:
        """u = log(sold / usual) + the rise of log usual so far. So a group's u does not jump as series come and go.

        `exposure` is the factor of the weekday and the features, and 0 where nothing was read.
        """

        def totals(values: Floats) -> Floats:
            return np.concatenate([panel.totals(values), values], dtype=SINGLE) + 0.5

        usual = self.rates.usual(exposure)
        self.rates.learn(demand, exposure)
        before = totals(usual)
        after = totals(self.rates.usual(exposure) * (usual > 0))
        sold = totals(demand * (usual > 0))
        rise = or_zero(self._rise.on(panel))
        is_read = before > 0.5
        self._rise = panel.section(rise + np.log(after / before))
        self._usual = panel.section(np.where(is_read, before, self._usual.on(panel)))
        self._raw[day] = panel.section(np.where(is_read, np.log(sold / before) + rise, np.nan))
        self._split_days(day, panel)
        self._split_seasons(day, panel)

    def noise(self, part: Component, panel: Panel) -> Floats:
        """A part's variance: at least that of counting, and all but infinite where sales come in lumps."""
        counting = (1 if part is self.days else 1 / 4) / (self._usual.on(panel) + 0.5)
        variance = part.variance(panel)
        return np.where(variance < _LUMPY, np.fmax(variance, counting), 100)

    def ratios(self, days: list[int], series: Integers) -> Floats:
        """By day and series, how many times its baseline the demand was; NaN where that is not known."""
        panel = Panel(series, np.zeros((0, len(series)), np.int64), 0)
        ratios = np.full((len(days), len(series)), np.nan)
        for row, day in zip(ratios, days, strict=True):
            sections = (self.days.by_day.get(day), self.seasons.near(day))
            parts = np.array([section.on(panel) for section in sections if section]).reshape(-1, len(series))
            np.copyto(row, np.exp(np.nansum(parts, axis=0)), where=~np.isnan(parts).all(axis=0))
        return ratios

    def _split_days(self, today: int, panel: Panel) -> None:
        for day in [each for each in self._raw if self.days.last_day < each <= today - _NEAR]:
            near = np.array([section.on(panel) for each, section in self._raw.items() if abs(each - day) <= _NEAR])
            smooth = _skipped_mean(near, _SKIPPED * np.sqrt(self.days.variance(panel)))
            self._smooth[day] = panel.section(smooth)
            self.days.add(day, panel, self._raw[day].on(panel) - smooth)
        self._raw.forget_before(today - 2 * _NEAR)

    def _split_seasons(self, today: int, panel: Panel) -> None:
        for day in [each for each in self._smooth if self.seasons.last_day < each <= today - _FAR - _NEAR]:
            week = day // 7
            if week not in self.baselines:
                weekly = {each // 7: section for each, section in self._smooth.items() if abs(each - day) <= _FAR}
                self._baseline = panel.section(median([each.on(panel) for each in weekly.values()]))
                self.baselines[week] = panel.section(self._baseline.values - self._rise.values)
                self.baselines.forget_before(week - _OLDEST // 7)
            self.seasons.add(day, panel, self._smooth[day].on(panel) - self._baseline.on(panel))
        self._smooth.forget_before(today - 2 * _FAR - 7)


def _skipped_mean(rows: Floats, reach: Floats) -> Floats:
    """Of each column, the mean of the values near its median. That alone is noisy, and timid at a season's edge."""
    middle = median(rows)
    gaps = rows - middle
    is_near = np.abs(gaps) < reach
    count = is_near.sum(axis=0, dtype=np.int8)
    return np.asarray(middle + np.where(is_near, gaps, 0).sum(axis=0) / count.clip(1, len(rows)))


def median(rows: list[Floats] | Floats) -> Floats:
    """Of each column, without its NaN."""
    ordered = sort_columns(rows)
    return middle_of(ordered, count_read(ordered))


def middle_of(ordered: Floats, count: Integers) -> Floats:
    """The median of the first so many entries in each sorted column."""
    return (entries(ordered, (count - 1) >> 1) + entries(ordered, count >> 1)) / 2


def sort_columns(rows: list[Floats] | Floats) -> Floats:
    """With NaN last. For a few long rows, an odd-even transposition sort is several times as fast as `np.sort`."""
    ordered = np.array(rows)
    for turn in range(len(ordered)):
        first = ordered[turn % 2 : -1 : 2]
        second = ordered[turn % 2 + 1 :: 2]
        lower = np.fmin(first, second)
        np.maximum(first, second, out=second)
        first[:] = lower
    return ordered


def entries(table: Floats, rows: Integers) -> Floats:
    """From each column, the entry in its own row."""
    width = table.shape[1]
    return np.asarray(table.take(rows.astype(np.int64) * width + np.arange(width)))


def count_read(table: Floats) -> Any:
    """In each column, the entries that are not NaN. There are few, and small integers are quick to add."""
    return (~np.isnan(table)).sum(axis=0, dtype=np.int8)


def or_zero(values: Floats) -> Floats:
    """0 for NaN."""
    return np.where(np.isnan(values), 0, values)
