"""The distribution of a day's demand, and what follows from it for a stock."""

from typing import Any, NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.noise import EDGES
from sidebandit.planning.demand.readings import from_root, to_root

_MIDDLES = (EDGES[:-1] + EDGES[1:]) / 2


class Forecast(NamedTuple):
    """Per series, in whole units of demand: the root is `centre` + `scale` × an error of the common shape."""

    centre: Floats
    scale: Floats
    shape: Floats  # the chance that the error lies below each of EDGES

    def of(self, series: Any) -> "Forecast":
        return self._replace(centre=self.centre[series], scale=self.scale[series])

    def quantile(self, share: Any) -> Floats:
        """The least stock that meets the demand with this chance."""
        return np.floor(from_root(self.centre + self.scale * np.interp(share, self.shape, EDGES)) + 0.5)

    def chance_of_at_least(self, amount: Floats) -> Floats:
        return np.where(
            amount > 0, 1 - np.interp((to_root(amount - 0.5) - self.centre) / self.scale, EDGES, self.shape), 1.0
        )

    def expected_sales(self, stock: Any) -> Floats:
        """With an infinite stock, the expected demand."""
        demands = np.round(from_root(self.centre + self.scale * _MIDDLES[:, None]))
        return np.asarray(np.diff(self.shape) @ np.minimum(demands, stock))
