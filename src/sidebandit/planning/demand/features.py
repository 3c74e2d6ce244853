"""From a day's features to the terms of the filters. A feature gets its terms on the first day that it varies."""

import math
from collections.abc import Mapping

import numpy as np

from sidebandit.model.arrays import Floats, Mask
from sidebandit.planning.demand.filters import widened

SATURDAY, SUNDAY = 5, 6
# Prior variances. A flag adds an effect of its own, and may make its day like a Sunday or a Saturday, as a holiday and
# its eve do.
PRIORS = {"number": 5e-4, "flag": 5e-3, "like Sunday": 0.1, "like Saturday": 0.1}
Values = Mapping[str, Floats]  # by name, a value per series; NaN where it is not given


class Features:
    """A feature that starts with 0 and 1 is a flag. If other numbers follow, it keeps those terms, for "not 0"."""

    def __init__(self) -> None:
        self.terms: list[tuple[str, str]] = []  # the feature's name, and a key of PRIORS
        self._moments: dict[str, Floats] = {}  # per series: the count, the mean and the sum of squared deviations

    def grow(self, series: int) -> None:
        self._moments = {name: widened(each, series) for name, each in self._moments.items()}

    def new_terms(self, values: Values) -> list[float]:
        """Make the terms that these values call for, and return their prior variances."""
        before = len(self.terms)
        for name, value in values.items():
            if (name, "number") in self.terms or not (given := value[np.abs(value) > 0]).size:
                continue
            if (given != 1).any():
                self.terms.append((name, "number"))
            elif (name, "flag") not in self.terms:
                self.terms += [(name, kind) for kind in ("flag", "like Sunday", "like Saturday")]
        return [PRIORS[kind] for _, kind in self.terms[before:]]

    def learn(self, values: Values, is_open: Mask) -> None:
        for name, value in values.items():
            if (name, "flag") in self.terms and (name, "number") not in self.terms:
                continue
            count, mean, squares = self._moments.setdefault(name, np.zeros((3, len(value))))
            is_given = is_open & ~np.isnan(value)
            step = np.where(is_given, value - mean, 0.0)
            count += is_given
            mean += step / np.maximum(1, count)
            squares += step**2 * (1 - 1 / np.maximum(1, count))

    def regressors(self, values: Values, week: Floats, weekday: int) -> Floats:
        """A row per term. `week` holds each series' seven weekday effects."""
        x = np.zeros((len(self.terms), week.shape[1]))
        likeness = {
            "flag": 1.0,
            "like Sunday": week[SUNDAY] - week[weekday],
            "like Saturday": week[SATURDAY] - week[weekday],
        }
        for row, (name, kind) in zip(x, self.terms, strict=True):
            if name in values and kind == "number":
                row[:] = self._standardised(name, values[name])
            elif name in values:
                row[:] = (np.abs(values[name]) > 0) * likeness[kind]
        return x

    def _standardised(self, name: str, value: Floats) -> Floats:
        """Against the series' own mean so far, in units of the spread within series. A gap counts as usual."""
        count, mean, squares = self._moments.get(name, np.zeros((3, len(value))))
        if (total := squares.sum()) == 0:
            return np.zeros(len(value))
        deviations = np.where((count > 0) & ~np.isnan(value), value - mean, 0.0)
        return np.asarray(np.minimum(3.0, np.maximum(-3.0, deviations / math.sqrt(total / count.sum()))))
