"""The search for alternative means θ′ that an allocation cannot afford.

With p = c / T and w_j = Σ_i c_i / σ_ij², Theorem 1 asks that for every θ′ and every u in [0, 1)

    slack = Σ_j w_j (θ_j − θ′_j)² / 2 − Σ_i p_i log(1 − u + u T d_i(θ′) / B) ≥ 0.

Once u and the best action of θ′ are fixed, the slack is convex in θ′, and each other mean has a closed form
given the best one. Only u needs a grid. Means lie in [0, 1] here.
"""

import math
from typing import Any, NamedTuple

from sidebandit.jit import kernel
from sidebandit.model.arrays import Floats, Mask

_LEAST_LOGIT = -8.0
_STEP = 0.7
_MOST_LOGIT = 36.0  # beyond it, u rounds to 1
_ROUGH = 1e-5  # the error allowed in the slack, on the grid
_FINE = 1e-11  # and near its least
_GOLDEN = (math.sqrt(5) - 1) / 2


class Search(NamedTuple):
    means: Floats  # θ
    exact: Mask  # these means cannot move
    shares: Floats  # p
    precisions: Floats  # w
    pressure: float  # T / B
    log_horizon: float
    alternative: Floats  # the result: θ′
    u: Floats  # the result: one number


def search_with_best(bundle: Any, best: int) -> float:
    """The least slack among the alternatives in which this action is best."""
    return _least_slack(bundle.parts[0], best)


@kernel
def _least_slack(search: Search, best: int) -> float:
    least = math.inf
    least_logit = 0.0
    steps = int((min(search.log_horizon + 5, _MOST_LOGIT - _STEP) - _LEAST_LOGIT) / _STEP)
    before = math.inf
    here = _slack(search, best, _LEAST_LOGIT, _ROUGH)
    for step in range(steps + 1):
        logit = _LEAST_LOGIT + step * _STEP
        after = _slack(search, best, logit + _STEP, _ROUGH) if step < steps else math.inf
        # Between grid points the slack cannot dip by more than it rises to the higher neighbour.
        if before > here <= after and here < max(before if step else after, after) - here + _ROUGH:
            logit = _refine(search, best, logit - _STEP, logit + _STEP)
            slack = _slack(search, best, logit, _FINE)
            if slack < least:
                least = slack
                least_logit = logit
        before = here
        here = after
    return _slack(search, best, least_logit, _FINE)


@kernel
def _refine(search: Search, best: int, far: float, near: float) -> float:
    """Golden-section search for the logit of u."""
    inner = far + _GOLDEN * (near - far)
    inner_slack = _slack(search, best, inner, _FINE)
    for _ in range(14):
        probe = near + _GOLDEN * (far - near)
        slack = _slack(search, best, probe, _FINE)
        if slack < inner_slack:
            near = far
            far = inner
            inner = probe
            inner_slack = slack
        else:
            far = probe
        if abs(inner - near) > abs(inner - far):
            far, near = near, far
    return inner


@kernel
def _slack(search: Search, best: int, logit: float, error: float) -> float:
    """The least slack for this u. It leaves θ′ and u in `search`."""
    search.u[0] = 1 / (1 + math.exp(-logit))
    low = 0.0
    high = 1.0
    for j in range(len(search.means)):
        low = max(low, search.means[j]) if search.exact[j] else low
    if search.exact[best]:
        high = low
    falling = _slope(search, best, low)
    rising = _slope(search, best, high)
    if rising <= 0:
        low = high
    while falling < 0 and (high - low) * (rising - falling) > error and high - low > 1e-15:
        middle = (low + high) / 2
        slope = _slope(search, best, middle)
        if slope < 0:
            low = middle
            falling = slope
        else:
            high = middle
            rising = slope
    _slope(search, best, low)
    slack = 0.0
    u = search.u[0]
    for j in range(len(search.means)):
        slack += search.precisions[j] * (search.means[j] - search.alternative[j]) ** 2 / 2
        slack -= search.shares[j] * math.log(1 - u + u * search.pressure * (low - search.alternative[j]))
    return slack


@kernel
def _slope(search: Search, best: int, top: float) -> float:
    """Set the θ′ of least slack whose best mean is `top`, and return the slack's derivative in `top`."""
    rest = 1 - search.u[0]
    weight = search.u[0] * search.pressure
    slope = 0.0
    for j in range(len(search.means)):
        mean = search.means[j]
        share = search.shares[j]
        precision = search.precisions[j]
        if search.exact[j]:
            moved = mean
        elif j == best:
            moved = top
        elif precision == 0:
            moved = 0.0
        else:
            height = rest + weight * (top - mean)
            offset = 4 * weight * weight * share / precision
            root = math.sqrt(height * height + offset)
            # Two forms of one number, each free of cancellation on its side.
            drop = offset / (root + height) if height > 0 else root - height
            moved = min(top, max(0.0, mean - drop / (2 * weight)))
        search.alternative[j] = moved
        if moved == top and (j == best or top < mean) and not search.exact[j]:
            slope += precision * (top - mean)
        else:
            slope -= share * weight / (rest + weight * (top - moved))
    return slope
