"""What is on the shelf, by age."""

import numpy as np

from sidebandit.model.arrays import Floats, Integers
from sidebandit.planning.demand.panel import widened
from sidebandit.planning.shelf.terms import Terms

CRUMB = 1e-6  # units, below which a difference is rounding


class Shelf:
    """Amounts are by series, in units. A period goes `receive`, `sell`, perhaps `count`, and `age`.

    Attributes:
        fresher: By age and series, the units that are at most so many periods old. It ends at the oldest unit's age.
            What keeps for ever has the age 0.
    """

    def __init__(self, size: int = 0) -> None:
        self.fresher = np.zeros((1, size))

    @property
    def total(self) -> Floats:
        return np.asarray(self.fresher[-1].copy())

    @property
    def by_age(self) -> Floats:
        return np.diff(self.fresher, axis=0, prepend=0.0)

    def lasting(self, series: Integers, life: Floats, nights: int) -> Floats:
        """By coming night, how many of these series' units outlast it, if none is sold. `life` is theirs."""
        oldest = life - 2 - np.arange(nights)[:, None]
        return np.asarray(self.fresher[oldest.clip(0, len(self.fresher) - 1).astype(np.int64), series] * (oldest >= 0))

    def grow(self, size: int) -> None:
        self.fresher = widened(self.fresher, size)

    def receive(self, amounts: Floats) -> None:
        self.fresher += amounts

    def sell(self, demand: Floats, terms: Terms) -> Floats:
        """Returns the sales. The rest of the demand is lost."""
        total = self.total
        sold = np.minimum(demand, total)
        if terms.is_freshest.any():
            self.fresher -= sold * terms.is_freshest
            np.maximum(self.fresher, 0.0, out=self.fresher)
        np.minimum(self.fresher, total - sold, out=self.fresher)
        return sold

    def count(self, counted: Floats, terms: Terms, oldest: Floats | float = np.inf) -> None:
        """Make the total what was counted, unless that is NaN.

        The units that are missing are taken to be the oldest. Those that are too many are spread evenly over the
        ages up to `oldest`, but for the one that would expire tonight.
        """
        np.fmin(self.fresher, counted, out=self.fresher)
        surplus = np.nan_to_num(counted - self.total)
        if not surplus.any():
            return
        ages = np.minimum(oldest, terms.shelf_life - 2).clip(0) + 1
        ages = np.where((surplus > 0) & np.isfinite(terms.shelf_life), ages, 1)
        new = max(0, int(ages.max()) - len(self.fresher))
        self.fresher = np.pad(self.fresher, [(0, new), (0, 0)], "edge")
        shares = np.arange(1, len(self.fresher) + 1)[:, None] / ages
        self.fresher += np.where(shares < 1, np.floor(surplus * shares + CRUMB), surplus)

    def age(self, terms: Terms, periods: int = 1) -> Floats:
        """Let so many nights pass. Returns what expires."""
        total = self.total
        life = terms.shelf_life
        spoils = np.isfinite(life)
        periods = int(min(periods, life[spoils].max(initial=0)))
        fresher = np.concatenate([np.zeros((periods, len(total))), self.fresher])
        last_age = np.minimum(life, len(fresher)).astype(np.int64) - 1
        kept = fresher[last_age, np.arange(len(total))]
        np.minimum(fresher, kept, out=fresher)
        if not spoils.all():
            fresher[:, ~spoils] = kept[~spoils]
        end = len(fresher)
        while end > 1 and (fresher[end - 2] == kept).all():
            end -= 1
        self.fresher = fresher[:end]
        return np.asarray(total - kept)
