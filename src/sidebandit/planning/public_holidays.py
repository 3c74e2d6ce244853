"""Public holidays, as features."""

from statistics import median

import numpy as np

from sidebandit.errors import InputError, shown
from sidebandit.messages import Message, about
from sidebandit.model.arrays import Floats
from sidebandit.tables.dates import date_of

HOLIDAY = "public holiday"
EVE = "day before a public holiday"
_NATIONAL = 0.75  # of a usual region's holidays, which the whole country must share to do without its region
_USUAL_YEAR = 2025  # in which to count them


class Holidays:
    def __init__(self, place: str) -> None:
        import holidays

        code, _, wanted = (part.strip() for part in str(place).partition("-"))
        country = code.upper()
        unknown = about("holidays", f"No holidays are known for {shown(place)}. ")
        if country not in holidays.list_supported_countries():
            raise InputError(unknown + "Give a code such as FR or DE-BW.")
        national = holidays.country_holidays(country, language="en_US")
        codes = {name.casefold(): name for name in [*national.subdivisions, *national.subdivisions_aliases]}
        choices = f"Its regions are: {', '.join(national.subdivisions)}." if codes else "It has no regions."
        if wanted and wanted.casefold() not in codes:
            raise InputError(unknown + choices)
        region = codes.get(wanted.casefold())
        self._calendar = holidays.country_holidays(country, subdiv=region, language="en_US")

        def count(region: str | None) -> int:
            return len(holidays.country_holidays(country, subdiv=region, years=_USUAL_YEAR, observed=False))

        if not count(region):
            raise InputError(unknown + Message("Mark yours in a column of `features`."))
        if not region and codes and count(None) < _NATIONAL * median(map(count, national.subdivisions)):
            remedy = Message("Give `holidays` with the region, such as ") + f"{country}-{national.subdivisions[0]}."
            raise InputError(f"Many holidays of {country} are regional. " + remedy + f" {choices}")

    def name(self, day: int) -> str | None:
        return self._calendar.get(date_of(day).item())

    def within(self, day: int, days: int) -> str | None:
        """The first in so many days from this one."""
        return next(filter(None, map(self.name, range(day, day + days))), None)

    def features(self, day: int, days: int, size: int) -> dict[str, Floats]:
        """For a period of so many days."""
        is_holiday = self.within(day, days) is not None
        is_eve = not is_holiday and self.within(day + days, days) is not None
        return {HOLIDAY: np.full(size, float(is_holiday)), EVE: np.full(size, float(is_eve))}
