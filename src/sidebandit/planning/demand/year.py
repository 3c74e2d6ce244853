"""The year of a weekly sheet: how far each week lies above or below a series' mean of the twelve months around it.

A slow seller cannot show its own season, but its groups can. So the season is a product of factors: that of all series,
of each other grouping, and of the series itself, each first over months and then week by week. A factor is the sales at
that time of year over what the factors before it expected. It counts as far as the years foretold each other.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.anniversaries import after_easter
from sidebandit.planning.demand.panel import SINGLE, Panel, PerSeries
from sidebandit.planning.demand.recurring import Recurrence

_YEAR = 52  # weeks
_DAYS = 365.25
_HALF = 182  # days
_KEPT = 3 * _YEAR + _YEAR // 2  # weeks
_REFIT = 8  # weeks. What a fit says of the next ones is nearly a year old anyway
_RECENT = 8  # weeks, which a filter's level mostly rests on
_AHEAD = 60  # weeks for which a fit is worked out; beyond them it repeats
_WIDTHS = (30.0, 10.0, 3.5)  # days: the standard deviations of the kernels
_EASTER = 17  # days on each side that go by Easter too
_ENOUGH = 700  # groups, from which to learn a few shares
_CHANCES = (1e-3, 0.1)  # bounds on the variance of a week's log sales that no amount of counting removes
# By kernel: the prior of how much of its detail comes true. A wide one has few independent readings.
_SHARES = np.array([1, 1, 1, 0.5, 0.5])
_SHARE_VARIANCES = np.array([0.03, 0.06, 0.1, 0.1, 0.1])


class Year(PerSeries):
    def __init__(self) -> None:
        self._days: list[int] = []
        self._demand = np.zeros((0, 0), SINGLE)  # by week and series
        self._exposure = np.zeros((0, 0), SINGLE)
        self._effects = np.zeros((_RECENT + _AHEAD, 0), SINGLE)  # on log μ, by week from `_first` on
        self._first = 0
        self._due: int | None = None

    def on(self, day: int) -> Recurrence:
        """As a season by date."""
        effect = self._effect(day)
        return Recurrence(effect, np.zeros_like(effect), np.zeros(len(effect), np.int64), np.ones(len(effect), bool))

    def _effect(self, day: int) -> Floats:
        week = max(0, (day - self._first) // 7)
        years_beyond = max(0, (week - len(self._effects)) // _YEAR + 1)
        return np.asarray(self._effects[week - _YEAR * years_beyond])

    def lend(self, panel: Panel, known: int) -> None:
        """Until the next fit, the series after the first so many have the year of their groups."""
        self._effects[:, known:] = panel.additive_fit(self._effects, np.arange(len(panel)) < known)[:, known:]

    def learn(self, day: int, panel: Panel, demand: Floats, exposure: Floats) -> Floats:
        """Take in a week. `exposure` is the factor of the features, and 0 where nothing was read.

        Returns by how much the last weeks' effects were revised. The levels must give up as much.
        """
        self._days = [*self._days, day][-_KEPT:]
        self._demand = np.concatenate([self._demand, [demand * (exposure > 0)]], dtype=SINGLE)[-_KEPT:]
        self._exposure = np.concatenate([self._exposure, [exposure]], dtype=SINGLE)[-_KEPT:]
        if self._due is None:
            self._due = day + 7 * (_YEAR - 3)
        if day < self._due:
            return np.zeros(len(panel), SINGLE)
        first = day - 7 * (_RECENT - 1)
        before = np.array([self._effect(each) for each in range(first, day + 1, 7)])
        self._effects = self._fitted(first + 7 * np.arange(len(self._effects)), panel)
        self._first = first
        self._due = day + 7 * (_REFIT if len(self._days) > _YEAR + _REFIT else 2)
        return np.asarray(np.average(self._effects[:_RECENT] - before, 0, np.arange(1, _RECENT + 1, dtype=SINGLE)))

    def _fitted(self, wanted: Integers, panel: Panel) -> Floats:
        """The effects on these days."""
        days = np.array(self._days)
        weeks = len(days)
        middles = np.minimum(np.maximum(days, days[0] + _HALF), days[-1] - _HALF)  # so that all seasons count
        around = SINGLE(np.abs(middles[:, None] - days) <= _HALF)
        demand = np.minimum(self._demand, 10 * _expected(around, self._demand, self._exposure) + 10)  # without slips
        trend = _trend(days, middles, demand, self._exposure)
        everywhen = np.concatenate([days, wanted])
        kernels = np.array(list(_kernels(everywhen, days)), SINGLE)
        # Last month says more of the level than of the season, and the filters have followed that.
        of_other_years = kernels * (np.abs(everywhen[:, None] - days) > _HALF)
        kernels[:, weeks:] = of_other_years[:, weeks:]
        effects = np.zeros((len(everywhen), len(panel)), SINGLE)
        for place, groups in enumerate(_groupings(panel)):
            members = csr_array((np.ones(len(groups), SINGLE), (groups, np.arange(len(groups)))))
            sold = demand @ members.T
            expected = trend * _expected(around, demand, self._exposure * np.exp(effects[:weeks])) @ members.T
            prior = _SHARES * (constants.SHARED_YEAR if place == 0 else constants.OWN_YEAR)
            some = slice(None, None, 1 + sold.shape[1] // _ENOUGH)
            shares = _shares(of_other_years[:, :weeks], sold[:, some], expected[:, some], prior)
            details = zip(shares, _details(kernels, sold, expected), strict=True)
            effects += np.take(sum(share * detail for share, detail in details), groups, axis=1)
        return effects[weeks:]


def _groupings(panel: Panel) -> Iterator[Integers]:
    """All series, each grouping that joins some of them, and each series alone; with groups numbered from 0."""
    yield panel.groups[0]
    for groups in panel.groups[1:]:
        names, numbers = np.unique(groups, return_inverse=True)
        if 1 < len(names) < len(panel):
            yield numbers
    if len(panel) > 1:
        yield np.arange(len(panel))


def _trend(days: Integers, middles: Integers, demand: Floats, exposure: Floats) -> Floats:
    """By week, how far growth sets it above the middle of its year. Else the history's ends would pass for seasons."""
    earlier, later = np.nonzero(days[:, None] + 7 * _YEAR == days)
    sums = np.array([demand[later] * exposure[earlier], demand[earlier] * exposure[later]]).sum(axis=2)
    growths = []
    for pairs in (sums[:, : _YEAR // 2], sums[:, -_YEAR // 2 :]):
        now, then = pairs.sum(axis=1) + constants.YEAR_POOLING
        growths.append(np.log(now / then))
    return np.asarray(np.exp(np.where(days < middles, *growths) * (days - middles) / _DAYS), SINGLE)[:, None]


def _expected(around: Floats, demand: Floats, exposure: Floats) -> Floats:
    return np.asarray(exposure * (around @ demand) / (around @ exposure + 1e-9))


def _kernels(wanted: Integers, days: Integers) -> Iterator[Floats | Mask]:
    """How like each wanted week each of the past is: by date, from wide to narrow; by week; and by Easter."""
    gaps = (wanted[:, None] - days + _DAYS / 2) % _DAYS - _DAYS / 2
    for width in _WIDTHS:
        yield np.exp(-((gaps / width) ** 2) / 2) * (np.abs(gaps) < 4 * width)
    yield (wanted[:, None] - days) % (7 * _YEAR) == 0
    ours, theirs = (np.array([after_easter(day) for day in each.tolist()]) for each in (wanted, days))
    yield (ours[:, None] == theirs) & (np.abs(theirs) <= _EASTER)


def _details(kernels: Floats, sold: Floats, expected: Floats) -> Iterator[Floats]:
    """By week and group, what each kernel adds to the log of sales over those expected. Few sales add little."""
    added = constants.YEAR_POOLING
    ratio = SINGLE(1)
    for kernel in kernels:
        finer = (kernel @ sold + added * ratio) / (kernel @ expected + added)
        yield np.log(finer / ratio)
        ratio = finer


def _shares(kernels: Floats, sold: Floats, expected: Floats, prior: Floats) -> Floats:
    """How much of each detail came true in the years that it was not taken from: a Poisson regression, by Newton."""
    x = np.array([detail.ravel() for detail in _details(kernels, sold, expected)])
    precision = np.diag(1 / _SHARE_VARIANCES)
    shares = prior
    for _ in range(4):
        means = expected.ravel() * np.exp(SINGLE(shares) @ x)
        errors = sold.ravel() - means
        chance = np.clip((errors @ errors - 2 * means.sum()) / (means @ means + 1), *_CHANCES)
        weighted = x / (2 + chance * means)  # by the dispersion
        slope = weighted @ errors + precision @ (prior - shares)
        shares = (shares + np.linalg.solve((weighted * means) @ x.T + precision, slope)).clip(0, 1)
    return np.asarray(shares, SINGLE)
