"""Public holidays, as features."""

from datetime import date, timedelta
from statistics import median

import numpy as np

from sidebandit.errors import InputError, shown
from sidebandit.model.arrays import Floats

HOLIDAY, EVE = "public holiday", "day before a public holiday"
_NATIONAL = 0.75  # of a usual region's holidays, which the whole country must share to do without its region
_USUAL_YEAR = 2025  # in which to count them


class Holidays:
    def __init__(self, place: str) -> None:
        import holidays

        code, _, wanted = (part.strip() for part in str(place).partition("-"))
        country = code.upper()
        if country not in holidays.list_supported_countries():
            raise InputError(f"No holidays are known for {shown(place)}. Give a code such as FR or DE-BW.")
        national = holidays.country_holidays(country, language="en_US")
        codes = {name.casefold(): name for name in [*national.subdivisions, *national.subdivisions_aliases]}
        choices = f"Its regions are: {', '.join(national.subdivisions)}." if codes else "It has no regions."
        if wanted and wanted.casefold() not in codes:
            raise InputError(f"No holidays are known for {shown(place)}. {choices}")
        region = codes.get(wanted.casefold())
        self._calendar = holidays.country_holidays(country, subdiv=region, language="en_US")

        def count(region: str | None) -> int:
            return len(holidays.country_holidays(country, subdiv=region, years=_USUAL_YEAR, observed=False))

        if not count(region):
            raise InputError(f"No holidays are known for {shown(place)}. Mark yours in a column of --features.")
        if not region and codes and count(None) < _NATIONAL * median(map(count, national.subdivisions)):
            raise InputError(
                f"Many holidays of {country} are regional. Give --holidays with the region, such as "
                f"{country}-{national.subdivisions[0]}. {choices}"
            )

    def name(self, day: int) -> str | None:
        return self._calendar.get(date(1970, 1, 1) + timedelta(day))

    def within(self, day: int, days: int) -> str | None:
        """The first in so many days from this one."""
        return next(filter(None, map(self.name, range(day, day + days))), None)

    def features(self, day: int, days: int, size: int) -> dict[str, Floats]:
        """For a period of so many days."""
        is_holiday = self.within(day, days) is not None
        is_eve = not is_holiday and self.within(day + days, days) is not None
        return {HOLIDAY: np.full(size, float(is_holiday)), EVE: np.full(size, float(is_eve))}
