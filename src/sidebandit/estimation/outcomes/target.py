"""How the levels of a cap stand to its target."""

import numpy as np

from sidebandit.estimation.outcomes.distribution import Fit
from sidebandit.model.arrays import Mask
from sidebandit.scenarios import Cap


def note_on_target(cap: Cap, fit: Fit, candidates: Mask) -> str | None:
    """The smallest level that meets the target, with its share of jobs cut off; or that there is none."""
    order, is_known = np.argsort(cap.levels), fit.judged & candidates
    if cap.cut_off is None or not is_known.any():
        return None
    shares = (1 - np.cumsum(np.bincount(fit.cells, fit.chances, len(order) + 1))[:-1]).clip(0.0)
    known, target = np.flatnonzero(is_known[order]), f"the target of at most {_percent(cap.cut_off)} cut off"
    meeting = known[shares[known] <= cap.cut_off * (1 + 1e-9)]
    rank = meeting[0] if len(meeting) else known[-1]
    level, share = cap.levels[order[rank]], _percent(shares[rank])
    if len(meeting):
        return f"The smallest cap that meets {target} is {level}, by the data so far: it cuts off about {share}."
    if candidates[order][rank + 1 :].any():
        return f"No cap that the data can judge meets {target}: {level} cuts off about {share}. Try a higher one."
    return (
        f"No cap meets {target}: the highest, {level}, cuts off about {share}. Add higher levels, or ease the target."
    )


def is_missed(note: str) -> bool:
    """Whether a note from `note_on_target` says that no level meets the target."""
    return note.startswith("No cap")


def _percent(share: float) -> str:
    return f"{100 * share:.3g}%"
