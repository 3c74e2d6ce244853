"""Days and short seasons that come again, such as Christmas Eve, pay day or Advent.

An effect is expected again if it stood out each time, in the series or in the total of one of its groups. One time will
do if most of a group's series moved together.
"""

from typing import NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.planning.demand import constants
from sidebandit.planning.demand.anniversaries import Rule, rules_for
from sidebandit.planning.demand.arrays import SINGLE
from sidebandit.planning.demand.decomposition import Decomposition, Record, median
from sidebandit.planning.demand.pooling import Groups

_FEWEST_AGREEING = 3  # series
_FIRST_WEEKS = 28  # days, in which one odd day proves nothing
_LAG = 7  # days by which the filters follow a season late


class Recurrence(NamedTuple):
    """By series."""

    effect: Floats  # on log μ
    variance: Floats
    rule: Integers  # the place in `rules_for` of the rule that gives most of it
    is_season: Mask


def recurrence_on(day: int, history: Decomposition, groups: Groups, series: Integers) -> Recurrence:
    """The strongest rule's season, plus the strongest rule's day."""
    now = Record(np.zeros(0), groups.count, series)
    effects, variances = np.zeros((2, 2, len(series)), SINGLE)
    places = np.zeros((2, len(series)), np.int64)
    first = next(iter(history.days.records), day)
    for is_season, part in enumerate([history.days, history.seasons]):
        noise = history.noise(part, now)
        for place, rule in enumerate(rules_for(day)):
            past = _seasons(history, rule, now) if is_season else _days(history, rule.days, now)
            may_be_alone = rule.fits_one_year and any(each >= first + _FIRST_WEEKS for each in rule.days[:1])
            if len(past) > 1:
                found = _repeated(np.array(past), noise, rule)
            elif past and may_be_alone:
                found = _once(past[0], noise, rule, groups, (1 + is_season) * constants.LARGE_EFFECT)
            else:
                continue
            if found:
                effect, variance = _for_series(*found, np.array(past), noise, groups)
                is_stronger = np.abs(effect) > np.abs(effects[is_season]) + 1e-3
                np.copyto(effects[is_season], effect, where=is_stronger)
                np.copyto(variances[is_season], variance, where=is_stronger)
                np.copyto(places[is_season], place, where=is_stronger)
    is_mostly_season = np.abs(effects[1]) > np.abs(effects[0])
    rules = np.where(is_mostly_season, places[1], places[0])
    return Recurrence(effects.sum(axis=0), variances.sum(axis=0), rules, is_mostly_season)


def hints_on(day: int, history: Decomposition, groups: Groups, series: Integers) -> Floats:
    """What earlier years suggest for log demand, however faintly: rows of signals for the pooled regression.

    They are the season, how it changed in the week before, and the day's part by date, by weekday and by Easter. Each
    has a row for each grouping, and then one for the series itself.
    """
    now = Record(np.zeros(0), groups.count, series)
    by_date, *_, by_easter = rules_for(day)
    on_weekday = tuple(day - 364 * years for years in range(1, len(by_date.around) + 1))
    pairs = [(history.seasons.near(each), history.seasons.near(each - _LAG)) for each in by_date.around]
    parts = [
        [then.like(now) for then, _ in pairs if then],
        [then.like(now) - before.like(now) for then, before in pairs if then and before],
        *(_days(history, days, now) for days in (by_date.days, on_weekday, by_easter.days * by_easter.is_feast)),
    ]
    rows = np.zeros((len(parts), len(groups.numbers) + 1, len(series)), SINGLE)
    for row, part in zip(rows, parts, strict=True):
        if part:
            past = np.array(part)
            past /= 1 + (past / constants.LARGE_EFFECT) ** 2  # a large one may have been a holiday that moves
            is_read = ~np.isnan(past)
            means = np.where(is_read, past, 0).sum(axis=0) / (1 + is_read.sum(axis=0, dtype=SINGLE))
            row[:-1] = means[groups.numbers]
            row[-1] = means[groups.count :]
    return rows


def has_recurred(day: int, history: Decomposition, series: int) -> bool:
    """Whether a day that stood out was twice the usual on its other anniversaries too, before or after."""

    def are_high(days: list[int]) -> Mask:
        return np.asarray(history.ratios(days, np.array([series])) > 2)

    years = [each for rule in rules_for(day) if rule.is_yearly for each in rule.days[:1]]
    for later in range(day + 330, day + 400):
        if later in history.days.records and any(day in rule.days for rule in rules_for(later) if rule.is_yearly):
            years.append(later)
    monthly = [rule for each in range(day, day + 95) for rule in rules_for(each) if not rule.is_yearly]
    months = [list(rule.days[:3]) for rule in monthly if day in rule.days[:3]]
    return bool(are_high(years).any()) or any(are_high(days).all() for days in months)


def _days(history: Decomposition, days: tuple[int, ...], now: Record) -> list[Floats]:
    return [history.days.records[day].like(now) for day in days if day in history.days.records]


