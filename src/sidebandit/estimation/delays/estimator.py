"""The estimator for successes that come late. It wraps the usual one, which gets each round once it has matured.

The means, and all that a policy reads, also count the open decisions in part, by the delays that were learnt. The
intervals and the verdict rest on no model of the delays.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sidebandit.errors import listing
from sidebandit.estimation.context.features import PastContexts, Value
from sidebandit.estimation.contract import Arrays, Estimator, copy_into
from sidebandit.estimation.delays.queue import Context
from sidebandit.estimation.delays.window import Exposure, Window
from sidebandit.estimation.evidence import blank_evidence
from sidebandit.estimation.information import independent_posterior
from sidebandit.estimation.intervals import Coverage, Estimates, best_of
from sidebandit.estimation.setting import Setting
from sidebandit.messages import Message
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.round import Contexts, Round

_REFRESHES = 32  # of the exposure, in a window
_BORROWED = 5.0  # successes' worth of weight, in one context, for an action's open decisions in all
_ALIKE = 3.0  # successes' worth of weight for the other actions' amounts
_TOWARDS = 2 / 3  # of the way to the leader's mean, where a policy takes a rival's variance
_MOVED = 2.5  # standard errors by which, with drift, the open decisions may differ from the matured ones
_OVERDUE = 0.05  # the share of successes beyond which the window is too short
_FEWEST_OVERDUE = 5
_STRAGGLERS = 6.0  # windows' worth of overdue successes that may be still to come, at their share so far
_GUESSED_WINDOWS = 8  # a guess shifts a success by up to a window, which looks like a move until so many have passed


class Merged(NamedTuple):
    """Per action, in amounts as they are told."""

    means: Floats
    variances: Floats
    counts: Floats


class LateSuccesses(Estimator):
    """`State` hands decisions and successes to `window`, and the rounds that mature there to this.

    Attributes:
        context: The features' values that the next prediction or estimate is for.
    """

    def __init__(self, inner: Estimator, counts_young: bool) -> None:
        super().__init__(inner.setting, inner.averages)
        self.inner = inner
        self.window = Window(inner.setting)
        self.context: Context = ()
        self.recorder = inner.recorder
        self.is_stationary = inner.is_stationary  # type: ignore[misc]
        self._counts_young = counts_young
        self.evidence = inner.evidence
        self.posterior = inner.posterior
        if counts_young:
            self.evidence = blank_evidence(self.averages)
            self.evidence.unread[0] = 0  # an action without readings is taken to be like the others
            self.posterior = independent_posterior(inner.is_stationary)
        size = self.setting.size
        bins = len(self.window.laws.edges) - 1 if self.setting.features else 0
        self._exposure = Exposure._make([*np.zeros((3, size)), np.zeros((size, bins)), np.zeros(1)])
        self._amounts = np.zeros(size)  # of the open decisions, as of `_exposure`
        self._exposed_at = np.zeros(2)  # the time, and the decisions and successes so far

    @staticmethod
    def applies(setting: Setting) -> bool:
        return setting.window is not None

    @property
    def size(self) -> int:
        return self.inner.size

    def tick(self) -> None:
        self.inner.tick()

    def follow(self, round_: Round, times: int) -> None:
        self.inner.follow(round_, times)

    def carry_over(self, old: "LateSuccesses") -> None:
        self.inner.carry_over(old.inner)
        self.window.carry_over(old.window)

    # What a policy reads

    @property
    def is_always_current(self) -> bool:
        return False

    def refresh(self) -> None:
        self.inner.refresh()
        for array in self._own_arrays().values():
            array[...] = 0.0

    def predict(self, context: Contexts | None) -> None:
        self.inner.predict(context)
        if not self._counts_young:
            self.evidence = self.inner.evidence
            self.posterior = self.inner.posterior
            return
        self._update_exposure()
        merged = self._merged(self._exposure, self._amounts, context, is_for_policy=True)
        evidence = self.evidence
        evidence.estimates[:] = self.setting.sense.sign * merged.means
        evidence.errors[:] = np.sqrt(merged.variances)
        evidence.counts[:] = merged.counts
        evidence.noise[:] = np.sqrt(merged.variances * merged.counts)
        self.posterior.lifetime[:] = self.inner.posterior.lifetime

    # What a user reads

    def estimates(self, context: Contexts | None, candidates: Mask, coverage: Coverage) -> Estimates:
        sign = self.setting.sense.sign
        totals = self.window.totals
        exposure = self.window.exposure()
        self.inner.predict(context)
        merged = self._merged(exposure, totals.open_amounts, context, is_for_policy=False)
        is_read = (self.inner.evidence.counts > 0) | (totals.amounts > 0)
        means = np.where(is_read, sign * merged.means, np.nan)
        matured = self.inner.estimates(context, candidates, coverage)
        means = np.where(np.isnan(matured.means) | (exposure.at_most > 0), means, matured.means)
        best = best_of(means, candidates)
        if best != matured.best:
            matured = self.inner.estimates(context, np.arange(len(means)) == best, coverage)
        falls, rises = self._leeway(matured.means, means, exposure, context)
        others = np.arange(len(means)) != best
        gaps = means[best] - means if best >= 0 else matured.gaps
        return Estimates(
            best=best,
            means=means,
            errors=np.where(exposure.at_most > 0, np.where(is_read, np.sqrt(merged.variances), np.inf), matured.errors),
            low=np.fmin(matured.low - falls, means),
            high=np.fmax(matured.high + rises, means),
            gaps=gaps,
            gap_low=np.where(others, np.fmin(matured.gap_low - falls[best] - rises, gaps), 0.0),
            gap_high=np.where(others, np.fmax(matured.gap_high + rises[best] + falls, gaps), 0.0),
        )

    def advantages(self, found: Estimates, candidates: Mask, confidence: float, shifts: Floats | float) -> Floats:
        """By the inner estimator's own rule, which may be tighter, if the matured decisions agree on the best."""
        if self.is_stationary:
            matured = self.inner.estimates(None, candidates, Coverage(1 - confidence, is_anytime=True))
            if matured.best == found.best >= 0:
                falls, rises = self._leeway(matured.means, found.means, self.window.exposure(), None)
                leeway = np.where(np.arange(len(rises)) == found.best, 0.0, falls[found.best] + rises)
                return self.inner.advantages(matured, candidates, confidence, shifts + leeway)
        return super().advantages(found, candidates, confidence, shifts)

    def check_context(self, values: list[Value], candidates: Mask) -> tuple[str, ...]:
        self.context = tuple(values)
        if self.window.open.first == 1 and not self.averages.counts.any():
            return ()  # the inner estimator knows no context yet, and bounds nothing
        return self.inner.check_context(values, candidates)

    def past_contexts(self) -> PastContexts:
        return self.inner.past_contexts()

    def notes(self, candidates: Mask) -> list[str]:
        notes = self.inner.notes(candidates) if self.has_moved() == self.inner.has_moved() else []
        if self.window.open.first == 1 < self.window.open.end:
            notes.append(
                "No decision's window has passed yet. The means allow for the successes still to come, by the delays "
                "seen so far; the intervals and the verdict wait for whole windows."
            )
        if self.has_moved() and self.window.totals.guesses.any():
            notes.append(
                Message("Successes that come long after the `window` also look like a move. Check its length.")
            )
        totals = self.window.totals
        overdue = np.flatnonzero(self._are_overdue() & candidates)
        if len(overdue):
            shares = totals.overdue[overdue] / (totals.overdue + totals.timely)[overdue]
            named = (
                f"{self.setting.feedback.actions[j]} ({each:.0%})" for j, each in zip(overdue, shares, strict=True)
            )
            note = Message(
                "Many successes came after their window had passed: {named}. They count, but those still to come are "
                "missing from the means. Start again with a longer `window`.",
                named=listing(named, 6),
            )
            notes.append(note)
        return notes

    def rounds_since_move(self) -> int | None:
        rounds = self.inner.rounds_since_move() if self._is_in_order() else None
        return None if rounds is None else rounds + self.window.open.end - self.window.open.first

    def has_moved(self) -> bool:
        return self._is_in_order() and self.inner.has_moved()

    # Storage

    def arrays(self) -> Arrays:
        return self.inner.arrays() | self._own_arrays()

    def restore(self, arrays: Mapping[str, Any]) -> None:
        self.inner.restore(arrays)
        copy_into(self._own_arrays(), arrays)

    def model_arrays(self) -> Arrays:
        return self.inner.model_arrays() | self.window.arrays()

    def restore_model(self, arrays: Mapping[str, Any]) -> None:
        self.inner.restore_model(arrays)
        self.window.restore(arrays)

    def _own_arrays(self) -> Arrays:
        exposure = self._exposure
        return {
            "young.readings": exposure.readings,
            "young.error": exposure.error,
            "young.at_most": exposure.at_most,
            "young.arrived": exposure.arrived,
            "young.prior": exposure.prior,
            "young.amounts": self._amounts,
            "young.at": self._exposed_at,
        }

    def _update_exposure(self) -> None:
        """It costs a pass over the open decisions, so it waits until a share of them has changed."""
        window = self.window
        events = window.open.end + window.totals.timely.sum()
        has_aged = window.now - self._exposed_at[0] >= window.length / _REFRESHES
        if has_aged or events - self._exposed_at[1] >= (window.open.end - window.open.first) / _REFRESHES:
            for kept, fresh in zip(self._exposure, window.exposure(), strict=True):
                if kept.size:
                    kept[...] = fresh
            self._amounts[:] = window.totals.open_amounts
            self._exposed_at[:] = window.now, events

    def _merged(self, exposure: Exposure, amounts: Floats, context: Contexts | None, is_for_policy: bool) -> Merged:
        """The matured readings, the open decisions, and for a policy one success at the rate of all actions."""
        prior = exposure.prior[0] if is_for_policy else 1.0
        inner = self.inner.evidence
        totals = self.window.totals
        sizes, reaches, usual = self._sizes()
        pooled = usual / exposure.prior[0]
        readings = exposure.readings
        error = exposure.error
        if context is not None:
            # The open decisions in other contexts stand in only until some have matured here.
            kept = ((_BORROWED * exposure.prior[0] - inner.counts) / (1 + readings)).clip(0.0, 1.0)
            here, _, successes, _ = self.window.in_context(self.context, exposure.arrived)
            amounts = kept * amounts + (1 - kept) * successes * sizes
            readings = kept * readings + (1 - kept) * here
            error = error * readings / (1 + exposure.readings)
        counts = inner.counts
        matured = np.where(counts > 0, self.setting.sense.sign * inner.estimates, 0.0)
        if self.setting.drift:
            counts = _discounted(counts, matured, amounts, readings, error, reaches, pooled)
        young = readings + prior
        total = counts + young
        means = (counts * matured + amounts + prior * pooled) / total
        means = np.minimum(means, np.maximum(matured, max(usual, totals.largest.max())))
        noise = np.maximum(means, pooled / total) * np.maximum(reaches - means, reaches / np.sqrt(total))
        if is_for_policy:  # a mean that bad luck has made low must not look the surer for it
            towards = np.minimum(means + _TOWARDS * (means.max() - means), reaches / 2)
            is_gain = not self.setting.sense.minimize
            noise = np.maximum(noise, is_gain * towards * (reaches - towards))
        if (matured > 0).any():  # until then, the inner estimator's noise has no scale
            noise = (counts * inner.noise**2 + young * noise) / total
        return Merged(means, noise / total + (means * error / total) ** 2, total)

    def _sizes(self) -> tuple[Floats, Floats, float]:
        """Per action, a success's mean amount, and its mean square over that; and the mean amount of all."""
        totals = self.window.totals
        successes = totals.timely + totals.overdue
        count = successes.sum()
        if not count:
            usual = float(np.fmax.reduce(np.abs(self.averages.estimates), initial=0.0)) or 1.0
            return np.full(len(successes), usual), np.full(len(successes), usual), usual
        usual = totals.amounts.sum() / count
        amounts = totals.amounts + _ALIKE * usual
        squares = totals.squares + _ALIKE * totals.squares.sum() / count
        return amounts / (successes + _ALIKE), squares / amounts, float(usual)

    def _leeway(self, matured: Floats, means: Floats, exposure: Exposure, context: Contexts | None) -> Floats:
        """How far each gain may lie below and above the matured decisions' interval.

        Whichever decisions the guessed successes belong to, the matured ones have at most all successes so far, and
        all decisions together have at least those.
        """
        totals = self.window.totals
        sign = self.setting.sense.sign
        told = sign * np.nan_to_num(matured)
        counts = self.averages.counts
        leeway = _between(told, counts, totals.open_amounts, totals.open_guessed, exposure.at_most)
        if context is not None:
            _, at_most, successes, guessed = self.window.in_context(self.context, exposure.arrived)
            sizes = self._sizes()[0]
            average = sign * np.nan_to_num(self.averages.estimates)
            leeway = _between(average, counts, totals.open_amounts, totals.open_guessed, exposure.at_most)
            here = _between(told, self.inner.evidence.counts, successes * sizes, guessed * sizes, at_most)
            leeway = np.maximum(leeway, here)
        leeway *= totals.guesses > 0
        recent = np.maximum(exposure.at_most / counts.clip(1.0), exposure.at_most.sum() / max(1.0, counts.sum()))
        overdue = totals.overdue / (totals.overdue + totals.timely).clip(1.0)
        leeway[1] += told.clip(0.0) * overdue * _STRAGGLERS * recent.clip(max=1.0)
        leeway = leeway[::sign]
        if self.setting.drift:  # the matured decisions are a window old
            change = np.nan_to_num(means - matured)
            leeway = np.maximum(leeway, [-change, change])
        return leeway

    def _are_overdue(self) -> Mask:
        totals = self.window.totals
        return totals.overdue >= np.maximum(_FEWEST_OVERDUE, _OVERDUE * (totals.overdue + totals.timely))

    def _is_in_order(self) -> bool:
        """Whether the matured successes stand near enough to their own decisions to test for a move."""
        window = self.window
        is_early = window.open.first < _GUESSED_WINDOWS * (window.open.end - window.open.first)
        return not (is_early and (window.totals.guesses.any() or self._are_overdue().any()))


def _between(means: Floats, counts: Floats, amounts: Floats, guessed: Floats, young: Floats) -> Floats:
    """How far below and above the mean of so many matured readings the true one may lie, beyond their noise."""
    below = (young * means - amounts) / (counts + young).clip(1.0)
    return np.array([below.clip(0.0), guessed / counts.clip(1.0)])


def _discounted(
    counts: Floats, matured: Floats, amounts: Floats, readings: Floats, error: Floats, reaches: Floats, pooled: float
) -> Floats:
    """What the matured readings are still worth, where the open decisions show that the mean has moved since."""
    some = readings.clip(1.0)
    young = amounts / some
    noise = np.maximum(np.maximum(matured, young), pooled) * reaches
    luck = noise / some + noise / counts.clip(1.0) + (young * error / some) ** 2
    moved = ((young - matured) ** 2 - _MOVED**2 * luck).clip(0.0)
    return np.asarray(counts / (1 + counts * moved / noise))
