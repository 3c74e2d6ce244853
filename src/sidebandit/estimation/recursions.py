"""Two recursions that several estimators and the forecast share."""

from typing import Any

import numpy as np

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats


@kernel
def cusum(sums: Any, steps: Any, slack: Any) -> Any:
    """A step of Page's cumulative sum: S ← max(0, S + step − slack). For numbers, or in plain Python for arrays."""
    return np.maximum(0.0, sums + steps - slack)


def survival_of(hazards: Floats) -> Floats:
    """The chance of reaching each place, and of passing the last: S₀ = 1 and Sₖ₊₁ = Sₖ (1 − hₖ)."""
    return np.cumprod(np.append(1.0, 1 - hazards), dtype=float)


@kernel
def write_survival(hazards: Floats, survival: Floats) -> None:
    """`survival_of` for kernels, which may not allocate."""
    survival[0] = 1.0
    for place in range(len(hazards)):
        survival[place + 1] = survival[place] * (1 - hazards[place])
