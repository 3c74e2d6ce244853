"""What a simulation returns."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from sidebandit.errors import unknown
from sidebandit.model.actions import Name
from sidebandit.model.arrays import Floats, Integers
from sidebandit.model.problem import Problem, known_means
from sidebandit.model.sense import MAXIMIZE, Sense
from sidebandit.notebook import html_table
from sidebandit.words import rounded

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

    from sidebandit.estimation.intervals import Estimates


@dataclass(frozen=True)
class PolicyResult:
    """One policy's runs, a row each. Regret is Σ N_i d_i: it counts the gaps, not the luck of the payoffs.

    Attributes:
        curve: The regret so far at each of `Results.rounds`.
        plays: The plays of each action.
    """

    curve: Floats
    plays: Integers

    @property
    def regret(self) -> Floats:
        """Each run's final regret."""
        return self.curve[:, -1]

    @property
    def regret_mean(self) -> float:
        """The mean of `regret` over the runs."""
        return float(self.regret.mean())

    @property
    def regret_se(self) -> float:
        """The standard error of `regret_mean`; NaN after a single run."""
        runs = len(self.regret)
        return float(self.regret.std(ddof=1) / math.sqrt(runs)) if runs > 1 else math.nan


class Reference(NamedTuple):
    """What the runs were played against."""

    problem: Problem  # of gains; for a replay, the Gaussian one with the judged actions' means and noise
    estimates: Estimates | None = None  # from a replay's history
    sense: Sense = MAXIMIZE
    drawn_means: Floats | None = None  # a row per run, where each has a problem of its own
    hindsight: Floats | None = None  # from a replay in order: each action's mean payoff or cost; NaN if it is left out
    cut_off: dict[str, float] | None = None  # from a cap's replay in order: the share of jobs, by label
    are_means_moved: bool = False  # by a replay's environment, so that the history's best is not each round's

    @property
    def best(self) -> int:
        if self.hindsight is not None:
            return int(np.nanargmax(self.sense.convert(self.hindsight)))
        return self.estimates.best if self.estimates else int(known_means(self.problem).argmax())


class Results(Mapping[str, PolicyResult]):
    """A `PolicyResult` for each policy's label.

    Attributes:
        actions: The names.
        means: Each action's mean; NaN where a cut-off history cannot judge it, or where it differs from run to run
            or moves.
        best: The name of the action with the best mean; None where the means differ from run to run, or move.
        rounds: The rounds at which the curves were noted.
        seed: The seed of the runs.
    """

    def __init__(
        self,
        by_label: dict[str, PolicyResult],
        actions: tuple[Name, ...],
        rounds: Integers,
        seed: int,
        reference: Reference,
    ) -> None:
        self._by_label = by_label
        self._reference = reference
        self.actions = actions
        self.rounds = rounds
        self.seed = seed
        self.best: Name | None = None
        self.means = np.full(len(actions), np.nan)
        if reference.hindsight is not None:
            self.means = reference.hindsight
            self.best = actions[reference.best]
        elif reference.problem.means is not None:
            self.means = reference.estimates.means if reference.estimates else reference.problem.means.copy()
            self.best = actions[reference.best]

    @property
    def drawn_means(self) -> Floats | None:
        """With a `FreshProblem`, the means of each run, a row each; otherwise None."""
        return self._reference.drawn_means

    @property
    def mean_payoffs(self) -> dict[str, float]:
        """What each policy earned a round, on average (or paid, for costs); NaN where the means differ or move."""
        is_known = self.best is not None and not self._reference.are_means_moved
        best = float(self.means[self._reference.best]) if is_known else math.nan
        sign = self._reference.sense.sign
        horizon = int(self.rounds[-1])
        return {label: best - sign * result.regret_mean / horizon for label, result in self.items()}

    def __getitem__(self, label: str) -> PolicyResult:
        return self._by_label[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self._by_label)

    def __len__(self) -> int:
        return len(self._by_label)

    def __repr__(self) -> str:
        means = ", ".join(f"{label} {result.regret_mean:.4g}" for label, result in self.items())
        return f"<Results: mean regret after {self.rounds[-1]:,} rounds: {means}>"

    def _repr_html_(self) -> str:
        rows = ([label, rounded(each.regret_mean), rounded(each.regret_se, 2)] for label, each in self.items())
        return html_table(["Policy", f"Mean regret after {self.rounds[-1]:,} rounds", "Standard error"], rows)

    def to_frame(self, what: str = "regret") -> pd.DataFrame:
        """The results as a tidy table.

        Args:
            what: "regret", "curve", "plays" or "means".

        Returns:
            The columns `policy` and `run`, and then `regret`; `round` and `regret`; or `action` and `plays`. For
            "means" it has a row per action instead, with `mean` and, from a replay, `se`, `low` and `high` (95%).
        """
        import pandas as pd

        layouts: dict[str, tuple[dict[str, object], str]] = {
            "regret": ({}, "regret"),
            "curve": ({"round": self.rounds}, "regret"),
            "plays": ({"action": self.actions}, "plays"),
        }
        if what == "means":
            found = self._reference.estimates
            spread = {"se": found.errors, "low": found.low, "high": found.high} if found else {}
            return pd.DataFrame({"mean": self.means, **spread}, pd.Index(self.actions, dtype=object, name="action"))
        if what not in layouts:
            raise unknown("table", what, [*layouts, "means"])
        values = np.array([getattr(result, what) for result in self.values()])
        inner, column = layouts[what]
        levels = {"policy": list(self), "run": range(values.shape[1]), **inner}
        index = pd.MultiIndex.from_product(list(levels.values()), names=list(levels))
        return pd.DataFrame({column: values.ravel()}, index).reset_index()

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the mean regret over time, with 95% bands for the mean.

        Args:
            ax: The axes to draw on; by default, new ones.

        Returns:
            The axes.
        """
        from sidebandit.figures import plot_regret

        return plot_regret(self.rounds, {label: result.curve for label, result in self.items()}, ax=ax)


def reference_of(results: Results) -> Reference:
    return results._reference
