"""A tracker that only lists the readings it is given, so that tests can see exactly what reaches one."""

import numpy as np

from sidebandit.estimation.intervals import estimate
from sidebandit.learning import state


class Recorder:
    """A row per reading: the seen action, the value, its weight (NaN for its link's) and the first feature."""

    def __init__(self, view):
        self.evidence, self.rows = view.evidence, np.zeros((0, 4))

    def learn(self, round_, times):
        readings = round_.readings.items() if isinstance(round_.readings, dict) else [(-1, round_.outcome.value)]
        first = np.nan if round_.context is None else round_.context.numbers[0, 0]
        for seen, value in [*sorted(readings)] * times:
            self.rows = np.vstack([self.rows, [seen, value, round_.weights[seen] if round_.weights else np.nan, first]])

    def foresee(self, context):
        pass

    def estimates(self, context, candidates, coverage):
        return estimate(self.evidence, candidates, coverage)

    def beyond_reach(self, context):
        return []

    def has_moved(self):
        return False

    def notes(self):
        return []

    def arrays(self):
        return {"rows": self.rows}

    def restore(self, arrays):
        self.rows = arrays["rows"]

    def carry_over(self, old):
        self.rows = old.rows


def use_recorder(monkeypatch):
    monkeypatch.setattr(
        state, "tracker_for", lambda definition, view: Recorder(view) if definition.is_tracked else None
    )
