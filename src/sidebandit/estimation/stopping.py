"""The rule by which the best action counts as settled."""

import numpy as np

from sidebandit.estimation.intervals import Estimates
from sidebandit.model.arrays import Mask


def shortfall(found: Estimates, candidates: Mask) -> float:
    """The most by which a candidate may be better than the best so far."""
    return float(np.maximum(0.0, -found.gap_low[candidates].min()))
