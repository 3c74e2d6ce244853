"""Refuses a history with informative censoring: levels that foresaw the outcomes, as a larger stock on Saturdays does.

Kaplan and Meier's estimate hands a cut-off round's weight on to the rounds at higher levels. That is right only if the
level says nothing of the outcome, which can be tested where both levels show it. benchmarks/foresight.py measures this.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sidebandit.errors import InputError
from sidebandit.estimation.outcomes.association import (
    Association,
    Times,
    association,
    follows_weekday,
    members_of,
    periods_of,
    strata_of,
)
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.round import Round
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import Censored, Censoring

_FALSE_ALARMS = 0.001  # the test's level
_HARMLESS = 0.06  # a bias within periods
_GROSS = 0.15  # a bias over the whole history, where a level that only follows past outcomes also has some
_PLAIN = 0.5  # Somers' D from which levels that go by the day of the week need no further proof
_MOST_ROUNDS = 50_000  # a sample of so many has all the power that is needed


class InformativeCensoringError(InputError):
    """The levels of a history rose and fell with its outcomes."""


class _CensoredHistory(NamedTuple):
    censoring: Censoring
    heights: Floats  # the levels, on the axis along which a higher one reveals more
    rounds: Censored
    times: Times
    drift: bool  # whether the estimate follows slow changes


def check_rounds(
    censorings: Sequence[Censoring], rounds: Sequence[Round], drift: bool, times: Times | None = None
) -> None:
    """Refuse a learner's history if its levels foresaw more than its features, or drift, allow for."""
    outcomes = [each.outcome for each in rounds if each.outcome]
    if not censorings or not censorings[0].is_cut_off or len(outcomes) < 2:
        return
    levels = np.array([each.level for each in outcomes], float)
    values = np.array([each.value for each in outcomes], float)
    history = _history(censorings[0], levels, values, False, times, drift)
    features = list(zip(*(each.features or () for each in rounds), strict=True))
    strata = members_of(strata_of(history.heights, features))
    if _is_informative(history, strata, _FALSE_ALARMS):
        advice = "make that a feature, or keep an experiment for each kind of round; if it was a trend, allow for drift"
        raise InformativeCensoringError(_refusal(censorings[0].scenario, "", advice))


def check_history(
    censoring: Censoring,
    levels: Floats,
    outcomes: Floats,
    groups: Mapping[str, Integers] | None = None,
    times: Times | None = None,
) -> None:
    """Refuse a history for `replay`, of which each group is to be judged by itself."""
    if not censoring.is_cut_off:
        return
    history = _history(censoring, levels, outcomes, bool(np.isfinite(outcomes).all()), times, False)
    groups = groups or {"": np.arange(len(levels))}
    advice = Message("name that with `by`, such as weekday; if it was a trend, give only the later rows")
    for label, rows in groups.items() if len(groups) > 1 else ():
        if _is_informative(history, [rows], _FALSE_ALARMS / len(groups)):
            raise InformativeCensoringError(_refusal(censoring.scenario, f" for {label}", advice))
    if _is_informative(history, list(groups.values()), _FALSE_ALARMS):
        raise InformativeCensoringError(_refusal(censoring.scenario, "", advice))


def _history(
    censoring: Censoring, levels: Floats, outcomes: Floats, is_clipped: bool, times: Times | None, drift: bool
) -> _CensoredHistory:
    """Rounds without dates are taken for a day each."""
    rounds = censoring.censored(levels, outcomes.reshape(len(levels), -1)[:, 0], is_clipped)
    heights = censoring.direction * levels
    places = np.r_[heights, rounds.points, censoring.edges]
    finite = places[np.isfinite(places)]
    # In single precision, since an import marks a cut-off by a level just short of the one in force.
    fractions, exponents = np.frexp(heights.clip(finite.min(), finite.max()))
    heights = np.ldexp(fractions.astype(np.float32).astype(float), exponents)
    days = np.arange(len(levels)).astype("datetime64[D]")
    return _CensoredHistory(censoring, heights, rounds, days if times is None else times, drift)


def _is_informative(history: _CensoredHistory, strata: Sequence[Integers], false_alarms: float) -> bool:
    """Whether level and outcome go together beyond chance, and enough to matter."""
    from scipy.special import ndtri

    rng = np.random.default_rng(0)
    total = sum(map(len, strata))
    strata = [rows[rng.random(len(rows)) * total < _MOST_ROUNDS] for rows in strata] if total > _MOST_ROUNDS else strata
    overall = _summed(history, strata)
    harmless = _harmless(history.censoring.scenario)
    if overall.bias <= harmless:
        return False
    by_weekday = sum(len(rows) for rows in strata if follows_weekday(history.heights[rows], history.times[rows]))
    if 2 * by_weekday > overall.rounds and overall.somers_d > _PLAIN:
        return True
    least_score = -ndtri(false_alarms)
    if overall.standard_score < least_score:
        return False
    if overall.bias > _GROSS and not history.drift:
        return True
    # A level that follows past outcomes rises with a season too, but within a period it foresees nothing.
    within = _summed(history, [period for rows in strata for period in periods_of(rows, history.times)])
    return bool(within.standard_score > least_score and within.bias > harmless)


def _summed(history: _CensoredHistory, strata: Sequence[Integers]) -> Association:
    total = np.zeros(len(Association._fields))
    for rows in filter(len, strata):
        rounds = Censored._make(column[rows] for column in history.rounds)
        total += association(history.heights[rows], rounds, history.censoring.edges)
    return Association(*total.tolist())


def _harmless(scenario: Scenario) -> float:
    return _HARMLESS if scenario.target is None else min(_HARMLESS, scenario.target)


def _refusal(scenario: Scenario, where: str, advice: str) -> str:
    level = scenario.wording.level
    if scenario.is_daily:
        cause = (
            f"The {level}{where} seems to have foreseen demand, as with more on Saturdays or in a larger shop. A quiet "
            "day that sold out would be taken for a busy one, and demand overstated. For daily orders use "
            f"`sidebandit plan`, which allows for that. Or, if you know what the {level} went by, "
        )
        return cause + advice + "."
    cause = (
        f"The {level}s{where} seem to have foreseen the outcomes: they were higher in the rounds whose outcome was "
        f"higher. So the rounds that hid their outcome cannot be judged by the others. If you know what the {level} "
        "went by, "
    )
    return cause + advice + ". Otherwise use rounds in which it was fixed, or chosen at random."
