"""Whether more is better. Inside the library it always is, so costs change sign on the way in and on the way out."""

from typing import Any, NamedTuple, TypeVar

from sidebandit.errors import flag

Values = TypeVar("Values", bound=Any)


class Sense(NamedTuple):
    """Each conversion is its own inverse."""

    minimize: bool

    @property
    def sign(self) -> int:
        return -1 if self.minimize else 1

    def convert(self, values: Values) -> Values:
        return -values if self.minimize else values  # type: ignore[no-any-return]

    def convert_range(self, low: Values, high: Values) -> tuple[Values, Values]:
        return (-high, -low) if self.minimize else (low, high)


MAXIMIZE = Sense(minimize=False)


def as_sense(minimize: object) -> Sense:
    return Sense(flag(minimize, "minimize"))
