"""The most by which each action may be better than the best so far, before and after the pending answers."""

from typing import NamedTuple

import numpy as np

from sidebandit.estimation.intervals import Estimates
from sidebandit.estimation.pending import loss_rate, pending_shares, readings_from
from sidebandit.learning.state import State
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.round import Contexts

_REACH = 3.0  # stated standard deviations, by which pending readings may lie from their mean though none has yet


class Advantages(NamedTuple):
    """Per action; 0 or less for the best, and for one that is retired."""

    answered: Floats  # by the answers so far
    overall: Floats  # whatever the pending ones show


def advantages_of(state: State, in_gains: Estimates, confidence: float, context: Contexts | None) -> Advantages:
    candidates = ~state.retired
    answered = state.estimator.advantages(in_gains, candidates, confidence, 0.0)
    if state.late or not state.view.pending.any():  # with a window, the verdict rests on matured decisions
        return Advantages(answered, answered)
    swings = _swings(state, in_gains, context)
    return Advantages(answered, state.estimator.advantages(in_gains, candidates, confidence, swings))


def _swings(state: State, in_gains: Estimates, context: Contexts | None) -> Floats:
    """The most that the pending answers could take off each action's gap."""
    view = state.view
    best = in_gains.best
    if best < 0:
        return np.zeros(len(view.pending))
    # A scenario's estimates use all that an outcome shows, even under a blind policy.
    links = matrix_of(state.definition.feedback).links if state.definition.scenario else view.links
    answered = readings_from(links, view.evidence.plays)
    rate = loss_rate(state.backlog, view.pending)
    behind = state.estimator.readings_behind(answered, context)
    own_share, best_share = pending_shares(readings_from(links, view.pending), answered, behind, best, rate)
    typical = state.definition.setting.typical
    if typical is None:
        low, high = _range_of_readings(state, in_gains.means)
        swings = own_share * (high - in_gains.means) + best_share * (in_gains.means[best] - low[best])
    else:  # one outcome decides both payoffs
        widest_lead = (typical - typical[:, [best]]).max(axis=0)
        swings = np.maximum(own_share, best_share) * (widest_lead + in_gains.gaps)
    swings[best] = 0.0
    return np.asarray(np.nan_to_num(swings).clip(0.0))  # an action without a mean has no interval to widen


def _range_of_readings(state: State, means: Floats) -> tuple[Floats, Floats]:
    """Per action. Any action may bring what another has brought, such as a first purchase."""
    view = state.view
    known = np.array([*state.backlog.extent, *state.estimator.averages.residuals.extent, view.low, view.high, *means])
    known = known[np.isfinite(known)]
    reach = 0.0 if state.definition.feedback.learns_noise else _REACH * view.links.noise
    return np.minimum(known.min(), means - reach), np.maximum(known.max(), means + reach)
