"""On what terms each series is supplied and kept."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask

# Each term as one number, which is how a sheet's rows carry it. `picking` is 1 for the freshest first, and
# `delivery_days` has a bit for each weekday, Monday's the lowest. These are the newsvendor's.
USUAL = {
    "lead_time": 0.0,
    "shelf_life": 1.0,
    "holding": 0.0,
    "picking": 0.0,
    "delivery_days": 127.0,
    "minimum_order": 0.0,
    "batch": 0.0,
}
_MONDAY = 4  # a day's number since 1970


class Terms(NamedTuple):
    """Arrays by series. Times are in periods, and amounts in the user's own measure."""

    lead_time: Integers
    shelf_life: Floats  # whole, or infinite
    holding: Floats  # for a unit and a period
    is_freshest: Mask
    delivery_days: Mask  # series × weekdays, from Monday
    minimum_order: Floats
    batch: Floats  # 0 for the step that all share

    @classmethod
    def of(cls, size: int, numbers: Mapping[str, Any] = USUAL) -> "Terms":
        """For so many series, from one number or an array for any of the terms in `USUAL`."""
        wide = {name: np.full(size, numbers.get(name, usual), float) for name, usual in USUAL.items()}
        weekdays = wide["delivery_days"].astype(np.int64)[:, None] >> np.arange(7) & 1
        return cls(
            wide["lead_time"].astype(np.int64),
            wide["shelf_life"],
            wide["holding"],
            wide["picking"] == 1,
            weekdays == 1,
            wide["minimum_order"],
            wide["batch"],
        )

    @property
    def keeps(self) -> Mask:
        """Whether what is left at closing can be sold in the next period."""
        return self.shelf_life > 1

    @property
    def needs_shelf(self) -> Mask:
        """Whether the stock keeps or is ordered ahead."""
        return self.keeps | (self.lead_time > 0)

    def delivers_on(self, day: int) -> Mask:
        return self.delivery_days[:, (day - _MONDAY) % 7]

    def take(self, chosen: Any) -> "Terms":
        return Terms(*(each[chosen] for each in self))

    def widened(self, size: int, numbers: Mapping[str, float]) -> "Terms":
        """With room for so many series, of which the new ones have these `numbers`."""
        new = Terms.of(size - len(self.lead_time), numbers)
        return Terms._make(map(np.concatenate, zip(self, new, strict=True)))

    def updated(self, numbers: Mapping[str, Floats]) -> "Terms":
        """After a day's numbers by series. Where one is NaN, the earlier value stands."""
        given = {name: numbers[name] for name in USUAL if name in numbers}
        if not given:
            return self
        new = Terms.of(len(self.lead_time), {name: np.where(np.isnan(each), 0, each) for name, each in given.items()})
        changed = {}
        for name, field in zip(USUAL, self._fields, strict=True):
            if name in given:
                changed[field] = np.where(np.isnan(given[name]), getattr(self, field).T, getattr(new, field).T).T
        return self._replace(**changed)


class GivenTerms(NamedTuple):
    """As the options have them."""

    numbers: Mapping[str, float] = USUAL  # the usual one where there is a column
    columns: Mapping[str, str] = {}

    @property
    def is_usual(self) -> bool:
        """Whether every series is sure to be the newsvendor's."""
        return not self.columns and self.numbers == USUAL
