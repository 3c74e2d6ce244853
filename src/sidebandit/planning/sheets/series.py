"""The series of a sheet, such as a product in a shop, and the groups that they fall into."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

import numpy as np

from sidebandit.errors import InputError, listing
from sidebandit.model.arrays import Integers, Mask
from sidebandit.tables.labels import Key, plain_label
from sidebandit.tables.titles import SHOP, names_a_product

MOST_SERIES = 50_000
MOST_BY = 4
_ALIKE = 0.75  # by difflib's ratio: one letter in four may differ


class Series:
    """Numbers them in the order in which they come. Letter case and spacing do not tell two apart."""

    def __init__(self, by: Sequence[str]) -> None:
        if len(by) > MOST_BY:
            raise InputError(f"{len(by)} columns name a series; the limit is {MOST_BY}. Join some into one.")
        self.by = list(by)
        self.keys: list[Key] = []
        self._numbers: dict[Key, int] = {}
        self._group_numbers: dict[tuple[int, str], int] = {}
        self._labels = np.zeros((len(by), 0), np.int64)  # by column and series: the label's group, from 1
        self._shop_column = shop_column(by)

    def __len__(self) -> int:
        return len(self.keys)

    @property
    def groups(self) -> Integers:
        """A row per grouping: all series together, and then by each column if there are several."""
        together = np.zeros((1, len(self)), np.int64)
        return np.r_[together, self._labels] if len(self.by) > 1 else together

    @property
    def shops(self) -> Integers:
        """A number per series; those that share it open and close together."""
        return np.zeros(len(self), np.int64) if self._shop_column is None else self._labels[self._shop_column]

    def name(self, series: int) -> str:
        return " / ".join(self.keys[series]) or "the series"

    def for_name(self, series: int) -> str:
        """For a message: " for North / Rye", or nothing if the sheet names no series."""
        return f" for {self.name(series)}" if self.by else ""

    def for_names(self, chosen: Integers) -> str:
        """Likewise, for the first few of several."""
        return f" for {listing(map(self.name, chosen.tolist()), 5)}" if self.by else ""

    def shop_name(self, series: int) -> str:
        return "the shop" if self._shop_column is None else self.keys[series][self._shop_column]

    def labels(self, place: int) -> list[str]:
        """The different ones in a column of `by`."""
        return list(dict.fromkeys(key[place] for key in self.keys))

    def in_a_shop_with(self, chosen: Mask) -> Mask:
        """For each series, whether any in its shop is among those chosen."""
        return np.asarray((np.bincount(self.shops, chosen) > 0)[self.shops])

    def keep_first(self, size: int) -> None:
        """Forget the series that were added since there were so many."""
        if size < len(self):
            self.keys = self.keys[:size]
            self._labels = self._labels[:, :size]
            self._numbers = {key: number for key, number in self._numbers.items() if number < size}
            last = self._labels.max(initial=0)
            self._group_numbers = {label: number for label, number in self._group_numbers.items() if number <= last}

    def numbers(self, keys: Sequence[Key]) -> Integers:
        """New series are added."""
        plain_keys = [tuple(map(plain_label, key)) for key in keys]
        pairs = zip(plain_keys[::-1], keys[::-1], strict=True)  # backwards, so that the first spelling stays
        new = {plain: key for plain, key in pairs if plain not in self._numbers}
        if len(self) + len(new) > MOST_SERIES:
            raise InputError(
                f"There are {len(self) + len(new):,} series; the limit is {MOST_SERIES:,}. Split the sheet."
            )
        groups = self._group_numbers
        labels = []
        for plain, key in reversed(new.items()):
            self._numbers[plain] = len(self.keys)
            self.keys.append(key)
            labels.append([groups.setdefault(label, len(groups) + 1) for label in enumerate(plain)])
        self._labels = np.c_[self._labels, np.array(labels, np.int64).reshape(len(labels), len(self.by)).T]
        return np.array([self._numbers[plain] for plain in plain_keys], np.int64)

    def matching(self, key: Key) -> Integers:
        """The series that have these labels, where an empty one stands for any."""
        if all(key):
            number = self._numbers.get(tuple(map(plain_label, key)))
            return np.array([] if number is None else [number], np.int64)
        fits = np.ones(len(self), bool)
        for place, label in enumerate(key):
            if label:
                fits &= self._labels[place] == self._group_numbers.get((place, plain_label(label)), -1)
        return np.flatnonzero(fits)


def shop_column(by: Sequence[str]) -> int | None:
    """The first that is named like a shop; or else, of several, the first that is not named like a product."""
    shops = [place for place, name in enumerate(by) if SHOP.fits(name)]
    others = [place for place, name in enumerate(by) if len(by) > 1 and not names_a_product(name)]
    return next(iter(shops or others), None)


def nearest_label(label: str, known: Iterable[str], with_endings: bool = False) -> str | None:
    """The known label of which this one may be a typo. Store 12 is none of Store 13.

    >>> [nearest_label(label, ["North", "Rye", "Store 13"]) for label in ("Nort", "Rey", "Store 12", "Pie")]
    ['North', 'Rye', None, None]
    """
    plain = plain_label(label)
    digits = re.findall(r"\d+", plain)
    candidates = {plain_label(each): each for each in known if re.findall(r"\d+", each) == digits}
    found = get_close_matches(plain, candidates, 1, _ALIKE)
    found += [each for each in candidates if sorted(each) == sorted(plain)]
    if with_endings and len(plain) > 2:
        found += [each for each in candidates if each.startswith(plain) and each[len(plain) :] in ("s", "d", "ed")]
    return candidates[found[0]] if found else None
