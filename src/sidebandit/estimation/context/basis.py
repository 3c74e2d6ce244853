"""From a context to regressors: straight lines, smooth curves, categories, and bumps for what they do together."""

import numpy as np

from sidebandit.model.arrays import Floats, Integers, Mask
from sidebandit.model.round import Contexts

CONSTANT, LINE, CATEGORY, CURVE, WIGGLE, BUMP = range(6)  # the kinds of column
_QUANTILES = np.linspace(0, 1, 65)
_CURVE_TERMS = 4  # the cosines beyond these are wiggles
_MARGIN = 0.1  # of the range of a feature's numbers: so far beyond it, a number may pass for its end
_WIDTH = 2.0  # of a bump, squared, over the contexts' variance


class FeatureMap:
    """It follows from a sample of contexts, so no feature needs scaling or declaring.

    Attributes:
        groups: Per column, its group: the columns of one kind and one feature share a prior variance.
        kinds: Per group, its kind.
        rare: The categories that have a column although the sample has too few of them.
    """

    def __init__(
        self, sample: Contexts, budget: int, rare: Integers | None = None, whitening: Floats | None = None
    ) -> None:
        """`budget` bounds the columns for curves, for bumps, and for half of the categories.

        `rare` lists more categories, as rows of a feature and a label, which get the columns that the sample's leave.
        A stored basis brings its `whitening`, since eigenvectors differ from one machine to the next.
        """
        self.sample = sample
        self._choose_numbers(sample.numbers, budget)
        self._choose_categories(sample.labels, 2 * budget, [] if rare is None else rare.tolist())
        self._choose_landmarks(2 * budget)
        self.whitening = self._whiten(budget) if whitening is None else whitening
        bumps = self.whitening.shape[1]
        features = np.r_[-1, self._numeric, self._category_features, self._numeric[self._curved], [-1] * bumps]
        curves = np.where(self._frequencies <= _CURVE_TERMS, CURVE, WIGGLE)
        kinds = np.r_[CONSTANT, [LINE] * len(self._numeric), [CATEGORY] * len(self._labels), curves]
        pairs = np.c_[np.r_[kinds, [BUMP] * bumps], features].astype(np.int64)
        distinct, groups = np.unique(pairs, axis=0, return_inverse=True)
        self.groups = groups.ravel()
        self.kinds = distinct[:, 0]
        # Centred, and with a variance of 1 for each group, so that the groups' priors compare.
        raw = self._raw(sample)
        self._centres = np.r_[0.0, raw[:, 1:].mean(axis=0)]
        variances = np.bincount(self.groups, ((raw - self._centres) ** 2).mean(axis=0))
        self._scales = 1 / np.sqrt(np.maximum(variances, 1e-3))[self.groups]

    def __len__(self) -> int:
        return len(self.groups)

    def regressors(self, contexts: Contexts) -> Floats:
        """A row per context."""
        return np.asarray((self._raw(contexts) - self._centres) * self._scales)

    def covers(self, contexts: Contexts) -> bool:
        """Not if a tenth of some feature's numbers lie outside the sample's range, or a new category keeps coming."""
        is_outside = (contexts.numbers < self._lowest) | (contexts.numbers > self._highest)
        categories, counts = _counted(contexts.labels)
        common = ((self.sample.labels[:, feature] == label).sum() > 1 for feature, label in categories[counts > 2])
        return bool(is_outside.mean(axis=0).max() < 0.1) and all(common)

    def expresses(self, context: Contexts) -> Mask:
        """Per feature: whether the regressors tell this one row's value from the others."""
        numbers = context.numbers[0]
        margin = _MARGIN * (self._highest - self._lowest).clip(0)
        found = (self._lowest - margin <= numbers) & (numbers <= self._highest + margin)
        found |= (context.labels[0] != 0) & (self.sample.labels == context.labels[0]).all(axis=0)
        found[self._category_features[self._categories(context.labels)[0] > 0]] = True
        return np.asarray(found)

    def rows_for_rare(self) -> Contexts:
        """A row of the sample for each rare category, with that category put in."""
        places = np.arange(len(self.rare))
        borrowed = places % len(self.sample.labels)
        found = Contexts(self.sample.numbers[borrowed], self.sample.labels[borrowed])
        found.numbers[places, self.rare[:, 0]] = np.nan
        found.labels[places, self.rare[:, 0]] = self.rare[:, 1]
        return found

    def _raw(self, contexts: Contexts) -> Floats:
        lines, ranks = self._placed(contexts.numbers)
        categories = self._categories(contexts.labels)
        curves = np.cos(np.pi * ranks[:, self._curved] * self._frequencies) / self._frequencies
        curves[np.isnan(contexts.numbers[:, self._numeric[self._curved]])] = 0.0
        bumps = self._nearness(np.hstack([ranks, categories / 2])) @ self.whitening
        return np.hstack([np.ones((len(lines), 1)), lines, categories, curves, bumps])

    def _placed(self, numbers: Floats) -> tuple[Floats, Floats]:
        """Each number's place in the sample's range, and its rank there, both from 0 to 1. A missing one is typical."""
        values = numbers[:, self._numeric]
        values = np.where(np.isnan(values), self._quantiles[:, len(_QUANTILES) // 2], values)
        lowest = self._quantiles[:, 0]
        highest = self._quantiles[:, -1]
        lines = (np.minimum(np.maximum(values, lowest), highest) - lowest) / (highest - lowest)
        return lines, np.interp(lines + self._lanes, self._knots, self._ranks) if len(self._lanes) else lines

    def _categories(self, labels: Integers) -> Floats:
        return np.asarray(labels[:, self._category_features] == self._labels, float)

    def _nearness(self, points: Floats) -> Floats:
        distances = (points * points).sum(axis=1)[:, None] - 2 * points @ self._landmarks.T + self._lengths
        return np.asarray(np.exp(-distances / self._width))

    def _choose_numbers(self, numbers: Floats, budget: int) -> None:
        present = [column[~np.isnan(column)] for column in numbers.T]
        self._lowest = np.array([column.min(initial=np.inf) for column in present])
        self._highest = np.array([column.max(initial=-np.inf) for column in present])
        self._numeric = np.flatnonzero(self._lowest < self._highest)
        ordered = [np.sort(present[feature]) for feature in self._numeric]
        places = [np.rint(_QUANTILES * (len(column) - 1)).astype(int) for column in ordered]
        self._quantiles = np.reshape(
            [each[at] for each, at in zip(ordered, places, strict=True)], (-1, len(_QUANTILES))
        )
        # One call interpolates all features, since each has a lane of its own on the axis.
        self._lanes = 2.0 * np.arange(len(ordered))
        lines = (self._quantiles - self._quantiles[:, :1]) / np.ptp(self._quantiles, axis=1)[:, None]
        self._knots, ties, counts = np.unique(lines + self._lanes[:, None], return_inverse=True, return_counts=True)
        self._ranks = np.bincount(ties.ravel(), np.tile(_QUANTILES, len(ordered))) / counts
        distinct = np.bincount((self._knots // 2).astype(int), minlength=len(ordered))
        terms = np.where(distinct > 2, np.minimum(distinct - 1, budget // max(1, (distinct > 2).sum())), 0)
        terms[terms < 2] = 0
        self._curved = np.repeat(np.arange(len(ordered)), terms)
        self._frequencies = 1 + np.arange(terms.sum()) - np.repeat(np.cumsum(terms) - terms, terms)

    def _choose_categories(self, labels: Integers, budget: int, rare: list[list[int]]) -> None:
        """The commonest. One that came once, as an id does, or always, gets no column."""
        distinct, counts = _counted(labels)
        useful = np.flatnonzero((counts > 1) & (counts < len(labels)))
        common = distinct[useful[np.argsort(-counts[useful], kind="stable")][:budget]]
        taken = {tuple(each) for each in distinct[counts > 1].tolist()}
        others = [each for each in rare if tuple(each) not in taken][: budget - len(common)]
        self.rare = np.array(others, np.int64).reshape(-1, 2)
        self._category_features, self._labels = np.vstack([common, self.rare]).T

    def _choose_landmarks(self, most: int) -> None:
        """The centres of the bumps. A single feature has no use for them."""
        points = np.hstack([self._placed(self.sample.numbers)[1], self._categories(self.sample.labels) / 2])
        is_mixed = len({*self._numeric, *self._category_features}) > 1
        firsts = np.sort(np.unique(points, axis=0, return_index=True)[1]) if is_mixed else np.zeros(0, int)
        self._landmarks = points[firsts[:most]]
        self._lengths = (self._landmarks**2).sum(axis=1)
        self._width = _WIDTH * points.var(axis=0).sum() or 1.0

    def _whiten(self, budget: int) -> Floats:
        """What turns the bumps into Nyström's features of a Gaussian kernel."""
        sizes, directions = np.linalg.eigh(self._nearness(self._landmarks))
        kept = np.flatnonzero(sizes > 1e-6)[-budget:]
        return np.asarray(directions[:, kept] / np.sqrt(sizes[kept]))


def _counted(labels: Integers) -> tuple[Integers, Integers]:
    """Each category, as a row of its feature and its label; and how often it comes."""
    return np.unique(np.c_[np.nonzero(labels)[1], labels[labels != 0]], axis=0, return_counts=True)
