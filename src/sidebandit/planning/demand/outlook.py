"""A day's forecast, with the working that reasons, paths and learning from the day need."""

from typing import NamedTuple

from sidebandit.model.arrays import Floats
from sidebandit.planning.demand.features import Selected, Values
from sidebandit.planning.demand.filters import FilterPrediction
from sidebandit.planning.demand.forecast import DemandForecast
from sidebandit.planning.demand.recurring import Recurrence
from sidebandit.planning.demand.search import HiddenDemand


class Average(NamedTuple):
    """Of the filters' forecasts."""

    weights: Floats  # by filter and series
    dispersions: Floats  # of the noise, likewise
    mean: Floats
    variance: Floats
    of_states: Floats  # the part of the variance that comes from the filters' states, and is not noise

    @property
    def deviation(self) -> Floats:
        """The standard deviation of log demand."""
        return self.variance**0.5 / self.mean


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
    """Arrays have an entry for each series of the model's panel."""

    forecast: DemandForecast  # without the pooled correction, if there are no `signals`
    values: Values  # of the features
    x: Floats
    prediction: FilterPrediction
    selected: Selected
    average: Average  # before the pooled correction
    effects: Effects
    signals: Floats | None  # for the pooled regression; None on a day that needs neither orders nor a refit
    hidden: HiddenDemand
    period: int  # the days that a row stands for

    @property
    def usual(self) -> Floats:
        """The mean without the pooled correction, so that it is the same whether or not orders were asked for."""
        return self.hidden.moments(self.average.mean, self.average.variance)[0]
