"""The estimator for a scenario whose outcome moves."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sidebandit.estimation.contract import Arrays, Estimator
from sidebandit.estimation.drift.means import MovingMeans, with_tails
from sidebandit.estimation.drift.tables import AT_RISK, EVENTS, PASSED, TRIED, TableConstants, add_round, blank_tables
from sidebandit.estimation.evidence import blank_evidence
from sidebandit.estimation.information import blank_beliefs
from sidebandit.estimation.intervals import Coverage, Estimates
from sidebandit.estimation.outcomes.distribution import Fit, estimates_from, target_notes, uses_all_parts
from sidebandit.estimation.outcomes.kaplan_meier import OutcomeCounts, sample_of
from sidebandit.estimation.outcomes.life_table import (
    LifeTable,
    blank_life_table,
    count_round,
    life_posterior,
    shows_only_sides,
    write_outcome_evidence,
)
from sidebandit.estimation.outcomes.win_rates import win_rates
from sidebandit.estimation.setting import Setting
from sidebandit.jit.tiers import Tiered
from sidebandit.model.arrays import Floats, Mask
from sidebandit.model.round import Contexts, Round

_FORGOTTEN = 0.5  # rounds; a level with less to go by is not judged


class MovingOutcome(Estimator):
    """It learns the outcome's distribution in the life tables of `tables`.

    Where an outcome has a second number, the levels' means are followed too, and take over once that number counts.
    """

    constants = TableConstants()

    def __init__(self, setting: Setting) -> None:
        super().__init__(setting)
        self._censoring = setting.censorings[0]
        self.means = MovingMeans(setting, self.averages) if len(setting.censorings) > 1 else None
        self._is_one_number = np.array([True])
        self._tables = blank_tables(setting.size, self.constants)
        self._life = _laid_over(blank_life_table(self._censoring), self._tables.blend)
        self._life_evidence = blank_evidence(self.averages, is_joint=True)
        self._life_posterior = life_posterior(self._life, self.is_stationary)
        self._rows = self._life.typical[:-1].copy()
        # A round is counted into an empty life table, which lies in `_new`.
        self._new = np.zeros((4, setting.size))
        self._round = _laid_over(blank_life_table(self._censoring), self._new)
        self._row = np.zeros(setting.size)
        self._choose_source()

    @staticmethod
    def applies(setting: Setting) -> bool:
        return setting.drift and bool(setting.censorings) and not setting.reads_averages

    def follow(self, round_: Round, times: int) -> None:
        if self.means:
            self.means.follow(round_, times)
            if round_.outcome and uses_all_parts(np.array([round_.outcome.value])):
                self._is_one_number[0] = False
                self._choose_source()
        if round_.outcome and self._is_one_number[0]:
            level, value = round_.outcome
            censored = self._censoring.censored(np.array([level]), np.array([value]).ravel()[:1])
            self._row[:] = self.setting.sense.convert(np.asarray(round_.readings))
            self._new[:] = 0.0
            count_round(self._round, self._censoring, censored, self._row, 1)
            self._follow.run(int(censored.is_short[0]), times)

    def carry_over(self, old: "MovingOutcome") -> None:
        """The new level splits a cell, whose outcomes are shared out by the parts' widths."""
        super().carry_over(old)
        arrays = old.model_arrays()
        if self.means and old.means:
            self.means.carry_over(old.means)
            arrays |= self.means.model_arrays()
        rank = int(self._life.ranks[-1])
        edges = self._censoring.edges
        is_between = 0 < rank < len(edges) - 1
        share = (edges[rank] - edges[rank - 1]) / (edges[rank + 1] - edges[rank - 1]) if is_between else 0.5
        for name in ("outcome.counts", "outcome.since", "outcome.blend"):
            arrays[name] = _split(arrays[name], rank, share)
        self.restore_model(arrays | {"outcome.rows": self._life.typical[:-1]})

    def predict(self, context: Contexts | None) -> None:
        if self.means and not self._is_one_number[0]:
            self.means.predict(context)
        else:
            self._predict.run()

    def estimates(self, context: Contexts | None, candidates: Mask, coverage: Coverage) -> Estimates:
        if self.means and not self._is_one_number[0]:
            return self.means.estimates(context, candidates, coverage)
        return estimates_from([self._fit()], candidates, coverage)

    def notes(self, candidates: Mask) -> list[str]:
        scenario = self._censoring.scenario
        return target_notes(scenario, self._fit(), candidates) if scenario.target else []

    def model_arrays(self) -> Arrays:
        tables = self._tables
        own = {
            "outcome.clock": tables.clock,
            "outcome.counts": tables.counts,
            "outcome.rounds": tables.rounds,
            "outcome.scores": tables.scores,
            "outcome.sums": tables.sums,
            "outcome.since": tables.since,
            "outcome.blend": tables.blend,
            "outcome.memory": tables.memory,
            "outcome.rows": self._rows,
            "outcome.in_use": self._is_one_number,
            "outcome.hidden": self._life.hidden,
        }
        return own | (self.means.model_arrays() if self.means else {})

    def restore_model(self, arrays: Mapping[str, NDArray[Any]]) -> None:
        super().restore_model(with_tails(arrays) if self.means else arrays)
        self._choose_source()

    def _choose_source(self) -> None:
        """Of the evidence and the posterior."""
        if self.means and not self._is_one_number[0]:
            self.evidence = self.means.evidence
            self.posterior = self.means.posterior
        else:
            self.evidence = self._life_evidence
            self.posterior = self._life_posterior

    def _fit(self) -> Fit:
        """The outcome's distribution now."""
        life = self._life
        if not shows_only_sides(life):
            return sample_of(life, self._rows, self._censoring, _FORGOTTEN)
        limits = np.c_[self._censoring.edges, life.tried, life.passed, life.passed, life.tried - life.passed]
        tally = OutcomeCounts()
        tally.limits = limits[life.tried >= min(_FORGOTTEN, life.tried.max())]
        return win_rates(tally, self._censoring)

    @cached_property
    def _follow(self) -> Tiered:
        return Tiered(follow_outcome, self._tables, self._life, self._new, self._rows, self._row)

    @cached_property
    def _predict(self) -> Tiered:
        beliefs = blank_beliefs(self.setting.size)
        return Tiered(predict_outcome, self._tables, self._rows, self._life_posterior, beliefs, self._life_evidence)


