"""A scenario together with the distribution of its outcomes."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import InputError, shown
from sidebandit.model.arrays import Floats, as_floats
from sidebandit.model.feedback import with_noise
from sidebandit.model.problem import Bounds, Problem
from sidebandit.scenarios.scenario import Scenario, checked_outcomes, feedback_in

QUANTILES = 10_000  # that stand for a distribution
MOST_PAYOFFS = 50_000_000  # outcomes times levels


class ScenarioProblem(Problem):
    """A scenario with the distribution of its outcomes, for `simulate` and `identify`. Each round draws one outcome.

    As a `Problem`, it has each level's mean payoff, and that payoff's standard deviation as its noise.

    Args:
        scenario: With its levels.
        outcomes: A list of outcomes to draw from; or a SciPy distribution, which is taken at 10,000 evenly spaced
            quantiles.
        chances: For a list, a weight for each outcome; by default they are equal.

    Attributes:
        scenario: As given.
        outcomes: The distinct outcomes.
        chances: The probability of each.

    >>> from sidebandit.scenarios import Stock
    >>> ScenarioProblem(Stock([2, 4], price=1, cost=0.5), [2, 4], chances=[0.25, 0.75]).means.tolist()
    [1.0, 1.5]
    """

    def __init__(self, scenario: Scenario, outcomes: Any, chances: ArrayLike | None = None) -> None:
        if not isinstance(scenario, Scenario):
            raise InputError(f"Expected a scenario, not {type(scenario).__name__}. Give one of sidebandit.scenarios.")
        if hasattr(outcomes, "ppf"):
            if chances is not None:
                raise InputError("A distribution has its own chances. Leave them out, or list the outcomes.")
            outcomes = _quantiles(outcomes)
        listed = _finite_outcomes(scenario, outcomes)
        self.scenario = scenario
        self.outcomes, rows = np.unique(listed, axis=0, return_inverse=True)
        totals = np.bincount(rows.ravel(), _weights(chances, len(listed)))
        self.outcomes = self.outcomes[totals > 0]
        self.chances = totals[totals > 0] / totals.sum()

        check_size(len(self.outcomes), scenario)
        table = scenario.payoffs(self.outcomes)
        bounds = payoff_range(table)
        noise = np.linalg.norm(weighted_deviations(table, self.chances), axis=0)
        super().__init__((self.chances @ table).clip(*bounds), with_noise(feedback_in(scenario), noise), bounds)


def payoff_range(payoffs: Floats) -> Bounds:
    low = float(payoffs.min())
    high = float(payoffs.max())
    return (low, high) if low < high else (low, low + max(1.0, abs(low)))


def weighted_deviations(table: Floats, chances: Floats) -> Floats:
    """D such that DᵀD is the covariance of a row. A constant column gets exactly 0."""
    deviations = (table - chances @ table) * (np.ptp(table, axis=0) > 0)
    return np.asarray(deviations * np.sqrt(chances)[:, None])


def check_size(outcomes: int, scenario: Scenario) -> None:
    count = outcomes * len(scenario.levels)
    if count > MOST_PAYOFFS:
        raise InputError(
            f"Rounds times levels come to {count:,}; the limit is {MOST_PAYOFFS:,}. Use fewer levels, or fewer rows."
        )


def _quantiles(distribution: Any) -> Any:
    try:
        return distribution.ppf((np.arange(QUANTILES) + 0.5) / QUANTILES)
    except (TypeError, ValueError):
        raise InputError(
            f"outcomes is {shown(distribution)}. Give it one value for each parameter, as in scipy.stats.poisson(20)."
        ) from None


def _finite_outcomes(scenario: Scenario, outcomes: ArrayLike) -> Floats:
    listed = checked_outcomes(scenario, outcomes)
    if not len(listed) or np.isinf(listed).any():
        raise InputError("Give at least one outcome, and all in full. For outcomes that were cut off, use replay.")
    return listed


def _weights(chances: ArrayLike | None, count: int) -> Floats:
    weights = np.ones(count) if chances is None else as_floats(chances, "chances")
    if weights.shape != (count,) or not (weights >= 0).all() or not 0 < weights.sum() < np.inf:
        raise InputError(f"chances is {shown(chances)}. Give a number of 0 or more for each of {count:,} outcomes.")
    return weights