def _seasons(history: Decomposition, rule: Rule, now: Record) -> list[Floats]:
    """At a season's edge the median is the most timid of its days, so the day's own part is put back."""
    past = []
    for day in rule.around:
        season, own = history.seasons.near(day), history.days.records.get(day)
        if season:
            values = season.like(now)
            limit = np.abs(values) / 8
            past.append(values + np.nan_to_num(np.clip(own.like(now), -limit, limit)) if own else values)
    return past


def _repeated(past: Floats, noise: Floats, rule: Rule) -> tuple[Floats, Floats] | None:
    """For each group and series: the median effect, and the chance that it is real. None if nothing stands out.

    The chance is z⁸ / (z⁸ + k⁸), where z is that of the weakest reading, on the scale of roots, times √(readings / 2).
    One year in three may be out of line, or one month in four.
    """
    count = (~np.isnan(past)).sum(axis=0, dtype=np.int8)
    needed = np.maximum(2, count - ((count - 1) // 2 if rule.is_yearly else count // 4))
    halfway = constants.RECURRENCE * np.sqrt(noise * 2 / needed)
    limit = 2 * np.log1p(0.4 * halfway)  # below this the chance is under 15%, and is not worked out
    standing_out = np.maximum((past > limit).sum(axis=0, dtype=np.int8), (past < -limit).sum(axis=0, dtype=np.int8))
    chosen = np.flatnonzero(standing_out >= needed)
    if not len(chosen):
        return None
    past, count, needed = past[:, chosen], count[chosen], needed[chosen]
    ordered = np.sort(past, axis=0)
    columns = np.arange(len(chosen))
    middle = median(past)
    weakest = np.where(middle > 0, ordered[count - needed, columns], ordered[needed - 1, columns])
    # Two odd days are easily had, above all within months. But then they differ in size, or are small.
    is_alike = (count > 2) | (2 * np.abs(weakest) > np.nanmax(np.abs(past), axis=0))
    is_alike &= rule.is_yearly | (count > 3) | (middle > 1.5 * constants.LARGE_EFFECT)
    odds = np.minimum(10, np.abs(2 * np.expm1(weakest / 2)) / halfway[chosen]) ** 8 * is_alike
    effects, chances = np.zeros((2, len(noise)), SINGLE)
    effects[chosen] = np.clip(middle, -1.5 * np.abs(weakest), 1.5 * np.abs(weakest))
    chances[chosen] = odds / (1 + odds)
    return effects, chances


def _once(past: Floats, noise: Floats, rule: Rule, groups: Groups, least: float) -> tuple[Floats, Floats] | None:
    """The same from one occurrence: for the groups in which it was large, and most series moved with it.

    A day on which all sold little may have been a storm, so that counts only on a feast.
    """
    totals = past[: groups.count]
    is_clear = np.abs(totals) > np.maximum(least, constants.RECURRENCE * np.sqrt(noise[: groups.count]))
    if not is_clear.any():
        return None
    scores = past[groups.count :] / np.sqrt(noise[groups.count :])
    agreeing = np.where(totals > 0, groups.totals(scores > 1), groups.totals(scores < -1) * rule.is_feast)
    is_clear &= agreeing >= np.maximum(_FEWEST_AGREEING, groups.totals(~np.isnan(scores)) // 2 + 1)
    effects, chances = np.zeros((2, len(noise)), SINGLE)
    effects[: groups.count] = np.where(is_clear, totals, 0)
    chances[: groups.count] = constants.ONE_YEAR * is_clear
    return effects, chances


def _for_series(effects: Floats, chances: Floats, past: Floats, noise: Floats, groups: Groups) -> tuple[Floats, Floats]:
    """Each series' effect and its variance.

    Its groups' effect g is the prior, with the variance (spread × g)², which its own readings update. Where those are
    clear by themselves, they count alone.
    """
    own = slice(groups.count, None)
    effect, variance = np.zeros((2, len(noise[own])), SINGLE)
    if chances[: groups.count].any():
        for numbers in groups.numbers:
            effect += chances[numbers] * (effects[numbers] - effect) * (np.abs(effects[numbers]) > np.abs(effect) / 2)
        is_repeated = len(past) > 1
        count = (~np.isnan(past[:, own])).sum(axis=0, dtype=SINGLE)
        most = 3 * count * np.abs(effect)
        total = np.clip(np.nansum(past[:, own], axis=0) * (1 if is_repeated else constants.ONE_YEAR), -most, most)
        variance = (constants.GROUP_SPREAD * effect) ** 2
        gain = variance / (variance * count + noise[own])
        effect += gain * (total - count * effect)
        variance *= 1 - gain * count * is_repeated
    chance, gap = chances[own], effects[own] - effect
    own_variance = noise[own] * np.exp(-np.maximum(0, effects[own])) / len(past)
    return effect + chance * gap, (1 - chance) * (variance + chance * gap**2) + chance * own_variance
