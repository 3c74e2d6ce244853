"""Scores from a table of decisions, where a round counts by its importance weight: the rule's probability of the
action played, over the logger's.

The weights average 1 if the logger could play all that the rule does. What they lack of 1 is the share of the rule
that no row stands for.
"""

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.evaluation.choices import Choices, probabilities_of, share_among
from sidebandit.evaluation.forecasts import forecast
from sidebandit.evaluation.observations import Observations, rare_payoffs
from sidebandit.evaluation.scores import LEAST_ROUNDS, MOST_HIDDEN, DoublyRobustScores, scores_of, usual_margin
from sidebandit.evaluation.table_log import ROUNDING, TableLog, excess_of
from sidebandit.model.arrays import Floats, Mask

_MOSTLY = (
    0.9  # of the rewards; if so many are the same, as with clicks, a fitted forecast adds more noise than it removes
)
_BEYOND_CHANCE = 1e-4
_NEGLIGIBLE = 1e-3  # of the rule, which rounded propensities may account for


def scores_in_table(log: TableLog, choices: Choices) -> tuple[DoublyRobustScores, list[str]]:
    """With notes on what was assumed."""
    shares = probabilities_of(choices, log.asked)
    weights = shares / log.propensities
    _check_excess(log, weights)
    hidden = _hidden(log, choices, shares)
    lacking, errors = _lacking(log, weights + hidden)
    capped = _capped(weights)
    seen = _observations(log, capped)
    scores = scores_of(seen, log.asked)

    # Where the weights fall short by no more than chance, so many standard deviations stand in for the extremes.
    reach = errors * np.nanstd(log.rewards)
    extremes = np.array([seen.lows, seen.highs]) - seen.forecasts
    if errors == np.inf:
        hidden = hidden + lacking
        lacking = 0.0
    scores = scores._replace(
        # The rounds that a reading stands for are not known, so it takes their place: one reading was due of them.
        potential_weights=seen.is_due.astype(float),
        rooms=scores.rooms * np.maximum(scores.weights, capped),
        payoffs=np.where(weights >= 1, seen.payoffs, np.nan),
        unknown=scores.unknown + hidden,
        unknown_shifts=scores.unknown_shifts + hidden * extremes + lacking * extremes.clip(-reach, reach),
    )
    notes = []
    if (capped < weights).any():
        heaviest = int(weights.argmax())
        notes.append(
            f"{log.propensity_at(heaviest)}, so it would stand for {weights[heaviest]:,.0f} of the {len(weights):,} "
            f"rounds. No row was let stand for more than {capped.max():,.0f}."
        )
    return scores, notes


def _check_excess(log: TableLog, weights: Floats) -> None:
    if excess_of(weights).max() > 0:
        raise InputError(
            f"The rule agrees with the log more often than its propensities allow: the rows would stand for "
            f"{weights.mean():.0%} of its plays. (The one that stands for most: "
            f"{log.propensity_at(int(weights.argmax()))}.) Either the rule uses what was played or what came of it, "
            "or the propensities are too low in some contexts. Give a rule that uses only what was known before, and "
            "each decision's own propensity."
        )


def _hidden(log: TableLog, choices: Choices, shares: Floats) -> Floats:
    """Each round's share of the rule that the logger is known not to play."""
    is_unplayed = np.bincount(log.asked, minlength=len(log.names.names)) == 0
    unplayed = share_among(choices, is_unplayed)
    if unplayed.mean() > MOST_HIDDEN:
        first = int(np.argmax(unplayed > 0))
        raise InputError(
            f"The log cannot tell: {unplayed.mean():.1%} of the rule's plays, from {log.place(first)} on, are of "
            f"actions that the log never played: {_used(log, choices, is_unplayed)}. Leave those out of the rule."
        )
    hidden = np.where(log.propensities == 1, 1 - shares, unplayed)
    if hidden.mean() > MOST_HIDDEN:
        first = int(np.argmax((log.propensities == 1) & (shares < 1)))
        raise InputError(
            f"The log cannot tell: {hidden.mean():.1%} of the rule's plays had no chance of being seen. "
            f"{log.propensity_at(first)}, so the logger left nothing to chance, and the rule plays something else "
            "there. Give a log in which each of the rule's actions had some chance."
        )
    return hidden


