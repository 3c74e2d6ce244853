"""A linear program over the ways to spend T plays, which takes new rows and keeps its basis."""

import numpy as np

from sidebandit.errors import SolverError
from sidebandit.model.arrays import Floats
from sidebandit.model.feedback import matrix_of
from sidebandit.model.problem import Problem
from sidebandit.solvers.covering import middle_scale
from sidebandit.solvers.program import Columns, load_program, run


class AllocationProgram:
    """Minimise ⟨c, d⟩ over c ≥ 0 with Σ c_i = T and ⟨c, d⟩ ≤ B.

    The best action takes whatever plays are left, and is no unknown: beside its T plays, the others' would
    be lost in the solver's tolerances.
    """

    def __init__(self, problem: Problem, horizon: int, budget: float) -> None:
        gaps = problem.gaps
        noise = matrix_of(problem.feedback).links.noise
        self._horizon = horizon
        self._best = int(gaps.argmin())
        self._unit = middle_scale(np.minimum(horizon, (noise / np.maximum(gaps, budget / horizon))[gaps > 0] ** 2))
        most = np.full(len(gaps), np.inf)
        empty = np.zeros(0, np.int64)
        most[self._best] = 0.0
        no_rows = Columns(np.zeros(len(gaps) + 1, np.int64), empty, np.zeros(0))
        self._solver = load_program(gaps / middle_scale(gaps), no_rows, np.zeros(0), most, presolve="off")
        self.require(np.array([np.arange(len(gaps)) == self._best, -gaps]), np.array([0.0, -budget]))

    def require(self, rows: Floats, least: Floats) -> None:
        """Add the constraints rows · c ≥ least."""
        best = rows[:, self._best]
        values = (rows - best[:, None]) * self._unit
        least = least - self._horizon * best
        scales = np.abs(values).max(axis=1)
        scales = np.where(scales > 0, scales, np.where(least > 0, least, 1.0))
        count, size = values.shape
        status = self._solver.addRows(
            count,
            np.minimum(least / scales, 1e19),  # HiGHS refuses more, and infeasible stays infeasible
            np.full(count, np.inf),
            values.size,
            np.arange(count, dtype=np.int32) * size,
            np.tile(np.arange(size, dtype=np.int32), count),
            (values / scales[:, None]).ravel(),
        )
        if status.name == "kError":
            raise SolverError("HiGHS refused a cut: its numbers span too many orders of magnitude.")

    def solve(self) -> Floats | None:
        """The best plays, or None if no plays meet the constraints."""
        if run(self._solver, "Infeasible") == "Infeasible":
            return None
        plays: Floats = np.maximum(0.0, self._solver.getSolution().col_value) * self._unit
        plays[self._best] = max(0.0, self._horizon - plays.sum())
        return plays
