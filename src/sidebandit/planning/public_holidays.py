"""Public holidays, as features."""

from datetime import date, timedelta

import numpy as np

from sidebandit.errors import InputError, shown
from sidebandit.model.arrays import Floats

HOLIDAY, EVE = "public holiday", "day before a public holiday"


class Holidays:
    def __init__(self, place: str) -> None:
        import holidays

        country, _, region = str(place).upper().partition("-")
        regions = holidays.list_supported_countries().get(country)
        if regions is None or (region and region not in regions):
            choices = f" Its regions are: {', '.join(regions)}." if regions else ""
            raise InputError(f"No holidays are known for {shown(place)}. Give a code such as FR or DE-BW.{choices}")
        self._calendar = holidays.country_holidays(country, subdiv=region or None, language="en_US")

    def name(self, day: int) -> str | None:
        return self._calendar.get(date(1970, 1, 1) + timedelta(min(day, (date.max - date(1970, 1, 1)).days)))

    def features(self, day: int, size: int) -> dict[str, Floats]:
        is_holiday = self.name(day) is not None
        is_eve = not is_holiday and self.name(day + 1) is not None
        return {HOLIDAY: np.full(size, float(is_holiday)), EVE: np.full(size, float(is_eve))}
