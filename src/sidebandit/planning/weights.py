"""Which series are sold by weight, and how finely to count them."""

import numpy as np

from sidebandit.model.arrays import Floats
from sidebandit.planning.sheets.rows import Rows

_COARSE = 20  # units a day, from which a whole one is fine enough


def tally(rows: Rows, size: int) -> Floats:
    """For each series: the days with a sale, those with a fraction other than halves and quarters, and the total."""
    sold = rows.number("sold")
    return np.array([np.bincount(rows.series, each, size) for each in (sold > 0, (4 * sold).round(6) % 1 > 0, sold)])


def resolutions(tallies: Floats) -> Floats:
    """1 for what is counted. For what is weighed, a tenth; or a hundredth, if it sells under 1 a day."""
    days, fractions, total = tallies
    is_weighed = (2 * fractions > days) & (total < _COARSE * days)
    return np.where(is_weighed, np.where(total < days, 0.01, 0.1), 1.0)
