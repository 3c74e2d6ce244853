"""An estimator that only lists the readings it is given, so that tests can see exactly what reaches a model."""

import numpy as np

from sidebandit.estimation import catalog
from sidebandit.estimation.contract import Estimator
from sidebandit.estimation.stationary import IndependentMeans


class Listing(Estimator):
    """A row per reading: the seen action, the value, its weight (NaN for its link's) and the first feature."""

    estimates = IndependentMeans.estimates
    rows = np.zeros((0, 4))

    @staticmethod
    def applies(setting):
        return setting.drift or setting.features is not None

    def follow(self, round_, times):
        readings = round_.readings.items() if isinstance(round_.readings, dict) else [(-1, round_.outcome.value)]
        first = np.nan if round_.context is None else round_.context.numbers[0, 0]
        for seen, value in [*sorted(readings)] * times:
            self.rows = np.vstack([self.rows, [seen, value, round_.weights[seen] if round_.weights else np.nan, first]])

    def model_arrays(self):
        return {"rows": self.rows}

    def restore_model(self, arrays):
        self.rows = arrays["rows"]

    def carry_over(self, old):
        super().carry_over(old)
        self.rows = old.rows


def use_recorder(monkeypatch):
    monkeypatch.setattr(catalog, "ESTIMATORS", [Listing, *catalog.ESTIMATORS])
