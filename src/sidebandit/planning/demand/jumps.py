"""Notices a sudden change of level, which the filters would take for a run of outliers or follow too slowly."""

import numpy as np

from sidebandit.model.arrays import Mask
from sidebandit.planning.demand.filters import widened
from sidebandit.planning.demand.readings import Readings, Surprise

SLACK, ALARM = 2.0, 5.0  # in standard deviations; it takes three outliers in a row
RUN_ALARM = 6.0  # minus the logarithm of the chance of a run of sell-outs


class Jumps:
    def __init__(self) -> None:
        self._cusums, self._runs = np.zeros((2, 0)), np.zeros(0)  # Page's sums, upwards and downwards

    def grow(self, series: int) -> None:
        self._cusums, self._runs = widened(self._cusums, series), widened(self._runs, series)

    def watch(self, found: Surprise, readings: Readings, chosen: Mask) -> Mask:
        """Take in a day, and say which series have jumped. The alarm goes on while the run does."""
        errors = np.where(found.distance * readings.sides >= 0, found.distance, 0.0).clip(-2 * SLACK, 2 * SLACK)
        np.copyto(self._cusums, np.maximum(0.0, self._cusums + np.array([errors, -errors]) - SLACK), where=chosen)
        np.copyto(self._runs, np.where(readings.sides > 0, self._runs - found.log_likelihood, 0.0), where=chosen)
        is_alarm = (self._cusums > ALARM).any(axis=0) | (self._runs > RUN_ALARM)
        self._cusums, self._runs = np.maximum(0.0, self._cusums - SLACK * is_alarm), self._runs - SLACK * is_alarm
        return np.asarray(is_alarm & chosen)
