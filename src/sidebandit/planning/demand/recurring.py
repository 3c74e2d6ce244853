"""Days and short seasons that come again, such as Christmas Eve, pay day or Advent.

An effect is expected again if it stood out each time, in the series or in the total of one of its groups. One time will
do if most of a group's series moved together.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.anniversaries import Anniversary, anniversaries_of
from sidebandit.planning.demand.decomposition import (
    Decomposition,
    count_read,
    entries,
    middle_of,
    or_zero,
    sort_columns,
)
from sidebandit.planning.demand.panel import SINGLE, Panel

_FEWEST_AGREEING = 3  # series
_FIRST_WEEKS = 28  # days, in which one odd day proves nothing
_LAG = 7  # days by which the filters follow a season late


class Recurrence(NamedTuple):
    """By series."""

    effect: Floats  # on log μ
    variance: Floats
    anniversary: Integers  # the place in `anniversaries_of` of the one that gives most of it
    is_season: Mask


def recurrence_on(day: int, history: Decomposition, panel: Panel) -> Recurrence:
    """The strongest anniversary's season, plus the strongest anniversary's day."""
    of_day = _strongest(day, history, panel, is_season=False)
    of_season = _strongest(day, history, panel, is_season=True)
    is_season = np.abs(of_season.effect) > np.abs(of_day.effect)
    anniversary = np.where(is_season, of_season.anniversary, of_day.anniversary)
    return Recurrence(of_day.effect + of_season.effect, of_day.variance + of_season.variance, anniversary, is_season)


def _strongest(day: int, history: Decomposition, panel: Panel, is_season: bool) -> Recurrence:
    effects = np.zeros(len(panel), SINGLE)
    variances = np.zeros(len(panel), SINGLE)
    places = np.zeros(len(panel), np.int64)
    first = next(iter(history.days.by_day), day)
    noise = history.noise(history.seasons if is_season else history.days, panel)
    for place, anniversary in enumerate(anniversaries_of(day)):
        if is_season:
            past = np.array([each.on(panel) for each in map(history.seasons.near, anniversary.around) if each])
        else:
            past = np.array(history.days.on_days(anniversary.days, panel))
        may_be_alone = anniversary.fits_one_year and any(each >= first + _FIRST_WEEKS for each in anniversary.days[:1])
        found = None
        if len(past) > 1:
            found = _repeated(past, noise, anniversary)
        elif len(past) and may_be_alone:
            found = _once(past[0], noise, anniversary, panel, (1 + is_season) * constants.LARGE_EFFECT)
        if found:
            effect, variance = _for_series(*found, past, noise, panel)
            stronger = np.flatnonzero(np.abs(effect) > np.abs(effects) + 1e-3)
            effects[stronger] = effect[stronger]
            variances[stronger] = variance[stronger]
            places[stronger] = place
    return Recurrence(effects, variances, places, np.full(len(panel), is_season))


def lags_on(day: int, history: Decomposition, panel: Panel) -> Floats:
    """What earlier years suggest for log demand, however faintly: rows of signals for the pooled regression.

    They are the baseline, the season, how that changed in the week before, and the day's part by date, by weekday and
    by Easter. Each has a row for each grouping, and then one for the series itself.
    """
    by_date, *_, by_easter = anniversaries_of(day)
    on_weekday = tuple(day - 364 * years for years in range(1, len(by_date.around) + 1))
    pairs = [(history.seasons.near(each), history.seasons.near(each - _LAG)) for each in by_date.around]
    parts = [
        [history.baselines[each // 7].on(panel) for each in by_date.around if each // 7 in history.baselines],
        [then.on(panel) for then, _ in pairs if then],
        [then.on(panel) - before.on(panel) for then, before in pairs if then and before],
        history.days.on_days(by_date.days, panel),
        history.days.on_days(on_weekday, panel),
        history.days.on_days(by_easter.days if by_easter.is_feast else (), panel),
    ]
    rows = np.zeros((len(parts), len(panel.groups) + 1, len(panel)), SINGLE)
    for row, part in zip(rows, parts, strict=True):
        if part:
            past = np.array(part)
            past /= 1 + (past / constants.LARGE_EFFECT) ** 2  # a large one may have been a holiday that moves
            means = or_zero(past).sum(axis=0) / (1 + count_read(past))
            row[:-1] = means[panel.groups]
            row[-1] = means[panel.group_count :]
    return rows


def has_recurred(day: int, history: Decomposition, series: int) -> bool:
    """Whether a day that stood out was twice the usual on its other anniversaries too, before or after."""

    def are_high(days: list[int]) -> Mask:
        return np.asarray(history.ratios(days, np.array([series])) > 2)

    years = [earlier for each in anniversaries_of(day) if each.is_yearly for earlier in each.days[:1]]
    for later in range(day + 330, day + 400):
        if later in history.days.by_day and any(day in each.days for each in anniversaries_of(later) if each.is_yearly):
            years.append(later)
    monthly = [each for later in range(day, day + 95) for each in anniversaries_of(later) if not each.is_yearly]
    months = [list(each.days[:3]) for each in monthly if day in each.days[:3]]
    return bool(are_high(years).any()) or any(are_high(days).all() for days in months)


def _repeated(past: Floats, noise: Floats, anniversary: Anniversary) -> tuple[Floats, Floats] | None:
    """For each group and series: the median effect, and the chance that it is real. None if nothing stands out.

    The chance is z¹² / (z¹² + k¹²). Here z is that of the median on the scale of roots, but at most 1.4 times that of
    the weakest reading, times √(readings / 2). One year in three may be out of line, or one month in four.
    """
    count = count_read(past)
    needed = np.maximum(2, count - ((count - 1) // 2 if anniversary.is_yearly else count // 4))
    halfway = constants.RECURRENCE * np.sqrt(noise * 2 / needed)
    limit = 2 * np.log1p(0.33 * halfway)  # below this the chance is under 30%, and is not worked out
    standing_out = np.maximum((past > limit).sum(axis=0, dtype=np.int8), (past < -limit).sum(axis=0, dtype=np.int8))
    chosen = np.flatnonzero(standing_out >= needed)
    if not len(chosen):
        return None
    past = past.take(chosen, axis=1)
    count = count[chosen]
    needed = needed[chosen]
    ordered = sort_columns(past)
    middle = middle_of(ordered, count)
    weakest = entries(ordered, np.where(middle > 0, count - needed, needed - 1))
    # Two odd days are easily had, above all within months. But then they differ in size, or are small.
    strongest = np.fmax.reduce(np.abs(past))
    is_alike = (count > 2) | (2 * np.abs(weakest) + np.sqrt(noise[chosen]) > strongest)
    is_alike &= anniversary.is_yearly | (count > 3) | (middle > 1.5 * constants.LARGE_EFFECT)
    size = np.minimum(np.abs(2 * np.expm1(middle / 2)), 1.4 * np.abs(2 * np.expm1(weakest / 2)))
    odds = (size / halfway[chosen]).clip(0, 10) ** 12 * is_alike
    effects, chances = np.zeros((2, len(noise)), SINGLE)
    effects[chosen] = np.clip(middle, -1.5 * np.abs(weakest), 1.5 * np.abs(weakest))
    chances[chosen] = odds / (1 + odds)
    return effects, chances


def _once(
    past: Floats, noise: Floats, anniversary: Anniversary, panel: Panel, least: float
) -> tuple[Floats, Floats] | None:
    """The same from one occurrence: for the groups in which it was large, and most series moved with it.

    A day on which all sold little may have been a storm, so that counts only on a feast.
    """
    totals = past[: panel.group_count]
    is_clear = np.abs(totals) > np.maximum(least, constants.RECURRENCE * np.sqrt(noise[: panel.group_count]))
    if not is_clear.any():
        return None
    scores = past[panel.group_count :] / np.sqrt(noise[panel.group_count :])
    agreeing = np.where(totals > 0, panel.totals(scores > 1), panel.totals(scores < -1) * anniversary.is_feast)
    is_clear &= agreeing >= np.maximum(_FEWEST_AGREEING, panel.totals(~np.isnan(scores)) // 2 + 1)
    effects, chances = np.zeros((2, len(noise)), SINGLE)
    effects[: panel.group_count] = np.where(is_clear, totals, 0)
    chances[: panel.group_count] = constants.ONE_YEAR * is_clear
    return effects, chances


def _for_series(effects: Floats, chances: Floats, past: Floats, noise: Floats, panel: Panel) -> tuple[Floats, Floats]:
    """Each series' effect and its variance.

    Its groups' effect g is the prior, with the variance (spread × g)², which its own readings update. Where those are
    clear by themselves, they count alone.
    """
    own = slice(panel.group_count, None)
    effect, variance = np.zeros((2, len(noise[own])), SINGLE)
    if chances[: panel.group_count].any():
        for numbers in panel.groups:
            effect += chances[numbers] * (effects[numbers] - effect) * (np.abs(effects[numbers]) > np.abs(effect) / 2)
        is_repeated = len(past) > 1
        count = count_read(past[:, own])
        most = 3 * count * np.abs(effect)
        total = or_zero(past[:, own]).sum(axis=0) * (1 if is_repeated else constants.ONE_YEAR)
        total = total.clip(-most, most)
        variance = (constants.GROUP_SPREAD * effect) ** 2
        gain = variance / (variance * count + noise[own])
        effect += gain * (total - count * effect)
        variance *= 1 - gain * count * is_repeated
    chance = chances[own]
    gap = effects[own] - effect
    own_variance = noise[own] * np.exp(-np.maximum(0, effects[own])) / len(past)
    return effect + chance * gap, (1 - chance) * (variance + chance * gap**2) + chance * own_variance
