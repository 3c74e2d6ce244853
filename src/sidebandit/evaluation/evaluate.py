"""`evaluate`: from a log and a rule to an estimate, or to the reason why there is none."""

import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from scipy.special import bdtr, bdtrc

from sidebandit.errors import InputError, between, flag, listing, refuse_unused, shown
from sidebandit.evaluation.choices import Choices, in_rounds, parts_of
from sidebandit.evaluation.log import DecisionLog, Log, read_log
from sidebandit.evaluation.observations import Observations, observations_on_graph
from sidebandit.evaluation.outcomes import observations_in_scenario
from sidebandit.evaluation.rules import Rule, choices_of, is_listed, notes_on
from sidebandit.evaluation.scores import (
    LEAST_ROUNDS,
    MOST_HIDDEN,
    DoublyRobustScores,
    Estimate,
    estimate,
    mixed,
    response_weights,
    scores_of,
)
from sidebandit.evaluation.table_log import LogColumns, TableLog
from sidebandit.evaluation.weighting import scores_in_table
from sidebandit.files.documents import PathLike
from sidebandit.live.experiment import Experiment
from sidebandit.messages import Message
from sidebandit.model.alignment import aligned
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.feedback import Feedback
from sidebandit.model.problem import as_feedback
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.catalog import share_that_fits
from sidebandit.scenarios.scenario import with_levels
from sidebandit.tables.history_values import as_title
from sidebandit.tables.table import Dialect
from sidebandit.words import counted, rounded

FEW_ROUNDS = 100  # effective ones; below these, a note warns of rare payoffs
MOST_LOST = 0.5  # the share of rounds that may have no answer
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
    action: str | None = None,
    reward: str | None = None,
    propensity: str | None = None,
    features: str | Sequence[str] | None = None,
    confidence: float = 0.95,
    skip_unavailable: bool = False,
) -> Evaluation:
    """Estimate what another rule would have earned in a log's rounds.

    The estimate is doubly robust: a forecast from other rounds, corrected by each reading of the rule's action over
    the chance that it was seen. Where the log cannot tell, this raises `InputError`; in an experiment,
    `explore=0.05` prevents that.

    Args:
        log: An experiment, its `to_frame()` or its export; or anyone's log, as a DataFrame or a file with a row for
            each decision.
        feedback: The experiment's feedback or scenario; None takes it from the log. Links that it lacks are not used,
            and a scenario may have other prices. For anyone's log it gives the actions and their order; None takes
            those that were played, sorted.
        rule: An action, or probabilities: a mapping by action, or a list in the actions' order. Or a function from a
            context to one of those; or an array or Series with one for each decision; or a DataFrame with "action" or
            a column of probabilities for each action, and with conditions on features, "decision" or a row for each
            decision. It must not have been fitted to the payoffs in this log.
        action: In anyone's log, the column of the action played. This and the next two are guessed from the titles,
            if just one fits.
        reward: The column of what it earned.
        propensity: The column of the probability with which it was chosen.
        features: The columns that were known before the decision, from which rewards are forecast. By default none
            is used for that, and the rule sees every column but the three above.
        confidence: The chance that the interval holds the truth.
        skip_unavailable: Leave out an experiment's rounds in which an action of the rule was not on offer.

    Returns:
        The mean payoff a round, its interval, and the difference from what the log earned.
    """
    if not isinstance(log, Experiment | pd.DataFrame | str | os.PathLike):
        raise InputError(f"The log is {shown(log)}. Give an Experiment, a DataFrame or the path of a table.")
    source = feedback if feedback is None or isinstance(feedback, Scenario) else as_feedback(feedback)
    columns = LogColumns(as_title(action), as_title(reward), as_title(propensity), _feature_titles(features))
    read = read_log(log, Dialect(), columns, source)
    if isinstance(read, TableLog) and hasattr(rule, "reindex") and is_listed(rule, read):
        rule = aligned(rule, log, "The rule", "the log")
    return evaluation_of(read, source, choices_of(rule, read), confidence, skip_unavailable, notes_on(rule, read))


def _feature_titles(features: object) -> list[str]:
    if features is None:
        return []
    listed = features if isinstance(features, list | tuple | pd.Index) else [features]
    return [str(as_title(each)) for each in listed]


def evaluation_of(
    log: Log,
    source: Feedback | Scenario | None,
    choices: Choices,
    confidence: float,
    skip_unavailable: bool,
    notes: Sequence[str] = (),
) -> Evaluation:
    confidence = between(confidence, "confidence", high=1)
    skip_unavailable = flag(skip_unavailable, "skip_unavailable")
    if isinstance(log, TableLog):
        refuse_unused("a table that does not say what was on offer", skip_unavailable=skip_unavailable)
        scores, assumed = scores_in_table(log, choices)
    else:
        _check_draws(log)
        is_offered = _is_offered(log, choices)
        if skip_unavailable and not is_offered.all():
            log = _only(log, is_offered)
            choices = in_rounds(choices, is_offered)
        scores, assumed = _scores_in_experiment(log, source, choices)
    _check_size(log, scores)
    found = estimate(scores, confidence)
    earned = _earned(log, scores)
    difference = None if earned is None else estimate(scores, confidence, earned)
    logged = None if earned is None else float(earned.mean())
    if isinstance(log, TableLog) and np.isin(log.rewards[~np.isnan(log.rewards)], (0, 1)).all():
        found = Estimate(*np.clip(found, 0, 1).tolist())
        if difference and logged is not None:
            difference = difference._replace(value=found.value - logged)
    return Evaluation(
        *found,
        confidence,
        len(scores.values),
        scores.effective_rounds,
        logged,
        difference,
        (*notes, *log.notes, *assumed, *_notes(scores, found)),
    )


