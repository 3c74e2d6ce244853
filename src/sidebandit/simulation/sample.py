"""The record that release 0.1 pickled within a replay's `Results`. Those pickles name this module."""

from typing import NamedTuple

import numpy as np

from sidebandit.estimation.intervals import Estimates, Widths, around
from sidebandit.model.arrays import Floats


class Findings(NamedTuple):
    means: Floats
    errors: Floats
    half_widths: Floats
    gap_low: Floats

    def estimates(self) -> Estimates:
        best = int(np.nanargmax(self.means))
        gap_widths = self.means[best] - self.means - self.gap_low
        return around(best, self.means, Widths(self.errors, self.half_widths, gap_widths))
