"""The least loss a period that any policy can have on Poisson demand of a known mean, by relative value iteration."""

import math
from itertools import product

import numpy as np
from scipy.sparse import csr_array
from scipy.stats import poisson


class Optimum:
    """A morning's state is the old stock, oldest first, and then what arrives today and later within the lead time.

    `loss` is the optimum. `regrets[*state, order]` is what that order loses beside the best one. Its mean over the
    days of any policy is that policy's loss over the optimum, without most of the luck of demand.
    """

    def __init__(self, mean, lead_time, shelf_life, picking="oldest", holding=0.0, lost=0.6, wasted=0.4, most=14):
        keeps = shelf_life == math.inf
        old_shape = (most * (lead_time + 1) + 1,) if keeps else (most + 1,) * (shelf_life - 1)
        shelves = np.array(list(product(*map(range, (*old_shape, most + 1)))))
        demands = np.arange(int(poisson.isf(1e-9, mean)) + 1)
        costs = np.zeros(len(shelves))
        moves = csr_array((len(shelves), math.prod(old_shape)))
        for demand, chance in zip(demands, poisson.pmf(demands, mean), strict=True):
            left = shelves.copy()
            unmet = np.full(len(left), demand)
            for batch in left.T if picking == "oldest" else left.T[::-1]:
                sold = np.minimum(batch, unmet)
                batch -= sold
                unmet -= sold
            kept = left.sum(axis=1, keepdims=True) if keeps else left[:, 1:]
            costs += chance * (
                lost * unmet + wasted * (left.sum(axis=1) - kept.sum(axis=1)) + holding * kept.sum(axis=1)
            )
            following = np.ravel_multi_index(tuple(kept.T), old_shape, mode="clip")
            moves += csr_array((np.full(len(left), chance), (np.arange(len(left)), following)), shape=moves.shape)

        shape = (*old_shape, *(most + 1,) * (lead_time + 1))
        values = np.zeros(shape[:-1])
        while True:
            by_order = (costs[:, None] + moves @ values.reshape(moves.shape[1], -1)).reshape(shape)
            gains = by_order.min(axis=-1) - values
            if np.ptp(gains) < 1e-6:
                break
            values += 0.8 * (gains - gains.flat[0])  # a part of the step, since the stock may run in cycles
        self.loss = float(gains.mean())
        self.regrets = by_order - by_order.min(axis=-1, keepdims=True)