def _used(log: TableLog, choices: Choices, is_marked: Mask) -> str:
    used = np.unique(choices) if isinstance(choices, np.ndarray) else choices.actions[choices.table.any(axis=0)]
    return listing((repr(log.names.names[action]) for action in used if is_marked[action]), 5)


def _lacking(log: TableLog, weights: Floats) -> tuple[float, float]:
    """What the weights' mean lacks of 1; and how many standard errors that is, or infinity if it cannot be chance."""
    lacking = float(1 - weights.mean())
    is_uniform = np.ptp(log.propensities) <= _NEGLIGIBLE * log.propensities[0] and np.isclose(
        log.propensities[0] * len(np.unique(log.asked)), 1, rtol=ROUNDING
    )
    if lacking <= (ROUNDING if is_uniform else _NEGLIGIBLE):
        return 0.0, 0.0
    deviations = weights - weights.mean()
    if lacking * len(weights) <= usual_margin(deviations, _BEYOND_CHANCE):
        # A logger that plays all actions alike leaves nothing out.
        return (0.0, 0.0) if is_uniform else (lacking, float(lacking * len(weights) / np.linalg.norm(deviations)))
    if lacking > MOST_HIDDEN:
        heaviest = int(weights.argmax())
        raise InputError(
            f"The log cannot tell: by their propensities, its rows stand for only {1 - lacking:.0%} of the rule's "
            f"plays. (The one that stands for most: {log.propensity_at(heaviest)}.) Either the logger seldom or never "
            "plays the rule's action in some contexts or periods, or the propensities are too high, as percentages "
            "are. Correct them, or keep to the contexts and periods in which the rule's actions had a chance."
        )
    return lacking, np.inf


def _capped(weights: Floats) -> Floats:
    """A row that would by itself leave too few effective rounds stands for no more than the other rows leave over."""
    heavy = len(weights) / LEAST_ROUNDS
    is_heavy = weights > heavy
    left = len(weights) - weights[~is_heavy].sum()
    return np.minimum(weights, max(heavy, left / max(is_heavy.sum(), 1)))


def _observations(log: TableLog, weights: Floats) -> Observations:
    """As if each round had shown the rule's payoff with the chance 1 / weight."""
    size = len(weights)
    is_due = weights > 0
    payoffs = np.where(is_due, log.rewards, np.nan)
    is_read = ~np.isnan(payoffs)
    everything = log.rewards[~np.isnan(log.rewards)]
    forecasts = _forecasts(log, weights, is_read, everything)
    lows = np.full(size, everything.min())
    highs = np.full(size, everything.max())
    rare = np.array([lows, highs])
    read = payoffs[is_read]
    if len(read) and np.ptp(read) > 0:
        squares = (weights / weights.max()) ** 2
        heavy = squares.sum() ** 2 / (squares @ squares)
        rare = rare_payoffs(read, read - forecasts[is_read], forecasts, heavy, everything)
    return Observations(
        propensities=np.divide(1, weights, out=np.ones(size), where=is_due),
        is_due=is_due,
        payoffs=payoffs,
        forecasts=forecasts,
        fallbacks=forecasts,
        lows=lows,
        highs=highs,
        rare=rare,
        needs_answer=is_due,
        is_missing=is_due & ~is_read,
        is_withheld=np.zeros(size, bool),
        earned=log.rewards,
    )


def _forecasts(log: TableLog, weights: Floats, is_read: Mask, everything: Floats) -> Floats:
    """Of the rule's payoff. One model serves all its actions, since each alone may have few rows."""
    usual = np.median(everything)
    found = np.full(len(weights), usual)
    if is_read.any() and np.mean(everything == usual) < _MOSTLY:
        read = np.flatnonzero(is_read[log.order])
        rows = log.order[read]
        relative = weights[rows] / weights[rows].mean()
        found[log.order] = forecast(log.design, read, log.rewards[rows], relative, np.arange(len(weights)))
    return found
