"""The outcome model: a ridge regression of payoffs on the context, fitted on earlier rounds only."""

from collections import Counter
from typing import Any

import numpy as np

from sidebandit.model.arrays import Floats, Integers

_PENALTIES = np.array([np.inf, 100, 10, 1, 0.1, 0.01])  # the first gives the plain mean
_COLUMNS = 160  # in all
_MOST_RAMPS = 32  # for one feature
_GROWTH = 0.25  # the model is fitted again when its readings have grown by this share
_LONGEST_BLOCK = 8192  # or by so many


class DesignMatrix:
    """A number becomes ramps along its ranks, which add up to any curve. A common category gets a column."""

    def __init__(self, contexts: list[dict[str, Any]]) -> None:
        names = list(contexts[0])
        most = int(np.clip(_COLUMNS // max(len(names), 1), 1, _MOST_RAMPS))
        self._ranks = np.zeros((len(contexts), len(names)))
        self._labels = np.full((len(contexts), len(names)), -1)
        ramps: list[tuple[int, int, int]] = []
        categories: list[tuple[int, int]] = []
        for feature, name in enumerate(names):
            values = [each.get(name) for each in contexts]
            is_number = np.array([isinstance(value, float | int) for value in values])
            numbers = [value for value in values if isinstance(value, float | int)]
            distinct, places, counts = np.unique(np.array(numbers, float), return_inverse=True, return_counts=True)
            count = min(most, len(distinct) - 1)
            if count > 0:
                ranks = np.arange(len(distinct)) if count == len(distinct) - 1 else np.cumsum(counts) - counts / 2
                self._ranks[is_number, feature] = count * (ranks[places] - ranks[0]) / (ranks[-1] - ranks[0])
                ramps += [(feature, start, count) for start in range(count)]
            common = Counter(value for value in values if not isinstance(value, float | int)).most_common(most)
            codes = {value: code for code, (value, _) in enumerate(common)}
            self._labels[:, feature] = [codes.get(value, -1) for value in values]
            categories += [(feature, code) for code in codes.values()]
        self._ramps = np.array(ramps, int).reshape(-1, 3).T
        self._categories = np.array(categories, int).reshape(-1, 2).T
        self.size = len(ramps) + len(categories)

    def rows(self, rounds: Integers) -> Floats:
        features, starts, counts = self._ramps
        labelled, codes = self._categories
        ramps = np.clip(self._ranks[rounds][:, features] - starts, 0, 1) / np.sqrt(counts)
        return np.hstack([ramps, self._labels[rounds][:, labelled] == codes])


def forecast(design: DesignMatrix, read: Integers, values: Floats, weights: Floats, wanted: Integers) -> Floats:
    """For each wanted round, from the rounds that were read before it. Both lists are in order.

    Up to the first reading, that reading itself stands in: a fixed guess would tie the result to the payoffs' offset.
    """
    ridge = _Ridge(design.size)
    found = np.zeros(len(wanted))
    start = 0
    end = 1
    first = values[0]
    values = values - first
    while end <= len(read):  # whole blocks only, or a forecast would depend on whether more readings follow
        ridge.learn(design.rows(read[start:end]), values[start:end], weights[start:end])
        start = end
        end = end + int(np.clip(_GROWTH * end, 1, _LONGEST_BLOCK))
        low = np.searchsorted(wanted, read[start - 1], "right")
        high = np.searchsorted(wanted, read[end - 1], "right") if end <= len(read) else len(wanted)
        for place in range(low, high, _LONGEST_BLOCK):
            part = slice(place, min(place + _LONGEST_BLOCK, high))
            found[part] = ridge.predict(design.rows(wanted[part]))[:, ridge.losses.argmin()]
    return np.asarray(found + first)


class _Ridge:
    """A fit for each penalty, and how well each has foreseen the readings so far."""

    def __init__(self, size: int) -> None:
        self._sums = np.zeros((size + 2, size + 2))  # of the products of 1, the columns and the value
        self._slopes = np.zeros((size, len(_PENALTIES)))
        self._intercepts = np.zeros(len(_PENALTIES))
        self.losses = np.zeros(len(_PENALTIES))
        self._least = 0.0
        self._most = 0.0

    def predict(self, rows: Floats) -> Floats:
        return np.asarray(np.clip(rows @ self._slopes + self._intercepts, self._least, self._most))

    def learn(self, rows: Floats, values: Floats, weights: Floats) -> None:
        self.losses += weights @ (self.predict(rows) - values[:, None]) ** 2
        self._least = min(self._least, values.min())
        self._most = max(self._most, values.max())
        whole = np.column_stack([np.ones(len(rows)), rows, values])
        self._sums += whole.T @ (weights[:, None] * whole)
        means = self._sums[0, 1:] / self._sums[0, 0]
        scatter = self._sums[1:, 1:] - np.outer(means, self._sums[0, 1:])
        if len(self._slopes):
            spreads, axes = np.linalg.eigh(scatter[:-1, :-1])
            self._slopes = axes @ ((axes.T @ scatter[:-1, -1])[:, None] / (spreads[:, None] + _PENALTIES))
        self._intercepts = means[-1] - means[:-1] @ self._slopes
