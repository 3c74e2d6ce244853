"""Observations in a scenario, where an outcome that was not cut off settles the levels beyond the one played too.

So the chance of seeing a level depends on the outcome: it is 1 if the proposal would have settled it, and else that of
exploring. Which of the two it was can be told in every round, since exploring shows all that the proposal would have.
"""

import math

import numpy as np

from sidebandit.evaluation.forecasts import DesignMatrix, forecast
from sidebandit.evaluation.log import DecisionLog, Offer
from sidebandit.evaluation.observations import Observations
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.scenarios.censoring import Censoring, censorings_of
from sidebandit.scenarios.scenario import Scenario, checked_outcomes, typical_outcomes, with_levels

_MOST_MODELS = 16  # for one level: proposals that lie close together share one


class _Outcomes:
    """The answers. A level's *height* is the level or its negative, so that a higher one reveals more."""

    def __init__(self, log: DecisionLog, scenario: Scenario) -> None:
        self.scenario = scenario
        self._direction = 1 if scenario.reveals == "lower" else -1
        self.heights = self._direction * np.array(scenario.levels, float)
        parts = censorings_of(scenario, log.definition.sense)
        self.parts: list[Censoring] = parts if all(part.is_cut_off for part in parts) else []
        answers = [each.answer for each in log.decisions]
        self.is_answered = log.is_answered
        self.played = np.where(self.is_answered, self._direction * log.played, -np.inf)
        told = checked_outcomes(scenario, [each.outcome for each in answers if each])
        self.values = np.zeros((len(answers), *told.shape[1:]))
        self.values[self.is_answered] = told
        # A lost auction with a hidden price: it settles the levels that reveal more, and not the others.
        self.is_short = (self._points(self.values) == -np.inf).any(axis=1) & bool(self.parts)
        self.is_exact = self.is_answered & ~self.is_short & ~self.is_beyond(self.played, as_told=True)

    def is_beyond(self, heights: Floats, outcomes: Floats | None = None, as_told: bool = False) -> Mask:
        """Whether plays at these heights cut the outcomes off. `as_told` credits a price that was shown anyway."""
        points = self._points(self.values if outcomes is None else outcomes)
        beyond = np.full(len(points), not self.parts)
        for part, column in zip(self.parts, points.T, strict=False):
            censored = part.censored(self._direction * heights, self._direction * column)
            beyond |= censored.is_beyond if as_told else column >= censored.limits
        return beyond

    def payoffs(self, height: float, outcomes: Floats) -> Floats:
        return with_levels(self.scenario, [self._direction * height + 0.0]).payoffs(outcomes)[:, 0]

    def shown(self, height: float) -> Floats:
        """A level's payoff in each round; NaN where the answer does not settle it."""
        is_revealed = np.where(self.is_short, height >= self.played, height <= self.played)
        is_known = self.is_exact | (self.is_answered & is_revealed)
        found = np.full(len(is_known), np.nan)
        found[is_known] = self.payoffs(height, self.values[is_known])
        return found

    def earned(self) -> Floats:
        found = np.full(len(self.played), np.nan)
        for height in np.unique(self.played[np.isfinite(self.played)]):
            rounds = self.played == height
            found[rounds] = self.payoffs(height, self.values[rounds])
        return found

    def possible(self) -> Floats:
        """Outcomes that span what can happen."""
        typical = checked_outcomes(self.scenario, typical_outcomes(self.scenario))
        if typical.ndim == 1:
            typical = np.r_[typical, self._direction * self.heights]
        return np.concatenate([typical, np.unique(self.values[self.is_exact], axis=0)])

    def _points(self, outcomes: Floats) -> Floats:
        return self._direction * outcomes.reshape(len(outcomes), -1)


def observations_in_scenario(log: DecisionLog, chosen: Integers, scenario: Scenario) -> Observations:
    outcomes = _Outcomes(log, scenario)
    size = len(chosen)
    heights = outcomes.heights
    is_answered = log.is_answered
    wanted = heights[chosen]
    proposed = heights[log.proposed]
    asked = heights[log.asked]

    def chance_of(offer: Offer, proposed: int, _: int, action: int) -> float:
        return sum(
            (chance for each, chance in offer.chances(proposed).items() if heights[each] >= heights[action]), 0.0
        )

    chances = log.each_round(chosen, chance_of)
    is_withheld = is_answered & (outcomes.played < np.minimum(asked, wanted))
    is_withheld |= outcomes.is_short & ((wanted < outcomes.played) | (outcomes.played != proposed))
    is_settled = (wanted <= proposed) | (is_answered & ~is_withheld & ~outcomes.is_beyond(proposed))
    design = log.design
    possible = outcomes.possible()
    groups = np.sort(heights)[:: math.ceil(len(heights) / _MOST_MODELS)]  # each by its least height
    group_of = groups[np.searchsorted(groups, proposed, "right") - 1]
    payoffs, forecasts, fallbacks, lows, highs = np.zeros((5, size))
    for height in np.unique(wanted):
        shown = outcomes.shown(height)
        own = wanted == height
        span = outcomes.payoffs(height, possible)
        payoffs[own] = shown[own]
        lows[own] = span.min()
        highs[own] = span.max()
        # Only rounds that were bound to show it: those in which it merely happened to be settled are no fair sample.
        is_fair = ~np.isnan(shown) & (outcomes.played >= height)
        fallbacks[own] = forecasts[own] = _forecast(design, shown, is_fair, own, span)
        for group in np.unique(group_of[own & ~is_settled]):
            rounds = own & ~is_settled & (group_of == group)
            is_alike = is_fair & outcomes.is_beyond(np.full(size, group))
            left = span[outcomes.is_beyond(np.full(len(possible), group), possible)]
            left = left if len(left) else span
            forecasts[rounds] = _forecast(design, shown, is_alike, rounds, left)
            cut_off = rounds & is_answered & ~is_withheld
            lows[cut_off] = left.min()
            highs[cut_off] = left.max()
    is_known = ~np.isnan(payoffs)
    # Nothing is weighed where the draw made no difference, or if nothing at all was hidden.
    is_free = is_known & (chances == 0) & ~is_withheld
    if is_known[is_answered].all():
        is_free |= is_answered
    is_settled = is_settled | is_free
    is_withheld = is_withheld & ~is_free
    chances = np.where(is_settled, 1.0, chances)
    is_due = is_settled | (asked >= wanted)
    return Observations(
        propensities=chances,
        is_due=is_due,
        payoffs=payoffs,
        forecasts=forecasts,
        fallbacks=fallbacks,
        lows=lows,
        highs=highs,
        rare=np.array([lows, highs]),
        needs_answer=np.ones(size, bool),
        is_missing=~is_answered,
        is_withheld=is_withheld,
        earned=outcomes.earned(),
    )


def _forecast(design: DesignMatrix, payoffs: Floats, is_read: Mask, is_wanted: Mask, span: Floats) -> Floats | float:
    if not is_read.any():
        return float(span.min() + span.max()) / 2
    read = np.flatnonzero(is_read)
    return forecast(design, read, payoffs[read], np.ones(len(read)), np.flatnonzero(is_wanted))
