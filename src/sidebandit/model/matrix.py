"""The finite entries of a noise matrix, checked. `Feedback` is its public face."""

from collections.abc import Iterable, Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from sidebandit.errors import LARGEST, InputError, listing, number, shown
from sidebandit.model.actions import MOST_ACTIONS, Actions, Name
from sidebandit.model.arrays import Floats, at_most
from sidebandit.model.links import Links, build_links

MOST_LINKS = 25_000_000
LEARN = -(2.0**1000)  # stands for "learn" among the noise levels that are given
UNSTATED = -(2.0**1001)  # stands for a level that was left out
Neighbours = Mapping[Name, float] | Iterable[Name] | None


class NoiseMatrix:
    """Entries sorted by played action, then by seen action. Where the noise is to be learnt, every `sigma` is 1.

    So is one that was left out. That is the truth in a `Problem`, but says nothing about real data.
    """

    def __init__(self, names: Actions, played: ArrayLike, seen: ArrayLike, sigma: Floats, exact: bool) -> None:
        check_link_count(len(sigma))
        played = np.asarray(played, np.int64)
        seen = np.asarray(seen, np.int64)
        order = np.lexsort((seen, played))
        order = order[sigma[order] != np.inf]
        self.names = names
        self.played = played[order]
        self.seen = seen[order]
        self.sigma = sigma[order]
        self.unstated = self.sigma == UNSTATED
        unknown = self.sigma == LEARN
        self.learns_noise = bool(unknown.any())
        if self.learns_noise and not (unknown | self.unstated).all():
            raise InputError('sigma mixes "learn" with numbers. Use "learn" for every seen entry, or for none.')
        self.sigma[unknown | self.unstated] = 1.0
        self._check(exact)

    @cached_property
    def links(self) -> Links:
        return build_links(len(self.names.names), self.played, self.seen, self.sigma)

    @property
    def given_sigma(self) -> Floats:
        """`sigma`, with LEARN where it is unknown and UNSTATED where it was left out."""
        return np.full(len(self.sigma), LEARN) if self.learns_noise else np.where(self.unstated, UNSTATED, self.sigma)

    def blind(self) -> "NoiseMatrix":
        actions = self.names.names
        own = self.played == self.seen
        unseen = np.setdiff1d(np.arange(len(actions)), self.seen[own])
        if unseen.size:
            raise InputError(
                "Without side observations nothing would see the actions that do not see themselves: "
                f"{listing(actions[j] for j in unseen)}. Choose a policy that uses side observations."
            )
        return NoiseMatrix(self.names, self.played[own], self.seen[own], self.given_sigma[own], exact=True)

    def with_action(self, name: Name, sees: Neighbours, seen_by: Neighbours) -> "NoiseMatrix":
        """By default the new action sees only itself."""
        names = Actions([*self.names.names, name])
        new = len(self.names.names)
        rows = [(new, j, sigma) for j, sigma in self._noise_of([name] if sees is None else sees, names)]
        rows += [(i, new, sigma) for i, sigma in self._noise_of(() if seen_by is None else seen_by, names)]
        old = self.played, self.seen, self.given_sigma
        played, seen, sigma = (np.r_[before, [row[part] for row in rows]] for part, before in enumerate(old))
        return NoiseMatrix(names, played, seen, sigma, exact=bool(self.links.exact.any()))

    def _noise_of(self, neighbours: Any, names: Actions) -> list[tuple[int, float]]:
        if isinstance(neighbours, str) or not isinstance(neighbours, Iterable):
            raise InputError(
                f"{shown(neighbours)} is no list of names. Give a list, or a dict from names to noise levels."
            )
        if isinstance(neighbours, Mapping) and not self.learns_noise:
            return [
                (names.position(each), number(sigma, f"The noise for {each!r}")) for each, sigma in neighbours.items()
            ]
        positions = [names.position(each) for each in at_most(neighbours, MOST_ACTIONS, "The names", "Give each once.")]
        usual = np.unique(self.given_sigma)
        new = names.names[-1]
        if positions and len(usual) > 1:
            raise InputError(f"The noise levels differ, so give those of {new!r} too: sees={{{new!r}: 1.0}}.")
        return [(position, usual[0]) for position in positions]

    def _check(self, exact: bool) -> None:
        sigma = self.sigma
        actions = self.names.names
        repeats = np.diff(self.played * len(actions) + self.seen, prepend=-1) == 0
        faults = [
            (~(sigma >= 0), "Give a standard deviation above 0, or inf or None for unseen."),
            (
                (sigma == 0) & (not exact),
                "A zero means a perfect reading: if that is meant, set exact=True. Write inf or None for "
                "unseen, and give a 0/1 matrix to Feedback.from_adjacency.",
            ),
            (
                (sigma > LARGEST) | ((sigma > 0) & (sigma < 1 / LARGEST)),
                "Use a unit that puts it between 1e-100 and 1e100, or inf or None for unseen.",
            ),
            (repeats, "That pair is given twice. Keep one."),
        ]
        for faulty, remedy in faults:
            if faulty.any():
                first = faulty.argmax()
                played = actions[self.played[first]]
                seen = actions[self.seen[first]]
                raise InputError(f"sigma for played {played!r}, seen {seen!r} is {sigma[first]:g}. {remedy}")
        unseen = np.flatnonzero(np.bincount(self.seen, minlength=len(actions)) == 0)
        if unseen.size:
            raise InputError(
                f"Nothing sees action {listing(repr(actions[j]) for j in unseen)}, so its mean cannot be "
                "learnt. Give its column a finite noise level (rows are played, columns are seen), or remove it."
            )


def check_link_count(count: int) -> None:
    if count > MOST_LINKS:
        raise InputError(
            f"The feedback has {count:,} finite entries or more; the limit is {MOST_LINKS:,}. Use fewer actions."
        )
