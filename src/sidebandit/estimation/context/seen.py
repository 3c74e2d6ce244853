"""The values that each feature has had. No verdict holds for a context that is unlike them."""

import json
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from typing import Any

import numpy as np

from sidebandit.errors import listing, shown
from sidebandit.estimation.context.features import MISSING, Value
from sidebandit.estimation.tracker import Arrays
from sidebandit.model.arrays import Integers
from sidebandit.model.round import Contexts

MOST_KEPT = 256  # categories of one feature, so that ids do not fill the memory
_LONGEST = 100  # characters kept of a category
_MARGIN = 0.1  # of the range of a feature's numbers: so far beyond it, a number still counts as its end


class Seen:
    """Per feature, the range of its numbers and its categories."""

    def __init__(self, features: int) -> None:
        self._lowest = np.full(features, np.inf)
        self._highest = np.full(features, -np.inf)
        self._texts: list[dict[int, str]] = [{} for _ in range(features)]  # by label; empty if only that is known
        self.is_partial = np.zeros(features, bool)  # some categories were not kept

    def add(self, context: Contexts, values: Sequence[Value] | None) -> None:
        """One row. A simulation gives no `values`."""
        np.fmin(self._lowest, context.numbers[0], out=self._lowest)
        np.fmax(self._highest, context.numbers[0], out=self._highest)
        for feature in context.labels[0].nonzero()[0].tolist():
            label = int(context.labels[0, feature])
            texts = self._texts[feature]
            if label not in texts and len(texts) == MOST_KEPT:
                self.is_partial[feature] = True
            elif not texts.get(label):
                texts[label] = str(values[feature] or "")[:_LONGEST] if values else ""

    def unseen(self, context: Contexts) -> Integers:
        """The features whose value in this one row is a new category, or a number well beyond all so far."""
        numbers = context.numbers[0]
        margin = _MARGIN * (self._highest - self._lowest).clip(0)
        is_within = (self._lowest - margin <= numbers) & (numbers <= self._highest + margin)
        is_known = [label in texts for label, texts in zip(context.labels[0].tolist(), self._texts, strict=True)]
        return np.flatnonzero(~is_within & ~np.array(is_known))

    def stand_ins(self, context: Contexts, feature: int) -> list[Contexts]:
        """The context with each known value that the feature's may have been meant for.

        There are none for a number among numbers, nor for a value that is missing: those are no slips of the pen.
        """
        has_numbers = self._lowest[feature] <= self._highest[feature]
        label = context.labels[0, feature]
        if label == MISSING or (label == 0 and has_numbers):
            return []
        known = [(np.nan, each) for each in self._texts[feature]]
        if has_numbers:
            known += [(each, 0) for each in np.linspace(self._lowest[feature], self._highest[feature], 9)]
        found = []
        for number, each in known:
            other = Contexts(context.numbers.copy(), context.labels.copy())
            other.numbers[0, feature] = number
            other.labels[0, feature] = each
            found.append(other)
        return found

    def in_words(self, feature: int, name: str, value: Value) -> str:
        """That the value was never seen, and which were."""
        texts = [text for text in self._texts[feature].values() if text]
        known = [shown(text) for text in sorted(texts)]
        if self._lowest[feature] <= self._highest[feature]:
            known.insert(0, f"numbers from {self._lowest[feature]:g} to {self._highest[feature]:g}")
        given = "A missing value" if value is None else f"The value {value_in_words(value)}"
        how = "seldom or never" if self.is_partial[feature] else "never"
        words = f"{given} of the feature {name!r} was {how} seen in an answer."
        by_folded = {text.casefold(): text for text in texts}
        typed = f"{value:g}" if isinstance(value, float) else (value or "")[:_LONGEST].strip().casefold()
        nearest = get_close_matches(typed, by_folded, n=1)
        if nearest:
            words += f" Did you mean {shown(by_folded[nearest[0]])}?"
        return f"{words} The known values are: {listing(known)}." if known else words

    def arrays(self) -> Arrays:
        texts = json.dumps([list(each.items()) for each in self._texts]).encode()
        return {
            "seen.lowest": self._lowest,
            "seen.highest": self._highest,
            "seen.texts": np.frombuffer(texts, np.uint8),
            "seen.is_partial": self.is_partial,
        }

    def restore(self, arrays: Mapping[str, Any]) -> None:
        self._lowest[:] = arrays["seen.lowest"]
        self._highest[:] = arrays["seen.highest"]
        self._texts = [dict(each) for each in json.loads(arrays["seen.texts"].tobytes())]
        self.is_partial[:] = arrays["seen.is_partial"]


def value_in_words(value: Value) -> str:
    if value is None:
        return "missing"
    return shown(value) if isinstance(value, str) else f"{value:.12g}"
