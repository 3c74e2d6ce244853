"""Adds the figures, and the lower bounds beside them, to the account of a simulation or a replay."""

from functools import partial

import numpy as np
from numpy.typing import ArrayLike

from sidebandit import figures
from sidebandit.errors import SolverError
from sidebandit.report import charts
from sidebandit.report.account import FEEDBACK, MEANS, PLAYS, REGRET, Account, Chart
from sidebandit.scenarios.problem import ScenarioProblem
from sidebandit.simulation.results import Results, reference_of
from sidebandit.theory.analysis import Analysis, lower_bounds
from sidebandit.words import rounded

_SECONDS = 9.0


def illustrated(account: Account, results: Results, is_sure: bool = True) -> Account:
    try:
        found = lower_bounds(reference_of(results).problem, int(results.rounds[-1]), None, _SECONDS)
        floors, promises = _floors(found, results)
        demand = charts.required_plays(found)
    except SolverError as error:
        floors = {}
        promises = [f"The lower bounds are left out: {error}"]
        demand = None
    if demand:
        needed = np.zeros(len(results.actions))
        needed[~np.isnan(results.means)] = demand.plays
        demand = demand._replace(plays=needed)
    table = results.to_frame("means")
    means = charts.means_chart(results.actions, results.means, table.get("low"), table.get("high"), results.best)
    if not is_sure:
        bare = charts.means_chart(results.actions, results.means, None, None, results.best)
        means = bare._replace(caption="Each mean over all rows, if the input is taken as it stands.")
    regret = partial(
        figures.plot_regret, results.rounds, {label: each.curve for label, each in results.items()}, floors
    )
    plays = {label: each.plays.mean(axis=0) for label, each in results.items()}
    return (
        account.adding(MEANS, means)
        .adding(
            REGRET, Chart(" ".join(["Mean regret over the runs, with a 95% band for that mean.", *promises]), regret)
        )
        .adding(PLAYS, charts.plays_chart(results.actions, plays, demand))
        .adding(FEEDBACK, charts.feedback_chart(reference_of(results).problem.feedback))
    )


def _floors(found: Analysis, results: Results) -> tuple[dict[str, ArrayLike], list[str]]:
    """Each lower bound, and what it does and does not promise."""
    floors: dict[str, ArrayLike] = {}
    promises = []
    finite = found.finite_time
    if found.asymptotic and found.asymptotic.value > 0:
        floors["limit: C log t"] = found.asymptotic.value * np.log(results.rounds)
        promises.append(
            f"The dotted line, {rounded(found.asymptotic.value)} × log t, is a limit for the very long run. It "
            "promises nothing at this horizon, and good policies stay below it for a long time."
        )
    if finite and found.budget and 0 < finite.value < np.inf:
        floors["finite-time bound"] = finite.value
        promises.append(
            f"The triangle, {rounded(finite.value)}, holds at this horizon for every policy whose worst case over all "
            f"means is within {rounded(found.budget)}. It does not bind a policy that risks more."
        )
    reference = reference_of(results)
    if floors and (reference.estimates or isinstance(reference.problem, ScenarioProblem)):
        promises.append("Both are for independent Gaussian readings with these means and noise; pairing can beat them.")
    return floors, promises
