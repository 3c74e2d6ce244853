"""The model of a saved learner of version 3, in today's form. An experiment reads its log again instead."""

import numpy as np

from sidebandit.estimation.context.sample import EVEN
from sidebandit.estimation.context.seen import Seen
from sidebandit.estimation.tracker import Arrays
from sidebandit.model.round import Contexts


def upgraded(arrays: Arrays) -> Arrays:
    """Any other model is returned as it is."""
    if "sample.labels" not in arrays or "seen.categories" in arrays:
        return arrays
    added = _seen_in_samples(arrays).arrays()
    added["basis.rare"] = np.zeros((0, 2), np.int64)
    added["runs"] = np.hstack([arrays["runs"], np.zeros_like(arrays["runs"])])
    for part in (name.removesuffix(".gram") for name in arrays if name.endswith(".gram")):
        # As if the noise had been the same in every context.
        added[f"{part}.scatter"] = arrays[f"{part}.noise"][:, None] * arrays[f"{part}.gram"][:, 0]
    return arrays | added


def _seen_in_samples(arrays: Arrays) -> Seen:
    """Only the categories' hashes were kept. Their texts are filled in as they come again."""
    rounds = int(arrays["sample.count"][0])
    kept = slice(rounds if rounds <= EVEN else None)
    seen = Seen(arrays["sample.labels"].shape[1])
    for numbers, labels in zip(arrays["sample.numbers"][kept], arrays["sample.labels"][kept], strict=True):
        seen.add(Contexts(np.array([numbers]), np.array([labels])), None)
    seen.is_partial |= rounds > EVEN
    return seen
