"""`evaluate`: from a log and a rule to an estimate, or to the reason why there is none."""

import os
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from sidebandit.errors import InputError, between, flag, listing, shown
from sidebandit.evaluation.log import DecisionLog, read_log
from sidebandit.evaluation.observations import Observations, observations_on_graph
from sidebandit.evaluation.outcomes import observations_in_scenario
from sidebandit.evaluation.rules import Rule, choices_of, notes_on
from sidebandit.evaluation.scores import (
    DoublyRobustScores,
    Estimate,
    estimate,
    response_weights,
    scores_of,
    worst_cases,
)
from sidebandit.files.documents import PathLike
from sidebandit.live.experiment import Experiment
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.feedback import Feedback
from sidebandit.model.problem import as_feedback
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.catalog import share_that_fits
from sidebandit.scenarios.scenario import with_levels
from sidebandit.tables.table import Dialect
from sidebandit.words import counted, rounded

LEAST_ROUNDS = 15  # effective ones, for an interval
FEW_ROUNDS = 100  # below these, a note warns of rare payoffs
MOST_HIDDEN = 0.02  # the share of rounds that may have no chance of showing the payoff
MOST_LOST = 0.5  # the share that may have no answer
_TOO_UNLIKELY = 1e-7
_NO_PRICES = (
    "This cap has a target and no prices, so these figures are the share of jobs that finish. By that alone, a larger "
    "cap is always better."
)


@dataclass(frozen=True)
class Evaluation:
    """What a rule would have earned a round, or cost where the experiment minimises.

    Attributes:
        value: The estimate.
        low: The lower end of its interval.
        high: The upper end.
        confidence: The chance that such an interval holds the truth.
        rounds: The decisions over which it is the mean.
        effective_rounds: How many rounds of playing the rule the log's readings are worth.
        logged: What the experiment itself earned a round; None if its own payoffs were not read.
        difference: The rule's value less that, round by round, with its own `value`, `low` and `high`; or None.
        notes: What was left out or assumed.
    """

    value: float
    low: float
    high: float
    confidence: float
    rounds: int
    effective_rounds: float
    logged: float | None
    difference: Estimate | None
    notes: tuple[str, ...]


def evaluate(
    log: pd.DataFrame | Experiment | PathLike,
    feedback: Feedback | Scenario | None,
    rule: Rule,
    *,
    confidence: float = 0.95,
    skip_unavailable: bool = False,
) -> Evaluation:
    """Estimate what another rule would have earned in an experiment's rounds.

    The estimate is doubly robust: a forecast from earlier rounds, corrected by each reading of the rule's action over
    the chance that it was seen. Where the log cannot tell, this raises `InputError`; `explore=0.05` prevents that.

    Args:
        log: An experiment, its `to_frame()`, or the path of its export.
        feedback: The experiment's feedback or scenario; None takes it from the log. Links that it lacks are not used,
            and a scenario may have other prices.
        rule: An action; a function from a context to an action; or a DataFrame with the column "action" and either
            conditions on features or "decision". It must not have been fitted to the payoffs in this log.
        confidence: The chance that the interval holds the truth.
        skip_unavailable: Leave out the rounds in which the rule's action was not on offer.

    Returns:
        The mean payoff a round, its interval, and the difference from what the experiment earned.
    """
    if not isinstance(log, Experiment | pd.DataFrame | str | os.PathLike):
        raise InputError(f"The log is {shown(log)}. Give an Experiment, its to_frame(), or the path of its export.")
    source = feedback if feedback is None or isinstance(feedback, Scenario) else as_feedback(feedback)
    read = read_log(log, Dialect(), source if isinstance(source, Scenario) else None)
    return evaluation_of(read, source, choices_of(rule, read), confidence, skip_unavailable, notes_on(rule, read))


def evaluation_of(
    log: DecisionLog,
    source: Feedback | Scenario | None,
    chosen: Integers,
    confidence: float,
    skip_unavailable: bool,
    notes: Sequence[str] = (),
) -> Evaluation:
    """`chosen` has the position of the rule's action in each round."""
    confidence = between(confidence, "confidence", high=1)
    _check_draws(log)
    is_offered = log.each_round(chosen, lambda offer, _, __, action: offer.has(action))
    if flag(skip_unavailable, "skip_unavailable") and not is_offered.all():
        log = _only(log, is_offered)
        chosen = chosen[is_offered]
        is_offered = is_offered[is_offered]
    scenario = _scenario_of(log, source)
    if scenario and scenario.target:
        scenario = share_that_fits(scenario)
        log = replace(log, notes=[*log.notes, _NO_PRICES])
    if scenario:
        seen = observations_in_scenario(log, chosen, scenario)
    else:
        seen = observations_on_graph(log, chosen, source if isinstance(source, Feedback) else None)
    scores = scores_of(seen, 2 * chosen + (log.asked != log.proposed))
    _check_support(log, chosen, seen, is_offered)
    _check_size(log, seen, scores)
    found = estimate(scores, seen, confidence)
    earned = _earned(log, seen)
    return Evaluation(
        *found,
        confidence,
        len(chosen),
        scores.effective_rounds,
        None if earned is None else float(earned.mean()),
        None if earned is None else estimate(scores, seen, confidence, earned),
        (*notes, *log.notes, *_notes(seen, scores, found, is_offered)),
    )


def _only(log: DecisionLog, kept: Mask) -> DecisionLog:
    decisions = [each for each, is_kept in zip(log.decisions, kept, strict=True) if is_kept]
    if not any(each.answer for each in decisions):
        raise InputError("The rule's action was never on offer in a round with an answer. Choose another rule.")
    note = f"Left out {counted(len(kept) - len(decisions), 'round')} in which the rule's action was not on offer."
    return replace(log, decisions=decisions, notes=[*log.notes, note])


