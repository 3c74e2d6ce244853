"""A few words on why an order is what it is."""

import calendar

import numpy as np

from sidebandit.model.arrays import Mask
from sidebandit.planning.chain import Chain
from sidebandit.planning.demand.filters import FEATURES, LEVEL, SEASON, SHOCK
from sidebandit.planning.demand.model import SETTLED, Outlook, weekday_of
from sidebandit.planning.demand.readings import from_root
from sidebandit.planning.public_holidays import HOLIDAY

_NOTICEABLE = 0.025  # on the logarithm of the root: some 5% of a large demand


def reasons(chain: Chain, day: int, outlook: Outlook, is_trial: Mask) -> list[list[str]]:
    """For each series."""
    model, holidays, terms = chain.model, chain.setup.holidays, outlook.state * outlook.x
    is_new, ordering = model.readings == 0, chain.ordering
    share = ordering.share_met(chain.prices)
    phrases: dict[str, Mask] = {}
    for (name, kind), x, effect in zip(model.features.terms, outlook.x[FEATURES], terms[FEATURES], strict=True):
        if kind == "flag":
            phrases[(holidays.name(day) if holidays and name == HOLIDAY else None) or name] = x != 0
        elif kind == "number":
            is_felt = np.abs(effect) > _NOTICEABLE
            phrases |= {f"high {name}": is_felt & (x > 0), f"low {name}": is_felt & (x < 0)}
    season = terms[SEASON].sum(axis=0)
    lately = (outlook.state[LEVEL] - model.filters.state[LEVEL, 0] + terms[SHOCK]) * ~is_new
    centre = outlook.forecast.centre
    for effect, up, down in [
        (season, "high season", "low season"),
        (lately, "selling more lately", "selling less lately"),
    ]:
        units = from_root(centre) - from_root(centre * np.exp(-effect))
        is_felt = (np.abs(effect) > 2 * _NOTICEABLE) & (np.abs(units) >= 1)
        phrases |= {up: is_felt & (effect > 0), down: is_felt & (effect < 0)}
    sell_outs = (chain.activity.last_sold_out > chain.activity.last_in_shop - 7).sum(axis=0) * ~is_new
    for count, word in enumerate(["once", "twice", *(f"{count} times" for count in range(3, 8))], 1):
        phrases[f"sold out {word} last week"] = sell_outs == count
    phrases |= {
        "new: estimated from similar series" if model.readings.any() else "no sales yet": is_new,
        "usually closed on this weekday": chain.activity.is_closed_on(weekday_of(day)) & ~chain.activity.is_gone(),
        "not sold lately": chain.activity.is_gone(),
        "little history": ~is_new & (model.readings < 2 * SETTLED),
        "a trial, since no stock shows nothing": is_trial,
        "does not pay at this price": share == 0,
        "more is needed than the largest level": outlook.forecast.quantile(share) > ordering.largest,
    }
    found = [[calendar.day_name[weekday_of(day)]] for _ in is_new]
    for phrase, chosen in phrases.items():
        for series in np.flatnonzero(chosen).tolist():
            found[series].append(phrase)
    return found
