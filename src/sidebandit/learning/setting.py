"""All that a policy is told before its first round."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from sidebandit.estimation.evidence import no_evidence
from sidebandit.estimation.noise import blank_noise
from sidebandit.estimation.pairs import Pairs, blank_pairs, nesting, no_pairs
from sidebandit.estimation.view import View, first_view
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.problem import Bounds, missing_bounds
from sidebandit.policies.contract import Policy
from sidebandit.scenarios import Scenario

_LEAST_SPAN = 1e-3  # of the widest: payoffs that agree on every typical outcome may differ on another
_USUAL_DEVIATION = 0.1  # of the bounds' width, for a difference about which nothing else is known


class Prepared(NamedTuple):
    policy: Policy
    feedback: Feedback  # the part that the policy uses
    view_for: Callable[[int | None], View]  # a first view, for this horizon


@dataclass(frozen=True)
class Setting:
    feedback: Feedback
    bounds: Bounds | None
    scenario: Scenario | None = None
    is_paired: bool = False  # whether a round's readings come from one row of payoffs
    covariance: Floats | None = None  # of that row, if it is known

    def prepare(self, policy: Policy, always_pair: bool = False) -> Prepared:
        """Refuses a policy that cannot run here."""
        if policy.needs_bounds and self.bounds is None:
            raise missing_bounds(f"The policy {policy.name!r}")
        feedback = self.feedback if policy.uses_side_observations else self.feedback.blind()
        pairs = self._pairs if policy.uses_side_observations and (always_pair or policy._uses_pairs) else _NO_PAIRS
        links, learns = matrix_of(feedback).links, feedback.learns_noise
        spans = None if self._typical is None else self._spans(self._typical)

        def view_for(horizon: int | None) -> View:
            spread = blank_noise(len(feedback), spans, self.bounds) if learns else None
            evidence = no_evidence(links, spread, blank_pairs(pairs, learns))
            return first_view(links, evidence, horizon, self.bounds)

        return Prepared(policy._in_scenario(self.scenario), feedback, view_for)

    @cached_property
    def _typical(self) -> Floats | None:
        return self.scenario._typical_payoffs if self.scenario else None

    @cached_property
    def _pairs(self) -> Pairs:
        if not self.is_paired or (nested := nesting(matrix_of(self.feedback).links)) is None:
            return _NO_PAIRS
        order, depth = nested
        guess, widths = np.zeros(len(order)), np.zeros((len(order),) * 2)
        if self._typical is not None:
            ranked = self._typical[:, order]
            guess[1:] = np.diff(ranked.mean(axis=0))
        if self.covariance is not None:
            covariance = self.covariance[np.ix_(order, order)]
            variances = covariance.diagonal()
            widths[:] = np.sqrt(np.maximum(0.0, np.add.outer(variances, variances) - 2 * covariance))
            np.fill_diagonal(widths, np.sqrt(variances))
        elif self._typical is not None:
            for rank in range(len(order)):
                differences = ranked[:, :rank] - ranked[:, [rank]]
                widths[rank, :rank], widths[:rank, rank] = self._spans(differences), differences.std(axis=0)
            np.fill_diagonal(widths, self._spans(ranked))
        elif self.bounds:
            widths[:] = (self.bounds[1] - self.bounds[0]) * np.where(np.tri(len(order)), 1.0, _USUAL_DEVIATION)
        concave = bool(self.scenario and self.scenario.concave)
        return _NO_PAIRS._replace(concave=concave, order=order, depth=depth, guess=guess, widths=widths)

    @cached_property
    def _least_span(self) -> float:
        return _LEAST_SPAN * (float(np.ptp(self._typical)) or 1.0) if self._typical is not None else 0.0

    def _spans(self, columns: Floats) -> Floats:
        return np.asarray(np.maximum(np.ptp(columns, axis=0), self._least_span / len(self.feedback)))


_NO_PAIRS = no_pairs()