def _scenario_of(log: DecisionLog, source: Feedback | Scenario | None) -> Scenario | None:
    """The one that was given, with the log's levels."""
    logged = log.definition.scenario
    if logged is None and not isinstance(source, Scenario):
        return None
    given = logged if source is None else source
    if (
        logged is None
        or not isinstance(given, Scenario)
        or (type(given), given.reveals) != (type(logged), logged.reveals)
    ):
        kind = f"a {type(logged).__name__}" if logged else "no scenario"
        raise InputError(f"The log is of an experiment with {kind}. Give what it was created with, or None.")
    return with_levels(given, logged.levels)


def _earned(log: DecisionLog, seen: Observations) -> Floats | None:
    """Each round's own payoff. For one that is missing, the same action's others count for more."""
    is_known = ~np.isnan(seen.earned)
    response_weight = response_weights(log.asked, is_known, ~is_known)
    known = np.nan_to_num(seen.earned)
    if np.mean(~is_known) > MOST_LOST or np.mean(response_weight == 0) > MOST_HIDDEN / 10:
        return None
    sums = np.bincount(log.asked, known)[log.asked]
    counts = np.bincount(log.asked, is_known)[log.asked]
    means = np.divide(sums, counts, out=np.full(len(known), known[is_known].mean()), where=counts > 0)
    return np.asarray(means + is_known * response_weight * (known - means))


def _check_draws(log: DecisionLog) -> None:
    """A log that was filtered by what was played no longer has the chances that it states."""
    is_open = log.each_round(log.asked, lambda offer, proposed, *_: len(offer.chances(proposed)) > 1)
    count = int(np.sum(log.asked != log.proposed))
    draws = int(is_open.sum())
    share = log.definition.explore
    if draws and min(bdtr(count, draws, share), bdtrc(count - 1, draws, share)) < _TOO_UNLIKELY:
        raise InputError(
            f"The log explores in {count:,} of {counted(draws, 'decision')}, where about {share * draws:,.0f} are "
            "due, so some were left out by what they played. Give the whole log."
        )


def _check_support(log: DecisionLog, chosen: Integers, seen: Observations, is_offered: Mask) -> None:
    is_hidden = (seen.propensities == 0) & ~seen.is_missing
    if is_hidden.mean() <= MOST_HIDDEN:
        return
    remedy: str
    if np.mean(is_hidden & is_offered) <= MOST_HIDDEN:
        remedy = Message("It was not on offer then. To leave those rounds out, set `skip_unavailable=True`.")
    elif not log.definition.explore:
        remedy = Message("The experiment left nothing to chance. Run another, and set `explore=0.05`.")
    else:
        remedy = "Nothing that could be played then sees it, by the feedback given. Give the experiment's own feedback."
    names = listing((repr(log.names.names[action]) for action in np.unique(chosen[is_hidden])), 5)
    raise InputError(
        f"The log cannot tell: in {is_hidden.sum():,} of {counted(len(chosen), 'round')}, the rule's action ({names}) "
        "had no chance of being seen. " + remedy
    )


def _check_size(log: DecisionLog, seen: Observations, scores: DoublyRobustScores) -> None:
    rounds = len(scores.values)
    effective = scores.effective_rounds
    lost = np.mean(scores.unknown + scores.assumed)
    if lost > MOST_LOST:
        raise InputError(
            f"The log cannot tell: about {min(lost, 1):.0%} of what it was to show of the rule is lacking, in "
            "decisions that were overruled or not answered, or readings and prices that were not reported. Tell what "
            "is missing, and play the decisions as they are given."
        )
    if effective < LEAST_ROUNDS:
        sooner = Message(", or with a larger `explore`.") if log.definition.explore else "."
        raise InputError(
            f"The log cannot tell: for this rule, its {counted(rounds, 'round')} are worth {int(effective)}, and an "
            f"interval needs {LEAST_ROUNDS}. Run the experiment for longer" + sooner
        )
    if (seen.lows == seen.highs).all() and np.ptp(seen.lows) == 0 and np.isnan(seen.payoffs).any():
        raise InputError(
            f"The log cannot tell: every reading is {seen.lows[0]:g}, so nothing shows how much payoffs can differ. "
            "Run the experiment for longer, or create it with bounds."
        )


def _notes(seen: Observations, scores: DoublyRobustScores, found: Estimate, is_offered: Mask) -> list[str]:
    notes = []
    if not is_offered.all():
        notes.append(f"In {_rounds(~is_offered)} the rule's action was not on offer. They count as if it had been.")
    if scores.unknown.any():
        notes.append(
            f"In {_rounds(scores.unknown > 0)} the rule's payoff had no chance of being seen, or was hidden by an "
            "overruled decision or a lacking answer. The interval allows for the worst and the best payoff there."
        )
    if scores.assumed.any():
        low, high = worst_cases(scores.assumed, seen.fallbacks, seen)
        notes.append(
            f"In {_rounds(scores.assumed > 0)} the answer or the reading is missing. That is "
            "taken to be unrelated to the payoff; if it is not, the value may be anything from "
            f"{rounded(found.low + low, 4)} to {rounded(found.high + high, 4)}."
        )
    if scores.effective_rounds < FEW_ROUNDS:
        notes.append(
            f"This rests on only {scores.effective_rounds:.0f} effective rounds, and may miss a rare, large payoff."
        )
    return notes


def _rounds(marked: Mask) -> str:
    return counted(int(marked.sum()), "round")
