"""What plays show in an environment. A block costs a few draws per link, however long it is."""

import math

from numpy.random import Generator

from sidebandit.estimation.evidence import note_missed
from sidebandit.estimation.recorder import Recorder
from sidebandit.estimation.view import View, look_gain, open_round
from sidebandit.jit import kernel
from sidebandit.simulation.custom.truth import Truth
from sidebandit.simulation.environments import draw_scatter


@kernel
def answer(truth: Truth, view: View, recorder: Recorder, action: int, plays: int, rng: Generator) -> None:
    """Add to the evidence what these plays of one action show, and move the clock.

    Some are played singly: first looks, which a learner counts one by one; the first few readings where the noise
    is learnt, for their extremes; and the last, for a policy that reads it.
    """
    singles = recorder.singles
    while plays > 0:
        is_look = view.evidence.unread[0] > 0 and look_gain(view, action, view.evidence.counts) > 0
        together = 1 if is_look or singles > 0 else max(1, plays - int(view.keeps_last_round))
        view.looks[action] += is_look
        view.clock[0] += together
        view.evidence.plays[action] += together
        open_round(view, action)
        for link in range(truth.links.starts[action], truth.links.starts[action + 1]):
            _answer_link(truth, view, recorder, link, together, rng)
        plays, singles = plays - together, singles - 1


@kernel
def _answer_link(truth: Truth, view: View, recorder: Recorder, link: int, plays: int, rng: Generator) -> None:
    seen, is_own = truth.links.seen[link], len(truth.readings) > 0
    weight = 1.0 if recorder.averages.residuals.is_learnt else truth.links.weights[link]  # as the view has it
    is_absent = len(truth.graphs.present) > 0 and not truth.graphs.present[link]
    readings = _successes(plays, truth.delivery[link], rng)
    if is_absent or (is_own and math.isnan(truth.readings[seen])):
        readings = 0
    if readings < plays and not truth.graphs.is_shown:  # the audit goes by the view's links, which would be others
        note_missed(view.evidence.delivery, link, plays - readings)
    if readings == 0:
        return
    if truth.is_bernoulli:
        _absorb_coins(recorder, seen, weight, readings, _successes(readings, truth.means[seen], rng))
        return
    if readings > 1:
        draw_scatter(recorder, seen, truth.sigma[link], weight, readings, rng)
    error = truth.sigma[link] * (1 / math.sqrt(readings))
    mean = truth.readings[seen] if is_own else truth.means[seen] + error * rng.standard_normal()
    recorder.add_reading(recorder, seen, mean, readings * weight)


@kernel
def _absorb_coins(recorder: Recorder, seen: int, weight: float, readings: int, ones: int) -> None:
    """The ones and the zeros are two groups with no scatter inside, which gives their sum of squares exactly."""
    for value in range(2):
        if (group := ones if value else readings - ones) > 0:
            recorder.add_reading(recorder, seen, float(value), group * weight)
            recorder.add_scatter(recorder, seen, 0.0, group - 1)


@kernel
def _successes(trials: int, chance: float, rng: Generator) -> int:
    if not 0 < chance < 1:
        return trials if chance > 0 else 0
    return int(rng.random() < chance) if trials == 1 else rng.binomial(trials, chance)