def _laid_over(life: LifeTable, counts: Floats) -> LifeTable:
    return life._replace(at_risk=counts[AT_RISK], events=counts[EVENTS], tried=counts[TRIED], passed=counts[PASSED])


def _split(counts: Floats, rank: int, share: float) -> Floats:
    """With a new cell at this rank, which takes a share of the next one's outcomes. Beyond them all, it is unknown."""
    grown = np.insert(counts, rank, 0.0, axis=-1)
    if rank < counts.shape[-1]:
        grown[..., AT_RISK, rank] = counts[..., AT_RISK, rank]
        grown[..., EVENTS, rank] = share * counts[..., EVENTS, rank]
        grown[..., [AT_RISK, EVENTS], rank + 1] -= grown[..., [EVENTS], rank]
    return grown


def follow_outcome(bundle: Any, is_hidden: int, times: int) -> None:
    """`rows` has the usual gains of an outcome in each cell, over about as many as the tables remember."""
    tables, life, new, rows, row = bundle.parts
    for _ in range(times):
        add_round(tables, new, is_hidden > 0 or shows_only_sides(life))
        life.hidden[0] = life.hidden[0] * (1 - 1 / max(tables.memory[0], 2.0)) + is_hidden
        for cell in range(len(row)):
            if new[EVENTS, cell] > 0:
                for action in range(len(row)):
                    rows[cell, action] += (row[action] - rows[cell, action]) / max(1.0, life.events[cell])


def predict_outcome(bundle: Any) -> None:
    tables, rows, posterior, beliefs, evidence = bundle.parts
    life = posterior.model
    for cell in range(len(rows)):
        for action in range(len(rows)):
            life.sums[cell, action] = life.events[cell] * rows[cell, action]
    rate_of_jumps = (tables.clock[2] + 1) / (tables.clock[0] + 1)
    posterior.lifetime[0] = tables.constants.lifetime / (tables.memory[1] + rate_of_jumps)
    write_outcome_evidence(life, beliefs, evidence)
