"""All that is known before the first round, from which an estimator is chosen and made."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sidebandit.estimation.context.features import Features
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import Feedback, matrix_of
from sidebandit.model.links import Links
from sidebandit.model.problem import Bounds
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.model.window import WindowLength
from sidebandit.scenarios import Scenario
from sidebandit.scenarios.censoring import Censoring

_LEAST_SPAN = 1e-3  # of the widest: payoffs that agree on every typical outcome may differ on another


@dataclass(frozen=True)
class Setting:
    """Payoffs are gains here. The last three fields are filled in when a policy is prepared."""

    feedback: Feedback
    bounds: Bounds | None
    scenario: Scenario | None = None
    typical: Floats | None = None  # the scenario's typical rows of gains
    is_paired: bool = False  # whether a round's readings come from one row of payoffs
    covariance: Floats | None = None  # of that row, if it is known
    censorings: Sequence[Censoring] = ()  # one for each number in the outcome, where plays cut it off
    features: Features | None = None
    drift: bool = False
    window: WindowLength | None = None
    sense: Sense = MAXIMIZE  # of the rounds as they are told
    is_live: bool = False  # whether intervals and verdicts may be asked for, whatever the policy reads
    checks_noise: bool = False  # whether a stated noise is tested against the readings
    reads_averages: bool = False  # whether the policy must have each action's own average

    @property
    def links(self) -> Links:
        return matrix_of(self.feedback).links

    @property
    def size(self) -> int:
        """How many actions there are."""
        return len(self.feedback)

    @cached_property
    def spans(self) -> Floats | None:
        """Per action, how far apart its readings can lie, if that is known beforehand."""
        return None if self.typical is None else self.spans_of(self.typical)

    def spans_of(self, columns: Floats) -> Floats:
        """The range of each column of typical values, which is never 0."""
        return np.asarray(np.maximum(np.ptp(columns, axis=0), self._least_span / self.size))

    @cached_property
    def _least_span(self) -> float:
        return 0.0 if self.typical is None else _LEAST_SPAN * (float(np.ptp(self.typical)) or 1.0)
