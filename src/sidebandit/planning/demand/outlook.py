"""A day's forecast, with the working that reasons, paths and learning from the day need."""

from typing import NamedTuple

from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.filters import Prediction
from sidebandit.planning.demand.forecast import Forecast
from sidebandit.planning.demand.recurring import Recurrence
from sidebandit.planning.demand.search import Hidden
from sidebandit.planning.demand.selection import Selected


class Average(NamedTuple):
    """Of the filters' forecasts."""

    weights: Floats  # by filter and series
    dispersions: Floats  # of the noise, likewise
    mean: Floats
    variance: Floats
    doubt: Floats  # the part of the variance that is the filters' own, and not noise


class Effects(NamedTuple):
    """On log μ, by series."""

    weekday: Floats
    season: Floats
    features: Floats  # by term too, as far as they are believed
    recurrence: Recurrence

    @property
    def of_the_day(self) -> Floats:
        """What sets this day apart from others of its weekday."""
        return self.features.sum(axis=0) + self.recurrence.effect  # type: ignore[no-any-return]


class Outlook(NamedTuple):
    """Arrays have an entry for each of the model's `series`."""

    forecast: Forecast
    x: Floats
    prediction: Prediction
    selected: Selected
    average: Average  # before the pooled correction
    effects: Effects
    signals: Floats
    hidden: Hidden