def _is_offered(log: DecisionLog, choices: Choices) -> Mask:
    """Whether a round had all that the rule might play in it."""
    is_offered = np.ones(len(log.decisions), bool)
    for chosen, shares in parts_of(choices):
        is_offered &= (shares == 0) | log.each_round(chosen, lambda offer, _, __, action: offer.has(action))
    return is_offered


def _scores_in_experiment(
    log: DecisionLog, source: Feedback | Scenario | None, choices: Choices
) -> tuple[DoublyRobustScores, list[str]]:
    """With notes on what was assumed."""
    notes = []
    scenario = _scenario_of(log, source)
    if scenario and scenario.target:
        scenario = share_that_fits(scenario)
        notes.append(_NO_PRICES)
    hidden: set[int] = set()  # the actions that had no chance of being seen in some round

    def parts() -> Iterator[tuple[DoublyRobustScores, Floats]]:
        for chosen, shares in parts_of(choices):
            if scenario:
                seen = observations_in_scenario(log, chosen, scenario)
            else:
                seen = observations_on_graph(log, chosen, source if isinstance(source, Feedback) else None)
            _check_variety(seen)
            scores = scores_of(seen, 2 * chosen + (log.asked != log.proposed))
            hidden.update(chosen[shares * scores.hidden > 0].tolist())
            yield scores, shares

    draws = log.each_round(log.asked, lambda offer, proposed, *_: max(len(offer.chances(proposed)) - 1, 1))
    scores = mixed(parts(), draws)
    is_offered = _is_offered(log, choices)
    _check_support(log, scores, sorted(hidden), is_offered)
    if not is_offered.all():
        notes.append(f"In {_rounds(~is_offered)} the rule's action was not on offer. They count as if it had been.")
    return scores, notes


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


def _earned(log: Log, scores: DoublyRobustScores) -> Floats | None:
    """Each round's own payoff. For one that is missing, the same action's others count for more."""
    is_known = ~np.isnan(scores.earned)
    response_weight = response_weights(log.asked, is_known, ~is_known)
    known = np.nan_to_num(scores.earned)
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


def _check_support(log: DecisionLog, scores: DoublyRobustScores, hidden: list[int], is_offered: Mask) -> None:
    if scores.hidden.mean() <= MOST_HIDDEN:
        return
    remedy: str
    if np.mean(scores.hidden * is_offered) <= MOST_HIDDEN:
        remedy = Message("It was not on offer then. To leave those rounds out, set `skip_unavailable=True`.")
    elif not log.definition.explore:
        remedy = Message("The experiment left nothing to chance. Run another, and set `explore=0.05`.")
    else:
        remedy = "Nothing that could be played then sees it, by the feedback given. Give the experiment's own feedback."
    names = listing((repr(log.names.names[action]) for action in hidden), 5)
    raise InputError(
        f"The log cannot tell: in {np.count_nonzero(scores.hidden):,} of {counted(len(is_offered), 'round')}, the "
        f"rule's action ({names}) had no chance of being seen. " + remedy
    )


def _check_size(log: Log, scores: DoublyRobustScores) -> None:
    rounds = len(scores.values)
    effective = scores.effective_rounds
    lost = np.mean(scores.unknown + scores.assumed)
    if lost > MOST_LOST and isinstance(log, TableLog):
        raise InputError(
            f"The log cannot tell: about {min(lost, 1):.0%} of the rewards that bear on the rule are missing. Fill "
            "them in, with 0 where an empty cell means that nothing was earned."
        )
    if lost > MOST_LOST:
        raise InputError(
            f"The log cannot tell: about {min(lost, 1):.0%} of what it was to show of the rule is lacking, in "
            "decisions that were overruled or not answered, or readings and prices that were not reported. Tell what "
            "is missing, and play the decisions as they are given."
        )
    if effective < LEAST_ROUNDS:
        remedy: str = "Give a longer log, or a rule that plays more of what the logger did."
        if isinstance(log, DecisionLog):
            sooner = Message(", or with a larger `explore`.") if log.definition.explore else "."
            remedy = "Run the experiment for longer" + sooner
        raise InputError(
            f"The log cannot tell: for this rule, its {counted(rounds, 'round')} are worth {int(effective)}, and an "
            f"interval needs {LEAST_ROUNDS}. " + remedy
        )


def _check_variety(seen: Observations) -> None:
    is_shown = ~np.isnan(seen.payoffs)
    if (seen.lows == seen.highs).all() and np.ptp(seen.lows) == 0 and is_shown.any() and not is_shown.all():
        raise InputError(
            f"The log cannot tell: every reading is {seen.lows[0]:g}, so nothing shows how much payoffs can differ. "
            "Run the experiment for longer, or create it with bounds."
        )


def _notes(scores: DoublyRobustScores, found: Estimate) -> list[str]:
    notes = []
    if scores.unknown.any():
        notes.append(
            f"In {_weighed(scores.unknown)} the rule's payoff had no chance of being seen, or was hidden by an "
            "overruled decision or a lacking answer. The interval allows for the worst and the best payoff there."
        )
    if scores.assumed.any():
        low, high = scores.assumed_shifts.mean(axis=1)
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


def _weighed(shares: Floats) -> str:
    """A round counts by the share of the rule that is meant."""
    return counted(math.ceil(np.minimum(shares, 1).sum()), "round")


def _rounds(marked: Mask) -> str:
    return counted(int(marked.sum()), "round")
